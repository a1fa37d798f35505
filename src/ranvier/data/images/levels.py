"""Decides which number means white in a picture, and scales it to 255."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.data.notes import DataNote

_ROUNDING = 1e-3  # arithmetic on floats leaves them slightly outside their range
# Where the type does not say, the brightest value does: (the least that it may be, white). The gaps are refused, since
# a picture that overshoots one range would come out black in the next.
_RANGES = {"float": ((0, 1), (2, 255)), "integer": ((0, 255), (512, 65535), (1 << 24, (1 << 31) - 1))}
_BLOCK = 1 << 18
_REMEDY = "Scale the pictures to 0..255 and convert them to uint8"


class Levels:
    """Converts the pictures of one call. Each is judged alone, so that its pixels never depend on the others."""

    def __init__(self) -> None:
        self._examples: dict[str, dict[int, int]] = {kind: {} for kind in _RANGES}  # a row with each white
        self._peaks: set[int] = set()  # of the 16-bit pictures

    def as_uint8(self, values: NDArray[Any], row: int) -> NDArray[np.uint8]:
        if values.dtype == np.uint8:
            return values
        factor = np.float32(255 / self._white(values, row))
        result = np.empty(values.shape, np.uint8)
        step = max(1, _BLOCK // values[0].size)
        for top in range(0, len(values), step):
            result[top : top + step] = np.rint(values[top : top + step].astype(np.float32) * factor)
        return result

    def check(self, name_of: Callable[[int], str]) -> None:
        """Refuse a set whose pictures, seen together, show that some were scaled wrongly."""
        for kind, examples in self._examples.items():
            if len(examples) > 1:  # more likely they share one range, and some are very dark
                (low, dark), (high, bright) = sorted(examples.items())[:2]
                raise ValueError(
                    f"The {kind} pixels of {name_of(dark)} lie within 0..{low}, and those of {name_of(bright)} within "
                    f"0..{high}, so it is unclear which value is white. {_REMEDY}."
                )
        if 0 < (peak := max(self._peaks, default=0)) < 1 << 12:
            finding = f"In 16-bit pictures white is 65,535, and these reach only {peak:,}"
            if peak <= 255:
                raise ValueError(f"{finding}, so they would be black. {_REMEDY}.")
            warnings.warn(f"{finding}, so most of their shades are lost. {_REMEDY}.", DataNote, stacklevel=3)

    def _white(self, values: NDArray[Any], row: int) -> int:
        if values.dtype.kind == "b":
            return 1
        if values.dtype.kind == "u" and values.itemsize == 2:
            self._peaks.add(int(values.max()))
            return 65535
        kind = "float" if values.dtype.kind == "f" else "integer"
        darkest, brightest = float(values.min()), float(values.max())
        if not np.isfinite(darkest + brightest):
            raise ValueError("it holds NaN or infinite values. Replace them")
        if darkest < -_ROUNDING:
            raise ValueError(
                f"it holds negative values (down to {darkest:g}), as standardised pictures do. "
                "Pass the pixels as they were, since the model standardises them itself"
            )
        for least, white in _RANGES[kind]:
            if least - _ROUNDING <= brightest <= white + _ROUNDING:
                if brightest > _ROUNDING:  # black is black in any range
                    self._examples[kind].setdefault(white, row)
                return white
        ranges = " or ".join(f"0..{white}" for _, white in _RANGES[kind][:2])
        raise ValueError(f"its brightest value is {brightest:g}, and {kind} pixels should span {ranges}. {_REMEDY}")
