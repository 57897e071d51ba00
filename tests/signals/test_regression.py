"""The fast conditional regressions, against least squares written out."""

import numpy as np
import pytest
from scipy.stats import f as fisher

from snpgrove.association.single_variant import single_variant_tests
from snpgrove.execution.runner import Runner
from snpgrove.signals import neighbourhood
from snpgrove.signals.conditioning import Conditioner, Lead
from snpgrove.signals.large_loci import exact_outcomes
from snpgrove.signals.neighbourhood import Neighbourhood
from snpgrove.signals.posterior import credible_set, log_bayes_factors
from tests.signals.crosses import intercross, scanned
from tests.small_cohorts import null_model, siblings

HELD = [Lead(10, True), Lead(40, False)]


@pytest.fixture(scope="module")
def plain():
    rng = np.random.default_rng(0)
    calls = intercross(rng, 400)
    values = 0.8 * (calls[10] > 0) + 0.5 * calls[40] + 0.3 * calls[25] + rng.normal(size=400)
    return calls, values, Conditioner.of(null_model(calls, values, structure="none"), 0)


def least_squares(values, *columns):
    design = np.column_stack([np.ones(len(values)), *columns])
    slopes, (left,), _, _ = np.linalg.lstsq(design, values)
    return slopes, left


@pytest.mark.parametrize("kept_cells", [neighbourhood.MOST_KEPT_CELLS, 0])
def test_each_variants_gain_is_that_of_a_refitted_regression(plain, kept_cells, monkeypatch):
    monkeypatch.setattr(neighbourhood, "MOST_KEPT_CELLS", kept_cells)
    calls, values, conditioner = plain
    hood = Neighbourhood(conditioner, np.arange(60), np.ones(60, bool))
    held, unit = [calls[10], calls[10] == 1, calls[40]], conditioner.model.unit
    remainder, (slopes, left) = hood.given(HELD), least_squares(values, *held)
    for row in (0, 11, 25, 59):
        additive = least_squares(values, *held, calls[row])[1]
        both = least_squares(values, *held, calls[row], calls[row] == 1)[1]
        gains = (unit * remainder.parts[row]) ** 2
        np.testing.assert_allclose(gains, [left - additive, additive - both], atol=1e-3)
    assert unit**2 * remainder.dispersion == pytest.approx(left / 396, rel=1e-4)
    assert remainder.shares[[10, 40]].tolist() == [0, 0]
    expected = [slopes[[1, 3]], [slopes[2], 0]]
    np.testing.assert_allclose(unit * hood.coefficients(HELD), expected, atol=1e-4)
    links = hood.correlations(np.array([3, 7]), np.arange(60))
    np.testing.assert_allclose(links, np.corrcoef(calls[:60])[[3, 7]], atol=1e-5)


def test_a_conditional_test_is_the_f_test(plain):
    calls, values, conditioner = plain
    held = [calls[10], calls[10] == 1, calls[40]]
    (_, left), (slopes, less) = (
        least_squares(values, *held),
        least_squares(values, *held, calls[25]),
    )
    tests = single_variant_tests(conditioner.scores(np.array([25]), HELD), textbook=False)
    expected = fisher.logsf(395 * (left / less - 1), 1, 395)
    assert tests["log_p_trend"][0] == pytest.approx(expected, rel=0.03)
    assert tests["beta"][0] == pytest.approx(slopes[-1], rel=1e-3)
    assert conditioner.log_p(np.array([40]), HELD)[0] == 0


def test_additive_bayes_factors_are_wakefields(plain):
    calls, values, conditioner = plain
    hood = Neighbourhood(conditioner, np.arange(60), np.zeros(60, bool))
    explained = len(values) * values.var() * np.corrcoef(values, calls[:60])[0, 1:] ** 2
    squares = explained / ((len(values) * values.var() - explained.max()) / 398)
    expected = (squares * squares.max() / (1 + squares.max()) - np.log1p(squares.max())) / 2
    found = log_bayes_factors(hood.given([]), np.ones(60, bool))
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_a_credible_set_is_the_smallest_but_keeps_twins_together():
    assert credible_set(np.array([0.02, 0.9, 0.07, 0.01]), 1).tolist() == [1, 2]
    assert credible_set(np.array([0.03, 0.93, 0.03, 0.01]), 1).tolist() == [0, 1, 2]


def test_beside_a_large_locus_scores_are_those_of_the_exact_mixed_model():
    rng = np.random.default_rng(1)
    calls = siblings(rng, 100, 7, 600)
    calls[11:30] = np.where(rng.random((19, 700)) < 0.7, calls[10], calls[11:30])
    values = 4 * calls[10] + rng.normal(size=450) @ calls[150:] / 8 + rng.normal(size=700)
    ((null, measures, locus_map),) = scanned(calls, values)
    outcome = exact_outcomes(null, locus_map.variants, measures, 1e-5, Runner(), 0)[0]
    model, rows = null.local(0), np.arange(11, 30)
    columns = null.design.fixed.whiten(calls[10:30])
    solved = null.covariance.solve(columns, np.zeros(20, int), Runner(), 1e-4)
    scores = model.read(np.arange(10, 30)) @ model.outcome
    products = solved @ columns[0]
    exact = scores[1:] - products[1:] / products[0] * scores[0]
    errors = []
    for own in (model.outcome, outcome):
        hood = Neighbourhood(Conditioner.of(null, 0, own), np.arange(30), np.zeros(30, bool))
        left = hood.given([Lead(10, False)])
        errors.append(np.abs(left.parts[rows, 0] - exact / left.roots[rows, 0, 0]).max())
    assert errors[1] < errors[0] / 3
