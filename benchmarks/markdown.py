"""Write measurements as Markdown."""

from collections.abc import Iterable, Sequence
from math import floor, log10

from benchmarks.rounds import Entrant, Race

MISSING = "-"
SECONDS, MICROSECONDS = 1.0, 1e-6


def number(value: float) -> str:
    """At least three significant digits, and no exponent."""
    return f"{value:,.{max(0, 2 - floor(log10(value)))}f}"


def timing(entrant: Entrant | None, unit: float) -> str:
    """The median, with the range if there was more than one round."""
    if entrant is None:
        return MISSING
    if entrant.failure:
        return "failed"
    middle, low, high = (number(time / unit) for time in (entrant.median, min(entrant.times), max(entrant.times)))
    return f"{middle} ({low}-{high})" if len(entrant.times) > 1 else middle


def ratio(numerator: Entrant | None, denominator: Entrant | None) -> str:
    if numerator is None or denominator is None or numerator.failure or denominator.failure:
        return MISSING
    return f"{numerator.median / denominator.median:.2f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def failures(races: Iterable[Race]) -> list[str]:
    return [
        f"- **Failed:** {entrant.name} on {race.job} (`{entrant.failure}`)"
        for race in races
        for entrant in race.entrants
        if entrant.failure
    ]


def against_fastest(race: Race, unit: float) -> list[str]:
    """The cells under `AGAINST_FASTEST`."""
    (ours,), peer = race.ours, race.fastest_peer
    return [timing(ours, unit), peer.name if peer else MISSING, timing(peer, unit), ratio(peer, ours)]


AGAINST_FASTEST = ["Ranvier", "Fastest peer", "Its time", "Speed-up"]


def every_peer(races: Sequence[Race], unit: float) -> str:
    """A row for each peer, and a column for each race."""
    columns = [{peer.name: peer for peer in race.peers} for race in races]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(timing(column.get(name), unit) for column in columns)] for name in names]
    return table(["Peer", *(race.job for race in races)], rows) if rows else ""
