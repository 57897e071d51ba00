"""What is particular to each format other than VCF."""

import sys

import numpy as np
import pandas as pd
import pytest

from snpgrove import InputError
from tests.genotypes.writing import WRITERS, put, random_values, read

NAN = np.nan
VALUES = random_values(np.random.default_rng(0), 5, 3)


def hapmap_site(folder, alleles, calls):
    header = ["rs#", "alleles", "chrom", "pos", *"abcdefg", *range(len(calls.split()))]
    site = ["v", alleles, 1, 5, *["NA"] * 7, *calls.split()]
    return read(folder, hapmap=put(folder / "g.txt", [header, site]))


@pytest.mark.parametrize(
    ("alleles", "calls", "labels", "expected"),
    [
        ("C/T", "CC T/C tt -- NA CN", ["C>T"], [[0, 1, 2, NAN, NAN, NAN]]),
        ("+/-", "+ 0 - N", ["+>-"], [[0, 1, 2, NAN]]),
        ("A/C/G", "A M S", ["A>C", "A>G"], [[0, 1, 1], [0, 0, 1]]),
        ("NA", "GG AG AA", ["A>G"], [[2, 1, 0]]),
        ("G/T", "GG CC", ["G>C"], [[0, 2]]),
        ("A", "AA NN", ["A>."], [[0, NAN]]),
    ],
)
def test_hapmap_alleles(tmp_path, alleles, calls, labels, expected):
    cohort, found = hapmap_site(tmp_path, alleles, calls)
    assert (cohort.variants["REF"] + ">" + cohort.variants["ALT"]).tolist() == labels
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("calls", ["AA 2", "AA AZ", "AA ACG"])
def test_hapmap_names_a_faulty_call(tmp_path, calls):
    with pytest.raises(InputError, match=f"the sample 1 the call '{calls[3:]}'"):
        hapmap_site(tmp_path, "A/C", calls)


def test_raw_drops_dominance_columns_and_keeps_underscores(tmp_path):
    rows = ["FID IID PAT MAT SEX PHENOTYPE a_b_T a_b_HET c_G c_HET", "f i 0 0 2 1 2 0 1 1"]
    cohort, found = read(tmp_path, raw=put(tmp_path / "g.raw", map(str.split, rows)))
    assert found.tolist() == [[2], [1]]
    assert cohort.variants.to_numpy().tolist() == [
        ["0", 1, "a_b", ".", "T"],
        ["0", 2, "c", ".", "G"],
    ]
    assert cohort.samples.to_numpy().tolist() == [["f", "i", 2]]


@pytest.mark.parametrize("bits", [1, 3, 8, 11, 16, 23, 32])
@pytest.mark.parametrize("phased", [False, True])
def test_bgen_matches_the_reference_library(tmp_path, bits, phased):
    bgen = pytest.importorskip("bgen")
    rng = np.random.default_rng(bits)
    chances = rng.dirichlet([1, 1], (9, 2)).reshape(9, 4) if phased else rng.dirichlet([1] * 3, 9)
    chances[4] = NAN
    with bgen.BgenWriter(tmp_path / "g.bgen", 9, list("abcdefghi")) as file:
        file.add_variant("v", "", "1", 1, ["A", "G"], chances, phased=phased, bit_depth=bits)
    with bgen.BgenReader(tmp_path / "g.bgen") as file:
        expected = file[0].probabilities @ ([0, 1, 0, 1] if phased else [0, 1, 2])
    first, dosages = read(tmp_path, bgen=tmp_path / "g.bgen")
    last, flipped = read(tmp_path, bgen=tmp_path / "g.bgen", bgen_ref="last")
    np.testing.assert_allclose([dosages[0], 2 - flipped[0]], [expected, expected], atol=1e-4)
    assert first.variants.iloc[0, 2:].tolist() == ["v", "A", "G"]
    assert last.variants.iloc[0, 2:].tolist() == ["v", "G", "A"]


def test_bgen_sample_file(tmp_path):
    keywords = WRITERS["bgen-zlib"](tmp_path, VALUES)

    def with_samples(*iids):
        rows = [("ID_1", "ID_2", "missing", "sex"), (0, 0, 0, "D"), *(("f", i, 0, 2) for i in iids)]
        return read(tmp_path, sample=put(tmp_path / "g.sample", rows), **keywords)[0]

    assert with_samples("a", "b", "c").samples.iloc[2].tolist() == ["f", "c", 2]
    with pytest.raises(InputError, match="has 2 samples, but"):
        with_samples("a", "b")
    with pytest.raises(InputError, match="another order"):
        with_samples("s1", "s0", "s2")


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    keywords = WRITERS["pgen"](tmp_path, VALUES)
    monkeypatch.setitem(sys.modules, "pgenlib", None)
    with pytest.raises(InputError, match=r"pip install 'snpgrove\[pgen\]'"):
        read(tmp_path, **keywords)


@pytest.mark.parametrize(
    ("name", "suffix", "change", "message"),
    [
        ("bed", "bed", lambda data: b"BCF" + data[3:], "magic bytes"),
        ("bed", "bed", lambda data: data[:2] + b"\0" + data[3:], "sample-major"),
        ("bed", "bim", lambda data: data + b"1 w 0 9 A G\n", "8 bytes, but .* need 9"),
        ("bed", "bim", lambda data: data.replace(b" 0 3 ", b" 0 x "), "position 'x'"),
        ("bed", "fam", lambda data: data.replace(b"s1", b"s0"), "s0 appears twice"),
        ("bed", "fam", lambda data: data[:-6], "Row 3 .* fewer fields"),
        ("pgen", "psam", lambda data: data + b"extra\t1\n", "the 4 samples of g.psam"),
        ("pgen", "pvar", lambda data: data + b"1\t9\tw\tA\tG\n", "the 6 variants of g.pvar"),
        ("eigenstrat", "geno", lambda data: b"GENO 3 5" + data, "convertf"),
        ("eigenstrat", "geno", lambda data: data[4:], "4 lines, but g.snp has 5"),
        ("eigenstrat", "geno", lambda data: b"7" + data[1:], "the character '7'"),
        ("mach", "mldose", lambda data: data.replace(b"\n", b" 1\n"), "6 dosages, but there are 5"),
        ("raw", "raw", lambda data: data.replace(b"-9 2", b"-9 7"), "'7' as its dosage number 1"),
    ],
)
def test_mismatched_files(tmp_path, name, suffix, change, message):
    keywords = WRITERS[name](tmp_path, VALUES)
    path = tmp_path / f"g.{suffix}"
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=f"(?s){message}"):
        read(tmp_path, **keywords)


def test_positions_as_r_writes_them_and_a_prefix_with_its_suffix(tmp_path):
    WRITERS["bed"](tmp_path, VALUES[:1])
    (tmp_path / "g.bim").write_text("1 NA 0 1e+05 G A\n")
    variants = read(tmp_path, bfile=tmp_path / "g.bed")[0].variants
    assert variants.iloc[0].tolist() == ["1", 100_000, "NA", "A", "G"]


@pytest.mark.parametrize(
    "given",
    [VALUES.T, np.nan_to_num(VALUES.T, nan=-9).astype(int), pd.DataFrame(VALUES.T).astype("Int8")],
)
def test_arrays_of_whole_numbers_are_calls(tmp_path, given):
    cohort, found = read(tmp_path, bfile=given)
    np.testing.assert_array_equal(found, VALUES)
    assert not cohort.source.has_dosages


def test_a_frame_of_dosages_gives_its_ids(tmp_path):
    frame = pd.DataFrame([[0.25, -1], [2, NAN]], index=["007", "b"], columns=["rs1", "rs2"])
    cohort, found = read(tmp_path, vcf=frame)
    np.testing.assert_array_equal(found, [[0.25, 2], [NAN, NAN]])
    assert cohort.samples["IID"].tolist() == ["007", "b"]
    assert cohort.variants["ID"].tolist() == ["rs1", "rs2"]


@pytest.mark.parametrize(
    ("given", "message"),
    [(np.full((2, 2), 3), "from 0 to 2"), (np.zeros(3), "shape"), (np.array([["A"]]), "numbers")],
)
def test_faulty_arrays(tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, bfile=given)
