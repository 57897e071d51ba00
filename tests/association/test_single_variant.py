"""The score tests against regressions, exact tails and PLINK 2."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import snpgrove
from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.association.scores import score_block
from snpgrove.association.screen import MODES, PASSING_SHARE, screen
from snpgrove.association.single_variant import single_variant_tests
from snpgrove.null.codings import adjusted_codings
from tests.small_cohorts import null_model, strangers


def scores_of(block, values, **keywords):
    calls = strangers(np.random.default_rng(0), len(values), 40)
    model = null_model(calls, values, structure="none", **keywords).local(0)
    return score_block(block, model)


@pytest.mark.parametrize("dosages", [False, True])
def test_codings_are_residuals_with_missing_values_at_the_mean(dosages):
    rng = np.random.default_rng(1)
    covariates = rng.normal(size=(70, 2))
    values = rng.uniform(0, 2, (9, 70)) if dosages else strangers(rng, 70, 9).astype(float)
    values[rng.random(values.shape) < 0.1] = np.nan
    block = values.astype(np.float32) if dosages else np.nan_to_num(values, nan=-1).astype(np.int8)
    found = adjusted_codings(block, Adjustment.for_covariates(np.hstack([covariates] * 2)))
    for coding, plain in zip(found, (values, 1 - np.abs(values - 1)), strict=True):
        for row, column in zip(coding, plain, strict=True):
            filled = np.nan_to_num(column, nan=np.nanmean(column))
            expected = sm.OLS(filled, sm.add_constant(covariates)).fit().resid
            np.testing.assert_allclose(row, expected, atol=1e-5)


def test_a_normal_trait_gets_the_t_and_f_tests():
    rng = np.random.default_rng(2)
    block, covariates = strangers(rng, 900, 12, least=0.3), rng.normal(size=(900, 2))
    values = 0.2 * block[0] + 0.3 * (block[1] == 1) + covariates[:, 0] + rng.normal(size=900)
    found = single_variant_tests(scores_of(block, values, covar=covariates), textbook=False)
    null = sm.OLS(values, sm.add_constant(covariates)).fit()
    for row, calls in enumerate(block):
        additive = sm.OLS(values, np.column_stack([null.model.exog, calls])).fit()
        both = sm.OLS(values, np.column_stack([null.model.exog, calls, calls == 1])).fit()
        assert found["beta"][row] == pytest.approx(additive.params[-1], abs=1e-6)
        assert found["standard_error"][row] == pytest.approx(additive.bse[-1], rel=1e-5)
        expected = np.log([additive.pvalues[-1], both.compare_f_test(null)[1]])
        assert [found["log_p_trend"][row], found["log_p_genotypic"][row]] == pytest.approx(
            expected, rel=0.02, abs=0.002
        )


def test_a_binary_trait_gets_the_armitage_test_and_log_odds():
    rng = np.random.default_rng(3)
    block = strangers(rng, 2000, 5, least=0.3)
    values = (rng.random(2000) < 0.4 + 0.05 * block[0]) * 1
    found = single_variant_tests(scores_of(block, values), textbook=True)
    for row, calls in enumerate(block):
        armitage = 2000 * np.corrcoef(calls, values)[0, 1] ** 2
        assert found["log_p_trend"][row] == pytest.approx(stats.chi2.logsf(armitage, 1), rel=1e-3)
        logistic = sm.Logit(values, sm.add_constant(calls)).fit(disp=False)
        assert found["beta"][row] == pytest.approx(logistic.params[1], abs=0.005)
        assert found["standard_error"][row] == pytest.approx(logistic.bse[1], rel=0.02)


@pytest.mark.parametrize("cases", [4, 6, 9])
def test_rare_carriers_among_few_cases_get_nearly_the_exact_tail(cases):
    values = (np.arange(5000) < 100) * 1
    block = np.zeros((1, 5000), np.int8)
    block[0, 100 - cases : 150 - cases] = 1
    found = np.exp(single_variant_tests(scores_of(block, values), False)["log_p_trend"][0])
    more, as_many = stats.hypergeom.sf([cases, cases - 1], 5000, 100, 50)
    assert more < found < 2 * as_many


def test_a_lone_homozygous_case_is_not_a_hit():
    rng = np.random.default_rng(4)
    covariates = rng.normal(size=(2500, 3))
    values = (rng.random(2500) < 0.012 * np.exp(covariates[:, 0])) * 1
    cases = np.flatnonzero(values)
    block = (rng.random((len(cases), 2500)) < 0.02).astype(np.int8)
    block[np.arange(len(cases)), cases] = 2
    found = single_variant_tests(scores_of(block, values, covar=covariates), False)
    assert np.exp(found["log_p_genotypic"].min()) > 1e-5


@pytest.mark.parametrize("skewed", [False, True])
def test_null_variants_have_uniform_tails(skewed):
    rng = np.random.default_rng(5)
    values = rng.lognormal(size=500) if skewed else rng.normal(size=500)
    scores = scores_of(strangers(rng, 500, 20_000, least=0.02), values)
    found, screened = single_variant_tests(scores, False), screen(scores)
    for name in ("log_p_trend", "log_p_genotypic"):
        assert 0.004 < np.mean(found[name] < np.log(0.01)) < 0.013
        assert np.sum(found[name] < np.log(1e-4)) <= 7  # 2 are expected
    assert 0.6 < np.mean(screened["entry_gain"] > 0) / PASSING_SHARE < 1.15


def test_the_screen_names_the_mode_of_inheritance():
    rng = np.random.default_rng(6)
    block = rng.binomial(2, 0.4, (4, 3000)).astype(np.int8)
    codes = {"dominant": block[0] > 0, "additive": block[1], "recessive": block[2] == 2}
    codes["overdominant"] = block[3] == 1
    screened = screen(scores_of(block, 0.6 * sum(codes.values()) + rng.normal(size=3000)))
    assert [MODES[split] for split in screened["split"]] == list(codes)
    assert screened["entry_gain"].min() > 50


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
def test_effects_match_plink(public_data, tmp_path):
    folder = public_data / "cohorts" / "kg2504_hipster"
    files = {"bfile": folder / "kg2504_hipster", "pheno": folder / "pheno.tsv"}
    files["covar"] = folder / "pcs.tsv"
    flags = [word for name, path in files.items() for word in (f"--{name}", path)]
    model = ["--pheno-name", "hipster_score", "--glm", "hide-covar", "omit-ref"]
    subprocess.run(
        ["plink2", *flags, *model, "--out", tmp_path / "p"], check=True, capture_output=True
    )
    expected = pd.read_csv(tmp_path / "p.hipster_score.glm.linear", sep="\t")
    result = snpgrove.run(**files, pheno_name="hipster_score", structure="none", pairs=False)
    both = result["hipster_score"].variants.dropna(subset="P").merge(expected, on=["ID", "POS"])
    both = both[both["OBS_CT_x"] == 2504]
    assert len(both) > 2000
    np.testing.assert_allclose(both["BETA_x"], both["BETA_y"], rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(both["SE_x"], both["SE_y"], rtol=1e-4)


def test_a_large_effect_among_rare_cases_gets_the_logistic_estimate():
    rng = np.random.default_rng(7)
    block, age = rng.binomial(2, [[0.02], [0.1]], (2, 5000)).astype(np.int8), rng.normal(size=5000)
    values = (rng.logistic(size=5000) < -4.2 + [1.7, 0.8] @ block + 0.5 * age) * 1
    found = single_variant_tests(scores_of(block, values, covar=age[:, None]), False)
    for row, calls in enumerate(block):
        logistic = sm.Logit(values, sm.add_constant(np.column_stack([age, calls]))).fit(disp=False)
        assert found["beta"][row] == pytest.approx(logistic.params[2], rel=0.04)
        assert found["standard_error"][row] == pytest.approx(logistic.bse[2], rel=0.04)
