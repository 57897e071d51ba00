import numpy as np
import pytest

from snpgrove.ancestry.strata import ancestry_strata
from snpgrove.genotypes.source import ArraySource
from snpgrove.importance.decoys import plan_decoys
from tests.small_cohorts import strangers


def test_a_decoy_keeps_its_sources_genotypes_within_each_stratum_and_persists():
    rng = np.random.default_rng(1)
    calls, strata = strangers(rng, 90, 30), rng.integers(3, size=90)
    source = plan_decoys(ArraySource(calls), strata, n_scanned=30, n_decoys=100, seed=1)
    numbers = source.decoys_of(np.arange(30))
    decoys, origins = source.read(numbers), calls[source.sources(numbers)]
    for stratum in range(3):
        members = strata == stratum
        assert np.array_equal(np.sort(decoys[:, members]), np.sort(origins[:, members]))
    assert len(np.unique(np.vstack([decoys, calls]), axis=0)) == 120 + 30
    assert np.array_equal(source.read(numbers[::-7]), decoys[::-7])


@pytest.mark.parametrize("n_scanned", [300, 999, 5000])
def test_the_number_of_decoys_does_not_grow_with_the_scan(n_scanned):
    source = ArraySource(np.zeros((n_scanned, 4), np.int8))
    decoys = plan_decoys(source, np.zeros(4, int), n_scanned, n_decoys=1000, seed=1)
    assert 1000 <= len(decoys.decoys_of(np.arange(n_scanned))) <= 2000


def test_strata_do_not_straddle_populations():
    rng = np.random.default_rng(2)
    population = rng.integers(3, size=600)
    strata = ancestry_strata(np.eye(3)[population, :2] + 0.02 * rng.normal(size=(600, 2)))
    assert all(len(set(population[strata == stratum])) == 1 for stratum in set(strata))
