"""Ordinary data that must give no false locus, and lose no true one."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import snpgrove
from snpgrove.association.scores import score_block
from tests.small_cohorts import (
    cross,
    genotypes,
    null_model,
    strangers,
    trend_chi_squares,
    two_populations,
)


def run(calls, values, source=None, **options):
    source = source or genotypes(calls)
    return snpgrove.run(bfile=source, pheno=pd.DataFrame({"y": values}), pairs=False, **options)[
        "y"
    ]


def chi_squares(block, null):
    return score_block(block, null.local(0)).chi_squares(np.tile([1.0, 0], (len(block), 1)))


@pytest.mark.parametrize("size", [400, 900])
def test_an_environment_that_follows_ancestry_is_corrected(size):
    rng = np.random.default_rng(1)
    calls, is_first = two_populations(rng, size, 6000)
    null = null_model(calls, 2.0 * is_first + rng.normal(size=size))
    differentiated = rng.binomial(2, np.where(is_first, 0.9, 0.1), (300, size)).astype(np.int8)
    assert chi_squares(differentiated, null).mean() < 1.4
    assert null.fit.components.share < 0.3


def test_a_disease_of_one_population_does_not_inflate_variants_private_to_either():
    rng = np.random.default_rng(2)
    calls, is_at_risk = two_populations(rng, 800, 6000)
    null = null_model(calls, 1 * (is_at_risk & (rng.random(800) < 0.4)))
    for carriers in (is_at_risk, ~is_at_risk):
        assert chi_squares(strangers(rng, 800, 500) * carriers, null).mean() < 1.25


def test_a_disease_of_admixed_lines_does_not_inflate_differentiated_variants():
    rng = np.random.default_rng(11)
    shares = np.eye(3)[np.arange(300) % 3]
    shares[:45] = 0.4 * shares[:45] + 0.6 * rng.dirichlet([0.3] * 3, 45)
    frequencies = rng.beta(0.3, 0.3, (1600, 3)) @ shares.T
    calls = 2 * (rng.random((1600, 300)) < frequencies).astype(np.int8)
    block, guarded, unguarded = 2 * (rng.random((500, 300)) < shares[:, 2]).astype(np.int8), [], []
    for _ in range(6):
        null = null_model(calls, 1 * (np.arange(300) < 45) * (rng.random(300) < 0.5))
        scores = score_block(block, null.local(0))
        guarded.append(chi_squares(block, null))
        unguarded.append(scores.values[:, 0] ** 2 / scores.information / scores.model.dispersion)
    assert np.mean(guarded) < 1.5 < 3 < np.mean(unguarded)


def test_missing_calls_give_the_regression_on_the_called_samples():
    rng = np.random.default_rng(3)
    calls, covariates = strangers(rng, 300, 20), rng.normal(size=(300, 2))
    calls[0] = rng.binomial(2, np.where(covariates[:, 0] > 0, 0.8, 0.2))
    values, called = calls[0] + covariates[:, 0] + rng.normal(size=300), covariates[:, 1] < 0.5
    expected = sm.OLS(values, sm.add_constant(np.column_stack([covariates, calls[0]])))
    expected = sm.OLS(expected.endog[called], expected.exog[called]).fit()
    calls[0, ~called] = -1
    found = run(calls, values, covar=covariates, structure="none", hwe=0).variants
    assert found["BETA"][0] == pytest.approx(expected.params[-1], rel=2e-3)


@pytest.mark.parametrize("size", [500, 1200])
def test_calls_missing_by_ancestry_and_status_make_no_hit(size):
    rng = np.random.default_rng(4)
    calls, is_first = two_populations(rng, size, 6000)
    is_case = rng.random(size) < 0.5
    block = rng.binomial(2, np.where(is_first, 0.9, 0.1), (200, size)).astype(np.int8)
    block[:, is_case & is_first] = -1
    assert chi_squares(block, null_model(calls, 1 * is_case)).mean() < 1.4


def test_a_binary_trait_stays_calibrated_with_many_covariates():
    rng = np.random.default_rng(5)
    calls, covariates = strangers(rng, 300, 2000), rng.normal(size=(300, 100))
    null = null_model(calls, rng.integers(2, size=300), covar=covariates)
    assert trend_chi_squares(null, np.arange(2000)).mean() == pytest.approx(1, abs=0.1)
    assert len(null.fit.background.model.loci) == 0


@pytest.mark.parametrize("structure", ["auto", "pca"])
def test_a_variant_that_separates_the_classes_leads_with_a_finite_effect(structure):
    rng = np.random.default_rng(6)
    calls, is_first = two_populations(rng, 400, 800)
    calls[300] = 2 * (is_first ^ (rng.random(400) < 0.05))
    lead = run(calls, calls[300] // 2, structure=structure).loci.iloc[0]
    assert lead["ID"] == "v300"
    assert 1.5 < lead["BETA"] < 15


def test_log_odds_on_x_allow_for_a_risk_that_differs_by_sex():
    rng = np.random.default_rng(7)
    calls, is_male = strangers(rng, 4000, 400, least=0.3), np.arange(4000) % 2 == 0
    calls[300:, is_male] = 2 * rng.binomial(1, calls[300:, is_male] / 2)
    log_odds = np.where(is_male, -3.2, -0.5) + 0.5 * (calls[350] - calls[350].mean())
    values = 1 * (rng.logistic(size=4000) < log_odds)
    found = run(calls, values, genotypes(calls, list("123X"), 2 - is_male)).variants
    design = sm.add_constant(np.column_stack([is_male, calls[350]]))
    expected = sm.Logit(values, design).fit(disp=False).params[-1]
    assert found["BETA"][350] == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize("structure", ["auto", "pca"])
@pytest.mark.parametrize("kind", ["a megabase", "a cross's chromosome"])
def test_a_single_region_does_not_supply_the_axes_or_kinship_that_test_it(kind, structure):
    rng = np.random.default_rng(8)
    calls = cross(rng, 400, 1, 200, morgans=0.5)
    values = 0.6 * calls[100] + rng.normal(size=400)
    source = genotypes(calls, ["1"])
    if kind == "a megabase":
        source.variants["POS"] = np.sort(rng.choice(10**6, 200, replace=False))
    found, plain = (run(calls, values, source, structure=name) for name in (structure, "none"))
    assert np.log(found.variants["P"][100]) < 0.85 * np.log(plain.variants["P"][100])


@pytest.mark.parametrize("binary", [False, True])
def test_the_control_passes_in_a_cross_whose_axes_are_all_ld(binary):
    rng = np.random.default_rng(9)
    calls, values = cross(rng, 1500, 8, 100), rng.normal(size=1500)
    result = run(
        calls, 1 * (values > 0.5) if binary else values, genotypes(calls, list("12345678"))
    )
    assert result.record["negative_control"]["passed"]
