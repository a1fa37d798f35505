"""The processors that JAX runs on, and what one fit or prediction keeps there."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, Self, TypeVar
from weakref import WeakKeyDictionary, WeakSet

import jax
import jax.numpy as jnp
import numpy as np
import psutil
from jax import Array
from numpy.typing import NDArray

from ranvier.backends.jax import feeding
from ranvier.backends.jax.compiling import Call, Processors, Steps, by_rows, everywhere
from ranvier.backends.jax.lowering import Values
from ranvier.backends.native import Store
from ranvier.backends.native.arguments import Arrays

T = TypeVar("T")
_SHARE_FOR_DATA = 0.25  # of the free memory


def processors(platform: str | None) -> Processors:
    """Those of this kind, or of JAX's first choice. It raises if there are none."""
    # JAX would take three quarters of each GPU's memory when it starts, though these networks need little.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return tuple(jax.local_devices(backend=platform))


@contextmanager
def naming_full_memory() -> Iterator[None]:
    try:
        yield
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        raise MemoryError(
            "The device ran out of memory. Use a smaller batch, narrower layers or shorter rows."
        ) from error


@jax.jit
def _all_finite(values: Values) -> Array:
    return jnp.stack([jnp.isfinite(each).all() for each in values.values()]).all()


class _Copy(NamedTuple):
    """A store's values on a device."""

    values: Values

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        found: dict[str, NDArray[np.float32]] = jax.device_get(self.values)
        return found

    def is_finite(self) -> bool:
        return not self.values or bool(_all_finite(self.values))


_copies: WeakKeyDictionary[Store, tuple[object, Processors, Values]] = WeakKeyDictionary()


class Device:
    """Within `with`, it keeps the data that it is given, and trained weights come back only when they are read."""

    members = 1  # networks that take their steps in one call

    def __init__(self, processors: Processors) -> None:
        self.processors = processors
        self._changed: WeakSet[Store] = WeakSet()
        self._kept: dict[Hashable, tuple[Arrays, Any]] | None = None

    def __enter__(self) -> Self:
        self._kept = {}
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        """Afterwards a network needs no JAX, which does not survive a fork. A failed fit's stores are thrown away."""
        self._kept = None
        for store in () if failure else self._changed:
            store.fetch()

    @contextmanager
    def using(self, stores: Sequence[Store]) -> Iterator[list[Values]]:
        """Their values here. A step uses up the arrays that it is given, so other threads must wait to read them."""
        with ExitStack() as locks, naming_full_memory():
            for store in stores:
                locks.enter_context(store.in_use)
            yield list(map(self._values_of, stores))

    def _values_of(self, store: Store) -> Values:
        version, where, values = _copies.get(store, (None, (), {}))
        if version is not store.version or where != self.processors:
            values = jax.device_put(store.arrays(), everywhere(self.processors))
            _copies[store] = store.version, self.processors, values
        return values

    def update(self, store: Store, values: Values) -> None:
        store.leave(_Copy(values))
        _copies[store] = store.version, self.processors, values
        self._changed.add(store)

    def keep(self, arrays: Arrays, form: Hashable, size: int, send: Callable[[], T]) -> T | None:
        """What `send` gives, kept until other arrays take this form; or None if `size` bytes are better not kept."""
        if self._kept is None:
            return None
        if form not in self._kept or self._kept[form][0] is not arrays:
            self._kept.pop(form, None)  # first, to make room
            self._kept[form] = arrays, send() if size <= _SHARE_FOR_DATA * self._free_bytes() else None
        return self._kept[form][1]  # type: ignore[no-any-return]

    def _free_bytes(self) -> int:
        """Data passes through a copy in main memory."""
        counts = filter(None, (each.memory_stats() for each in self.processors))
        free = [each["bytes_limit"] - each["bytes_in_use"] for each in counts if "bytes_limit" in each]
        return int(min([psutil.virtual_memory().available, *free]))

    def whole(self, array: NDArray[Any], is_checked: bool) -> feeding.Whole:
        """On every processor, since any of them may need any row."""
        padded, faults = feeding.whole(array, is_checked)
        return feeding.Whole(array, jax.device_put(padded, everywhere(self.processors)), faults)

    def spread(self, block: feeding.Data) -> feeding.Data:
        sent: feeding.Data = jax.device_put(block, by_rows(self.processors))
        return sent

    def take(self, steps: Steps, call: Call) -> tuple[list[Values], list[NDArray[np.float32]]]:
        return steps([call])[0]
