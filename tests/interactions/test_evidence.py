import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import chi2

from snpgrove.interactions.pair_test import PairColumns, PairEvidence, PairScores, weigh_pair
from snpgrove.interactions.partners import Partner
from tests.interactions.plain_models import plain_scale, plain_whitener

N = 1500


def variant(calls):
    codings = np.array([calls, calls == 1], float)
    codings -= codings.mean(axis=1, keepdims=True)
    return Partner(codings, np.zeros_like(codings), np.array([True, False]))


def columns(first, second):
    return PairColumns.of(variant(first), variant(second), plain_whitener(np.empty((N, 0))))


def weigh(scale, first, second):
    return weigh_pair([scale], columns(first, second))


def designs(first, second):
    """The textbook's indicator columns: main effects, and the four products."""
    ones, others = ([calls == 1, calls == 2] for calls in (first, second))
    main = np.column_stack([np.ones(N), *ones, *others])
    return main, np.column_stack([1.0 * one * other for one in ones for other in others])


def test_scores_give_the_sum_of_squares_of_least_squares(stream, calls):
    first, second = calls[:2]
    values = first + 0.1 * first * second + stream.standard_normal(N)
    (scores,) = weigh(plain_scale(values), first, second).scales
    main, products = designs(first, second)
    null, full = sm.OLS(values, main).fit(), sm.OLS(values, np.hstack([main, products])).fit()
    assert scores.values @ scores.values == pytest.approx(
        (null.ssr - full.ssr) / null.scale, rel=1e-5
    )


def test_sandwich_matches_its_definition(stream, calls):
    first, second = calls[:2]
    values = (1 + first) * stream.standard_normal(N)
    (scores,) = weigh(plain_scale(values), first, second).scales
    main, products = designs(first, second)
    null = sm.OLS(values, main).fit()
    adjusted = products - main @ np.linalg.lstsq(main, products)[0]
    squares = null.resid**2 / (1 - null.get_influence().hat_matrix_diag)
    score = adjusted.T @ values
    expected = score @ np.linalg.solve((adjusted.T * squares) @ adjusted, score)
    assert scores.values @ np.linalg.solve(scores.sandwich, scores.values) == pytest.approx(
        expected, rel=1e-5
    )


def test_log_odds_scores_match_the_logistic_score_test(stream, calls):
    first, second = calls[:2]
    cases = 1.0 * (stream.random(N) < expit(first - 2 + 0.3 * first * second))
    main, products = designs(first, second)
    null = sm.GLM(cases, main, sm.families.Binomial()).fit()
    weights = null.mu * (1 - null.mu)
    fit = plain_scale(cases - null.mu, main.T, weights, weights.mean())
    (scores,) = weigh(fit, first, second).scales
    expected = null.score_test(exog_extra=products)[0].item()
    assert scores.values @ scores.values == pytest.approx(expected, rel=0.02)


def test_verdict_ignores_the_counted_allele(stream, calls):
    first, second = calls[:2]
    fit = plain_scale(0.3 * (first == 1) * second + stream.standard_normal(N))
    verdict = weigh(fit, first, second).verdict()
    assert verdict.p < 1e-3
    assert weigh(fit, 2 - first, 2 - second).verdict().p == pytest.approx(verdict.p)


def test_unequal_skewed_noise_keeps_the_error_rate(stream, calls):
    lead = stream.binomial(2, 0.15, N)
    robust, plain = [], []
    for other in calls[:400]:
        values = lead + (1 + 2 * lead) * stream.exponential(size=N)
        evidence = weigh(plain_scale(values), lead, other)
        robust.append(evidence.verdict().p)
        plain.append(chi2.sf(np.sum(evidence.scales[0].values ** 2), 4))
    assert np.mean(np.array(plain) < 0.02) > 0.3
    assert 0.002 < np.mean(np.array(robust) < 0.02) < 0.04


@pytest.mark.parametrize(("kind", "degrees"), [("common", 4), ("rare", 2), ("inbred", 1)])
def test_sparse_cells_lose_their_degrees_of_freedom(stream, calls, kind, degrees):
    first, second = calls[:2]
    if kind == "rare":
        second = stream.binomial(1, 0.1, N)
        second[:3] = 2
    elif kind == "inbred":
        first, second = 2 * (first > 0), 2 * (second > 0)
    evidence = weigh(plain_scale(stream.standard_normal(N)), first, second)
    assert evidence.scales[0].supported.sum() == degrees


def test_one_outlier_is_no_interaction(stream, calls):
    first, second = calls[:2]
    values = stream.standard_normal(N)
    values[np.flatnonzero((first == 2) & (second == 2))[0]] = 1000
    assert weigh(plain_scale(values), first, second).verdict().p > 0.1


def test_the_floor_hides_what_is_negligible(calls):
    first, second = calls[:2]
    values = first + second + 1e-4 * first * second
    assert weigh(plain_scale(values), first, second).verdict().p < 1e-20
    assert weigh(plain_scale(values, least_variance=0.01), first, second).verdict().p > 0.5


def test_a_given_pair_accounts_for_its_tags(stream, calls):
    lead, modifier, other = calls[:3]
    tag = np.where(stream.random(N) < 0.8, modifier, other)
    fit = plain_scale(0.8 * lead * modifier + stream.standard_normal(N))
    assert weigh(fit, lead, tag).verdict().p < 1e-10
    accepted = columns(lead, modifier)
    assert (
        weigh(fit.given(np.vstack([accepted.main, accepted.tested])), lead, tag).verdict().p > 0.01
    )


def evidence_from(*values):
    same = np.eye(4)
    scales = [PairScores(np.array(scores), same, same, np.ones(4, bool), 1e12) for scores in values]
    return PairEvidence(scales, np.array([0, 1, 2, 2]))


@pytest.mark.parametrize(
    ("scores", "degrees", "share"),
    [([5, 0, 0, 0], 1, 0.75), ([3, 4, 0, 0], 2, 0.125), ([1, 2, 2, 4], 4, 0.125)],
)
def test_the_nested_tests_share_the_error_rate(scores, degrees, share):
    verdict = evidence_from(scores).verdict()
    assert (verdict.degrees, verdict.p) == (degrees, pytest.approx(chi2.sf(25, degrees) / share))


def test_two_scales_must_agree():
    assert evidence_from([9, 0, 0, 0], [6, 0, 0, 0]).verdict().chi_square == pytest.approx(36)
    assert evidence_from([9, 0, 0, 0], [-9, 0, 0, 0]).verdict().p == 1
