import re

import pandas as pd
from click.testing import CliRunner

from snpgrove.commands.cli import main


def test_the_demo_shows_its_points(tmp_path):
    outcome = CliRunner().invoke(main, ["demo", "--out", str(tmp_path / "demo"), "--seed", "7"])
    assert outcome.exit_code == 0, outcome.output

    def table(suffix):
        return pd.read_csv(tmp_path / f"demo.{suffix}.tsv", sep="\t")

    planted = table("cohort.truth").drop_duplicates("ROLE").set_index("ROLE")["ID"]
    loci = table("height.loci").set_index("ID")
    assert planted["ancestry"] in set(table("uncorrected.height.loci")["ID"])
    assert planted["ancestry"] not in loci.index
    recessive = loci.loc[planted["recessive"]]
    assert recessive["MODE"] == "recessive"
    assert "genotypic" in recessive["FOUND_BY"] and "trend" not in recessive["FOUND_BY"]
    pair = table("height.pairs").iloc[0]
    assert [pair["ID1"], pair["ID2"]] == planted[["interacting", "modifier"]].tolist()

    lessons = " ".join(outcome.stdout.partition("What to look at")[2].split())
    verdicts = re.findall(r"\((not )?significant\)", lessons)
    assert verdicts == ["", "not ", "not ", "", "not ", "", "not "]
    assert "nan" not in lessons.split() and "The causal one is in the set" in lessons
    ours, gblup = re.search(r"trait is ([\d.]+), where GBLUP has (\d\.\d+)", lessons).groups()
    assert float(ours) > float(gblup) > 0.3
    assert f"Open {tmp_path}/demo.height.html" in lessons
    assert (tmp_path / "demo.height.html").is_file()
