"""Each plot, as a description that `svg.py` and `figure.py` can draw."""
