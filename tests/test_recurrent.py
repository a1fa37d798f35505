"""Outputs, gradients and training of recurrent layers, against JAX and Optax."""

import json
from pathlib import Path

import numpy as np
import pytest
from internals import override, record_thread_counts
from samples.make_recurrent_sample import Tiring, X, Y, every_layer
from sequence_cases import AMOUNTS_AT_EACH_STEP, EVERY_CELL, Case
from support import assert_same_bits, fit
from test_trajectories import CLIPPED

import ranvier as rv

SAMPLE = Path(__file__).with_name("samples") / "recurrent-1.rvn"
SHORTENED_FIRST = Case(
    (23, 3),
    [rv.Conv1D(5, 3, "tanh", stride=2), rv.MaxPool1D(), rv.LSTM(33), rv.Dense(1)],
    vectors="avx512",
    optimizers=CLIPPED,
    penalties={"l1": 0.002, "l2": 0.01},
)
PROBABILITIES_AT_EACH_STEP = Case(
    (4, 17), [rv.Bidirectional(rv.RNN(17, sequences=True)), rv.Dense(5)], "cross_entropy", vectors="neon", rows=3
)


def test_every_cell_matches_jax_on_mixed_lengths():
    EVERY_CELL.check("predict", "gradients", "input_gradients")


def test_amounts_at_each_step_match_jax():
    AMOUNTS_AT_EACH_STEP.check("predict", "loss", "gradients")


def test_probabilities_at_each_of_a_fixed_number_of_steps_match_jax():
    PROBABILITIES_AT_EACH_STEP.check("predict", "gradients")


@pytest.mark.parametrize("case", [EVERY_CELL, SHORTENED_FIRST], ids=["every_cell", "shortened_first"])
def test_training_matches_optax_with_the_same_bits_on_any_number_of_threads(case, monkeypatch):
    counts = record_thread_counts(monkeypatch)
    case.check_training()
    assert counts() >= {1, 2, 3}


def test_three_hidden_units_learn_to_spell_happy():
    """The answer to P depends on what came before it."""
    letters = "HAPY"
    x, y = (np.array([[letters.index(letter) for letter in word]]) for word in ("HAPP", "APPY"))
    network = rv.Network([rv.RNN(3, sequences=True), rv.Dense(4)], (4, 4), "cross_entropy", rv.Adam(0.05))
    fit(network, np.eye(4)[x], y, 100)
    assert "".join(letters[number] for number in network.predict(np.eye(4)[x])[0].argmax(axis=1)) == "APPY"


def test_an_lstm_learns_to_recall_the_first_of_a_hundred_inputs():
    x = np.random.default_rng(0).choice(np.float32([-1, 1]), (4500, 100))
    network = rv.Network([rv.LSTM(16, forget_bias=5), rv.Dense(1)], (100, 1), "binary_cross_entropy", rv.Adam(0.01))
    fit(network, x[500:], x[500:, 0] > 0, 30, target_loss=0.05)
    assert np.mean((network.predict(x[:500])[:, 0] > 0.5) == (x[:500, 0] > 0)) > 0.98


def test_a_saved_network_continues_with_the_same_bits(tmp_path):
    network = every_layer()
    network.save(tmp_path / "model.rvn")
    loaded = rv.load(tmp_path / "model.rvn")
    assert (loaded.layers, loaded.input_shape) == (network.layers, (None, 1))
    fit(network, X, Y, 3, 3)
    with override(threads=3):
        fit(loaded, X, Y, 3, 3)
    assert_same_bits(loaded.weights, network.weights)
    assert loaded.history == network.history


def test_the_sample_file_predicts_and_resumes():
    network, expected = rv.load(SAMPLE), json.loads(SAMPLE.with_suffix(".json").read_text())
    np.testing.assert_allclose(network.predict(X), expected["predictions"], atol=1e-5)
    fit(network, X, Y, 3, 3)
    np.testing.assert_allclose(network.predict(X), expected["after_three_more_epochs"], atol=1e-5)


def test_only_the_forget_gate_starts_with_a_bias():
    weights = rv.Network([rv.LSTM(2, forget_bias=3)], (None, 1), "mse").weights
    biased = {name: value.tolist() for name, value in weights.items() if value.ndim == 1 and value.any()}
    assert biased == {"lstm_1.forget.bias": [3, 3]}


def cell(**changes):
    return type("Mine", (Tiring,), changes)()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rv.LSTM(0), "units.* 0"),
        (lambda: rv.GRU(4, sequences="all"), "sequences must be True or False, not 'all'"),
        (lambda: rv.RNN(4, "softmax"), "cannot be softmax"),
        (lambda: rv.LSTM(4, forget_bias=np.nan), "forget_bias.* nan"),
        (lambda: rv.Bidirectional(rv.Dense(4)), "takes a recurrent layer"),
        (lambda: rv.Recurrent(4, Tiring), r"Tiring\(\)"),
        (lambda: rv.Recurrent(4, "lstm"), "rv.Cell, not 'lstm'"),
        (lambda: rv.Recurrent(4, cell(gates=("keep", "keep"))), "different one-word names"),
        (lambda: rv.Recurrent(4, rv.Cell()), "gates must be a tuple"),
        (lambda: rv.Recurrent(4, cell(states="hidden")), "states must be a tuple.*not 'hidden'"),
        (lambda: rv.Recurrent(4, cell(step=lambda self, x, h, hidden, fatigue: hidden)), "each of its 2 states, not 1"),
        (lambda: rv.Network([rv.GRU(4), rv.LSTM(4)], (None, 2), "mse"), "lstm_1 takes sequences.*sequences=True"),
        (lambda: rv.Network([rv.Residual([rv.GRU(4, sequences=True)])], (None, 3), "mse"), r"\(None, 3\).*\(None, 4\)"),
        (lambda: rv.Network([rv.GRU(4)], (None,), "mse"), r"use \(None, 1\)"),
        (lambda: rv.Network([rv.GRU(4)], 90, "mse"), r"gru_1 takes sequences.*\(time, 1\)"),
    ],
)
def test_a_faulty_layer_is_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
