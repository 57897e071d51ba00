"""Ancestry and relatedness: axes, clusters, null models and adjustment."""
