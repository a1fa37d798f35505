"""Compiled code kept between processes. Any fault here only costs a compilation."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from ranvier.files import write_atomically

MOST_ENTRIES = 1000
_DIGEST_SIZE = hashlib.sha256().digest_size


def _folder() -> Path:
    return Path(os.environ.get("RANVIER_CACHE_DIR") or platformdirs.user_cache_dir("ranvier", appauthor=False))


def _digest(key: str, machine_code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + machine_code).digest()


def read(key: str) -> bytes | None:
    try:
        content = (_folder() / f"{key}.code").read_bytes()
    except OSError:
        return None
    # LLVM ends the process when it is handed a damaged object.
    machine_code = content[_DIGEST_SIZE:]
    return machine_code if content[:_DIGEST_SIZE] == _digest(key, machine_code) else None


def write(key: str, machine_code: bytes) -> None:
    folder = _folder()
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(folder / f"{key}.code", _digest(key, machine_code) + machine_code)
        entries = list(folder.glob("?" * len(key) + ".code"))
        if len(entries) > MOST_ENTRIES:
            for oldest in sorted(entries, key=os.path.getmtime)[: len(entries) - MOST_ENTRIES * 3 // 4]:
                oldest.unlink(missing_ok=True)
