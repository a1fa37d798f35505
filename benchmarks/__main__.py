"""Time Ranvier and its peers in interleaved rounds. Markdown goes to stdout, and progress to stderr."""

import argparse
import sys
from collections.abc import Collection, Iterable

from benchmarks import machine, markdown
from benchmarks.libraries import PREDICTORS, TRAINERS
from benchmarks.rounds import CONTENDER
from benchmarks.tables import TABLES
from benchmarks.workloads import WORKLOADS


def chosen(names: Iterable[str], wanted: Collection[str] | None) -> list[str]:
    return [name for name in names if not wanted or name in wanted]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"{', '.join(TABLES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="the first one screens the peers (default: 3)")
    for flag, names, text in [
        ("--workload", WORKLOADS, "only these: %(choices)s"),
        ("--peer", TRAINERS | PREDICTORS, "only these, beside Ranvier, which always runs: %(choices)s"),
    ]:
        parser.add_argument(flag, nargs="+", action="extend", choices=names, metavar="NAME", help=text)
    arguments = parser.parse_args()

    # Before Python 3.12, `choices` rejects an empty list of positional arguments.
    for name in arguments.tables:
        if name not in TABLES:
            parser.error(f"there is no table {name!r}; choose from {', '.join(TABLES)}")
    if arguments.rounds < 1:
        parser.error(f"--rounds must be at least 1, not {arguments.rounds}")
    asked = arguments.tables or TABLES
    arguments.tables = [name for name in asked if chosen(TABLES[name].workloads, arguments.workload)]
    if not arguments.tables:
        parser.error(f"no workload of {', '.join(asked)} is named {' or '.join(arguments.workload)}")
    return arguments


def main() -> int:
    """The exit status is 1 if any measurement failed."""
    arguments = parse_arguments()
    print(machine.describe())
    print(
        f"Median (range) of interleaved rounds: {arguments.rounds}. "
        f"A peer that took over {CONTENDER} times as long as the fastest in the first round ran only once."
    )
    failed = False
    for name in arguments.tables:
        table = TABLES[name]
        peers = chosen(table.peers, arguments.peer)
        workloads = chosen(table.workloads, arguments.workload)
        races = [race for workload in workloads for race in table.races(workload, peers)]
        print(f"Measuring {name}", file=sys.stderr)
        for race in races:
            race.run(arguments.rounds)
        failures = markdown.failures(races)
        failed |= bool(failures)
        blocks = [f"## {name.capitalize()}", table.caption, *table.layout(races), "\n".join(failures)]
        print("".join(f"\n{block}\n" for block in blocks if block), end="", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
