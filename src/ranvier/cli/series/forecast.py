"""A forecaster's dated values, as columns of CSV."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.cli.spreadsheet import DIGITS, Field
from ranvier.data.series.frames import wall_clocks
from ranvier.data.tables.reading import ReadOptions, read_table
from ranvier.data.tables.values import spelled
from ranvier.estimators.forecaster import Forecaster
from ranvier.estimators.forecasting.intervals import COVERAGE


def forecast_series(
    model: Forecaster, data: Path, reading: ReadOptions, future: Path | None, coverage: float | None
) -> list[Field]:
    history, ahead = read_table(data, reading), future and read_table(future, reading)
    columns = model.predict(history, ahead, coverage=COVERAGE if coverage is None else coverage)
    is_in_utc = model.layout_.clock.name in wall_clocks(history).keys() - set(model.local_)
    labels = [*columns][: len(model.layout_.series) + 1]
    fields = [_written(name, columns.pop(name), "Z" * is_in_utc) for name in labels]
    # A target that varies little for its size, such as a meter's reading, needs more digits.
    means, changes = abs(model.model_.coding.scales).swapaxes(0, 1)
    digits = max(DIGITS, int(np.log10(1 + (means / changes).max(initial=0))) + 4)
    return fields + [Field(name, values, digits=digits) for name, values in columns.items()]


def _written(name: str, values: NDArray[Any], zone: str) -> Field:
    distinct, codes = np.unique(values, return_inverse=True)
    has_hours = distinct.dtype.kind == "M" and (zone or (distinct != distinct.astype("datetime64[D]")).any())
    return Field(name, codes, [f"{each}{zone}" if has_hours else spelled(each) for each in distinct.tolist()])
