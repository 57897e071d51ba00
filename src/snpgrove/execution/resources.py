"""The threads and memory that this job may use: the least that any authority allows."""

import math
import os
import resource
from collections.abc import Iterator
from pathlib import Path

MIB = 1 << 20
CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
MEMORY_USE = Path("/proc/self/statm")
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
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for folder in _cgroup_folders("memory"):
        limits += _numbers(folder / "memory.max") + _numbers(folder / "memory.limit_in_bytes")
    cores = _variable("SLURM_CPUS_PER_TASK") or _variable("SLURM_CPUS_ON_NODE")
    limits += [_variable("SLURM_MEM_PER_NODE") * MIB, _variable("SLURM_MEM_PER_CPU") * cores * MIB]
    return min(limit for limit in limits if limit > 0)


def memory_in_use() -> int:
    """Bytes that this process holds, less mapped files, which the kernel can take back.

    Where the system does not tell, 0.
    """
    pages = _numbers(MEMORY_USE)
    return (pages[1] - pages[2]) * os.sysconf("SC_PAGE_SIZE") if pages else 0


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
