"""What a finished run of training tells the user."""

from typing import Any

from ranvier.cli.arrays.fitting import Fitted
from ranvier.cli.arrays.recipe import Recipe
from ranvier.cli.arrays.scoring import task_of
from ranvier.cli.output import ENDINGS, NO_SCORE, Result, doubting
from ranvier.data.wording import counted
from ranvier.network.classes import classes_of

_NEAR_BASELINE = 0.95


def report(fitted: Fitted, recipe: Recipe) -> Result:
    network, history, parts, exam, data = fitted
    score = exam.score(recipe.threads, recipe.device, (data, parts.training)) if exam else NO_SCORE
    record = {
        "task": task_of(network),
        "classes": classes_of(network),
        "parameters": network.n_parameters,
        "training_rows": len(parts.training),
        "validation_rows": len(parts.validation),
        "epochs": len(history),
        "steps": history.step,
        "best_epoch": history.best_epoch,
        "stopped": history.stopped,
        "training_seconds": history.seconds,
    }
    length = counted(len(history), "epoch") if len(history) else counted(history.step, "step")
    ending = ENDINGS.get(history.stopped, "")
    kept = f"; kept epoch {history.best_epoch:,}" if history.best_epoch else ""
    lines = [f"Trained {network.n_parameters:,} parameters for {length} in {history.seconds:.1f} s{ending}{kept}"]
    outcome = Result(record, lines)
    if recipe.target_accuracy and history.stopped != "target":
        outcome = outcome.then(doubting(f"The accuracy asked for, {recipe.target_accuracy:.2%}, was not reached."))
    return outcome.then(score).then(doubting(*_doubts(score.record)))


def _doubts(score: dict[str, Any]) -> list[str]:
    """A model that removes under a twentieth of the baseline's error has learned next to nothing."""
    if "accuracy" in score and 1 - score["accuracy"] > _NEAR_BASELINE * (1 - score["baseline_accuracy"]):
        return ["That is hardly better than the baseline. If the labels are amounts, use --task regression."]
    if "rmse" in score and score["rmse"] > _NEAR_BASELINE * score["baseline_rmse"]:
        return ["That is hardly better than the baseline: these inputs may not predict the labels."]
    return []
