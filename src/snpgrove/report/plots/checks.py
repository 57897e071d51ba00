"""Plots by which to judge a run: QQ, importance against frequency and LD, and ancestry."""

import numpy as np
from scipy.special import betaincinv

from snpgrove.numerics.arrays import Floats
from snpgrove.report import charts
from snpgrove.report.charts import Box, Chart, Dots, Line, Mark, Panel
from snpgrove.report.evidence import Material
from snpgrove.report.phrases import trait_title
from snpgrove.report.plots.group_means import mean_limits

QQ_WIDTH, HEIGHT = 400, 240
QQ_TESTS = {"P_TREND": charts.GREY, "P_TREES": charts.SKY, "P": charts.VERMILION}
QQ_CEILING = 15  # a large locus would otherwise flatten the part that shows inflation
CLASSES = 10


def qq(material: Material) -> Chart:
    left, right = charts.side_by_side([QQ_WIDTH] * 2, HEIGHT)
    tests = [
        (name, colour, p_values)
        for name, colour in QQ_TESTS.items()
        if len(p_values := material.variants[name].dropna().to_numpy())
    ]
    panels = [_qq_panel(f"QQ plot of {material.name}", left, tests)]
    if (control := material.evidence.control_p_values) is not None:
        tests = [("P of the negative control", charts.VERMILION, control)]
        panels.append(_qq_panel("QQ plot of the negative control", right, tests))
    return Chart(f"QQ plots of {material.name}", panels)


def _qq_panel(title: str, box: Box, tests: list[tuple[str, str, Floats]]) -> Panel:
    count = len(tests[0][2])
    expected = charts.minus_log(np.arange(1, count + 1) / (count + 1))
    dots = [
        Dots(expected, np.minimum(charts.minus_log(np.sort(p_values)), QQ_CEILING), colour, 4, name)
        for name, colour, p_values in tests
    ]
    # The k-th smallest of n independent p-values follows Beta(k, n + 1 - k).
    ranks = np.unique(np.geomspace(1, count, 60).round()).astype(np.intp)
    low, high = charts.minus_log(betaincinv(ranks, count + 1 - ranks, [[0.975], [0.025]]))
    guides = [Line([0, expected[0]], [0, expected[0]], charts.INK)]
    guides += [Line(expected[ranks - 1], limit, charts.GREY, dashed=True) for limit in (low, high)]
    highest = max(high[0], *(np.max(series.y) for series in dots))
    return Panel(
        box,
        charts.number_axis("Expected −log₁₀ p", [0, expected[0]], 0.02),
        charts.number_axis("Observed −log₁₀ p", [0, highest], 0.02),
        [*dots, *guides],
        title,
    )


def importance(material: Material) -> Chart:
    """Class means, without the significant variants, whose real effects would swamp a bias."""
    variants = material.variants
    is_null = (variants["P"] >= material.record["threshold"]).to_numpy()
    frequency = variants["A1_FREQ"].to_numpy()[is_null]
    factors = {"Minor allele frequency": np.minimum(frequency, 1 - frequency)}
    if np.isfinite(ld_scores := material.evidence.ld_scores[is_null]).any():
        factors["LD score"] = ld_scores
    boxes = iter(charts.side_by_side([charts.WIDTH / 4] * 2 * len(factors), 160))
    stages = (("IMPORTANCE", "Before", charts.GREY), ("SCORE", "After", charts.BLUE))
    panels = []
    for title, factor in factors.items():
        for column, stage, colour in stages:
            x, means, errors = _class_means(factor, variants[column].to_numpy()[is_null])
            low, high = means - 2 * errors, means + 2 * errors
            marks: list[Mark] = [charts.uprights(x, low, high, colour)]
            marks.append(Dots(x, means, colour, 7, f"{stage} correction"))
            y_axis = charts.number_axis(f"Mean {column}", [0, *low, *high])
            x_axis = charts.number_axis(title, [0, *x], steps=4)
            panels.append(Panel(next(boxes), x_axis, y_axis, marks, f"{column} by {title}"))
    return Chart("Importance against allele frequency and LD", panels)


def _class_means(factor: Floats, values: Floats) -> Floats:
    """For classes of about equal size: the factor's mean, the values' mean and its error."""
    if len(factor) == 0:
        return np.zeros((3, 0))
    classes = np.searchsorted(np.quantile(factor, np.arange(1, CLASSES) / CLASSES), factor)
    sizes = np.bincount(classes)
    x, means, squares = (
        np.bincount(classes, terms)[sizes > 0] / sizes[sizes > 0]
        for terms in (factor, values, np.square(values, dtype=np.float64))
    )
    return np.array([x, means, np.sqrt(np.maximum(squares - means**2, 0) / sizes[sizes > 0])])


def ancestry(material: Material) -> Chart:
    boxes = charts.side_by_side([charts.WIDTH // 3] * 3, HEIGHT)
    parts = zip((_samples_panel, _trait_panel, _scree_panel), boxes, strict=True)
    return Chart("Ancestry axes", [panel(material, box) for panel, box in parts])


def _samples_panel(material: Material, box: Box) -> Panel:
    x, y = material.evidence.axes.T
    x_axis, y_axis = charts.number_axis("PC1", x, steps=5), charts.number_axis("PC2", y)
    return Panel(box, x_axis, y_axis, [Dots(x, y, charts.BLUE, 4, "Samples")], "Ancestry axes")


def _trait_panel(material: Material, box: Box) -> Panel:
    """Shows confounding by the means of classes, since a dot's colour would give away its trait."""
    x, counts, means, deviations = material.evidence.along_axis
    low, high = mean_limits(counts, means, deviations, binary=material.is_binary)
    marks: list[Mark] = [charts.uprights(x, low, high, charts.BLUE, 1.5)]
    marks.append(Dots(x, means, charts.BLUE, 7, "Classes of samples"))
    x_axis = charts.number_axis("PC1", material.evidence.axes[:, 0], steps=5)
    y_axis = charts.number_axis(trait_title(material), [low, high])
    return Panel(box, x_axis, y_axis, marks, f"{material.name} by ancestry")


def _scree_panel(material: Material, box: Box) -> Panel:
    record = material.run_record["ancestry"]
    values = np.array(record["eigenvalues"], np.float64)
    numbers = np.arange(1, len(values) + 1)
    is_used = np.isin([f"PC{number}" for number in numbers], record["covariates"])
    is_used &= material.record["fixed_axes"] > 0
    marks: list[Mark] = [Line(numbers, values, charts.PALE)]
    kinds = (is_used, charts.BLUE, "Covariates"), (~is_used, charts.GREY, "Not covariates")
    marks += [Dots(numbers[at], values[at], hue, 7, text) for at, hue, text in kinds if at.any()]
    x_axis = charts.number_axis("Axis", [1, max(len(values), 6)])
    return Panel(box, x_axis, charts.number_axis("Eigenvalue", [0, *values]), marks, "Scree plot")
