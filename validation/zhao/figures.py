"""Histograms of the ranks of the three kinds of SNP."""

import numpy as np
from matplotlib.figure import Figure

from snpgrove.simulate.zhao import KINDS
from validation.zhao.methods import METHODS

COLOURS = {"random": "#777777", "differentiated": "#d55e00", "causal": "#0072b2"}


def save_histograms(ranks_by_method, title, path):
    figure = Figure(figsize=(8, 5.2), layout="constrained")
    grid = figure.subplots(len(ranks_by_method), len(COLOURS), sharex=True, sharey="col")
    edges = np.arange(len(KINDS) + 1) + 0.5
    for row, (name, ranks) in zip(grid, ranks_by_method.items(), strict=True):
        row[0].set_ylabel(METHODS[name].label)
        for panel, (kind, colour) in zip(row, COLOURS.items(), strict=True):
            shares = np.histogram(ranks[:, kind == KINDS], edges, density=True)[0]
            panel.stairs(shares, edges, fill=True, color=colour)
            panel.spines[["top", "right"]].set_visible(False)
    for panel, kind in zip(grid[0], COLOURS, strict=True):
        panel.set_title(kind.capitalize(), fontsize="medium")
    grid[-1, 1].set_xlabel("Rank")
    figure.suptitle(f"{title}: share of SNPs at each rank")
    figure.savefig(path, dpi=100)
