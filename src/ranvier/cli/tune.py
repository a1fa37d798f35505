"""ranvier tune"""

import inspect
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

import typer

from ranvier.cli.train import train


def _option(metavar: str | None, explanation: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=explanation, rich_help_panel="The search", **more)


def tune(
    context: typer.Context,
    *,
    trials: Annotated[
        int | None, _option("N", "How many settings to try. By default 30, or as many as --time-limit allows.", min=1)
    ] = None,
    method: Annotated[str, _option("bayesian|random|grid", "How to choose them.")] = "bayesian",
    space: Annotated[
        list[str] | None,
        _option("NAME=VALUES", "Vary only these, as in width=64,128 or dropout=0..0.4. Repeatable.", "--vary"),
    ] = None,
    folds: Annotated[int | None, _option("N", "Score each trial on this many. By default up to 5.", min=1)] = None,
    no_prune: Annotated[bool, _option(None, "Finish the trials that start poorly too.", "--no-prune")] = False,
    no_blend: Annotated[bool, _option(None, "For a table, keep the best trial alone.", "--no-blend")] = False,
    plot: Annotated[Path | None, _option("FILE.png", "Draw the course of the search, as PNG, SVG or PDF.")] = None,
    **training: Any,
) -> None:
    """Search for the best settings, and then train as `train` does. Those that you give stay as they are."""
    started = monotonic()
    from ranvier.cli.criteria import as_name
    from ranvier.cli.tuning.tuner import Tuner, check_plot
    from ranvier.cli.tuning.varying import space_of
    from ranvier.tuning.plan import Plan

    plan = Plan(
        space=space_of(space) if space else None,
        method=method.lower(),
        trials=trials,
        time_limit=training["time_limit"],
        metric=training["metric"] and as_name(training["metric"]),
        folds=folds,
        prune=not no_prune,
        ensemble=not no_blend,
        checkpoint=training["checkpoint"],
        random_state=training["seed"],
        started=started,
    )
    if plot is not None:
        check_plot(plot, [training[name] for name in ("data", "test", "labels", "output", "checkpoint")])
    context.obj = Tuner(plan, training["output"] is not None and training["test"] is None, plot)
    train(context, **training)


# Typer reads a command's options from its signature, so this one takes all that `train` does.
_own = [each for each in inspect.signature(tune).parameters.values() if each.kind is each.KEYWORD_ONLY]
tune.__signature__ = inspect.Signature([*inspect.signature(train).parameters.values(), *_own])  # type: ignore[attr-defined]
tune.__annotations__ |= train.__annotations__
