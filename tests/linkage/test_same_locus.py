import numpy as np
import pytest

from snpgrove.genotypes.source import ArraySource
from snpgrove.linkage.correlation import CentredSource
from snpgrove.linkage.same_locus import LocusMap


@pytest.fixture
def unlinked():
    return np.random.default_rng(0).binomial(2, 0.3, (600, 1500)).astype(np.int8)


def locus_map(calls, spacing):
    numbers = np.arange(len(calls))
    source = CentredSource(ArraySource(calls))
    return LocusMap(source, numbers, numbers // 300, spacing * (1 + numbers % 300))


def test_distance_counts_only_on_a_real_map(unlinked):
    assert locus_map(unlinked, 40_000).same_locus(0, 25)
    assert not locus_map(unlinked, 40_000).same_locus(0, 26)
    assert not locus_map(unlinked, 1).same_locus(0, 25)
    assert locus_map(unlinked, 1).same_locus(7, 7)


def test_a_short_chromosome_has_a_shorter_distance(unlinked):
    assert locus_map(unlinked, 1000).same_locus(0, 30)
    assert not locus_map(unlinked, 1000).same_locus(0, 31)


def test_linked_neighbours_join_two_uncorrelated_variants(unlinked):
    assert not locus_map(unlinked, 100_000).same_locus(20, 200)
    unlinked[203, :450] = unlinked[25, :450]
    assert locus_map(unlinked, 100_000).same_locus(20, 200)


def test_other_chromosomes_need_their_own_correlation(unlinked):
    unlinked[303, :750] = unlinked[299, :750]
    assert locus_map(unlinked, 10).same_locus(299, 303)
    assert not locus_map(unlinked, 10).same_locus(299, 300)
