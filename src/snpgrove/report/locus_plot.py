"""A locus in close-up: its region coloured by LD, and the trait by the lead's genotype."""

from dataclasses import replace

import numpy as np
import pandas as pd

from snpgrove.numerics.arrays import Floats, evenly_spaced
from snpgrove.report import charts
from snpgrove.report.charts import Axis, Box, Chart, Dots, Label, Line, Mark, Panel
from snpgrove.report.evidence import Material, Surroundings
from snpgrove.report.phrases import copies_of, trait_title, variant_tips

WIDTHS, HEIGHT = (680, 320), 240
# Each class's least r², and a colour that darkens with it.
LD_CLASSES = {0.0: charts.PALE, 0.2: "#7ad151", 0.4: "#22a884", 0.6: "#31688e", 0.8: "#440154"}
MOST_TIPS = 30
MOST_FAINT_DOTS = 2000  # for the weaker variants of a dense region, whose LD was not measured
GENE_LANE = 0.13  # as a share of the highest point


def locus(material: Material, index: int) -> Chart:
    lead, region = material.loci.iloc[index], material.evidence.regions[index]
    left, right = charts.side_by_side(WIDTHS, HEIGHT)
    panels = [_regional(material, index, left), _by_genotype(material, lead, region, right)]
    return Chart(f"The locus of {lead['ID']}", panels)


def _regional(material: Material, index: int, box: Box) -> Panel:
    region = material.evidence.regions[index]
    variants = material.variants.iloc[region.rows]
    lead = material.evidence.leads[index] - region.rows.start
    positions = variants["POS"].to_numpy()
    unit, title = charts.position_unit(variants["#CHROM"].iloc[lead], positions)
    x, y = positions / unit, charts.minus_log(variants["P"])
    x_axis, highest = charts.number_axis(title, x, 0.02), float(np.nanmax(y))

    marks: list[Mark] = [charts.rule(x_axis, -np.log10(material.record["threshold"]))]
    faint = evenly_spaced(np.flatnonzero(np.isnan(region.r_squared)), MOST_FAINT_DOTS)
    marks.append(Dots(x[faint], y[faint], "#dddddd"))
    classes = np.digitize(np.nan_to_num(region.r_squared, nan=-1), list(LD_CLASSES)) - 1
    best = np.argsort(-y, kind="stable")[:MOST_TIPS]
    tips = np.array(variant_tips(variants.iloc[best]))
    for number, (least, colour) in enumerate(LD_CLASSES.items()):
        legend = f"≥ {least}" if least else "r² < 0.2"
        members, tipped = classes == number, classes[best] == number
        marks.append(Dots(x[members], y[members], colour, 6, legend))
        marks.append(Dots(x[best[tipped]], y[best[tipped]], colour, 6, tips=tips[tipped].tolist()))
    lead_tips = variant_tips(variants.iloc[[lead]])
    marks.append(Dots(x[[lead]], y[[lead]], charts.VERMILION, 10, "Lead variant", lead_tips))

    y_axis = charts.number_axis("−log₁₀ P", [0, highest])
    if region.genes is not None:
        genes = _gene_marks(region.genes, unit, x_axis, GENE_LANE * highest, box)
        marks += genes
        y_axis = replace(y_axis, start=y_axis.start - GENE_LANE * highest * len(genes) / 2 * 1.1)
    return Panel(box, x_axis, y_axis, marks)


def _gene_marks(genes: pd.DataFrame, unit: float, axis: Axis, lane: float, box: Box) -> list[Mark]:
    """A bar and a name for each gene in view, in lanes below zero."""
    ends = genes[["START", "END"]].to_numpy(np.float64) / unit
    in_view = (ends[:, 1] > axis.start) & (ends[:, 0] < axis.end)
    pixel = (axis.end - axis.start) / box.width
    marks: list[Mark] = []
    for number, (span, name) in enumerate(zip(ends[in_view], genes["NAME"][in_view], strict=True)):
        span, name = np.clip(span, axis.start, axis.end), charts.shortened(name)
        depth = -lane * (number + 1.2)
        marks.append(Line(span + np.array([-pixel, pixel]), [depth, depth], charts.GREEN, 5))
        marks.append(Label(charts.within(axis, span.mean(), name, box.width), depth, name))
    return marks


def _by_genotype(material: Material, lead: pd.Series, region: Surroundings, box: Box) -> Panel:
    x = np.arange(len(region.percentiles))
    counts, means = (np.array([lead[f"{name}_{i}"] for i in x], float) for name in ("N", "MEAN"))
    if material.is_binary:
        low, high = _wilson_interval(means, counts)
        marks: list[Mark] = [charts.uprights(x, low, high, charts.BLUE, 2)]
    else:
        low, lower_quartile, upper_quartile, high = region.percentiles.T
        marks = [
            charts.uprights(x, low, high, charts.BLUE, 1.5),
            charts.uprights(x, lower_quartile, upper_quartile, charts.SKY, 30),
        ]
    marks.append(Dots(x, means, charts.INK, 8, tips=[f"Mean {mean:.4g}" for mean in means]))
    tops = np.maximum(high, means)
    marks += [Label(i, tops[i], f"n = {counts[i]:,.0f}") for i in x[counts > 0]]
    x_axis = charts.category_axis(copies_of(lead["A1"], lead["ID"]), list(map(str, x)))
    return Panel(box, x_axis, charts.number_axis(trait_title(material), [low, tops, means]), marks)


def _wilson_interval(shares: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The 95% limits of binomial shares."""
    z = 1.96
    centres = (counts * shares + z**2 / 2) / (counts + z**2)
    reach = z * np.sqrt(counts * shares * (1 - shares) + z**2 / 4) / (counts + z**2)
    return centres - reach, centres + reach
