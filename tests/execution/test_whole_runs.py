"""However a run is spread out, stopped or starved, it gives the same tables or a clear error."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import snpgrove
from snpgrove.execution.runner import Runner
from snpgrove.option_checks import flag_name
from snpgrove.simulate.cohort_design import CohortDesign, simulate_cohort

TABLES = ("variants", "loci", "pairs")
SMALL = CohortDesign(
    samples=400, variants=2400, chromosomes=6, relatives=0.5, missing=0.01, traits=2
)
# Enough samples that the axes and the mixed model are found by iteration.
ITERATIVE = CohortDesign(samples=1250, variants=1500, chromosomes=3, loci=3)
SUBSETS = {"preset": "walters2012", "subsets": 4, "trees": 30}


@dataclass
class Job:
    """A cohort and options, with the tables that one undisturbed thread gives."""

    keywords: dict
    expected: dict

    @classmethod
    def simulate(cls, folder, design, **keywords):
        prefix = folder / "cohort"
        simulate_cohort(str(prefix), design, Runner())
        names = ",".join(f"trait{number + 1}" for number in range(design.traits))
        keywords |= {"bfile": prefix, "pheno": f"{prefix}.pheno.tsv", "pheno_name": names}
        snpgrove.run(**keywords, out=folder / "scan", threads=1)
        return cls(keywords, tables(folder))

    def run(self, folder, **keywords):
        snpgrove.run(**self.keywords | keywords, out=folder / "scan")
        return tables(folder)

    def start(self, folder, *flags, prepare_process=None):
        given = [f"{flag_name(name)}={value}" for name, value in self.keywords.items()]
        return subprocess.Popen(
            [sys.executable, "-m", "snpgrove", "run", *given, *flags, "--out", folder / "scan"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=prepare_process,
        )


def tables(folder):
    paths = [path for table in TABLES for path in folder.glob(f"scan.*.{table}.tsv")]
    return {path.name: path.read_bytes() for path in paths}


def results(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def saved(folder):
    return sorted(folder.glob("scan.scratch/*/*.saved"))


def log(folder):
    return (folder / "scan.log").read_text()


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    job = Job.simulate(tmp_path_factory.mktemp("reference"), SMALL)
    assert len(job.expected) == 2 * len(TABLES)
    assert job.expected["scan.trait1.loci.tsv"].count(b"\n") > 3
    return job


@pytest.fixture(scope="module")
def other_results(job, tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    assert job.run(folder, seed=2) != job.expected
    return results(folder)


@pytest.fixture
def earlier(other_results, tmp_path):
    """Puts the files of a run with another seed under the test's prefix."""
    for name, content in other_results.items():
        (tmp_path / name).write_bytes(content)
    return other_results


def test_two_threads(job, tmp_path):
    assert job.run(tmp_path, threads=2) == job.expected
    assert not (tmp_path / "scan.scratch").exists()


@pytest.mark.parametrize(
    ("design", "keywords"), [(ITERATIVE, {"structure": "mixed"}), (SMALL, SUBSETS)]
)
def test_other_methods_on_threads_and_dask(cluster, tmp_path, design, keywords):
    job = Job.simulate(tmp_path, design, **keywords)
    assert job.run(tmp_path / "threads", threads=2) == job.expected
    assert job.run(tmp_path / "dask", scheduler=cluster.address) == job.expected


def test_dask_and_then_a_worker_killed_in_mid_scan(job, cluster, tmp_path, wait_until):
    assert job.run(tmp_path / "whole", scheduler=cluster.address) == job.expected
    job.run(tmp_path, prepare=True)
    n_stages = len(saved(tmp_path))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job.run, tmp_path, scheduler=cluster.address)
        wait_until(lambda: len(saved(tmp_path)) > n_stages)
        victim = cluster.workers[0]
        victim.kill()
        assert not running.done()
        victim.wait()
        assert running.result() == job.expected


def test_a_prepared_array_with_a_lost_job_and_a_truncated_part(job, tmp_path):
    assert not job.run(tmp_path, prepare=True)
    stages = saved(tmp_path)
    for part in ("3/3", "1/3"):
        assert not job.run(tmp_path, part=part)
    damaged = next(path for path in saved(tmp_path) if path not in stages)
    damaged.write_bytes(damaged.read_bytes()[:-100])
    assert job.run(tmp_path) == job.expected
    assert log(tmp_path).count("is computed again") == 1
    assert "parts of regions-trait2 were saved" in log(tmp_path)
    assert not (tmp_path / "scan.scratch").exists()


def test_array_jobs_that_start_together_unprepared(job, tmp_path):
    for process in [job.start(tmp_path, f"--part={number}/3") for number in (1, 2, 3)]:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert job.run(tmp_path) == job.expected
    assert log(tmp_path).count("6 of 6 parts") == 2


def test_parts_of_other_options_or_inputs_are_not_used(job, tmp_path):
    pheno = tmp_path / "traits.tsv"
    original = Path(job.keywords["pheno"]).read_text()
    pheno.write_text(original.replace("trait1\ttrait2", "trait2\ttrait1"))
    job.run(tmp_path, pheno=pheno, part="1/2")
    pheno.write_text(original)
    job.run(tmp_path, pheno=pheno, part="2/2", seed=2)
    assert job.run(tmp_path, pheno=pheno) == job.expected
    assert "Resuming" not in log(tmp_path)


def test_two_runs_on_one_prefix_leave_the_files_of_one(job, other_results, tmp_path):
    for process in [job.start(tmp_path, f"--seed={seed}") for seed in (1, 2)]:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert tables(tmp_path) in (job.expected, {name: other_results[name] for name in job.expected})
    assert not (tmp_path / "scan.scratch").exists()


def test_sigkill_at_random_moments(job, earlier, tmp_path, wait_until):
    random = np.random.default_rng(1)
    for count in np.sort(random.choice(16, 4, replace=False)) + 1:
        with job.start(tmp_path, "--threads=2") as process:
            wait_until(lambda count=count: len(saved(tmp_path)) >= count)
            time.sleep(random.uniform(0, 0.02))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        assert results(tmp_path) == earlier
    with job.start(tmp_path) as process:
        wait_until(lambda: list(tmp_path.glob("scan.scratch/*/results-*/*")))
        process.kill()
    assert results(tmp_path) == earlier
    assert job.run(tmp_path) == job.expected
    assert log(tmp_path).count("6 of 6 parts") == 2
    assert not (tmp_path / "scan.scratch").exists()


def test_ctrl_c(job, earlier, tmp_path, wait_until):
    def heed_interrupts():  # a test suite started in the background ignores them
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    process = job.start(tmp_path, "--threads=2", prepare_process=heed_interrupts)
    wait_until(lambda: len(saved(tmp_path)) > 6)
    process.send_signal(signal.SIGINT)
    errors = process.communicate()[1]
    assert process.returncode == 1
    assert errors.splitlines()[-1].startswith("Stopped")
    assert "Traceback" not in errors
    assert results(tmp_path) == earlier
    assert job.run(tmp_path) == job.expected
    assert "Resuming" in log(tmp_path)


@pytest.mark.parametrize("moment", ["saving parts", "writing results"])
def test_a_full_disk(job, earlier, tmp_path, moment):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    if moment == "writing results":
        job.run(tmp_path, part="1/1")
    process = job.start(tmp_path, prepare_process=limit_files)
    errors = process.communicate()[1]
    assert process.returncode == 1
    assert "No room to write" in errors.splitlines()[-1]
    assert "Traceback" not in errors
    assert results(tmp_path) == earlier
    assert job.run(tmp_path) == job.expected


def test_a_read_only_install_with_no_cache(tmp_path):
    """The simulator stands in for `run`, whose many kernels would all be compiled again."""
    install = tmp_path / "install"
    shutil.copytree(Path(snpgrove.__file__).parent, install / "snpgrove")
    before = sorted(install.rglob("*"))
    for path in before:
        path.chmod(0o555)
    settings = {"PYTHONPATH": str(install), "PYTHONDONTWRITEBYTECODE": "1", "HOME": os.devnull}
    program = "from snpgrove import run; from snpgrove.commands.cli import main; main()"
    flags = ["--samples=50", "--variants=300", f"--out={tmp_path}/cohort"]
    finished = subprocess.run(
        [sys.executable, "-c", program, "simulate", "cohort", *flags],
        env=settings,
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    assert "set NUMBA_CACHE_DIR" in finished.stderr
    assert sorted(install.rglob("*")) == before
    simulate_cohort(str(tmp_path / "same"), CohortDesign(samples=50, variants=300), Runner())
    assert (tmp_path / "cohort.bed").read_bytes() == (tmp_path / "same.bed").read_bytes()
