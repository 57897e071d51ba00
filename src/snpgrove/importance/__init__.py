"""The trees' importances, and their corrections for LD and allele frequency."""
