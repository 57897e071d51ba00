"""Each fast routine beside a slow one."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import r2_score, roc_auc_score

from snpgrove.prediction import accuracy
from snpgrove.prediction.applying import Inputs, renumbered
from snpgrove.prediction.learning import sampler
from snpgrove.prediction.learning.lessons import Lesson
from snpgrove.prediction.learning.ridges import RATIOS, ridge_path
from snpgrove.prediction.parts import SplitTrees
from snpgrove.prediction.tree_walks import tree_contributions, tree_sums
from snpgrove.prediction.variant_sums import widened


def lesson_of(values, covariates, weights):
    return Lesson(None, Inputs(covariates, None), values, weights, None, 0, 0)


def test_tree_contributions_are_shapley_values(study):
    rng, grown = np.random.default_rng(0), renumbered(study.fit.model.scores[0]).trees
    # Folded onto four inputs, paths meet the same one again.
    trees = SplitTrees(**vars(grown) | {"inputs": np.fmod(grown.inputs, 4)})
    values = rng.normal(0, 0.7, (4, 6)).astype(np.float32)
    values[rng.random(values.shape) < 0.2] = np.nan
    expected = np.zeros(values.shape)
    for order in permutations(range(4)):
        known = np.full_like(values, np.nan)
        for place in order:
            expected[place] -= tree_sums(trees, known) / 24
            known[place] = values[place]
            expected[place] += tree_sums(trees, known) / 24
    assert np.abs(expected).max() > 0.01
    assert np.allclose(tree_contributions(trees, values, np.arange(4), 4), expected, atol=1e-6)


def test_the_ridge_path_solves_the_mixed_model_equations():
    rng = np.random.default_rng(1)
    rows, covariates = rng.integers(-60, 60, (70, 90)), rng.standard_normal((2, 90))
    weights = rng.uniform(0.5, 2, 90) * (np.arange(90) > 14)
    lesson = lesson_of(rng.standard_normal(90), covariates, weights)
    _, effects = ridge_path(lesson, widened(rows, np.int8), np.arange(70))
    design = np.vstack([np.ones(90), covariates, rows])
    for ratio, found in zip(RATIOS[:-1], effects, strict=False):
        penalties = np.repeat([0, ratio * np.sum(rows**2 @ weights) / weights.sum()], [3, 70])
        matrix = design * weights @ design.T + np.diag(penalties)
        expected = np.linalg.solve(matrix, design @ (weights * lesson.outcome))[3:]
        assert np.allclose(found, expected, atol=2e-3 * np.abs(expected).max())


def test_a_category_seen_only_in_held_out_samples_has_no_effect():
    is_rare = np.arange(50) == 0
    lesson = lesson_of(100.0 + np.arange(50), np.float32([is_rare - 0.02]), 1.0 * ~is_rare)
    assert lesson.fixed.coefficients(lesson.values) == pytest.approx([125, 0], abs=1e-6)


def test_the_sampler_reaches_the_exact_posterior_mean():
    rng = np.random.default_rng(2)
    rows = rng.integers(-40, 40, (3, 40)) + rng.integers(-40, 40, 40)
    weights = rng.uniform(0.5, 2, 40) * (np.arange(40) > 4)
    lesson = lesson_of(rows[0] / 60 + rng.standard_normal(40), np.empty((0, 40)), weights)
    rows = np.rint([lesson.fixed.residual(row) for row in rows])
    chain = sampler.Chain(*lesson.padded, rng)
    group = chain.add(widened(rows, np.int8), np.arange(3), 0.5)
    chain.advance(100, 6000)
    gram, products = rows * weights @ rows.T, rows @ (weights * lesson.outcome)
    masses, means = [], []
    for kinds in product(range(len(sampler.SIZES)), repeat=3):
        prior = np.diag(group.variances[list(kinds)])
        means.append(prior @ np.linalg.solve(np.eye(3) + gram @ prior, products))
        left = weights @ lesson.outcome**2 - products @ means[-1] + 1
        counts = sampler.PRIOR_COUNTS[list(kinds)] + [kinds[:n].count(kinds[n]) for n in range(3)]
        volume = np.linalg.det(np.eye(3) + gram @ prior)
        masses.append(counts.prod() * volume**-0.5 * left ** -(chain.degrees / 2 + 1))
    expected = np.average(means, axis=0, weights=masses)
    assert np.allclose(group.means, expected, atol=0.05 * np.abs(expected).max())


def test_the_measures_agree_with_other_libraries():
    rng = np.random.default_rng(3)
    values = rng.standard_normal(200).round(1)
    truth = values + rng.standard_normal(200)
    pearson, line = stats.pearsonr(truth, values), stats.linregress(values, truth)
    expected = [pearson.statistic, *pearson.confidence_interval()]
    assert accuracy.correlation(truth, values) == pytest.approx(expected)
    assert accuracy.explained_share(truth, values)[0] == pytest.approx(r2_score(truth, values))
    slope, _, high = accuracy.calibration_slope(truth, values, binary=False)
    assert (slope, high) == pytest.approx((line.slope, line.slope + 1.96 * line.stderr), rel=1e-3)
    area = accuracy.area_under_curve(truth > 1, values)[0]
    assert area == pytest.approx(roc_auc_score(truth > 1, values))


def test_the_intervals_cover_the_truth():
    rng, covered = np.random.default_rng(4), []
    for _ in range(300):
        values, noise = rng.standard_normal((2, 300))
        status = rng.random(300) < 0.3
        area = accuracy.area_under_curve(status, values + status)
        share = accuracy.explained_share(values + noise, values)
        covered.append([area[1] < stats.norm.cdf(0.5**0.5) < area[2], share[1] < 0.5 < share[2]])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.04)
