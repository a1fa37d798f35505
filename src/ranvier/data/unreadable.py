"""One error that names every file that cannot be read."""

from pathlib import Path
from typing import ClassVar

from ranvier.data.wording import counted

_MOST_LISTED = 100


class UnreadableFilesError(ValueError):
    noun: ClassVar[str]

    def __init__(self, unreadable: dict[Path, str]) -> None:
        super().__init__(unreadable)
        self.unreadable = unreadable

    def __str__(self) -> str:
        lines = [f"  {str(path)!r}: {reason}" for path, reason in list(self.unreadable.items())[:_MOST_LISTED]]
        if hidden := len(self.unreadable) - len(lines):
            lines.append(f"  and {hidden:,} more")
        return "\n".join([f"{counted(len(self.unreadable), self.noun)} cannot be read:", *lines])
