from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from snpgrove.trees.boosting import BoostingSettings, fit_boosting
from snpgrove.trees.descent import summed_predictions
from snpgrove.trees.layout import LINE
from tests.trees import naive

WHOLE = BoostingSettings(12, shrinkage=0.3, bag_fraction=1.0, keep_trees=True)


def bin_means(binned):
    return np.take_along_axis(binned.means, binned.codes, axis=1).astype(np.float64)


def replay(fit, binned, outcome, weights, loss):
    """Check each tree's Newton steps, and yield it with the gradients that it was grown on."""
    score = np.full(len(outcome), fit.baseline)
    for index in range(fit.n_trees):
        nodes, values = naive.tree_at(fit.trees, index)
        mean = expit(score) if loss == "bernoulli" else score
        curvature = weights * (mean * (1 - mean) if loss == "bernoulli" else 1)
        yield nodes, outcome - mean
        leaves = naive.leaves(nodes, binned.codes)
        step, design = values[leaves, 0], 1.0 * (leaves == np.unique(leaves)[:, None])
        if len(nodes) == 1:
            design = np.array([design[0], bin_means(binned)[nodes[0]["feature"]]])
            step = step + nodes[0]["slope"] * design[1]
        newton = np.linalg.solve(design * curvature @ design.T, design * weights @ (outcome - mean))
        assert np.allclose(step, WHOLE.shrinkage * newton @ design)
        score += step


@pytest.mark.parametrize("loss", ["gaussian", "bernoulli"])
@pytest.mark.parametrize(("bins", "weighted"), [(3, False), (8, False), (255, False), (8, True)])
def test_each_round_is_the_best_tree_for_the_gradients(loss, bins, weighted):
    binned, outcome = naive.cohort(1, samples=500, features=80 if bins == 8 else 6, bins=bins)
    outcome = outcome if loss == "gaussian" else 1.0 * (outcome > 1.5)
    weights = np.random.default_rng(0).uniform(0.2, 3, 500) if weighted else np.ones(500)
    settings = replace(WHOLE, n_trees=5, splits=4, loss=loss)
    fit = fit_boosting(binned, outcome, settings, 0, weights=weights)
    mean = expit(fit.baseline) if loss == "bernoulli" else fit.baseline
    assert np.isclose(mean, np.average(outcome, weights=weights))
    assert len(fit.trees.nodes) == 5 * 9
    tolerance = 1e-7 if weighted else 0.03
    for nodes, gradients in replay(fit, binned, outcome, weights, loss):
        assert naive.shortfalls(nodes, binned.codes, gradients[None], weights, 10).max() < tolerance
    assert np.isclose(fit.importance.sum(), fit.trees.nodes["gain"].sum())


@pytest.mark.parametrize("jump", [0, 1e6])
def test_the_second_split_is_the_better_childs(jump):
    """After a huge first split, the root's rounding is too coarse for its children."""
    binned, outcome = naive.cohort(2, samples=900)
    outcome = outcome + jump * (binned.codes[5] > 0)
    fit = fit_boosting(binned, outcome, WHOLE, 0)
    for nodes, gradients in replay(fit, binned, outcome, np.ones(900), "gaussian"):
        best = max(
            naive.step_gains(
                binned.codes[:, rows], gradients[None, rows], np.ones(rows.sum()), 10
            ).max()
            for rows in naive.members(nodes, binned.codes)[1:3]
        )
        assert np.sqrt(best) - np.sqrt(nodes["gain"][1:3].max()) < 0.05


@pytest.mark.parametrize("loss", ["gaussian", "bernoulli"])
@pytest.mark.parametrize(("bins", "exact"), [(8, True), (8, False), (255, False)])
def test_slopes_and_entry_gains(loss, bins, exact):
    binned, outcome = naive.cohort(3, features=6, bins=bins)
    outcome = outcome + bin_means(binned)[0] - 0.5
    outcome = outcome if loss == "gaussian" else 1.0 * (outcome > 1.5)
    ones, entries = np.ones(400), np.array([90, 40, np.nan, 3, 0, 2])

    def root_gains(gradients):
        lines = [naive.line_gain(values, gradients, ones) for values in bin_means(binned)]
        return np.maximum(lines, naive.step_gains(binned.codes, gradients[None], ones, 10))

    factors = np.nan_to_num(entries / root_gains(outcome), nan=1.0)
    settings = replace(WHOLE, splits=1, slopes=True, loss=loss, exact=exact)
    fit = fit_boosting(binned, outcome, settings, 0, entry_gains=entries)
    for nodes, gradients in replay(fit, binned, outcome, ones, loss):
        best = (factors * root_gains(gradients)).max()
        assert np.isclose(nodes[0]["gain"], best, rtol=1e-6 if exact else 0.02)
    assert 0 < np.sum(fit.trees.nodes["bin"] == LINE) < fit.n_trees
    assert fit.importance[4] == 0


@pytest.mark.parametrize(("bins", "exact"), [(8, True), (8, False), (255, False)])
def test_parts_in_one_call_sum_to_their_separate_fits(bins, exact):
    """Enough parts to cross a block of bits, a batch of features and a batch of trees."""
    binned, outcome = naive.cohort(5, features=40, bins=bins)
    rng = np.random.default_rng(0)
    parts = [rng.choice(40, size, replace=False) for size in rng.integers(1, 30, 30)]
    settings = replace(WHOLE, n_trees=25, slopes=True, min_gain=4.0, exact=exact)
    expected, n_trees = np.zeros(40), 0
    for part in parts:
        alone = fit_boosting(binned.take(part), outcome, settings, 0)
        expected[part] += alone.importance
        n_trees += alone.n_trees
    fit = fit_boosting(binned, outcome, settings, 0, parts=parts)
    np.testing.assert_allclose(fit.importance, expected)
    assert fit.n_trees == n_trees > 250


def test_boosting_stops_when_no_split_reaches_min_gain():
    binned, outcome = naive.cohort(4)
    fit = fit_boosting(binned, outcome, replace(WHOLE, n_trees=10**9, min_gain=12.0), 0)
    assert fit.trees.nodes["gain"][fit.trees.nodes["feature"] >= 0].min() >= 12
    rest = outcome - summed_predictions(fit.trees, binned.codes)[:, 0]
    assert naive.step_gains(binned.codes, rest[None], np.ones(400), 10).max() < 12.2
    assert fit_boosting(binned, np.ones(400), WHOLE, 0).n_trees == 0


def test_the_bag_has_its_exact_size_and_small_steps_match_the_exact_search():
    binned, outcome = naive.cohort(5, samples=501)
    settings = BoostingSettings(1500, shrinkage=0.001, loss="bernoulli", keep_trees=True)
    fast, exact = (
        fit_boosting(binned, outcome > 1.5, replace(settings, exact=exact), 0)
        for exact in (False, True)
    )
    assert set(fast.trees.nodes["weight"][fast.trees.starts[:-1]]) == {250}
    assert np.allclose(fast.importance, exact.importance, atol=0.03 * exact.importance.max())


@pytest.mark.parametrize("loss", ["gaussian", "bernoulli"])
def test_oob_error_is_a_little_above_the_fitted_deviance(loss):
    binned, outcome = naive.cohort(6, samples=4000)
    outcome = outcome if loss == "gaussian" else 1.0 * (outcome > 1.5)
    settings = BoostingSettings(30, loss=loss, keep_trees=True, track_oob=True)
    fit = fit_boosting(binned, outcome, settings, 0)
    score = fit.baseline + summed_predictions(fit.trees, binned.codes)[:, 0]
    losses = (
        2 * (np.logaddexp(0, score) - outcome * score)
        if loss == "bernoulli"
        else (outcome - score) ** 2
    )
    assert 1 < fit.oob_error / losses.mean() < 1.05


@pytest.mark.parametrize("slopes", [False, True])
@pytest.mark.parametrize(("bins", "exact"), [(3, False), (255, False), (3, True)])
def test_identical_features_share_the_credit(bins, exact, slopes):
    binned, outcome = naive.cohort(7, bins=bins)
    settings = BoostingSettings(600, shrinkage=0.001, splits=1, slopes=slopes, exact=exact)
    gains = fit_boosting(binned.take(np.array([0, 0, 0, 3])), outcome, settings, 0).importance
    assert gains[:3].max() < 1.4 * gains[:3].min()


def test_separable_classes_stay_finite():
    binned, _ = naive.cohort(8)
    settings = replace(WHOLE, n_trees=500, shrinkage=1.0, loss="bernoulli", min_leaf_size=1)
    fit = fit_boosting(binned, binned.codes[0] > 0, settings, 0)
    scores = fit.baseline + summed_predictions(fit.trees, binned.codes)[:, 0]
    assert np.isfinite(scores).all()
    assert np.array_equal(scores > 0, binned.codes[0] > 0)
