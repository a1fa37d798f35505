"""Keeps encoded rows on disk, dealt at random into buckets that each fit in memory."""

from __future__ import annotations

import errno
import os
import shutil
import tempfile
import threading
from pathlib import Path
from typing import Any, Self

import numpy as np
import psutil
from numpy.typing import NDArray

BUCKET_BYTES, _LARGEST_BUCKET_BYTES = 8 << 20, 64 << 20
_MANY_BUCKETS = 2048  # with more, the writes to each would be very short
BUCKETS_IN_A_STRETCH = 8
_IN_MEMORY = {"tmpfs", "ramfs"}
_LASTING_FOLDER = "/var/tmp"
_REMEDY = "Set TMPDIR to a folder on a disk with room."


class Spill:
    """The file has no name, so it goes when the process does, however that ends.

    Each piece is shuffled and dealt round the buckets, so a bucket is a fair sample even of a sorted table.
    """

    def __init__(self, dtype: np.dtype[Any], most_rows: int, seed: int) -> None:
        self._dtype, self._generator = dtype, np.random.default_rng([seed, *b"spill"])
        self._bytes, self._folder = most_rows * dtype.itemsize, scratch_folder()
        if self._bytes > shutil.disk_usage(self._folder).free:
            raise self._no_room()
        bucket_bytes = min(max(self._bytes // _MANY_BUCKETS, BUCKET_BYTES), _LARGEST_BUCKET_BYTES)
        self.buckets = -(-self._bytes // (bucket_bytes * BUCKETS_IN_A_STRETCH)) * BUCKETS_IN_A_STRETCH
        self.rows, self._room = 0, -(-most_rows // self.buckets)
        self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115 - closed on exit
        self._seeking = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.raw.close()  # not the buffer, which on a full disk would fail again

    def add(self, records: NDArray[Any]) -> NDArray[np.intp]:
        """Gives the bucket that each went to."""
        if self.rows + len(records) > self._room * self.buckets:
            raise ValueError("The file has grown since it was first read. Wait until it is complete.")
        order, buckets = self._generator.permutation(len(records)), np.empty(len(records), np.intp)
        try:
            for first in range(min(self.buckets, len(records))):
                (held, bucket), dealt = divmod(self.rows + first, self.buckets), order[first :: self.buckets]
                self._file.seek((bucket * self._room + held) * self._dtype.itemsize)
                self._file.write(records.take(dealt).view(np.uint8).data)
                buckets[dealt] = bucket
            self._file.flush()
        except OSError as error:
            raise (self._no_room() if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else error) from None
        self.rows += len(records)
        return buckets

    def read(self, bucket: int) -> NDArray[Any]:
        records = np.empty(len(range(bucket, self.rows, self.buckets)), self._dtype)
        with self._seeking:
            self._file.seek(bucket * self._room * self._dtype.itemsize)
            self._file.readinto(records.view(np.uint8).data)
        return records

    def _no_room(self) -> OSError:
        return OSError(f"The shuffled rows need {self._bytes / 1e9:,.2f} GB, and {self._folder} has no room. {_REMEDY}")


def scratch_folder() -> Path:
    """The temporary folder, unless that is in memory, where a spill would defeat its purpose."""
    kinds = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
    for folder in (Path(name).resolve() for name in (tempfile.gettempdir(), _LASTING_FOLDER)):
        kind = next((kinds[each] for each in (folder, *folder.parents) if each in kinds), None)
        if kind not in _IN_MEMORY and os.access(folder, os.W_OK):
            return folder
    raise OSError(f"{tempfile.gettempdir()} is held in memory, so a large table cannot be shuffled there. {_REMEDY}")
