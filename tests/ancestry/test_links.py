import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from snpgrove.ancestry.links import fit_logistic, genotype_residuals

LINKS = ["ordinal", "multinomial"]


def design_of(n_samples, n_axes, stream):
    return np.column_stack([np.ones(n_samples), stream.standard_normal((n_samples, n_axes))])


def calls_along(design, count, stream):
    logits = stream.normal(0, 0.5, (count, design.shape[1])) @ design.T
    return stream.binomial(2, expit(logits)).astype(np.int8)


def expected_by_statsmodels(calls, design, link):
    if link == "ordinal":
        model = OrderedModel(calls, design[:, 1:], distr="logit")
    else:
        model = sm.MNLogit(calls, design)
    return model.fit(method="newton", disp=False).predict() @ np.arange(3)


def test_logistic_fit_matches_statsmodels():
    stream = np.random.default_rng(0)
    design = design_of(500, 5, stream) * [1, 1e-3, 1e4, 1, 1, 1]
    outcome = stream.random(500) < expit(design[:, 3] - 1)
    expected = sm.Logit(outcome, design).fit(disp=False).predict()
    assert fit_logistic(design, outcome) == pytest.approx(expected, abs=1e-6)
    assert fit_logistic(np.hstack([design, design]), outcome) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_rare_cases_leave_residuals_free_of_the_design(seed):
    stream = np.random.default_rng(seed)
    design = design_of(400, 20, stream)
    outcome = np.argsort(np.argsort(design[:, 1] + stream.standard_normal(400))) < 8
    fitted = fit_logistic(design, outcome)
    assert np.all((fitted > 0) & (fitted < 1))
    assert (outcome - fitted) @ design == pytest.approx(0, abs=1e-5)


def test_a_population_without_controls_is_fitted_exactly():
    group = np.arange(300) < 100
    outcome = group | (np.arange(300) % 4 == 0)
    fitted = fit_logistic(np.column_stack([np.ones(300), group]), outcome)
    assert fitted == pytest.approx(np.where(group, 1, 0.25), abs=1e-7)


@pytest.mark.parametrize("link", LINKS)
def test_genotype_links_match_statsmodels(link):
    stream = np.random.default_rng(1)
    design = design_of(300, 3, stream)
    block = calls_along(design, 4, stream)
    block[stream.random(block.shape) < 0.05] = -1
    residuals = genotype_residuals(block, design, link)
    assert residuals.dtype == np.float32
    assert not residuals[block < 0].any()
    for calls, found in zip(block, residuals, strict=True):
        seen = calls >= 0
        expected = expected_by_statsmodels(calls[seen], design[seen], link)
        assert found[seen] == pytest.approx(calls[seen] - expected, abs=3e-3)


@pytest.mark.parametrize("link", LINKS)
def test_inbred_lines_reduce_to_logistic_regression(link):
    stream = np.random.default_rng(2)
    design = design_of(300, 3, stream)
    carriers = calls_along(design, 1, stream) > 0
    residuals = genotype_residuals(2 * carriers.astype(np.int8), design, link)
    assert residuals == pytest.approx(2 * (carriers - fit_logistic(design, carriers[0])), abs=3e-3)


@pytest.mark.parametrize("link", LINKS)
def test_separated_constant_and_absent_variants_leave_nothing(link):
    population = np.arange(300) % 3
    design = np.column_stack([design_of(300, 4, np.random.default_rng(3)), population])
    rows = [population, 2 * (population > 0), population == 2]
    rows += [np.full(300, value) for value in (0, 1, 2, -1)]
    assert genotype_residuals(np.array(rows, np.int8), design, link) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("link", LINKS)
def test_dosages_lose_their_group_s_mean(link):
    stream = np.random.default_rng(4)
    dosages = stream.uniform(0, 2, (3, 200)).astype(np.float32)
    dosages[:, ::9] = np.nan
    expected = np.nan_to_num(dosages - np.nanmean(dosages, axis=1, keepdims=True))
    assert genotype_residuals(dosages, np.ones((200, 1)), link) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("link", LINKS)
def test_rare_variants_on_many_heavy_tailed_axes_stay_bounded(link):
    stream = np.random.default_rng(5)
    design = np.column_stack([np.ones(200), stream.standard_t(1.5, (200, 20))])
    block = stream.binomial(2, stream.uniform(0.005, 0.1, (60, 1)), (60, 200)).astype(np.int8)
    residuals = genotype_residuals(block, design, link)
    assert np.all(np.abs(residuals) <= 2)
    assert np.mean(residuals**2) < block.var(axis=1).mean()
    assert residuals.mean(axis=1) == pytest.approx(0, abs=0.02)
