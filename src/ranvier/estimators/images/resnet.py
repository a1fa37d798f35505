"""ResNet-18 (He, Zhang, Ren and Sun, 2016) up to its pooled features, and its published weights."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.layers import Activation, BatchNorm, Conv2D, GlobalAvgPool, Layer, MaxPool2D, Rescale, Residual

NAME = "resnet18"
REPOSITORY, FILE = "timm/resnet18.a1_in1k", "model.safetensors"
_REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"  # so that results repeat, and a cached copy needs no network
_FEW_PICTURES, _MANY_PICTURES = 2000, 20_000
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # of ImageNet's pixels, over 255


class _Unit(NamedTuple):
    """A convolution and its BatchNorm, with the names that timm and torchvision give them."""

    convolution: str
    norm: str
    inputs: int
    filters: int
    size: int
    stride: int

    def layers(self) -> list[Layer]:
        return [Conv2D(self.filters, self.size, stride=self.stride, padding=self.size // 2, bias=False), BatchNorm()]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        norm = {f"{self.norm}.{part}": (self.filters,) for part in ("weight", "bias", "running_mean", "running_var")}
        return {f"{self.convolution}.weight": (self.filters, self.inputs, self.size, self.size), **norm}


_STEM = _Unit("conv1", "bn1", 3, 64, 7, 2)


def _blocks() -> Iterator[list[_Unit]]:
    """Each block's two units, and a third for its shortcut where it halves the map."""
    inputs = _STEM.filters
    for stage, filters in enumerate((64, 128, 256, 512), 1):
        for name in (f"layer{stage}.0", f"layer{stage}.1"):
            stride = filters // inputs
            shortcut = _Unit(f"{name}.downsample.0", f"{name}.downsample.1", inputs, filters, 1, stride)
            yield [
                _Unit(f"{name}.conv1", f"{name}.bn1", inputs, filters, 3, stride),
                _Unit(f"{name}.conv2", f"{name}.bn2", filters, filters, 3, 1),
                *([shortcut] if stride > 1 else []),
            ]
            inputs = filters


def shape_for(count: int, fine_tune: bool) -> tuple[int, int, int]:
    """These weights learned at 224 pixels and score best at 288. Many pictures are kept smaller, to fit in memory."""
    side = 288 if count <= _FEW_PICTURES and not fine_tune else 224 if count <= _MANY_PICTURES else 128
    return side, side, 3


def layers() -> list[Layer]:
    relu = Activation("relu")
    stack = [Rescale(), *_STEM.layers(), relu, MaxPool2D(3, stride=2, padding=1)]
    for first, second, *shortcut in _blocks():
        stack += [Residual([*first.layers(), relu, *second.layers()], shortcut[0].layers() if shortcut else ()), relu]
    return [*stack, GlobalAvgPool()]


def read_weights(path: Path) -> list[NDArray[Any]]:
    """In the order of the weights of `layers`, from a safetensors file in the layout of timm or torchvision."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    refusal = f"{path} is neither a Ranvier model nor ResNet-18's weights in a safetensors file"
    try:
        tensors = load_file(path)
    except (SafetensorError, TypeError) as error:  # NumPy lacks some of the format's types
        raise ValueError(f"{refusal} ({error}). Use {FILE} from {REPOSITORY} on Hugging Face.") from None
    units = [_STEM, *(unit for block in _blocks() for unit in block)]
    weights = [255 * _MEAN, 1 / (255 * _DEVIATION)]
    for name, shape in (pair for unit in units for pair in unit.shapes().items()):
        if name not in tensors or tensors[name].shape != shape:
            raise ValueError(f"{refusal}: it has no {name} of shape {shape}.")
        tensor = tensors.pop(name)
        weights.append(tensor.transpose(2, 3, 1, 0) if tensor.ndim == 4 else tensor)
    if deeper := [name for name in tensors if ".conv" in name]:  # ResNet-34 has all of ours, and more
        raise ValueError(f"{refusal}: it has more layers, such as {min(deeper)}.")
    return weights


def download() -> Path:
    """Fetches 47 MB the first time, into Hugging Face's cache."""
    by_hand = f"fetch {FILE} from {REPOSITORY} on Hugging Face yourself, and give its path in place of {NAME}"
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise ImportError(f"To download {NAME}, run: pip install 'ranvier[pretrained]'. Or {by_hand}.") from None
    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=_REVISION))
    except OSError as error:
        raise OSError(f"{NAME} could not be downloaded. Try again when online, or {by_hand}.\n{error}") from error
