"""PyTorch, with channels last, the fused optimizer and no DataLoader."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from benchmarks import layers as spec
from benchmarks.libraries import Call
from benchmarks.workloads import LEARNING_RATE, Inputs, Labels, Workload, as_images

ACTIVATIONS = {"relu": partial(nn.ReLU, inplace=True), "tanh": nn.Tanh, "gelu": nn.GELU}


class Function(nn.Module):
    def __init__(self, function: Callable[[torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.forward = function


class Residual(nn.Module):
    def __init__(self, layers: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.layers, self.shortcut = layers, shortcut

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layers(x).add_(self.shortcut(x))


class Padded(NamedTuple):
    """Padding comes after a sequence, so it needs no mask: each state is simply read where its sequence ends."""

    values: torch.Tensor
    lengths: torch.Tensor


Batch = torch.Tensor | Padded | PackedSequence


class Recurrent(nn.Module):
    def __init__(self, layer: spec.Recurrent, inputs: int) -> None:
        super().__init__()
        self.cell, self.sequences = getattr(nn, layer.cell)(inputs, layer.units, batch_first=True), layer.sequences

    def forward(self, x: Batch) -> Batch:
        if isinstance(x, Padded):
            states = self.cell(x.values)[0]
            return Padded(states, x.lengths) if self.sequences else states[torch.arange(len(states)), x.lengths - 1]
        states, last = self.cell(x)
        return states if self.sequences else (last[0] if isinstance(last, tuple) else last)[0]


def build(layers: Sequence[spec.Layer], shape: spec.Shape) -> nn.Sequential:
    return nn.Sequential(*(build_layer(*placed) for placed in spec.with_shapes(spec.pooling_first(layers), shape)))


def build_layer(layer: spec.Layer, shape: spec.Shape) -> nn.Module:
    match layer:
        case spec.Dense(units):
            return nn.Linear(shape[0], units)
        case spec.Conv(filters, bias=bias):
            return nn.Conv2d(shape[-1], filters, *spec.planar_window(layer, shape), bias=bias)
        case spec.MaxPool():
            return nn.MaxPool2d(*spec.planar_window(layer, shape))
        case spec.Recurrent():
            return Recurrent(layer, shape[-1])
        case spec.Activation(name):
            return ACTIVATIONS[name]()
        case spec.Dropout(rate):
            return nn.Dropout(rate)
        case spec.Residual(layers, shortcut):
            return Residual(build(layers, shape), build(shortcut, shape))
        case spec.BatchNorm():
            return (nn.BatchNorm1d if len(shape) == 1 else nn.BatchNorm2d)(shape[-1])
        # nn.Flatten would copy to channels first, and a mean's gradient would come back in that order.
        case spec.GlobalAvgPool():
            return Function(lambda x: x.permute(0, 2, 3, 1).mean((1, 2)))
        case spec.Flatten():
            return Function(lambda x: x.permute(0, 2, 3, 1).flatten(1))


def network(workload: Workload) -> nn.Sequential:
    net = build(workload.layers, workload.shape)
    if len(workload.shape) > 1 and not workload.is_recurrent:
        net.insert(0, Function(lambda x: x.permute(0, 3, 1, 2)))
    return net.to(memory_format=torch.channels_last)


def trainer(workload: Workload, x: Inputs, y: Labels, compiled: bool = False, packed: bool = False) -> Call:
    torch.set_flush_denormal(True)  # Adam's moments decay into denormals, which are slow
    net = network(workload)
    inputs, labels = torch.from_numpy(x if workload.is_recurrent else as_images(x)), torch.from_numpy(y)
    lengths = torch.from_numpy(workload.lengths()) if workload.mixed else None
    optimizer = torch.optim.Adam(net.parameters(), LEARNING_RATE, fused=True)

    def gather(rows: torch.Tensor) -> Batch:
        if lengths is None:
            return inputs.index_select(0, rows)
        own = lengths[rows]
        batch = Padded(inputs[:, : int(own.max())].index_select(0, rows), own)
        return pack_padded_sequence(*batch, batch_first=True, enforce_sorted=False) if packed else batch

    def eager_loss(batch: Batch, targets: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(net(batch), targets)

    loss = torch.compile(eager_loss) if compiled else eager_loss

    def epoch() -> None:
        for rows in torch.randperm(len(inputs)).split(workload.batch):
            optimizer.zero_grad()
            loss(gather(rows), labels[rows]).backward()
            optimizer.step()

    return epoch
