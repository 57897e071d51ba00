"""Files written by other programs, against those programs' own values."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from snpgrove import InputError
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.labels import VARIANT_COLUMNS
from snpgrove.genotypes.opening import open_genotypes
from snpgrove.option_checks import check_options
from tests.cohort.loading import load
from tests.genotypes.writing import read

needs_plink2 = pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is absent")
needs_bcftools = pytest.mark.skipif(not shutil.which("bcftools"), reason="bcftools is absent")
FLAGS = {".bed": "bfile", ".pgen": "pfile", ".bgen": "bgen", ".raw": "raw"}


@pytest.fixture
def formats(public_data):
    return public_data / "formats"


def read_file(folder, path, **keywords):
    flag = next((FLAGS[suffix] for suffix in path.suffixes if suffix in FLAGS), "vcf")
    return read(folder, **{flag: path}, **keywords)


def exported(path):
    return pd.read_csv(path, sep=r"\s+").iloc[:, 6:].to_numpy(float).T


@pytest.mark.parametrize(
    ("name", "precision"),
    [
        *((f"hard.{suffix}", 0) for suffix in ("bed", "pgen", "vcf.gz", "bcf")),
        *((f"dosage.{suffix}", 6e-4) for suffix in ("pgen", "vcf.gz", "bcf")),
        ("dosage_v13.bgen", 6e-4),
        ("dosage_v12_8bit.bgen", 2 / 255),
    ],
)
def test_one_cohort_in_every_format(tmp_path, formats, name, precision):
    folder = formats / "same_cohort"
    cohort, found = read_file(tmp_path, folder / name)
    expected = 2 - exported(folder / ("dosage.raw" if precision else "hard.raw"))
    np.testing.assert_allclose(found, expected, atol=precision)
    assert cohort.variants[VARIANT_COLUMNS].equals(
        read_file(tmp_path, folder / "hard.bed")[0].variants
    )


@needs_plink2
@pytest.mark.parametrize("name", ["hard", "dosage"])
def test_frequencies_are_those_of_plink2(tmp_path, formats, name):
    prefix = formats / "same_cohort" / name
    arguments = ["--pfile", prefix, *["vzs"] * (name == "dosage"), "--freq", "--memory", "640"]
    subprocess.run(["plink2", *arguments], cwd=tmp_path, check=True, capture_output=True)
    expected = pd.read_csv(tmp_path / "plink2.afreq", sep="\t")["ALT_FREQS"]
    found = np.nanmean(read(tmp_path, vcf=f"{prefix}.vcf.gz")[1].astype(float), axis=1) / 2
    np.testing.assert_allclose(found, expected, atol=1e-6)


def obvious_dosage(cell, allele, alts):
    if cell.get("DS", ".") != "." and cell["DS"].count(",") == alts.count(","):
        return float(cell["DS"].split(",")[allele - 1])
    if "HDS" in cell:
        return sum(map(float, cell["HDS"].split(",")))
    if set(cell.get("DP", "") + cell.get("AD", "")) - set(".,") == {"0"}:
        return np.nan
    calls = cell.get("GT", ".").replace("|", "/").split("/")
    return np.nan if "." in calls else 2 * calls.count(str(allele)) / len(calls)


@needs_bcftools
def test_every_vcf_and_bcf_is_read_as_bcftools_prints_it(tmp_path, formats, n_samples=20):
    paths = [p for p in sorted(formats.glob("[vb]cf/**/*.[vb]cf*")) if p.suffix != ".tbi"]
    compared = 0
    for path in paths:
        try:
            cohort, found = read(tmp_path, vcf=path)
        except InputError as error:
            assert any(f"has no {x}" in str(error) for x in ("samples", "variants", "genotypes"))
            continue
        view = ["bcftools", "view", "-H", str(path).replace(".bz2", ".gz")]
        expected = {}
        for line in subprocess.run(view, capture_output=True, text=True).stdout.splitlines():
            row = line.split("\t", 9 + n_samples)[: 9 + n_samples]
            cells = [
                dict(zip(row[8].split(":"), cell.split(":"), strict=False)) for cell in row[9:]
            ]
            for allele, alt in enumerate(row[4].split(","), 1):
                dosages = [obvious_dosage(cell, allele, row[4]) for cell in cells]
                expected.setdefault((row[0], int(row[1]), row[2], row[3], alt), []).append(dosages)
        rows = [
            expected[tuple(variant)].pop(0)
            for variant in cohort.variants[VARIANT_COLUMNS].to_numpy().tolist()
        ]
        assert not any(expected.values()), path
        np.testing.assert_allclose(found[:, :n_samples], rows, atol=1.1e-3, err_msg=str(path))
        compared += 1
    assert compared > 50


@needs_plink2
@pytest.mark.parametrize("name", ["all_ploidy", "chr21_phase3_start", "mt_mixed_phase"])
def test_multiallelic_pgen_matches_its_vcf(tmp_path, formats, name):
    prefix = formats / "pgen" / "plink-ng" / name
    arguments = ["--pfile", prefix, "vzs", "--export", "vcf", "--memory", "640"]
    subprocess.run(["plink2", *arguments], cwd=tmp_path, check=True, capture_output=True)
    # As read: a cohort would go on to use the sexes, which only the .psam gives.
    options = check_options(pfile=prefix, vcf=tmp_path / "plink2.vcf")
    (_, cohort), (_, text) = open_genotypes(options, tmp_path, Runner())
    rows = np.arange(len(cohort.variants))
    np.testing.assert_array_equal(cohort.source.read(rows), text.source.read(rows))
    # plink2 exports the pseudo-autosomal regions as X.
    assert cohort.variants.replace(["PAR1", "PAR2"], "X").equals(text.variants)


@pytest.mark.parametrize("name", ["1bits", "3bits", "8bits", "16bits.zstd", "32bits", "v11"])
def test_bgen_examples_match_their_gen_file(tmp_path, formats, name):
    folder = formats / "bgen"
    cohort, found = read(
        tmp_path, bgen=folder / f"example.{name}.bgen", sample=folder / "example.sample"
    )
    gen = pd.read_csv(folder / "example.gen.gz", sep=r"\s+", header=None, index_col=2)
    chances = gen.loc[cohort.variants["ID"]].iloc[:, 5:].to_numpy(float).reshape(-1, 500, 3)
    with np.errstate(invalid="ignore"):
        expected = chances @ [0, 1, 2] / chances.sum(axis=2)
    step = {"1bits": 1, "3bits": 1 / 7, "8bits": 1 / 255}.get(name, 1e-4)
    np.testing.assert_allclose(found, expected, atol=1.5 * step)


def test_bgen_with_every_ploidy_and_many_alleles(tmp_path, formats):
    ours, theirs = (read_file(tmp_path, formats / f"bgen/complex.{end}") for end in ("bgen", "vcf"))
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-4)
    assert ours[0].variants["ALT"].equals(theirs[0].variants["ALT"])
    haplotypes = pd.read_csv(formats / "bgen/haplotypes.haps", sep=" ", header=None).iloc[:, -8:]
    found = read_file(tmp_path, formats / "bgen/haplotypes.bgen")[1]
    np.testing.assert_array_equal(found, haplotypes.to_numpy().reshape(4, 4, 2).sum(axis=2))


def test_regenie_examples_agree(tmp_path, formats):
    expected = read_file(tmp_path, formats / "regenie/example.bed")[1]
    for name in ("example.pgen", "example.bgen"):
        found = read_file(tmp_path, formats / "regenie" / name, bgen_ref="last")[1]
        np.testing.assert_array_equal(found, expected)


def test_raw_files_of_both_plinks(tmp_path, formats):
    calls = read_file(tmp_path, formats / "plink1/bglr/sample.bed")[1]
    for name, expected in (("19", calls), ("19_AD", calls), ("2", 2 - calls)):
        found = read_file(tmp_path, formats / f"raw/bglr_sample_plink{name}.raw")[1]
        np.testing.assert_array_equal(found, expected)


def test_hapmap_matches_gapit_numeric_coding(tmp_path, formats):
    cohort, found = read(tmp_path, hapmap=formats / "hapmap/mdp_genotype_test.hmp.txt.gz")
    numeric = pd.read_csv(formats / "hapmap/mdp_numeric.txt.gz", sep="\t", index_col=0)
    # Where one homozygote is absent, GAPIT's file codes the heterozygote in its place.
    has_both = (found == 0).any(axis=1) & (found == 2).any(axis=1)
    biallelic = ~cohort.variants["ID"].duplicated(keep=False) & has_both
    expected = numeric.loc[cohort.samples["IID"], cohort.variants["ID"][biallelic]].to_numpy().T
    found = found[biallelic]
    same, flipped = (((x == expected) | np.isnan(x)).all(axis=1) for x in (found, 2 - found))
    assert len(found) > 0.9 * len(cohort.variants) and (same | flipped).all()


def test_mach_counts_the_first_allele(tmp_path, formats):
    cohort, found = read(tmp_path, mach=formats / "mach/test")
    expected = pd.read_csv(formats / "mach/test.mldose", sep=r"\s+", header=None).iloc[:, 2:].T
    np.testing.assert_allclose(found, expected.to_numpy(float), atol=1e-4)
    assert cohort.variants["ALT"][0] == "GAC"


def test_eigenstrat_matches_its_ped_file(tmp_path, formats):
    cohort, found = read(tmp_path, eigenstrat=formats / "eigenstrat/example")
    ped = np.loadtxt(formats / "eigenstrat/example.ped", usecols=range(6, 20)).reshape(5, 7, 2)
    alt = np.array(["ACGT".index(allele) + 1 for allele in cohort.variants["ALT"]])
    np.testing.assert_array_equal(found, (ped == alt[:, None]).sum(axis=2).T)


@pytest.mark.parametrize(
    ("name", "iid", "header", "trait"),
    [
        ("pheno/bolt/EUR_subset.pheno.covars", 1, 0, "PHENO"),
        ("pheno/gcta/test.phen", 1, None, "PHENO1"),
        ("pheno/nf-gwas/phenotype.tabs.txt", 1, 0, "Y2"),
        ("pheno/nf-gwas/phenotype_with_three_empty_values.txt", 1, 0, "Y2"),
        ("pheno/plink2/bolt_eur379.eigenvec", 1, 0, "PC3"),
        ("pheno/probabel/height.txt", 0, 0, "height"),
        ("regenie/covariates.txt.gz", 1, 0, "V2"),
        ("regenie/phenotype_bin_wNA.txt", 1, 0, "Y1"),
        ("hapmap/mdp_traits.txt.gz", 0, 0, "dpoll"),
        ("vcf/variantspark/chr22_1000_pheno.csv", 0, 0, "bmi"),
    ],
)
def test_other_tools_tables(formats, name, iid, header, trait):
    separator = "," if name.endswith("csv") else r"\s+"
    table = pd.read_csv(formats / name, sep=separator, header=header)[::-1]
    cohort = load(table.iloc[:, iid].astype(str), pheno=formats / name, pheno_name=trait)
    expected = table[2 if header is None else trait].replace(-9, np.nan).dropna()
    np.testing.assert_allclose(cohort.traits[0].values, expected, rtol=1e-12)
