"""Variables in the layout that compiled code reads."""

from __future__ import annotations

import copy
import threading
from collections.abc import Iterator, Mapping
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ranvier.backends.native.narrow import is_narrow, stored_shape
from ranvier.backends.native.views import PANEL, Layout, aligned_zeros
from ranvier.graph import Shape


def place(shapes: Mapping[str, Shape]) -> tuple[dict[str, int], int]:
    """Each variable's offset in a store, and the store's size, in floats."""
    offsets, size = {}, 0
    for name, shape in shapes.items():
        offsets[name] = size
        size += Layout.of(stored_shape(shape)).size
    return offsets, size


class Elsewhere(Protocol):
    """A store's values on a device."""

    def arrays(self) -> Mapping[str, NDArray[np.float32]]: ...

    def is_finite(self) -> bool: ...


class Store:
    """Named vectors and matrices, all zero at first."""

    def __init__(self, shapes: Mapping[str, Shape]) -> None:
        self.shapes = dict(shapes)
        self._offsets, size = place(shapes)
        self._allocate(size)

    def _allocate(self, size: int) -> None:
        self._memory = aligned_zeros(size)
        self._address = self._memory.ctypes.data
        self._elsewhere: Elsewhere | None = None
        self.in_use = threading.RLock()  # held for as long as the values on a device are read or overwritten
        self.note_change()

    @property
    def address(self) -> int:
        self.fetch()
        return self._address

    def leave(self, elsewhere: Elsewhere) -> None:
        """Take on new values, which stay on their device until something here reads them."""
        self._elsewhere = elsewhere
        self.note_change()

    def fetch(self) -> None:
        if self._elsewhere is None:
            return
        with self.in_use:
            if elsewhere := self._elsewhere:
                for name, array in elsewhere.arrays().items():
                    self._write(name, array)
                self._elsewhere = None

    def note_change(self) -> None:
        """What was computed from the old values can be kept for as long as `version` is the same object."""
        self.version = object()

    @staticmethod
    def bytes_for(shapes: Mapping[str, Shape]) -> int:
        return 4 * place(shapes)[1]

    @property
    def nbytes(self) -> int:
        return self._memory.nbytes

    def _pieces(self, name: str) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        """Views that hold no padding, with the columns that each covers: the whole panels, then the last one."""
        shape = stored_shape(self.shapes[name])
        memory = self._memory[self._offsets[name] :]
        panel_stride = Layout.of(shape).columns.panel_stride
        if panel_stride is None:
            yield slice(None), memory[: shape[0]]
            return
        (height, width), whole = shape, shape[1] // PANEL
        panels = memory[: -(-width // PANEL) * panel_stride].reshape(-1, panel_stride // PANEL, PANEL)[:, :height]
        if whole:
            yield slice(whole * PANEL), panels[:whole].swapaxes(0, 1)
        if width % PANEL:
            yield slice(whole * PANEL, None), panels[whole, :, : width % PANEL]

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        self.fetch()
        shape = self.shapes[name]
        array = np.empty(stored_shape(shape), np.float32)
        for columns, piece in self._pieces(name):
            array[..., columns] = piece.reshape(*array.shape[:-1], -1)
        return array.T.copy() if is_narrow(shape) else array.reshape(shape)

    def __setitem__(self, name: str, array: NDArray[np.float32]) -> None:
        self.fetch()
        self._write(name, array)
        self.note_change()

    def _write(self, name: str, array: NDArray[np.float32]) -> None:
        array = array.T if is_narrow(array.shape) else array.reshape(stored_shape(array.shape))
        for columns, piece in self._pieces(name):
            piece[...] = array[..., columns].reshape(piece.shape)

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        return {name: self[name] for name in self.shapes}

    def is_finite(self) -> bool:
        if elsewhere := self._elsewhere:
            return elsewhere.is_finite()
        if np.isfinite(self._memory).all():
            return True
        return all(np.isfinite(piece).all() for name in self.shapes for _, piece in self._pieces(name))

    def copy(self) -> Store:
        self.fetch()
        twin = copy.copy(self)
        twin._allocate(len(self._memory))
        twin._memory[:] = self._memory
        return twin
