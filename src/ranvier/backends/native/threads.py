"""Worker threads, and the choice of how many to use."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures.thread import ThreadPoolExecutor
from contextlib import suppress

from ranvier.backends.native.team import MOST_PARTS
from ranvier.machine import usable_cores

_LEAST_WORK_PER_PART = 150_000  # multiply-adds in a step; with less, waiting for each other costs more than it saves
_LEAST_WORK_TO_WAKE = 10_000_000  # multiply-adds in a call, for each thread that has to be woken for it
_PROBE_SECONDS = 0.002
_PROBE_SHARE = 0.01  # of the running time may be lost to trying a slower count

# Compiled code is handed this address, so that it links to nothing.
if sys.platform == "win32":
    YIELD_CORE = ctypes.cast(ctypes.windll.kernel32.SwitchToThread, ctypes.c_void_p).value or 0
else:
    _LIBC = ctypes.PyDLL(None)  # its calls are too short to give up the GIL for
    YIELD_CORE = ctypes.cast(_LIBC.sched_yield, ctypes.c_void_p).value or 0


class Crew:
    """Threads for one `with` block. None outlives it, which keeps a later fork safe."""

    def __init__(self, most: int | None = None) -> None:
        self._most = min(most or MOST_PARTS, MOST_PARTS)
        self._pool: ThreadPoolExecutor | None = None
        self._helpers: dict[int, int | None] = {}  # each one's system identifier, and the core that it keeps off

    def __enter__(self) -> Crew:
        return self

    def __exit__(self, *_: object) -> None:
        self._disband()

    def _disband(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._pool, self._helpers = None, {}

    def useful_size(self, step_work: int, steps: int) -> int:
        """The most threads that could pay for themselves in one call."""
        count = min(self._most, step_work // _LEAST_WORK_PER_PART, step_work * steps // _LEAST_WORK_TO_WAKE)
        return min(count, usable_cores()) if count > 1 else 1

    def run(self, function: Callable[[bytes, int], int], arguments: bytes, count: int) -> int:
        if count == 1:
            return function(arguments, 0)
        self._pool = self._pool or ThreadPoolExecutor(MOST_PARTS, "ranvier", self._enlist)
        helpers, finished = [], False
        try:
            self._keep_apart()
            # With no thread to be had, as when the interpreter is exiting, the others do its share.
            with suppress(RuntimeError):
                for thread in range(1, count):
                    helpers.append(self._pool.submit(function, arguments, thread))
            self._keep_apart()
            status = function(arguments, 0)
            finished = len([helper.result() for helper in helpers]) == count - 1
        finally:
            if not finished:
                self._disband()  # nothing may still be running, or queued, once the caller's arrays are released
        return status

    def _enlist(self) -> None:
        self._helpers[threading.get_native_id()] = None

    def _keep_apart(self) -> None:
        """Linux may leave a woken thread on its waker's core for a long time, even while another core is idle."""
        if sys.platform != "linux":
            return
        here = _LIBC.sched_getcpu()
        for helper, avoided in list(self._helpers.items()):
            if avoided != here:
                self._helpers[helper] = here
                with suppress(OSError):  # there may be no other core, or no permission
                    os.sched_setaffinity(helper, os.sched_getaffinity(0) - {here})


class Pace:
    """Finds the fastest number of threads by timing the run itself, which is safe since results do not depend on it.

    The answer changes with the machine's load and with where the cores lie, so its neighbours are tried again and
    again, each the less often the slower it was.
    """

    def __init__(self) -> None:
        self._seconds: dict[int, float] = {}  # for a step
        self._due: dict[int, float] = {}
        self._elapsed, self._awake = 0.0, 1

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
        # Waking a core can take as long as a probe lasts, so a call that had to is repeated at once.
        self._due[count] = 0 if count > self._awake else self._elapsed + loss / _PROBE_SHARE
        self._awake = count
