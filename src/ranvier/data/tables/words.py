"""Which spellings mean the same, and which mean nothing."""

import re
import unicodedata

_SPREADSHEET_ERRORS = {"#n/a", "#na", "#n/a n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
_FROM_PROGRAMS = {"nan", "-nan", "nat", "null", "(null)", "<na>", "\\n", "0000-00-00", "0000-00-00 00:00:00"}
_NO_ANSWER = {"no answer", "no data", "not applicable", "don't know", "prefer not to say", "prefer not to answer"}
ALWAYS_MISSING = frozenset({"", "?", ".", "n/a", "n.a", "n.a.", *_SPREADSHEET_ERRORS, *_FROM_PROGRAMS})
DASHES = frozenset({"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}"})
# Missing among numbers or dates, though each can be a real category.
OFTEN_MISSING = DASHES | {"na", "none", "nil", "unknown", "missing", "not available", "..", "...", *_NO_ANSWER}

_WITH_FRACTION = re.compile(r"(-?(?:0|[1-9]\d*))(?:\.|,(?!\d{3}$))(\d+)")


def folded(text: str) -> str:
    """Without differences of letter case, spacing, Unicode form or the curl of an apostrophe."""
    return " ".join(
        unicodedata.normalize("NFKC", text).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split()
    )


def level_key(text: str) -> str:
    """Equal for the spellings of one category: 'Red' and ' red.', or '1' and '1.0', but not '1' and '01'."""
    key = folded(text)
    if number := _WITH_FRACTION.fullmatch(key):
        return f"{number[1]}.{number[2]}".rstrip("0").removesuffix(".")
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def name_key(name: str) -> str:
    """Equal for 'MinTemp', 'min temp' and 'min_temp'."""
    return folded(name).replace(" ", "").replace("_", "")


def in_words(name: str) -> str:
    """'PassengerId' and 'passenger_id' both give 'passenger id'."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
