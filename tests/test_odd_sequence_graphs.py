"""Networks in which the sequences' lengths could be lost or misread, so that compiled code left its memory."""

import numpy as np
import pytest

import ranvier as rv


def test_a_result_that_never_reads_x_keeps_its_lengths():
    net = rv.Network([rv.Embedding(10, 8), rv.GRU(4), rv.Dense(2)], (None, 1), "cross_entropy")
    slopes = net.input_gradients([[1, 2, 3], [4]] * 5000, [0] * 10_000)
    assert slopes.lengths.tolist() == [3, 1] * 5000
    assert not slopes.values.any()


def test_columns_are_not_picked_from_a_sequence():
    with pytest.raises(ValueError, match="only from flat rows"):
        rv.Network([rv.layers.Columns(4), rv.Dense(1)], (1000, 16), "mse")


def test_no_layer_makes_steps_of_its_own_among_free_lengths():
    with pytest.raises(ValueError, match="lengths"):
        layers = [rv.GlobalAvgPool(), rv.layers.Lookback([rv.GRU(4)], 2, 1, steps=2)]
        rv.Network(layers, (None, 4), "mse").predict([np.ones((200, 4))])


def test_a_few_rows_of_many_give_the_same_bits_and_masks_are_refused():
    net = rv.Network([rv.GlobalMaxPool()], (None, 1), "mse")
    rows = rv.Sequences(np.arange(100.0), [3, 0, 2, 90], [50, 7, 10, 5])
    assert net.predict(rows[:3]).tolist() == net.predict(rows)[:3].tolist() == [[52], [0], [11]]
    with pytest.raises(ValueError, match="masked"):
        rv.Sequences(np.ma.array([1.0, 999.0], mask=[0, 1]), [2])
