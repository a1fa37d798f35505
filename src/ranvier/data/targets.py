"""Turns the user's labels into what a network trains on and is scored against."""

import re

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices, Rows
from ranvier.data.tasks import is_one_hot
from ranvier.data.wording import counted, listed

Label = str | bool | int | float
UNKNOWN = -1
_MOST_NUMERIC_CLASSES = 20
_DECIMAL = re.compile(r"-?\d+\.\d+(e[-+]\d+)?")


def distinct_labels(data: Rows) -> tuple[list[Label], Indices]:
    """The different labels in order, and each row's position among them."""
    if data.y.ndim == 2 and not is_one_hot(data.y):
        raise ValueError(
            f"{data.y_name} has {data.y.shape[1]:,} numbers for each row, "
            "but classification needs one label, or zeros with a single 1."
        )
    values, positions = np.unique(data.y.argmax(axis=1) if data.y.ndim == 2 else data.y, return_inverse=True)
    labels = [int(each) if isinstance(each, float) and each.is_integer() else each for each in values.tolist()]
    return labels, positions


def find_classes(data: Rows) -> list[Label]:
    classes, _ = distinct_labels(data)
    if len(classes) == 1:
        raise ValueError(f"Every label in {data.y_name} is {classes[0]!r}. Classification needs at least two classes.")
    if len(classes) == len(data) > 2:
        raise ValueError(f"Every label in {data.y_name} is different, so they are not classes that can be learned.")
    if missing := [label for label in classes if isinstance(label, str) and label.strip() in ("", "nan", "<NA>")]:
        raise ValueError(
            f"{data.y_name} has missing labels, saved as {missing[0]!r}. Drop those rows, or name the class."
        )
    if len(classes) > _MOST_NUMERIC_CLASSES and all(
        isinstance(each, str) and _DECIMAL.fullmatch(each) for each in classes
    ):
        raise ValueError(f"{data.y_name} holds numbers as text, such as {classes[0]!r}. Save them with astype(float).")
    return classes


def class_numbers(data: Rows, classes: list[Label]) -> tuple[Indices, list[Label]]:
    """Each row's position in `classes` or UNKNOWN, and the labels that are unknown."""
    labels, positions = distinct_labels(data)
    numbers = {label: number for number, label in enumerate(classes)}
    unknown = [label for label in labels if label not in numbers]
    if unknown == labels:
        raise ValueError(
            f"The model knows none of the labels in {data.y_name}: {listed(labels)}. Its classes are {listed(classes)}."
        )
    return np.array([numbers.get(label, UNKNOWN) for label in labels], np.intp)[positions], unknown


def quantities(data: Rows, width: int) -> NDArray[np.float64]:
    """The labels as a matrix with a column for each of a model's outputs."""
    if data.y.dtype.kind == "U":
        raise ValueError(f"{data.y_name} holds text, such as {data.y[0].item()!r}, but regression needs numbers.")
    y = data.y.reshape(len(data), -1)
    if y.shape[1] != width:
        raise ValueError(f"{data.y_name} has {counted(y.shape[1], 'value')} for each row, but the model gives {width}.")
    return y.astype(np.float64)
