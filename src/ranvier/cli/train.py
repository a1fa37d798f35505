"""ranvier train"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import typer

from ranvier import activations, checks
from ranvier.cli.fitting import fit
from ranvier.cli.options import AsJson, Data, Labels
from ranvier.cli.output import note, show
from ranvier.cli.recipe import Recipe
from ranvier.cli.report import report
from ranvier.data.arrays import find_arrays
from ranvier.data.tasks import Decision, Task, infer_task
from ranvier.data.wording import listed
from ranvier.files import check_writable
from ranvier.network.file import looks_like_a_model
from ranvier.optimizers import OPTIMIZERS


def train(
    data: Data,
    labels: Labels = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ] = None,
    hidden: Annotated[
        str | None, typer.Option(metavar="SIZES", help="Units in each hidden layer, such as 16,16; or none.")
    ] = None,
    activation: Annotated[str, typer.Option(metavar="NAME", help=", ".join(activations.NAMES))] = Recipe.activation,
    dropout: Annotated[float | None, typer.Option(help="Share of hidden units left out at each step.")] = None,
    optimizer: Annotated[str, typer.Option(metavar="NAME", help=", ".join(OPTIMIZERS))] = Recipe.optimizer,
    learning_rate: Annotated[float | None, typer.Option(help="The highest learning rate.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the training rows.")] = None,
    batch_size: Annotated[int | None, typer.Option(min=1, help="Rows for each step.")] = None,
    patience: Annotated[int | None, typer.Option(min=1, help="Stop after this many epochs with no gain.")] = None,
    time_limit: Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop training after this long.")] = None,
    until_accuracy: Annotated[
        str | None, typer.Option(metavar="ACCURACY", help="Stop at this validation accuracy: 0.95 or 95%.")
    ] = None,
    task: Annotated[Task | None, typer.Option(case_sensitive=False, help="Inferred from the labels.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the split, first weights and shuffling.")] = Recipe.seed,
    threads: Annotated[int | None, typer.Option(min=1, help="The most threads to use.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a network, and score it on rows that it has not seen. What you leave out is chosen from the data."""
    recipe = Recipe(
        hidden=None if hidden is None else _sizes(hidden),
        activation=checks.one_of("activation", activation.lower(), activations.NAMES),
        dropout=_optional(checks.fraction, "--dropout", dropout),
        optimizer=checks.one_of("optimizer", optimizer.lower(), OPTIMIZERS),
        learning_rate=_optional(checks.positive, "--learning-rate", learning_rate),
        epochs=epochs,
        batch_size=batch_size,
        patience=patience,
        time_limit=_optional(checks.positive, "--time-limit", time_limit),
        target_accuracy=None if until_accuracy is None else _share(until_accuracy),
        seed=seed,
        threads=threads,
    )
    files = find_arrays(data, labels)
    if "train" not in files.splits:
        raise ValueError(f"{data} holds a test split, but no rows to train on.")
    if output is not None:
        _check_output(output, files.paths)
    if files.unused:
        note(f"Not used: {listed(files.unused)}.")
    splits = {name: split.read() for name, split in files.splits.items()}
    decision = Decision(task, "--task says so") if task else infer_task(splits["train"].y)
    note(f"This is {decision.task}, because {decision.reason}." + ("" if task else " To overrule that, use --task."))

    fitted = fit(splits["train"], splits.get("test"), decision.task, recipe)
    if output is not None:
        fitted.network.save(output, training_state=False)
    record, lines = report(fitted, recipe)
    saved = f"Saved {output}" if output else "Nothing was saved. To keep the model, add: -o model.rvn"
    show(record | {"task_reason": decision.reason, "model": output and str(output)}, [*lines, saved], as_json)


def _optional(check: Callable[[str, float], float], option: str, value: float | None) -> float | None:
    return None if value is None else check(option, value)


def _sizes(text: str) -> tuple[int, ...]:
    if text.strip().lower() in ("none", "0"):
        return ()
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() and int(word) for word in words):
        raise ValueError(f"--hidden takes whole numbers above 0, such as 16,16, or the word none; not {text!r}.")
    return tuple(map(int, words))


def _share(text: str) -> float:
    problem = ValueError(f"--until-accuracy takes an accuracy such as 0.95 or 95%, not {text!r}.")
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise problem from None
    if not 0 < number <= 100:
        raise problem
    return number / 100 if text.endswith("%") or number > 1 else number


def _check_output(output: Path, inputs: Iterable[Path]) -> None:
    check_writable(output)
    if output.exists() and any(map(output.samefile, inputs)):
        raise ValueError(f"Cannot write {output}: it is one of the data files. Give -o another name.")
    if output.exists() and output.stat().st_size and not looks_like_a_model(output):
        raise ValueError(f"Cannot write {output}: it exists and is not a model. Give -o another name, or delete it.")
