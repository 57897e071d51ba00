"""What each spelling of a genotype means, in VCF text and in the BCF that bcftools makes of it."""

import shutil
import subprocess

import numpy as np
import pytest

from snpgrove import InputError
from snpgrove.files import limits
from tests.genotypes.writing import VCF_HEADER, bgzf, read

NAN = np.nan


@pytest.fixture(params=["vcf", "bcf"])
def site(request, tmp_path):
    """Reads one site with these cells."""
    if request.param == "bcf" and not shutil.which("bcftools"):
        pytest.skip("bcftools is absent")

    def read_site(fields, cells, alt="G", chrom="1"):
        path = write_site(tmp_path, fields, cells.split(), alt, chrom)
        if request.param == "bcf":
            subprocess.run(["bcftools", "view", "-Ob", "-o", f"{path}.bcf", path], check=True)
            path = f"{path}.bcf"
        return read(tmp_path, vcf=path)

    return read_site


def write_site(folder, fields, cells, alt="G", chrom="1", n_samples=None):
    samples = "\t".join(f"s{at}" for at in range(n_samples or len(cells)))
    line = "\t".join([chrom, "5", "v", "A", alt, ".", ".", ".", fields, *cells])
    (folder / "site.vcf").write_text(f"{VCF_HEADER}{samples}\n{line}\n")
    return folder / "site.vcf"


@pytest.mark.parametrize(
    ("fields", "cells", "expected"),
    [
        ("GT", "0/0 1|0 1/1 ./. ./1 0|.", [0, 1, 2, NAN, NAN, NAN]),
        ("GT:DP", "0/0:3 1|0:12 1/1 ./.:. ./1:4 .", [0, 1, 2, NAN, NAN, NAN]),
        ("GT", "0 1 . 0/1", [0, 2, NAN, 1]),
        ("GT", "0/0/0/1 1/1/1 0/./1", [0.5, 2, NAN]),
        ("GT:DS", "0/0:0.25 1/1:. 0/1 ./.:1.5 0/0:1e-2 1/1:2.001", [0.25, 2, 1, 1.5, 0.01, 2]),
        ("GT:DS", "1:0.9 0:0.1 .:1.25", [1.8, 0.2, 1.25]),
        ("DS", "0.5 . -0.001", [0.5, NAN, 0]),
        ("HDS", "0.1,0.8 0.75 .", [0.9, 1.5, NAN]),
        ("DS:HDS", "0.9:0.1,0.8 0.75:0.75", [0.9, 1.5]),
        ("GT:GP", "0/1:0.1,0.7,0.2 1:0.25,0.75 ./.:0,0,0 1/1:.", [1.1, 1.5, NAN, 2]),
        ("GP", "10,0.9691,10 0,99,99", [1, 0]),  # phred-scaled
        ("GT:GP:DS", "0/0:1,0,0:0.5", [0.5]),
    ],
)
def test_spellings(site, fields, cells, expected):
    np.testing.assert_allclose(site(fields, cells)[1], [expected], atol=1e-4)


def test_a_lone_missing_call_is_haploid_on_x(site):
    cohort, found = site("GT:DS", ".:0.5 ./.:0.5", chrom="X")
    assert found.tolist() == [[1, 0.5]]
    assert cohort.sex_linked.all()


@pytest.mark.parametrize(
    ("fields", "cells", "expected"),
    [
        ("GT", "1/2 2|2 0/1 ./2", [[1, 0, 1, NAN], [1, 2, 0, NAN]]),
        ("GT", "1/2 2 0/1", [[1, 0, 1], [1, 2, 0]]),
        ("GT:DS", "1/2:0.75,1.25", [[0.75], [1.25]]),
        ("GP", "0,0.1,0.2,0.3,0.4,0 0.5,0.25,0.25", [[0.9, 0.5], [0.7, 0.5]]),
    ],
)
def test_a_row_for_each_alt_allele(site, fields, cells, expected):
    cohort, found = site(fields, cells, alt="G,TT")
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert cohort.variants["ALT"].tolist() == ["G", "TT"]


def test_alleles_beyond_one_digit_and_one_byte(site):
    found = site("GT", "70/12 0/1", alt=",".join("C" * n for n in range(1, 71)))[1]
    assert np.argwhere(found).tolist() == [[0, 1], [11, 0], [69, 0]]


@pytest.mark.parametrize("field", ["GT", "DS", "HDS", "GP"])
def test_the_log_names_the_field(site, caplog, field):
    caplog.set_level("INFO")
    site(field, {"GT": "0/1", "DS": "0.5", "HDS": "0.5,0", "GP": "0.5,0.5,0"}[field])
    assert f"from the {field} field" in caplog.text


@pytest.mark.parametrize(("fields", "cells"), [("GT", "0/0 0/2"), ("DS", "0 3"), ("DS", "0 -1")])
def test_impossible_values_name_the_site_and_sample(site, fields, cells):
    with pytest.raises(InputError, match=r"1:5 in .* the sample s1"):
        site(fields, cells)


def test_sites_without_genotypes_are_refused(site):
    with pytest.raises(InputError, match="no variant has a GT"):
        site("DP", "3 4")


@pytest.mark.parametrize("cell", ["0/", "0//1", "A/G", "01x", "0/1:1.2.3", "0/1:abc", "0/1:1e"])
def test_malformed_text(tmp_path, cell):
    with pytest.raises(InputError, match="the sample s0"):
        read(tmp_path, vcf=write_site(tmp_path, "GT:DS", [cell, "0/0"]))


@pytest.mark.parametrize("count", [2, 4])
def test_too_few_or_many_columns(tmp_path, count):
    with pytest.raises(InputError, match=f"{count} sample columns, but the header has 3"):
        read(tmp_path, vcf=write_site(tmp_path, "GT", ["0/1"] * count, n_samples=3))


def test_bgzf_cut_between_blocks_is_truncated(tmp_path):
    text = write_site(tmp_path, "GT", ["0/1"]).read_bytes()
    (tmp_path / "cut.vcf.gz").write_bytes(bgzf(text).removesuffix(bgzf(b"")))
    with pytest.raises(InputError, match="end-of-file marker"):
        read(tmp_path, vcf=tmp_path / "cut.vcf.gz")


@pytest.mark.parametrize("limit", ["MOST_SAMPLES", "MOST_VARIANTS", "MOST_ALLELES", "LONGEST_LINE"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="limit"):
        read(tmp_path, vcf=write_site(tmp_path, "GT", ["0/1", "0/2"], alt="C,G"))
