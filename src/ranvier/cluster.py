"""Runs independent jobs over shared data: on this machine's cores, or on a Dask cluster if joblib has one."""

from __future__ import annotations

import contextvars
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from typing import Any, Generic, Self, TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")
_GLANCE_SECONDS = 0.05
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_MOST_LOSSES = 3  # of a worker under one job, after which the job is taken to be the cause


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Make the scheduler at this address joblib's back end. With None, do nothing."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('A cluster needs Dask. In Ranvier\'s folder, run: pip install ".[cluster]"') from None
    from joblib import parallel_config

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ConnectionError(f"No Dask scheduler answers at {address}: {error}") from None
    with client, parallel_config(backend="dask", client=client):
        yield


def _client() -> Any:
    """That of joblib's back end. A job that is already on a worker stays there, beside its data."""
    if "distributed" not in sys.modules:
        return None
    from distributed import get_worker
    from joblib.parallel import get_active_backend

    with suppress(ValueError):
        get_worker()
        return None
    return getattr(get_active_backend()[0], "client", None)


class Workers(Generic[Shared]):
    """Calls `function(shared, item)` for many items, one to a core.

    On a cluster all three are pickled, and `shared` goes to each worker once. So a function must return whatever it
    changes, and a deadline must travel as a length of time, since clocks differ.
    """

    def __init__(self, shared: Shared, cores: int) -> None:
        client = _client()
        self.are_remote = client is not None
        self._pool = _Machines(shared, client) if client else _Threads(shared, cores)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    @property
    def size(self) -> int:
        """How many items can run at once."""
        return self._pool.size()

    def drain(self, function: Callable[[Shared, Item], Result], waiting: deque[Item]) -> Iterator[list[Result]]:
        """Takes items from `waiting` as cores come free. The caller may add to it or clear it meanwhile.

        Yields the new results as they come, and an empty list many times a second while none does.
        """
        while waiting or self._pool.running:
            self._pool.start(function, waiting)
            yield self._pool.collect(waiting)


class _Threads:
    def __init__(self, shared: object, cores: int) -> None:
        self._shared, self._cores, self._executor = shared, cores, futures.ThreadPoolExecutor(cores)
        self.running: set[futures.Future[Any]] = set()

    def size(self) -> int:
        return self._cores

    def start(self, function: Callable[..., Any], waiting: deque[Any]) -> None:
        while waiting and len(self.running) < self._cores:
            run = contextvars.copy_context().run
            self.running.add(self._executor.submit(run, function, self._shared, waiting.popleft()))

    def collect(self, waiting: deque[Any]) -> list[Any]:
        ended, self.running = futures.wait(self.running, _GLANCE_SECONDS, futures.FIRST_COMPLETED)
        return [future.result() for future in ended]

    def close(self) -> None:
        self._executor.shutdown()


class _Machines:
    """Each worker has a copy of its own, and jobs are dealt to workers here.

    Left to itself, Dask drops all but one replica of data between rounds, and then one lost worker loses every job.
    """

    def __init__(self, shared: object, client: Any) -> None:
        self._shared, self._client = _Parcel(shared), client
        self._copies: dict[str, Any] = {}
        self._losses: list[Any] = []
        self._news = threading.Event()
        self.running: dict[Any, tuple[str, Any]] = {}  # each future's worker and item

    def size(self) -> int:
        return sum(self._threads().values())

    def _threads(self) -> dict[str, int]:
        if threads := self._client.nthreads():
            return threads  # type: ignore[no-any-return]
        try:
            self._client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError:
            address = self._client.scheduler.address
            raise ConnectionError(f"The cluster has no worker. Start one with: dask worker {address}") from None
        return self._threads()

    def start(self, function: Callable[..., Any], waiting: deque[Any]) -> None:
        threads = self._threads() if waiting else {}
        busy = [worker for worker, _ in self.running.values()]
        free = sorted((slot, each) for each, count in threads.items() for slot in range(busy.count(each), count))
        for _, worker in free[: len(waiting)]:
            if (copy := self._copy_on(worker)) is not None:
                item = waiting.popleft()
                job = _Parcel((function, item))
                future = self._client.submit(_open, copy, job, workers=worker, allow_other_workers=True, pure=False)
                future.add_done_callback(lambda _: self._news.set())
                self.running[future] = worker, item

    def _copy_on(self, worker: str) -> Any:
        if worker not in self._copies or self._copies[worker].status != "finished":
            try:
                self._copies[worker] = self._client.scatter(self._shared, workers=worker, hash=False)
            except OSError:
                if worker in self._threads():
                    raise
                return None
        return self._copies[worker]

    def collect(self, waiting: deque[Any]) -> list[Any]:
        from distributed import KilledWorker

        self._news.wait(_GLANCE_SECONDS)
        self._news.clear()
        results = []
        for future in [each for each in self.running if each.done()]:
            _, item = self.running.pop(future)
            try:
                results.append(future.result())
            except (futures.CancelledError, KilledWorker):
                self._losses.append(item)
                if sum(each is item for each in self._losses) == _MOST_LOSSES:
                    raise ConnectionError(
                        f"{_MOST_LOSSES} workers died under one job. Their logs will say why; often it is memory."
                    ) from None
                waiting.appendleft(item)
        return results

    def close(self) -> None:
        self._client.cancel([*self.running, *self._copies.values()])


class _Parcel:
    """Keeps Dask from looking inside tuples and lists, which it would take apart or read as tasks."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


def _open(shared: _Parcel, job: _Parcel) -> Any:
    function, item = job.contents
    return function(shared.contents, item)
