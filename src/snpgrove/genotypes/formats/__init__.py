"""A module for each genotype format."""
