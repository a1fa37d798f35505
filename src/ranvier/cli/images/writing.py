"""Writes generated samples where `train` can read them, and never among the user's own files."""

import io
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ranvier.data.images.formats import is_picture
from ranvier.files import check_writable, write_atomically

_GENERATED = re.compile(r"(?:^|[/\\])generated-seed\d+-\d+\.png$")
# What Windows forbids, what would hide a folder, and a % that could be taken for one of these.
_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f<>:"/\\|?*]|%(?=[0-9a-f]{2})|^[. ]|[. ]\Z|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|\Z)).', re.IGNORECASE
)


def is_generated(path: str) -> bool:
    return bool(_GENERATED.search(path))


def label_of(folder: str, path: str) -> str:
    """The class of a picture that lies in this folder. Only the names that `generate` made safe are changed back."""
    return unquote(folder, errors="surrogateescape") if "%" in folder and is_generated(path) else folder


def is_archive(output: Path) -> bool:
    return output.suffix.lower() == ".npz"


def check_destination(output: Path, are_pictures: bool) -> None:
    if not is_archive(output) and not are_pictures:
        raise ValueError(f"Cannot write {output}: this model makes rows of numbers. Give -o a name that ends in .npz.")
    if not output.is_dir() and is_picture(str(output)):
        raise ValueError(f"Cannot write {output}: each picture is a file of its own. Give -o a folder's name.")
    if output.exists() and (is_archive(output) or not output.is_dir() or any(output.iterdir())):
        raise ValueError(f"Cannot write {output}: it exists already. Give -o a new name, or an empty folder.")
    if not output.exists():
        check_writable(output)


def write_archive(output: Path, samples: NDArray[Any], labels: NDArray[Any] | None) -> None:
    content = io.BytesIO()
    if labels is None:
        np.savez(content, x=samples)
    else:
        np.savez(content, x=samples, y=labels.tolist())  # through a list, so that nothing is pickled
    write_atomically(output, content.getvalue())


def write_pictures(output: Path, pictures: NDArray[np.uint8], labels: NDArray[Any] | None, seed: int) -> None:
    """They stay hidden until all are written."""
    output.mkdir(exist_ok=True)
    owners = [None] * len(pictures) if labels is None else labels.tolist()
    with TemporaryDirectory(prefix=".", dir=output) as hidden:
        staging, digits = Path(hidden), len(str(len(pictures)))
        folders = {label: staging if label is None else _new_folder(staging, str(label)) for label in sorted({*owners})}
        for number, (picture, label) in enumerate(zip(pictures, owners, strict=True), 1):
            image = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
            image.save(folders[label] / f"generated-seed{seed}-{number:0{digits}}.png")
        for each in list(staging.iterdir()):
            each.rename(output / each.name)


def _new_folder(parent: Path, label: str) -> Path:
    name = _UNSAFE.sub(lambda match: _escaped(match[0]), label) or "%"
    if (parent / name).exists():  # this file system does not tell it from another class, as with 'a' and 'A'
        name = _escaped(label)
    (parent / name).mkdir()
    return parent / name


def _escaped(text: str) -> str:
    """As in a URL, so that the label can be read back."""
    return "".join(f"%{byte:02X}" for byte in text.encode(errors="surrogateescape"))
