import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import chi2

from snpgrove.interactions.baseline import Baseline
from snpgrove.interactions.directions import span, without
from snpgrove.interactions.pair_test import PairEvidence, PairScores, weigh_pair
from snpgrove.interactions.partners import Partner

N = 1500


def variant(calls):
    codings = np.array([calls, calls == 1], float)
    codings -= codings.mean(axis=1, keepdims=True)
    return Partner(codings, np.zeros_like(codings), np.array([True, False]))


def baseline(residual, weights=None, fixed=(), least_variance=1e-9):
    roots = np.ones(N) if weights is None else np.sqrt(weights / weights.mean())
    basis = span(np.vstack([np.ones(N), *fixed]) * roots)
    leverage = (basis**2).sum(axis=0)
    return Baseline(roots, basis, leverage, without(residual / roots, basis), least_variance)


def designs(first, second):
    """The textbook's indicator columns: main effects, and the four products."""
    ones, others = ([calls == 1, calls == 2] for calls in (first, second))
    main = np.column_stack([np.ones(N), *ones, *others])
    return main, np.column_stack([1.0 * one * other for one in ones for other in others])


def test_scores_give_the_sum_of_squares_of_least_squares(stream, calls):
    first, second = calls[:2]
    values = first + 0.1 * first * second + stream.standard_normal(N)
    (scores,) = weigh_pair([baseline(values)], variant(first), variant(second)).nulls
    main, products = designs(first, second)
    null, full = sm.OLS(values, main).fit(), sm.OLS(values, np.hstack([main, products])).fit()
    assert scores.values @ scores.values == pytest.approx((null.ssr - full.ssr) / null.scale)


def test_sandwich_matches_its_definition(stream, calls):
    first, second = calls[:2]
    values = (1 + first) * stream.standard_normal(N)
    (scores,) = weigh_pair([baseline(values)], variant(first), variant(second)).nulls
    main, products = designs(first, second)
    null = sm.OLS(values, main).fit()
    adjusted = products - main @ np.linalg.lstsq(main, products)[0]
    squares = null.resid**2 / (1 - null.get_influence().hat_matrix_diag)
    score = adjusted.T @ values
    expected = score @ np.linalg.solve((adjusted.T * squares) @ adjusted, score)
    assert scores.values @ np.linalg.solve(scores.sandwich, scores.values) == pytest.approx(
        expected
    )


def test_log_odds_scores_match_the_logistic_score_test(stream, calls):
    first, second = calls[:2]
    cases = 1.0 * (stream.random(N) < expit(first - 2 + 0.3 * first * second))
    main, products = designs(first, second)
    null = sm.GLM(cases, main, sm.families.Binomial()).fit()
    weights = null.mu * (1 - null.mu)
    fit = baseline(cases - null.mu, weights, main.T, weights.mean())
    (scores,) = weigh_pair([fit], variant(first), variant(second)).nulls
    expected = null.score_test(exog_extra=products)[0].item()
    assert scores.values @ scores.values == pytest.approx(expected, rel=0.02)


def test_verdict_ignores_the_counted_allele(stream, calls):
    first, second = calls[:2]
    fit = [baseline(0.3 * (first == 1) * second + stream.standard_normal(N))]
    verdict = weigh_pair(fit, variant(first), variant(second)).verdict()
    assert verdict.p < 1e-3
    assert weigh_pair(fit, variant(2 - first), variant(2 - second)).verdict().p == pytest.approx(
        verdict.p
    )


def test_unequal_skewed_noise_keeps_the_error_rate(stream, calls):
    lead = stream.binomial(2, 0.15, N)
    robust, plain = [], []
    for other in calls[:400]:
        values = lead + (1 + 2 * lead) * stream.exponential(size=N)
        evidence = weigh_pair([baseline(values)], variant(lead), variant(other))
        robust.append(evidence.verdict().p)
        plain.append(chi2.sf(np.sum(evidence.nulls[0].values ** 2), 4))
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
    evidence = weigh_pair([baseline(stream.standard_normal(N))], variant(first), variant(second))
    assert evidence.nulls[0].supported.sum() == degrees


def test_one_outlier_is_no_interaction(stream, calls):
    first, second = calls[:2]
    values = stream.standard_normal(N)
    values[np.flatnonzero((first == 2) & (second == 2))[0]] = 1000
    assert weigh_pair([baseline(values)], variant(first), variant(second)).verdict().p > 0.1


def test_the_floor_hides_what_is_negligible(calls):
    first, second = calls[:2]
    values = first + second + 1e-4 * first * second
    sides = variant(first), variant(second)
    assert weigh_pair([baseline(values)], *sides).verdict().p < 1e-20
    assert weigh_pair([baseline(values, least_variance=0.01)], *sides).verdict().p > 0.5


def test_a_given_pair_accounts_for_its_tags(stream, calls):
    lead, modifier, other = calls[:3]
    tag = np.where(stream.random(N) < 0.8, modifier, other)
    fit = [baseline(0.8 * lead * modifier + stream.standard_normal(N))]
    assert weigh_pair(fit, variant(lead), variant(tag)).verdict().p < 1e-10
    given = [(variant(lead), variant(modifier))]
    assert weigh_pair(fit, variant(lead), variant(tag), given).verdict().p > 0.01


def evidence_from(*values):
    scales = [PairScores(np.array(scores), np.eye(4), np.ones(4, bool)) for scores in values]
    return PairEvidence(scales, np.array([0, 1, 2, 2]))


@pytest.mark.parametrize(
    ("scores", "degrees", "share"),
    [([5, 0, 0, 0], 1, 0.5), ([3, 4, 0, 0], 2, 0.25), ([1, 2, 2, 4], 4, 0.25)],
)
def test_the_nested_tests_share_the_error_rate(scores, degrees, share):
    verdict = evidence_from(scores).verdict()
    assert (verdict.degrees, verdict.p) == (degrees, pytest.approx(chi2.sf(25, degrees) / share))


def test_two_scales_must_agree():
    assert evidence_from([9, 0, 0, 0], [6, 0, 0, 0]).verdict().chi_square == 36
    assert evidence_from([9, 0, 0, 0], [-9, 0, 0, 0]).verdict().p == 1
