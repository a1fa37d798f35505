"""Users' names and values, drawn as they were typed."""

from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import font_manager, rcParams

from ranvier.data.wording import printable

_PLACEHOLDERS = "Last Resort"  # matplotlib's font of boxes, which claims every character


def shortened(name: object, most: int = 36) -> str:
    """On one line. A long name loses its middle, since such names often differ only at one end."""
    text = printable(str(name)).replace("\n", " ").replace("\t", " ")
    return text if len(text) <= most else f"{text[: most // 2]}\N{HORIZONTAL ELLIPSIS}{text[1 - (most + 1) // 2 :]}"


def quoted(value: object, most: int = 24) -> str:
    """A blank, such as a line's end, is spelled as Python would."""
    return f"“{shortened(value, most)}”" if str(value).strip() else repr(str(value))


def subject(quantity: str, target: object) -> str:
    """Such as: probability of “yes”."""
    return quantity if target is None else f"{quantity} of {quoted(target)}"


def rounded(value: float, digits: int = 3) -> str:
    """To so many significant digits, with no exponent for an everyday size."""
    return f"{float(f'{value:.{digits}g}') + 0:,.10g}".replace("-", "\N{MINUS SIGN}")


def as_typed(*texts: str) -> dict[str, Any]:
    """Properties under which these are not read as mathematics, and have an installed font for each character."""
    families = [*rcParams["font.family"]]
    if lacking := {ord(each) for text in texts for each in text if not each.isascii()}:
        lacking -= _characters(font_manager.findfont(font_manager.FontProperties()))
    for font in _upright_fonts() if lacking else ():
        if not lacking.isdisjoint(_characters(font.fname)):
            families.append(font.name)
            if not (lacking := lacking - _characters(font.fname)):
                break
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def _upright_fonts() -> list[font_manager.FontEntry]:
    """Sans-serif ones first. matplotlib's list is cached, and may name files that have since been removed."""
    fonts = [
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and not font.name.startswith(_PLACEHOLDERS) and Path(font.fname).exists()
    ]
    return sorted(fonts, key=lambda font: ("Sans" not in font.name, font.weight not in (400, "normal"), font.name))


@cache
def _characters(path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(path).get_charmap())
