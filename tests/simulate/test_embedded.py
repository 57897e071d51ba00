import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from click.testing import CliRunner

from snpgrove.commands.cli import main
from snpgrove.genotypes import source
from snpgrove.genotypes.bed_writer import write_bed


@pytest.fixture
def real(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "BLOCK_CELLS", 1)
    calls = np.random.default_rng(0).binomial(2, 0.3, (100, 900)).astype(np.int8)
    calls[5, :3], calls[6] = -1, 0
    samples = pd.DataFrame({"FID": "f", "IID": [f"s{i}" for i in range(900)]})
    variants = pd.DataFrame({"CHROM": "1", "POS": np.arange(1, 101), "REF": "A", "ALT": "C"})
    write_bed("real", samples, variants.assign(ID=[f"v{i}" for i in range(100)]), [calls])
    return pd.DataFrame(np.where(calls < 0, np.nan, calls).T).add_prefix("v")


def simulate(arguments=""):
    return CliRunner().invoke(main, f"simulate walters --bfile real --out sim {arguments}")


def written():
    with open_bed("sim.bed") as bed:
        assert (np.diff(bed.bp_position) >= 0).all()
        return pd.DataFrame(bed.read(dtype=float), columns=bed.sid)


@pytest.mark.parametrize("anchor", [0, 31, 32, 99])
def test_one_snp_follows_its_anchor(real, anchor):
    assert simulate(f"--anchor v{anchor} --frequency 0.2 --correlation 0.6").exit_code == 0
    genotypes = written()
    assert genotypes.columns[anchor + 1] == "sim_m0.2_r0.6"
    snp = genotypes.pop("sim_m0.2_r0.6")
    assert genotypes.equals(real)
    assert (snp.mean() / 2, snp.corr(real[f"v{anchor}"])) == pytest.approx((0.2, 0.6), abs=0.01)


def test_functional_sets_affect_the_trait(real):
    assert simulate().exit_code == 0
    genotypes, truth = written(), pd.read_csv("sim.truth.tsv", sep="\t")
    disease = pd.read_csv("sim.pheno.tsv", sep="\t")["disease"]
    assert genotypes.drop(columns=truth["ID"]).equals(real)
    assert disease.value_counts().to_dict() == {1: 576, 2: 324}
    r = genotypes[truth["ID"]].corrwith(disease).groupby(truth["ROLE"].to_numpy()).mean()
    assert r["functional"] > r["tag"] > 0.04 > abs(r["no_effect"])


def test_simulated_ids_are_not_repeated(real):
    assert simulate().exit_code == 0
    again = CliRunner().invoke(main, "simulate walters --bfile sim --out again")
    assert again.exit_code == 2
    assert "already have a variant named sim_m0.1_x1" in again.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--anchor v1 --frequency 0.05 --correlation 0.9", "at most 0.6"),
        ("--anchor v5 --frequency 0.3 --correlation 0.5", "lacks a call in 3 samples"),
        ("--anchor v6 --frequency 0.3 --correlation 0.5", "does not vary"),
        ("--anchor rs1 --frequency 0.3 --correlation 0.5", "0 of those kept"),
        ("--anchor v1", "Give all of"),
    ],
)
def test_refusals(real, tmp_path, arguments, message):
    outcome = simulate(arguments)
    assert outcome.exit_code == 2
    assert message in outcome.output
    assert not list(tmp_path.glob("sim*"))
