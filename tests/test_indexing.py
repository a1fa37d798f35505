"""The layers that take, put, look up and scatter by index, against JAX."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from internals import override, record_thread_counts
from support import assert_close, assert_same_bits, fit, normal, unsettle

import ranvier as rv
from ranvier.layers import Average, Columns, FocusedDense

NUMBERS, IDS, LEVELS = 3, 2, 11
FIXED = ("source", "kind", "offset", "scale", "mean", "gain", "id_source", "first_entry", "place")


def table(rows):
    """Numbers with gaps, then ids."""
    generator = np.random.default_rng(rows)
    numbers = np.where(generator.random((rows, NUMBERS)) < 0.2, np.nan, normal(rows, NUMBERS).round(1))
    return np.float32(np.hstack([numbers, generator.integers(LEVELS, size=(rows, IDS))])), normal(rows, 2)


def coded(width, embedding_width, members=1, units=21):
    """Sources and places repeat, so gradients must add up."""
    stack = [Columns(width, IDS, IDS * LEVELS, embedding_width), FocusedDense(units, "tanh"), rv.Dense(2)]
    network = rv.Network([Average([stack] * members)] if members > 1 else stack, NUMBERS + IDS, "mse", rv.Adam(0.01))
    generator = np.random.default_rng(width)
    for prefix in [name.removesuffix("source") for name in unsettle(network).weights if name.endswith(".source")]:
        kind = np.arange(width) % 4
        fixed = {
            "source": np.where(kind == 2, NUMBERS, generator.integers(NUMBERS, size=width)),
            "kind": kind,
            "offset": np.where(kind == 2, generator.integers(LEVELS, size=width), generator.normal(size=width)),
            "scale": generator.uniform(0.5, 2, width),
            "gain": generator.uniform(0.5, 1.5, width),
            "id_source": NUMBERS + np.arange(IDS),
            "first_entry": LEVELS * np.arange(IDS),
            "place": generator.integers(width, size=embedding_width),
        }
        network.set_weights({prefix + name: values for name, values in fixed.items()})
    return network


def member_output(columns, focused, dense, x):
    source, id_source, first_entry, place = (columns[name].astype(int) for name in ("source", *FIXED[-3:]))
    values = x[:, source]
    gaps = jnp.isnan(values)
    z = (jnp.where(gaps, 0, values) - columns["offset"]) * columns["scale"]
    kinds = [columns["kind"] == kind for kind in range(4)]
    codes = jnp.select(kinds, [z / jnp.sqrt(1 + (z / 3) ** 2), z.clip(0, 1), z == 0, gaps])
    inputs = jnp.where(gaps & (columns["kind"] < 2), 0, (codes - columns["mean"]) * columns["gain"])
    inputs = inputs.at[:, place].add(columns["embedding"][x[:, id_source].astype(int) + first_entry].sum(axis=1))
    return jnp.tanh(inputs * focused["focus"] @ focused["weight"].T + focused["bias"]) @ dense["weight"] + dense["bias"]


@jax.jit
def reference(layers, x, y):
    """Outputs and gradients. `layers` holds the weights of each member's three layers in turn."""

    def output(layers):
        starts = range(0, len(layers), 3)
        return sum(member_output(*layers[start : start + 3], x) for start in starts) / len(starts)

    return output(layers), jax.grad(lambda layers: jnp.mean((output(layers) - y) ** 2))(layers)


@cache
def case(width, embedding_width, rows, members):
    network, (x, y), layers = coded(width, embedding_width, members), table(rows), {}
    for name, values in network.weights.items():
        layer, key = name.rsplit(".", 1)
        layers.setdefault(layer, {})[key] = values
    outputs, slopes = reference(list(layers.values()), x, y)
    gradients = {
        f"{layer}.{key}": np.asarray(values) * (key not in FIXED)
        for layer, each in zip(layers, slopes, strict=True)
        for key, values in each.items()
    }
    return network, x, y, np.asarray(outputs), gradients


@pytest.mark.parametrize(
    ("width", "embedding_width", "rows", "members"),
    [(5, 5, 17, 1), (17, 5, 1, 1), (7, 33, 7, 3), (70, 67, 129, 1), (17, 5, 600, 1)],
)
def test_columns_and_their_average_match_jax(width, embedding_width, rows, members, lanes):
    network, x, y, outputs, gradients = case(width, embedding_width, rows, members)
    assert_close(network.predict(x), outputs)
    assert_close(network.gradients(x, y), gradients, 1e-4)


@cache
def trained(threads, width, units, batch_size):
    network = coded(width, 5, units=units)
    with override(threads=threads):
        fit(network, *table(1300), 3, batch_size)
    return network.weights


@pytest.mark.parametrize("threads", [2, 3, 8])
@pytest.mark.parametrize("sizes", [(17, 21, 600), (300, 190, 33), (40, 70, 129)])
def test_any_number_of_threads_gives_the_same_bits(threads, sizes, monkeypatch):
    counts = record_thread_counts(monkeypatch)
    assert_same_bits(trained(threads, *sizes), trained(1, *sizes))
    assert threads in counts()


@pytest.mark.parametrize(
    ("wild", "tame"), [(-1, 0), (-np.inf, 0), (np.nan, 0), (1000, 21), (2.0**63, 21), (np.inf, 21)]
)
def test_an_id_out_of_range_counts_as_the_nearest_entry(wild, tame):
    network, (x, y) = coded(17, 5), table(600)
    network.set_weights({"columns_1.first_entry": [0, 0]})
    results = []
    for value in (wild, tame):
        x[::2, -1] = value
        results.append(network.gradients(x, y) | {"outputs": network.predict(x)})
    assert_same_bits(*results)


@pytest.mark.parametrize(("name", "last"), [("source", 4), ("id_source", 4), ("first_entry", 21), ("place", 16)])
def test_a_stored_index_out_of_range_counts_as_the_nearest_place(name, last):
    network, (x, y), name, results = coded(17, 5), table(600), f"columns_1.{name}", []
    for ends in ([-3e38, 3e38], [-LEVELS, last]):
        network.set_weights({name: np.resize(ends, network.weights[name].shape)})
        results.append(network.gradients(x, y) | {"outputs": network.predict(x)})
    assert_same_bits(*results)
