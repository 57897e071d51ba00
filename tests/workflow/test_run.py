"""`snpgrove.run` from end to end."""

import json

import numpy as np
import pandas as pd
import pytest

import snpgrove
from tests.small_cohorts import genotypes, strangers

N_SAMPLES = 600


@pytest.fixture(scope="module")
def cohort():
    """v10 has a large effect, v11 copies it, v150 is recessive, and v390 is constant."""
    rng = np.random.default_rng(1)
    calls = strangers(rng, N_SAMPLES, 400, least=0.3)
    calls[11], calls[390] = calls[10], 0
    return calls, 1.5 * calls[10] + 1.3 * (calls[150] == 2) + rng.normal(size=N_SAMPLES)


def run(calls, values, **options):
    options = {"bfile": genotypes(calls), "pairs": False, "threads": 1} | options
    return snpgrove.run(pheno=pd.DataFrame({"y": values}), **options)["y"]


def best(result, count):
    return set(result.shortlist(count))


def test_the_default_run_finds_and_describes_the_loci(cohort):
    calls, values = cohort
    result = run(calls, values)
    assert result.loci[["ID", "N_VARIANTS", "MODE", "INDEPENDENT"]].to_numpy().tolist() == [
        ["v10", 2, "additive", "Y"],
        ["v150", 1, "recessive", "Y"],
    ]
    assert result.loci["MEAN_2"][1] == pytest.approx(values[calls[150] == 2].mean())
    assert best(result, 3) == {"v10", "v11", "v150"}
    assert result.variants["P_TREES"][150] < 1e-6
    assert result.variants["ERRCODE"][390] == "CONSTANT"
    assert result.variants.loc[390, ["P", "RANK", "BETA"]].isna().all()
    assert result.record["negative_control"]["passed"]


def test_a_variant_that_only_tags_two_stronger_loci_gets_no_row():
    rng = np.random.default_rng(2)
    calls = strangers(rng, 3000, 200, least=0.4)
    calls[30] = np.where(
        rng.random(3000) < 0.5,
        calls[[5, 10, 15], :].T[np.arange(3000), rng.integers(3, size=3000)],
        calls[30],
    )
    values = calls[[5, 10, 15]].sum(axis=0) + rng.normal(size=3000)
    loci = run(calls, values, structure="none").loci.set_index("ID")
    assert set(loci.index) == {"v5", "v10", "v15"}


def test_threads_and_companion_traits_do_not_change_a_result(cohort, tmp_path):
    calls, values = cohort
    other = np.where(np.arange(N_SAMPLES) % 5 == 0, np.nan, values[::-1])
    options = {"bfile": genotypes(calls), "pheno": pd.DataFrame({"y": values, "z": other})}
    snpgrove.run(**options, pheno_name="y", threads=1, out=tmp_path / "a", shortlist=2)
    snpgrove.run(**options, pheno_name="z,y", threads=2, out=tmp_path / "b")
    for kind in ("variants", "loci", "pairs"):
        assert (tmp_path / f"a.y.{kind}.tsv").read_bytes() == (
            tmp_path / f"b.y.{kind}.tsv"
        ).read_bytes()
    assert set((tmp_path / "a.y.shortlist.txt").read_text().split()) == {"v10", "v11"}
    assert json.loads((tmp_path / "b.json").read_text())["traits"]["z"]["samples"] == 480


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "zhao2012", "trees": 100},
        {"preset": "zhao2012", "trees": 100, "adjust": "trait"},
        {"preset": "walters2012", "trees": 200, "shrinkage": 0.01, "subsets": 12},
        {"preset": "walters2012", "model": "rf", "trees": 30, "subsets": 12},
        {"maf_correction": "none", "structure": "mixed", "trees": 30, "subsets": 12},
        {"model": "rf", "trees": 20},
        {"genotype_link": "ordinal", "pcs": 2},
        {"bag_fraction": 0.5, "splits": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("binary", [False, True])
def test_each_model_ranks_the_large_locus_first(cohort, options, binary):
    calls, values = cohort
    result = run(calls, (values > np.median(values)) * 1 if binary else values, **options)
    assert best(result, 1) in ({"v10"}, {"v11"})
    has_decoys = not {"preset", "maf_correction"} & set(options)
    assert result.variants["P_TREES"].notna().any() == has_decoys


def test_traits_that_lack_different_samples_may_come_in_any_order(cohort, tmp_path):
    calls, values = cohort
    traits = pd.DataFrame({"a": values, "b": np.append(values[1:], np.nan), "c": -values})
    options = {"structure": "mixed", "pairs": False, "out": tmp_path / "scan"}
    result = snpgrove.run(bfile=genotypes(calls), pheno=traits, pheno_name="a,b,c", **options)
    assert list(result) == list(result.record["traits"]) == ["a", "b", "c"]
    np.testing.assert_allclose(result["a"].variants["BETA"], -result["c"].variants["BETA"])


def test_a_predictor_competes_and_a_covariate_is_adjusted_away(cohort):
    calls, values = cohort
    covar = pd.DataFrame({"copy": calls[10] * 1.0})
    adjusted = run(calls, values, covar=covar)
    assert adjusted.variants["ERRCODE"][10] == "EXPLAINED_BY_COVARIATES"
    assert adjusted.loci["ID"].tolist() == ["v150"]
    competing = run(calls, values, covar=covar, predictor="copy", structure="mixed")
    assert competing.record["predictor_importances"]["copy"] > 50
    assert competing.variants["ERRCODE"][10] == "."


def test_a_filtered_strong_variant_is_reported(cohort, caplog):
    calls, values = cohort
    calls = calls.copy()
    calls[10:12, :200] = -1
    assert run(calls, values, geno=0.2).variants["ERRCODE"][10] == "HIGH_MISSING"
    assert "skipped strongly associated variants (2)" in caplog.text


def test_sex_is_adjusted_for_on_x():
    rng = np.random.default_rng(3)
    calls, sex = strangers(rng, N_SAMPLES, 200), rng.integers(1, 3, N_SAMPLES)
    calls[199] = rng.binomial(2, 0.25 * sex)
    values = 2.0 * sex + rng.normal(size=N_SAMPLES)
    for last, hits in (("X", 0), ("23", 1)):
        source = genotypes(calls, ("1", "2", "3", last), sex)
        assert len(run(calls, values, bfile=source).loci) == hits


def test_a_categorical_trait_has_a_result_for_each_class_and_one_overall(cohort):
    calls, values = cohort
    labels = pd.DataFrame({"y": pd.qcut(values, 3, labels=["low", "mid", "high"]).astype(str)})
    result = snpgrove.run(
        bfile=genotypes(calls), pheno=labels, trait_type="categorical", pairs=False
    )
    assert set(result) == {"y", "y.low", "y.mid", "y.high"}
    assert best(result["y"], 2) == {"v10", "v11"}
    smallest = min(result[f"y.{name}"].variants["P"][10] for name in ("low", "mid", "high"))
    assert result["y"].variants["P"][10] == pytest.approx(3 * smallest)


def test_one_variant_is_enough(cohort):
    calls, values = cohort
    assert run(calls[10:11], values).loci["ID"].tolist() == ["v0"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extract": ["v390"]}, "No variant is usable"),
        ({"maf": 0.5}, "No variant is usable"),
        ({"trait_link": "logit"}, "needs a binary trait"),
        ({"model": "rf", "cutoff": "0.3,0.7"}, "need classification trees"),
    ],
)
def test_an_impossible_run_says_why(cohort, options, message):
    with pytest.raises(snpgrove.InputError, match=message):
        run(*cohort, **options)


def test_a_covariate_that_restates_the_trait_is_refused(cohort):
    calls, values = cohort
    with pytest.raises(snpgrove.InputError, match="explain all of trait y"):
        run(calls, (values > 2) * 1, covar=pd.DataFrame({"same": values + (values > 2)}))


def test_inbreeding_does_not_pass_for_dominance():
    rng = np.random.default_rng(4)
    calls, is_inbred = strangers(rng, N_SAMPLES, 1000, least=0.3), np.arange(N_SAMPLES) < 150
    made_homozygous = is_inbred & (calls == 1) & (rng.random(calls.shape) < 0.5)
    calls[made_homozygous] = 2 * rng.integers(2, size=made_homozygous.sum())
    values = rng.normal(size=N_SAMPLES) - 2.0 * is_inbred
    assert (run(calls, values, structure="pca").variants["P_GENO"] < 0.01).mean() > 0.1
    corrected = run(calls, values)
    assert corrected.record["heterozygosity_covariate"]
    assert (corrected.variants["P_GENO"] < 0.01).mean() < 0.025


@pytest.mark.parametrize("name", ["X", "23"])
def test_haploid_males_do_not_make_hits_when_sex_is_not_recorded(name):
    rng = np.random.default_rng(5)
    calls, is_male = strangers(rng, N_SAMPLES, 400, least=0.3), rng.random(N_SAMPLES) < 0.5
    calls[300:, is_male] = 2 * rng.binomial(1, calls[300:, is_male] / 2)
    values = 2.0 * is_male + rng.normal(size=N_SAMPLES)
    variants = run(calls, values, bfile=genotypes(calls, ("1", "2", "3", name))).variants
    assert variants["P"][300:].min() > 1e-4


def test_a_class_that_ancestry_explains_has_no_locus():
    rng = np.random.default_rng(6)
    calls = np.hstack([strangers(rng, 100, 400), strangers(rng, 200, 400)])
    labels = pd.DataFrame({"y": ["far"] * 100 + ["left", "right"] * 100})
    result = snpgrove.run(bfile=genotypes(calls), pheno=labels, trait_type="categorical")
    assert set(result) == {"y", "y.far", "y.left", "y.right"}
    assert result["y.far"].loci.empty


def test_a_small_scan_still_has_a_control_and_resolves_its_trees(cohort):
    result = run(*cohort, extract=["v10", "v300"])
    assert result.record["negative_control"]["passed"] is not None
    assert result.variants["P_TREES"][0] < 1e-10


def test_small_chromosomes_are_not_favoured_when_each_has_its_own_outcome():
    rng = np.random.default_rng(7)
    calls = strangers(rng, 300, 1000)
    source = genotypes(calls, tuple("1111222233334444" + "5678"))
    options = {"structure": "mixed", "maf_correction": "none", "subsets": "off", "trees": 100}
    variants = run(calls, rng.normal(size=300), bfile=source, **options).variants
    assert variants["IMPORTANCE"][800:].mean() < 1.3 * variants["IMPORTANCE"][:800].mean()


def test_a_shortlist_of_unnamed_variants_can_be_extracted(cohort):
    source = genotypes(cohort[0])
    source.variants["ID"] = "."
    names = run(*cohort, bfile=source).shortlist(2)
    assert sorted(names) == ["1:11000000:A:C", "1:12000000:A:C"]
    assert run(*cohort, bfile=source, extract=names).variants["POS"].tolist() == [11e6, 12e6]


def test_files_left_by_another_run_are_kept_and_named(cohort, tmp_path, caplog):
    run(*cohort, out=tmp_path / "scan", shortlist=2)
    assert "another run" not in caplog.text
    run(*cohort, out=tmp_path / "scan", seed=2)
    assert "scan.y.shortlist.txt came from another run" in (tmp_path / "scan.log").read_text()
    assert (tmp_path / "scan.y.shortlist.txt").exists()


def test_four_samples_give_a_result(cohort, tmp_path):
    calls, values = cohort
    assert run(calls[:, :4].copy(), values[:4], out=tmp_path / "scan").loci.empty


@pytest.mark.parametrize("model", ["gbm", "rf"])
def test_the_trees_alone_make_a_moderate_locus_significant(cohort, model):
    calls, _ = cohort
    values = 0.45 * calls[200] + np.random.default_rng(9).normal(size=N_SAMPLES)
    result = run(calls, values, model=model)
    assert result.variants["P_TREES"][200] < result.record["threshold"] / 100
