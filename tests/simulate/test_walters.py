import numpy as np
import pytest

from snpgrove.errors import InputError
from snpgrove.genotypes.source import ArraySource
from snpgrove.linkage.correlation import CentredSource
from snpgrove.simulate.walters import (
    correlation_bound,
    functional_embedding,
    linked_snp,
    places_between_blocks,
)

# The paper's anchor: 2,235 people and a frequency of 0.286.
ANCHOR = np.repeat(np.arange(3, dtype=np.int8), [1139, 913, 183])
FREQUENCIES = (0.05, 0.1, 0.2, 0.3, 0.5)
CELLS = [(m, r) for m in FREQUENCIES for r in (0, 0.3, 0.6)] + [(0.3, 0.9)]


@pytest.mark.parametrize(("frequency", "correlation"), CELLS)
def test_every_cell_of_the_paper_is_reached(frequency, correlation):
    calls = linked_snp(ANCHOR, frequency, correlation, np.random.default_rng(0))
    assert np.corrcoef(ANCHOR, calls)[0, 1] == pytest.approx(correlation, abs=0.01)
    expected = [(1 - frequency) ** 2, 2 * frequency * (1 - frequency), frequency**2]
    assert np.bincount(calls) / len(calls) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("frequency", FREQUENCIES)
def test_bound_matches_the_formula_from_genotype_margins(frequency):
    def tails(m):
        return 1 - (1 - m) ** 2, m**2

    product = sum(min(x, y) for x in tails(0.286) for y in tails(frequency))
    spread = 2 * np.sqrt(0.286 * 0.714 * frequency * (1 - frequency))
    expected = (product - 4 * 0.286 * frequency) / spread
    assert correlation_bound(ANCHOR, frequency) == pytest.approx(expected, abs=0.003)
    assert correlation_bound(2 - ANCHOR, frequency) == correlation_bound(ANCHOR, frequency)


def test_an_impossible_pair_is_refused_with_the_bound():
    with pytest.raises(InputError, match=r"at most 0\.65"):
        linked_snp(ANCHOR, 0.1, 0.9, np.random.default_rng(0))


def test_too_few_samples_are_refused():
    with pytest.raises(InputError, match="too few"):
        linked_snp(ANCHOR[::200], 0.01, 0.3, np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(5))
def test_a_small_cohort_gets_its_sets(seed):
    embedding = functional_embedding(281, np.arange(3), np.random.default_rng(seed))
    assert np.corrcoef(embedding.calls[:2])[0, 1] == pytest.approx(0.9, abs=0.01)


def test_functional_design():
    embedding = functional_embedding(30_000, np.array([3, 9, 20]), np.random.default_rng(0))
    calls, truth = embedding.calls, embedding.truth
    assert truth["ROLE"].value_counts().to_dict() == {"tag": 36, "no_effect": 30, "functional": 18}
    assert embedding.after.tolist() == [3] * 28 + [9] * 28 + [20] * 28
    assert embedding.is_case.mean() == pytest.approx(0.36, abs=0.001)
    assert calls.mean(axis=1) / 2 == pytest.approx(truth["MAF"].to_numpy(), abs=0.001)

    r = np.corrcoef(np.vstack([calls, embedding.is_case]))
    snps = np.arange(84)
    others, firsts = snps[snps % 4 > 0], snps // 4 * 4
    assert r[others, firsts[others]] == pytest.approx(truth["R"][others].to_numpy(), abs=0.01)
    # Cutting a normal outcome at its top 36% shrinks a correlation by the factor 0.779.
    own = 0.779 * np.sqrt(truth["VARIANCE"].to_numpy())
    expected = np.where(truth["ROLE"] == "tag", own[firsts] * truth["R"], own)
    assert r[-1, :-1] == pytest.approx(expected, abs=0.02)


def test_sets_are_placed_between_blocks():
    founders = np.random.default_rng(0).binomial(2, 0.4, (20, 200)).astype(np.int8)
    source = CentredSource(ArraySource(np.repeat(founders, 13, axis=0)))
    places = places_between_blocks(source, np.zeros(260, int))
    assert ((places + 1) % 13 == 0).all()
    assert (places * 3 // 260).tolist() == [0, 1, 2]
