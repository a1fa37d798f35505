"""How many cores and how much memory this process may use."""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
_ALWAYS_FITS = 256 << 20


def _numbers(path: Path) -> list[int]:
    """The numbers in a control-group file; none if it is absent or says that there is no limit."""
    try:
        return [number for word in path.read_text().split() if (number := int(word)) > 0]
    except (OSError, ValueError):
        return []


def _groups(controller: str) -> Iterator[Path]:
    """This process's control group and its ancestors, in versions 1 and 2: each may set a limit."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (CGROUPS / controllers / level for level in (group, *group.parents))


@cache
def _cpu_quota() -> float:
    shares = [
        _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        for group in _groups("cpu")
    ]
    return min((share[0] / share[1] for share in shares if len(share) == 2), default=math.inf)


def usable_cores() -> int:
    """The least of the CPU affinity, the container's quota, and OMP_NUM_THREADS, which joblib sets in its workers.

    `joblib.cpu_count` knows the first two, but importing it takes longer than a small network takes to train.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return max(1, int(min(cores, _cpu_quota(), int(requested) or cores if requested.isdecimal() else cores)))


def require_memory(size: int, what: str, remedy: str) -> None:
    """Refuse an allocation that the system would grant now and kill the process for later."""
    if size <= _ALWAYS_FITS:
        return
    import psutil

    names = ("memory.max", "memory.limit_in_bytes")
    limits = [limit for group in _groups("memory") for name in names for limit in _numbers(group / name)]
    available = min([psutil.virtual_memory().available, *limits])
    if size > available:
        raise MemoryError(f"{what} needs {size / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB is available. {remedy}")
