"""Genome order, several files as one cohort, and the filters."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from snpgrove import InputError
from snpgrove.cohort.filters import ERRCODES, marker_variants, usable_variants, variant_errors
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import ArraySource, as_dosages
from snpgrove.options import Options
from tests.cohort.loading import genotypes, load
from tests.genotypes.writing import random_values, read, write_bed, write_raw, write_vcf

CHROMS = ["scaf10", "X", "chr2", "23", "2", "scaf2", "chrM", "29", "10", "2"]
MAP = genotypes(
    "abc",
    calls=np.arange(30).reshape(10, 3) // 3 % 3,
    ids=[*"pqrstuvw", ".", "r"],
    chrom=CHROMS,
    pos=[1, 1, 9, 1, 5, 1, 1, 1, 1, 5],
)


def test_variants_are_sorted_and_keyed_by_row():
    cohort, order = load(bfile=MAP), [4, 9, 2, 8, 3, 7, 1, 6, 5, 0]
    assert cohort.variants["CHROM"].tolist() == [CHROMS[at] for at in order]
    assert cohort.chromosomes.tolist() == [0, 0, 0, *range(1, 8)]
    assert cohort.source.read(np.arange(10))[:, 0].tolist() == [at % 3 for at in order]
    assert cohort.variants["CHROM"][cohort.sex_linked].tolist() == ["X"]
    assert cohort.structure_variants.tolist() == [0, 1, 2, 3, 4, 5, 8, 9]


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"chr": "3-23,chrx,MT"}, ".sqv"),
        ({"extract": ["r", "p", "absent"]}, "rrp"),
        ({"chr": "2", "exclude": {"r"}}, "t"),
    ],
)
def test_choosing_variants_leaves_structure_alone(keywords, expected):
    cohort = load(bfile=MAP, **keywords)
    assert "".join(cohort.variants["ID"][cohort.scanned]) == expected
    assert len(cohort.structure_variants) == 8


def test_structure_extract_is_independent_of_extract(tmp_path):
    (tmp_path / "list").write_text("\ufeffq\r\n\r\nt\r\n")
    cohort = load(bfile=MAP, extract=["p"], structure_extract=tmp_path / "list")
    assert cohort.structure_variants.tolist() == [0]
    assert load(bfile=genotypes("ab", chrom="X")).structure_variants.tolist() == [0]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"chr": "7"}, "which have 2, 10, 23"),
        ({"extract": ["rs1"]}, "It has rs1; the genotypes have t, r"),
        ({"extract": ["p"], "exclude": ["p"]}, "No variant is left"),
        ({"keep": ["z"]}, "It has z; the genotypes have a, b, c"),
        ({"keep": ["a"], "remove": ["a"]}, "No sample is left"),
        ({"keep": "absent.txt"}, "There is no file absent.txt"),
    ],
)
def test_filters_that_leave_nothing(keywords, message):
    with pytest.raises(InputError, match=message):
        load(bfile=MAP, **keywords)


@pytest.mark.parametrize(
    "text",
    [
        "c\na\na\n",
        "#IID\nz\nc\na",
        "q z\nf a\ng c\n",
        "FID,IID\nf,a\ng,c\n",
        "f a 0 0 1 -9\ng c 0 0 2 1\n",
    ],
)
def test_sample_lists(tmp_path, text):
    (tmp_path / "list").write_text(text)
    for flag, expected in (("keep", ["a", "c"]), ("remove", ["b"])):
        cohort = load("abc", ["f", "f", "g"], **{flag: tmp_path / "list"})
        assert cohort.samples["IID"].tolist() == expected


def test_the_ledger_gives_each_sample_its_reason():
    given = genotypes("abcde", calls=[[0, 1, -1, -1, 2], [0, 1, -1, 1, 0]], ids=["v", "w"])
    cohort = load(bfile=given, keep=list("bcde"), remove=[("0", "b")], mind=0.5)
    ledger = cohort.dropped_samples[["IID", "REASON"]].to_numpy().tolist()
    assert ledger == [["a", "--keep"], ["b", "--remove"], ["c", "--mind"]]
    assert cohort.source.read(np.arange(2)).tolist() == [[-1, 2], [1, 0]]


def test_files_are_joined_by_sample_and_sorted():
    first = genotypes("abc", calls=[[0, 1, 2]], chrom="2")
    second = genotypes("dcab", calls=[[1, 2, -1, 1]], chrom="1")
    for given in ([first, second], [second, first]):
        with pytest.raises(InputError, match=r"lacks 1 samples of .*: d"):
            load(bfile=given)
    cohort = load(bfile=[first, second], remove=["d"])
    assert cohort.source.read(np.arange(2)).tolist() == [[-1, 1, 2], [0, 1, 2]]


def test_files_of_different_formats_are_converted_together(tmp_path):
    values = random_values(np.random.default_rng(0), 4, 5, dosages=True)
    keywords = write_raw(tmp_path, values[:2]) | write_vcf(tmp_path, values[2:])
    np.testing.assert_allclose(read(tmp_path, threads=2, **keywords)[1], values, atol=1e-4)
    with pytest.raises(InputError, match="given twice"):
        read(tmp_path, vcf=[keywords["vcf"]] * 2)


def test_error_codes_and_their_boundaries():
    cases = [
        ([1] + [0] * 9, "."),  # a frequency of exactly --maf
        ([1] + [2] * 9, "."),
        ([-1, -1, 1, 1] + [0] * 6, "."),  # exactly --geno
        ([-1, -1, -1, 1] + [0] * 6, "HIGH_MISSING"),
        ([-1] * 10, "HIGH_MISSING"),
        ([1] * 9 + [-1], "CONSTANT"),
    ]
    block = np.array([calls for calls, _ in cases], np.int8)
    for given in (block, as_dosages(block)):
        codes = variant_errors(given, Options(maf=0.05, geno=0.2))
        assert [ERRCODES[code] for code in codes] == [name for _, name in cases]
    assert ERRCODES[variant_errors(block, Options(maf=0.06))[1]] == "LOW_MAF"


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is absent")
def test_filters_keep_what_plink2_keeps(tmp_path):
    keywords = write_bed(tmp_path, random_values(np.random.default_rng(1), 200, 50))
    command = "plink2 --bfile g --maf 0.45 --geno 0.1 --mind 0.11 --make-just-fam --write-snplist"
    subprocess.run([*command.split(), "--memory", "640"], cwd=tmp_path, capture_output=True)
    cohort, _ = read(tmp_path, mind=0.11, **keywords)
    usable = usable_variants(cohort.source, cohort.scanned, Options(maf=0.45, geno=0.1), Runner())
    assert (
        cohort.variants["ID"][usable].tolist() == (tmp_path / "plink2.snplist").read_text().split()
    )
    expected = pd.read_csv(tmp_path / "plink2.fam", sep="\t", header=None)[1]
    assert cohort.samples["IID"].tolist() == expected.tolist()
    assert 0 < len(usable) < 200 and 0 < len(expected) < 50


def test_failed_samples_go_by_default_but_a_small_array_stays():
    rng = np.random.default_rng(2)
    calls = rng.integers(3, size=(300, 40))
    calls[30:, :5] = -1
    calls[:, 5:8][rng.random((300, 3)) < [0.6, 0.9, 1]] = -1
    calls[rng.random(300) < 0.4, 8] = -1
    given = genotypes(map(str, range(40)), calls=calls, ids=list(map(str, range(300))))
    ledger = load(bfile=given).dropped_samples[["IID", "REASON"]].to_numpy().tolist()
    assert ledger == [["5", "--mind"], ["6", "--mind"], ["7", "--mind"]]
    assert load(bfile=given, mind=1).dropped_samples.empty
    assert load(bfile=given, preset="zhao2012").dropped_samples.empty


@pytest.mark.parametrize(("gaps", "markers"), [([0, 2, 5, 8], [0, 1]), ([4, 5, 6, 7, 8], [0, 1])])
def test_variants_with_many_gaps_are_usable_but_are_no_markers(gaps, markers):
    calls = np.where(np.arange(10) < np.array(gaps)[:, None], -1, np.arange(10) % 3)
    arguments = ArraySource(calls.astype(np.int8)), np.arange(len(gaps)), Options(), Runner()
    assert len(usable_variants(*arguments)) == len(gaps)
    assert marker_variants(*arguments).tolist() == markers
