"""The loci table, with a row for each signal, and the signals' columns of the variants table."""

import numpy as np
import pandas as pd

from snpgrove.association.polyploids import class_columns, class_summary, mode, per_copy
from snpgrove.cohort.genome import listed_names
from snpgrove.cohort.model import Cohort
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Indices
from snpgrove.scan.passes import Findings
from snpgrove.scan.variants import p_from_log
from snpgrove.signals.fine_mapping import Signal

TESTS = ("trees", "trend", "genotypic")
FIRST_COLUMNS = [
    *("#CHROM", "POS", "ID", "START", "END", "N_VARIANTS", "P", "FOUND_BY"),
    *("A1", "A1_FREQ", "BETA", "SE", "MODE"),
]
LAST_COLUMNS = [
    *("P_CONDITIONAL", "INDEPENDENT", "P_TREES", "P_TREND", "P_GENO"),
    *("PIP", "CS_SIZE", "CS_START", "CS_END"),
    *("P_JOINT", "BETA_JOINT", "SE_JOINT", "DOMINANCE", "VARIANCE_EXPLAINED"),
]


def with_signal_columns(variants: pd.DataFrame, signals: list[Signal]) -> pd.DataFrame:
    """A variant in two credible sets is named for the stronger signal."""
    absent = np.where(variants["P"].notna(), 1.0, np.nan)
    owners = np.full(len(variants), ".", object)
    leads = variants.loc[[signal.lead.variant for signal in signals]]
    names = listed_names(leads.rename(columns={"#CHROM": "CHROM"}))
    for signal, name in reversed(list(zip(signals, names, strict=True))):
        absent[variants.index.searchsorted(signal.candidates)] *= 1 - signal.chances
        owners[variants.index.searchsorted(signal.credible_set)] = name
    owners[variants.index.searchsorted(leads.index)] = names
    return variants.assign(PIP=1 - absent, SIGNAL=owners)


def loci_table(
    cohort: Cohort,
    null: NullModel,
    usable: Findings,
    variants: pd.DataFrame,
    signals: list[Signal],
    threshold: float,
) -> pd.DataFrame:
    """Indexed by the leads' numbers in the cohort."""
    numbers = np.array([signal.lead.variant for signal in signals], np.int64)
    ploidy, classes = cohort.ploidy, class_columns(cohort.ploidy)
    described = pd.DataFrame([class_summary(null, at, ploidy) for at in numbers], numbers, classes)

    def column(name: str) -> np.ndarray:
        return np.array([getattr(signal, name) for signal in signals], float)

    table = variants.loc[numbers].join(described).join(_extents(cohort, signals))
    return table.assign(
        FOUND_BY=[
            _found_by(usable, row, threshold) for row in usable.numbers.searchsorted(numbers)
        ],
        MODE=[mode(null, signal.lead.variant, signal.split, ploidy) for signal in signals],
        P_CONDITIONAL=p_from_log(column("log_p_conditional")),
        INDEPENDENT=np.where(column("log_p_joint") < np.log(threshold), "Y", "N"),
        P_JOINT=p_from_log(column("log_p_joint")),
        BETA_JOINT=per_copy(column("beta"), ploidy),
        SE_JOINT=per_copy(column("standard_error"), ploidy),
        DOMINANCE=column("dominance"),
        VARIANCE_EXPLAINED=np.minimum(column("variance") / null.trait.values.var(), 1),
    )[[*FIRST_COLUMNS, *classes, *LAST_COLUMNS]]


def _extents(cohort: Cohort, signals: list[Signal]) -> pd.DataFrame:
    """Neighbourhoods may overlap, and then a hit counts for the stronger signal."""
    positions = cohort.variants["POS"].to_numpy()
    is_free, rows = np.ones(len(positions), bool), {}
    is_free[[signal.lead.variant for signal in signals]] = False
    for signal in signals:
        lead, hits = signal.lead.variant, signal.hits[is_free[signal.hits]]
        is_free[hits] = False
        span = positions[np.append(hits, lead)]
        rows[lead] = span.min(), span.max(), len(span), len(signal.credible_set), *signal.bounds
    names = ["START", "END", "N_VARIANTS", "CS_SIZE", "CS_START", "CS_END"]
    return pd.DataFrame(list(rows.values()), list(rows), names, np.int64)


def _found_by(usable: Findings, row: Indices, threshold: float) -> str:
    """The tests that are significant alone, best first. Without dominance, two are the same."""
    measures = usable.measures
    tests = usable.trees.log_p, measures.log_p_trend, measures.log_p_genotypic
    log_p = {test: column[row] for test, column in zip(TESTS, tests, strict=True)}
    if not measures.has_dominance[row]:
        del log_p["genotypic"]
    significant = [test for test in log_p if log_p[test] < np.log(threshold)]
    return ",".join(sorted(significant, key=log_p.__getitem__)) or "."
