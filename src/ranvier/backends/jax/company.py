"""Networks that train at the same time, each in its own thread and its own `fit`, but in the same calls of a device."""

from __future__ import annotations

import threading
from collections.abc import Hashable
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


class Company:
    """A call is made once every member that is in a fit has asked for one.

    An absent member's place is filled by a stand-in that takes no steps. So there is one compiled program, and a
    member's result does not depend on who else happened to be there.
    """

    def __init__(self, processors: Processors, members: int) -> None:
        self.seats = [_Seat(processors, self, number, members) for number in range(members)]
        self.lock = threading.Lock()
        self.shared: WeakValueDictionary[Hashable, Whole] = WeakValueDictionary()
        self._present = 0
        self._requests: dict[int, _Request] = {}

    def count(self, arrivals: int) -> None:
        with self.lock:
            self._present += arrivals
            self._serve()

    def take(self, seat: int, steps: Steps, call: Call) -> Result:
        with self.lock:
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
                results = steps([requests[seat].call if seat in requests else idle for seat in range(len(self.seats))])
            except Exception as error:
                for request in requests.values():
                    request.answer.set_exception(error)
            else:
                for seat, request in requests.items():
                    request.answer.set_result(results[seat])


class _Seat(Device):
    def __init__(self, processors: Processors, company: Company, number: int, members: int) -> None:
        super().__init__(processors)
        self._company, self._number, self.members = company, number, members

    def __enter__(self) -> Self:
        self._company.count(1)
        return super().__enter__()

    def __exit__(self, *details: object) -> None:
        self._company.count(-1)
        super().__exit__(*details)

    def whole(self, array: NDArray[Any], is_checked: bool) -> Whole:
        """One copy of an array that several members train on."""
        key, shared = (array.ctypes.data, array.shape, array.strides, array.dtype, is_checked), self._company.shared
        with self._company.lock:
            shared[key] = found = shared.get(key) or super().whole(array, is_checked)
        return found

    def take(self, steps: Steps, call: Call) -> Result:
        return self._company.take(self._number, steps, call)
