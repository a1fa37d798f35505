"""Writing a file so that a crash or a full disk leaves the old one whole."""

import os
import shutil
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Fail now for a path that could not be written after a long run."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder. Name a file.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is not an ordinary file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: the folder {target.parent} is read-only.")


def write_atomically(path: PathLike, content: bytes | Iterable[bytes]) -> None:
    check_writable(path)
    target = Path(path).resolve()
    temporary = target.with_name(f"{_mark(target)}{os.urandom(8).hex()}.partial")
    try:
        with temporary.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, temporary)
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def clear_partial(path: PathLike) -> None:
    """Delete what killed writers of this file left behind. The caller must now be its only writer."""
    target = Path(path).resolve()
    for leftover in target.parent.glob(f"{_mark(target)}*.partial"):
        leftover.unlink(missing_ok=True)


def _mark(target: Path) -> str:
    """A hash, since the name itself may be as long as a name can be."""
    return f".{zlib.crc32(os.fsencode(target.name)):08x}"
