"""The path that an optimizer takes over a surface of two numbers, by the formula that trains networks."""

import numpy as np
from numpy.typing import ArrayLike

from ranvier.formula import Formula, Scalar
from ranvier.formula.scalar import MEANINGS
from ranvier.optimizers import Optimizer
from ranvier.plot.answers import Floats
from ranvier.plot.formulas import slope
from ranvier.schedules import Schedule


def beale(x: Scalar, y: Scalar) -> Scalar:
    """Steep walls around a flat, curved valley, whose lowest point is 0 at (3, 0.5)."""
    return (1.5 - x + x * y) ** 2 + (2.25 - x + x * y**2) ** 2 + (2.625 - x + x * y**3) ** 2


def descend(surface: Formula, optimizer: Optimizer, start: ArrayLike, steps: int) -> Floats:
    """Shape (steps + 1, 2), with NaN from where it diverges. For a schedule, each step is an epoch."""
    slopes, rule = [slope(surface, axis) for axis in range(2)], optimizer.formula()
    slots, path = [np.zeros(2) for _ in optimizer.slots], np.full((steps + 1, 2), np.nan)
    path[0] = start
    with np.errstate(all="ignore"):
        for step, rate in enumerate(_rates(optimizer, steps), 1):
            place = path[step - 1]
            gradient = np.array([each.evaluate(*place) for each in slopes])
            if optimizer.clip_value:
                gradient = gradient.clip(-optimizer.clip_value, optimizer.clip_value)
            if optimizer.clip_norm:
                gradient *= optimizer.clip_norm / max(np.hypot(*gradient), optimizer.clip_norm)
            direction, *slots = rule.emit([gradient, place, np.asarray(float(step)), *slots], np.asarray, MEANINGS)
            if not np.isfinite(moved := place - rate * (direction + optimizer.decoupled_decay * place)).all():
                break
            path[step] = moved
    return path


def _rates(optimizer: Optimizer, steps: int) -> Floats:
    rate = optimizer.learning_rate
    each = rate.formula().evaluate(np.arange(steps), rate.epochs or steps) if isinstance(rate, Schedule) else rate
    return np.broadcast_to(np.asarray(each, float), steps)
