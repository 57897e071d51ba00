"""Linkage disequilibrium: pruning, subsets and what counts as one locus."""
