"""Samples with the same genotype become one line of the cohort."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from snpgrove.cohort.genome import some_of
from snpgrove.cohort.join import sample_names
from snpgrove.cohort.model import Cohort, ledger
from snpgrove.cohort.repeats.copies import find_copies
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import Selection

logger = logging.getLogger(__name__)

REASON = "merged into a line with the same genotype"
GROUPS_LOGGED = 20


def with_copies_merged(cohort: Cohort, runner: Runner) -> Cohort:
    """For a cohort that has no traits yet."""
    chosen = find_copies(cohort.source, cohort.structure_variants, runner)
    kept, lines = np.unique(chosen, return_inverse=True)
    if len(kept) == len(chosen):
        return cohort
    reasons = pd.Series(np.where(chosen == np.arange(len(chosen)), "", REASON))
    dropped = [cohort.dropped_samples, ledger(cohort.samples, reasons)]
    merged = replace(
        cohort,
        source=Selection(cohort.source, kept),
        samples=cohort.samples.iloc[kept].reset_index(drop=True),
        sexes=cohort.sexes[kept],
        is_single=cohort.is_single[kept],
        dropped_samples=pd.concat(dropped, ignore_index=True),
        entries=cohort.entries.assign(LINE=lines),
    )
    groups = [" = ".join(names) for names in copy_groups(merged)]
    logger.warning(
        "%d samples have the genotype of another, so the cohort has %d lines, of which these count "
        "as measured several times: %s.",
        *(len(chosen) - len(kept), len(kept), some_of(groups, GROUPS_LOGGED)),
    )
    return merged


def copy_groups(cohort: Cohort) -> list[list[str]]:
    """The names of each line's samples, where it has several. The first gives it its genotype."""
    repeated = cohort.entries[cohort.entries["LINE"].duplicated(keep=False)]
    lines = np.unique(repeated["LINE"])
    names = sample_names(cohort.samples.iloc[lines])
    groups = {line: [name] for line, name in zip(lines, names, strict=True)}
    for line, name in zip(repeated["LINE"], sample_names(repeated), strict=True):
        if name != groups[line][0]:
            groups[line].append(name)
    return list(groups.values())
