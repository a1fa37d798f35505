"""One number, as people write it."""

import re

from ranvier.data.tables.words import folded

BOOLEANS = {"true": 1.0, "false": 0.0}
CLOCK = r"(?P<hour>\d{1,4}):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)?"
BOUND = re.compile(r"[<>≤≥]=? ?(.*\d)|(.*\d) ?(?:\+|plus|(?:or )?(?:more|less))")

_LONGEST = 400  # characters: more than any float64 written out in full
_PLAIN_FRACTION = re.compile(r"-?\d+[.,](?:\d\d?|\d{4,})")
_WHOLE_DOLLARS = re.compile(r"\W*[$£]\W*[1-9]\d{0,2},\d{3}\W*")  # where these signs lead, commas are for thousands
_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"})
_CURRENCY = r"(?:(?:us|[acr]|au|ca|nz|hk)?\$|[€£¥₹₩₽₺₪₫฿₱₦]|usd|eur|gbp|chf|jpy|cad|aud|inr)"
_DURATION = re.compile(rf"(?:(?P<days>-?\d{{1,6}}) days?,? \+?)?(?P<minus>-)?{CLOCK}")


def _numeral(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{thousands} '])(?:\d{{3}}(?P=gap))*\d{{3}}"
    lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}" if thousands == "," else "(?!)"
    return re.compile(
        rf"(?P<sign>[-+])? ?(?:{_CURRENCY} ?(?P<inner_sign>[-+])?)?(?P<bracket>\()?(?:{_CURRENCY} ?)?"
        rf"(?=[{decimal}]?\d)(?P<whole>{grouped}|{lakhs}|\d*)(?:[{decimal}](?P<fraction>\d*))?"
        rf"(?:e(?P<exponent>[-+]?\d{{1,4}}))? ?(?:(?P<percent>%)|{_CURRENCY})?(?(bracket)\)|(?P<last_sign>-)?)"
    )


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}


def read_number(text: str, decimal: str) -> float | None:
    """None if it is no number with this decimal mark. Percentages are fractions, and times are seconds."""
    if "_" not in text and (decimal == "." or "." not in text):
        try:
            return float(text.replace(decimal, "."))
        except ValueError:
            pass
    if len(text) > _LONGEST or _PLAIN_FRACTION.fullmatch(text):  # the fraction has the other mark, or float() took it
        return None
    if decimal == "," and _WHOLE_DOLLARS.fullmatch(text):
        return None
    text = folded(text).translate(_SIGNS)
    if bound := BOUND.fullmatch(text):
        text = bound[1] or bound[2]
    if parts := _NUMERALS[decimal].fullmatch(text):
        exponent = int(parts["exponent"] or 0) - (2 if parts["percent"] else 0)
        size = float(f"{''.join(filter(str.isdecimal, parts['whole']))}.{parts['fraction'] or 0}e{exponent}")
        return -size if parts["bracket"] or "-" in parts.group("sign", "inner_sign", "last_sign") else size
    if parts := _DURATION.fullmatch(text):
        return int(parts["days"] or 0) * 86_400 + seconds_on(parts) * (-1 if parts["minus"] else 1)
    return BOOLEANS.get(text)


def seconds_on(clock: re.Match[str]) -> float:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" or hour > 12 else 0)
    return hour * 3600 + int(clock["minute"]) * 60 + float((clock["second"] or "0").replace(",", "."))
