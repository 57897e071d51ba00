"""What programs write into VCFs, and what the formats' specifications allow."""

import shutil
import subprocess

import numpy as np
import pytest
import zstandard

from snpgrove import InputError
from tests.genotypes.writing import VCF_HEADER, put, random_values, read, spelt, write_bcf
from tests.genotypes.writing import write_bed as write_plink

NAN = np.nan
MALE = np.arange(60) % 2 == 0


def write(folder, fields, rows, chromosomes, header=VCF_HEADER):
    samples = "\t".join(f"s{at}" for at in range(len(rows[0])))
    lines = [
        "\t".join([chrom, str(at), f"v{at}", "A", "G", ".", ".", ".", fields, *cells]) + "\n"
        for at, (chrom, cells) in enumerate(zip(chromosomes, rows, strict=True), 1)
    ]
    contigs = "".join(f"##contig=<ID={name}>\n" for name in ("2", "23"))
    (folder / "g.vcf").write_text(
        header.replace("#CHROM", contigs + "#CHROM") + f"{samples}\n{''.join(lines)}"
    )
    return folder / "g.vcf"


@pytest.fixture(params=["vcf", "bcf"])
def read_rows(request, tmp_path):
    if request.param == "bcf" and not shutil.which("bcftools"):
        pytest.skip("bcftools is absent")

    def read_rows(*arguments):
        path = write(tmp_path, *arguments)
        if request.param == "bcf":
            subprocess.run(["bcftools", "view", "-Ob", "-o", f"{path}.bcf", path], check=True)
            path = f"{path}.bcf"
        return read(tmp_path, vcf=path)

    return read_rows


def sexed(name):
    """Calls on two autosomes and a sex chromosome, whose first ten sites are pseudo-autosomal."""
    rng = np.random.default_rng(0)
    haploid = (np.arange(360) >= 170)[:, None] & MALE
    calls = np.where(
        haploid, 2 * rng.binomial(1, 0.45, haploid.shape), rng.binomial(2, 0.45, haploid.shape)
    )
    return calls, haploid, ["1"] * 80 + ["2"] * 80 + [name] * 200


@pytest.mark.parametrize("name", ["X", "23"])
@pytest.mark.parametrize("top", [1, 2])
def test_haploid_dosages_on_either_scale(read_rows, name, top):
    calls, haploid, chromosomes = sexed(name)
    cells = np.where(haploid, calls * top / 2, calls).astype(str)
    np.testing.assert_array_equal(read_rows("DS", cells, chromosomes)[1], calls)


def test_progeny_with_no_homozygote_on_a_chromosome_stay_diploid(read_rows):
    gametes = np.random.default_rng(0).integers(0, 2, (2, 3, 60))
    calls = np.repeat(gametes.sum(axis=0), 150, axis=0)
    chromosomes = np.repeat(["1", "2", "23"], 150)
    np.testing.assert_array_equal(read_rows("DS", calls.astype(str), chromosomes)[1], calls)


@pytest.mark.parametrize(("name", "form"), [("X", "{}/."), ("23", ".|{}")])
def test_haploid_calls_with_a_missing_allele(read_rows, name, form):
    calls, haploid, chromosomes = sexed(name)
    halves = np.array([form.format(0), "", form.format(1)])[calls]
    cells = np.where(haploid, halves, np.array(["0/0", "0/1", "1/1"])[calls])
    # True half calls: a male's on an autosome, and a female's on the sex chromosome.
    cells[5, 0] = cells[200, 1] = "0/."
    expected = calls.astype(float)
    expected[5, 0] = expected[200, 1] = NAN
    np.testing.assert_array_equal(read_rows("GT", cells, chromosomes)[1], expected)


@pytest.mark.parametrize(
    ("fields", "cells", "expected"),
    [
        ("GT:DP", "0/0:0 0/0:10 0/1:0 0/0:. 0/0", [NAN, 0, NAN, 0, 0]),
        ("GT:AD:GQ", "0/0:0,0:9 0/0:20,0:0 1/1:0,3:0 0/0:.:0", [NAN, 0, 2, 0]),
        ("GT:AD:DP", "0/0:0,0:. 0/0:.:0 0/0:0,0:8 0:0,0:0", [NAN, NAN, 0, NAN]),
        ("GT:DP:DS", "0/0:0:0.25 0/1:0:1", [0.25, 1]),  # imputed
        ("GT:DS", "0/0:+0.0 0/1:+1.0 1/1:2E0 0/1:.5", [0, 1, 2, 0.5]),
        ("GT:GP", "0/0:0,inf,inf 1/1:Infinity,INF,0", [0, 2]),
    ],
)
def test_depths_and_numbers(read_rows, fields, cells, expected):
    header = VCF_HEADER.replace(
        "#CHROM", '##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="">\n#CHROM'
    )
    np.testing.assert_array_equal(read_rows(fields, [cells.split()], ["1"], header)[1], [expected])


def test_declarations_in_any_order(read_rows):
    header = VCF_HEADER.replace("<ID=GT,Number=1,", "<Number=1,ID=GT,")
    header = header.replace('Description=""', 'Description="a,ID=DS"')
    assert read_rows("GT", [["0/1", "1/1"]], ["1"], header)[1].tolist() == [[1, 2]]


def test_a_bcf_whose_id_is_not_declared_first(tmp_path):
    path = write_bcf(tmp_path, np.array([[1.0, 2.0]]))["vcf"]
    before, after = path.read_bytes().split(b"<ID=GT,Number=1,")
    path.write_bytes(before + b"<Number=1,ID=GT," + after)
    assert read(tmp_path, vcf=path)[1].tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("fields", "cells", "ploidy"),
    [
        ("GT", "0/0/0/1 0/1/1/1 ./././. 0/1", 4),
        ("GT", "0/0 0/1 0/1/1 1 1 1", 2),
        ("DS:GP", "3:0,0,0,1,0 1:0,1,0,0,0", 4),
    ],
)
def test_the_commonest_ploidy_is_the_cohort_s(read_rows, caplog, fields, cells, ploidy):
    caplog.set_level("INFO")
    assert read_rows(fields, [cells.split()], ["1"])[0].ploidy == ploidy
    assert ("The ploidy is 4" in caplog.text) == (ploidy == 4)


@pytest.mark.parametrize(("fields", "cell", "lost"), [("GT", "0/1", 2), ("GT:DS", "0/1:0.75", 1)])
def test_a_file_cut_inside_its_last_call(tmp_path, fields, cell, lost):
    path = write(tmp_path, fields, [[cell] * 3] * 2, ["1"] * 2)
    whole, text = read(tmp_path, vcf=path)[1], path.read_text().rstrip()
    path.write_text(text)
    np.testing.assert_array_equal(read(tmp_path, vcf=path)[1], whole)
    path.write_text(text[:-lost])
    with pytest.raises(InputError, match="truncated"):
        read(tmp_path, vcf=path)


def test_zstandard_cut_between_lines(tmp_path):
    text = write(tmp_path, "GT", [["0/1"]] * 3, ["1"] * 3).read_bytes()
    packer = zstandard.ZstdCompressor().compressobj()
    start = packer.compress(text[: text.index(b"1\t3\t")])
    (tmp_path / "cut.vcf.zst").write_bytes(start + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
    with pytest.raises(InputError, match="truncated"):
        read(tmp_path, vcf=tmp_path / "cut.vcf.zst")


def test_eigenstrat_samples_marked_ignore(tmp_path):
    put(tmp_path / "e.ind", [["a", "U", "Case"], ["b", "U", "Ignore"], ["c", "U", "Control"]])
    put(tmp_path / "e.snp", [["v", 1, 0, 10]])
    put(tmp_path / "e.geno", [["012"]])
    cohort, found = read(tmp_path, eigenstrat=tmp_path / "e")
    assert (cohort.samples["IID"].tolist(), found.tolist()) == (["a", "c"], [[2, 0]])


def test_negative_positions_exclude_variants(tmp_path):
    values = random_values(np.random.default_rng(0), 3, 5)
    keywords = write_plink(tmp_path, values)
    put(tmp_path / "g.bim", [[1, f"v{at}", 0, at, "G", "A"] for at in (1, -2, 3)])
    np.testing.assert_array_equal(read(tmp_path, **keywords)[1], values[[0, 2]])


def test_comments_and_source_ids_beside_a_pgen(tmp_path):
    pgenlib = pytest.importorskip("pgenlib")
    with pgenlib.PgenWriter(bytes(tmp_path / "g.pgen"), 3, variant_ct=1) as writer:
        writer.append_biallelic(np.array([0, 1, 2], np.int8))
    (tmp_path / "g.psam").write_text("# made today\n#IID\tSID\na\t1\na\t2\nb\t1\n")
    (tmp_path / "g.pvar").write_text("# a note\n##x\n#CHROM\tPOS\tID\tREF\tALT\n1\t5\tv\tA\tG\n")
    cohort, found = read(tmp_path, pfile=tmp_path / "g")
    assert (cohort.samples["IID"].tolist(), found.tolist()) == (["a", "a_2", "b"], [[0, 1, 2]])


@pytest.mark.parametrize("flag", ["ped", "pedmap"])
@pytest.mark.parametrize(
    "calls",
    [("A A", "G A", "G G", "0 0"), ("AA", "AG", "GG", "--"), ("AT AT", "G AT", "G G", "0 G")],
)
def test_ped_files(tmp_path, monkeypatch, flag, calls):
    monkeypatch.setattr("snpgrove.files.spans.SPAN_BYTES", 500)
    monkeypatch.setattr("snpgrove.genotypes.spool.SLAB_BYTES", 1000)
    rng = np.random.default_rng(0)
    values = np.where(rng.random((30, 80)) < 0.1, NAN, rng.binomial(2, 0.25, (30, 80)))
    lines = [["f", f"s{at}", 0, 0, 2, 1, *spelt(row, calls)] for at, row in enumerate(values.T)]
    put(tmp_path / "g.ped", lines, " ")
    put(tmp_path / "g.map", [[1, f"v{at}", 0, at if at else -1] for at in range(30)])
    cohort, found = read(tmp_path, **{flag: tmp_path / ("g.ped" if flag == "ped" else "g")})
    np.testing.assert_array_equal(found, values[1:])
    assert set(cohort.variants["ALT"]) == {"G"} and set(cohort.samples["SEX"]) == {2}


def test_a_ped_with_three_alleles_or_another_s_map(tmp_path):
    put(
        tmp_path / "g.ped",
        [
            [0, name, 0, 0, 0, 0, *call]
            for name, call in zip("abc", ["AA", "AC", "CT"], strict=True)
        ],
    )
    keywords = {"ped": tmp_path / "g.ped", "map": put(tmp_path / "m.txt", [[1, "v", 0, 5]])}
    assert read(tmp_path, **keywords)[1].tolist() == [[0, 1, 1], [0, 0, 1]]
    put(tmp_path / "m.txt", [[1, "v", 0, 5], [1, "w", 0, 6]])
    with pytest.raises(InputError, match="2 variants need two each"):
        read(tmp_path, **keywords)
