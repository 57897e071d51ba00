import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from snpgrove.commands.cli import main
from snpgrove.genotypes.bed_writer import write_bed


@pytest.fixture
def write_genotypes(linked_calls, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", cache)  # so that a new home compiles nothing
    monkeypatch.setenv("HOME", str(tmp_path))

    def write(ids):
        calls = linked_calls(len(ids), 200)
        calls[7] = 0
        samples = pd.DataFrame({"FID": "f", "IID": [f"s{i}" for i in range(200)]})
        variants = pd.DataFrame({"CHROM": "1", "ID": ids, "REF": "A", "ALT": "C"})
        write_bed("cohort", samples, variants.assign(POS=np.arange(len(ids)) + 1), [calls])

    return write


def subsets(arguments=""):
    return CliRunner().invoke(main, f"subsets --bfile cohort --out ~/ld {arguments}")


def test_lists_agree_with_the_table_and_replace_older_ones(write_genotypes, tmp_path):
    write_genotypes([f"v{i}" for i in range(120)])
    assert subsets("--preset walters2012").exit_code == 0
    assert len(list(tmp_path.glob("ld.subset*.txt"))) == 300
    assert subsets("--subsets 20 --subset-rounds 2").exit_code == 0
    lists = [path.read_text().split() for path in tmp_path.glob("ld.subset*.txt")]
    counts = pd.read_csv("ld.variants.tsv", sep="\t", index_col="ID")["N_SUBSETS"]
    assert len(lists) == 40
    assert pd.Series(np.concatenate(lists)).value_counts().to_dict() == counts.to_dict()
    assert (len(counts), counts.min() >= 2, "v7" in counts) == (119, True, False)


@pytest.mark.skipif(shutil.which("plink2") is None, reason="PLINK 2 is absent")
def test_plink_extracts_a_list(write_genotypes, tmp_path):
    write_genotypes([f"={i}" for i in range(120)])
    assert subsets().exit_code == 0
    command = "plink2 --bfile cohort --extract ld.subset3.txt --write-snplist --memory 640"
    subprocess.run(command.split(), check=True, capture_output=True)
    assert (tmp_path / "plink2.snplist").read_text() == (tmp_path / "ld.subset3.txt").read_text()


def test_repeated_ids_are_refused(write_genotypes, tmp_path):
    write_genotypes([".", "."] + [f"v{i}" for i in range(30)])
    outcome = subsets()
    assert outcome.exit_code == 2
    assert "2 variants share their ID" in outcome.output
    assert not list(tmp_path.glob("ld*"))
