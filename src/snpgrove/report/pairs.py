"""An interaction as a picture: the trait's mean for each combination of the two partners."""

import numpy as np

from snpgrove.report import charts
from snpgrove.report.charts import Chart, Dots, Line, Mark, Panel
from snpgrove.report.evidence import Material
from snpgrove.report.phrases import trait_title

WIDTH, HEIGHT = 500, 240
COLOURS = (charts.SKY, charts.VERMILION, charts.INK)
DOT_SIZES = (4, 14)


def interaction(material: Material, index: int) -> Chart:
    assert material.pairs is not None
    pair, x = material.pairs.iloc[index], np.arange(3)
    counts, means = (
        np.array([[pair[f"{name}_{i}{j}"] for i in x] for j in x], np.float64)
        for name in ("N", "MEAN")
    )
    sizes = np.interp(np.sqrt(counts / counts.max()), [0, 1], DOT_SIZES)
    marks: list[Mark] = []
    for j, colour in enumerate(COLOURS):
        legend = f"{j}" if j else f"{charts.shortened(pair['ID2'])}: 0"
        marks.append(Line(x, means[j], colour, 2, legend))
        for i in x:
            tip = f"{counts[j, i]:,.0f} samples\nMean {means[j, i]:.4g}"
            marks.append(Dots([i], [means[j, i]], colour, sizes[j, i], tips=[tip]))
    (box,) = charts.side_by_side([WIDTH], HEIGHT)
    x_axis = charts.category_axis(charts.shortened(pair["ID1"]), ["0", "1", "2"])
    panel = Panel(box, x_axis, charts.number_axis(trait_title(material), means, 0.08), marks)
    return Chart(f"{pair['ID1']} × {pair['ID2']}", [panel])
