"""Opens any model file."""

from ranvier.files import PathLike
from ranvier.network import Network, file


def load(path: PathLike) -> Network:
    """Open a saved model. Nothing in the file is executed."""
    contents = file.read(path).contents
    with file.blaming(path):
        return Network.from_contents(contents)
