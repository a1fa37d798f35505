"""The truth beside a model's answers, from the model and its rows or from arrays that are already to hand."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor

from ranvier.data.rows import Indices
from ranvier.data.wording import counted, listed
from ranvier.estimators.targets import as_labels, as_quantities
from ranvier.explaining.networks import link_of
from ranvier.network import Network

Floats = NDArray[np.floating[Any]]


class Choices(NamedTuple):
    """Rows with no true label are left out."""

    names: list[str]  # of the model's classes, and then of any others that the rows have
    truth: Indices  # positions in `names`
    chosen: Indices
    probabilities: Floats | None  # (rows, the model's classes)


def _split(given: Sequence[Any], method: str) -> tuple[Any, Any, Any]:
    """Any model, the truth and the answers."""
    is_model = bool(given) and hasattr(given[0], "predict")
    if len(given) != 2 + is_model:
        raise TypeError("Give a model, its rows and their true values, as in (model, X, y); or else (y, answers).")
    if not is_model:
        return None, given[0], given[1]
    model, x, y = given
    if not hasattr(model, method := "predict" if isinstance(model, Network) else method):
        raise TypeError(f"This plot needs probabilities, and {type(model).__name__} has no {method}.")
    return model, y, getattr(model, method)(x)


def predicts_amounts(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and is_regressor(model)


def chances_of(outputs: Any) -> Floats:
    """With a column for each class, where one probability stands for two."""
    chances = np.asarray(outputs, float)
    if chances.ndim not in (1, 2) or not ((chances >= 0) & (chances <= 1 + 1e-5)).all():
        raise ValueError("Probabilities must lie from 0 to 1, with one for each row, or for each row and class.")
    chances = chances.reshape(len(chances), -1) if chances.size else chances.reshape(0, 1)
    return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances


def true_labels(y: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """One label a row, from a column or one-hot rows too, and which rows have none."""
    if np.ndim(y) == 2:
        y = np.asarray(y)
        if y.shape[1] > 1 and (y.dtype.kind not in "biuf" or not np.allclose(y.sum(axis=1), 1, atol=1e-3)):
            raise ValueError(f"This plot needs one class a row, and y has {y.shape[1]:,} columns that are not one-hot.")
        y = y[:, 0] if y.shape[1] == 1 else y.argmax(axis=1)
    return as_labels(y)


def in_order(labels: Any) -> list[Any]:
    return sorted(set(labels), key=lambda label: (isinstance(label, str), label))


def name_of(label: Any) -> str:
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def choices(given: Sequence[Any], classes: Any, *, needs_probabilities: bool) -> Choices:
    model, y, answers = _split(given, "predict_proba" if needs_probabilities else "predict")
    if link_of(model) == "linear" if isinstance(model, Network) else predicts_amounts(model):
        raise ValueError(f"This plot is for classifiers, and this {type(model).__name__} gives amounts. See residuals.")
    (labels, missing), answers = true_labels(y), np.asarray(answers)
    _check_lengths(labels, answers, missing)
    truth, answers = labels[~missing].tolist(), answers[~missing]
    known = classes_of(model, classes)
    are_fractions = answers.dtype.kind == "f" and (answers % 1 != 0).any()
    if not (needs_probabilities or answers.ndim == 2 or are_fractions):
        names, places = numbered([*truth, *answers.tolist()], known)
        return Choices(names, places[: len(truth)], places[len(truth) :], None)
    chances = chances_of(answers)
    known = classes_for(truth, chances.shape[1]) if known is None else known
    if len(known) != chances.shape[1]:
        raise ValueError(f"There are probabilities for {chances.shape[1]:,} classes, not for {len(known):,}.")
    return Choices(*numbered(truth, known), chances.argmax(axis=1), chances)


def classes_of(model: Any, classes: Any) -> Any:
    if classes is not None and hasattr(model, "classes_"):
        raise ValueError(f"This {type(model).__name__} knows its own classes. Leave out classes=.")
    return getattr(model, "classes_", classes)


def numbered(labels: list[Any], classes: Any) -> tuple[list[str], Indices]:
    """The names of `classes` and then of any other labels, and each label's position among them.

    Where the classes are text and the labels are numbers, those are positions already, and -1 is an unknown class.
    If they go further, as 1, 2 and 3 do, there must be one for each class.
    """
    known, seen = [] if classes is None else np.asarray(classes, object).tolist(), in_order(labels)
    places, names = {label: place for place, label in enumerate(known)}, [name_of(label) for label in known]
    if known and isinstance(known[0], str) and not any(isinstance(label, str) for label in seen):
        are_positions = set(seen) <= set(range(-1, len(known)))
        own = [*range(len(known)), -1] if are_positions else classes_for(seen, len(known))
        places = {label: place for place, label in enumerate(own)}
        names += ["(unknown)"] * (are_positions and -1 in seen)
    by_name = {name: place for place, name in enumerate(names)}  # 1 and "1" are one class, read in two ways
    for label in seen:
        if label not in places:
            places[label] = by_name.setdefault(name_of(label), len(names))
            names += [name_of(label)] * (places[label] == len(names))
    return names, np.array([places[label] for label in labels], np.intp)


def classes_for(truth: list[Any], count: int) -> list[Any]:
    """Numbered as a Network numbers them, or else sorted as scikit-learn sorts them."""
    seen = in_order(truth)
    if len(seen) == count:
        return seen
    if set(seen) <= set(range(count)):
        return [*range(count)]
    raise ValueError(f"There are {count:,} classes, but the labels are {listed(seen)}. List them all in classes=.")


def amounts(given: Sequence[Any]) -> tuple[Floats, Floats]:
    """The truth and the predictions, each of shape (rows, targets). A missing value is NaN."""
    _, y, answers = _split(given, "predict")
    (truth, _), (values, _) = as_quantities(y), as_quantities(answers)
    _check_lengths(truth, values, np.zeros(len(truth), bool))
    truth, values = truth.reshape(len(truth), -1), values.reshape(len(values), -1)
    if truth.shape != values.shape:
        raise ValueError(f"y has {counted(truth.shape[1], 'target')}, but the answers have {values.shape[1]:,}.")
    return truth, values


def _check_lengths(truth: NDArray[Any], answers: NDArray[Any], missing: NDArray[np.bool_]) -> None:
    if answers.ndim not in (1, 2) or len(truth) != len(answers):
        raise ValueError(f"y has {counted(len(truth), 'row')}, but the answers have shape {answers.shape}.")
    if missing.all():
        raise ValueError("There is no row with a true value, so there is nothing to plot.")
