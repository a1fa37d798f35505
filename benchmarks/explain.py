"""Integrated gradients of 1,000 rows, against a batched PyTorch loop with the same weights and steps.

PyTorch runs at several batch sizes, with no gradients for its weights, and its best time counts. Both are warmed up.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

import ranvier as rv
from benchmarks import machine, markdown
from benchmarks.libraries import with_ranvier, with_torch
from benchmarks.rounds import Entrant, Race
from benchmarks.workloads import CONVOLUTIONS, RECURRENT, TRAINING, Workload

WORKLOADS = {name: (TRAINING | CONVOLUTIONS | RECURRENT)[name] for name in ("table", "mlp", "lenet", "convnet", "lstm")}
NAMES = ["ensemble", *WORKLOADS]
BATCH_SIZES = (256, 1000, 4000)
BATCH_SIZES_OF_MAPS = (32, 64, 256)  # larger ones leave the cache
GATES = ("input", "forget", "candidate", "output")


class Job(NamedTuple):
    title: str
    model: object
    x: np.ndarray
    net: nn.Module
    net_x: np.ndarray
    gathered: Callable[[np.ndarray], np.ndarray]  # PyTorch's attributions, by the columns of x


def twin(workload: Workload, network: rv.Network) -> nn.Module:
    """With the network's weights."""
    net, layers = with_torch.network(workload).requires_grad_(False), {}
    for name, values in network.weights.items():
        layer, _, part = name.partition(".")
        layers.setdefault(layer, {})[part] = torch.from_numpy(values)
    modules = [each for each in net.modules() if isinstance(each, nn.Linear | nn.Conv2d | nn.LSTM)]
    for module, own in zip(modules, layers.values(), strict=True):
        if isinstance(module, nn.LSTM):
            weight, recurrent, bias = (
                torch.cat([own[f"{gate}.{part}"] for gate in GATES], -1) for part in ("weight", "recurrent", "bias")
            )
            values = [weight.T, recurrent.T, bias, 0 * bias]
        else:
            values = [
                own["weight"].T if isinstance(module, nn.Linear) else own["weight"].permute(3, 2, 0, 1),
                own["bias"],
            ]
        for parameter, value in zip(module.parameters(), values, strict=True):
            parameter.copy_(value)
    return net.eval()


def with_pytorch(net: nn.Module, x: np.ndarray, steps: int, batch_size: int) -> np.ndarray:
    """From a baseline of zeros, for the first class. A batch that is larger than x takes several steps at once."""
    results, places = [], (torch.arange(steps) + 0.5) / steps
    for rows in torch.from_numpy(x).split(batch_size):
        total = torch.zeros_like(rows)
        for some in places.split(max(batch_size // len(x), 1)):
            points = (some.view(-1, *[1] * rows.ndim) * rows).requires_grad_()
            chances = net(points.flatten(0, 1)).softmax(1)[:, 0]
            (gradients,) = torch.autograd.grad(chances.sum(), points)
            total += gradients[0] if len(some) == 1 else gradients.sum(0)
        results.append(total * rows / steps)
    return torch.cat(results).numpy()


def timed(clock: Callable[[], float], call: Callable[[], object]) -> float:
    started = clock()
    call()
    return clock() - started


def of_network(name: str, rows: int) -> Job:
    workload = WORKLOADS[name]
    x = np.random.default_rng(0).standard_normal((rows, *workload.shape), np.float32)
    network = with_ranvier.network(workload)
    return Job(workload.description, network, x, twin(workload, network), x, lambda values: values)


def of_ensemble(rows: int) -> Job:
    """PyTorch is handed the expanded inputs, and runs the members as one wide network."""
    x = np.random.default_rng(0).standard_normal((max(rows, 5000), 20), np.float32)
    model = rv.TableClassifier(epochs=2).fit(x, (x[:, 0] * x[:, 1] + x[:, 2] > 0).astype(int))
    weights, members = model.network_.weights, range(1, model.ensemble + 1)

    def joined(name: str) -> torch.Tensor:
        return torch.stack([torch.from_numpy(weights[name.format(member)]) for member in members])

    first = (joined("focused_dense_{}.weight") * joined("focused_dense_{}.focus")[:, None]).flatten(0, 1)
    factor = torch.from_numpy(weights["rescale_1.scale"]) / len(members)
    net = nn.Sequential(nn.Linear(*first.T.shape), nn.ReLU(inplace=True), nn.Linear(len(first), 2))
    values = [first, joined("focused_dense_{}.bias").flatten(), (joined("dense_{}.weight").flatten(0, 1) * factor).T]
    values.append(joined("dense_{}.bias").sum(0) * factor)
    net.requires_grad_(False).load_state_dict(dict(zip(net.state_dict(), values, strict=True)))
    expanded = model.network_.activations(model.encoder_.transform(x[:rows]))["columns_1"]
    columns = weights["columns_1.source"][:, None] == np.arange(x.shape[1])
    title = f"TableClassifier of 20 columns: {len(members)} x {first.shape[1]}-{model.training_.hidden[0]}-2"
    return Job(title, model, x[:rows], net, expanded, lambda values: values @ columns)


def measure(name: str, arguments: argparse.Namespace) -> list[str]:
    job = of_ensemble(arguments.rows) if name == "ensemble" else of_network(name, arguments.rows)
    steps, clock = arguments.steps, time.process_time if arguments.one_thread else time.perf_counter
    ours = partial(rv.explain, job.model, target=0, steps=steps, n_jobs=1 if arguments.one_thread else None)
    expected = job.gathered(with_pytorch(job.net, job.net_x[:32], steps, 64))
    difference = abs(ours(job.x[:32]).values - expected).sum() / abs(expected).sum()
    theirs = partial(with_pytorch, job.net, job.net_x, steps)
    sizes = BATCH_SIZES if job.x.ndim == 2 else BATCH_SIZES_OF_MAPS
    peers = [Entrant(f"PyTorch, batch {size:,}", partial(timed, clock, partial(theirs, size))) for size in sizes]
    race = Race(name, [Entrant("Ranvier", partial(timed, clock, partial(ours, job.x)))], peers)
    race.run(arguments.rounds)
    return [job.title, *markdown.against_fastest(race, markdown.SECONDS), f"{difference:.0e}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.explain", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--rows", type=int, default=1000, help="(default: %(default)s)")
    parser.add_argument("--steps", type=int, default=32, help="(default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="(default: %(default)s)")
    parser.add_argument("--one-thread", action="store_true", help="and count processor time, for a busy machine")
    arguments = parser.parse_args()
    if arguments.one_thread:
        torch.set_num_threads(1)
    rows = [measure(name, arguments) for name in arguments.only]
    print(machine.describe(), end="\n\n")
    print(markdown.table(["Network", *markdown.AGAINST_FASTEST, "Relative difference"], rows))


if __name__ == "__main__":
    main()
