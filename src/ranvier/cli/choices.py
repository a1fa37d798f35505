"""What the user has said about the network and its training, whatever the kind of data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Choices:
    """None leaves one to be made from the data."""

    hidden: tuple[int, ...] | None = None
    activation: str = "relu"
    dropout: float | None = None
    optimizer: str | None = None
    learning_rate: float | None = None
    l1: float | None = None
    l2: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    time_limit: float | None = None
    seed: int = 0
    threads: int | None = None
