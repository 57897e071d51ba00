"""Samples, traits and covariates joined by ID, and the filters."""
