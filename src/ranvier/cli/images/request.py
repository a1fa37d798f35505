"""What the user asks of pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    test: Path | None = None
    extra: Sequence[Path] = ()
    size: tuple[int, int] | None = None
    skip_unreadable: bool = False
    base: str | None = None
    fine_tune: bool = False
    augment: bool = True
    flip: bool = False
    balanced: bool = False
    metric: str | None = None
    positive: str | None = None
    latent: int | None = None
