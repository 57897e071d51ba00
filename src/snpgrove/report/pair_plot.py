"""An interaction as a picture: the trait's mean for each combination of the two partners."""

import numpy as np
import pandas as pd

from snpgrove.report import charts
from snpgrove.report.charts import Chart, Dots, Line, Mark, Panel
from snpgrove.report.evidence import Material
from snpgrove.report.phrases import GENOTYPES, copies_of, trait_title

WIDTH, HEIGHT = 500, 240
COLOURS = (charts.SKY, charts.VERMILION, charts.INK)
DOT_SIZES = (4, 14)


def interaction(material: Material, pair: pd.Series) -> Chart:
    x = np.arange(3)
    counts, means = (
        np.array([[pair[f"{name}_{i}{j}"] for i in x] for j in x], np.float64)
        for name in ("N", "MEAN")
    )
    sizes = np.interp(np.sqrt(counts / counts.max()), [0, 1], DOT_SIZES)
    marks: list[Mark] = []
    for j, (level, legend) in enumerate(_levels(pair)):
        marks.append(Line(x, means[j], COLOURS[j], 2, legend))
        for i in x:
            tip = f"{pair['ID2']}: {level}\nn = {counts[j, i]:,.0f}\nMean {means[j, i]:.4g}"
            marks.append(Dots([i], [means[j, i]], COLOURS[j], sizes[j, i], tips=[tip]))
    (box,) = charts.side_by_side([WIDTH], HEIGHT)
    y_axis = charts.number_axis(trait_title(material), means, 0.08)
    x_axis = charts.category_axis(copies_of(pair["A1_1"], pair["ID1"]), GENOTYPES)
    return Chart(f"{pair['ID1']} × {pair['ID2']}", [Panel(box, x_axis, y_axis, marks)])


def _levels(pair: pd.Series) -> list[tuple[str, str]]:
    """The second partner's genotypes, or a covariate's groups, each with its legend."""
    levels = pair[["LEVEL_0", "LEVEL_1", "LEVEL_2"]].dropna().tolist()
    name = charts.shortened(pair["ID2"], 14)
    if not levels:
        levels, name = GENOTYPES, copies_of(pair["A1_2"], pair["ID2"])
    legends = [charts.shortened(level, 12) for level in levels]
    return list(zip(levels, [f"{name}: {legends[0]}", *legends[1:]], strict=True))
