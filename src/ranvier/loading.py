"""Opens any model file."""

from typing import Any

from ranvier.checks import one_of
from ranvier.files import PathLike
from ranvier.network import Network, file, journal


def load(path: PathLike) -> Any:
    """Open a saved Network or estimator. Nothing in the file is executed."""
    contents = file.read(path).contents
    with file.blaming(path):
        kind = contents.description["kind"]
        if kind == "Network":
            return Network.from_contents(contents)
        if kind == journal.KIND:
            raise file.ModelFileError(f"{path} is a checkpoint. To get the model, repeat the run that wrote it.")
        from ranvier import estimators  # only now, since scikit-learn is slow to import

        return getattr(estimators, one_of("kind of model", kind, estimators.__all__)).from_contents(contents)
