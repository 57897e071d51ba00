"""The three forms of the covariance against dense matrices written from its definition."""

from dataclasses import replace

import numpy as np
import pytest

from snpgrove.association.scores import score_block
from snpgrove.cohort.model import Factor
from snpgrove.execution.runner import Runner
from snpgrove.null.covariance import TOLERANCE
from snpgrove.null.design import MOST_EXACT
from snpgrove.null.heritability import axis_multiples
from snpgrove.null.whitening import Scaling, Whitener
from tests.small_cohorts import null_model, siblings, strangers, trend_chi_squares

SIZES = {"exact": 300, "iterative": MOST_EXACT + 5}


@pytest.fixture(scope="module", params=SIZES)
def families(request):
    rng, size = np.random.default_rng(1), SIZES[request.param]
    calls = siblings(rng, size // 5, 5, 800)
    values = rng.normal(size=800) @ calls / 16 + rng.normal(size=size)
    return calls, values, null_model(calls, values, structure="mixed", pcs=2)


def dense_kinship(calls, weights):
    rows = (calls - calls.mean(axis=1, keepdims=True)) / calls.std(axis=1, keepdims=True)
    return rows.T * weights @ rows / weights.sum()


def dense_precision(covariance, design):
    inverse = np.linalg.inv(covariance)
    weighted = inverse @ design
    return inverse - weighted @ np.linalg.solve(design.T @ weighted, weighted.T)


def first_group_precision(calls, null):
    kinship = dense_kinship(calls[200:], null.design.kinship.weights[200:])
    covariance = np.eye(calls.shape[1]) + null.fit.components.ratio * kinship
    return dense_precision(covariance, null.design.fixed.directions.T.astype(float))


def test_heritability_nearly_maximises_the_restricted_likelihood(families):
    calls, values, null = families
    kinship = dense_kinship(calls, null.design.kinship.weights)
    design = null.design.fixed.directions.T.astype(float)

    def deviance(ratio):
        covariance = np.eye(len(values)) + ratio * kinship
        fixed = np.linalg.slogdet(design.T @ np.linalg.solve(covariance, design))[1]
        squares = values @ dense_precision(covariance, design) @ values
        return np.linalg.slogdet(covariance)[1] + fixed + (len(values) - 3) * np.log(squares)

    ratio, step = null.fit.components.ratio, 1.1 if null.design.is_exact else 1.4
    assert deviance(ratio) < min(deviance(ratio / step), deviance(ratio * step))


def test_solutions_are_those_of_the_covariance_without_the_own_chromosome(families):
    calls, values, null = families
    rows = null.design.fixed.whiten(values[None])
    (found,) = null.covariance.solve(rows, np.array([0]), Runner())
    exact = first_group_precision(calls, null) @ values
    tolerance = 1e-3 if null.design.is_exact else 1.5 * TOLERANCE
    assert np.linalg.norm(found - exact) < tolerance * np.linalg.norm(exact)


def test_scores_are_generalised_least_squares(families):
    calls, values, null = families
    precision, block = first_group_precision(calls, null), calls[:100]
    scores, tolerance = score_block(block, null.local(0)), 1e-3 if null.design.is_exact else 0.1
    information = np.vecdot(block @ precision, block)
    assert np.mean((scores.information / information - 1) ** 2) ** 0.5 < tolerance / 2
    errors = scores.values[:, 0] - block @ precision @ values / null.fit.unit
    assert np.abs(errors / np.sqrt(information)).max() < tolerance


def agreement_of_the_solvers(seed):
    rng = np.random.default_rng(seed)
    calls = siblings(rng, (MOST_EXACT + 4) // 4, 4, 1200)
    values = rng.normal(size=1200) @ calls / 25 + rng.normal(size=calls.shape[1])
    models = [
        null_model(calls[:, :size].copy(), values[:size]) for size in (MOST_EXACT, MOST_EXACT + 1)
    ]
    assert [null.design.is_exact for null in models] == [True, False]
    exact, iterative = (trend_chi_squares(null, np.arange(1200)) for null in models)
    assert iterative.mean() == pytest.approx(exact.mean(), rel=0.05)
    return np.corrcoef(exact, iterative)[0, 1]


def test_one_more_sample_changes_the_solver_and_hardly_the_result():
    # In any one cohort, the whole-genome models may also differ by a few borderline slopes.
    assert np.mean([agreement_of_the_solvers(seed) for seed in (2, 3, 4)]) > 0.95


def test_weights_and_cages_give_generalised_least_squares():
    rng = np.random.default_rng(3)
    weights, levels = rng.uniform(0.3, 3, 60), rng.integers(12, size=60)
    covariates, rows = rng.normal(size=(60, 2)), rng.normal(size=(4, 60))
    scaling = Scaling(np.sqrt(weights, dtype=np.float32), [Factor("cage", levels, 0.7)])
    whitened = Whitener.for_fixed_effects(covariates, scaling).whiten(rows)
    covariance = np.diag(1 / weights) + 0.7 * (levels[:, None] == levels)
    precision = dense_precision(covariance, np.column_stack([np.ones(60), covariates]))
    np.testing.assert_allclose(whitened @ whitened.T, rows @ precision @ rows.T, atol=1e-3)
    both = replace(scaling, factors=[*scaling.factors, Factor("block", np.arange(60) % 7, 2.0)])
    np.testing.assert_allclose(
        both.apply(rows.copy()) @ rows.T, rows @ both.apply_transposed(rows.copy()).T
    )


def test_an_axis_gets_a_variance_only_as_far_as_the_trait_follows_it():
    multiples, _ = axis_multiples(np.array([0.5, 100.0, 10_000.0]), np.ones(3))
    assert multiples[0] < 1.2
    assert multiples[1:] == pytest.approx([100, 10_000], rel=0.5)


def test_siblings_do_not_inflate_tests_when_markers_are_too_few_to_see_them():
    rng = np.random.default_rng(3)
    calls = siblings(rng, 1000, 4, 3200)
    values = np.repeat(rng.normal(size=1000), 4) + 0.5 * rng.normal(size=4000)
    markers = [f"v{number}" for number in range(800, 2000)]
    null = null_model(calls, values, structure="mixed", structure_extract=markers)
    assert 0.85 < trend_chi_squares(null, np.arange(2400, 3200)).mean() < 1.15


def test_lanczos_steps_are_not_misled_by_more_samples_than_markers():
    rng = np.random.default_rng(4)
    calls = strangers(rng, 1500, 300)
    genetic = rng.normal(size=300) @ calls
    values = genetic / genetic.std() + rng.normal(size=1500)
    share = null_model(calls, values, structure="mixed").fit.components.share
    assert share == pytest.approx(0.5, abs=0.08)
