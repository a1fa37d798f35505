"""Prediction a step at a time, against prediction of whole sequences."""

import pickle
from copy import copy, deepcopy

import numpy as np
import pytest
from sequence_cases import AMOUNTS_AT_EACH_STEP, EVERY_CELL
from support import assert_close, normal, unsettle

import ranvier as rv

NETWORK, X = AMOUNTS_AT_EACH_STEP.network, normal(5, 8, 1)


def pushed(stream, x):
    return np.stack([stream.push(step) for step in x.swapaxes(0, 1)], axis=1)


def test_a_stream_gives_the_whole_sequences_predictions():
    assert_close(pushed(NETWORK.stream(5), X), NETWORK.predict(X))


def test_a_stream_of_ids_gives_the_prediction_for_what_it_has_read_so_far():
    network = unsettle(rv.Network([rv.Embedding(7, 3), rv.LSTM(5), rv.Dense(4)], (None, 1), "cross_entropy"))
    ids, stream = np.array([3, 0, 6, 6, 1]), network.stream()
    assert_close(pushed(stream, ids[None])[0], network.predict([ids[: end + 1] for end in range(5)]))
    with pytest.raises(ValueError, match=r"x\[0\] is 7\. With 7 entries"):
        stream.push([7])


def test_states_can_be_exchanged_between_rows_and_cleared():
    stream, expected = NETWORK.stream(5), NETWORK.predict(X)
    pushed(stream, X[:, :3])
    stream.state = stream.state[::-1]
    assert_close(pushed(stream, X[::-1, 3:]), expected[::-1, 3:])
    stream.state[2] = 0
    assert_close(pushed(stream, X)[2], expected[2])


@pytest.mark.parametrize("fork", [copy, deepcopy])
def test_a_copy_of_a_stream_goes_its_own_way(fork):
    stream = NETWORK.stream(5)
    pushed(stream, X[:, :3])
    other = np.concatenate([X[:, :3], -X[:, 3:]], axis=1)
    assert_close(pushed(fork(stream), other[:, 3:]), NETWORK.predict(other)[:, 3:])
    assert_close(pushed(stream, X[:, 3:]), NETWORK.predict(X)[:, 3:])


def test_pickling_a_stream_says_what_to_keep_instead():
    with pytest.raises(TypeError, match="Keep its network and its `state`"):
        pickle.dumps(NETWORK.stream(5))


def test_a_stream_keeps_its_own_state_and_weights():
    network = copy(NETWORK)
    first, second = network.stream(5), network.stream(5)
    network.set_weights({"lstm_1.input.bias": [9, 9, 9]})
    expected = NETWORK.predict(X)
    for step in range(3):
        assert_close(first.push(X[:, step]), expected[:, step])
        second.push(-X[:, step])
        network.predict(X)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (normal(4, 1), r"shape \(4, 1\), but a step of this stream has shape \(5, 1\)"),
        ([0, 0, np.inf, 0, 0], r"x\[2, 0\] is inf"),
    ],
)
def test_a_bad_step_is_named_and_leaves_the_state_alone(step, message):
    stream = NETWORK.stream(5)
    pushed(stream, X[:, :3])
    with pytest.raises(ValueError, match=message):
        stream.push(step)
    assert_close(pushed(stream, X[:, 3:]), NETWORK.predict(X)[:, 3:])


@pytest.mark.parametrize(
    "layers",
    [
        EVERY_CELL.layers,
        [rv.Conv1D(2, 3, padding="same"), rv.GRU(2)],
        [rv.GRU(2, sequences=True), rv.GlobalAvgPool()],
        [rv.Dense(2)],
    ],
)
def test_a_network_that_cannot_go_step_by_step_is_refused(layers):
    with pytest.raises(ValueError, match="A stream needs a recurrent layer, and no layer that looks at other steps"):
        rv.Network(layers, (None, 3), "mse").stream()
