"""The model file: safetensors, with a JSON description in its metadata. docs/model-file.md gives the format."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.files import PathLike, write_atomically
from ranvier.version import __version__

FORMAT = 1
_KEY = "ranvier"


class ModelFileError(ValueError):
    """A file is not a whole Ranvier model that this version can read."""


class Contents(NamedTuple):
    description: dict[str, Any]
    tensors: dict[str, NDArray[np.float32]]


class ModelFile(NamedTuple):
    format: int
    written_by: str
    contents: Contents


def bundle(description: dict[str, Any], parts: Mapping[str, Contents]) -> Contents:
    """Contents that hold others, each a network or a bundle of them."""
    tensors = {f"{name}/{key}": tensor for name, part in parts.items() for key, tensor in part.tensors.items()}
    return Contents(description | {"networks": {name: part.description for name, part in parts.items()}}, tensors)


def unbundle(contents: Contents) -> dict[str, Contents]:
    parts = contents.description["networks"].items()
    return {name: Contents(description, within(contents.tensors, name)) for name, description in parts}


def within(tensors: Mapping[str, NDArray[np.float32]], name: str) -> dict[str, NDArray[np.float32]]:
    return {key.removeprefix(f"{name}/"): tensor for key, tensor in tensors.items() if key.startswith(f"{name}/")}


def _checksum(contents: Contents) -> int:
    checksum = zlib.crc32(json.dumps(contents.description).encode())
    for name in sorted(contents.tensors):
        checksum = zlib.crc32(contents.tensors[name].data, checksum)
    return checksum


def write(path: PathLike, contents: Contents) -> None:
    from safetensors.numpy import save

    header = {"format": FORMAT, "version": __version__, "checksum": _checksum(contents), "model": contents.description}
    # One entry, because safetensors writes several in an order that changes from run to run.
    write_atomically(path, save(contents.tensors, {_KEY: json.dumps(header)}))


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Report whatever a file's description made go wrong as a fault of that file."""
    try:
        yield
    except ModelFileError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ModelFileError(f"{path} is damaged: {cause}.") from error


def looks_like_a_model(path: PathLike) -> bool:
    """From its first bytes, so it may yet be damaged."""
    with Path(path).open("rb") as file:
        return f'"{_KEY}"'.encode() in file.read(64)


def read(path: PathLike) -> ModelFile:
    from safetensors import SafetensorError, safe_open

    is_ours = looks_like_a_model(path)  # first, for the system's own errors about the path
    try:
        with safe_open(path, "numpy") as opened, blaming(path):
            text = (opened.metadata() or {}).get(_KEY)
            if text is None:
                raise ModelFileError(f"{path} is a safetensors file, but not a Ranvier model.")
            header = json.loads(text)
            if header["format"] > FORMAT:
                raise ModelFileError(
                    f"{path} has format {header['format']}, from Ranvier {header['version']}, and this version "
                    f"({__version__}) reads formats up to {FORMAT}. Upgrade Ranvier."
                )
            names = opened.keys()
            contents = Contents(header["model"], {name: opened.get_tensor(name) for name in names})
            if _checksum(contents) != header["checksum"]:
                raise ValueError("its checksum does not match its contents")
            return ModelFile(header["format"], header["version"], contents)
    except SafetensorError as error:
        if is_ours:
            raise ModelFileError(f"{path} is cut short or damaged ({error}). Copy or save it again.") from None
        raise ModelFileError(
            f"{path} is {'not a Ranvier model file' if Path(path).stat().st_size else 'empty'}."
        ) from None
