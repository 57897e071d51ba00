import numpy as np
import pytest
from scipy import stats

from snpgrove.association.combine import combined_log_p, false_discovery_rates
from snpgrove.association.screen import HANDICAPS, PASSING_GAIN, SPLITS, effective_choices
from snpgrove.importance.tree_null import Contenders, tree_log_p
from snpgrove.scan.variants import ranks


def columns(rng, chi_squares):
    """What boosting makes of entry gains."""
    entry = np.where(chi_squares > PASSING_GAIN, chi_squares, 0)
    frequencies, counts = rng.uniform(0.01, 0.5, len(entry)), rng.integers(1, 4, len(entry))
    return Contenders(np.maximum(entry - 4, 0) * 2.8, entry, frequencies, counts)


def test_tree_p_values_follow_the_truth_far_past_the_decoys_and_never_undercut_it():
    rng = np.random.default_rng(1)
    gains = np.array([1, 6, 9, 20, 40, 5000.0])
    found = tree_log_p(columns(rng, gains), columns(rng, rng.chisquare(1, 20_000)))
    truth = np.log(2) + stats.norm.logsf(np.sqrt(gains))
    assert found[0] == 0
    np.testing.assert_allclose(found[1:], truth[1:], rtol=0.15)
    assert np.all(found >= truth - 1e-9)


def test_a_frequency_class_whose_decoys_score_high_gets_larger_p_values():
    rng = np.random.default_rng(2)
    decoys = columns(rng, rng.chisquare(1, 20_000) * np.repeat([1.5, 1], [5000, 15_000]))
    decoys.minor_frequency[:] = np.linspace(0.01, 0.5, 20_000)
    variants = columns(rng, np.array([9.0, 9.0]))
    variants.minor_frequency[:] = 0.02, 0.4
    rare, common = tree_log_p(variants, decoys)
    assert rare > common + np.log(2)


def test_with_no_decoy_in_the_tail_variants_are_ranked_by_their_own_evidence():
    rng, gains = np.random.default_rng(3), np.array([50.0, 500.0])
    found = tree_log_p(columns(rng, gains), columns(rng, np.zeros(99)))
    assert found == pytest.approx(stats.chi2.logsf(gains, 1))


@pytest.mark.parametrize("level", [0.05, 0.002])
def test_the_minimum_of_the_two_score_tests_is_exactly_calibrated(level):
    additive, dominance = np.random.default_rng(4).chisquare(1, (2, 300_000))
    trend, genotypic = np.log(stats.chi2.sf(additive, 1)), -(additive + dominance) / 2
    found = combined_log_p(trend, genotypic, np.ones(len(trend), bool))
    assert np.mean(found < np.log(level)) == pytest.approx(level, rel=0.12)


@pytest.mark.parametrize("frequency", [0.02, 0.1, 0.5])
def test_the_choice_among_splits_is_priced_exactly(frequency):
    """On each ray of the score plane, the best split reaches the gain at a known radius."""
    angles, gain = (np.arange(3600) + 0.5) * np.pi / 3600, 25.0
    chances = stats.binom.pmf([0, 1, 2], 2, frequency)
    covariance = np.cov([[0, 1, 2], [0, 1, 0]], aweights=chances, ddof=0)
    rays = np.column_stack([np.cos(angles), np.sin(angles)]) @ np.linalg.cholesky(covariance).T
    along = (rays @ SPLITS.T) ** 2 / np.vecdot(SPLITS @ covariance, SPLITS)
    expected = np.exp(-((gain + HANDICAPS) / along).min(axis=1) / 2).mean()
    (choices,) = effective_choices(np.array([gain]), covariance[None])
    assert choices * stats.chi2.sf(gain, 1) == pytest.approx(expected, rel=0.02)


def test_false_discovery_rates_match_scipy():
    p_values = np.random.default_rng(6).random(200) ** 3
    np.testing.assert_allclose(
        false_discovery_rates(p_values), stats.false_discovery_control(p_values)
    )


def test_the_seed_breaks_ties_in_rank():
    scores = np.array([0, 0, 5, 0, 2.0])
    found = {tuple(ranks(scores, seed)) for seed in range(40)}
    assert len(found) == 6
    assert {(order[2], order[4]) for order in found} == {(1, 2)}
