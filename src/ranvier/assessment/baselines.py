"""The simple models that a network has to beat. Each answers with class probabilities or with quantities."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier.assessment.answers import Floats
from ranvier.data.tables.features import LARGEST

_MOST_PRODUCTS, _FEWEST_ROWS, _MOST_STEPS = 10_000_000, 2000, 100  # these bound the linear model's time


def trivial(y: NDArray[Any], weights: Floats, classes: int, rows: int) -> Floats:
    """The same answer for each of `rows`: the shares of the classes or, with no classes, the mean."""
    totals = np.bincount(y[y >= 0], weights[y >= 0], classes) if classes else weights @ y
    return np.tile(totals / weights.sum(), (rows, 1))


def linear(
    x: NDArray[np.float32],
    y: NDArray[Any],
    weights: Floats,
    classes: int,
    is_category: list[bool],
    test: NDArray[np.float32],
) -> Floats:
    """Logistic or ridge regression, with gaps filled and flagged, numbers standardised and categories one-hot."""
    from sklearn.compose import make_column_transformer
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from threadpoolctl import threadpool_limits

    most = max(_MOST_PRODUCTS // (x.shape[1] * max(classes, 4)), _FEWEST_ROWS)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:most]
    if classes and np.ptp(y[rows]) == 0:
        return trivial(y, weights, classes, len(test))
    numbers = make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler())
    prepare = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), is_category), remainder=numbers, sparse_threshold=0.1
    )
    model = LogisticRegression(max_iter=_MOST_STEPS) if classes else Ridge()
    # On a busy machine, BLAS threads wait on each other for longer than the fit takes.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(prepare.fit_transform(_finite(x[rows])), y[rows], weights[rows] / weights[rows].mean())
    prepared = prepare.transform(_finite(test))
    if not classes:
        return np.reshape(model.predict(prepared), (len(test), -1))
    probabilities = np.zeros((len(test), classes))
    probabilities[:, model.classes_] = model.predict_proba(prepared)
    return probabilities


def _finite(x: NDArray[np.float32]) -> Floats:
    """One infinity, which the encoder clips, would flatten the rest of its column. So it counts as a gap."""
    return np.where(abs(x) < np.float32(LARGEST), x.astype(np.float64), np.nan)
