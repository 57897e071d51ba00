"""An interaction as a picture and a sentence: the trait's mean for each combination."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from snpgrove.numerics.arrays import Floats
from snpgrove.report import charts
from snpgrove.report.charts import Chart, Dots, Line, Mark, Panel, shortened
from snpgrove.report.evidence import Material
from snpgrove.report.phrases import Row, genotype_names, p_text, trait_title
from snpgrove.report.plots.group_means import mean_limits

WIDTH, HEIGHT = 400, 220
COLOURS = (charts.SKY, charts.VERMILION, charts.INK)
STAGGER = 0.06  # keeps the lines' error bars apart


@dataclass(frozen=True)
class PairCells:
    """Arrays have a row for each level of the second partner, and a column for each genotype."""

    genotypes: list[str]
    levels: list[str]
    counts: Floats
    means: Floats
    deviations: Floats

    @classmethod
    def of(cls, material: Material, pair: Row) -> "PairCells":
        levels = [pair[f"LEVEL_{j}"] for j in range(3) if pd.notna(pair[f"LEVEL_{j}"])]
        levels = levels or _genotypes(material, pair, 2)
        counts, means, deviations = (
            np.array(
                [[pair[f"{name}_{i}{j}"] for i in range(3)] for j in range(len(levels))], float
            )
            for name in ("N", "MEAN", "SD")
        )
        return cls(_genotypes(material, pair, 1), levels, counts, means, deviations)


def interaction(material: Material, pair: Row) -> Chart:
    cells, first, second = PairCells.of(material, pair), pair["ID1"], pair["ID2"]
    low, high = mean_limits(cells.counts, cells.means, cells.deviations, binary=material.is_binary)
    marks: list[Mark] = []
    for j, level in enumerate(cells.levels):
        x = np.arange(3) + STAGGER * (j - (len(cells.levels) - 1) / 2)
        legend = f"{shortened(second, 14)}: " * (j == 0) + shortened(level, 16)
        tips = [
            f"{name} with {shortened(level)}\nn = {count:,.0f}\nMean {mean:.4g}"
            for name, count, mean in zip(
                cells.genotypes, cells.counts[j], cells.means[j], strict=True
            )
        ]
        is_shown = np.isfinite(cells.means[j])  # inbred lines have no heterozygotes between
        marks.append(Line(x[is_shown], cells.means[j, is_shown], COLOURS[j], 2, legend))
        marks.append(charts.uprights(x, low[j], high[j], COLOURS[j], 1.5))
        marks.append(Dots(x, cells.means[j], COLOURS[j], 7, tips=tips))
    (box,) = charts.side_by_side([WIDTH], HEIGHT)
    y_axis = charts.number_axis(trait_title(material), [low, high])
    x_axis = charts.category_axis(f"Genotype at {shortened(first, 24)}", cells.genotypes)
    title = f"{shortened(first, 80)} × {shortened(second, 80)}"
    return Chart(title, [Panel(box, x_axis, y_axis, marks)])


def pair_sentence(material: Material, pair: Row) -> str:
    """The first partner's effect at the two levels of the second that differ most surely in it."""
    cells = PairCells.of(material, pair)
    first, second = shortened(pair["ID1"], 80), shortened(pair["ID2"], 80)
    start = f"The effect of {first} depends on {second} ({p_text(pair['P_ADJ'], 'P_ADJ')})"
    ends = np.triu_indices(3, 1)
    changes = cells.means[:, ends[1]] - cells.means[:, ends[0]]
    variances = np.sum([1 / np.maximum(cells.counts[:, end], 1) for end in ends], axis=0)
    evidence = (changes[:, None] - changes) ** 2 / (variances[:, None] + variances)
    if not np.nan_to_num(evidence).any():
        return f"{start}."
    one, other, step = np.unravel_index(np.nanargmax(evidence), evidence.shape)
    before, after = (cells.genotypes[end[step]] for end in ends)
    measure = "the share of cases" if material.is_binary else "the mean"
    return (
        f"{start}. From {before} to {after}, {measure} changes by {changes[one, step]:+.3g} where "
        f"{second} is {shortened(cells.levels[one])}, and by {changes[other, step]:+.3g} where it "
        f"is {shortened(cells.levels[other])}."
    )


def _genotypes(material: Material, pair: Row, side: int) -> list[str]:
    """A polyploid's three classes are rounded doses, which have no letters."""
    variants = material.variants
    here = variants[variants["POS"].to_numpy() == pair[f"POS{side}"]]
    same = (here["#CHROM"] == pair[f"CHROM{side}"]) & (here["A1"] == pair[f"A1_{side}"])
    known = here["REF"][same].tolist() * (material.evidence.ploidy == 2)
    return genotype_names(known[0] if known else ".", pair[f"A1_{side}"])
