"""ranvier generate"""

from pathlib import Path
from typing import Annotated

import typer

from ranvier.cli import options
from ranvier.cli.choices import Choices
from ranvier.cli.kinds import Kind
from ranvier.cli.output import show
from ranvier.loading import load


def generate(
    model: options.ModelPath,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FOLDER", help="A new or empty folder for PNG files, or a new .npz."),
    ],
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many to make.")] = 100,
    label: Annotated[str | None, typer.Option(metavar="CLASS", help="Make only this class.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other samples.")] = Choices.seed,
    as_json: options.AsJson = False,
) -> None:
    """Make new pictures, or rows of numbers, with a saved autoencoder."""
    loaded = load(model)
    if (kind := Kind.of_model(loaded)) is not Kind.AUTOENCODER:
        raise ValueError(f"{model} is {kind.model}, which cannot generate. Train one that can with --autoencoder.")
    from ranvier.cli.images.autoencoder import generate_samples

    show(generate_samples(loaded, count, label, seed, output), as_json)
