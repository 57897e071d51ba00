"""Matrices of numbers, as text or in memory: their coding, their orientation and their map."""
