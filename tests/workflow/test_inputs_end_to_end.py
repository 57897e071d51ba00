"""Untidy input through the whole analysis. How each is parsed is tested in io/ and cohort/."""

import gzip
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import snpgrove
from snpgrove.commands.cli import main
from snpgrove.genotypes.packed import narrowed
from snpgrove.genotypes.source import ArraySource
from tests.cohort.loading import genotypes
from tests.genotypes import writing

N_SAMPLES, N_VARIANTS, CAUSAL = 300, 60, 7
TESTS = ["A1_FREQ", "OBS_CT", "BETA", "SE", "P_TREND", "P_GENO"]
QUICK = {"structure": "none", "pairs": False, "threads": 1}

RNG = np.random.default_rng(0)
CALLS = RNG.binomial(2, RNG.uniform(0.2, 0.5, (N_VARIANTS, 1)), (N_VARIANTS, N_SAMPLES))
IIDS = writing.names(CALLS)
AGE = RNG.uniform(20, 70, N_SAMPLES).round(1)
Y = (CALLS[CAUSAL] + AGE / 50 + RNG.normal(size=N_SAMPLES)).round(4)
TABLE = pd.DataFrame({"y": Y, "age": AGE}, index=pd.Index(IIDS, name="IID"))
TRAIT = TABLE[["y"]]


def cohort(calls=CALLS, iids=IIDS, **labels):
    names = {"ids": [f"v{at}" for at in range(len(calls))], "pos": np.arange(len(calls)) + 1}
    return genotypes(iids, calls=calls, **names | labels)


def changed(*rows):
    """The calls, with some variants replaced."""
    calls = CALLS.copy()
    for variant, values in rows:
        calls[variant] = values
    return calls


def run(given=None, pheno=TRAIT, **keywords):
    return snpgrove.run(**(given or {"bfile": cohort()}), pheno=pheno, **QUICK | keywords)


def variants(given=None, pheno=TRAIT, name="y", **keywords):
    return run(given, pheno, **keywords)[name].variants


@pytest.fixture(scope="module")
def clean():
    table = variants()
    assert table["RANK"][CAUSAL] == 1
    return table


def test_rows_in_another_order_with_extra_and_absent_samples():
    extra = pd.DataFrame({"y": [9.0]}, index=pd.Index(["stranger"], name="IID"))
    shuffled = pd.concat([TRAIT[10:], extra]).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(variants(pheno=shuffled), variants(pheno=TRAIT[10:]))


def test_ids_are_text_and_a_spreadsheets_file_gives_the_clean_result(tmp_path, clean):
    iids = ["007", "7", "1e5", "100000", "NA", *IIDS[5:]]
    table = TRAIT.set_axis(pd.Index(iids, name="Line"))[::-1]
    text = "\ufeffField trial;\r\n\r\n" + table.to_csv(sep=";", decimal=",", lineterminator="\r\n")
    (tmp_path / "y.csv.gz").write_bytes(gzip.compress(text.rstrip().encode()))
    found = variants({"bfile": cohort(iids=iids)}, tmp_path / "y.csv.gz")
    pd.testing.assert_frame_equal(found, clean)


def test_a_headerless_file_with_other_family_ids(tmp_path, clean):
    path = writing.put(tmp_path / "y.phen", zip(range(N_SAMPLES), IIDS, Y, strict=True), " ")
    pd.testing.assert_frame_equal(variants(pheno=path, name="PHENO1"), clean)


def test_every_coding_of_cases_gives_one_result():
    cases = np.median(Y) < TRAIT
    codings = (cases * 1, cases + 1, cases.replace({True: "case", False: "control"}))
    first, *others = (variants(pheno=coding) for coding in codings)
    assert first["BETA"][CAUSAL] > 0
    for other in others:
        pd.testing.assert_frame_equal(other, first)


def test_minus_nine_is_missing():
    present = TRAIT.where(TRAIT < 3)
    pd.testing.assert_frame_equal(variants(pheno=present.fillna(-9)), variants(pheno=present))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("x1 1.5\nx2 2.5\n", "It has x1, x2; the genotypes have s0, s1"),
        ("s0 1.5\ns1 2\ns0 3\n", "s0 appears twice"),
        ("s0 1\ns1 1\ns2 1\n", "only one class"),
        ("s0 0\ns1 1\ns2 2\n", "--trait-type"),
        ("s0 -11\ns1 -9\ns2 2\n", "lies among"),
        ("s0 1.5\ns1 tall\ns2 2\n", "y.txt, row 3, column y holds 'tall'"),
        (None, "truncated"),
    ],
)
def test_a_fault_gives_one_message_status_2_and_no_file(tmp_path, rows, message):
    prefix = writing.write_bed(tmp_path, CALLS[:4].astype(float))["bfile"]
    (tmp_path / "y.txt").write_text(f"IID y\n{rows}")
    if rows is None:
        (tmp_path / "g.bed").write_bytes((tmp_path / "g.bed").read_bytes()[:-1])
    arguments = ["--bfile", prefix, "--pheno", tmp_path / "y.txt", "--out", tmp_path / "out/scan"]
    outcome = CliRunner().invoke(main, ["run", *map(str, arguments)])
    assert outcome.exit_code == 2
    assert message in outcome.output and "Traceback" not in outcome.output
    assert not [path for path in (tmp_path / "out").rglob("*") if path.is_file()]


def test_each_trait_gets_the_result_that_it_gets_alone():
    traits = pd.DataFrame({"a": TABLE["y"].where(AGE > 30), "b": -TABLE["y"].where(AGE < 60)})
    together = run(pheno=traits, pheno_name="b,a", structure="auto")
    for name in traits:
        alone = variants(pheno=traits[[name]], name=name, structure="auto")
        pd.testing.assert_frame_equal(together[name].variants, alone)


def test_covariates_in_other_units_and_redundant_ones(caplog):
    expected = variants(covar=TABLE[["age"]])
    other = pd.DataFrame({"days": TABLE["age"] * 365.25, "born": 2024 - TABLE["age"], "one": 1})
    pd.testing.assert_frame_equal(variants(covar=other), expected, rtol=1e-4)
    assert "born" in caplog.text and "one, which is constant" in caplog.text


def test_constant_and_explained_variants_are_skipped():
    only_in_the_absent = np.arange(N_SAMPLES) < 20
    calls = changed((0, 1), (1, only_in_the_absent))
    covariate = pd.DataFrame({"copy": 0.1 * calls[2] + 5}, index=IIDS)
    found = variants({"bfile": cohort(calls)}, TRAIT[20:], covar=covariate)
    assert found["ERRCODE"][:4].tolist() == ["CONSTANT", "CONSTANT", "EXPLAINED_BY_COVARIATES", "."]
    assert found[["P", "IMPORTANCE"]][:3].isna().all(axis=None)


def test_half_calls_are_missing_and_haploid_calls_count_twice(tmp_path):
    path = writing.write_vcf(tmp_path, CALLS.astype(float))["vcf"]
    lines = ["1\t70\thalf\tA\tG", "1\t71\thaploid\tA\tG", "1\t72\tboth\tA\tG,T"]
    cells = [
        ["./1"] + ["1/1", "0/0"] * 2 + ["1/1"] * 5,
        ["0", "1"] * 5,
        ["1/2"] + ["0/2", "0/0", "0/0"] * 3,
    ]
    with path.open("a") as file:
        for line, ten in zip(lines, cells, strict=True):
            file.write("\t".join([f"{line}\t.\t.\t.\tGT", *ten * 30]) + "\n")
    found = variants({"vcf": path})[N_VARIANTS:]
    assert found["OBS_CT"].tolist() == [270, 300, 300, 300]
    assert found["A1"].tolist() == ["G", "G", "G", "T"]
    np.testing.assert_allclose(found["A1_FREQ"], [7 / 9, 0.5, 0.05, 0.2])


def test_a_strong_variant_that_a_filter_drops_is_reported(tmp_path):
    calls = changed((CAUSAL, np.where(np.arange(N_SAMPLES) < 48, -1, CALLS[CAUSAL])))
    assert variants({"bfile": cohort(calls)})["RANK"][CAUSAL] == 1  # 16% missing
    found = variants({"bfile": cohort(calls)}, geno=0.1, out=tmp_path / "scan")
    assert found["ERRCODE"][CAUSAL] == "HIGH_MISSING"
    for name in ("scan.log", "scan.y.html"):
        assert f"v{CAUSAL}" in (tmp_path / name).read_text()


def test_repeated_ids_unsorted_positions_and_any_contigs(clean):
    chrom = np.array([*map(str, range(1, 30)), "scaffold_7"]).repeat(2)
    order = np.random.default_rng(1).permutation(N_VARIANTS)
    given = cohort(CALLS[order], ids=[".", "dup"] * 30, chrom=chrom[order], pos=order + 1)
    found = variants({"bfile": given})
    assert found["#CHROM"].tolist() == chrom.tolist()
    pd.testing.assert_frame_equal(found[TESTS], clean[TESTS], rtol=1e-5)


@pytest.mark.parametrize(("chrom", "adjusted"), [("X", True), ("23", True), ("1", False)])
def test_sex_is_adjusted_for_on_x_alone(chrom, adjusted):
    male = np.arange(N_SAMPLES) % 2 == 0
    # Males are never heterozygous, so that a trait that differs by sex fools the genotypic test.
    calls = np.vstack([CALLS, np.where(male, 2 * (CALLS[0] > 0), CALLS[0] > 0)])
    given = cohort(calls, chrom=["1"] * N_VARIANTS + [chrom])
    given = replace(given, samples=given.samples.assign(SEX=np.where(male, 1, 2)))
    found = variants({"bfile": given}, TRAIT.add(3 * male, axis=0), hwe=0)
    assert (found["P"].iloc[-1] > 0.001) == adjusted


@pytest.mark.parametrize("name", ["bed", "pgen", "vcf-bgzf", "bcf", "bgen-zlib", "eigenstrat"])
def test_every_format_with_a_map_gives_the_same_table(tmp_path, clean, name):
    found = variants(writing.WRITERS[name](tmp_path, CALLS.astype(float)))
    alleles = ["REF", "ALT", "A1"]
    pd.testing.assert_frame_equal(found.drop(columns=alleles), clean.drop(columns=alleles))


@pytest.mark.parametrize("name", ["vcf", "bgen-zstd", "raw", "mach"])
def test_dosages_are_used(tmp_path, name):
    dosages = (0.9 * CALLS + np.random.default_rng(2).uniform(0, 0.2, CALLS.shape)).round(3)
    given = replace(cohort(), source=ArraySource(narrowed(dosages.astype(np.float32))))
    found = variants(writing.WRITERS[name](tmp_path, dosages), out=tmp_path / "scan")
    pd.testing.assert_frame_equal(found[TESTS], variants({"bfile": given})[TESTS], atol=2e-3)
    np.testing.assert_allclose(found["A1_FREQ"], dosages.mean(axis=1) / 2, atol=1e-4)
    assert found["RANK"][CAUSAL] == 1
    assert ("DS field" in (tmp_path / "scan.log").read_text()) == (name == "vcf")


@pytest.mark.parametrize("subsets", ["auto", "off"])
def test_identical_variants_share_their_importance(subsets):
    given = {"bfile": cohort(changed((CAUSAL + 1, CALLS[CAUSAL])))}
    runs = [variants(given, seed=seed, subsets=subsets)["IMPORTANCE"] for seed in range(8)]
    first, second = np.sum(runs, axis=0)[CAUSAL : CAUSAL + 2]
    assert first / (first + second) == pytest.approx(0.5, abs=0.15)


def test_a_job_too_large_for_the_memory_is_refused_with_an_estimate():
    with pytest.raises(snpgrove.InputError, match=r"(?s)\d+ MiB.*--memory"):
        run(memory=1)


def test_hostile_names_stay_text_and_inside_the_prefix(tmp_path):
    ids = [f"v{at}" for at in range(N_VARIANTS)]
    ids[CAUSAL], ids[0] = "<b>x", "=1+1"
    traits = pd.DataFrame({"../x": Y, "<b>x": Y}, index=IIDS)
    out = tmp_path / "inner" / "scan"
    result = run({"bfile": cohort(ids=ids)}, traits, pheno_name=list(traits), out=out)
    assert result["../x"].variants["ID"].tolist() == ids
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert all(path.parent == out.parent and path.name.startswith("scan.") for path in written)
    pages = [path.read_text() for path in written if path.suffix == ".html"]
    assert len(pages) == 3 and all("<b>x" not in page and "&lt;b&gt;x" in page for page in pages)
    table = pd.read_csv(next(out.parent.glob("*.variants.tsv")), sep="\t")
    assert table["ID"][[0, CAUSAL]].tolist() == ["'=1+1", "<b>x"]
    assert list(json.loads((out.parent / "scan.json").read_text())["traits"]) == list(traits)


@pytest.mark.parametrize("name", ["hard.pgen", "hard.vcf.gz", "hard.bcf", "hard.raw"])
def test_one_real_cohort_in_each_format(public_data, name):
    folder = public_data / "formats" / "same_cohort"
    expected = variants({"bfile": folder / "hard"}, Y[:50], "PHENO1")
    flag = {"hard.pgen": "pfile", "hard.raw": "raw"}.get(name, "vcf")
    found = variants({flag: folder / name}, Y[:50], "PHENO1")
    if flag == "raw":  # no map, and it counts REF
        found = found.assign(A1_FREQ=1 - found["A1_FREQ"], BETA=-found["BETA"])
        found, expected = found[["ID", *TESTS]], expected[["ID", *TESTS]]
    pd.testing.assert_frame_equal(found, expected, rtol=1e-4, atol=1e-6)


def test_a_tetraploid_s_effects_and_classes_count_copies(tmp_path):
    rng = np.random.default_rng(0)
    copies = rng.binomial(4, 0.4, (500, 300))
    effects = 0.5 * copies[:, 10] + 1.5 * (copies[:, 110] > 0) + 1.5 * (copies[:, 210] > 1)
    trait = pd.DataFrame({"y": effects + 0.7 * rng.normal(size=500)})
    (result,) = snpgrove.run(numeric=copies, pheno=trait, pairs=False, out=tmp_path / "x").values()
    loci = result.loci.set_index("ID")
    modes = loci.loc[["10", "110", "210"], "MODE"].tolist()
    assert modes == ["additive", "dominant", "dominant-2"]
    lead = loci.loc["10"]
    assert abs(lead["BETA"] - 0.5) < 3 * lead["SE"] < 0.2
    assert [lead[f"N_{count}"] for count in range(5)] == np.bincount(copies[:, 10]).tolist()
    assert "The ploidy is 4" in (tmp_path / "x.log").read_text()
