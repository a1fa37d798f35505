"""Worker threads, and the choice of how many to use."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from ranvier.backends.native.team import MOST_PARTS
from ranvier.machine import usable_cores

_LEAST_WORK_PER_PART = 150_000  # multiply-adds in a step; with less, waiting for each other costs more than it saves
_LEAST_WORK_TO_WAKE = 10_000_000  # multiply-adds in a call, for each thread that has to be woken for it
_PROBE_SECONDS = 0.002
_PROBE_SHARE = 0.01  # of the running time may be lost to trying a slower count


class Crew:
    """Threads for one `with` block. None outlives it, which keeps a later fork safe."""

    def __init__(self, most: int | None = None) -> None:
        self.most = min(most or MOST_PARTS, MOST_PARTS, usable_cores())
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Crew:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown()

    def run(self, function: Callable[[bytes, int], int], arguments: bytes, count: int) -> int:
        if count == 1:
            return function(arguments, 0)
        self._pool = self._pool or ThreadPoolExecutor(MOST_PARTS, "ranvier")
        try:
            helpers = [self._pool.submit(function, arguments, thread) for thread in range(1, count)]
            status = function(arguments, 0)
            for helper in helpers:
                helper.result()
        except BaseException:
            self._pool.shutdown()  # the caller's arrays must outlive every thread that uses them
            self._pool = None
            raise
        return status


def useful_threads(most: int, step_work: int, steps: int) -> int:
    return max(1, min(most, step_work // _LEAST_WORK_PER_PART, step_work * steps // _LEAST_WORK_TO_WAKE))


class Pace:
    """Finds the fastest number of threads by timing the run itself, which is safe since results do not depend on it.

    The answer changes with the machine's load and with where the cores lie, so its neighbours are tried again and
    again, each the less often the slower it was.
    """

    def __init__(self) -> None:
        self._seconds: dict[int, float] = {}  # for a step
        self._due: dict[int, float] = {}
        self._elapsed = 0.0

    def choose(self, most: int, step_work: int, seconds: float) -> tuple[int, int]:
        """A number of threads, and how many steps to run on them so as to take about `seconds` at most."""
        counts = sorted({most, *(1 << power for power in range(most.bit_length()))})
        tried = [count for count in counts if count in self._seconds]
        if not tried:
            return most, max(1, int(min(seconds, 2 * _PROBE_SECONDS) * 2e10 / step_work))
        best = min(tried, key=self._seconds.__getitem__)
        for count in counts[max(counts.index(best) - 1, 0) : counts.index(best) + 2]:
            probe = max(_PROBE_SECONDS, self._seconds[best])
            if count != best and self._elapsed >= self._due.get(count, (probe - _PROBE_SECONDS) / _PROBE_SHARE):
                return count, max(1, int(min(seconds, _PROBE_SECONDS) / self._seconds[best]))
        return best, max(1, int(seconds / self._seconds[best]))

    def record(self, count: int, steps: int, seconds: float) -> None:
        self._elapsed += seconds
        self._seconds[count] = max(seconds, 1e-7) / steps
        # One slow call may be a stall of the whole machine, so no more than a probe's loss is held against a count.
        fastest = min(self._seconds.values())
        loss = min(seconds - steps * fastest, max(_PROBE_SECONDS, self._seconds[count]))
        self._due[count] = self._elapsed + loss / _PROBE_SHARE
