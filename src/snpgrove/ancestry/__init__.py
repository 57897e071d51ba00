"""Axes and clusters of ancestry, and Zhao's adjustment for them."""
