"""Trains a network on arrays."""

from pathlib import Path

from ranvier.cli.arrays.fitting import fit
from ranvier.cli.arrays.recipe import Recipe
from ranvier.cli.arrays.report import report
from ranvier.cli.output import Result, note_task
from ranvier.cli.source import Source
from ranvier.data.tasks import Decision, Task, infer_task
from ranvier.loading import load
from ranvier.network import Network
from ranvier.network.file import looks_like_a_model


def train_arrays(source: Source, task: Task | None, recipe: Recipe, output: Path | None) -> Result:
    training, test = source.training_rows, source.rows("test") if "test" in source.files.splits else None
    decision = Decision(task, "--task says so") if task else infer_task(training.y)
    note_task(decision, is_inferred=task is None)
    if recipe.tuner:
        recipe = recipe.tuner.recipe(training, test, decision.task, recipe)
    fitted = fit(training, test, decision.task, recipe)
    if output is not None:
        fitted.network.save(output, training_state=False)
    return report(fitted, recipe).then(Result({"task_reason": decision.reason}, []))


def open_base(name: str) -> Network:
    if Path(name).is_file() and looks_like_a_model(name) and isinstance(base := load(name), Network):
        return base
    raise ValueError(f"--from {name} is not a saved network of arrays, and these arrays are not pictures to classify.")
