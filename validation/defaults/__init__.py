"""Calibration, power and known loci under the default settings."""
