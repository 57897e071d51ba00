"""The mixed model against dense matrices written from its definition."""

import numpy as np
import pytest

from snpgrove.association.scores import score_block
from snpgrove.execution.runner import Runner
from snpgrove.null.groups import chromosome_groups
from snpgrove.null.heritability import HERITABILITIES, lanczos_heritability
from snpgrove.null.kinship import Kinship
from snpgrove.null.local_model import local_model
from snpgrove.null.mixed import solve_iteratively
from snpgrove.null.null_model import with_cofactors
from snpgrove.null.solver import TOLERANCE
from tests.small_cohorts import null_model, siblings, strangers


@pytest.fixture(scope="module")
def families():
    rng = np.random.default_rng(1)
    calls = siblings(rng, 60, 5, 800)
    values = rng.normal(size=800) @ calls / 16 + rng.normal(size=300)
    return calls, values, *null_model(calls, values, structure="mixed", pcs=2)


def dense_kinship(calls):
    rows = (calls - calls.mean(axis=1, keepdims=True)) / calls.std(axis=1, keepdims=True)
    return rows.T @ rows / len(rows)


def dense_precision(covariance, design):
    inverse = np.linalg.inv(covariance)
    weighted = inverse @ design
    return inverse - weighted @ np.linalg.solve(design.T @ weighted, weighted.T)


def first_group_covariance(calls, null):
    return np.eye(300) + null.heritability.ratio * dense_kinship(calls[200:])


def given_cofactors(families, count):
    """The null model with the last variants as cofactors, and its whole design."""
    calls, _, background, null = families
    rows = background.adjustment.residuals(calls[800 - count :]).astype(np.float32)
    return with_cofactors(null, rows, background), np.hstack([background.adjustment.design, rows.T])


@pytest.mark.parametrize("count", [0, 25])
def test_heritability_maximises_the_restricted_likelihood(families, count):
    calls, values, *_ = families
    (null, design), kinship = given_cofactors(families, count), dense_kinship(calls)

    def deviance(ratio):
        covariance = np.eye(300) + ratio * kinship
        fixed = np.linalg.slogdet(design.T @ np.linalg.solve(covariance, design))[1]
        squares = values @ dense_precision(covariance, design) @ values
        return np.linalg.slogdet(covariance)[1] + fixed + (297 - count) * np.log(squares)

    ratio = null.heritability.ratio
    assert deviance(ratio) < min(deviance(0.9 * ratio), deviance(1.1 * ratio))
    assert null.heritability.share in HERITABILITIES


def test_lanczos_steps_find_nearly_the_same_heritability(families):
    *_, background, null = families
    estimate = lanczos_heritability(background.kinship, null.residual, Runner())
    assert estimate.share == pytest.approx(null.heritability.share, abs=0.07)


@pytest.mark.parametrize("count", [0, 3])
def test_exact_scores_are_generalised_least_squares_without_the_own_chromosome(families, count):
    calls, _, background, _ = families
    null, design = given_cofactors(families, count)
    precision = dense_precision(first_group_covariance(calls, null), design)
    scores = score_block(calls[:20], local_model(background, null, 0))
    np.testing.assert_allclose(
        scores.values[:, 0], calls[:20] @ precision @ null.residual, atol=1e-3
    )
    np.testing.assert_allclose(
        scores.information, np.vecdot(calls[:20] @ precision, calls[:20]), 1e-3
    )
    squares = null.residual @ precision @ null.residual
    assert scores.model.dispersion == pytest.approx(squares / (297 - count), 1e-3)


def test_missing_calls_give_the_score_of_the_called_samples(families):
    calls, _, background, null = families
    block, called = calls[:5].copy(), np.arange(300) % 6 != 0
    block[:, ~called] = -1
    covariance = first_group_covariance(calls, null)[np.ix_(called, called)]
    precision = dense_precision(covariance, background.adjustment.design[called])
    scores = score_block(block, local_model(background, null, 0))
    expected = block[:, called] @ precision @ null.residual[called]
    np.testing.assert_allclose(scores.values[:, 0], expected, atol=0.01)


def test_conjugate_gradients_give_the_exact_outcomes(families):
    *_, background, null = families
    ratio, groups = null.heritability.ratio, background.groups
    solution = solve_iteratively(
        background.solver(Runner()), groups, ratio, null.residual, Runner()
    )
    for group, outcome in enumerate(solution.outcomes):
        exact = local_model(background, null, group).outcome
        assert np.linalg.norm(outcome - exact) < TOLERANCE * np.linalg.norm(exact)


def test_markers_in_ld_and_many_samples_cost_the_solver_few_passes(monkeypatch):
    rng = np.random.default_rng(5)
    calls = np.repeat(strangers(rng, 3000, 21), 10, axis=0)
    calls = np.where(rng.random(calls.shape) < 0.05, strangers(rng, 3000, 210), calls)
    background, null = null_model(calls, rng.normal(size=3000), structure="none")
    passes, project = [], Kinship.project
    monkeypatch.setattr(Kinship, "project", lambda *given: passes.append(1) or project(*given))
    left_out = np.array([[0, 50]])
    (found,) = background.solver(Runner()).solve(2.0, null.residual[None], left_out, Runner())
    exact = np.linalg.solve(np.eye(3000) + 2 * dense_kinship(calls[50:]), null.residual)
    assert np.linalg.norm(found - exact) < TOLERANCE * np.linalg.norm(exact)
    assert len(passes) <= 6


@pytest.fixture(scope="module")
def lines():
    """Inbred lines from three populations; the last variant all but marks the first of them."""
    rng = np.random.default_rng(6)
    population = np.arange(300) % 3
    frequencies = np.clip(rng.uniform(0.3, 0.7, (799, 1)) + rng.normal(0, 0.03, (799, 3)), 0, 1)
    frequencies[::4] = rng.uniform(0.2, 0.8, (200, 3))
    frequencies = np.vstack([frequencies, [0.97, 0.03, 0.03]])
    return 2 * (rng.random((800, 300)) < frequencies[:, population]).astype(np.int8), population


def test_lines_are_tested_without_the_axes_unless_they_are_asked_for(lines):
    calls, _ = lines
    rng = np.random.default_rng(7)
    values = rng.normal(size=800) @ calls / 28 + rng.normal(size=300)
    background, null = null_model(calls, values)
    precision = dense_precision(first_group_covariance(calls, null), np.ones((300, 1)))
    scores = score_block(calls[:20], local_model(background, null, 0))
    expected = calls[:20] @ precision @ values / null.unit
    np.testing.assert_allclose(scores.values[:, 0], expected, atol=1e-3)
    np.testing.assert_allclose(
        scores.information, np.vecdot(calls[:20] @ precision, calls[:20]), 1e-3
    )
    assert background.fixed_axes == 0
    assert null_model(calls, values, pcs=2)[0].fixed_axes is None


def test_an_environment_that_follows_ancestry_is_still_corrected_in_lines(lines, monkeypatch):
    calls, population = lines
    values = 1.5 * (population == 0) + np.random.default_rng(8).normal(size=300)

    def chi_square(**options):
        scores = score_block(calls[-1:], local_model(*null_model(calls, values, **options), 3))
        return scores.values[0, 0] ** 2 / scores.covariance[0, 0, 0]

    guarded, fixed = chi_square(), chi_square(pcs=2)
    monkeypatch.setattr("snpgrove.null.families.MAIN_CHI_SQUARE", np.inf)
    assert guarded < 1.25 * fixed < chi_square() / 2


def test_auto_chooses_the_mixed_model_for_a_familial_trait_alone(families):
    calls, values, *_ = families
    assert null_model(calls, values)[1].structure == "mixed"
    rng = np.random.default_rng(2)
    unrelated = strangers(rng, 200, 400)
    chosen = [null_model(unrelated, rng.normal(size=200))[1].structure for _ in range(12)]
    assert chosen.count("pca") >= 8


def test_siblings_do_not_inflate_tests_when_markers_are_too_few_to_see_them():
    rng = np.random.default_rng(3)
    calls = siblings(rng, 1000, 4, 3200)
    values = np.repeat(rng.normal(size=1000), 4) + 0.5 * rng.normal(size=4000)
    markers = [f"v{number}" for number in range(800, 2000)]
    background, null = null_model(calls, values, pcs=0, structure_extract=markers)
    scores = score_block(calls[2000:], local_model(background, null, 0))
    assert 0.85 < np.mean(scores.values[:, 0] ** 2 / scores.covariance[:, 0, 0]) < 1.15


def test_alternating_cases_and_controls_keep_their_heritability(monkeypatch):
    monkeypatch.setattr("snpgrove.null.heritability.ENOUGH_SAMPLES", 600)
    rng = np.random.default_rng(9)
    calls = strangers(rng, 1200, 200)
    order = np.argsort(rng.normal(size=200) @ calls + 5 * rng.normal(size=1200))
    calls = np.ascontiguousarray(calls[:, order.reshape(2, -1).T.ravel()])
    assert null_model(calls, np.arange(1200) % 2, structure="mixed")[1].heritability.share > 0.3


def test_a_disease_of_one_population_does_not_inflate_variants_private_to_the_other():
    rng = np.random.default_rng(10)
    calls, is_at_risk = strangers(rng, 800, 1200), np.arange(800) < 300
    calls[::10, is_at_risk] = 2 - calls[::10, is_at_risk]
    cases = is_at_risk & (
        rng.normal(size=300) @ (calls[900:] - calls[900:, :300].mean(1)[:, None]) > 0
    )
    background, null = null_model(calls, 1 * cases, structure="mixed", pcs=1, covar=1 * is_at_risk)
    private = strangers(rng, 800, 500) * ~is_at_risk
    scores = score_block(private, local_model(background, null, 0))
    assert null.heritability.share > 0
    assert np.mean(scores.chi_squares(np.tile([1.0, 0], (500, 1)))) < 1.3


def test_a_disease_of_admixed_lines_does_not_inflate_differentiated_variants(monkeypatch):
    rng = np.random.default_rng(11)
    shares = np.eye(3)[np.arange(300) % 3]
    shares[:45] = 0.4 * shares[:45] + 0.6 * rng.dirichlet([0.3] * 3, 45)
    frequencies = rng.beta(0.3, 0.3, (1600, 3)) @ shares.T
    calls = 2 * (rng.random((1600, 300)) < frequencies).astype(np.int8)
    values = 1 * (np.arange(300) < 45) * (rng.random(300) < 0.5)
    block = 2 * (rng.random((500, 300)) < shares[:, 2]).astype(np.int8)

    def inflation():
        model = local_model(*null_model(calls, values), 0)
        return np.mean(score_block(block, model).chi_squares(np.tile([1.0, 0], (500, 1))))

    guarded = inflation()
    monkeypatch.setattr("snpgrove.null.noise._means_differ", lambda *_: False)
    assert guarded < 1.3 < 4 < inflation()


def test_groups_pool_contigs_and_cut_a_lone_chromosome_into_flanked_windows():
    markers = np.arange(0, 2000, 2)
    assert 30 <= len(chromosome_groups(np.arange(2000) // 2, markers)) <= 41
    windows = chromosome_groups(np.zeros(2000, int), markers)
    assert windows.starts.tolist() == list(range(0, 2000, 200))
    assert windows.left_out[[0, 4]].tolist() == [[0, 125], [375, 525]]


@pytest.mark.parametrize("seed", range(5))
def test_every_marker_is_left_out_by_its_own_group(seed):
    rng = np.random.default_rng(seed)
    chromosomes = np.repeat(np.arange(8), rng.geometric(0.01, 8) ** 2 // 50 + 1)
    markers = np.flatnonzero(rng.random(len(chromosomes)) < 0.5)
    groups = chromosome_groups(chromosomes, markers)
    first, last = groups.left_out[groups.of(markers)].T
    assert np.all((first <= np.arange(len(markers))) & (np.arange(len(markers)) < last))


def test_lanczos_steps_are_not_misled_by_more_samples_than_markers():
    rng = np.random.default_rng(4)
    calls = strangers(rng, 900, 150)
    values = rng.normal(size=150) @ calls / 12 + rng.normal(size=900)
    background, null = null_model(calls, values, structure="mixed", pcs=0)
    estimate = lanczos_heritability(background.kinship, null.residual, Runner())
    assert estimate.share == pytest.approx(null.heritability.share, abs=0.06)
