"""Plots, the HTML report and the summary in words."""
