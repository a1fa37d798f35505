"""Sequences of mixed lengths: the other layers on them, the forms that they may take, and bad input."""

import tracemalloc
from copy import copy

import numpy as np
import pandas as pd
import pytest
from internals import override
from numpy.lib.stride_tricks import sliding_window_view
from sequence_cases import AMOUNTS_AT_EACH_STEP, EVERY_CELL, Case, steps_of
from support import assert_close, assert_same_bits, fit, normal, unchanged

import ranvier as rv

WITHOUT_RECURRENCE = Case(
    (None, 5),
    [
        rv.Rescale(),
        rv.Conv1D(17, 4, padding="same", bias=False),
        rv.BatchNorm(decay=0.8),
        rv.Residual([rv.LayerNorm(), rv.Dense(33, "tanh"), rv.Conv1D(17, 3, padding="same")]),
        rv.Residual([rv.GlobalMaxPool()], [rv.Activation("sigmoid"), rv.GlobalAvgPool()]),
        rv.Dense(3),
    ],
    vectors="avx512",
)


def test_other_layers_match_jax_on_mixed_lengths():
    WITHOUT_RECURRENCE.check("predict", "input_gradients")
    WITHOUT_RECURRENCE.check_training()


def test_dropout_draws_afresh_at_each_step():
    """Half of a long run of ones is doubled and half is dropped, so its mean stays near 1."""
    network = rv.Network([rv.Dropout(0.5), rv.GlobalAvgPool(), rv.Dense(1)], (None, 1), "mse", rv.SGD(1e-12))
    network.set_weights({"dense_1.weight": [[1]]})
    lengths = np.tile([10, 40], 1000)
    history = fit(network, rv.Sequences(np.ones(lengths.sum()), lengths), np.ones(len(lengths)), 1)
    assert history[-1].loss == pytest.approx(np.mean(1 / lengths), rel=0.15)


@pytest.mark.parametrize("case", [EVERY_CELL, AMOUNTS_AT_EACH_STEP, WITHOUT_RECURRENCE], ids=["last", "each", "pooled"])
def test_a_prediction_depends_on_no_other_row(case):
    rows = np.random.default_rng(0).integers(case.rows, size=700)
    with override(vectors=case.vectors):
        alone = [case.network.predict([row])[0] for row in case.x]
        for threads in (1, 2, 3, 8):
            with override(vectors=case.vectors, threads=threads):
                together = case.network.predict(case.x[rows])
            assert [row.tobytes() for row in together] == [alone[row].tobytes() for row in rows]


def test_a_prediction_is_the_same_beside_a_far_longer_row():
    network, rows = AMOUNTS_AT_EACH_STEP.network, list(AMOUNTS_AT_EACH_STEP.x)
    beside = network.predict([1e30 * normal(200, 1), *rows])[1:]
    np.testing.assert_array_equal(steps_of(beside), steps_of(network.predict(rows)))


def test_training_does_not_depend_on_what_lies_between_the_sequences():
    network = copy(EVERY_CELL.network)
    with override(vectors=EVERY_CELL.vectors):
        fit(network, list(EVERY_CELL.x), EVERY_CELL.y, 3, 19, shuffle=False)
    assert_same_bits(network.weights, EVERY_CELL.trained(1).weights)


def test_a_rows_input_gradient_is_that_of_its_own_loss():
    case = Case((None, 2), [rv.GRU(1, sequences=True)], rows=5)
    case.check("input_gradients")


def test_arrays_lists_and_sequences_give_the_same_predictions():
    network, x = AMOUNTS_AT_EACH_STEP.network, normal(4, 6, 1)
    expected = network.predict(x)
    assert expected.shape == (4, 6, 5)
    np.testing.assert_array_equal(network.predict(x[..., 0]), expected)
    np.testing.assert_array_equal(network.predict(x[::-1]), expected[::-1])
    for given in (list(x), [row[:, 0] for row in x], rv.Sequences(x.ravel(), [6] * 4)):
        np.testing.assert_array_equal(list(network.predict(given)), expected)


def test_a_column_of_sequences_is_read_in_order_like_a_list():
    network, rows = AMOUNTS_AT_EACH_STEP.network, list(AMOUNTS_AT_EACH_STEP.x)
    column = pd.Series(rows, index=range(len(rows))[::-1])
    for given in (column, column.to_numpy()):
        np.testing.assert_array_equal(steps_of(network.predict(given)), steps_of(network.predict(rows)))


def test_a_sequence_that_is_empty_leaves_the_state_at_zero():
    bias = np.exp(EVERY_CELL.network.weights["dense_1.bias"])
    assert_close(EVERY_CELL.network.predict([np.empty((0, 3), np.float32), []]), np.tile(bias / bias.sum(), (2, 1)))


def test_sequences_are_indexed_like_a_list_and_share_their_values():
    values = np.arange(6)
    sequences = rv.Sequences(values, [2, 0, 4, 1], [4, 6, 0, 1])
    assert [row.tolist() for row in sequences] == [[4, 5], [], [0, 1, 2, 3], [1]]
    assert [row.tolist() for row in sequences[[3, 0]]] == [[1], [4, 5]]
    assert (len(sequences[1:]), sequences[-1].tolist()) == (3, [1])
    assert sequences[::2].values is values


@pytest.mark.parametrize("form", ["sequences", "view"])
def test_sliding_windows_are_not_copied(form):
    series, count, length = normal(2059, 3), 2000, 60
    view = sliding_window_view(series, length, axis=0).swapaxes(1, 2)
    windows = view if form == "view" else rv.Sequences(series, np.full(count, length), np.arange(count))
    network, labels = copy(EVERY_CELL.network), np.arange(count) % 3
    with override(vectors=EVERY_CELL.vectors):
        fit(network, windows[:19], labels[:19], 1, 19)
        network.predict(windows[:19])
        tracemalloc.start()
        fit(network, windows, labels, 1, 19)
        predictions = network.predict(windows)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        np.testing.assert_array_equal(predictions, network.predict(view.copy()))
    assert peak < view.nbytes / 2


@pytest.mark.parametrize(
    ("lengths", "starts", "message"),
    [
        ([2, 3], None, "add up to 5, but values has 6"),
        ([7, -1], None, r"lengths\[1\] is -1"),
        ([2.5, 3.5], None, "lengths must be a list of whole numbers"),
        ([2, 3], [0], "1 starts, but 2 lengths"),
        ([2, 3], [0, 4], "Sequence 1 ends past"),
        ([2, 3], [0, -3], r"starts\[1\] is -3"),
        ([2**63 - 1], [1], "Sequence 0 ends past"),
    ],
)
def test_sequences_outside_their_values_are_refused(lengths, starts, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rv.Sequences(np.zeros(6), lengths, starts)


def test_lengths_cannot_change_after_they_are_checked():
    lengths = np.array([2, 4])
    sequences = rv.Sequences(np.zeros(6), lengths)
    lengths[1] = 10**9
    assert sequences.lengths.tolist() == [2, 4]
    with pytest.raises(ValueError, match="read-only"):
        sequences.lengths[1] = 10**9


@pytest.mark.parametrize(
    ("case", "x", "y", "message"),
    [
        (EVERY_CELL, [], [], "x has no rows"),
        (EVERY_CELL, [normal(4, 2)], [0], r"2 features at each step.*\(rows, steps, 3\)"),
        (EVERY_CELL, [normal(4, 3), normal(3, 4)], [0, 1], r"x\[1\] has shape \(3, 4\)"),
        (EVERY_CELL, normal(4, 3), [0], r"single sequence, pass \[x\]"),
        (EVERY_CELL, [normal(4, 3), [["a", "b", "c"]]], [0, 1], r"x\[1\] must be an array of real numbers"),
        (
            EVERY_CELL,
            [normal(4, 3)] * 18 + [np.float32([[0, 0, 0], [0, 0, np.nan]])],
            [0] * 19,
            r"x\[18\]\[1, 2\] is nan",
        ),
        (EVERY_CELL, [normal(4, 3)], [0, 1], "but x has 1 rows"),
        (AMOUNTS_AT_EACH_STEP, [normal(4), normal(2)], [normal(4, 5), normal(3, 5)], r"y\[1\] has 3 steps.* has 2"),
        (AMOUNTS_AT_EACH_STEP, [normal(4), normal(2)], normal(2, 5), "needs a target at each step"),
        (AMOUNTS_AT_EACH_STEP, [normal(4), normal(2)], [0.5, 1.5], "needs a target at each step"),
        (AMOUNTS_AT_EACH_STEP, [normal(0)], [normal(0, 5)], "Every sequence in x is empty"),
    ],
)
def test_bad_data_is_named_and_changes_nothing(case, x, y, message):
    with unchanged(case.network), override(vectors=case.vectors), pytest.raises((TypeError, ValueError), match=message):
        fit(case.network, x, y, 1, 19)


@pytest.mark.parametrize("layer", [rv.Flatten(), rv.MaxPool1D(), rv.Conv1D(2, 3), rv.Conv1D(2, 1, stride=2)], ids=repr)
def test_a_layer_that_needs_one_length_says_so(layer):
    with pytest.raises(ValueError, match="_1 needs sequences of one length"):
        rv.Network([layer], (None, 3), "mse")


def test_mixed_lengths_for_a_fixed_network_point_to_the_way_out():
    with pytest.raises(ValueError, match=r"input_shape=\(None, 3\)"):
        rv.Network([rv.GRU(2)], (4, 3), "mse").predict([normal(4, 3), normal(2, 3)])
