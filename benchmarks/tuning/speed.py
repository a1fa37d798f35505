"""Trials a minute on one plain network and one space, against Optuna with scikit-learn and with PyTorch.

Every trial takes all its epochs on the same number of rows, and is scored on a sixth. Nothing is pruned. Each library
runs one trial a core in a process of its own, with an empty code cache. Ranvier's time includes its three closing fits.
"""

import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from time import perf_counter

import optuna
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import ranvier as rv
from benchmarks.markdown import number, table
from benchmarks.tabular.__main__ import run
from ranvier.machine import usable_cores

ROWS, COLUMNS, CLASSES, EPOCHS, BATCH_SIZE, ROUNDS = 12_000, 30, 5, 20, 64, 2
SPACE = {"width": [32, 64, 128], "depth": [1, 2], "learning_rate": (1e-4, 1e-2), "l2": (1e-7, 1e-3)}
_TRAINING, _CHECKING = slice(ROWS * 4 // 6), slice(ROWS * 4 // 6, ROWS * 5 // 6)


def _data():
    x, y = make_classification(ROWS, COLUMNS, n_informative=COLUMNS // 2, n_classes=CLASSES, random_state=0)
    return scale(x).astype("float32"), y


def _sklearn(x, y, width, depth, learning_rate, l2):
    options = {"alpha": 2 * l2 * BATCH_SIZE, "batch_size": BATCH_SIZE, "learning_rate_init": learning_rate}
    model = MLPClassifier((width,) * depth, max_iter=EPOCHS, n_iter_no_change=EPOCHS, random_state=0, **options)
    return log_loss(y[_CHECKING], model.fit(x[_TRAINING], y[_TRAINING]).predict_proba(x[_CHECKING]))


def _torch(x, y, width, depth, learning_rate, l2):
    import torch
    from torch import nn

    torch.set_num_threads(1)
    x, y, sizes = torch.from_numpy(x), torch.from_numpy(y), [COLUMNS, *[width] * depth]
    hidden = [layer for size in sizes[:-1] for layer in (nn.Linear(size, width), nn.ReLU())]
    network = nn.Sequential(*hidden, nn.Linear(width, CLASSES))
    optimizer = torch.optim.Adam(network.parameters(), learning_rate, weight_decay=2 * l2, fused=True)
    for _ in range(EPOCHS):
        order = torch.randperm(_TRAINING.stop)
        for inputs, labels in zip(x[order].split(BATCH_SIZE), y[order].split(BATCH_SIZE), strict=True):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(inputs), labels).backward()
            optimizer.step()
    with torch.no_grad():
        return nn.functional.cross_entropy(network(x[_CHECKING]), y[_CHECKING]).item()


def _storage(path):
    return optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(path))


def _work(train, path, seconds):
    """One of several processes that share a study, since threads would wait for each other. Gives trials a second."""

    def objective(trial):
        chosen = {
            name: trial.suggest_categorical(name, each)
            if isinstance(each, list)
            else trial.suggest_float(name, *each, log=True)
            for name, each in SPACE.items()
        }
        return train(x, y, **chosen)

    x, y = _data()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study, ends = optuna.load_study(study_name="speed", storage=_storage(path)), []
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        study.optimize(objective, n_trials=1)  # so that imports are not timed
        started = perf_counter()
        study.optimize(objective, timeout=seconds, callbacks=[lambda *_: ends.append(perf_counter())])
    return len(ends) / (ends[-1] - started)


def with_optuna(train, seconds):
    """Trials a minute, and the best log-loss."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
        study = optuna.create_study(study_name="speed", storage=_storage(path := f"{folder}/journal"))
        workers = [pool.submit(_work, train, path, seconds) for _ in range(usable_cores())]
        return 60 * sum(each.result() for each in workers), study.best_value


def with_ranvier(seconds):
    model = rv.TableClassifier(bins=0, ensemble=1, optimizer=rv.Adam(), epochs=EPOCHS, batch_size=BATCH_SIZE)
    (x, y), tune = _data(), rv.tune
    started = perf_counter()
    search = tune(model, x, y, space=SPACE, time_limit=seconds, folds=1, prune=False, progress=False)
    complete = sum(each.state == "complete" for each in search.trials_)
    return 60 * complete / (perf_counter() - started), search.best_trial_.score


ENTRANTS = {
    "Ranvier": [with_ranvier],
    "Optuna, scikit-learn": [with_optuna, _sklearn],
    "Optuna, PyTorch": [with_optuna, _torch],
}


def measure(options):
    rounds = [[run(*each, options.seconds) for each in ENTRANTS.values()] for _ in range(ROUNDS)]
    results = [[*map(median, zip(*each, strict=True))] for each in zip(*rounds, strict=True)]
    rows = [
        [name, number(rate), f"{results[0][0] / rate:.1f}", f"{loss:.3f}"]
        for name, (rate, loss) in zip(ENTRANTS, results, strict=True)
    ]
    return table(["Library", "Trials a minute", "Ranvier's speed-up", "Best log-loss"], rows)
