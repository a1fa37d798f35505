"""The tables: who races on what, and how the results are laid out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks import markdown
from benchmarks.libraries import PACKED, RANVIER, THROUGH_JAX, TRAINERS
from benchmarks.markdown import MICROSECONDS, SECONDS
from benchmarks.processes import CAN_PIN, KEEP_MEMORY, measure, startup
from benchmarks.rounds import Entrant, Race
from benchmarks.workloads import CONVOLUTIONS, PREDICTED_IMAGES, RECURRENT, SHAPES, TRAINING, WORKLOADS

TRAINING_PEERS = [name for name in TRAINERS if name not in (RANVIER, PACKED)]
SHAPE_PEERS = ["torch", "jax", "jax-scan", "jax-unroll"]
CONVOLUTION_PEERS = ["torch", "torch-compile", "jax", "keras"]
JAX_WORKLOADS = [*TRAINING, "lenet", "convnet", "rnn", "gru", "lstm", "lstm-wide"]
MANY_ROWS = 10_000
FORCED_THREADS = (1, 2, 8)


@dataclass(frozen=True)
class Table:
    caption: str
    workloads: Collection[str]
    peers: Sequence[str]
    races: Callable[[str, Sequence[str]], list[Race]]  # from a workload and the peers that were chosen
    layout: Callable[[Sequence[Race]], list[str]]  # to blocks of Markdown


def step_races(workload: str, peers: Sequence[str]) -> list[Race]:
    entrants = []
    for peer in peers:
        step = partial(measure, "step", peer, workload, environment=KEEP_MEMORY)
        entrants.append(Entrant(peer, step))
        if CAN_PIN and WORKLOADS[workload].is_small:
            entrants.append(Entrant(f"{peer}, one core", partial(step, one_core=True)))
    return [Race(workload, [Entrant(RANVIER, partial(measure, "step", RANVIER, workload))], entrants)]


def recurrent_races(workload: str, peers: Sequence[str]) -> list[Race]:
    return step_races(workload, [peer for peer in peers if peer != PACKED or WORKLOADS[workload].mixed])


def jax_races(workload: str, peers: Sequence[str]) -> list[Race]:
    """On a CPU, XLA's convolutions are several times slower inside a scan, so those peers would only waste time."""
    step = partial(measure, "step", environment=KEEP_MEMORY)
    entrants = [
        Entrant(peer, partial(step, peer, workload)) for peer in peers if (peer == "jax") == (workload in CONVOLUTIONS)
    ]
    return [Race(workload, [Entrant(THROUGH_JAX, partial(step, THROUGH_JAX, workload))], entrants)]


def step_layout(races: Sequence[Race]) -> list[str]:
    rows = [[race.job, str(WORKLOADS[race.job]), *markdown.against_fastest(race, MICROSECONDS)] for race in races]
    header = ["Workload", "Network", *markdown.AGAINST_FASTEST]
    return [markdown.table(header, rows), markdown.every_peer(races, MICROSECONDS)]


def startup_races(workload: str, peers: Sequence[str]) -> list[Race]:
    ours = [
        Entrant(f"{RANVIER}, empty cache", partial(startup, RANVIER, workload)),
        Entrant(f"{RANVIER}, warm cache", partial(startup, RANVIER, workload, warm=True)),
    ]
    return [Race(workload, ours, [Entrant(peer, partial(startup, peer, workload)) for peer in peers])]


def startup_layout(races: Sequence[Race]) -> list[str]:
    (race,) = races
    fastest = race.fastest_peer
    rows = [
        [entrant.name, markdown.timing(entrant, SECONDS), markdown.ratio(entrant, fastest)]
        for entrant in [*race.ours, *race.peers]
    ]
    fraction = f"Fraction of the fastest peer's ({fastest.name if fastest else 'none'})"
    return [markdown.table(["Library", "Time", fraction], rows)]


def prediction_races(workload: str, peers: Sequence[str]) -> list[Race]:
    def entrant(name: str, library: str, rows: int, *options: str) -> Entrant:
        return Entrant(name, partial(measure, "predict", library, workload, f"--rows={rows}", *options))

    many = 4 * WORKLOADS[workload].batch if workload in PREDICTED_IMAGES else MANY_ROWS
    pools = {"one thread": "--threads=1", "all threads": "--threads=0"}
    return [
        Race(
            f"{workload}, {rows:,}-row call",
            [entrant(RANVIER, RANVIER, rows)],
            [entrant(f"{peer}, {pool}", peer, rows, option) for peer in peers for pool, option in pools.items()],
        )
        for rows in (1, many)
    ]


def prediction_layout(races: Sequence[Race]) -> list[str]:
    rows = [[race.job, *markdown.against_fastest(race, MICROSECONDS)] for race in races]
    return [markdown.table(["Prediction", *markdown.AGAINST_FASTEST], rows)]


def thread_races(workload: str, peers: Sequence[str]) -> list[Race]:
    step = partial(measure, "step", RANVIER, workload)
    forced = [Entrant(f"{count} forced", partial(step, f"--threads={count}")) for count in FORCED_THREADS]
    return [Race(workload, [*forced, Entrant("default", step)])]


def thread_layout(races: Sequence[Race]) -> list[str]:
    rows = []
    for race in races:
        _, two, eight, _ = race.ours
        timings = [markdown.timing(entrant, MICROSECONDS) for entrant in race.ours]
        rows.append([race.job, *timings, markdown.ratio(eight, two)])
    return [markdown.table(["Workload", *(entrant.name for entrant in races[0].ours), "8 to 2"], rows)]


TABLES = {
    "training": Table("Microseconds per training step.", TRAINING, TRAINING_PEERS, step_races, step_layout),
    "shapes": Table("Microseconds per training step, on other shapes.", SHAPES, SHAPE_PEERS, step_races, step_layout),
    "convolutions": Table(
        "Microseconds per training step, on images and sequences.",
        CONVOLUTIONS,
        CONVOLUTION_PEERS,
        step_races,
        step_layout,
    ),
    "recurrent": Table(
        "Microseconds per training step, on recurrent networks.",
        RECURRENT,
        [*SHAPE_PEERS, PACKED],
        recurrent_races,
        step_layout,
    ),
    "jax": Table(
        'Microseconds per training step with device="jax", against hand-written JAX.',
        JAX_WORKLOADS,
        ["jax", "jax-scan", "jax-unroll"],
        jax_races,
        step_layout,
    ),
    "startup": Table(
        "Seconds for a whole process to import, compile and train one epoch of `digits`, less making the data.",
        ["digits"],
        TRAINING_PEERS,
        startup_races,
        startup_layout,
    ),
    "prediction": Table(
        "Microseconds to predict with the `table` network.",
        ["table"],
        ["onnxruntime"],
        prediction_races,
        prediction_layout,
    ),
    "images": Table(
        "Microseconds to predict with convolutional networks.",
        PREDICTED_IMAGES,
        ["onnxruntime"],
        prediction_races,
        prediction_layout,
    ),
    "threads": Table("Ranvier's microseconds per step, by thread count.", TRAINING, [], thread_races, thread_layout),
}
