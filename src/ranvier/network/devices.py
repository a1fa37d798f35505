"""Where a network runs: on the native back end, or through JAX, which is loaded only when it is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, TypeAlias

from ranvier import checks

if TYPE_CHECKING:
    from ranvier.backends import jax

CPU = "cpu"
NAMES = (CPU, "gpu", "jax")
Device: TypeAlias = "str | jax.Device"  # by name, or as `choose` and `for_members` give it

_INSTALL = 'In Ranvier\'s folder, run: pip install ".[gpu]"'


def choose(device: Device) -> Device:
    """The device for one fit or prediction. It raises if there is no such device here."""
    if device == CPU or hasattr(device, "processors"):
        return device
    name = checks.one_of("device", device, NAMES)
    try:
        from ranvier.backends import jax
    except ImportError as error:
        raise ImportError(f"The device {name!r} needs JAX. {_INSTALL}") from error
    try:
        return jax.Device(jax.processors("gpu" if name == "gpu" else None))
    except (RuntimeError, AssertionError) as error:  # the second if JAX_PLATFORMS names only what is absent
        raise OSError(
            f"JAX finds no {'GPU' if name == 'gpu' else 'device'} here. Use the device 'cpu', or install NVIDIA's "
            f"driver and JAX's CUDA libraries. {_INSTALL}"
        ) from error


def for_members(device: Device, designs: Sequence[object]) -> list[Device]:
    """A device for each of several networks that are fitted at once. On a GPU, those of one design step together."""
    if isinstance(chosen := choose(device), str):
        return [chosen] * len(designs)
    from ranvier.backends import jax

    return [*jax.seats_for(chosen.processors, designs)]


def holding(device: Device) -> AbstractContextManager[object]:
    """For the length of a fit, a chosen device keeps the data and the weights."""
    return nullcontext() if isinstance(device, str) else device
