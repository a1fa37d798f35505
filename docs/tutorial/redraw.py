"""Runs each page of the tutorial, and puts the pictures that it draws in pictures/."""

import contextlib
import re
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGES = sorted(HERE.glob("[0-9]*.md"))
_BLOCK = re.compile(r"^```python( optional)?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run(page: Path, optional: bool = False) -> None:
    """The page's Python blocks, as one program. Those marked optional need files that the reader downloads."""
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    blocks = [block for block in _BLOCK.finditer(text) if optional or not block[1]]
    if not blocks:
        raise ValueError(f"{page} has no Python block.")
    for block in blocks:
        lines_above = "\n" * text.count("\n", 0, block.start(2))  # so that a traceback points into the page
        exec(compile(lines_above + block[2], page, "exec"), names)


def main() -> None:
    with contextlib.chdir(HERE / "pictures"):
        for page in PAGES:
            run(page)


if __name__ == "__main__":
    main()
