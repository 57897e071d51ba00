"""A signal in close-up: its region by LD, its credible set and genes, and the trait by genotype."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from snpgrove.numerics.arrays import Floats, evenly_spaced
from snpgrove.report import charts
from snpgrove.report.charts import Axis, Chart, Dots, Label, Mark, Panel
from snpgrove.report.evidence import Material, Surroundings
from snpgrove.report.phrases import Row, genotype_names, trait_title, variant_tips
from snpgrove.report.plots.gene_track import gene_track, genes_between
from snpgrove.report.plots.group_means import mean_limits

REGION_WIDTH, GENOTYPE_WIDTH = 690, 310
HEIGHTS, GAP = (190, 56), 12  # of P and of PIP
# Each class's least r², and a colour that darkens with it.
LD_CLASSES = {0.0: charts.PALE, 0.2: "#7ad151", 0.4: "#22a884", 0.6: "#31688e", 0.8: "#440154"}
INTERVAL_COLOUR = "#fdf0d5"
MOST_TIPS = 20
MOST_FAINT_DOTS = 1500  # for the weaker variants of a dense region, whose LD was not measured

Layer = tuple[Axis, Sequence[Mark]]  # a panel's upright axis and marks, which suit any width


def locus(material: Material, index: int) -> Chart:
    """The region, with the trait by genotype beside it."""
    (region,) = regionals(material, index, [REGION_WIDTH])
    (genotypes,) = by_genotype(material, index).panels
    bottom = region.size[1] - charts.BOTTOM
    box = genotypes.box._replace(left=REGION_WIDTH + charts.LEFT, height=bottom - charts.TOP)
    return Chart(region.title, [*region.panels, replace(genotypes, box=box)])


def regionals(material: Material, index: int, widths: Sequence[float]) -> Iterator[Chart]:
    """The region at each of these widths."""
    lead, region = material.loci.iloc[index], material.evidence.regions[index]
    variants = material.variants.iloc[region.rows]
    positions, chromosome = variants["POS"].to_numpy(), lead["#CHROM"]
    span = charts.position_axis(chromosome, positions, REGION_WIDTH)
    layers = [_tests(material, index, variants, span), _chances(variants, region)]
    genes = genes_between(material, chromosome, span.start, span.end)
    for width in widths:
        *boxes, track = charts.stacked(width, [*HEIGHTS, 0], GAP)
        axis = charts.position_axis(chromosome, positions, track.width)
        panels = [Panel(box, axis, *layer) for box, layer in zip(boxes, layers, strict=True)]
        if len(genes):
            panels.append(gene_track(genes, lead["POS"], axis, track))
        panels = [replace(panel, marks=[_interval(lead, panel), *panel.marks]) for panel in panels]
        upper = [replace(panel, x=charts.unlabelled(axis)) for panel in panels[:-1]]
        yield Chart(f"The locus of {charts.shortened(lead['ID'], 80)}", [*upper, panels[-1]])


def _tests(material: Material, index: int, variants: pd.DataFrame, axis: Axis) -> Layer:
    region, line = material.evidence.regions[index], -np.log10(material.record["threshold"])
    lead = material.evidence.leads[index] - region.rows.start
    x, y = variants["POS"].to_numpy(), charts.minus_log(variants["P"])
    faint = evenly_spaced(np.flatnonzero(np.isnan(region.r_squared)), MOST_FAINT_DOTS)
    marks: list[Mark] = [charts.rule(axis, line), Dots(x[faint], y[faint], charts.FAINT)]
    marks.append(Dots(x[region.is_credible], y[region.is_credible], charts.ORANGE, 11))
    classes = np.digitize(np.nan_to_num(region.r_squared, nan=-1), list(LD_CLASSES)) - 1
    for number, (least, colour) in enumerate(LD_CLASSES.items()):
        legend = f"≥ {least}" if least else "r² < 0.2"
        marks.append(Dots(x[classes == number], y[classes == number], colour, 6, legend))
    best = np.append(lead, np.setdiff1d(np.argsort(-y, kind="stable")[:MOST_TIPS], lead))
    tips = variant_tips(variants.iloc[best])
    marks.append(Dots(x[best[1:]], y[best[1:]], "none", 6, tips=tips[1:]))
    marks.append(Dots(x[best[:1]], y[best[:1]], charts.VERMILION, 9, "Lead", tips[:1]))
    return charts.number_axis("−log₁₀ P", np.append(y, [0, line])), marks


def _chances(variants: pd.DataFrame, region: Surroundings) -> Layer:
    x, y, own = variants["POS"].to_numpy(), variants["PIP"].to_numpy(), region.is_credible
    marks = [Dots(x[~own], y[~own], charts.PALE), Dots(x[own], y[own], charts.ORANGE, 7)]
    return Axis("PIP", -0.08, 1.08, {0: "0", 0.5: "0.5", 1: "1"}), marks


def _interval(lead: Row, panel: Panel) -> Mark:
    """The credible interval, as a band behind the panel."""
    ends = np.array([lead["CS_START"], lead["CS_END"]])
    width = max(float(np.ptp(panel.x.shares(ends))) * panel.box.width, 2)
    return charts.uprights([ends.mean()], [panel.y.start], [panel.y.end], INTERVAL_COLOUR, width)


def by_genotype(material: Material, index: int) -> Chart:
    lead, deviations = material.loci.iloc[index], material.evidence.regions[index].deviations
    reference = material.variants["REF"].iloc[material.evidence.leads[index]]
    names = genotype_names(reference, lead["A1"], material.evidence.ploidy)
    x = np.arange(len(names))
    counts, means = (np.array([lead[f"{name}_{i}"] for i in x], float) for name in ("N", "MEAN"))
    low, high = mean_limits(counts, means, deviations, binary=material.is_binary)
    spread: Floats = np.zeros(len(x)) if material.is_binary else deviations
    tips = [
        f"{name}\nn = {count:,.0f}\nMean {mean:.4g}"
        for name, count, mean in zip(names, counts, means, strict=True)
    ]
    tops, bottoms = np.maximum(high, means + spread), np.minimum(low, means - spread)
    y_axis = charts.number_axis(trait_title(material), [bottoms, tops], 0.12)
    tops = np.nan_to_num(tops, nan=y_axis.start)
    marks: list[Mark] = [
        charts.uprights(x, means - spread, means + spread, charts.SKY, 22),
        charts.uprights(x, low, high, charts.INK, 2),
        Dots(x, means, charts.INK, 7, tips=tips),
        *(Label(i, tops[i], f"n = {counts[i]:,.0f}") for i in x.tolist()),
    ]
    (box,) = charts.side_by_side([GENOTYPE_WIDTH], sum(HEIGHTS) + GAP)
    x_axis = charts.category_axis(f"Genotype at {charts.shortened(lead['ID'], 18)}", names)
    title = f"{material.name} by genotype at {charts.shortened(lead['ID'], 80)}"
    return Chart(title, [Panel(box, x_axis, y_axis, marks)])
