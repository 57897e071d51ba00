"""Plots by which to judge a run: QQ, importance against frequency and LD, and ancestry."""

import numpy as np
from scipy.special import betaincinv

from snpgrove.numerics.arrays import Floats
from snpgrove.report import charts
from snpgrove.report.charts import Box, Chart, Dots, Line, Mark, Panel
from snpgrove.report.evidence import Material

HALVES, HEIGHT = (charts.WIDTH / 2,) * 2, 270
QQ_TESTS = {"P_TREND": charts.GREY, "P_TREES": charts.SKY, "P": charts.VERMILION}
QQ_CEILING = 15  # a large locus would otherwise flatten the part that shows inflation
CLASSES = 10


def qq(material: Material) -> Chart:
    left, right = charts.side_by_side(HALVES, HEIGHT)
    tests = [
        (name, colour, p_values)
        for name, colour in QQ_TESTS.items()
        if len(p_values := material.variants[name].dropna().to_numpy())
    ]
    panels = [_qq_panel(left, tests)]
    if (control := material.evidence.control_p_values) is not None:
        panels.append(_qq_panel(right, [("P of the negative control", charts.VERMILION, control)]))
    return Chart(f"QQ plots of {material.name}", panels)


def _qq_panel(box: Box, tests: list[tuple[str, str, Floats]]) -> Panel:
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
    )


def importance(material: Material) -> Chart:
    """Class means, without the significant variants, whose real effects would swamp a bias."""
    variants = material.variants
    is_null = (variants["P"] >= material.record["threshold"]).to_numpy()
    frequency = variants["A1_FREQ"].to_numpy()[is_null]
    factors = {"Minor allele frequency": np.minimum(frequency, 1 - frequency)}
    if np.isfinite(ld_scores := material.evidence.ld_scores[is_null]).any():
        factors["LD score"] = ld_scores
    boxes = iter(charts.side_by_side([charts.WIDTH / 2 / len(factors)] * 2 * len(factors), 200))
    stages = (("IMPORTANCE", "Before", charts.GREY), ("SCORE", "After", charts.BLUE))
    panels = []
    for title, factor in factors.items():
        for column, stage, colour in stages:
            x, means, errors = _class_means(factor, variants[column].to_numpy()[is_null])
            low, high = means - 2 * errors, means + 2 * errors
            marks: list[Mark] = [charts.uprights(x, low, high, colour)]
            marks.append(Dots(x, means, colour, 7, f"{stage} correction"))
            y_axis = charts.number_axis(f"Mean {column}", [0, *low, *high])
            panels.append(Panel(next(boxes), charts.number_axis(title, [0, *x]), y_axis, marks))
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
    left, right = charts.side_by_side(HALVES, HEIGHT)
    return Chart("Ancestry axes", [_samples_panel(material, left), _scree_panel(material, right)])


def _samples_panel(material: Material, box: Box) -> Panel:
    """Coloured by the trait, so that confounding shows."""
    axes, values = material.evidence.axes, material.evidence.values
    x, y = np.pad(axes, ((0, 0), (0, 2 - axes.shape[1]))).T
    is_high = values > (0 if material.is_binary else np.median(values))
    names = ("Controls", "Cases") if material.is_binary else ("Trait up to its median", "Above")
    marks = [
        Dots(x[~is_high], y[~is_high], charts.BLUE, 5, names[0]),
        Dots(x[is_high], y[is_high], charts.ORANGE, 4, names[1]),
    ]
    return Panel(box, charts.number_axis("PC1", x), charts.number_axis("PC2", y), marks)


def _scree_panel(material: Material, box: Box) -> Panel:
    record = material.run_record["ancestry"]
    values = np.array(record["eigenvalues"], np.float64)
    numbers = np.arange(1, len(values) + 1)
    is_used = np.isin([f"PC{number}" for number in numbers], record["covariates"])
    marks: list[Mark] = [
        Line(numbers, values, charts.PALE),
        Dots(numbers[is_used], values[is_used], charts.BLUE, 7, "Adjusted for"),
        Dots(numbers[~is_used], values[~is_used], charts.PALE, 7, "Not used"),
    ]
    x_axis = charts.number_axis("Axis", [1, max(len(values), 6)])
    return Panel(box, x_axis, charts.number_axis("Eigenvalue", [0, *values]), marks)
