import math
import os
import subprocess
import sys

import pytest

import snpgrove
from snpgrove.execution.resources import MIB
from snpgrove.execution.runner import Runner
from snpgrove.option_checks import check_options
from snpgrove.simulate.cohort_design import CohortDesign, simulate_cohort
from snpgrove.workflow.estimates import Shape, cpu_seconds, disk_bytes, least_memory

SHAPE = Shape(samples=1500, variants=6000, scanned=6000)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("estimates") / "cohort"
    design = CohortDesign(samples=SHAPE.samples, variants=SHAPE.variants, relatives=0.5)
    simulate_cohort(str(prefix), design, Runner())
    return {"bfile": prefix, "pheno": f"{prefix}.pheno.tsv"}


def test_a_dry_run_prints_the_plan_and_writes_nothing(inputs, tmp_path, capsys):
    result = snpgrove.run(**inputs, chr="1-11", memory=100, dry_run=True, out=tmp_path / "new/x")
    plan = capsys.readouterr().out
    for words in ("variants to scan 3,000", "Time: about", "which is too small", "Disk: about"):
        assert words in plan
    assert not result
    assert not list(tmp_path.iterdir())


def test_a_job_that_cannot_fit_is_refused_before_any_work(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr("snpgrove.workflow.pipeline.prepare_study", pytest.fail)
    with pytest.raises(snpgrove.InputError, match=r"needs about \d+ MiB, but --memory is 100 MiB"):
        snpgrove.run(**inputs, memory=100, out=tmp_path / "x")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_the_smallest_budget_that_is_accepted_is_kept_by_many_threads(inputs, tmp_path):
    budget = math.ceil(least_memory(SHAPE, check_options()) / MIB)
    keywords = {name: os.fspath(path) for name, path in (inputs | {"out": tmp_path / "x"}).items()}
    program = (
        f"import snpgrove; snpgrove.run(**{keywords!r}, threads=16, memory={budget});"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", program])) / 1024
    assert budget / 2 < peak <= budget
    written = sum(path.stat().st_size for path in tmp_path.iterdir())
    assert disk_bytes(SHAPE) / 5 < written <= disk_bytes(SHAPE)


def test_the_time_of_a_preset_follows_its_trees():
    few, many = (check_options(preset="walters2012", trees=trees) for trees in (3000, 30_000))
    scans = [cpu_seconds(SHAPE, options)["Scan"] for options in (few, many)]
    assert scans[1] == pytest.approx(10 * scans[0], rel=0.05)
