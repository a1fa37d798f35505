"""What the user asks of a time series."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    """As typed."""

    targets: Sequence[str]
    horizon: int
    lookback: int | None = None
    time: str | None = None
    series: Sequence[str] = ()
    known: Sequence[str] = ()
    drop: Sequence[str] = ()
    roles: Sequence[str] = ()
