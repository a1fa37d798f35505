"""What every estimator shares: scikit-learn's conventions, and the model file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ranvier import activations, checks
from ranvier.backends.onnx import Export
from ranvier.estimators.notebook import estimator_html
from ranvier.files import PathLike
from ranvier.machine import usable_cores
from ranvier.network import Network, devices, file, records, snapshot

Record = dict[str, Any]
Networks = dict[str, Network]


class Estimator(BaseEstimator):  # type: ignore[misc]
    random_state: Any
    device: str

    @property
    def metadata(self) -> Record:
        """A dict for the user's own notes, saved with the model."""
        return self.__dict__.setdefault("_metadata", {})  # type: ignore[no-any-return]

    def save(self, path: PathLike, *, training_state: bool = False) -> None:
        """Write a file for `ranvier.load`. With `training_state`, `partial_fit` resumes from it exactly."""
        check_is_fitted(self)
        fitted, networks = self._fitted(training_state)
        parts = {name: network.to_contents(training_state and name != "model") for name, network in networks.items()}
        arrays = {name: each for name, each in fitted.items() if getattr(each, "dtype", None) == np.float32}
        description = {
            "kind": next(kind.__name__ for kind in type(self).__mro__ if kind.__module__.startswith("ranvier.")),
            "parameters": {name: _encoded(value) for name, value in self._saved_parameters().items()},
            "fitted": {name: each for name, each in fitted.items() if name not in arrays},
            "metadata": self.metadata,
        }
        description, tensors = file.bundle(description, parts)
        tensors |= {f"fitted/{name}": np.ascontiguousarray(array) for name, array in arrays.items()}
        file.write(path, file.Contents(snapshot.as_json(description), tensors))

    def to_onnx(self, path: PathLike, **options: Any) -> Export:
        """Write a file that any ONNX runtime can run. Print the result to see its inputs and outputs.

        coverage: of the intervals of a TableRegressor or a Forecaster, 0.9 by default.
        part: of an Autoencoder: "whole", "encoder" or "decoder".
        """
        from ranvier.estimators import exporting  # which imports every estimator

        return exporting.export(self, options).save(path)

    def onnx_inputs(self, *data: Any, **more: Any) -> dict[str, NDArray[Any]]:
        """The raw data that this model predicts from, as the arrays that the file from `to_onnx` takes."""
        from ranvier.estimators import exporting

        return exporting.inputs(self, *data, **more)

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        description, tensors = contents
        estimator = cls(**{name: _decoded(record) for name, record in description["parameters"].items()})
        networks = {name: Network.from_contents(part) for name, part in file.unbundle(contents).items()}
        estimator._restore(description["fitted"] | file.within(tensors, "fitted"), networks)
        estimator.metadata.update(description["metadata"])
        return estimator

    def _repr_html_(self) -> str | None:
        return estimator_html(self) if get_config()["display"] == "diagram" else None

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """Notebooks prefer this, and scikit-learn's would give its own diagram."""
        html = self._repr_html_()
        return {"text/plain": repr(self)} | ({"text/html": html} if html else {})

    def _saved_parameters(self) -> Record:
        """Without the device, which the machine that loads the model may lack."""
        return {name: value for name, value in self.get_params(deep=False).items() if name != "device"}

    def _fitted(self, training_state: bool) -> tuple[Record, Networks]:
        """All that `_restore` needs. The network that predicts is called "model". Float32 arrays become tensors."""
        raise NotImplementedError

    def _restore(self, fitted: Record, networks: Networks) -> None:
        raise NotImplementedError

    @contextmanager
    def _all_or_nothing(self, afresh: bool) -> Iterator[None]:
        devices.choose(self.device)  # so that a missing one is reported before any long work
        before = dict(vars(self))
        for name in before if afresh else ():
            if name.endswith("_") or name == "_members":
                delattr(self, name)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return checks.whole("random_state", self.random_state, least=0, most=2**62)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


def cores_for(n_jobs: int | None) -> int:
    """As in scikit-learn, -1 is every core and -2 all but one; but None is every core too."""
    if n_jobs is None:
        return usable_cores()
    if not checks.whole("n_jobs", n_jobs, least=-1024):
        raise ValueError("n_jobs must be a number of cores, or -1 for all of them, not 0.")
    return min(n_jobs, usable_cores()) if n_jobs > 0 else max(usable_cores() + 1 + n_jobs, 1)


def classes_record(classes: NDArray[Any]) -> Record:
    if classes.dtype.kind not in "biuf" and not isinstance(classes[0], str | int):
        raise TypeError(f"Labels such as {classes[0]!r} cannot be saved. Fit on text instead, as in y.astype(str).")
    return {
        "labels": classes.tolist(),
        "dtype": classes.dtype.kind if classes.dtype.kind in "UO" else classes.dtype.name,
    }


def classes_from(record: Record) -> NDArray[Any]:
    return np.array(record["labels"], record["dtype"])


def finite_from(record: Any) -> NDArray[np.float64]:
    numbers = np.array(record, np.float64)
    if not np.isfinite(numbers).all():
        raise ValueError("it holds a number that is not finite")
    return numbers


def _encoded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {"pairs": [[records.encode(key), _encoded(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple) and any(isinstance(each, Mapping) for each in value):
        return {"each": list(map(_encoded, value))}
    if isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, np.ndarray | range):
        return records.encode(list(value))
    return records.encode(activations.resolve(value) if callable(value) else value)


def _decoded(record: Any) -> Any:
    if isinstance(record, dict) and "pairs" in record:
        return {key: _decoded(item) for key, item in record["pairs"]}
    if isinstance(record, dict) and "each" in record:
        return list(map(_decoded, record["each"]))
    return records.decode(record)
