"""Pillow has one pixel limit for the whole process, too low for phones. It is ours only while pictures are read."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from PIL import Image

MOST_PIXELS = 250_000_000  # the largest phone cameras take 200 million
_lock, _restore, _readers = threading.Lock(), ExitStack(), 0


@contextmanager
def pillow_settings() -> Iterator[None]:
    """The first reader to come changes them, and the last to leave puts them back."""
    global _readers
    with _lock:
        if not _readers:
            _restore.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
            Image.MAX_IMAGE_PIXELS = MOST_PIXELS
            _restore.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module=r"PIL\.")  # they concern metadata, and name no file
        _readers += 1
    try:
        yield
    finally:
        with _lock:
            _readers -= 1
            if not _readers:
                _restore.close()
