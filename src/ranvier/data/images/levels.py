"""Decides which number means white in a picture, and scales it to 255."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_ROUNDING = 1e-3  # arithmetic on floats leaves them slightly outside their range
# Where the type does not say, the brightest value does: (the least that it may be, white). The gaps are refused, since
# a picture that overshoots one range would come out black in the next.
_RANGES = {"float": ((0, 1), (2, 255)), "integer": ((0, 255), (512, 65535), (1 << 24, (1 << 31) - 1))}
_BLOCK = 1 << 18
_REMEDY = "Scale the pictures to 0..255 and convert them to uint8"


class Levels:
    """Converts the pictures of one call. Each is judged alone, so that its pixels never depend on the others."""

    def __init__(self) -> None:
        self._examples: dict[str, dict[int, int]] = {kind: {} for kind in _RANGES}  # the first row with each white

    def as_uint8(self, values: NDArray[Any], row: int) -> NDArray[np.uint8]:
        if values.dtype == np.uint8:
            return values
        factor = np.float32(255 / self._white(values, row))
        result = np.empty(values.shape, np.uint8)
        step = max(1, _BLOCK // values[0].size)
        for top in range(0, len(values), step):
            result[top : top + step] = np.rint(values[top : top + step].astype(np.float32) * factor)
        return result

    def require_agreement(self) -> None:
        """Pictures that seem to have different ranges are more likely to share one, with some of them very dark."""
        for kind, examples in self._examples.items():
            if len(examples) > 1:
                (low, dark), (high, bright) = sorted(examples.items())[:2]
                raise ValueError(
                    f"The {kind} pixels of picture {dark} lie within 0..{low}, and those of picture {bright} within "
                    f"0..{high} (counting from 0), so it is unclear which value is white. {_REMEDY}."
                )

    def _white(self, values: NDArray[Any], row: int) -> int:
        if values.dtype.kind == "b":
            return 1
        if values.dtype.kind == "u" and values.itemsize == 2:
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
