"""The imputation quality that a file states reaches the cohort."""

import shutil
import subprocess

import numpy as np
import pytest

from tests.genotypes.writing import VCF_HEADER, put, read

SITES = [("G", "ER2=0.1;R2=0.3"), ("G", "IMP;DR2=0.5"), ("G,T", "DR2=0.25,0.75"), ("G", "AF=0.1")]
SITES += [("G,T", "INFO=0.9"), ("G", "R2=.")]
EXPECTED = [0.3, 0.5, 0.25, 0.75, np.nan, 0.9, 0.9, np.nan]
DECLARED = "".join(
    f'##INFO=<ID={key},Number=.,Type=Float,Description="">\n'
    for key in ("ER2", "R2", "DR2", "AF", "INFO")
)


@pytest.mark.parametrize("form", ["vcf", "bcf", "pgen"])
def test_quality_in_the_info_column(tmp_path, form):
    flag = '##INFO=<ID=IMP,Number=0,Type=Flag,Description="">\n'
    lines = [
        f"1\t{at}\tv{at}\tA\t{alt}\t.\tPASS\t{info}\tGT\t0/1\t0/0\n"
        for at, (alt, info) in enumerate(SITES, 1)
    ]
    path = tmp_path / "g.vcf"
    header = VCF_HEADER.replace("#CHROM", f"{DECLARED}{flag}#CHROM")
    path.write_text(f"{header}a\tb\n{''.join(lines)}")
    command, keywords = {
        "vcf": ([], {"vcf": path}),
        "bcf": (["bcftools", "view", "-Ob", "-o", "g.bcf", path], {"vcf": tmp_path / "g.bcf"}),
        "pgen": (["plink2", "--vcf", path, "--make-pgen"], {"pfile": tmp_path / "plink2"}),
    }[form]
    if command:
        if not shutil.which(command[0]):
            pytest.skip(f"{command[0]} is absent")
        subprocess.run(command, check=True, cwd=tmp_path, capture_output=True)
    np.testing.assert_array_equal(read(tmp_path, **keywords)[0].variants["INFO"], EXPECTED)


def test_mach_rsq(tmp_path):
    header = ["SNP", "Al1", "Al2", "Freq1", "Rsq"]
    put(tmp_path / "g.mlinfo", [header, ["u", "A", "G", 0.5, 0.25], ["v", "A", "G", 0.5, "-"]])
    put(tmp_path / "g.mldose", [["1->a", "MLDOSE", 0.5, 1]])
    variants = read(tmp_path, mach=tmp_path / "g")[0].variants
    np.testing.assert_array_equal(variants["INFO"], [0.25, np.nan])
