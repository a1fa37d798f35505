"""Recognises and reads sound files."""

import hashlib
import io
import os
import struct
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.unreadable import UnreadableFilesError
from ranvier.data.walking import Medium
from ranvier.files import PathLike
from ranvier.machine import require_memory

LOWEST_RATE, _HIGHEST_RATE = 1000, 1_000_000
_WAV_EXTENSIONS = (".wav", ".wave")
_OTHER_EXTENSIONS = (".aac", ".aif", ".aiff", ".amr", ".au", ".caf", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wma")
_OTHER_STARTS = (b"ID3", b"\xff\xfb", b"\xff\xf3", b"fLaC", b"OggS", b"FORM", b"\x1aE\xdf\xa3")
_HEADER_SIZE, _LOUDEST = 44, 1e37
_UNKNOWN_SIZE = 0x7FFF0000  # a recorder that cannot go back to the header writes a size above this


class UnreadableSoundsError(UnreadableFilesError):
    noun = "sound"


class OtherFormatError(ValueError):
    """The file may be whole, so it is never skipped as unreadable."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(
            f"{os.fspath(path)!r} is not an uncompressed WAV file, and no other sound format is read. "
            "Convert it and any like it, as in: ffmpeg -i old.mp3 new.wav"
        )


class Sound(NamedTuple):
    rate: int  # samples a second
    samples: NDArray[Any]  # (time, channels), in the file's own type and scale


class Survey(NamedTuple):
    """Of the files that can be read."""

    kept: Indices
    rates: list[int]
    groups: Indices  # equal for files with the same samples
    error: UnreadableSoundsError  # about the others, if there are any


def is_sound(path: str) -> bool:
    """By its name, so that a damaged one or one in another format is reported; or else by its header."""
    if path.lower().endswith(_WAV_EXTENSIONS + _OTHER_EXTENSIONS):
        return True
    if not (Path(path).is_file() and os.access(path, os.R_OK)):
        return False
    with Path(path).open("rb") as file:
        return _is_wav(file.read(12))


SOUNDS = Medium("sound", ".wav", is_sound)


def read_sound(path: PathLike) -> Sound:
    from scipy.io import wavfile

    require_memory(3 * Path(path).stat().st_size, f"Reading {os.fspath(path)!r}", "Cut it into shorter recordings.")
    content = Path(path).read_bytes()
    if not content:
        raise ValueError("the file is empty")
    if not _is_wav(content):
        is_named = os.fspath(path).lower().endswith(_OTHER_EXTENSIONS)
        if is_named or content.startswith(_OTHER_STARTS) or content[4:8] == b"ftyp":
            raise OtherFormatError(path)
        raise ValueError(f"it starts with {content[:12]!r}, which is not WAV")
    if content.startswith(b"RIFF"):
        size = int.from_bytes(content[4:8], "little")
        if len(content) < size < _UNKNOWN_SIZE:
            raise ValueError("it is cut short")
        if size + 8 <= _HEADER_SIZE < len(content):
            raise ValueError("its header gives no length, as when a recording is not closed. ffmpeg can rewrite it")
    try:
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):  # about chunks of metadata
            rate, samples = wavfile.read(io.BytesIO(content))
    except (ValueError, TypeError, ArithmeticError, NameError, struct.error) as error:  # all seen from bad headers
        if "Unknown wave file format" in str(error):
            raise OtherFormatError(path) from None
        raise ValueError("its header is damaged") from error
    if not LOWEST_RATE <= rate <= _HIGHEST_RATE:
        raise ValueError(f"it has {rate:,} samples a second, and the limits are {LOWEST_RATE:,} and {_HIGHEST_RATE:,}")
    if not len(samples):
        raise ValueError("it has no samples")
    if samples.dtype.kind == "f" and not np.abs(samples).max() < _LOUDEST:
        raise ValueError("it has samples that are not numbers, or are far too large")
    return Sound(rate, samples.reshape(len(samples), -1))


def survey(paths: Sequence[PathLike]) -> Survey:
    """Reads every file, and keeps none in memory."""
    kept, rates, digests, unreadable = [], [], [], {}
    for row, path in enumerate(paths):
        try:
            sound = read_sound(path)
        except OtherFormatError:
            raise
        except (ValueError, OSError) as error:
            unreadable[Path(path)] = getattr(error, "strerror", None) or str(error)
        else:
            kept.append(row)
            rates.append(sound.rate)
            digests.append(hashlib.blake2b(sound.samples.tobytes(), digest_size=16).digest())
    groups = np.unique(digests, return_inverse=True)[1]
    return Survey(np.array(kept, np.intp), rates, groups, UnreadableSoundsError(unreadable))


def _is_wav(start: bytes) -> bool:
    return start.startswith((b"RIFF", b"RIFX", b"RF64")) and start[8:12] == b"WAVE"
