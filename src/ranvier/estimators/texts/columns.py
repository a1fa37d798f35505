"""Turns a table's text columns into scores, which a model then takes as it does any numbers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.data.tables.table import Table
from ranvier.data.text.scorer import Floats, Scorer
from ranvier.estimators.targets import Vector
from ranvier.estimators.texts import pooled


def with_text_scores(
    encoder: ColumnEncoder, table: Table, x: Floats, y: NDArray[Any], weights: Vector, fold: Indices, pace: pooled.Pace
) -> tuple[ColumnEncoder, Floats]:
    """The encoder with a scorer for each text column, and its training matrix x with their scores added.

    Those are out of fold, since scores of texts that the scorer had learned from would be trusted far too much.
    y is class numbers, or (rows, targets) of amounts.
    """
    if not (names := encoder.text_columns):
        return encoder, x
    learned, targets = {}, pooled.targets_for(y, int(y.max()) + 1 if y.ndim == 1 else 0)
    for name in names:
        learned[name] = pooled.learn(encoder.texts(table, name), targets, weights, fold, pace)
        if learned[name].stopped == "interrupt":
            raise KeyboardInterrupt  # since there is no model to keep yet
    scorers = {name: each.scorer for name, each in learned.items()}
    return replace(encoder, scorers=scorers), np.hstack([x, *(each.scores for each in learned.values())])


def scorer_tensors(encoder: ColumnEncoder) -> dict[str, Floats]:
    numbered = enumerate(encoder.scorers.values(), 1)
    return {f"text_{number}.{key}": each for number, scorer in numbered for key, each in scorer.tensors().items()}


def with_saved_scorers(encoder: ColumnEncoder, fitted: Mapping[str, Any]) -> ColumnEncoder:
    scorers = {
        name: Scorer.from_tensors({key.removeprefix(f"text_{number}."): each for key, each in fitted.items()})
        for number, name in enumerate(encoder.text_columns, 1)
    }
    return replace(encoder, scorers=scorers)
