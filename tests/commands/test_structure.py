import pandas as pd
import pytest
from click.testing import CliRunner

from snpgrove.ancestry import inference as ancestry
from snpgrove.commands.cli import main


def invoke(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def _study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    invoke("simulate zhao --group-size 100 --structure-snps 4000 --out study")


def test_the_tables_agree_with_each_other():
    assert invoke("structure --bfile study --structure mds --out found").exit_code == 0
    covariates, samples, axes = (
        pd.read_csv(f"found.{name}.tsv", sep="\t") for name in ("covar", "samples", "axes")
    )
    assert list(covariates) == ["#FID", "IID", "PC1", "CLUSTER2"]
    assert covariates["PC1"].equals(samples["PC1"])
    assert covariates["CLUSTER2"].equals(samples["CLUSTER"] - 1)
    assert axes["ADJUSTED"].tolist() == (axes["P"] < 0.01).tolist()
    assert len(axes) == 20


def test_removed_outliers_are_marked_and_have_no_covariates(monkeypatch):
    monkeypatch.setattr(ancestry, "OUTLIER_DEVIATIONS", 3.0)
    invoke("structure --bfile study --remove-outliers --out found")
    samples = pd.read_csv("found.samples.tsv", sep="\t")
    is_outlier = samples["OUTLIER"] == 1
    assert is_outlier.any()
    assert samples["PC1"].isna().equals(is_outlier)
    assert list(pd.read_csv("found.covar.tsv", sep="\t")["IID"]) == list(samples.IID[~is_outlier])


@pytest.mark.parametrize(
    ("flags", "advice"),
    [("", "--out PREFIX"), ("--structure mixed --out found", "choose pca, mds or phylo")],
)
def test_unusable_options_are_refused(flags, advice, tmp_path):
    result = invoke(f"structure --bfile study {flags}")
    assert result.exit_code == 2
    assert advice in result.output
    assert not list(tmp_path.glob("found*"))
