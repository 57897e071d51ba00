"""Genotypes behind one protocol, packed on disk or held in memory."""
