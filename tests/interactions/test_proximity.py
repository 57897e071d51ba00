import numpy as np

from snpgrove.ancestry.adjustment import AdjustedSource, Adjustment
from snpgrove.genotypes.source import ArraySource
from snpgrove.interactions.proximity import Proximity


def proximity(calls, spacing):
    numbers = np.arange(len(calls))
    adjustment = Adjustment.for_covariates(np.empty((calls.shape[1], 0)))
    source = AdjustedSource(ArraySource(calls), adjustment)
    return Proximity(source, numbers, numbers // 300, spacing * (1 + numbers % 300))


def test_distance_counts_only_on_a_real_map(calls):
    assert proximity(calls, 10_000).same_locus(0, 100)
    assert not proximity(calls, 10_000).same_locus(0, 101)
    assert not proximity(calls, 1).same_locus(0, 100)


def test_linked_neighbours_join_two_uncorrelated_variants(stream, calls):
    assert not proximity(calls, 100_000).same_locus(20, 200)
    calls[203] = np.where(stream.random(1500) < 0.3, calls[25], calls[203])
    assert proximity(calls, 100_000).same_locus(20, 200)


def test_other_chromosomes_need_their_own_correlation(stream, calls):
    calls[303] = np.where(stream.random(1500) < 0.5, calls[299], calls[303])
    assert proximity(calls, 10).same_locus(299, 303)
    assert not proximity(calls, 10).same_locus(299, 300)


def test_a_covariate_matches_only_itself(calls):
    matches = [proximity(calls, 10).same_locus(-1, key) for key in (-1, -2, 599)]
    assert matches == [True, False, False]
