from dataclasses import replace

import numpy as np
import pytest

from snpgrove.execution.runner import Runner
from snpgrove.numerics.arrays import random_stream
from snpgrove.trees.binning import bin_columns
from snpgrove.trees.forest import IMPORTANCES, ForestSettings, draw_bootstraps, fit_forest
from tests.trees import naive

# Rounding moves a z score by about 0.005. Two are compared, at the worst of hundreds of nodes.
ROUNDING_Z = 0.03


def bootstraps(seed, trees, samples):
    """For a forest that is one batch."""
    return draw_bootstraps(random_stream(seed, "forest", 0), trees, samples)


def one_tree(binned, outcome, classes=0, weights=None, **settings):
    settings = ForestSettings(1, len(binned.sizes), keep_trees=True, **settings)
    fit = fit_forest(binned, outcome, settings, 5, classes=classes, weights=weights)
    return *naive.tree_at(fit.trees, 0), bootstraps(5, 1, len(outcome))[0], fit


@pytest.mark.parametrize("bins", [3, 8, 255])
@pytest.mark.parametrize(("exact", "min_leaf_size"), [(True, 3), (False, 1), (False, 20)])
def test_every_split_is_the_best_and_every_leaf_is_final(bins, exact, min_leaf_size):
    binned, outcome = naive.cohort(1, samples=700, features=18, bins=bins)
    nodes, values, copies, _ = one_tree(binned, outcome, exact=exact, min_leaf_size=min_leaf_size)
    gaps = naive.shortfalls(nodes, binned.codes, outcome[None], copies, min_leaf_size)
    assert gaps.max() < (1e-7 if exact else ROUNDING_Z)
    for node, value, rows in zip(nodes, values, naive.members(nodes, binned.codes), strict=True):
        rows = rows & (copies > 0)
        assert np.isclose(value[0], np.average(outcome[rows], weights=copies[rows]))
        if node["left"] >= 0:
            assert copies[rows].sum() > 5
        elif copies[rows].sum() > 5:
            here = binned.codes[:, rows], outcome[None, rows], copies[rows]
            assert naive.step_gains(*here, min_leaf_size).max() < 0


def test_small_nodes_stop_searching_only_at_the_best_split():
    binned, outcome = naive.cohort(3, samples=60, features=400)
    nodes, _, copies, _ = one_tree(binned, outcome, min_node_size=1)
    assert naive.shortfalls(nodes, binned.codes, outcome[None], copies, 1).max() < ROUNDING_Z


@pytest.mark.parametrize("bins", [3, 255])
@pytest.mark.parametrize("kind", ["cauchy", "outlier", "tiny", "offset"])
def test_rounding_is_safe_for_awkward_outcomes(bins, kind):
    binned, outcome = naive.cohort(2, samples=600, features=16, bins=bins)
    outcome = {
        "cauchy": outcome + np.random.default_rng(0).standard_cauchy(600) ** 3,
        "outlier": outcome + 1e9 * (np.arange(600) % 200 == 0),
        "tiny": 1e-30 * outcome,
        "offset": 1e6 + outcome,
    }[kind]
    nodes, _, copies, _ = one_tree(binned, outcome, min_node_size=30)
    assert naive.shortfalls(nodes, binned.codes, outcome[None], copies).max() < ROUNDING_Z


@pytest.mark.parametrize("classes", [2, 3])
def test_class_gains_are_weighted_gini_decreases(classes):
    binned, outcome = naive.cohort(3, samples=200, bins=8)
    labels = np.digitize(outcome, [1, 2][: classes - 1])
    priors = (1.0, 3.0, 2.0)[:classes]
    nodes, _, copies, fit = one_tree(binned, labels, classes, class_weights=priors)
    weights = copies * (np.array(priors) / sum(priors) * 200 / np.bincount(labels))[labels]
    shares = np.bincount(labels, weights) / weights.sum()
    assert np.isclose(fit.gain.sum(), weights.sum() * (1 - shares @ shares))  # the leaves are pure
    outputs = labels[None] if classes == 2 else labels == np.arange(3)[:, None]
    assert naive.shortfalls(nodes, binned.codes, 1.0 * outputs, weights).max() < 1e-7


def test_depth_and_leaves_are_limited():
    binned, outcome = naive.cohort(4)
    assert one_tree(binned, outcome, max_depth=3)[0]["depth"].max() == 3
    assert np.sum(one_tree(binned, outcome, max_leaves=7)[0]["left"] < 0) == 7


def test_out_of_bag_predictions_use_only_trees_that_left_a_sample_out():
    binned, outcome = naive.cohort(5, samples=150)
    fit = fit_forest(binned, outcome, ForestSettings(4, keep_trees=True), 9)
    trees = [naive.tree_at(fit.trees, index) for index in range(4)]
    answers = [values[naive.leaves(nodes, binned.codes), 0] for nodes, values in trees]
    expected = np.ma.array(answers, mask=bootstraps(9, 4, 150) > 0).mean(axis=0)
    assert np.allclose(fit.oob_prediction, expected.filled(np.nan), equal_nan=True)
    assert np.isclose(fit.oob_error, ((expected - outcome) ** 2).mean())
    nodes, parents = fit.trees.nodes, fit.trees.parents()
    assert np.array_equal(nodes["depth"], np.where(parents < 0, 0, nodes["depth"][parents] + 1))


def test_cutoffs_move_the_vote_and_not_the_importance():
    binned, outcome = naive.cohort(6, bins=255)  # leaves are pure, so shares are votes
    labels, settings = outcome > np.median(outcome), ForestSettings(64, importance="permutation")
    plain = fit_forest(binned, labels, settings, 1, classes=2)
    skewed = fit_forest(binned, labels, replace(settings, cutoffs=(0.213, 0.787)), 1, classes=2)
    assert np.array_equal(plain.importance, skewed.importance)
    assert skewed.oob_error == np.mean((plain.oob_prediction[:, 1] > 0.787) != labels)
    assert plain.oob_error < skewed.oob_error


@pytest.mark.parametrize(("bins", "exact"), [(3, False), (255, False), (3, True)])
def test_identical_features_share_the_credit(bins, exact):
    binned, outcome = naive.cohort(7, bins=bins)
    binned = binned.take(np.repeat([0, 3], [3, 13]))
    gain = fit_forest(binned, outcome, ForestSettings(320, 16, 100, exact=exact), 1).gain
    assert gain[:3].max() < 1.5 * gain[:3].min()


def test_windows_of_shuffled_features_match_plain_sampling():
    binned, outcome = naive.cohort(8, samples=200, features=48)
    settings = ForestSettings(48, 16, importance="permutation")

    def fits(exact):
        runs = [fit_forest(binned, outcome, replace(settings, exact=exact), s) for s in range(12)]
        return np.array([[fit.oob_error, *fit.gain, *fit.importance] for fit in runs])

    windows, plain = fits(False), fits(True)
    errors = np.sqrt((windows.var(axis=0, ddof=1) + plain.var(axis=0, ddof=1)) / 12)
    assert np.abs((windows.mean(axis=0) - plain.mean(axis=0)) / errors).max() < 4.5  # t, 97 times


@pytest.mark.parametrize("importance", IMPORTANCES)
def test_threads_change_nothing_and_the_causes_rank_first(importance):
    binned, outcome = naive.cohort(9)
    settings = ForestSettings(40, importance=importance)
    one, two = (fit_forest(binned, outcome, settings, 3, runner=Runner(n)) for n in (1, 2))
    assert one.importance.tobytes() == two.importance.tobytes()
    assert one.oob_error == two.oob_error
    assert set(np.argsort(-one.importance)[:3]) == {0, 1, 2}


@pytest.mark.parametrize("importance", IMPORTANCES)
@pytest.mark.parametrize("samples", [1, 2, 300])
def test_constant_features_give_single_leaves(importance, samples):
    binned = bin_columns(np.ones((60, samples), np.int8), 8)
    settings = ForestSettings(4, importance=importance, keep_trees=True)
    fit = fit_forest(binned, np.arange(samples), settings, 0)
    assert len(fit.trees.nodes) == 4
    assert not fit.importance.any()


def test_a_large_entry_gain_wins_among_many_candidates_in_a_small_node():
    binned, outcome = naive.cohort(7, samples=200, features=20, bins=3)
    entries, stumps = np.append(np.ones(19), 1e4), ForestSettings(8, mtry=20, max_leaves=2)
    assert fit_forest(binned, outcome, stumps, 0, entry_gains=entries).gain.argmax() == 19


def test_entry_gains_scale_each_feature_and_min_gain_ends_a_branch():
    binned, outcome = naive.cohort(6, features=4, bins=3)
    roots = naive.step_gains(binned.codes, outcome[None], np.ones(len(outcome)), 1)
    stumps = ForestSettings(20, mtry=1, max_leaves=2)
    plain = fit_forest(binned, outcome, stumps, 0).gain
    scaled = fit_forest(binned, outcome, stumps, 0, entry_gains=roots * [2, 3, 0, np.nan]).gain
    np.testing.assert_allclose(scaled, plain * [2, 3, 0, 1])
    trees = fit_forest(binned, outcome, ForestSettings(20, min_gain=5, keep_trees=True), 0).trees
    assert trees.nodes["gain"][trees.nodes["feature"] >= 0].min() >= 5
