"""The whole-genome model, and the tests against it."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from snpgrove.null.whole_genome.nonlinear import ALONE, fit_ensemble
from snpgrove.null.whole_genome.slopes import Moments, slope_path
from snpgrove.trees.binning import ONE_THREAD
from tests.small_cohorts import cross, genotypes, null_model, strangers, trend_chi_squares

SIZE = 1000
LARGE, SMALL = [30, 270, 700], 1100  # on four chromosomes of 300 variants


@pytest.fixture(scope="module")
def calls():
    return strangers(np.random.default_rng(1), SIZE, 1200, least=0.3)


def noise(seed):
    return np.random.default_rng(seed).normal(size=SIZE)


def errors(null, variant=SMALL):
    """The variance of a slope's estimate."""
    model = null.local(null.design.groups.labels[variant])
    return model.dispersion / model.gain**2 * model.unit**2 / np.sum(model.read([variant]) ** 2)


def test_large_loci_leave_less_noise_for_other_chromosomes_and_keep_their_own_effects(calls):
    values = calls[LARGE].sum(axis=0) + noise(2)
    null, plain = null_model(calls, values), null_model(calls, values, background="none")
    assert null.fit.background.model.loci.tolist() == LARGE
    assert errors(null) == pytest.approx(1 / SIZE / calls[SMALL].var(), rel=0.15)
    assert errors(null) < 0.6 * errors(plain)
    assert trend_chi_squares(null, np.array(LARGE)).min() > 200
    assert trend_chi_squares(null, np.arange(900, 1200)).mean() == pytest.approx(1, abs=0.25)
    assert null.fit.background.explained["slopes"] == pytest.approx(1 - 1 / values.var(), abs=0.05)


@pytest.mark.parametrize("term", ["overdominant", "pair", "curve"])
def test_trees_hold_what_slopes_cannot(calls, term):
    age, first, second = noise(3), *(calls[n] - calls[n].mean() for n in (30, 700))
    terms = {"overdominant": 2.0 * (calls[400] == 1), "pair": 2 * first * second, "curve": age**2}
    values = 0.6 * (first + second) + terms[term] + noise(4)
    trees, linear = (null_model(calls, values, covar=age, background=b) for b in ("auto", "linear"))
    assert errors(trees) < 0.7 * errors(linear)
    assert trees.fit.background.explained["trees"] > 0.25
    assert linear.fit.background.explained["trees"] == 0


def test_no_term_that_touches_a_chromosome_stays_in_its_background(calls):
    first, second = (calls[number] - calls[number].mean() for number in (30, 700))
    values = first + second + 2 * first * second + noise(5)
    background = null_model(calls, values).fit.background

    def follows(prediction):
        return [
            abs(np.corrcoef(prediction, term)[0, 1]) > 0.2
            for term in (first, second, first * second)
        ]

    assert follows(background.predictions[0]) == [False, True, False]
    assert follows(background.predictions[1]) == [True, True, True]
    assert follows(background.main_effects) == [True, True, False]


@pytest.mark.parametrize("chromosomes", ["1234", "123X"])
def test_a_misplaced_copy_of_a_locus_does_not_erase_it(calls, chromosomes):
    calls = calls.copy()
    calls[451] = calls[1000]
    null = null_model(calls, calls[1000] + noise(6), bfile=genotypes(calls, list(chromosomes)))
    assert trend_chi_squares(null, np.array([451, 1000])).min() > 200


def test_a_null_trait_loses_nothing(calls):
    ratios = [
        errors(null_model(calls, noise(seed)))
        / errors(null_model(calls, noise(seed), background="none"))
        for seed in range(3)
    ]
    assert ratios == pytest.approx([1, 1, 1], abs=0.02)


def test_ancestry_cannot_enter_the_model():
    rng = np.random.default_rng(7)
    is_first = np.arange(SIZE) < 500
    calls = rng.binomial(2, np.where(is_first, *rng.uniform(0.1, 0.9, (2, 1200, 1)))).astype("i1")
    background = null_model(calls, 3.0 * is_first + noise(8)).fit.background
    assert background.predictions.std() < 0.1


def test_a_binary_trait_gains_too(calls):
    values = 1 * (1.5 * calls[LARGE].sum(axis=0) + 0.6 * calls[SMALL] + noise(9) > 4.5)
    found, plain = (
        trend_chi_squares(null_model(calls, values, background=name), np.array([SMALL]))
        for name in ("auto", "none")
    )
    assert found > 1.25 * plain


def test_slopes_are_nearly_the_exact_posterior_means():
    rng = np.random.default_rng(10)
    rows = rng.normal(size=(6, 2000)).astype(np.float32) / np.sqrt(2000, dtype=np.float32)
    outcome = [9, -6, 3, 0, 0, 0] @ rows + stats.zscore(rng.normal(size=2000))
    moments = Moments.of(rows, outcome)
    fit = slope_path(moments, 1000)[3]
    slab = (np.sum(fit.means**2 + fit.variances) + 20) / (fit.chances.sum() + 1)
    weights, means = [], []
    for included in map(np.array, product([False, True], repeat=6)):
        covariance = moments.gram + moments.gram * included * slab @ moments.gram
        density = stats.multivariate_normal(cov=covariance).pdf(moments.products)
        weights.append(density * (16 / 1000) ** included.sum())
        means.append(
            slab * included * (moments.gram @ np.linalg.solve(covariance, moments.products))
        )
    np.testing.assert_allclose(fit.means, np.average(means, axis=0, weights=weights), atol=0.2)


def test_trees_that_fail_in_held_out_samples_are_not_kept():
    rng = np.random.default_rng(11)
    inputs, masks = rng.normal(size=(400, 300)).astype(np.float32), np.arange(300) % 5 != np.c_[:6]
    factors = np.column_stack([np.arange(400), np.full(400, ALONE)])
    residuals, allowed = np.tile(rng.normal(size=300), (6, 1)), np.ones((6, 400), bool)
    ensemble, _ = fit_ensemble(inputs, factors, allowed, residuals, masks, np.ones(300), ONE_THREAD)
    assert len(ensemble.trees) == 0


def test_a_locus_with_missing_calls_does_not_bring_the_tested_chromosome_into_its_background():
    rng = np.random.default_rng(12)
    calls, is_absent = cross(rng, 900, 4, 150), np.arange(900) < 500
    values = 2.0 * (calls[75] - 1) * ~is_absent + rng.normal(size=900)
    calls[:150, is_absent] = -1
    null = null_model(calls, values, mind=1)
    predictions, own = null.fit.background.predictions[:, is_absent], null.design.groups.labels[-1]
    last = calls[450:, is_absent]
    without, whole = (
        np.mean(500 * np.corrcoef(predictions[group], last)[0, 1:] ** 2) for group in (own, -1)
    )
    assert without < 4 < 10 < whole
