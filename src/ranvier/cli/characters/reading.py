"""Files of plain text."""

from pathlib import Path

import numpy as np

from ranvier.cli.spreadsheet import Field
from ranvier.data.text_files import text_lines

_ENDINGS = (".txt", ".text", ".md")
_MOST_CHARACTERS = 200_000_000


def holds_text(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_ENDINGS) and not path.is_dir()


def read_text(path: Path, encoding: str | None) -> str:
    lines, size = [], 0
    with path.open("rb") as file:
        for line in text_lines(file, path, encoding, "a document"):
            lines.append(line)
            if (size := size + len(line)) > _MOST_CHARACTERS:
                raise ValueError(f"{path} has over {_MOST_CHARACTERS:,} characters. Use a part of it.")
    text = "".join(lines).removeprefix("\ufeff")
    if not text.strip():
        raise ValueError(f"{path} is empty or blank.")
    return text


def read_lines(path: Path, encoding: str | None) -> tuple[list[str], list[Field]]:
    """Those that are not blank, and columns with their numbers and text."""
    lines = read_text(path, encoding).split("\n")
    filled = np.flatnonzero([bool(line.strip()) for line in lines])
    return [lines[number] for number in filled], [Field("line", filled + 1, digits=10), Field("text", filled, lines)]
