"""The time that --report adds to a command: python -m benchmarks.report DATA

DATA has the files that the jobs name, with ants_bees.tar.gz for the photos. Each run is a fresh process with an empty
code cache, so the time includes importing matplotlib and compiling the explanations. Training is kept short, since the
report's work does not depend on it.
"""

import argparse
import contextlib
import io
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import markdown
from benchmarks.processes import measure
from benchmarks.rounds import Entrant

JOBS = {
    "table": "{data}/california_housing.csv.gz --target median_house_value --epochs 2",
    "large table": "{data}/weatherAUS.csv.gz --target RainTomorrow --drop RISK_MM --epochs 1",
    "26 classes": "{data}/letter_recognition.csv --target letter --epochs 2",
    "text": "{data}/imdb_train.csv.gz --target label --epochs 1",
    "forecast": "{data}/ETTh1.csv.gz --target OT --horizon 24 --epochs 1",
    "pictures": "{data}/mnist --epochs 1",
    "photos on resnet18": "{unpacked}/ants_bees --from resnet18",
    "sounds": "{unpacked}/spoken_digits --epochs 2",
    "plain text": "{data}/names.txt --epochs 1",
    "autoencoder": "{data}/mnist --autoencoder --epochs 1",
}


def seconds_to_report(arguments: list[str]) -> float:
    from ranvier.cli import main
    from ranvier.cli.reporting import Reporter

    write, times = Reporter.write, []

    def timed(*given: object) -> None:
        start = time.perf_counter()
        write(*given)
        times.append(time.perf_counter() - start)

    Reporter.write = timed
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
        main(["train", *arguments])
    return times[0]


def in_a_fresh_process(arguments: list[str], page: Path) -> float:
    with tempfile.TemporaryDirectory() as cache:
        line = ["--one", *arguments, "--report", str(page)]
        return measure(*line, module="benchmarks.report", environment={"RANVIER_CACHE_DIR": cache})


def race(data: Path, names: list[str], rounds: int, pages: Path | None) -> str:
    with tempfile.TemporaryDirectory() as unpacked:
        for name in ("ants_bees", "spoken_digits"):
            shutil.unpack_archive(data / f"{name}.tar.gz", unpacked, filter="data")
        entrants = []
        for name in names:
            arguments = [word.format(data=data.resolve(), unpacked=unpacked) for word in JOBS[name].split()]
            page = (pages or Path(unpacked)).resolve() / f"{name.replace(' ', '-')}.html"
            entrants.append(Entrant(name, partial(in_a_fresh_process, arguments, page)))
        for _ in range(rounds):
            for entrant in entrants:
                entrant.run("report")
    rows = [[each.name, markdown.timing(each, markdown.SECONDS)] for each in entrants]
    return markdown.table(["Report on", "Seconds added"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(seconds_to_report(sys.argv[2:]))
    else:
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("data", type=Path)
        parser.add_argument("--job", choices=JOBS, action="append")
        parser.add_argument("--rounds", type=int, default=1)
        parser.add_argument("--pages", type=Path, help="a folder to keep the pages in")
        given = parser.parse_args()
        print(race(given.data, given.job or [*JOBS], given.rounds, given.pages))
