"""The option --device."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ranvier.loading import load
from ranvier.network import Network, devices


def _usable(name: str) -> str:
    """Checked as the line is parsed, so before any data is read."""
    devices.choose(name := name.lower())
    return name


Device = Annotated[str, typer.Option(metavar="|".join(devices.NAMES), callback=_usable, help="Where the network runs.")]


def load_for(device: str, path: Path) -> Any:
    """A plain network takes its device in each call instead."""
    model = load(path)
    return model if isinstance(model, Network) else model.set_params(device=device)
