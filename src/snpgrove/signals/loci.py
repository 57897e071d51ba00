"""The loci table: significant variants clumped by adjusted LD, and what each lead looks like."""

import numpy as np
import pandas as pd

from snpgrove.ancestry.adjustment import AdjustedSource
from snpgrove.association.polyploids import class_columns, class_summary, mode
from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.linkage.clumping import Clump, clump
from snpgrove.null.design import SampleDesign
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.numerics.chi_square import chi_square_from_log_p, log_p_from_chi_square
from snpgrove.scan.passes import Findings
from snpgrove.scan.variants import p_from_log
from snpgrove.signals.conditional import Leads, surviving_shares

TESTS = ("trees", "trend", "genotypic")
LEAD_COLUMNS = ["A1", "A1_FREQ", "BETA", "SE"]
FIRST_COLUMNS = ["#CHROM", "POS", "ID", "START", "END", "N_VARIANTS", "P", "FOUND_BY"]
LAST_COLUMNS = ["P_CONDITIONAL", "INDEPENDENT", "P_TREES", "P_TREND", "P_GENO"]


def find_clumps(
    cohort: Cohort, design: SampleDesign, numbers: Indices, own_log_p: Floats, threshold: float
) -> list[Clump]:
    log_p = np.full(cohort.source.n_variants, np.nan)
    log_p[numbers] = own_log_p
    source = AdjustedSource(design.source, design.adjustment)
    positions = cohort.variants["POS"].to_numpy()
    return clump(source, log_p, cohort.chromosomes, positions, np.log(threshold))


def loci_table(
    cohort: Cohort,
    null: NullModel,
    usable: Findings,
    variants: pd.DataFrame,
    clumps: list[Clump],
    threshold: float,
    runner: Runner,
) -> pd.DataFrame:
    """One row for each clump, indexed by its lead's number in the cohort."""
    numbers = np.array([found.lead for found in clumps], np.int64)
    rows = np.searchsorted(usable.numbers, numbers)
    leads = Leads(numbers, usable.measures.split[rows])
    chi_squares = chi_square_from_log_p(usable.measures.log_p[rows])
    conditional = log_p_from_chi_square(chi_squares * surviving_shares(null, leads, runner))
    positions = cohort.variants["POS"].to_numpy()
    ploidy, classes = cohort.ploidy, class_columns(cohort.ploidy)
    described = pd.DataFrame(
        [class_summary(null, number, ploidy) for number in numbers], numbers, classes
    )
    table = variants.loc[numbers].join(described)
    return table.assign(
        START=[positions[found.members].min() for found in clumps],
        END=[positions[found.members].max() for found in clumps],
        N_VARIANTS=[len(found.members) for found in clumps],
        FOUND_BY=[_found_by(usable, row, threshold) for row in rows],
        MODE=[
            mode(null, at, split, ploidy) for at, split in zip(numbers, leads.splits, strict=True)
        ],
        P_CONDITIONAL=p_from_log(conditional),
        INDEPENDENT=np.where(conditional < np.log(threshold), "Y", "N"),
    )[[*FIRST_COLUMNS, *LEAD_COLUMNS, "MODE", *classes, *LAST_COLUMNS]]


def _found_by(usable: Findings, row: Indices, threshold: float) -> str:
    """The tests that are significant alone, best first. Without dominance, two are the same."""
    measures = usable.measures
    tests = usable.trees.log_p, measures.log_p_trend, measures.log_p_genotypic
    log_p = {test: column[row] for test, column in zip(TESTS, tests, strict=True)}
    if not measures.has_dominance[row]:
        del log_p["genotypic"]
    significant = [test for test in log_p if log_p[test] < np.log(threshold)]
    return ",".join(sorted(significant, key=log_p.__getitem__))
