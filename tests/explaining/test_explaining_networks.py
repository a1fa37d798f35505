import tracemalloc

import numpy as np
import pytest
from internals import override
from support import assert_close, classes, classifier, fit, normal, swish, unsettle

import ranvier as rv
from ranvier import layers as every
from ranvier.initializers import Normal
from ranvier.ragged import Sequences


class Leaky(rv.Cell):
    gates = ("state",)

    def step(self, x, h, hidden):
        return 0.5 * hidden + rv.ops.tanh(x[0] + h[0])


def ragged(*lengths, width=3):
    return [normal(length, width, seed=number) for number, length in enumerate(lengths)]


def ids(*shape):
    return np.random.default_rng(0).integers(7, size=shape)


# The layers that only estimators make are in the tests of those, and are named in OF_ESTIMATORS.
STACKS = {
    "flat": (
        [
            rv.Rescale(),
            rv.Dense(17),
            rv.BatchNorm(),
            rv.Activation(swish),
            rv.Dropout(0.5),
            rv.Residual([rv.Dense(17, "relu")]),
            rv.LayerNorm(),
            every.Latent(5),
        ],
        5,
        normal(67, 5),
    ),
    "pictures": (
        [
            rv.Augment(flip=True),
            rv.Conv2D(5, 3, "relu", padding="same"),
            rv.MaxPool2D(),
            rv.Residual([rv.Conv2D(5, 3, "relu", padding="same")]),
            rv.AvgPool2D(),
            rv.Flatten(),
        ],
        (11, 9, 3),
        normal(19, 11, 9, 3),
    ),
    "windows": (
        [rv.Conv1D(6, 3, "relu"), rv.MaxPool1D(), rv.AvgPool1D(), rv.RNN(5, sequences=True), rv.GlobalAvgPool()],
        (19, 2),
        normal(19, 19, 2),
    ),
    "ragged": (
        [rv.Bidirectional(rv.GRU(4, sequences=True)), rv.Recurrent(5, Leaky(), sequences=True), rv.GlobalMaxPool()],
        (None, 3),
        ragged(4, 0, 23, 1, 9),
    ),
    "ids": ([rv.Embedding(7, 6), rv.LSTM(9)], (8, 2), ids(19, 8, 2)),
}
OF_ESTIMATORS = {"Columns", "FocusedDense", "Average", "Trend", "Lookback"}


def built(name):
    stack, shape, x = STACKS[name]
    return unsettle(rv.Network([*stack, rv.Dense(3, init=Normal(1.0))], shape, "cross_entropy")), x


def sums(explanation):
    return np.array([np.sum(row, dtype=np.float64) for row in explanation.values])


@pytest.mark.parametrize("name", STACKS)
def test_attributions_add_up_to_the_change_in_output_row_by_row(name):
    network, x = built(name)
    found = rv.explain(network, x)
    chances = network.predict(x)
    np.testing.assert_array_equal(found.target, chances.argmax(axis=1))
    assert_close(found.output, chances.max(axis=1))
    if name != "ids":
        zeros = [0 * row for row in x] if name == "ragged" else 0 * x + network.weights.get("rescale_1.offset", 0)
        assert_close(found.base, network.predict(zeros)[np.arange(len(x)), found.target])
    assert [np.shape(row) for row in found.values] == [np.shape(row) for row in x]
    np.testing.assert_allclose(sums(found), found.output - found.base, rtol=0.01, atol=1e-6)
    np.testing.assert_allclose(found.residual, found.output - found.base - sums(found), atol=1e-12)


def test_those_stacks_hold_every_kind_of_layer():
    used = {type(layer).__name__ for name in STACKS for layer in built(name)[0].layers.values()}
    kinds = {name: getattr(every, name) for name in every.__all__}
    assert used | OF_ESTIMATORS == {name for name, kind in kinds.items() if every.Layer in kind.__mro__[1:]}


def by_differences(predict, x, baseline, steps):
    """The midpoint rule for one row, with nothing but predictions."""
    total, units = np.zeros(x.size), 0.01 * np.eye(x.size).reshape(-1, *x.shape)
    for place in (np.arange(steps) + 0.5) / steps:
        point = baseline + place * (x - baseline)
        total += (predict(point + units) - predict(point - units)) / 0.02 / steps
    return total.reshape(x.shape) * (x - baseline)


def test_each_value_is_that_of_the_midpoint_rule():
    network, x, baseline = unsettle(classifier()), normal(3, 5), normal(3, 5, seed=1)
    found = rv.explain(network, x, baseline=baseline, target=[2, 0, 1], steps=7)
    assert found.steps.tolist() == [7, 7, 7]
    for row, target in enumerate([2, 0, 1]):
        expected = by_differences(lambda x, at=target: network.predict(x)[:, at], x[row], baseline[row], 7)
        assert_close(found.values[row], expected, tolerance=2e-3)


def test_a_sequence_of_outputs_is_explained_at_its_last_step():
    network = rv.Network([rv.LSTM(5, sequences=True), rv.Dense(2)], (None, 3), "mse")
    x = ragged(2, 6, 4)
    found = rv.explain(network, x, target=1, baseline=0.5, steps=5)
    for row, steps in enumerate(x):
        expected = by_differences(lambda x: network.predict(x)[:, -1, 1], steps, 0 * steps + 0.5, 5)
        assert_close(found.values[row], expected, tolerance=2e-3)
    with pytest.raises(ValueError, match="Sequence 1 is empty"):
        rv.explain(network, ragged(2, 0))


def test_ids_that_share_a_step_each_get_their_own_vector():
    network, x = rv.Network([rv.Embedding(7, 6), rv.Dense(1)], 3, "mse"), ids(4, 3)
    table, slopes, _ = network.weights.values()
    assert_close(rv.explain(network, x).values, (table @ slopes)[x, 0])
    assert_close(rv.explain(network, x, baseline=[1, 2, 3]).values, ((table[x] - table[1:4]) @ slopes)[..., 0])


def test_rows_that_a_fixed_count_misses_are_refined():
    network, x = built("flat")
    fixed, refined = rv.explain(network, 30 * x, steps=32), rv.explain(network, 30 * x)
    misses = abs(fixed.residual) > 0.01 * abs(fixed.output - fixed.base)
    assert misses.any()
    assert (refined.steps[misses] > 32).all()
    assert (abs(refined.residual) <= 0.01 * abs(refined.output - refined.base)).all()


def test_a_row_is_explained_alike_in_any_company_and_on_any_threads():
    network, x = built("ragged")
    together = rv.explain(network, x)
    with override(threads=3):
        forced = rv.explain(network, x)
    windows = Sequences(np.concatenate(x), [23, 4], [4, 0])
    for row in range(len(x)):
        np.testing.assert_array_equal(forced.values[row], together.values[row])
    assert_close(rv.explain(network, windows).values[0], together.values[2])


def test_arrays_may_lie_in_any_order():
    network, x = built("pictures")
    colours = np.broadcast_to(x[:, :1, :1], x.shape)
    expected = rv.explain(network, x, baseline=colours.copy(), steps=3).values
    assert_close(rv.explain(network, np.asfortranarray(x), baseline=colours, steps=3).values, expected)


def test_an_axis_of_one_feature_may_be_left_out():
    line = rv.Network([rv.Dense(1)], 1, "mse")
    assert_close(rv.explain(line, [1, 2]).values, line.predict([1, 2]))
    found = rv.explain(rv.Network([rv.GlobalAvgPool()], (3, 6, 1), "mse"), np.ones((2, 3, 6)))
    assert found.values.shape == (2, 3, 6)
    assert found.reasons(1)[0] == ("top left", "", pytest.approx(1 / 9))


def test_memory_does_not_grow_with_the_steps():
    network, x = classifier(), normal(1000, 5)
    rv.explain(network, x[:2])
    tracemalloc.start()
    try:
        rv.explain(network, x, steps=2000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2000 * x.nbytes / 2


def test_groups_of_rows_give_the_same_bits_on_threads_of_their_own(monkeypatch):
    monkeypatch.setattr("ranvier.estimators.base.usable_cores", lambda: 3)
    network, x = classifier(), normal(700, 5)
    alone, shared = (rv.explain(network, x, n_jobs=jobs) for jobs in (1, 3))
    np.testing.assert_array_equal(shared.values, alone.values)
    assert_close(shared.values.sum(axis=1), network.predict(x).max(axis=1) - shared.base, 0.01)


def test_only_a_slow_explanation_tells_of_its_progress(monkeypatch, capsys):
    network, x = classifier(), normal(17000, 5)
    with monkeypatch.context() as patch:
        patch.setattr("ranvier.explaining.progress._QUIET_SECONDS", np.inf)
        rv.explain(network, x, steps=2)
        patch.setattr("ranvier.explaining.progress._QUIET_SECONDS", 0)
        rv.explain(network, x, steps=2, progress=False)
        assert not capsys.readouterr().err
        rv.explain(network, x, steps=2, n_jobs=1)
    lines = capsys.readouterr().err.splitlines()
    assert lines[2] == "Explained 0 of 17,000 rows; the next are at step 2 of 2."
    assert lines[-1].startswith("Explained 16,384 of 17,000 rows")


def test_a_jump_is_reported():
    with pytest.raises(ValueError, match="no slope to follow"):
        rv.explain(rv.Network([rv.Dense(1, "step")], 5, "mse"), normal(3, 5))
    network = rv.Network([rv.Activation(lambda x: x + (x > 1))], 1, "mse")
    with pytest.warns(rv.DataNote, match="1 row still miss"):
        found = rv.explain(network, [[0.5], [2]])
    assert_close(found.residual, np.array([0, 1]))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"target": 3}, ValueError, "no class or output 3. Choose the target from 0, 1, 2"),
        ({"target": [0, 1]}, ValueError, "one for each of 3 rows"),
        ({"baseline": np.zeros((2, 5))}, ValueError, "baseline has 2 rows"),
        ({"baseline": np.zeros(4)}, ValueError, "baseline has shape"),
        ({"baseline": np.nan}, ValueError, r"baseline\[0, 0\] is nan"),
        ({"steps": 0}, ValueError, "steps must be from 1"),
        ({"ahead": 2}, ValueError, "ahead is for a Forecaster"),
        ({"X": np.full((1, 5), np.inf)}, ValueError, r"x\[0, 0\] is inf"),
        ({"model": "model.rvn"}, TypeError, "not str"),
    ],
)
def test_bad_arguments_are_named(options, error, words):
    with pytest.raises(error, match=words):
        rv.explain(**{"model": classifier(), "X": normal(3, 5)} | options)


def test_shuffling_and_dependence_work_on_a_flat_network():
    network, (x, _) = classifier(), classes(300)
    fit(network, x, y := (x[:, 3] > 0) * 2, 20)
    found = rv.permutation_importance(network, x, y)
    assert next(iter(found.ranked())) == "3"
    assert found.score == network.evaluate(x, y).loss
    curve = rv.partial_dependence(network, x, 3, grid=[-2, 2])
    assert_close(curve.values[1], network.predict(np.where(np.arange(5) == 3, 2, x)).mean(axis=0))
    with pytest.raises(ValueError, match="flat rows"):
        rv.partial_dependence(*built("windows"), 0)
