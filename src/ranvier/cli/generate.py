"""ranvier generate"""

from pathlib import Path
from typing import Annotated

import typer

from ranvier.cli import options
from ranvier.cli.choices import Choices
from ranvier.cli.kinds import Kind, refuse_others
from ranvier.cli.output import show
from ranvier.loading import load

_TAKEN = {Kind.AUTOENCODER: ("label",), Kind.CHARACTERS: ("prompt", "length", "temperature", "complete")}
_SAMPLES = 100


def generate(
    context: typer.Context,
    model: options.ModelPath,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="PATH", help="A new or empty folder for PNG files, a new .npz, or a text file."
        ),
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="By default 100 pictures or rows, 10 lines, or 1 text."),
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="CLASS", help="Make only this class.")] = None,
    prompt: Annotated[str, typer.Option(metavar="TEXT", help="The text to start from.", show_default=False)] = "",
    length: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most characters to add. By default 1,000.")
    ] = None,
    temperature: Annotated[
        float | None,
        typer.Option(metavar="T", help="Below 1 is more predictable, and above 1 more surprising. By default 1."),
    ] = None,
    complete: Annotated[
        bool, typer.Option("--complete", help="List the likeliest endings of the prompt, with their probabilities.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other samples.")] = Choices.seed,
    as_json: options.AsJson = False,
) -> None:
    """Make new text with a model of plain text, or new pictures or rows of numbers with an autoencoder."""
    loaded = load(model)
    kind = Kind.of_model(loaded)
    reason = f"{model} is {kind.model}"
    if kind not in _TAKEN:
        raise ValueError(f"{reason}, which cannot generate. Train one that can on a text file, or with --autoencoder.")
    refuse_others(context, _TAKEN, kind, reason)
    if kind is Kind.CHARACTERS:
        from ranvier.cli.characters.generate import generate_text

        result = generate_text(
            loaded,
            prompt=prompt,
            count=count,
            length=length,
            temperature=temperature,
            complete=complete,
            seed=seed,
            output=output,
        )
    elif output is None:
        raise ValueError(f"{reason}, whose samples go into files. Add -o FOLDER, or -o FILE.npz.")
    else:
        from ranvier.cli.images.autoencoder import generate_samples

        result = generate_samples(loaded, count or _SAMPLES, label, seed, output)
    show(result, as_json)
