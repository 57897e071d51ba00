import os
import socket
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from snpgrove.errors import InputError
from snpgrove.option_checks import check_options
from snpgrove.workflow.session import open_session

distributed = pytest.importorskip("distributed")


class Counted:
    """Notes in a file each time that it is pickled or unpickled."""

    def __init__(self, path):
        self.path = path
        self.note("made")

    def __reduce__(self):
        self.note("sent")
        return Counted, (self.path,)

    def note(self, event):
        with self.path.open("a") as file:
            print(event, file=file)


def describe_worker(shared, task):
    time.sleep(0.005)
    _, matrix, runner = shared
    blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    nested = sum(runner.map(pow, task, range(2), label="Nested"))
    return os.getpid(), (nested, blas, matrix.flags.aligned, matrix.flags.writeable)


def refuse(_, task):
    raise InputError(f"Task {task} is bad.")


def test_two_workers_give_ordered_results_from_data_sent_once(cluster, tmp_path):
    with open_session(check_options(scheduler=cluster.address)) as session:
        shared = Counted(tmp_path / "events"), np.ones((2000, 1000)), session.runner
        results = list(session.runner.map(describe_worker, shared, range(80), label=""))
    assert {pid for pid, _ in results} == {worker.pid for worker in cluster.workers}
    assert [seen for _, seen in results] == [(1 + task, {1}, True, True) for task in range(80)]
    assert (tmp_path / "events").read_text().split() == ["made", "sent", "made", "made"]


def test_a_fault_on_a_worker_is_reported_and_the_users_client_stays_open(cluster):
    with distributed.Client(cluster.address, set_as_default=False) as client:
        with (
            pytest.raises(InputError, match="Task 0 is bad"),
            open_session(check_options(scheduler=client)) as session,
        ):
            list(session.runner.map(refuse, None, range(3), label=""))
        assert client.submit(abs, -1).result() == 1


def test_a_worker_with_another_version_is_refused(cluster, monkeypatch):
    monkeypatch.setattr("snpgrove.execution.cluster.__version__", "0.0")
    with (
        pytest.raises(InputError, match="same environment"),
        open_session(check_options(scheduler=cluster.address)) as session,
    ):
        list(session.runner.map(pow, 2, range(3), label=""))


def test_an_absent_scheduler_is_a_clear_error(tmp_path):
    import dask

    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with (
            pytest.raises(InputError, match="Cannot reach a Dask scheduler"),
            open_session(check_options(scheduler=address, out=tmp_path / "x")),
        ):
            pass
    assert not list(tmp_path.iterdir())
