"""Prediction one step at a time, with the recurrent state carried between calls."""

from __future__ import annotations

from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranvier import checks
from ranvier.backends.native import NotFiniteError, Store
from ranvier.network.engine import Engine
from ranvier.network.examples import check_ids
from ranvier.network.values import as_numbers, refuse_not_finite


class Stream:
    """Sequences under way, with the weights that the network had when this was made. For one thread at a time."""

    def __init__(self, engine: Engine, weights: Store, rows: int) -> None:
        rows = checks.whole("rows", rows)
        self._x = np.zeros((rows, engine.model.input_shape[-1]), np.float32)
        self._state = np.zeros((rows, engine.model.state_size), np.float32)
        self._engine, self._weights = engine, weights
        self._call = engine.stepper(weights, {"x": self._x[:, None], "state": self._state})

    def __copy__(self) -> Stream:
        """It goes its own way from here."""
        twin = Stream(self._engine, self._weights, len(self._state))
        twin.state = self._state
        return twin

    def __deepcopy__(self, _: object) -> Stream:
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        raise TypeError("A stream cannot be pickled. Keep its network and its `state`, and make a new one from them.")

    @property
    def state(self) -> NDArray[np.float32]:
        """Shape (rows, size): every layer's states, side by side. Change it in place; zeros start a row afresh."""
        return self._state

    @state.setter
    def state(self, state: ArrayLike) -> None:
        self._state[...] = state

    def push(self, x: ArrayLike) -> NDArray[np.float32]:
        """Each row's prediction after one more step, of shape (rows, features)."""
        step = as_numbers("x", x)
        if self._x.shape not in (step.shape, (*step.shape, 1)):
            raise ValueError(f"x has shape {step.shape}, but a step of this stream has shape {self._x.shape}.")
        check_ids(self._engine.model, "x", step)
        self._x[...] = step.reshape(self._x.shape)
        try:
            prediction, state = self._call()
        except NotFiniteError:
            refuse_not_finite({"x": self._x, "state": self._state})
            raise
        self._state[...] = state
        return np.array(prediction).reshape(len(state), -1)
