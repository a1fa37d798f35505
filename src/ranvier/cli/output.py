"""Results go to stdout and notes to stderr. Both are plain text, so paths and labels appear as they are."""

import json
import sys
from collections.abc import Iterable, Mapping


def note(text: str) -> None:
    print(text, file=sys.stderr)


def show(record: Mapping[str, object], lines: Iterable[str], as_json: bool) -> None:
    print(json.dumps(record, indent=2) if as_json else "\n".join(lines))
