"""Activations and their derivatives, from the formulas that training uses."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ranvier.activations import FORMULAS, as_function, resolve
from ranvier.formula import Formula, trace
from ranvier.plot import style
from ranvier.plot.answers import Floats
from ranvier.plot.text import shortened

_POINTS = 801
_JUMP = 20  # times the changes on either side of it


def slope(formula: Formula, position: int) -> Formula:
    """The derivative in one argument, as a formula of the same arguments."""
    derivative = formula.derivative(position)
    return trace(lambda *given: derivative(*given, formula(*given), 1) if derivative else 0, formula.arity)


def span(name: str, limits: Any) -> tuple[float, float]:
    if np.shape(limits) != (2,) or not -np.inf < limits[0] < limits[1] < np.inf:
        raise ValueError(f"{name} must be a lower number and a higher one, not {limits!r}.")
    return float(limits[0]), float(limits[1])


def activations(*functions: Any, limits: tuple[float, float] = (-4, 4), ax: Axes | None = None) -> Figure:
    """A panel for each activation, with its derivative. By default, for all of Ranvier's own.

    functions: names, formulas of one number, or one list of these, or one dict of them by title. With `ax`, one.
    """
    given = functions[0] if len(functions) == 1 and isinstance(functions[0], Mapping | list | tuple) else functions
    named = (
        [*given.items()]
        if isinstance(given, Mapping)
        else [(getattr(each, "__name__", each), each) for each in given or [*FORMULAS][1:]]
    )
    if not named:
        raise ValueError("There are no activations to draw: the dict is empty.")
    if any(resolve(each) == "softmax" for _, each in named):
        raise ValueError("softmax depends on a whole row, so it has no curve. For two classes it is 'sigmoid'.")
    x = np.linspace(*span("limits", limits), _POINTS)
    figure, axes = style.canvases(ax, len(named), None, (3.2, 2.7))
    for (name, function), ax in zip(named, axes, strict=True):
        formula = trace(as_function(function), 1)
        [value] = ax.plot(*_broken(x, formula.evaluate(x)), color=style.BLUE, linewidth=2)
        [change] = ax.plot(*_broken(x, slope(formula, 0).evaluate(x)), color=style.RED, linestyle="--", linewidth=1.6)
        style.label(ax, "Input", "Output and slope", shortened(name, 28))
        if ax is axes[0]:
            style.legend(ax, [(value, "Output"), (change, "Slope")])
    return figure


def _broken(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """With a gap at each jump, where a line would suggest a slope."""
    y = np.broadcast_to(np.where(np.isfinite(y), y, np.nan), x.shape)
    changes = np.pad(abs(np.diff(y)), 2, "edge")
    jumps = 1 + np.flatnonzero(changes[2:-2] > _JUMP * np.maximum(changes[:-4], changes[4:]) + 1e-9)
    return np.insert(x, jumps, np.nan), np.insert(y, jumps, np.nan)
