import io
import logging
import threading
import time

import pytest
from rich.console import Console
from rich.progress import Progress

from snpgrove.execution import threads
from snpgrove.execution.checkpoints import Checkpoints
from snpgrove.execution.journal import collected_log
from snpgrove.execution.runner import Runner, Share

logger = logging.getLogger("snpgrove.tests")


def noted_square(done, task):
    time.sleep(0.001 * (task % 3))
    done.append(task)
    return task * task


def squares(runner, done, count=10, name="scan"):
    return runner.parts(name, noted_square, done, range(count), label="Squares")


@pytest.mark.parametrize("count", [1, 4])
def test_results_come_in_the_order_of_the_tasks(count):
    assert squares(Runner(count), [], 30) == [task * task for task in range(30)]


def test_tasks_run_side_by_side():
    barrier = threading.Barrier(3, timeout=30)
    arrivals = Runner(3).map(lambda barrier, _: barrier.wait(), barrier, range(3), label="Wait")
    assert sorted(arrivals) == [0, 1, 2]


@pytest.mark.parametrize(("memory", "most"), [(50, 1), (399, 2), (10_000, 12)])
def test_the_budget_limits_the_tasks_in_flight(monkeypatch, memory, most):
    monkeypatch.setattr(threads, "memory_in_use", lambda: 100)
    done = []
    results = Runner(4, memory=memory).map(noted_square, done, range(20), label="", task_bytes=100)
    for taken, _ in enumerate(results):
        time.sleep(0.003)
        assert len(done) - taken <= most
    assert len(done) == 20


@pytest.mark.parametrize(("held", "is_serial"), [(801, True), (800, False)])
def test_reserved_memory_is_not_lent_to_tasks(monkeypatch, held, is_serial):
    monkeypatch.setattr(threads, "memory_in_use", lambda: 100)
    runner = Runner(4, memory=1000)
    runner.reserve(held_bytes=held, task_bytes=100)
    used = set(runner.map(lambda *_: threading.get_ident(), None, range(5), label=""))
    assert (used == {threading.get_ident()}) == is_serial


def test_a_map_inside_a_task_stays_on_that_thread():
    def outer(runner, _):
        inner = runner.map(lambda *_: threading.get_ident(), None, range(5), label="Inner")
        return set(inner) == {threading.get_ident()}

    runner = Runner(2)
    assert all(runner.map(outer, runner, range(8), label="Outer"))


def test_a_failure_arrives_without_waiting_for_other_tasks():
    release, finished = threading.Event(), []

    def fail_first(_, task):
        if task == 0:
            raise ZeroDivisionError
        release.wait(30)
        finished.append(task)

    with pytest.raises(ZeroDivisionError):
        list(Runner(2).map(fail_first, None, range(100), label="Fail"))
    assert not finished
    release.set()


def test_a_bar_follows_the_tasks_and_then_goes():
    bars = Progress(console=Console(file=io.StringIO()))
    results = Runner(bars=bars).map(noted_square, [], range(4), label="Squares")
    progress = [(bars.tasks[0].completed, bars.tasks[0].total) for _ in results]
    assert progress == [(1, 4), (2, 4), (3, 4), (4, 4)]
    assert not bars.tasks


def test_a_saved_stage_is_skipped_but_logged_again(tmp_path):
    def compute():
        logger.warning("100%% of %d", 7)
        return {"axes": 3}

    Runner(checkpoints=Checkpoints(tmp_path)).stage("other", lambda: None)
    for work in (compute, pytest.fail):
        with collected_log() as lines:
            assert Runner(checkpoints=Checkpoints(tmp_path)).stage("axes", work) == {"axes": 3}
        assert lines[-1] == "Warning: 100% of 7"


def test_one_name_cannot_stand_for_two_stages(tmp_path):
    runner = Runner(checkpoints=Checkpoints(tmp_path))
    runner.stage("axes", lambda: 1)
    with pytest.raises(RuntimeError, match="one name"):
        runner.stage("axes", lambda: 2)


def test_only_missing_and_damaged_parts_are_computed_again(tmp_path):
    expected = squares(Runner(2, checkpoints=Checkpoints(tmp_path)), [])
    lost, cut, *_ = tmp_path.iterdir()
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:-1])
    done = []
    assert squares(Runner(2, checkpoints=Checkpoints(tmp_path)), done) == expected
    assert len(done) == 2


def test_the_jobs_of_an_array_share_all_parts_evenly(tmp_path):
    names, loads = ["a", "b", "c", "d", "e", "f"], []
    for number in range(5):
        runner, done = Runner(checkpoints=Checkpoints(tmp_path), share=Share(number, 4)), []
        assert [squares(runner, done, 2, name) for name in names] == [None] * 6
        loads.append(len(done))
    assert loads == [0, 3, 3, 3, 3]
    runner, done = Runner(checkpoints=Checkpoints(tmp_path)), []
    assert [squares(runner, done, 2, name) for name in names] == [[0, 1]] * 6
    assert not done
