"""Tests of single variants under the null model."""
