"""Several networks as one that averages them, and back."""

from collections.abc import Sequence

import numpy as np

from ranvier.layers import Average, Layer, Rescale
from ranvier.network import Network


def combine(members: Sequence[Network], factor: float = 1.0) -> Network:
    """The mean of the members' last layers' outputs is multiplied by `factor`."""
    first, stacks = members[0], [member.model.layers for member in members]
    network = Network([Average(stacks), Rescale()], first.input_shape, first.loss, "sgd")
    *_, scale = network.weights
    network.set_weights({scale: np.full(first.output_shape, factor)})
    refresh(network, members)
    return network


def refresh(network: Network, members: Sequence[Network]) -> None:
    arrays = [array for member in members for array in member.weights.values()]
    network.set_weights(dict(zip(network.weights, arrays, strict=False)))


def stacks_of(network: Network) -> Sequence[Sequence[Layer]]:
    average = next(iter(network.layers.values()))
    if not isinstance(average, Average):
        raise ValueError("its network is not an ensemble")
    return average.members


def check(network: Network, members: Sequence[Network]) -> None:
    """That a network from a file is an ensemble, and of these members if there are any."""
    stacks = stacks_of(network)
    shapes = [array.shape for member in members for array in member.weights.values()]
    expected = [array.shape for array in network.weights.values()][: len(shapes)]
    if members and (len(members) != len(stacks) or shapes != expected):
        raise ValueError("its members do not match its network")


def separate(network: Network, members: Sequence[Network]) -> None:
    """Give the members their weights back."""
    arrays = iter(network.weights.values())
    for member in members:
        member.set_weights(dict(zip(member.weights, arrays, strict=False)))
