import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snpgrove.ancestry.adjustment import AdjustedSource, Adjustment
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import ArraySource
from snpgrove.linkage import correlation
from snpgrove.linkage.correlation import CentredSource
from snpgrove.linkage.subsets import _shuffles, build_subsets
from snpgrove.option_checks import check_options
from snpgrove.options import Options

ROUNDING = 1e-5


@pytest.fixture(scope="module", autouse=True)
def short_stretches():
    """So that small inputs cross the seams between tasks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(correlation, "LONGEST_STRETCH", 100)
        yield


def build(calls, chromosomes=None, variants=None, threads=1, **options):
    chromosomes = np.zeros(len(calls), int) if chromosomes is None else chromosomes
    variants = np.arange(len(calls)) if variants is None else variants
    source = CentredSource(ArraySource(calls))
    return build_subsets(source, variants, chromosomes, Options(**options), Runner(threads))


def gaps(order, z, k):
    """The paper's gaps of subset z, as (flanking anchors, the variants between them)."""
    for left in range(z - k, len(order), k):
        flanks = [order[place] for place in (left, left + k) if 0 <= place < len(order)]
        yield flanks, list(order[max(left + 1, 0) : left + k])


def shuffles(subsets, sizes, seed):
    rules = type("Rules", (), {"s": subsets.s, "b": subsets.b, "seed": seed})
    return _shuffles(np.cumsum([0, *sizes]), rules)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    sizes=st.lists(st.integers(1, 150), min_size=1, max_size=3),
    k=st.integers(1, 25) | st.just("auto"),
    s=st.integers(1, 2),
    b=st.integers(1, 6),
    t=st.sampled_from([0.1, 0.3, 0.8]),
    seed=st.integers(0, 99),
)
def test_every_gap_follows_the_paper(linked_calls, all_correlations, sizes, k, s, b, t, seed):
    calls = linked_calls(sum(sizes), 150, seed=seed, flips=0.08, missing=0.02)
    calls[5::40] = 0
    chromosomes = np.repeat(np.arange(len(sizes)), sizes)
    options = {"subsets": k, "subset_rounds": s, "subset_block": b, "subset_r": t, "seed": seed}
    subsets = build(calls, chromosomes, **options)
    r = np.abs(all_correlations(calls, chromosomes)) * (1 - np.eye(len(calls)))
    members = [set(subsets.members(subset)) for subset in range(subsets.n_subsets)]
    counts = subsets.counts(np.arange(len(calls)))

    assert subsets.n_subsets == subsets.k * s
    assert counts.tolist() == [sum(v in held for held in members) for v in range(len(calls))]
    assert counts.min() >= s
    assert k != "auto" or counts.max() <= 3 * s
    for round_number, order in enumerate(shuffles(subsets, sizes, seed)):
        for run in [order] if k == "auto" else np.split(order, np.cumsum(sizes)[:-1]):
            for z in range(subsets.k):
                held = members[round_number * subsets.k + z]
                assert held >= set(run[z :: subsets.k])
                for flanks, between in gaps(run, z, subsets.k):
                    chosen = flanks + [v for v in between if v in held]
                    for variant in between:
                        strongest = r[variant, chosen].max(initial=0)
                        if variant in held:
                            assert strongest <= t + ROUNDING
                        elif k != "auto":
                            assert strongest > t - ROUNDING


def test_shuffles_stay_in_their_blocks_and_are_even(linked_calls):
    subsets = build(linked_calls(13, 50), subsets=4, subset_rounds=600, subset_block=3)
    orders = shuffles(subsets, [7, 6], seed=1)
    blocks = np.array([0, 0, 0, 1, 1, 1, 2, 3, 3, 3, 4, 4, 4])
    assert (blocks[orders] == blocks).all()
    assert np.bincount(orders[:, 0]) == pytest.approx([200] * 3, abs=45)


def test_survivors_are_picked_evenly(linked_calls):
    anchor, block = linked_calls(2, 400, block=1, flips=0)
    calls = np.array([anchor, block, block, block])
    subsets = build(calls, subsets=4, subset_rounds=600, subset_block=1, subset_r=0.5)
    picks = [subsets.members(subset)[1] for subset in range(0, subsets.n_subsets, 4)]
    assert np.bincount(picks)[1:] == pytest.approx([200] * 3, abs=45)


@pytest.mark.parametrize("block", [1, 10, 40])
def test_auto_follows_the_blocks(linked_calls, block):
    subsets = build(linked_calls(1200, 300, block=block))
    assert block - 4 <= subsets.k - 2 * subsets.b <= block + 2


@pytest.mark.parametrize(("n_samples", "expected"), [(100, 0.33), (1500, 0.1)])
def test_threshold_stays_above_sampling_noise(linked_calls, n_samples, expected):
    assert build(linked_calls(40, n_samples)).t == pytest.approx(expected)


def test_auto_spreads_short_contigs_evenly(linked_calls):
    subsets = build(linked_calls(900, 200, block=3), chromosomes=np.arange(900) // 3)
    sizes = [len(subsets.members(subset)) for subset in range(subsets.n_subsets)]
    assert max(sizes) < 1.2 * min(sizes)


def test_ancestry_does_not_pass_for_linkage():
    rng = np.random.default_rng(0)
    population = np.arange(400) % 2
    calls = rng.binomial(2, 0.1 + 0.8 * population, (300, 400)).astype(np.int8)
    adjusted = AdjustedSource(ArraySource(calls), Adjustment.for_covariates(population[:, None]))
    subsets = build_subsets(adjusted, np.arange(300), np.zeros(300, int), Options(), Runner())
    assert subsets.k == 12
    assert build(calls).k > 200


def test_linkage_sums_r_squared_less_chance(linked_calls, all_correlations):
    calls, chromosomes = linked_calls(330, 90), np.arange(330) // 250
    calls[7] = 1
    subsets = build(calls, chromosomes, subsets=12, subset_block=2)
    r = all_correlations(calls, chromosomes)
    lags = np.abs(np.subtract.outer(np.arange(330), np.arange(330)))
    counted = (lags > 0) & (lags <= 14) & (chromosomes[:, None] == chromosomes)
    counted[7] = counted[:, 7] = False
    assert subsets.linkage == pytest.approx(((r**2 - 1 / 89) * counted).sum(axis=1), abs=1e-4)


def test_members_of_a_range_of_some_variants(linked_calls):
    variants = np.flatnonzero(np.arange(400) % 3)
    subsets = build(linked_calls(400, 100), variants=variants, subsets=9)
    whole = subsets.members(4)
    assert set(whole) < set(variants)
    assert variants[::-1][subsets.holds(variants[::-1])[4]].tolist() == whole[::-1].tolist()
    assert not subsets.counts(np.arange(0, 400, 3)).any()
    for start, stop in [(0, 0), (0, 13), (12, 24), (37, 311), (399, 400), (400, 900)]:
        expected = whole[(whole >= start) & (whole < stop)]
        assert subsets.members(4, start, stop).tolist() == expected.tolist()


def test_the_seed_decides_and_threads_do_not(linked_calls):
    calls = linked_calls(500, 100)
    first, threaded, reseeded = build(calls), build(calls, threads=3), build(calls, seed=2)
    assert first.bits.tobytes() == threaded.bits.tobytes() != reseeded.bits.tobytes()
    assert first.linkage.tobytes() == threaded.linkage.tobytes()


def test_off_reads_nothing():
    variants = np.array([1, 4, 5])
    subsets = build_subsets(None, variants, np.zeros(7, int), Options(subsets="off"), Runner())
    assert subsets.n_subsets == 1
    assert subsets.members(0).tolist() == [1, 4, 5]


def test_too_many_subsets_are_refused():
    with pytest.raises(InputError, match="from 1 to 4000"):
        check_options(subsets=100_000)
