"""The search of all pairs, on genotypes packed as bits."""
