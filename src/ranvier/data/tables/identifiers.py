"""Signs that a column says which row, or whose row, this is. Each test gives its reason, or None."""

import re

import numpy as np

from ranvier.data.tables.levels import Levels
from ranvier.data.tables.parsing import Cells, Floats
from ranvier.data.tables.survey import FEW
from ranvier.data.tables.table import Typed
from ranvier.data.tables.words import in_words

COUNTS_ROWS = "counts the rows"

_ENTITY = (
    "(?:customer|cust|client|user|patient|subject|participant|respondent|member|employee|student|person|household)"
)
_RECORD = f"(?:{_ENTITY}|account|order|invoice|transaction|ticket|case|record|serial|phone|session|device|policy|loan)"
_ID_NAME = re.compile(
    rf"(?:.* )?(?:id|uuid|guid|identifier)|id .*|{_ENTITY}|{_RECORD} ?(?:id|no|nr|nbr|num|number|code|key|ref|name|#)"
)
_PERSON_NAME = re.compile(rf"subject|patient|participant|respondent|{_ENTITY} ?(?:id|no|nr|number|code|#)")
_FEWEST_PEOPLE = 5  # enough to split between
_KIND_NAME = re.compile(  # the same ones come again, so a model should know them
    r"(?:.* )?(?:store|shop|branch|product|item|sku|brand|model|category|type|class|status|plan|channel|campaign"
    r"|department|dept|supplier|vendor|region|zone|area|district|city|county|state|country|location)(?: ?(?:id|code))?"
)
_POSTCODE_NAME = re.compile(r"(?:.* )?(?:zip|(?:zip|post|postal) ?code)")
_COUNTER_NAME = re.compile(
    r"|#|no|nr|s ?no|sl no|number|index|idx|row ?(?:no|num|number|names?)?|unnamed \d+|index level \d"
)
_TIME = "t|ts|at|time|timestamp|date|epoch|ns|year|yr|month|week|days?|hour|minute|second|step"
_TIME_NAME = re.compile(rf"\b(?:{_TIME})\b")
_MEASURE_NAME = re.compile(
    rf"\b(?:{_TIME}|x|rank|age|price|cost|amount|income|salary|size|area|length|height|weight|depth|distance|value|score)\b"
)
_SERIAL = re.compile(r"(\D+)\d{3,}")
_OPAQUE = re.compile(r"[0-9a-f-]{16,}|[^@ ]+@[^@ ]+")  # hashes, UUIDs and e-mail addresses


def names_a_code(name: str) -> bool:
    words = in_words(name)
    return bool(_ID_NAME.fullmatch(words) or _POSTCODE_NAME.fullmatch(words))


def among_whole_numbers(cells: Cells, name: str, values: Floats) -> str | None:
    table, words = cells.table, in_words(name)
    if table.has_names and not _TIME_NAME.search(words) and values.min() >= 1e15 and _are_digits(cells, name):
        return "too many digits for a measurement"
    if len(values) < len(table) or _MEASURE_NAME.search(words):
        return None
    named = table.has_names and _COUNTER_NAME.fullmatch(words)
    # Measurements this close together would repeat. Gaps are allowed, since some rows may have been set aside.
    rows = len(values) * table.thinning
    dense = len(values) >= (50 if table.has_names else 200) and values.max() / 2 - values.min() / 2 < rows
    if not (named or dense) or len(np.unique(values)) < len(values):
        return None
    return COUNTS_ROWS if named or 0 <= values.min() <= 20 * table.thinning or (np.diff(values) > 0).all() else None


def _are_digits(cells: Cells, name: str) -> bool:
    column = cells.table.columns[name]
    if isinstance(column, Typed):
        return column.values.dtype.kind in "iu"
    return not any("." in text or "+" in text for text in cells.spellings(name).texts)


def among_levels(name: str, levels: Levels, rows: int) -> str | None:
    different, counts = len(levels.keys), levels.counts
    if _KIND_NAME.fullmatch(in_words(name)) and rows >= 5 * different:
        return None
    are_numbered = different >= _FEWEST_PEOPLE and all(any(map(str.isdigit, key)) for key in levels.keys[:FEW])
    are_people = are_numbered and _PERSON_NAME.fullmatch(in_words(name))
    if are_people or (_ID_NAME.fullmatch(in_words(name)) and (different > FEW or different == rows)):
        return "named as one"
    if (different > FEW and 2 * different > rows and counts[counts >= 5].sum() < 0.1 * rows) or different == rows >= 10:
        return "hardly any value repeats"
    if different > FEW and rows <= 100 * different and _look_issued(levels.keys):
        return "written as one"
    return None


def _look_issued(keys: list[str]) -> bool:
    """Serial numbers of one prefix and width, such as C0042, or opaque keys."""
    forms = {(serial[1], len(key)) if (serial := _SERIAL.fullmatch(key)) else None for key in keys}
    return (len(forms) == 1 and None not in forms) or all(map(_OPAQUE.fullmatch, keys))
