"""Trains a network on arrays."""

from pathlib import Path

from ranvier.cli.arrays.fitting import fit
from ranvier.cli.arrays.recipe import Recipe
from ranvier.cli.arrays.report import report
from ranvier.cli.output import Result, note, note_task
from ranvier.data.arrays import find_arrays
from ranvier.data.tasks import Decision, Task, infer_task
from ranvier.data.wording import listed


def train_arrays(data: Path, labels: Path | None, task: Task | None, recipe: Recipe, output: Path | None) -> Result:
    files = find_arrays(data, labels)
    if "train" not in files.splits:
        raise ValueError(f"{data} holds a test split, but no rows to train on.")
    if files.unused:
        note(f"Not used: {listed(files.unused)}.")
    splits = {name: split.read() for name, split in files.splits.items()}
    decision = Decision(task, "--task says so") if task else infer_task(splits["train"].y)
    note_task(decision, is_inferred=task is None)
    fitted = fit(splits["train"], splits.get("test"), decision.task, recipe)
    if output is not None:
        fitted.network.save(output, training_state=False)
    return report(fitted, recipe).then(Result({"task_reason": decision.reason}, []))
