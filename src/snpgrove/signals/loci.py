"""The loci table: significant variants clumped by adjusted LD, and what each lead looks like."""

from typing import Any

import numpy as np
import pandas as pd

from snpgrove.ancestry.adjustment import AdjustedSource
from snpgrove.association.screen import MODES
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
GENOTYPE_COLUMNS = [f"{name}_{count}" for name in ("N", "MEAN") for count in range(3)]
COLUMNS = [
    *("#CHROM", "POS", "ID", "START", "END", "N_VARIANTS", "P", "FOUND_BY", *LEAD_COLUMNS),
    *("MODE", *GENOTYPE_COLUMNS, "P_CONDITIONAL", "INDEPENDENT", "P_TREES", "P_TREND", "P_GENO"),
]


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
    described = pd.DataFrame(
        [_by_genotype(null, number) for number in numbers], numbers, GENOTYPE_COLUMNS
    )
    table = variants.loc[numbers].join(described)
    return table.assign(
        START=[positions[found.members].min() for found in clumps],
        END=[positions[found.members].max() for found in clumps],
        N_VARIANTS=[len(found.members) for found in clumps],
        FOUND_BY=[_found_by(usable, row, threshold) for row in rows],
        MODE=[MODES[split] for split in leads.splits],
        P_CONDITIONAL=p_from_log(conditional),
        INDEPENDENT=np.where(conditional < np.log(threshold), "Y", "N"),
    )[COLUMNS]


def _found_by(usable: Findings, row: Indices, threshold: float) -> str:
    """The tests that are significant alone, best first. Without dominance, two are the same."""
    measures = usable.measures
    tests = usable.trees.log_p, measures.log_p_trend, measures.log_p_genotypic
    log_p = {test: column[row] for test, column in zip(TESTS, tests, strict=True)}
    if not measures.has_dominance[row]:
        del log_p["genotypic"]
    significant = [test for test in log_p if log_p[test] < np.log(threshold)]
    return ",".join(sorted(significant, key=log_p.__getitem__))


def values_by_genotype(null: NullModel, variant: int) -> list[Floats]:
    """The unadjusted trait at 0, 1 and 2 copies of A1; dosages are rounded."""
    calls = np.rint(null.design.source.read(np.array([variant]))[0])
    return [null.trait.values[calls == count] for count in range(3)]


def _by_genotype(null: NullModel, variant: int) -> list[Any]:
    groups = values_by_genotype(null, variant)
    return [*map(len, groups), *(group.mean() if len(group) else np.nan for group in groups)]
