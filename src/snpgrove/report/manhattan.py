"""The Manhattan plot: the trees above, and the trend test mirrored below."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from snpgrove.numerics.arrays import Floats, Indices, Mask
from snpgrove.report import charts
from snpgrove.report.charts import Axis, Box, Chart, Dots, Label, Mark, Panel
from snpgrove.report.evidence import Material
from snpgrove.report.phrases import variant_tips

HEIGHT = 200  # of each half
PLOT_WIDTH = charts.WIDTH - charts.LEFT - charts.RIGHT
MOST_TIPS = 200  # of the best variants in each half, and of the leads
MOST_LABELS = 10
PEAK_REACH = 15  # pixels
GAPS_SHARE = 0.08  # of the genome's length, for all the gaps between chromosomes


def manhattan(material: Material) -> Chart:
    variants, hits = material.variants, material.evidence.filtered_hits
    x, is_even, x_axis = _genome(variants)
    trend, line = charts.minus_log(variants["P_TREND"]), -np.log10(material.record["threshold"])
    heights = [trend, charts.minus_log(hits["P_TREND"]), np.array([line])]
    if material.has_decoys:
        trees = charts.minus_log(variants["P_TREES"])
        heights.append(trees)
        upper_axis = _height_axis("Trees, −log₁₀ p", heights)
    else:
        trees = np.maximum(variants["SCORE"].to_numpy(), 0)
        upper_axis = _height_axis("Trees, score", [trees])
    lower_axis = _height_axis("Trend test, −log₁₀ p", heights)

    leads = material.evidence.leads[:MOST_TIPS]
    upper = _half(variants, x, trees, is_even, leads, (charts.BLUE, charts.SKY), "Lead variant")
    lower = _half(variants, x, trend, is_even, leads, (charts.GREY, charts.PALE), None)
    upper += [charts.rule(x_axis, line)] if material.has_decoys else []
    upper += _labels(material.loci, leads, x, trees, x_axis)
    lower += [charts.rule(x_axis, line), *_skipped(hits[:MOST_TIPS], x)]
    ticks = {place: text for place, text in lower_axis.ticks.items() if place}  # one 0 serves both
    mirrored = Axis(lower_axis.title, lower_axis.end, lower_axis.start, ticks)
    box = Box(charts.LEFT, charts.TOP, PLOT_WIDTH, HEIGHT)
    return Chart(
        f"Manhattan plot of {material.name}",
        [
            Panel(box, replace(x_axis, title="", ticks={}), upper_axis, upper),
            Panel(box._replace(top=box.top + HEIGHT + 8), x_axis, mirrored, lower),
        ],
    )


def _genome(variants: pd.DataFrame) -> tuple[Floats, Mask, Axis]:
    """Each variant's place along the whole genome, whether its chromosome is even, and the axis."""
    codes, names = pd.factorize(variants["#CHROM"])
    positions = variants["POS"].to_numpy()
    if len(names) == 1:
        unit, title = charts.position_unit(names[0], positions)
        return positions / unit, codes == 0, charts.number_axis(title, positions / unit, 0.01)
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    steps = np.diff(positions, prepend=0).astype(np.float64)
    steps[starts] = 0
    steps[starts] = GAPS_SHARE * (steps.sum() or 1) / max(len(starts), 10)
    x = steps.cumsum()
    axis = Axis("Chromosome", -0.005 * x[-1], 1.008 * x[-1])
    centres = [(x[first] + x[stop - 1]) / 2 for first, stop in pairwise([*starts, len(x)])]
    texts = [charts.shortened(name, 16) for name in names[codes[starts]]]
    shares = axis.shares(centres)
    room = 2 * (charts.RIGHT + (1 - shares) * PLOT_WIDTH) / charts.CHARACTER_WIDTH
    ticks = {centres[i]: texts[i] for i in _uncrowded(shares, texts) if len(texts[i]) <= room[i]}
    return x, codes % 2 == 0, replace(axis, ticks=ticks)


def _height_axis(title: str, heights: list[Floats]) -> Axis:
    """From 0, with room above the highest point for its label."""
    highest = np.nanmax(np.concatenate([[0], *heights])) or 1
    return charts.number_axis(title, [0, 1.1 * highest], 0)


def _half(
    variants: pd.DataFrame,
    x: Floats,
    y: Floats,
    is_even: Mask,
    leads: Indices,
    colours: tuple[str, str],
    legend: str | None,
) -> list[Mark]:
    marks: list[Mark] = []
    best = np.argpartition(-y, min(MOST_TIPS, len(y)) - 1)[:MOST_TIPS]
    for chosen, colour in zip((is_even, ~is_even), colours, strict=True):
        rows = best[chosen[best] & (y[best] > 0)]
        rows = rows[np.argsort(y[rows], kind="stable")]
        marks.append(Dots(x[chosen], y[chosen], colour, 3))
        marks.append(Dots(x[rows], y[rows], colour, 4.5, tips=variant_tips(variants.iloc[rows])))
    if len(leads):
        tips = variant_tips(variants.iloc[leads])
        marks.append(Dots(x[leads], y[leads], charts.VERMILION, 8, legend, tips))
    return marks


def _labels(loci: pd.DataFrame, leads: Indices, x: Floats, y: Floats, axis: Axis) -> list[Mark]:
    """Each stands above the highest dot near its lead."""
    names = loci["GENE"].fillna(loci["ID"]) if "GENE" in loci else loci["ID"]
    texts = [charts.shortened(name, 16) for name in names[:MOST_LABELS]]
    reach = PEAK_REACH * (axis.end - axis.start) / PLOT_WIDTH
    labels: list[Mark] = []
    for i in _uncrowded(axis.shares(x[leads]), texts):
        first, stop = np.searchsorted(x, x[leads[i]] + np.array([-reach, reach]))
        centre = charts.within(axis, x[leads[i]], texts[i], PLOT_WIDTH)
        labels.append(Label(centre, float(np.nanmax(y[first:stop])), texts[i]))
    return labels


def _skipped(hits: pd.DataFrame, x: Floats) -> list[Mark]:
    tips = [
        f"{name}\nSkipped: {reason}\nP_TREND {p_value:.2g}"
        for name, reason, p_value in zip(hits["ID"], hits["ERRCODE"], hits["P_TREND"], strict=True)
    ]
    return [Dots(x[hits.index], charts.minus_log(hits["P_TREND"]), charts.INK, 6, tips=tips)]


def _uncrowded(shares: Floats, texts: list[str]) -> list[int]:
    """The texts that overlap no earlier one, when centred at these shares of the width."""
    kept: list[int] = []
    reach = [(charts.CHARACTER_WIDTH * len(text) + 4) / 2 / PLOT_WIDTH for text in texts]
    for i in range(len(texts)):
        if all(abs(shares[i] - shares[j]) > reach[i] + reach[j] for j in reversed(kept)):
            kept.append(i)
    return kept
