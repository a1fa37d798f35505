"""The networks that are timed. All train in float32 with Adam, softmax cross-entropy and shuffled batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from benchmarks.layers import (
    RELU,
    Activation,
    BatchNorm,
    Conv,
    Dense,
    Dropout,
    Flatten,
    GlobalAvgPool,
    Layer,
    MaxPool,
    Recurrent,
    Residual,
    Shape,
    multiply_adds,
    output_shape,
    with_shapes,
)

Inputs = NDArray[np.float32]
Labels = NDArray[np.intp]

LEARNING_RATE = 1e-3
SMALL_STEP = 10_000_000  # multiply-adds in a forward pass; above this, a second core pays for its synchronisation


@dataclass(frozen=True)
class Workload:
    """A classifier."""

    description: str
    shape: Shape  # of one input, channels last
    layers: Sequence[Layer]
    batch: int
    steps: int  # batches in an epoch
    mixed: bool = False  # each sequence has a length of its own, up to that in `shape`

    @property
    def classes(self) -> int:
        return output_shape(*with_shapes(self.layers, self.shape)[-1])[0]

    @property
    def is_small(self) -> bool:
        """Whether a peer might be faster on one core than on all of them."""
        return self.batch * multiply_adds(self.layers, self.shape) < SMALL_STEP

    @property
    def is_recurrent(self) -> bool:
        return any(isinstance(layer, Recurrent) for layer in self.layers)

    def lengths(self) -> NDArray[np.int64]:
        """For mixed sequences. The steps of `data` beyond these are padding."""
        return np.random.default_rng(1).integers(1, self.shape[0], self.batch * self.steps, endpoint=True)

    def data(self) -> tuple[Inputs, Labels]:
        """Dense random inputs, with labels that follow from them."""
        rng = np.random.default_rng(0)
        x = rng.standard_normal((self.batch * self.steps, *self.shape), dtype=np.float32)
        tail = x[np.arange(len(x)), self.lengths() - 1] if self.mixed else x.reshape(len(x), -1)[:, -8:]
        return x, (tail @ rng.standard_normal((tail.shape[1], self.classes))).argmax(1)

    def __str__(self) -> str:
        return f"{self.description}, batch {self.batch}"


def initial_weight(shape: Shape, inputs: int) -> NDArray[np.float32]:
    """For the libraries that have no initialiser of their own. Each output is a sum over `inputs` values."""
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32) / inputs**0.5


def as_images(x: Inputs) -> Inputs:
    """Sequences as images one pixel high, to go with `planar_window`."""
    return x[:, None] if x.ndim == 3 else x


def dense(
    widths: Shape, batch: int, steps: int, activation: str = "relu", batch_norm: bool = False, dropout: float = 0.0
) -> Workload:
    """`widths` are those of the input, the hidden layers and the classes."""
    after = [*[BatchNorm()] * batch_norm, Activation(activation), *[Dropout(dropout)] * bool(dropout)]
    hidden = [layer for units in widths[1:-1] for layer in (Dense(units), *after)]
    runs = [(width, len(list(run))) for width, run in groupby(widths)]
    sizes = [f"({count} x {width})" if count > 3 else "-".join([str(width)] * count) for width, count in runs]
    parts = ["-".join(sizes), activation, *["batch norm"] * batch_norm, *[f"dropout {dropout}"] * bool(dropout)]
    return Workload(", ".join(parts), widths[:1], [*hidden, Dense(widths[-1])], batch, steps)


def pooled(size: int, *filters: int, padding: int = 0) -> list[Layer]:
    return [layer for count in filters for layer in (Conv(count, size, padding=padding), RELU, MaxPool())]


def normalised(filters: int, size: int = 3, stride: int = 1) -> list[Layer]:
    """A convolution with same padding, and batch norm."""
    return [Conv(filters, size, stride, size // 2, bias=False), BatchNorm()]


def stages(depth: int, *filters: int) -> list[Layer]:
    return [layer for count in filters for layer in (*[*normalised(count), RELU] * depth, MaxPool())]


def blocks(*filters: int) -> list[Layer]:
    """ResNet's basic blocks. One that adds filters also halves the sides."""
    layers: list[Layer] = []
    for before, count in zip((filters[0], *filters), filters, strict=False):
        stride, shortcut = (1, []) if count == before else (2, normalised(count, 1, 2))
        layers += [Residual([*normalised(count, 3, stride), RELU, *normalised(count)], shortcut), RELU]
    return layers


def head(*widths: int) -> list[Layer]:
    return [Flatten(), *(layer for units in widths[:-1] for layer in (Dense(units), RELU)), Dense(widths[-1])]


TRAINING = {
    "spiral": dense((2, 32, 32, 2), batch=32, steps=2000),
    "digits": dense((784, 16, 16, 10), batch=32, steps=1000),
    "table": dense((54, 128, 128, 7), batch=128, steps=400),
    "mlp": dense((784, 256, 128, 10), batch=128, steps=150),
    "wide": dense((784, 1024, 1024, 10), batch=256, steps=20),
}

# Each of these leans on a different weak spot of a tiled kernel. An epoch takes the fastest peer about 0.1 s.
SHAPES = {
    "one-row": dense((100, 64, 64, 10), batch=1, steps=4000),
    "few-rows": dense((784, 1024, 512, 10), batch=8, steps=60),
    "many-rows": dense((30, 100, 50, 3), batch=4096, steps=40),
    "wide-input": dense((5003, 65, 2), batch=64, steps=80),
    "many-classes": dense((128, 256, 1000), batch=128, steps=50),
    "deep": dense((20, *[24] * 12, 5), batch=64, steps=800),
    "odd": dense((37, 129, 67, 17, 3), batch=17, steps=1500),
    "tanh": dense((64, 200, 200, 10), batch=100, steps=250, activation="tanh"),
    "gelu": dense((96, 384, 96, 10), batch=256, steps=80, activation="gelu"),
    "dropout": dense((300, 300, 100, 10), batch=129, steps=100, dropout=0.2),
    "batch-norm": dense((54, 250, 120, 7), batch=200, steps=150, batch_norm=True),
}

CONVOLUTIONS = {
    "lenet": Workload(
        "28x28x1; 5x5 convolutions of 6 and 16, pooled; 120-84-10",
        (28, 28, 1),
        [*pooled(5, 6, 16), *head(120, 84, 10)],
        batch=64,
        steps=60,
    ),
    "convnet": Workload(
        "28x28x1; 3x3 of 32 and 64, pooled; 10",
        (28, 28, 1),
        [*pooled(3, 32, 64), *head(10)],
        batch=128,
        steps=15,
    ),
    "colour": Workload(
        "32x32x3; same 3x3 of 32, 64 and 128 with batch norm, pooled; 10",
        (32, 32, 3),
        [*stages(1, 32, 64, 128), *head(10)],
        batch=64,
        steps=6,
    ),
    "doubled": Workload(
        "`colour` with two convolutions before each pool",
        (32, 32, 3),
        [*stages(2, 32, 64, 128), *head(10)],
        batch=32,
        steps=5,
    ),
    "strided": Workload(
        "64x64x3; same 5x5 of 16 and 3x3 of 32 and 64, at stride 2; 10",
        (64, 64, 3),
        [Conv(16, 5, 2, 2), RELU, Conv(32, 3, 2, 1), RELU, Conv(64, 3, 2, 1), RELU, *head(10)],
        batch=64,
        steps=12,
    ),
    "signal": Workload(
        "128x9; same Conv1D of 5 with 32 and 64, pooled, and of 3 with 64; global mean; 6",
        (128, 9),
        [*pooled(5, 32, 64, padding=2), Conv(64, 3, padding=1), RELU, GlobalAvgPool(), Dense(6)],
        batch=64,
        steps=40,
    ),
    "residual": Workload(
        "32x32x3; ResNet-8 of 16, 32 and 64",
        (32, 32, 3),
        [*normalised(16), RELU, *blocks(16, 32, 64), GlobalAvgPool(), Dense(10)],
        batch=32,
        steps=8,
    ),
    "odd-image": Workload(
        "45x37x5; 3x3 of 20 and 36, pooled; 50-7",
        (45, 37, 5),
        [*pooled(3, 20, 36), *head(50, 7)],
        batch=50,
        steps=12,
    ),
}

RESNET_STEM = [*normalised(64, 7, 2), RELU, MaxPool(3, 2, 1)]
PREDICTED_IMAGES = CONVOLUTIONS | {
    "resnet18": Workload(
        "224x224x3; ResNet-18",
        (224, 224, 3),
        [*RESNET_STEM, *blocks(64, 64, 128, 128, 256, 256, 512, 512), GlobalAvgPool(), Dense(1000)],
        batch=8,
        steps=1,
    ),
}

RECURRENT = {
    "rnn": Workload("90x5; RNN of 32; 2", (90, 5), [Recurrent("RNN", 32), Dense(2)], batch=32, steps=100),
    "gru": Workload("48x7; GRU of 64; 2", (48, 7), [Recurrent("GRU", 64), Dense(2)], batch=64, steps=40),
    "lstm": Workload("90x5; LSTM of 32; 2", (90, 5), [Recurrent("LSTM", 32), Dense(2)], batch=32, steps=60),
    "lstm-wide": Workload("64x32; LSTM of 128; 65", (64, 32), [Recurrent("LSTM", 128), Dense(65)], batch=32, steps=30),
    "stacked": Workload(
        "1 to 100 steps of 16; two LSTMs of 64; 10",
        (100, 16),
        [Recurrent("LSTM", 64, sequences=True), Recurrent("LSTM", 64), Dense(10)],
        batch=32,
        steps=20,
        mixed=True,
    ),
}

WORKLOADS = TRAINING | SHAPES | PREDICTED_IMAGES | RECURRENT
