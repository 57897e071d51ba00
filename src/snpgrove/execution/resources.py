"""The threads and memory that this job may use: the least that any authority allows."""

import math
import mmap
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

MIB = 1 << 20
CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
MEMORY_USE = Path("/proc/self/statm")
PROCESS_LIMITS = Path("/proc/self/limits")
IS_LINUX = sys.platform == "linux"  # elsewhere there is no /proc, and psutil is installed
# Cores granted by SLURM, Grid Engine, PBS Pro, Torque and LSF.
CORE_VARIABLES = ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "PBS_NUM_PPN", "LSB_DJOB_NUMPROC")


def available_threads() -> int:
    """Cores allowed by the machine, the CPU affinity, the cgroup and the batch scheduler."""
    limits = [os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    for folder in _cgroup_folders("cpu"):
        quota = _numbers(folder / "cpu.max") or (
            _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        )
        if len(quota) == 2:  # an unlimited quota reads "max" or -1, leaving the period alone
            limits.append(math.ceil(quota[0] / quota[1]))
    limits += [_variable(name) for name in CORE_VARIABLES]
    return min(filter(None, limits))


def available_memory() -> int:
    """Bytes allowed by the machine, `ulimit -v`, the cgroup and SLURM."""
    limits = [_physical_memory()]
    limits += map(int, re.findall(r"Max address space +(\d+)", _text(PROCESS_LIMITS)))
    for folder in _cgroup_folders("memory"):
        limits += _numbers(folder / "memory.max") + _numbers(folder / "memory.limit_in_bytes")
    cores = _variable("SLURM_CPUS_PER_TASK") or _variable("SLURM_CPUS_ON_NODE")
    limits += [_variable("SLURM_MEM_PER_NODE") * MIB, _variable("SLURM_MEM_PER_CPU") * cores * MIB]
    return min(limit for limit in limits if limit > 0)


def memory_in_use() -> int:
    """Bytes that this process holds; on Linux, less mapped files, which can be taken back."""
    if not IS_LINUX:
        import psutil

        return psutil.Process().memory_info().rss
    pages = _numbers(MEMORY_USE)
    return (pages[1] - pages[2]) * mmap.PAGESIZE if pages else 0


def _physical_memory() -> int:
    if not IS_LINUX:
        import psutil

        return psutil.virtual_memory().total
    return os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """This process's cgroups, of version 1 or 2, and their ancestors, whose limits bind too."""
    for line in _text(CGROUP_MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root = CGROUP_ROOT / controller if controllers else CGROUP_ROOT
            group = Path(name.lstrip("/"))
            yield from (root / folder for folder in (group, *group.parents))


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _numbers(path: Path) -> list[int]:
    return [int(word) for word in _text(path).split() if word.isdecimal()]


def _variable(name: str) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else 0
