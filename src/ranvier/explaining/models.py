"""`explain`, which finds the way that suits a model."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sklearn.utils.validation import check_is_fitted

from ranvier import checks, estimators
from ranvier.estimators.base import cores_for
from ranvier.explaining import forecasts, networks, pictures, sequences, tables, texts
from ranvier.explaining.aims import Request
from ranvier.explaining.attribution import Effort
from ranvier.explaining.path import MOST_STEPS
from ranvier.explaining.results import Explanation
from ranvier.network import Network

_WAYS: dict[type, Callable[..., Explanation]] = {
    Network: networks.explain_network,
    estimators.TableClassifier: tables.explain_table,
    estimators.TableRegressor: tables.explain_table,
    estimators.Perceptron: tables.explain_perceptron,
    estimators.ImageClassifier: pictures.explain_pictures,
    estimators.Autoencoder: pictures.explain_autoencoder,
    estimators.TextClassifier: texts.explain_texts,
    estimators.CharModel: texts.explain_characters,
    estimators.SequenceClassifier: sequences.explain_sequences,
    estimators.Forecaster: forecasts.explain_forecast,
}


def explain(
    model: Any,
    X: Any,
    *,
    target: Any = None,
    baseline: Any = None,
    steps: int | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    future: Any = None,
    ahead: int | None = None,
    earlier: int | None = None,
) -> Explanation:
    """Share out each row's output among its columns, pixels, words or steps, by integrated gradients.

    X: what the model predicts from.
    target: the class or output to explain, or one for each row. By default it is the second of two classes, each row's
        likeliest of more, or the first output.
    baseline: what rows are compared with: one row in the form of X, or one for each.
    steps: along the way from the baseline. By default each row takes enough for its attributions to add up within 1%.
    n_jobs: the most cores to use; by default, the model's own setting.
    progress: if it takes over a few seconds, say on stderr how far it has come.

    For a Forecaster, X is the history, and a row is one series' forecast.
    future: as in its `predict`. ahead: which step of the horizon to explain; by default 1, the next.
    earlier: also explain this many forecasts from earlier times in the history, evenly spread.
    """
    way = next((way for kind, way in _WAYS.items() if isinstance(model, kind)), None)
    if way is None:
        raise TypeError(f"model must be one of Ranvier's estimators or a Network, not {type(model).__name__}.")
    if not isinstance(model, Network):
        check_is_fitted(model)
    steps = None if steps is None else checks.whole("steps", steps, most=MOST_STEPS)
    threads = cores_for(getattr(model, "n_jobs", None) if n_jobs is None else n_jobs)
    given = {"future": future, "ahead": ahead, "earlier": earlier}
    if (options := {name: each for name, each in given.items() if each is not None}) and not isinstance(
        model, estimators.Forecaster
    ):
        raise ValueError(f"{next(iter(options))} is for a Forecaster, not a {type(model).__name__}. Leave it out.")
    return way(model, X, Request(target, baseline, Effort(steps, threads, progress)), **options)
