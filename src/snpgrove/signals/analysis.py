"""From a trait's scan to its variants and loci."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from snpgrove.association.measure import Columns
from snpgrove.cohort.filters import ERRCODES
from snpgrove.cohort.model import Cohort
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.linkage.clumping import Clump
from snpgrove.scan.inflation import describe_inflation, tail_inflation
from snpgrove.scan.passes import Findings
from snpgrove.scan.plan import Scan
from snpgrove.scan.variants import assess, p_from_log, variants_table
from snpgrove.signals.loci import find_clumps, loci_table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Analysis:
    """The tables are indexed by the variants' numbers in the cohort."""

    scan: Scan
    findings: Findings
    assessed: Columns  # the usable variants alone
    threshold: float
    variants: pd.DataFrame
    clumps: list[Clump]  # one for each row of the loci
    loci: pd.DataFrame
    filtered_hits: pd.DataFrame  # skipped variants whose trend test is significant, best first


def analyse(cohort: Cohort, scan: Scan, findings: Findings, runner: Runner) -> Analysis:
    name, skipped = scan.trait.name, skipped_counts(findings)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items()) or "none"
    if sum(skipped.values()) == len(findings.numbers):
        raise InputError(
            f"No variant is usable for trait {name} (skipped: {reasons}). "
            "Loosen --maf or --geno, or check that the samples have genotypes."
        )
    assessed = assess(findings)
    threshold = scan.options.alpha / len(assessed["number"])
    logger.info(f"{name}: {len(assessed['number']):,} variants tested; skipped: {reasons}.")
    logger.info(f"{name}: {describe_inflation(tail_inflation(assessed))}; true effects add to it.")
    variants = variants_table(cohort.variants, findings, assessed, scan.options.seed)
    clumps = find_clumps(cohort, scan, assessed, threshold)
    loci = loci_table(cohort, scan, assessed, variants, clumps, threshold, runner)
    logger.info(f"{name}: loci with P below {threshold:.3g}: {len(loci):,}.")
    hits = _filtered_hits(name, findings, variants, threshold)
    return Analysis(scan, findings, assessed, threshold, variants, clumps, loci, hits)


def skipped_counts(findings: Findings) -> dict[str, int]:
    counts = np.bincount(findings.variants["error"])
    return {ERRCODES[code]: int(count) for code, count in enumerate(counts) if code and count}


def _filtered_hits(
    name: str, findings: Findings, variants: pd.DataFrame, threshold: float
) -> pd.DataFrame:
    p_values = p_from_log(findings.variants["log_p_trend"])
    lost = (findings.variants["error"] != 0) & (p_values < threshold)
    hits = variants.loc[lost, ["#CHROM", "POS", "ID", "ERRCODE"]].assign(P_TREND=p_values[lost])
    hits = hits.sort_values("P_TREND", kind="stable")
    if len(hits):
        best = hits.iloc[0]
        logger.warning(
            f"{name}: the filters skipped strongly associated variants ({len(hits):,}). The best "
            f"is {best['ID']} at {best['#CHROM']}:{best['POS']} ({best['ERRCODE']}, trend "
            f"p = {best['P_TREND']:.2g}). To include it, loosen --maf or --geno."
        )
    return hits
