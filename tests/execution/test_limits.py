import mmap
import os

import numpy as np
import pytest

from snpgrove.execution import resources as limits
from snpgrove.execution.resources import MIB, available_memory, available_threads, memory_in_use


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sets up cgroup files on a machine of 64 cores, outside any batch scheduler."""
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(48), raising=False)
    monkeypatch.setattr(limits, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(limits, "CGROUP_MEMBERSHIP", tmp_path / "membership")

    def set_up(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return set_up


def test_without_limits_the_affinity_counts(machine):
    machine("0::/job", {"job/cpu.max": "max 100000", "job/memory.max": "max"})
    assert available_threads() == 48
    assert available_memory() > 500 * MIB


def test_a_parent_cgroup_of_version_2_binds(machine):
    files = {"job/cpu.max": "250000 100000", "job/memory.max": 300 * MIB}
    machine("0::/job/step", files | {"job/step/memory.max": "max"})
    assert (available_threads(), available_memory()) == (3, 300 * MIB)


def test_cgroups_of_version_1(machine):
    files = {
        "cpu/cpu.cfs_quota_us": -1,
        "cpu/cpu.cfs_period_us": 100000,
        "cpu/job/cpu.cfs_quota_us": 400000,
        "cpu/job/cpu.cfs_period_us": 100000,
        "memory/memory.limit_in_bytes": 200 * MIB,  # a container sees its own group as the root
    }
    machine("4:memory:/docker/1f\n2:cpu,cpuacct:/job\n1:name=systemd:/", files)
    assert (available_threads(), available_memory()) == (4, 200 * MIB)


@pytest.mark.parametrize(
    ("memory", "mebibytes"),
    [({"SLURM_MEM_PER_CPU": "50"}, 300), ({"SLURM_MEM_PER_NODE": "90"}, 90)],
)
def test_slurm(machine, memory, mebibytes):
    os.environ.update({"SLURM_CPUS_PER_TASK": "6", **memory})
    assert (available_threads(), available_memory()) == (6, mebibytes * MIB)


def test_ulimit(machine, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PROCESS_LIMITS", tmp_path / "limits")
    machine("0::/", {"limits": f"Max address space         {70 * MIB}   unlimited   bytes"})
    assert available_memory() == 70 * MIB


def test_other_systems_ask_psutil(machine, monkeypatch):
    machine("0::/", {})
    expected = available_memory()
    monkeypatch.setattr(limits, "IS_LINUX", False)
    assert 0 < memory_in_use() < available_memory() == expected


@pytest.mark.skipif(not limits.MEMORY_USE.exists(), reason="needs Linux")
def test_memory_in_use_counts_arrays_but_not_mapped_files(tmp_path):
    (tmp_path / "file").write_bytes(bytes(40 * MIB))
    before = memory_in_use()
    mapped = np.memmap(tmp_path / "file", mode="r")
    assert not mapped.any()
    assert memory_in_use() - before < 10 * MIB
    # Pages of its own, since malloc may reuse some that earlier tests freed.
    copy = np.frombuffer(mmap.mmap(-1, len(mapped), mmap.MAP_PRIVATE), np.uint8)
    copy[:] = mapped
    assert memory_in_use() - before > 0.7 * copy.nbytes
