"""Genotype formats behind one protocol, tables, and writers."""
