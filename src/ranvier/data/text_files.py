"""Turns a file, which may be gzipped, into lines of text."""

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

from ranvier.data.idx import GZIP_MAGIC

_ENCODING_ADVICE = (
    "If it was saved as Unicode text, pass --encoding utf-16. If it is from Excel or Windows in western Europe "
    "or the Americas, or is Latin-1, pass --encoding cp1252."
)


def text_lines(file: io.BufferedReader, path: Path, encoding: str | None, what: str) -> Iterator[str]:
    """Each ends in a plain newline, however it was saved. `what` is expected in the file, such as "a table"."""
    encoding = encoding or "utf-8"
    try:
        text = io.TextIOWrapper(gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP_MAGIC) else file, encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is not known. Try utf-8, cp1252 or utf-16.") from None
    try:
        with text:
            for line in text:
                if "\0" in line:
                    raise ValueError(f"{path} is not {what} in {encoding} text: it has zero bytes. {_ENCODING_ADVICE}")
                yield line
    except UnicodeError:
        raise ValueError(f"{path} is not {what} in {encoding} text. {_ENCODING_ADVICE}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is cut short or damaged ({error}). Copy or download it again.") from None
