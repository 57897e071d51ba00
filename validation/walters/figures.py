"""The paper's Figures 2 and 3: medians and quartiles of boosting's importances."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from snpgrove.numerics.arrays import Floats
from snpgrove.simulate.walters import SET_FREQUENCIES
from validation.walters.functional_tables import CORRELATIONS, WEAK, of_snps
from validation.walters.region import CELLS
from validation.walters.replicates import Scores

PANELS = {
    "GBM": ("(a) Uncorrected", "Relative influence"),
    "GBM + subsets": ("(b) LD subsets", "Mean relative influence"),
    "GBM + PCVs": ("(c) LD subsets and pseudocovariates", "Corrected score"),
}
COLOURS = ("#0072B2", "#009E73", "#E69F00", "#D55E00")


def draw_null_figure(scores: Scores, path: Path) -> None:
    _draw({method: scores[method][:, : len(CELLS)] for method in PANELS}, CELLS, path)


def draw_functional_figure(scores: Scores, path: Path) -> None:
    cells = [(m, r) for m in SET_FREQUENCIES for r in CORRELATIONS]
    values = {method: of_snps(scores[method], WEAK).reshape(-1, len(cells)) for method in PANELS}
    _draw(values, cells, path)


def _draw(values: dict[str, Floats], cells: list[tuple[float, float]], path: Path) -> None:
    frequencies, groups = np.unique([m for m, _ in cells], return_inverse=True)
    correlations, series = np.unique([r for _, r in cells], return_inverse=True)
    places = groups + 0.17 * (series - series.mean())
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    for axes, (method, (title, unit)) in zip(figure.subplots(1, 3), PANELS.items(), strict=True):
        low, median, high = np.quantile(values[method], [0.25, 0.5, 0.75], axis=0)
        for index, r in enumerate(correlations):
            own = series == index
            bars = [(median - low)[own], (high - median)[own]]
            style = {"fmt": "os^D"[index], "color": COLOURS[index], "markersize": 5}
            axes.errorbar(places[own], median[own], bars, label=f"ρ = {r:g}", **style)
        axes.set_xticks(range(len(frequencies)), [f"{m:g}" for m in frequencies])
        axes.set(title=title, xlabel="Minor allele frequency", ylabel=unit)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=90)
