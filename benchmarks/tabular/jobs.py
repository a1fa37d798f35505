"""One measurement each. They run in processes of their own, with an empty code cache."""

import timeit
import warnings
from time import perf_counter

from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier

from benchmarks.tabular.data import SOURCES
from benchmarks.tabular.models import build


def _seconds_to_fit(model, x, y):
    with warnings.catch_warnings(action="ignore"):
        start = perf_counter()
        model.fit(x, y)
        return perf_counter() - start


def default(name, folder, table, seed):
    """The error (1 - AUC for two classes, log-loss for more, RMSE for amounts) and the seconds to fit."""
    source = SOURCES[table]
    x, x_test, y, y_test = source.split(folder, seed)
    seconds = _seconds_to_fit(model := build(name, x, source.classifies), x, y)
    return error_of(model, source, x_test, y_test), seconds


def error_of(model, source, x_test, y_test):
    with warnings.catch_warnings(action="ignore"):
        guesses = model.predict_proba(x_test) if source.classifies else model.predict(x_test)
    if not source.classifies:
        return metrics.root_mean_squared_error(y_test, guesses)
    if guesses.shape[1] == 2:
        return 1 - metrics.roc_auc_score(y_test, guesses[:, 1])
    return metrics.log_loss(y_test, guesses)


def plain(name, rows, columns, hidden, epochs, batch_size):
    """Seconds to fit one plain network. Both libraries hold out a fifth of the rows, and take every epoch."""
    x, y = make_classification(rows, columns, n_informative=columns // 2, n_classes=5, random_state=0)
    if name == "sklearn":
        stopping = {"early_stopping": True, "validation_fraction": 0.2, "n_iter_no_change": epochs}
        model = MLPClassifier(hidden, batch_size=batch_size, max_iter=epochs, random_state=0, **stopping)
    else:
        import ranvier as rv

        options = {"optimizer": rv.Adam(1e-3), "l2": 1e-4 / batch_size / 2, "epochs": epochs, "batch_size": batch_size}
        model = rv.TableClassifier(hidden, bins=0, ensemble=1, **options)
    return _seconds_to_fit(model, x.astype("float32"), y)


def one_row(name, folder, table):
    """Seconds to predict a one-row frame, and the same row as a dict where that is taken."""
    source = SOURCES[table]
    x, x_test, y, _ = source.split(folder, 0)
    _seconds_to_fit(model := build(name, x, source.classifies), x, y)
    rows = [x_test[:1], *x_test[:1].to_dict("records")][: 2 if name == "ranvier" else 1]
    return [min(timeit.repeat(lambda row=row: model.predict(row), number=200, repeat=6)) / 200 for row in rows]
