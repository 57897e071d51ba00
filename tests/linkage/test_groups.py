from pathlib import Path

import numpy as np
import pytest

from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.linkage.groups import plan_groups
from snpgrove.option_checks import check_options
from tests.small_cohorts import genotypes, strangers


def groups_of(chromosomes, markers):
    calls = strangers(np.random.default_rng(0), 200, len(chromosomes))
    options = check_options(bfile=genotypes(calls, [str(code + 1) for code in chromosomes]))
    return plan_groups(load_cohort(options, Path(), Runner(), with_traits=False), markers)


def test_contigs_are_pooled_and_a_lone_chromosome_is_cut_into_flanked_windows():
    markers = np.arange(0, 2000, 2)
    assert 30 <= len(groups_of(np.arange(2000) // 10, markers)) <= 41
    windows = groups_of(np.zeros(2000, int), markers)
    assert windows.labels.tolist() == (np.arange(2000) // 200).tolist()
    assert windows.spans[[0, 4]].tolist() == [[0, 250], [750, 1050]]


@pytest.mark.parametrize("seed", range(5))
def test_every_variant_is_left_out_by_its_own_group(seed):
    rng = np.random.default_rng(seed)
    chromosomes = np.repeat(np.arange(8), rng.geometric(0.01, 8) ** 2 // 50 + 1)
    variants = np.arange(len(chromosomes))
    groups = groups_of(chromosomes, variants[rng.random(len(variants)) < 0.5])
    assert groups.leaving_out(variants)[variants, groups.labels].all()
