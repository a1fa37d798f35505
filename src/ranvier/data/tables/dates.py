"""One date, as people write it. Moments are microseconds since 1970, in UTC if they have a zone."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from ranvier.data.tables.numerals import CLOCK, seconds_on
from ranvier.data.tables.words import folded

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"

_LONGEST = 80
_CENTURY_TURNS_AT = 50  # '49 is 2049 and '50 is 1950, whatever today's date
_EPOCH, _EPOCH_IN_UTC = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ]\d\d:)")
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONE = rf"(?P<zone>{'|'.join(_ZONE_HOURS)})?(?:(?P<sign>[-+])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_STAMP = re.compile(rf"(?:{_WEEKDAY})?(?P<date>.+?)(?:(?:t|,? (?:at )?){CLOCK} ?{_ZONE})?")

_DAY, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<name>[a-z]{3,9})\.?"
_YEAR, _RECENT_YEAR, _GAP = r"(?P<year>\d{4}|\d\d)", r"(?P<year>(?:19|20)\d\d)", r"(?:[-/.]|[,.]? )"
_EITHER_ORDER = re.compile(
    rf"(?P<first>\d\d?)(?P<gap>[-/]|\. ?)(?P<second>\d\d?)(?P=gap){_YEAR}(?<!\.\d\.\d\d)"  # 1.2.10 is a version
)
_ONE_ORDER = [
    re.compile(form)
    for form in (
        r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        rf"{_RECENT_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\.0)?",
        rf"{_RECENT_YEAR}[-/m](?P<month>\d\d?)",
        rf"(?P<month>\d\d?)[-/]{_RECENT_YEAR}",
        rf"{_RECENT_YEAR}[- ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[- ]{_RECENT_YEAR}",
        rf"{_DAY}{_GAP}?(?:of )?{_NAME}{_GAP}?{_YEAR}",
        rf"{_NAME}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"(?P<year>\d{{4}}){_GAP}{_NAME}(?:{_GAP}{_DAY})?",
        rf"{_NAME}{_GAP}(?P<year>\d{{4}}|(?<=-)\d\d)",
    )
]


def microseconds(moment: datetime) -> float:
    return float((moment - (_EPOCH_IN_UTC if moment.tzinfo else _EPOCH)) // _MICROSECOND)


def read_moment(text: str, order: str) -> float | None:
    """None if it is no date with day and month in this order."""
    if _ISO.match(text):
        try:
            return microseconds(datetime.fromisoformat(text))
        except ValueError:
            pass
    stamp = _STAMP.fullmatch(folded(text)) if len(text) <= _LONGEST else None
    if stamp is None or (midnight := _midnight(stamp["date"], order)) is None:
        return None
    if stamp["hour"] is None:
        return midnight
    if int(stamp["hour"]) > 24:
        return None
    offset = int(stamp["zone_hours"] or 0) * 3600 + int(stamp["zone_minutes"] or 0) * 60
    ahead = _ZONE_HOURS[stamp["zone"] or "utc"] * 3600 + (-offset if stamp["sign"] == "-" else offset)
    return midnight + round(1e6 * (seconds_on(stamp) - ahead))


@lru_cache(maxsize=4096)
def _midnight(text: str, order: str) -> float | None:
    if either := _EITHER_ORDER.fullmatch(text):
        day, month = either.group("first", "second") if order == DAY_FIRST else either.group("second", "first")
        parts = {"year": either["year"], "month": month, "day": day}
    elif match := next(filter(None, (form.fullmatch(text) for form in _ONE_ORDER)), None):
        parts = match.groupdict("1")
    else:
        return None
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < _CENTURY_TURNS_AT else 1900
    if "name" in parts:
        month_number = _MONTHS.get(parts["name"], 0)
    else:
        month_number = 3 * int(parts["quarter"]) - 2 if "quarter" in parts else int(parts["month"])
    try:
        return microseconds(datetime(year, month_number, int(parts.get("day", 1))))
    except ValueError:
        return None
