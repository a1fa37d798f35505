"""Finds the rows that a split must not part, and the column that puts rows in order of time."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier.data.rows import Indices
from ranvier.data.splits import ranks
from ranvier.data.tables import cells
from ranvier.data.tables.features import texts_in
from ranvier.data.tables.parsing import Cells
from ranvier.data.tables.roles import USED, ColumnDecision, Role
from ranvier.data.tables.table import Table, Text, Typed
from ranvier.data.tables.words import in_words

Keys = NDArray[np.float64]  # equal where cells mean the same, in the cells' order, and NaN where they are missing

_FEWEST_GROUPS, _LARGEST_SHARE = 5, 0.5
_PLACEHOLDER_SHARE = 0.25  # an identifier on more of the rows than this stands for "none"
_FEWEST_ENTITIES = 20
_HARDLY_VARIES, _VARIES_LESS = 0.4, 0.9  # the target's variance within an entity, over that between entities
_STANDARD_ERRORS = 4
_SAMPLED_ROWS, _PANEL_ROWS = 50_000, 3000
_FEWEST_CLASHES, _CLASH_SHARE = 20, 0.05
_SHORT = 30  # characters
_MIXER = np.uint64(0x9E3779B97F4A7C15)

_ABOUT_A_PERSON = re.compile(r"birth|born|(?<![a-z])(dob|bday)(?![a-z])|geburt|naissance|nacimiento")
_CLOCK = re.compile(r"(?:(?:.* )?(?:date|datetime|timestamp|time stamp)|(?:unix )?time|ts|epoch)(?: [mun]?s| sec)?")
_FEWEST_MOMENTS, _MOSTLY = 3, 0.9
_LIFETIMES = np.timedelta64(25 * 365, "D")


class Grouping(NamedTuple):
    groups: Indices
    reason: str  # the rows that belong together, such as "rows with the same 'customer'"
    column: str | None  # of those that say whose row each is, the one that joins the most
    causes: tuple[str | None, ...]  # all of those, and None for being a copy


def natural_groups(
    table: Table, decisions: Mapping[str, ColumnDecision], y: NDArray[Any], tolerated_copies: float = 0
) -> Grouping | None:
    """Rows about the same customer, patient or the like, and copies of one row: a model could memorise those.

    Copies count only if they are more than the tolerated share of the rows.
    """
    if len(table) <= _FEWEST_GROUPS:
        return None
    roles = {name: each.role for name, each in decisions.items() if each.role not in (Role.TEXT, Role.CONSTANT)}
    keys = {name: keys_of(table, name, decisions[name]) for name in roles}
    target = ranks(y.reshape(len(y), -1)[:, 0]).astype(np.float64)
    shuffle = np.random.default_rng(0).permutation(len(table))
    causes: dict[str | None, Keys] = {name: keys[name] for name in _entities(keys, roles, target, shuffle)}
    learned = [keys[name] for name, role in roles.items() if role in USED]
    copies: Keys | None
    if texts := [name for name, each in decisions.items() if each.role is Role.TEXT]:
        copies = _copied_texts(table, texts, learned)
    else:
        copies = _copies([target, *learned], shuffle) if learned else None
    if copies is not None and _repeats(copies) > tolerated_copies * len(table):
        causes[None] = copies
    return _merged(causes, len(table))


def named_groups(table: Table, name: str) -> Grouping:
    """Rows that have no value in the column stand alone."""
    return Grouping(_joined(np.arange(len(table)), _labels(table, name)), _reason(name), name, (name,))


def natural_time(table: Table, decisions: Mapping[str, ColumnDecision]) -> str | None:
    """The column that says when each row happened. Of several, it is the one that the rows follow most closely."""
    numbers = {name: in_words(name) for name, each in decisions.items() if each.role is Role.NUMBER}
    dates = [name for name, each in decisions.items() if each.role is Role.DATE]
    has_months = "month" in numbers.values()  # a lone year may be of manufacture
    clocks = [name for name, words in numbers.items() if _CLOCK.fullmatch(words) or (words == "year" and has_months)]
    return _most_orderly(table, decisions, dates) or _most_orderly(table, decisions, clocks)


def _most_orderly(table: Table, decisions: Mapping[str, ColumnDecision], names: list[str]) -> str | None:
    orderliness = {}
    for name in names:
        values = times(table, name, decisions[name])
        values = values[~np.isnan(values)]
        if _ABOUT_A_PERSON.search(name.lower()) or len(values) < _MOSTLY * len(table):
            continue
        if len(np.unique(values)) >= _FEWEST_MOMENTS:
            rises, falls = np.sum(values[1:] > values[:-1]), np.sum(values[1:] < values[:-1])
            share = max(rises, falls) / (rises + falls)
            # Dates in no order that span generations are of births or foundings, whatever they are called.
            if share >= _MOSTLY or (values.dtype.kind == "M" and np.ptp(values) < _LIFETIMES):
                orderliness[name] = round(share, 1)
    return max(orderliness, key=orderliness.__getitem__, default=None)


def times(table: Table, name: str, decision: ColumnDecision | None = None) -> NDArray[Any]:
    """As dates, or as numbers such as years."""
    if decision is not None and decision.role in (Role.DATE, Role.NUMBER):
        return (cells.moments if decision.role is Role.DATE else cells.numbers)(table, name, decision.style)
    return (cells.numbers if cells.holds_numbers(table, name) else cells.moments)(table, name)


def keys_of(table: Table, name: str, decision: ColumnDecision) -> Keys:
    role = decision.role
    if role is Role.NUMBER:
        return cells.numbers(table, name, decision.style)
    if role is Role.DATE:
        return (cells.moments(table, name, decision.style) - np.datetime64(0, "us")) / np.timedelta64(1, "us")
    if role is Role.IGNORE and cells.holds_numbers(table, name):
        with suppress(ValueError):  # a stray word does no harm in a column that is ignored
            return cells.numbers(table, name)
    return _labels(table, name)


def _labels(table: Table, name: str) -> Keys:
    """The shortcuts spare the work of spelling out every identifier."""
    column = table.columns[name]
    if isinstance(column, Text) and not _repeats(column.codes):
        return column.codes.astype(np.float64)
    if isinstance(column, Typed) and column.absent is None and column.values.dtype.kind in "iu":
        return ranks(column.values).astype(np.float64)
    codes, _ = cells.categories(table, name)
    return np.where(codes < 0, np.nan, codes)


def _entities(keys: Mapping[str, Keys], roles: Mapping[str, Role], target: Keys, shuffle: Indices) -> list[str]:
    """The columns whose values each stand for one thing that has several rows.

    A customer's income marks the customer almost as well as a name does. So besides the identifiers, only the finest
    column counts, and only if no identifier settles its value.
    """
    # If a third of the rows repeat a value, a hundred do among these few, which spares sorting most measurements.
    few = shuffle[: 20 * math.isqrt(len(shuffle))]
    is_idle = {name: roles[name] is Role.NUMBER and _repeats(values[few]) < 5 for name, values in keys.items()}
    repeats = {name: 0 if is_idle[name] else _repeats(values) for name, values in keys.items()}
    levels = {name: int(np.count_nonzero(~np.isnan(values))) - repeats[name] for name, values in keys.items()}
    identifiers = [name for name, role in roles.items() if role is Role.IDENTIFIER and repeats[name]]
    for name in sorted(keys, key=lambda name: -levels[name]):
        if roles[name] in (Role.IDENTIFIER, Role.DATE) or 3 * repeats[name] < len(target):
            continue
        others = ((other, roles[each] is Role.DATE) for each, other in keys.items() if each != name)
        is_many = _is_many(levels[name], levels[name] + repeats[name])
        if is_many and _is_memorable(keys[name], target, others, shuffle[:_SAMPLED_ROWS]):
            # An identifier that hardly repeats settles every column, and groups next to nothing.
            lasting = [each for each in identifiers if 3 * repeats[each] >= len(target)]
            if not any(_repeats(fingerprints([keys[each], keys[name]])) >= repeats[each] for each in lasting):
                return [*identifiers, name]
    return identifiers


def _is_many(levels: int, rows: int) -> bool:
    """An ordinary category has far more rows in each level than it has levels."""
    return levels >= _FEWEST_ENTITIES and 2 * levels**2 >= rows


def _is_memorable(values: Keys, target: Keys, others: Iterable[tuple[Keys, bool]], shuffle: Indices) -> bool:
    """Whether rows with one value share a target that the next value's rows do not, as they would for a measurement."""
    present = shuffle[~np.isnan(values[shuffle])]
    levels = ranks(values[present])
    places = np.argsort(levels.astype(np.min_scalar_type(levels.max(initial=0))), kind="stable")
    rows, levels = present[places], levels[places]
    y, sizes, paired = target[rows], np.bincount(levels), levels[1:] == levels[:-1]
    if not paired.any():
        return False
    within, between = (np.diff(y)[paired] ** 2).mean(), (y - target[present]) ** 2
    doubt = _STANDARD_ERRORS * between.std() / np.sqrt(paired.sum())
    if within >= min(_VARIES_LESS * between.mean(), between.mean() - doubt):
        return False
    following = (levels + 1) % len(sizes)
    neighbours = y[np.cumsum(sizes)[following] - 1 - np.arange(len(y)) % sizes[following]]
    is_arbitrary = ((y - neighbours) ** 2).mean() > (within + between.mean()) / 2
    if is_arbitrary and within < _HARDLY_VARIES * between.mean():
        return True
    periods = (other[rows[:_PANEL_ROWS]] for other, is_date in others if is_date or is_arbitrary)
    return any(_is_panel_key(levels[:_PANEL_ROWS], each) for each in periods)


def _is_panel_key(entities: Indices, periods: Keys) -> bool:
    """Whether each entity has one row for each period, where chance would often give it two."""
    numbers = ranks(periods)
    pairs = entities * len(numbers)
    by_chance = _repeats(pairs + np.random.default_rng(0).permutation(numbers))
    return by_chance >= _FEWEST_CLASHES and _repeats(pairs + numbers) <= _CLASH_SHARE * by_chance


def _copies(columns: list[Keys], shuffle: Indices) -> Keys | None:
    """A key for each different row, unless a table this coarse would have about as many copies by coincidence."""
    rows = fingerprints(columns)
    if not (copies := _repeats(rows)):
        return None
    shifts = np.random.default_rng(0).integers(len(rows), size=len(columns))
    unrelated = fingerprints(np.roll(column[shuffle], shift) for column, shift in zip(columns, shifts, strict=True))
    return ranks(rows).astype(np.float64) if copies > 2 * _repeats(unrelated) else None


def _copied_texts(table: Table, names: list[str], others: list[Keys]) -> Keys:
    """A key for each row's texts. Two people might write the same short one, so then the other inputs count too."""
    numbers: dict[tuple[object, ...], int] = {}
    rows = zip(*(texts_in(Cells(table), name) for name in names), strict=True)
    keys = np.full(len(table), np.nan)
    for number, (row, rest) in enumerate(zip(rows, np.broadcast_to(fingerprints(others), len(table)), strict=True)):
        if length := sum(map(len, row)):
            keys[number] = numbers.setdefault(row if length > _SHORT else (*row, rest), len(numbers))
    return keys


def fingerprints(columns: Iterable[Keys]) -> NDArray[np.uint64]:
    mixed = np.zeros(1, np.uint64)
    for column in columns:
        mixed = (mixed ^ np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)) * _MIXER  # -0.0 is 0.0
        mixed ^= mixed >> np.uint64(32)
    return mixed


def _repeats(values: NDArray[Any]) -> int:
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _merged(causes: Mapping[str | None, Keys], rows: int) -> Grouping | None:
    """Each cause in turn joins groups further, unless that would leave too few to split."""
    groups = np.arange(rows)
    joins: dict[str | None, int] = {}
    for name, keys in causes.items():
        levels = ranks(keys)
        joined = _joined(groups, np.where(np.bincount(levels)[levels] > _PLACEHOLDER_SHARE * rows, np.nan, keys))
        sizes = np.bincount(joined)
        if _FEWEST_GROUPS <= len(sizes) <= groups.max() and sizes.max() <= _LARGEST_SHARE * rows:
            groups, joins[name] = joined, groups.max() + 1 - len(sizes)
    column = max((name for name in joins if name is not None), key=joins.__getitem__, default=None)
    return Grouping(groups, " and ".join(map(_reason, joins)), column, tuple(joins)) if joins else None


def _reason(name: str | None) -> str:
    return "duplicate rows" if name is None else f"rows with the same {name!r}"


def _joined(groups: Indices, keys: Keys) -> Indices:
    """Unite the groups that share a key. They stay numbered in the order of their first rows."""
    from scipy.sparse import coo_array, csgraph

    rows = np.argsort(keys)
    same = np.flatnonzero(keys[rows[1:]] == keys[rows[:-1]])
    links = (groups[rows[same]].astype(np.int32), groups[rows[same + 1]].astype(np.int32))
    graph = coo_array((np.ones(len(same), bool), links), shape=(groups.max() + 1,) * 2)
    components: Indices = csgraph.connected_components(graph, directed=False)[1].astype(np.intp)
    return components[groups]
