"""What the plots need beyond the tables. It is gathered while the genotypes are still open."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.ancestry.inference import Ancestry
from snpgrove.association.polyploids import values_by_genotype
from snpgrove.cohort.genes import Genes
from snpgrove.cohort.model import Cohort
from snpgrove.linkage.correlation import FloatSource, inverse_lengths
from snpgrove.numerics.arrays import Floats, Indices, Mask, evenly_spaced
from snpgrove.numerics.small_groups import shown_deviation, shown_mean
from snpgrove.scan.control_verdict import Control
from snpgrove.signals.analysis import Analysis
from snpgrove.signals.fine_mapping import Signal

MOST_REGIONS = 50
MOST_CORRELATED = 500  # variants of a region, by P
MOST_SAMPLES = 3000
FLANK_BASES, FLANK_VARIANTS = 250_000, 25  # whichever reaches further
AXIS_CLASSES, SMALLEST_CLASS = 10, 20  # of samples, along the first ancestry axis


@dataclass(frozen=True)
class Surroundings:
    """A locus and its flanks."""

    rows: slice  # of the variants table
    r_squared: Floats  # of each with the lead, after adjustment; NaN where it was not measured
    is_credible: Mask  # whether each is in the signal's credible set
    deviations: Floats  # of the trait, for each of the lead's genotypes


@dataclass(frozen=True)
class Evidence:
    """It holds no sample's trait, only summaries of groups."""

    case_label: str | None
    deviation: float  # of the trait
    ploidy: int
    genes: Genes | None
    leads: Indices  # each locus's row in the variants table
    regions: list[Surroundings]  # of the first loci
    ld_scores: Floats  # for each row of the variants table; NaN without subsets
    axes: Floats  # (some samples, 2), in order along the first, so that no row names its sample
    along_axis: Floats  # (4, classes): the first axis's mean; the trait's count, mean and deviation
    control_p_values: Floats | None
    filtered_hits: pd.DataFrame  # indexed by rows of the variants table


@dataclass(frozen=True)
class Material:
    """All that one trait's report is made from."""

    name: str
    file_stem: str
    variants: pd.DataFrame
    loci: pd.DataFrame
    pairs: pd.DataFrame
    dropped_samples: pd.DataFrame
    record: dict[str, Any]
    run_record: dict[str, Any]
    evidence: Evidence

    @property
    def is_binary(self) -> bool:
        return self.record["type"] == "binary"

    @property
    def has_decoys(self) -> bool:
        return self.record["decoys"] > 0


def gather_evidence(
    cohort: Cohort,
    ancestry: Ancestry,
    analysis: Analysis,
    control: Control,
    genes: Genes | None,
    ld_scores: Floats,
) -> Evidence:
    trait, numbers = analysis.null.trait, analysis.findings.numbers
    axes = ancestry.leading_axes[trait.samples, :2]
    axes = np.pad(axes, ((0, 0), (0, 2 - axes.shape[1])))
    order = np.argsort(axes[:, 0], kind="stable")
    source, hits = analysis.locus_map.source, analysis.filtered_hits
    return Evidence(
        case_label=trait.case_label,
        deviation=float(trait.values.std()),
        ploidy=cohort.ploidy,
        genes=genes,
        leads=np.searchsorted(numbers, analysis.loci.index),
        regions=[
            _region(cohort, analysis, source, signal) for signal in analysis.signals[:MOST_REGIONS]
        ],
        ld_scores=ld_scores[numbers],
        axes=axes[evenly_spaced(order, MOST_SAMPLES)],
        along_axis=_along_axis(axes[order, 0], trait.values[order]),
        control_p_values=control.p_values,
        filtered_hits=hits.set_axis(np.searchsorted(numbers, hits.index)),
    )


def _region(
    cohort: Cohort, analysis: Analysis, source: FloatSource, signal: Signal
) -> Surroundings:
    rows = _rows_around(cohort, analysis.findings.numbers, signal)
    numbers, p_values = analysis.findings.numbers[rows], analysis.variants["P"].to_numpy()[rows]
    best = np.sort(np.argsort(p_values, kind="stable")[:MOST_CORRELATED])
    genotypes = source.read(np.append(signal.lead.variant, numbers[best]))
    genotypes *= inverse_lengths(genotypes)[:, None]
    r_squared = np.full(len(numbers), np.nan)
    r_squared[best] = (genotypes[1:] @ genotypes[0]) ** 2
    groups = values_by_genotype(analysis.null, signal.lead.variant, cohort.ploidy)
    deviations = np.array([shown_deviation(values) for values in groups])
    return Surroundings(rows, r_squared, np.isin(numbers, signal.credible_set), deviations)


def _rows_around(cohort: Cohort, numbers: Indices, signal: Signal) -> slice:
    chromosome = cohort.chromosomes[signal.lead.variant]
    first, stop = np.searchsorted(cohort.chromosomes, np.arange(2, dtype=np.int32) + chromosome)
    positions = cohort.variants["POS"].to_numpy()[first:stop]
    ends = np.clip(signal.interval, first, stop - 1)
    reach = positions[ends - first] + [-FLANK_BASES, FLANK_BASES]
    by_bases = np.searchsorted(numbers, first + np.searchsorted(positions, reach))
    by_count = np.searchsorted(numbers, ends) + np.array([-FLANK_VARIANTS, FLANK_VARIANTS + 1])
    low, high = np.searchsorted(numbers, [first, stop])
    return slice(max(low, min(by_bases[0], by_count[0])), min(high, max(by_bases[1], by_count[1])))


def _along_axis(axis: Floats, values: Floats) -> Floats:
    """The samples come in order along the axis."""
    count = np.clip(len(values) // SMALLEST_CLASS, 1, AXIS_CLASSES)
    classes = zip(np.array_split(axis, count), np.array_split(values, count), strict=True)
    return np.transpose([(x.mean(), len(y), shown_mean(y), shown_deviation(y)) for x, y in classes])
