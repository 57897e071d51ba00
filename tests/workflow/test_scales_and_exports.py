"""--condition, --transform and --sumstats."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_ndtr
from scipy.stats import norm, rankdata

import snpgrove
from tests.signals.crosses import intercross
from tests.small_cohorts import genotypes, null_model, strangers

QUICK = {"structure": "none", "pairs": False, "threads": 1}


def test_a_conditioned_locus_leaves_no_signal_no_pair_and_no_failed_control():
    rng = np.random.default_rng(0)
    calls = intercross(rng, 500, length=200, crossover=0.15)
    values = 3.0 * (calls[20] == 2) + 0.7 * calls[250] + rng.normal(size=500)
    calls[20, :30] = -1
    options = {"condition": "v20", "p_threshold": 1e-5, "threads": 1}
    (result,) = snpgrove.run(bfile=genotypes(calls), pheno=values, **options).values()
    assert result.loci["#CHROM"].tolist() == ["2"]
    assert result.variants["ERRCODE"][20] == "EXPLAINED_BY_COVARIATES"
    assert result.record["samples"] == 470
    assert result.pairs.empty and result.record["negative_control"]["passed"]
    assert "v20" in result.methods()


def test_an_unknown_condition_is_refused():
    calls = strangers(np.random.default_rng(1), 50, 20)
    with pytest.raises(snpgrove.InputError, match="--condition rs1 names 0"):
        null_model(calls, np.arange(50.0), condition="v1,rs1")


def test_transforms_change_quantitative_traits_alone():
    rng = np.random.default_rng(2)
    calls, values = strangers(rng, 60, 20), np.round(rng.lognormal(size=60), 1) + 0.1

    def analysed(values, transform):
        return null_model(calls, values, transform=transform, structure="none").trait.values

    np.testing.assert_allclose(analysed(values, "log"), np.log(values))
    quantiles = norm.ppf((rankdata(values) - 0.5) / 60)
    np.testing.assert_allclose(analysed(values, "rank-normal"), quantiles)
    assert set(analysed(1 * (values > 1), "log")) == {0, 1}
    with pytest.raises(snpgrove.InputError, match="--transform rank-normal"):
        analysed(values - 1, "log")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    rng, out = np.random.default_rng(3), tmp_path_factory.mktemp("sumstats") / "a"
    calls = strangers(rng, 2000, 120, least=0.02)
    calls[7], calls[10] = 0, rng.binomial(2, 0.04, 2000)
    noise = rng.normal(size=2000)
    traits = {"skewed": np.exp(0.4 * calls[5] + noise), "huge": 30.0 * calls[10] + noise}
    traits |= {"shifted": traits["skewed"] - 2, "ill": 1 * (noise + calls[5] > 1.5)}
    cohort, pheno = genotypes(calls, ("1", "chr2", "MT")), pd.DataFrame(traits)
    options = {"pheno_name": "all", "sumstats": True, "out": out} | QUICK
    return out, snpgrove.run(bfile=cohort, pheno=pheno, **options)


def test_only_a_skewed_residual_gets_a_hint(exported):
    hints = {name: trait.record["suggested_transform"] for name, trait in exported[1].items()}
    assert hints == {"skewed": "log", "huge": None, "shifted": "rank-normal", "ill": None}
    assert "--transform" in repr(exported[1]["skewed"])


@pytest.mark.parametrize("name", ["skewed", "huge", "ill"])
def test_effect_error_and_p_value_agree_in_the_export(exported, name):
    out, result = exported
    table = pd.read_table(f"{out}.{name}.ssf.tsv.gz", dtype={"p_value": str})
    tested = result[name].variants.dropna(subset="P")
    assert table["marker"].tolist() == tested["ID"].tolist() and "v7" not in set(table["marker"])
    assert set(table["chromosome"]) == {1, 2, 25}
    mantissas, _, exponents = table["p_value"].str.partition("e").replace("", "0").to_numpy().T
    log_p = np.log(mantissas.astype(float)) + np.log(10) * exponents.astype(float)
    implied = np.log(2) + log_ndtr(-np.abs(table["beta"] / table["standard_error"]))
    np.testing.assert_allclose(implied, log_p, rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(np.maximum(np.exp(log_p), 1e-300), tested["P_TREND"], rtol=1e-4)
    median = np.median((table["beta"] / table["standard_error"]) ** 2)
    assert result[name].record["genomic_inflation"] == pytest.approx(median / 0.45494, rel=1e-3)


def test_the_metadata_describes_its_file(exported):
    path = exported[0].with_name("a.ill.ssf.tsv.gz")
    lines = path.with_name(f"{path.name}-meta.yaml").read_text().splitlines()
    entries = dict(line.split(": ", 1) for line in lines)
    assert json.loads(entries["data_file_md5sum"]) == hashlib.md5(path.read_bytes()).hexdigest()
    assert json.loads(entries["samples"])[0]["case_count"] == exported[1]["ill"].record["cases"]
