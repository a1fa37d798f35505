"""Tables and small estimators that these tests share. Sharing a shape also shares its compiled code."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ranvier as rv

TABLES = [rv.TableClassifier, rv.TableRegressor]
CLASSIFIERS = [rv.TableClassifier, rv.Perceptron]
EVERY = [*TABLES, rv.Perceptron]
DATA = Path(__file__).parents[3] / "shared" / "data"
needs_real_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data")


def small(kind, **options):
    usual = {} if kind is rv.Perceptron else {"hidden": (16,), "ensemble": 2, "bins": 3, "batch_size": 32}
    return kind(**usual | {"epochs": 10} | options)


def target(kind, amounts):
    return amounts if kind is rv.TableRegressor else (amounts > 0).astype(int)


def problem(kind, rows=300, seed=0, noise=0.3):
    """Three numbers, and a target that is the same function of them for every seed."""
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(rows, 3))
    return x, target(kind, x @ [1, -1, 0.5] + noise * generator.normal(size=rows))


def mixed(kind, rows=300, seed=0):
    """A frame with a number that has gaps, a whole number and a category."""
    generator = np.random.default_rng(seed)
    size, count, colour = generator.normal(size=rows).round(3), *generator.integers([[90], [3]], size=(2, rows))
    amounts = size + count / 45 + colour - 2 + 0.3 * generator.normal(size=rows)
    size[::10] = np.nan
    frame = pd.DataFrame({"size": size, "count": count, "colour": np.array(["red", "green", "blue"])[colour]})
    return frame, target(kind, amounts)


def answers(model, x):
    """The finest output that a model has."""
    method = next(name for name in ("predict_proba", "decision_function", "predict") if hasattr(model, name))
    return getattr(model, method)(x)


def assert_same_answers(first, second, x):
    np.testing.assert_array_equal(answers(first, x), answers(second, x))
