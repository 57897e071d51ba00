"""From a trait's scan to its variants and loci."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from snpgrove.ancestry.adjustment import AdjustedSource
from snpgrove.association.inflation import describe_inflation, tail_inflation
from snpgrove.association.measure import Measures
from snpgrove.association.threshold import effective_tests
from snpgrove.cohort.filters import ERRCODES, advice
from snpgrove.cohort.model import Cohort
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import Selection
from snpgrove.linkage.correlation import linkage_samples
from snpgrove.linkage.same_locus import LocusMap
from snpgrove.null.choices import Choice
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Indices
from snpgrove.options import Options
from snpgrove.scan.passes import Findings
from snpgrove.scan.variants import p_from_log, variants_table
from snpgrove.signals.echoes import without_echoes
from snpgrove.signals.fine_mapping import Signal, fine_map
from snpgrove.signals.loci import loci_table, with_signal_columns

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Analysis:
    """The tables are indexed by the variants' numbers in the cohort."""

    null: NullModel
    options: Options
    findings: Findings
    usable: Findings
    effective_tests: float  # the independent tests that the usable variants amount to
    threshold: float
    variants: pd.DataFrame
    locus_map: LocusMap
    signals: list[Signal]  # one for each row of the loci
    loci: pd.DataFrame
    filtered_hits: pd.DataFrame  # skipped variants whose trend test is significant, best first

    @property
    def choices(self) -> list[Choice]:
        threshold = f"P was significant below {self.threshold:.2g}"
        if self.options.p_threshold is None:
            threshold += (
                f", which is {self.options.alpha:g} divided by the {self.effective_tests:,.0f} "
                f"independent tests that the {len(self.usable.numbers):,} variants amounted to, "
                "as simulated from their LD under the null model"
            )
        signals = (
            "Signals were selected stepwise in a joint model of each region, each significant at "
            "that threshold given the others, and two that one untyped variant could explain were "
            "counted as one. Bayes factors over the modes of inheritance gave each a 95% credible "
            "set."
        )
        return [
            Choice("threshold", self.threshold, f"{threshold}."),
            Choice("loci", len(self.loci), signals * bool(self.signals)),
        ]


def analyse(
    cohort: Cohort, null: NullModel, findings: Findings, options: Options, runner: Runner
) -> Analysis:
    name, skipped = null.trait.name, skipped_counts(findings)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items()) or "none"
    if sum(skipped.values()) == len(findings.numbers):
        raise InputError(
            f"No variant is usable for trait {name} (skipped: {reasons}). "
            "Check that the samples have genotypes, and the filters that these codes name."
        )
    usable = findings.usable()
    tests = effective_tests(
        null, usable.numbers, usable.measures.has_dominance, options.alpha, runner
    )
    threshold = options.p_threshold or options.alpha / tests
    logger.info(f"{name}: {len(usable.numbers):,} variants tested; skipped: {reasons}.")
    inflation = describe_inflation(tail_inflation(usable.measures))
    logger.info(f"{name}: {inflation}; true effects add to it.")
    locus_map = map_loci(cohort, null, usable.numbers)
    signals = find_signals(null, usable.measures, locus_map, threshold, runner)
    variants = variants_table(cohort.variants, findings, options.seed, cohort.ploidy)
    variants = with_signal_columns(variants, signals)
    loci = loci_table(cohort, null, usable, variants, signals, threshold)
    logger.info(
        f"{name}: {tests:,.0f} effective tests; signals below {threshold:.3g}: {len(loci):,}."
    )
    hits = _filtered_hits(name, findings, variants, threshold)
    return Analysis(
        null, options, findings, usable, tests, threshold, variants, locus_map, signals, loci, hits
    )


def find_signals(
    null: NullModel, measures: Measures, locus_map: LocusMap, threshold: float, runner: Runner
) -> list[Signal]:
    """Best first. The measures are those of the map's variants."""
    signals = fine_map(null, measures, locus_map, threshold, runner)
    return without_echoes(signals, null, locus_map, threshold, runner)


def map_loci(cohort: Cohort, null: NullModel, usable: Indices) -> LocusMap:
    source, adjustment = null.design.source, null.design.adjustment
    if (samples := linkage_samples(source.n_samples)) is not None:
        source, adjustment = Selection(source, samples), adjustment.among(samples)
    adjusted, positions = AdjustedSource(source, adjustment), cohort.variants["POS"].to_numpy()
    return LocusMap(adjusted, usable, cohort.chromosomes, positions)


def skipped_counts(findings: Findings) -> dict[str, int]:
    counts = np.bincount(findings.measures.error)
    return {ERRCODES[code]: int(count) for code, count in enumerate(counts) if code and count}


def _filtered_hits(
    name: str, findings: Findings, variants: pd.DataFrame, threshold: float
) -> pd.DataFrame:
    p_values = p_from_log(findings.measures.log_p_trend)
    lost = (findings.measures.error != 0) & (p_values < threshold)
    hits = variants.loc[lost, ["#CHROM", "POS", "ID", "ERRCODE"]].assign(P_TREND=p_values[lost])
    hits = hits.sort_values("P_TREND", kind="stable")
    if len(hits):
        best = hits.iloc[0]
        logger.warning(
            f"{name}: the filters skipped strongly associated variants ({len(hits):,}). The best "
            f"is {best['ID']} at {best['#CHROM']}:{best['POS']} ({best['ERRCODE']}, trend "
            f"p = {best['P_TREND']:.2g}). {advice(best['ERRCODE'])}"
        )
    return hits
