"""Networks that train at the same time, each in its own thread and its own `fit`, but in the same calls of a device."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, Self
from weakref import WeakValueDictionary

import jax
import numpy as np
from numpy.typing import NDArray

from ranvier.backends.jax.compiling import Call, Processors, Steps, Stores
from ranvier.backends.jax.device import Device
from ranvier.backends.jax.feeding import Whole

Result = tuple[Stores, list[NDArray[np.float32]]]


class _Request(NamedTuple):
    steps: Steps
    call: Call
    answer: Future[Result]

    @property
    def form(self) -> Hashable:
        return self.steps, *((leaf.shape, leaf.dtype) for leaf in jax.tree.leaves(self.call))


def seats_for(processors: Processors, designs: Sequence[object]) -> list[Device]:
    """A device for each network. Those of one design step together, and all share one copy of their data."""
    firsts, shared = list(map(designs.index, designs)), _Shared(threading.Lock(), WeakValueDictionary())
    companies = {first: _Company(count) for first, count in Counter(firsts).items()}
    return [
        _Seat(processors, companies[first], firsts[:place].count(first), shared) for place, first in enumerate(firsts)
    ]


class _Shared(NamedTuple):
    lock: threading.Lock
    wholes: WeakValueDictionary[Hashable, Whole]


class _Company:
    """A call is made once every member that is in a fit has asked for one.

    An absent member's place is filled by a stand-in that takes no steps. So there is one compiled program, and a
    member's result does not depend on who else happened to be there.
    """

    def __init__(self, members: int) -> None:
        self.members, self._lock = members, threading.Lock()
        self._present = 0
        self._requests: dict[int, _Request] = {}

    def count(self, arrivals: int) -> None:
        with self._lock:
            self._present += arrivals
            self._serve()

    def take(self, seat: int, steps: Steps, call: Call) -> Result:
        with self._lock:
            self._requests[seat] = request = _Request(steps, call, Future())
            self._serve()
        return request.answer.result()

    def _serve(self) -> None:
        if len(self._requests) < self._present:
            return
        alike: dict[Hashable, dict[int, _Request]] = {}
        for seat, request in self._requests.items():
            alike.setdefault(request.form, {})[seat] = request
        self._requests = {}
        for requests in alike.values():
            steps, call, _ = next(iter(requests.values()))
            idle = call._replace(count=np.uint32(0))
            try:
                results = steps([requests[seat].call if seat in requests else idle for seat in range(self.members)])
            except Exception as error:
                for request in requests.values():
                    request.answer.set_exception(error)
            else:
                for seat, request in requests.items():
                    request.answer.set_result(results[seat])


class _Seat(Device):
    def __init__(self, processors: Processors, company: _Company, number: int, shared: _Shared) -> None:
        super().__init__(processors)
        self._company, self._number, self._shared, self.members = company, number, shared, company.members

    def __enter__(self) -> Self:
        self._company.count(1)
        return super().__enter__()

    def __exit__(self, *details: object) -> None:
        self._company.count(-1)
        super().__exit__(*details)

    def whole(self, array: NDArray[Any], is_checked: bool) -> Whole:
        """One copy of an array that several members train on."""
        key, (lock, wholes) = (array.ctypes.data, array.shape, array.strides, array.dtype, is_checked), self._shared
        with lock:
            wholes[key] = found = wholes.get(key) or super().whole(array, is_checked)
        return found

    def take(self, steps: Steps, call: Call) -> Result:
        return self._company.take(self._number, steps, call)
