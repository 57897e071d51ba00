"""Axes, Tracy-Widom tests and EIGENSTRAT's statistic beside EIGENSOFT and PLINK 2."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.linalg import subspace_angles
from scipy.stats import chi2

import snpgrove
from snpgrove.ancestry import axes
from snpgrove.commands.cli import main

# On Debian, the smartpca on the path is a wrapper with other arguments.
SMARTPCA = shutil.which("smartpca", path="/usr/lib/eigensoft") or shutil.which("smartpca")
needs_plink = pytest.mark.skipif(not shutil.which("plink2"), reason="needs PLINK 2")


def invoke(line):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def read(path):
    return pd.read_csv(path, sep="\t")


@pytest.fixture
def _study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    invoke("simulate zhao --scenario 2 --group-size 250 --structure-snps 3000 --out study")


@pytest.mark.skipif(not SMARTPCA, reason="needs EIGENSOFT")
@pytest.mark.usefixtures("_study")
def test_eigenvalues_and_statistics_match_smartpca(tmp_path):
    invoke("structure --bfile study --out ours")
    (tmp_path / "settings").write_text(
        "genotypename: study.bed\nsnpname: study.bim\nindivname: study.fam\n"
        "evecoutname: theirs.evec\nevaloutname: theirs.eval\n"
        "altnormstyle: NO\nnumoutlieriter: 0\nnumthreads: 1\nfamilynames: NO\nbadsnpname: unused\n"
    )
    ours = read("ours.axes.tsv")
    used = (tmp_path / "ours.markers.txt").read_text().split()
    unused = set(pd.read_csv("study.bim", sep="\t", header=None)[1]) - set(used)
    (tmp_path / "unused").write_text("".join(f"{name}\n" for name in unused))
    printed = subprocess.check_output([SMARTPCA, "-p", "settings"], text=True)
    rows = printed.split("twstat")[1].splitlines()[1:21]
    theirs = np.array([row.split()[:5] for row in rows])[:, [1, 3, 4]].astype(float)
    assert ours["EIGENVALUE"].to_numpy() == pytest.approx(theirs[:, 0], rel=2e-5)
    assert ours["TW"].to_numpy() == pytest.approx(theirs[:, 1], abs=3e-3)
    assert ours["P"].to_numpy() == pytest.approx(theirs[:, 2], abs=2e-3)


@needs_plink
@pytest.mark.usefixtures("_study")
@pytest.mark.parametrize("most_exact", [0, 1000])
def test_axes_span_the_space_of_plink_s(most_exact, monkeypatch):
    monkeypatch.setattr(axes, "MOST_EXACT_SAMPLES", most_exact)
    invoke("structure --bfile study --out ours")
    line = "plink2 --bfile study --extract ours.markers.txt --pca 2 --threads 1 --out theirs"
    subprocess.run(line.split(), check=True, capture_output=True)
    ours, theirs = (read(name)[["PC1", "PC2"]] for name in ("ours.covar.tsv", "theirs.eigenvec"))
    assert subspace_angles(ours, theirs).max() < 0.005


@needs_plink
@pytest.mark.usefixtures("_study")
def test_plink_reads_the_covariates():
    invoke("structure --bfile study --structure mds --out ours")
    line = "plink2 --bfile study --covar ours.covar.tsv --write-covar --out theirs"
    subprocess.run(line.split(), check=True, capture_output=True)
    ours = read("ours.covar.tsv")
    assert list(ours) == ["#FID", "IID", "PC1", "PC2", "CLUSTER2", "CLUSTER3"]
    pd.testing.assert_frame_equal(read("theirs.cov"), ours, rtol=1e-5)


def test_the_preset_gives_eigenstrat_s_statistic(public_data):
    folder = public_data / "formats" / "eigenstrat" / "assoc"
    (result,) = snpgrove.run(eigenstrat=folder / "example", preset="zhao2012", pcs=1).values()
    expected = pd.read_csv(folder / "example.chisq", sep=" ")["EIGENSTRAT"]
    assert chi2.isf(result.variants["P_TREND"], 1) == pytest.approx(expected, abs=1e-3)
