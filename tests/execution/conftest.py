import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

# Without a host, Dask listens on every interface and looks up its address by a public one.
LOOPBACK_ONLY = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def _wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return value


class DaskProcesses:
    """A real scheduler and its workers, each a process of its own."""

    def __init__(self, folder):
        self._folder, self._processes = folder, []

    def start_scheduler(self):
        file = self._folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        _wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("\n}"))
        self.address = json.loads(file.read_text())["address"]

    def ensure_workers(self, count):
        from distributed import Client

        for _ in range(count - len(self.workers)):
            self._start("worker", self.address, "--no-nanny", "--nthreads", "1")
        with Client(self.address, set_as_default=False) as client:
            _wait_until(lambda: len(client.nthreads()) == count)

    @property
    def workers(self):
        return [process for process in self._processes[1:] if process.poll() is None]

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, role, *arguments):
        # Workers run in another folder than the client, and must find the tests' task functions.
        paths = os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])
        process = subprocess.Popen(
            [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *LOOPBACK_ONLY],
            cwd=self._folder,
            env=os.environ | {"PYTHONPATH": paths, "DASK_TEMPORARY_DIRECTORY": str(self._folder)},
            stderr=subprocess.DEVNULL,
        )
        self._processes.append(process)
        return process


@pytest.fixture(scope="session")
def wait_until():
    return _wait_until


@pytest.fixture(scope="session")
def dask_processes(tmp_path_factory):
    pytest.importorskip("distributed")
    processes = DaskProcesses(tmp_path_factory.mktemp("dask"))
    try:
        processes.start_scheduler()
        yield processes
    finally:
        processes.stop()


@pytest.fixture
def cluster(dask_processes):
    """A scheduler with two workers; those that an earlier test killed are replaced."""
    dask_processes.ensure_workers(2)
    return dask_processes
