"""Slopes and trees that model the rest of the genome, so that each test has less noise."""
