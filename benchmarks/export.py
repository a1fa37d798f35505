"""Train briefly on real data, export to ONNX, and compare onnxruntime's answers with ours on rows set aside.

Differences in amounts are shares of the target's standard deviation. Times are CPU seconds on one thread, from raw
data to answers for Ranvier, and from prepared inputs for onnxruntime.
"""

import argparse
import tarfile
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
import pandas as pd

import ranvier as rv
from benchmarks import machine, markdown, mnist
from benchmarks.tabular.data import SOURCES

ROWS_AT_ONCE = 256


class Case(NamedTuple):
    model: Any
    batches: list[Any]  # of raw data
    answer: Callable[[Any], dict[str, np.ndarray]]  # ours, under the names of the export's outputs
    unit: Any = 1.0


def batched(rows: Any) -> list[Any]:
    return [rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE)]


def classifying(model: Any, test: Any) -> Case:
    return Case(model, batched(test), lambda x: {"probabilities": model.predict_proba(x)})


def adult(folder: Path) -> Case:
    x, test, y, _ = SOURCES["adult"].split(folder, 0)
    return classifying(rv.TableClassifier(epochs=4, n_jobs=1).fit(x, y), test)


def housing(folder: Path) -> Case:
    x, test, y, _ = SOURCES["housing"].split(folder, 0)
    model, names = rv.TableRegressor(epochs=4, n_jobs=1).fit(x, y), ("prediction", "low", "high")
    return Case(model, batched(test), lambda x: dict(zip(names, model.predict_with_interval(x), strict=True)), y.std())


def digits(folder: Path) -> Case:
    (x, y), (test, _) = (mnist.read(folder / "mnist", split) for split in ("train", "t10k"))
    return classifying(rv.ImageClassifier(epochs=1, n_jobs=1).fit(x[:10_000], y[:10_000]), test)


def reviews(folder: Path, layers: str | None = None) -> Case:
    frame = pd.read_csv(folder / "imdb_train.csv.gz").sample(6000, random_state=0)
    model = rv.TextClassifier(layers, epochs=layers and 2, n_jobs=1).fit(frame["text"][:5000], frame["label"][:5000])
    return classifying(model, frame["text"][5000:].tolist())


def pollution(folder: Path) -> Case:
    frame = pd.read_csv(folder / "beijing_pm25.csv.gz").drop(columns="No")
    model = rv.Forecaster("pm2.5", 24, ["year", "month", "day", "hour"], epochs=1, n_jobs=1).fit(frame[:20_000])
    ends = [end for end in range(21_000, len(frame), 499) if frame["pm2.5"][end - 24 : end].notna().any()]

    def answer(history: pd.DataFrame) -> dict[str, np.ndarray]:
        forecast = model.predict(history)
        return {name or "prediction": forecast[f"pm2.5_{name}".rstrip("_")].to_numpy() for name in ("", "low", "high")}

    return Case(model, [frame[end - 1000 : end] for end in ends], answer, frame["pm2.5"].std())


def from_folders(archive: Path, model: Any, most: int, folder: Path) -> Case:
    with tarfile.open(archive) as packed:
        packed.extractall(folder / archive.stem, filter="data")
    train, test = (sorted((folder / archive.stem).glob(f"**/{split}/*/*.*")) for split in ("train", "test"))
    train, test = (paths[:: -(-len(paths) // most)] for paths in (train, test))
    return classifying(model.fit(train, [path.parent.name for path in train]), test)


def cases(scratch: Path) -> dict[str, Callable[[Path], Case]]:
    photos = rv.ImageClassifier(base="resnet18", size=128, augment=False, n_jobs=1)
    sounds = rv.SequenceClassifier(epochs=3, n_jobs=1)
    return {
        "adult": adult,
        "housing": housing,
        "mnist": digits,
        "imdb": reviews,
        "imdb-lstm": partial(reviews, layers="lstm"),
        "forecast": pollution,
        "sounds": lambda data: from_folders(data / "spoken_digits.tar.gz", sounds, 300, scratch),
        "resnet18": lambda data: from_folders(data / "ants_bees.tar.gz", photos, 60, scratch),
    }


def timed(call: Callable[[Any], Any], batches: list[Any]) -> tuple[list[Any], str]:
    call(batches[0])
    start = time.process_time()
    return [call(batch) for batch in batches], markdown.number(time.process_time() - start)


def compare(case: Case, path: Path) -> list[str]:
    case.model.to_onnx(path)
    onnx.checker.check_model(path, full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session, feeds = onnxruntime.InferenceSession(path, settings), [*map(case.model.onnx_inputs, case.batches)]
    ours, our_time = timed(case.answer, case.batches)
    theirs, their_time = timed(partial(session.run, [*ours[0]]), feeds)
    expected, found = (
        np.concatenate([np.ravel(values) for batch in side for values in batch])
        for side in ([batch.values() for batch in ours], theirs)
    )
    rows, largest = sum(len(batch[0]) for batch in theirs), np.abs(found - expected).max() / case.unit
    return [f"{rows:,}", f"{largest:.1e}", f"{path.stat().st_size / 1e6:.2f}", our_time, their_time]


def main() -> None:
    warnings.simplefilter("ignore", rv.DataNote)
    with tempfile.TemporaryDirectory() as scratch:
        known = cases(Path(scratch))
        parser = argparse.ArgumentParser(prog="python -m benchmarks.export", description=__doc__)
        parser.add_argument("folder", type=Path, help="with the data sets under their published names")
        parser.add_argument("--cases", nargs="+", choices=known, default=list(known))
        arguments = parser.parse_args()
        rows = [
            [name, *compare(known[name](arguments.folder), Path(scratch, "model.onnx"))] for name in arguments.cases
        ]
    header = ["Case", "Rows", "Largest difference", "MB", "Ranvier, s", "onnxruntime, s"]
    print(machine.describe(), markdown.table(header, rows), sep="\n\n")


if __name__ == "__main__":
    main()
