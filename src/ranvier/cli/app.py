"""Gathers the subcommands, and turns expected errors into one message."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from ranvier.cli.demo import demo
from ranvier.cli.evaluate import evaluate
from ranvier.cli.explain import explain
from ranvier.cli.export import export
from ranvier.cli.forecast import forecast
from ranvier.cli.generate import generate
from ranvier.cli.info import info
from ranvier.cli.output import note, printing_notes
from ranvier.cli.playground import playground
from ranvier.cli.predict import predict
from ranvier.cli.train import train
from ranvier.cli.tune import tune
from ranvier.network import DivergenceError
from ranvier.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (train, tune, evaluate, predict, forecast, generate, explain, export, info, demo, playground):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"ranvier {__version__}")
        raise typer.Exit


@app.callback()
def _ranvier(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Train small neural networks on your CPU. Start with: ranvier demo"""


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        with printing_notes():
            app(arguments, prog_name="ranvier")
    except (ValueError, TypeError, OSError, ImportError, MemoryError, DivergenceError) as error:
        note(f"Error: {_cause(error)}")
        sys.exit(1)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, DivergenceError):  # its own advice is for callers of fit
        return f"{str(error).partition('. ')[0]}. Try a lower --learning-rate."
    return str(error)
