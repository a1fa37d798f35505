"""A graph on a device, called just as the native back end's `Program` is."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ranvier.backends.jax import compiling, feeding, randomness
from ranvier.backends.jax.compiling import Call, Schedule, Source, Steps
from ranvier.backends.jax.device import Device, naming_full_memory
from ranvier.backends.jax.feeding import Data, Flags, Whole, ragged_in, rounded_up
from ranvier.backends.native import Crew, NotFiniteError, Store, empty_outputs, settings_table
from ranvier.backends.native.arguments import Arrays
from ranvier.ragged import Sequences, values_of

_MOST_STEPS, _MOST_ROWS_IN_A_CALL = 1024, 1 << 17
_MOST_BYTES_IN_A_CALL = 32 << 20  # of rows that are not kept on the device
_MOST_ROWS_IN_A_BLOCK, _MOST_VALUES_IN_A_BLOCK = 4096, 1 << 26  # over all nodes
_FEWEST = 16  # rows in a block, and steps in a padded sequence
_MOST_INDEXED = 1 << 30  # JAX counts in 32 bits


class _Block(NamedTuple):
    numbers: NDArray[Any] | slice
    rows: int
    steps: int


class _Resident(NamedTuple):
    data: Data
    faults: list[Flags]  # each marks rows that must not be trained on
    wholes: Mapping[str, Whole]  # which others may share for as long as this is kept


class Program:
    def __init__(self, source: Source, device: Device) -> None:
        self._source, self._device = source, device

    def map(self, stores: Sequence[Store], inputs: Arrays, threads: int | None = None) -> list[Any]:
        """Each output for every row."""
        source, device, blocks = self._source, self._device, list(self._blocks(inputs))
        function = source.compiled(compiling.mapping, device.processors)
        outputs = empty_outputs(source.graph, inputs, len(next(iter(inputs.values()))), 1)
        sending = (device.spread(feeding.block(source.inputs, inputs, *block)) for block in blocks)
        size = sum(block.rows * feeding.bytes_in_a_row(source.inputs, inputs, block.steps) for block in blocks)
        with device.using(stores) as values:
            sent = iter(device.keep(inputs, source, size, lambda: list(sending)) or sending)
            data = next(sent)
            for block in blocks:
                results = function(values, data)
                data = next(sent, data)  # while the device works
                for output, result in zip(outputs, results, strict=True):
                    _fill(output, block, np.asarray(result))
        return outputs

    def _blocks(self, inputs: Arrays) -> Iterator[_Block]:
        """Sequences go longest first, so that one long one does not pad all the others."""
        count, ragged, start = len(next(iter(inputs.values()))), ragged_in(inputs), 0
        order = None if ragged is None else np.argsort(-ragged.lengths, kind="stable")
        nodes, processors = [node for node in self._source.graph.nodes() if node.batched], len(self._device.processors)
        while start < count:
            steps = 0 if ragged is None or order is None else _power_of_two(int(ragged.lengths[order[start]]))
            values = sum(steps * node.shape[-1] if steps and node.grid else math.prod(node.shape) for node in nodes)
            fitting = 1 << max(_MOST_VALUES_IN_A_BLOCK // values, 1).bit_length() - 1
            rows = min(fitting, _MOST_ROWS_IN_A_BLOCK, -(-_power_of_two(count) // processors)) * processors
            numbers = slice(start, start + rows)
            yield _Block(numbers if order is None else order[numbers], rows, steps)
            start += rows

    def steps_for(
        self, crew: Crew, inputs: Arrays, batch_size: int, most_steps: int, seconds: float
    ) -> tuple[int, int]:
        """One thread calls the device, and this many steps take about `seconds`."""
        steps = self._steps(inputs, batch_size)
        return 1, min(most_steps, steps.within(seconds), self._most_steps(inputs, steps))

    def run(
        self,
        stores: Sequence[Store],
        inputs: Arrays,
        order: NDArray[np.int32],
        batch_size: int,
        settings: Mapping[str, ArrayLike],
        crew: Crew,
        parts: int = 1,
        seed: int = 0,
        first_step: int = 0,
    ) -> list[NDArray[np.float32]]:
        """A step for each `batch_size` rows of `order`, as many as `steps_for` allows. Gives each step's outputs."""
        source, device, steps = self._source, self._device, self._steps(inputs, batch_size)
        count, most = -(-len(order) // batch_size), self._most_steps(inputs, steps)
        starts = np.arange(count, dtype=np.int32) * batch_size
        places = np.minimum(starts[:, None] + np.arange(steps.width, dtype=np.int32), len(order) - 1)
        if resident := self._resident(inputs):
            if any(faults[order].any() for faults in resident.faults):
                raise NotFiniteError
            data, numbers = resident.data, order[places]
        else:
            data, numbers = feeding.block(source.inputs, inputs, order, most * steps.width, steps.length), places
        entries = (
            numbers.astype(np.uint32),
            np.minimum(len(order) - starts, batch_size),
            settings_table(source.settings, settings, len(order), batch_size),
            randomness.keys_for(seed, source.streams, first_step, count),
        )
        schedule = Schedule(*(feeding.padded(entry, most) for entry in entries))
        with device.using(stores) as old:
            new, outputs = device.take(steps, Call(old, data, schedule, np.uint32(count)))
            for store, values in zip(stores, new, strict=True):
                device.update(store, values)
        return outputs

    def release(self) -> None:
        """XLA holds no memory between calls."""

    def _steps(self, inputs: Arrays, batch_size: int) -> Steps:
        device, ragged = self._device, ragged_in(inputs)
        length = 0 if ragged is None else rounded_up(max(ragged.longest, _FEWEST), 3)
        width = rounded_up(-(-batch_size // len(device.processors)), 4) * len(device.processors)
        return self._source.compiled(compiling.steps_for, device.processors, device.members, width, length)

    def _most_steps(self, inputs: Arrays, steps: Steps) -> int:
        rows = _MOST_ROWS_IN_A_CALL
        if not self._resident(inputs):
            rows = min(rows, _MOST_BYTES_IN_A_CALL // feeding.bytes_in_a_row(self._source.inputs, inputs, steps.length))
        return max(1, min(rows // steps.width, _MOST_STEPS))

    def _resident(self, inputs: Arrays) -> _Resident | None:
        """All of the data on the device, if it fits."""
        arrays = [values_of(inputs[name]) for name in self._source.inputs]
        if max(map(len, arrays)) > _MOST_INDEXED:
            return None
        with naming_full_memory():
            size = sum(map(feeding.bytes_in, arrays))
            return self._device.keep(inputs, frozenset(self._source.inputs), size, lambda: self._send(inputs))

    def _send(self, inputs: Arrays) -> _Resident:
        send, nodes = self._device.whole, self._source.inputs
        wholes = {name: send(values_of(inputs[name]), not node.may_be_missing) for name, node in nodes.items()}
        ragged = {name: rows for name in nodes if isinstance(rows := inputs[name], Sequences)}
        starts = {name: send(rows.starts.astype(np.int32), False).array for name, rows in ragged.items()}
        lengths = next((send(rows.lengths.astype(np.int32), False).array for rows in ragged.values()), None)
        faults = [
            ragged[name].reaching(whole.faults) if name in ragged else whole.faults
            for name, whole in wholes.items()
            if whole.faults is not None
        ]
        return _Resident(Data({name: whole.array for name, whole in wholes.items()}, starts, lengths), faults, wholes)


def _power_of_two(count: int) -> int:
    return 1 << (max(count, _FEWEST) - 1).bit_length()


def _fill(output: Any, block: _Block, result: NDArray[np.float32]) -> None:
    some = output[block.numbers]
    if isinstance(some, Sequences):
        present, places = feeding.steps_of(some, block.steps)
        output.values[places] = result[: len(some)][present]
    else:
        output[block.numbers] = result[: len(some)]
