"""Linkage disequilibrium: pruning, subsets and clumps."""
