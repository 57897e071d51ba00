"""The Manhattan plot: P above, and the trees mirrored below."""

import numpy as np
import pandas as pd

from snpgrove.numerics.arrays import Floats
from snpgrove.report import charts
from snpgrove.report.charts import Axis, Box, Chart, Dots, Label, Mark, Panel
from snpgrove.report.evidence import Material
from snpgrove.report.phrases import find_link, p_text, place, variant_tips
from snpgrove.report.plots.genome_axis import GenomeLine

HEIGHTS = (250, 110)
MOST_TIPS = 100  # of the best variants, of the leads, and of the skipped hits
MOST_LABELS = 10
PEAK_REACH = 15  # pixels
MOST_DRAWN_LOCI = 20  # in the page, whose zoom shows the others


def manhattan(material: Material, width: float = charts.WIDTH) -> Chart:
    genome = GenomeLine.of(material.variants)
    upper, lower = charts.stacked(width, HEIGHTS, 8)
    axis = genome.axis(upper.width)
    panels = [_tests(material, genome, axis, upper), _trees(material, genome, axis, lower)]
    return Chart(f"Manhattan plot of {material.name}", panels)


def locus_links(loci: pd.DataFrame) -> list[str]:
    """Where the page shows each locus."""
    return [
        f"#locus-{number}" if number <= MOST_DRAWN_LOCI else find_link(f"{chromosome}:{position}")
        for number, (chromosome, position) in enumerate(
            zip(loci["#CHROM"].tolist(), loci["POS"].tolist(), strict=True), 1
        )
    ]


def height_axis(title: str, highest: float, steps: int = charts.MOST_STEPS) -> Axis:
    """From 0, with room above the highest point for its label."""
    return charts.number_axis(title, [0, 1.1 * (highest or 1)], 0, steps)


def _tests(material: Material, genome: GenomeLine, axis: Axis, box: Box) -> Panel:
    variants, hits = material.variants, material.evidence.filtered_hits[:MOST_TIPS]
    x, y = genome.places, charts.minus_log(variants["P"])
    line, skipped = -np.log10(material.record["threshold"]), charts.minus_log(hits["P_TREND"])
    marks = _cloud(variants, genome, y, (charts.BLUE, charts.SKY), MOST_TIPS)
    marks.append(charts.rule(axis, line))
    if len(hits):
        tips = [
            f"{place(hit)}\nSkipped: {hit['ERRCODE']}\n{p_text(hit['P_TREND'], 'P_TREND')}"
            for hit in hits.to_dict("records")
        ]
        marks.append(Dots(x[hits.index], skipped, charts.INK, 6, "Skipped by a filter", tips))
    if len(leads := material.evidence.leads):
        marks.append(Dots(x[leads[MOST_TIPS:]], y[leads[MOST_TIPS:]], charts.VERMILION, 8))
        best, loci = leads[:MOST_TIPS], material.loci[:MOST_TIPS]
        tips, links = variant_tips(loci), locus_links(loci)
        marks.append(Dots(x[best], y[best], charts.VERMILION, 8, "Lead variant", tips, links))
        marks += _labels(loci, x[best], x, y, axis, box)
    y_axis = height_axis("−log₁₀ P", max(float(np.nanmax(y)), line, *skipped))
    return Panel(box, charts.unlabelled(axis), y_axis, marks)


def _trees(material: Material, genome: GenomeLine, axis: Axis, box: Box) -> Panel:
    variants = material.variants
    if material.has_decoys:
        title, y = "Trees, −log₁₀ p", charts.minus_log(variants["P_TREES"])
    else:
        title, y = "Trees, score", np.maximum(variants["SCORE"].to_numpy(), 0)
    upright = height_axis(title, float(np.nanmax(y)), 4)
    ticks = {height: text for height, text in upright.ticks.items() if height}  # one 0 serves both
    marks = _cloud(variants, genome, y, (charts.GREY, charts.PALE), MOST_LABELS)
    return Panel(box, axis, Axis(upright.title, upright.end, upright.start, ticks), marks)


def _cloud(
    variants: pd.DataFrame, genome: GenomeLine, y: Floats, colours: tuple[str, str], n_tips: int
) -> list[Mark]:
    """Every variant, with chromosomes in alternate colours, and tips on the highest."""
    best = np.sort(np.argpartition(-y, min(n_tips, len(y)) - 1)[:n_tips])
    tips = np.array(variant_tips(variants.iloc[best]))
    marks: list[Mark] = []
    for parity, colour in enumerate(colours):
        chosen = genome.chromosomes % 2 == parity
        rows, texts = best[chosen[best]], tips[chosen[best]].tolist()
        marks.append(Dots(genome.places[chosen], y[chosen], colour, 3))
        marks.append(Dots(genome.places[rows], y[rows], colour, 4, tips=texts))
    return marks


def _labels(
    loci: pd.DataFrame, places: Floats, x: Floats, y: Floats, axis: Axis, box: Box
) -> list[Label]:
    """Each stands above the highest dot near its lead, unless a better one is in its way."""
    names = loci["GENE"].fillna(loci["ID"]) if "GENE" in loci else loci["ID"]
    near = PEAK_REACH * (axis.end - axis.start) / box.width
    labels: list[Label] = []
    for name, lead in zip(names[:MOST_LABELS], places, strict=False):
        text = charts.shortened(name, 16)
        centre = charts.within(axis, lead, text, box.width)
        gaps = (charts.text_reach(axis, text + other.text, box.width) for other in labels)
        if all(abs(centre - other.x) > gap for other, gap in zip(labels, gaps, strict=True)):
            first, stop = np.searchsorted(x, [lead - near, lead + near])
            labels.append(Label(centre, float(np.nanmax(y[first:stop])), text))
    return labels
