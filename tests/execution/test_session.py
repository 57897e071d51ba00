import errno
import logging
import os
import signal
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from snpgrove.cohort.assemble import load_cohort
from snpgrove.errors import InputError
from snpgrove.option_checks import check_options
from snpgrove.workflow import fingerprints
from snpgrove.workflow.session import open_session
from tests.genotypes.writing import write_vcf

logger = logging.getLogger("snpgrove.tests")


def session_for(**keywords):
    return open_session(check_options(**keywords), is_scan=True)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def publish(session, text):
    logger.info(text)
    with session.publishing() as prefix:
        for name in "ab":
            Path(f"{prefix}.{name}").write_text(text)


def key(**keywords):
    options = check_options(**keywords)
    return fingerprints.run_key(options, fingerprints.input_fingerprints(options))


def interrupted_after_a_stage(**keywords):
    with pytest.raises(KeyboardInterrupt), session_for(**keywords) as session:
        session.runner.stage("axes", lambda: "saved")
        raise KeyboardInterrupt


def test_without_out_nothing_is_saved_or_left():
    with session_for() as session:
        session.runner.stage("axes", lambda: 1)
        assert not names_in(session.scratch)
    assert not session.scratch.exists()


def test_success_leaves_results_and_log_alone(tmp_path):
    interrupted_after_a_stage(out=tmp_path / "x.y", seed=5)
    with session_for(out=tmp_path / "x.y") as session:
        assert session.runner.stage("axes", lambda: "new") == "new"
        publish(session, "done")
    assert names_in(tmp_path) == ["x.y.a", "x.y.b", "x.y.log"]
    assert (tmp_path / "x.y.log").read_text() == "done\n"


def test_faulty_input_and_dry_runs_leave_nothing(tmp_path):
    with pytest.raises(InputError), session_for(out=tmp_path / "new/folder/x") as session:
        session.runner.stage("axes", lambda: 1)
        raise InputError("bad")
    with session_for(out=tmp_path / "new/x", dry_run=True) as session:
        session.runner.stage("axes", lambda: 1)
    assert not names_in(tmp_path)


def test_saved_work_survives_a_refusal_and_a_dry_run(tmp_path):
    interrupted_after_a_stage(out=tmp_path / "x", threads=1)
    with pytest.raises(InputError), session_for(out=tmp_path / "x", memory=1):
        raise InputError("too little memory")
    with session_for(out=tmp_path / "x", dry_run=True):
        pass
    with session_for(out=tmp_path / "x", threads=2) as session:
        assert session.runner.stage("axes", pytest.fail) == "saved"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"out": "file/x"}, "Cannot write to"),
        ({"out": "x" * 300}, "Cannot write to"),
        ({"out": "folder/"}, "must be a prefix"),
        ({"out": "x", "part": "0/3"}, "must be I/N"),
        ({"out": "x", "part": "4/3"}, "must be I/N"),
        ({"out": "x", "part": "2"}, "must be I/N"),
        ({"out": "x", "part": "1/2", "prepare": True}, "one job first"),
        ({"part": "1/2"}, "need --out"),
    ],
)
def test_bad_running_options_are_refused_at_once(tmp_path, monkeypatch, keywords, message):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    with pytest.raises(InputError, match=message), session_for(**keywords):
        pass
    assert names_in(tmp_path) == ["file"]


def test_array_jobs_keep_their_work_and_their_own_logs(tmp_path):
    for keywords in ({"prepare": True}, {"part": "1/2"}, {"part": "2/2"}):
        with session_for(out=tmp_path / "x", **keywords) as session:
            pass
    assert names_in(tmp_path) == ["x.scratch"]
    assert names_in(session.scratch) == ["part-1-of-2.log", "part-2-of-2.log", "prepare.log"]


@pytest.mark.parametrize("other_seed", [1, 2])
def test_a_finishing_run_leaves_the_scratch_of_a_running_one(tmp_path, other_seed):
    with session_for(out=tmp_path / "x", seed=1) as slow:
        slow.runner.stage("axes", lambda: 1)
        with session_for(out=tmp_path / "x", seed=other_seed) as fast:
            publish(fast, "fast")
        assert names_in(slow.scratch)
        publish(slow, "slow")
    assert [path.read_text().strip() for path in tmp_path.iterdir()] == ["slow"] * 3


def test_simultaneous_runs_mix_neither_logs_nor_files(tmp_path):
    barrier = threading.Barrier(4, timeout=30)

    def run(seed):
        with session_for(out=tmp_path / "x", seed=seed, threads=2) as session:
            barrier.wait()
            list(session.runner.map(lambda *_: logger.info(seed), None, range(3), label=""))
            barrier.wait()
            publish(session, str(seed))
        return session.log_lines

    for _ in range(10):
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(run, range(4))) == [[str(seed)] * 4 for seed in range(4)]
        assert len({path.read_text()[0] for path in tmp_path.iterdir()}) == 1


def test_a_full_disk_leaves_earlier_results_whole(tmp_path):
    with session_for(out=tmp_path / "x") as session:
        publish(session, "earlier")
    with (
        pytest.raises(OSError, match="No room to write"),
        session_for(out=tmp_path / "x") as session,
        session.publishing() as prefix,
    ):
        Path(f"{prefix}.a").write_text("later")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert [path.read_text().strip() for path in tmp_path.iterdir()] == ["earlier"] * 3


def test_ctrl_c_waits_until_all_results_are_in_place(tmp_path, monkeypatch):
    def interrupted_replace(path, target):
        os.replace(path, target)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Path, "replace", interrupted_replace)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), session_for(out=tmp_path / "x") as session:
        publish(session, "whole")
    signal.signal(signal.SIGINT, previous)
    assert names_in(tmp_path) == ["x.a", "x.b", "x.log"]


def test_a_file_system_without_locks_still_works(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with session_for(out=tmp_path / "x") as session:
        publish(session, "done")
    assert names_in(tmp_path) == ["x.a", "x.b", "x.log"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs permission bits")
def test_scratch_is_private_and_results_follow_the_umask(tmp_path, request):
    def modes(paths):
        return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}

    previous = os.umask(0o002)
    request.addfinalizer(lambda: os.umask(previous))
    keywords = {"out": tmp_path / "new/x", **write_vcf(tmp_path, np.ones((3, 4)))}
    with session_for(prepare=True, **keywords) as session:
        load_cohort(check_options(**keywords), session.scratch, session.runner, with_traits=False)
        session.runner.stage("axes", lambda: 1)
    with session_for(**keywords) as session:
        saved = list((tmp_path / "new").rglob("*"))
        assert {".packed", ".saved", ".log", ".lock"} <= {path.suffix for path in saved}
        assert modes(saved) == {(True, 0o700), (False, 0o600)}
        publish(session, "done")
    assert modes([tmp_path / "new", *tmp_path.glob("new/*")]) == {(True, 0o775), (False, 0o664)}


WITHOUT_UNIX_MODULES = """
import importlib, sys
sys.modules.update(fcntl=None, resource=None)
import snpgrove
from snpgrove.cohort.assemble import load_cohort
from snpgrove.option_checks import check_options
from snpgrove.workflow.session import open_session

for name in ("snpgrove.commands.cli", "snpgrove.workflow.pipeline"):
    importlib.import_module(name)
options = check_options(vcf="g.vcf", out="x")
with open_session(options, is_scan=True) as session:
    print(len(load_cohort(options, session.scratch, session.runner, with_traits=False).samples))
"""


def test_the_modules_that_windows_lacks_are_not_needed(tmp_path):
    write_vcf(tmp_path, np.ones((3, 4)))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", WITHOUT_UNIX_MODULES]
    assert subprocess.check_output(command, cwd=tmp_path, env=environment, text=True) == "4\n"
    assert names_in(tmp_path) == ["g.vcf", "x.log"]


def test_blas_is_pinned_until_the_last_session_ends():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with session_for():
        pass  # loads every BLAS, so that the limit below reaches them all
    with threadpool_limits(2, "blas"):
        with session_for():
            with session_for():
                assert blas_threads() == {1}
            assert blas_threads() == {1}
        assert blas_threads() == {2}


def test_the_key_follows_contents_and_options_but_not_resources(tmp_path):
    prefix = tmp_path / "cohort"
    for suffix in ("bed", "bim", "fam"):
        Path(f"{prefix}.{suffix}").write_text(suffix)
    keys = [key(bfile=prefix), key(bfile=prefix, maf=0.02)]
    Path(f"{prefix}.log").touch()
    assert key(bfile=prefix, threads=3, memory=99, part="1/2") == keys[0]
    for suffix in ("bed", "bim", "fam"):
        Path(f"{prefix}.{suffix}").write_text("new")
        keys.append(key(bfile=prefix))
    assert len(set(keys)) == 5


def test_the_key_follows_arrays_and_tables():
    table = pd.DataFrame({"IID": ["a", "b"], "height": [1.0, 2.0]})
    calls = np.zeros((2, 3), np.int8)
    tables = [table, table.assign(height=[1.0, 3.0]), table.rename(columns={"height": "weight"})]
    genotypes = [calls, calls + np.eye(2, 3, dtype=np.int8), calls.T]
    keys = {key(bfile=array, pheno=traits) for array in genotypes for traits in tables}
    assert len(keys) == 9
    assert key(bfile=calls.copy(), pheno=table.copy()) in keys


def test_a_large_file_that_is_rewritten_changes_the_key(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "WHOLE_FILE_BYTES", 1 << 20)
    path = tmp_path / "large.tsv"
    path.write_bytes(bytes(2 << 20))
    os.utime(path, (0, 0))
    before = key(pheno=path)
    assert key(pheno=path) == before
    path.write_bytes(bytes(2 << 20))
    assert key(pheno=path) != before


def test_a_pipe_is_neither_read_nor_trusted(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert key(pheno=tmp_path / "pipe") != key(pheno=tmp_path / "pipe")


def test_an_output_never_replaces_an_input(tmp_path):
    table = tmp_path / "own.tsv"
    table.write_text("IID\ty\n")
    options = check_options(out=tmp_path / "own", pheno=table)
    with pytest.raises(InputError, match="would replace an input"):  # noqa: SIM117
        with open_session(options) as session, session.publishing() as prefix:
            Path(f"{prefix}.tsv").write_text("other")
    assert table.read_text() == "IID\ty\n"
    assert list(tmp_path.iterdir()) == [table]


def test_only_a_scan_supersedes_saved_work_and_it_says_so(tmp_path, caplog):
    out = tmp_path / "scan"
    with open_session(check_options(out=out, prepare=True), is_scan=True) as session:
        session.runner.stage("axes", lambda: 1)
    with open_session(check_options(out=out)):
        pass
    with open_session(check_options(out=out, part="1/2", shortlist=5), is_scan=True) as session:
        assert session.runner.stage("axes", lambda: 2) == 1
    assert "holds work for other" not in caplog.text
    with open_session(check_options(out=out, seed=2), is_scan=True):
        assert "holds work for other" in caplog.text
    assert not session.scratch.parent.exists()
