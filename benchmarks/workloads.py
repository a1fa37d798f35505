"""The networks that are timed. All train in float32 with Adam, softmax cross-entropy and shuffled batches."""

from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

Inputs = NDArray[np.float32]
Labels = NDArray[np.intp]

LEARNING_RATE = 1e-3
SMALL_STEP = 10_000_000  # multiply-adds in a forward pass; above this, a second core pays for its synchronisation


@dataclass(frozen=True)
class Workload:
    """A dense classifier. Each hidden layer is a product, then batch norm, the activation and dropout."""

    widths: tuple[int, ...]  # the input, the hidden layers, the classes
    batch: int
    steps: int  # batches in an epoch
    activation: str = "relu"
    batch_norm: bool = False
    dropout: float = 0.0

    @property
    def inputs(self) -> int:
        return self.widths[0]

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.widths[1:-1]

    @property
    def classes(self) -> int:
        return self.widths[-1]

    @property
    def weight_shapes(self) -> list[tuple[int, int]]:
        return list(pairwise(self.widths))

    @property
    def is_small(self) -> bool:
        """Whether a peer might be faster on one core than on all of them."""
        return self.batch * sum(inputs * units for inputs, units in self.weight_shapes) < SMALL_STEP

    def require_plain_relu(self, library: str) -> None:
        """Refuse to time a simpler network under this one's name."""
        if self.activation != "relu" or self.batch_norm or self.dropout:
            raise ValueError(f"The {library} benchmark builds plain ReLU networks only, not {self}.")

    def data(self) -> tuple[Inputs, Labels]:
        """Dense random inputs, with labels that a network can learn."""
        rng = np.random.default_rng(0)
        x = rng.standard_normal((self.batch * self.steps, self.inputs), dtype=np.float32)
        tail = x[:, -8:]
        return x, (tail @ rng.standard_normal((tail.shape[1], self.classes))).argmax(1)

    def initial_weights(self) -> list[NDArray[np.float32]]:
        """One matrix a layer, for the libraries that have no initialiser of their own."""
        rng = np.random.default_rng(0)
        return [rng.standard_normal(shape, dtype=np.float32) / shape[0] ** 0.5 for shape in self.weight_shapes]

    def __str__(self) -> str:
        runs = [(width, len(list(run))) for width, run in groupby(self.widths)]
        layers = [f"({count} x {width})" if count > 3 else "-".join([str(width)] * count) for width, count in runs]
        parts = ["-".join(layers), self.activation]
        if self.batch_norm:
            parts.append("batch norm")
        if self.dropout:
            parts.append(f"dropout {self.dropout}")
        return ", ".join([*parts, f"batch {self.batch}"])


TRAINING = {
    "spiral": Workload((2, 32, 32, 2), batch=32, steps=2000),
    "digits": Workload((784, 16, 16, 10), batch=32, steps=1000),
    "table": Workload((54, 128, 128, 7), batch=128, steps=400),
    "mlp": Workload((784, 256, 128, 10), batch=128, steps=150),
    "wide": Workload((784, 1024, 1024, 10), batch=256, steps=20),
}

# Each of these leans on a different weak spot of a tiled kernel. An epoch takes the fastest peer about 0.1 s.
SHAPES = {
    "one-row": Workload((100, 64, 64, 10), batch=1, steps=4000),
    "few-rows": Workload((784, 1024, 512, 10), batch=8, steps=60),
    "many-rows": Workload((30, 100, 50, 3), batch=4096, steps=40),
    "wide-input": Workload((5003, 65, 2), batch=64, steps=80),
    "many-classes": Workload((128, 256, 1000), batch=128, steps=50),
    "deep": Workload((20, *[24] * 12, 5), batch=64, steps=800),
    "odd": Workload((37, 129, 67, 17, 3), batch=17, steps=1500),
    "tanh": Workload((64, 200, 200, 10), batch=100, steps=250, activation="tanh"),
    "gelu": Workload((96, 384, 96, 10), batch=256, steps=80, activation="gelu"),
    "dropout": Workload((300, 300, 100, 10), batch=129, steps=100, dropout=0.2),
    "batch-norm": Workload((54, 250, 120, 7), batch=200, steps=150, batch_norm=True),
}

WORKLOADS = TRAINING | SHAPES
