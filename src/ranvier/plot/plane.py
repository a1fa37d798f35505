"""Two columns of the user's rows, and new rows of the same kind that cover the plane between them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import narwhals
import numpy as np
from numpy.typing import NDArray

from ranvier.data.wording import counted, listed
from ranvier.plot.answers import Floats

_MARGIN = 0.08  # of the range, on each side


class Plane:
    def __init__(self, X: Any, columns: Any) -> None:
        self._source = narwhals.from_native(X, eager_only=True, pass_through=True)
        self._columns = _columns_of(self._source)
        if columns is None and len(self._columns) != 2:
            have = f"{counted(len(self._columns), 'column')}: {listed([*self._columns])}"
            raise ValueError(f"A boundary is drawn over two columns, and X has {have}. Name two in columns=.")
        chosen = [*self._columns] if columns is None else [columns] if isinstance(columns, str | int) else [*columns]
        if len(chosen) != 2 or chosen[0] == chosen[1] or not all(name in self._columns for name in chosen):
            raise ValueError(f"columns must be two of {listed([*self._columns])}, not {columns!r}.")
        self._chosen: list[Any] = chosen
        self.points = np.column_stack([_numbers(name, self._columns[name]) for name in chosen])
        self.is_placed = np.isfinite(self.points).all(axis=1)
        if not self.is_placed.any():
            raise ValueError(f"No row has a number in both of {listed(chosen)}.")

    @property
    def names(self) -> list[str]:
        return [f"Column {name}" if isinstance(self._source, np.ndarray | list) else str(name) for name in self._chosen]

    @property
    def has_other_columns(self) -> bool:
        return len(self._columns) > 2

    def ticks(self, count: int) -> list[Floats]:
        """Along each of the two."""
        low, high = self.points[self.is_placed].min(axis=0), self.points[self.is_placed].max(axis=0)
        margin = np.where(high > low, _MARGIN * (high - low), 1)
        return [*np.linspace(low - margin, high + margin, count).T]

    def rows(self, across: Floats, up: Floats) -> Any:
        """With these values in the two columns, and a typical one in each of the others."""
        own = dict(zip(self._chosen, (across, up), strict=True))
        typical = {
            name: np.full(len(up), _typical_row(each)) for name, each in self._columns.items() if name not in own
        }
        if isinstance(frame := self._source, narwhals.DataFrame):
            made = {name: narwhals.new_series(name, own[name], backend=frame.implementation) for name in own}
            made |= {name: narwhals.maybe_reset_index(frame.get_column(name)[rows]) for name, rows in typical.items()}
            return narwhals.from_dict({name: made[name] for name in self._columns}).to_native()
        arrays = {name: own[name] if name in own else each[typical[name]] for name, each in self._columns.items()}
        return arrays if isinstance(self._source, Mapping) else np.column_stack([*arrays.values()])


def _columns_of(source: Any) -> dict[Any, NDArray[Any]]:
    if isinstance(source, narwhals.DataFrame):
        return {series.name: series.to_numpy() for series in source.iter_columns()}
    if isinstance(source, Mapping):
        return {name: np.asarray(values) for name, values in source.items()}
    if (array := np.asarray(source)).ndim != 2:
        raise ValueError(f"X must be a frame, or an array of shape (rows, columns), not one of shape {array.shape}.")
    return dict(enumerate(array.T))


def _numbers(name: Any, values: NDArray[Any]) -> Floats:
    try:
        if values.dtype.kind not in "Mm":
            return values.astype(float)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"A boundary is drawn over numbers, and column {name!r} holds {listed(values[:3].tolist())}.")


def _typical_row(values: NDArray[Any]) -> int:
    """One with the median of numbers or dates, or with the commonest of other values."""
    if values.dtype.kind in "fiumM":
        known = int(np.count_nonzero(values == values))
        return int(np.argsort(values)[max(known - 1, 0) // 2])  # NaN sorts last
    texts = [*map(str, values)]
    return texts.index(Counter(texts).most_common(1)[0][0])
