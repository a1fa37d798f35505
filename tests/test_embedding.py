"""Embeddings against JAX and Optax, in which a step changes only the rows that its batch names."""

from copy import copy

import numpy as np
import optax
import pytest
from internals import override
from sequence_cases import TAGGER, Case
from support import assert_close, fit, unchanged

import ranvier as rv

POOLED_AND_CLIPPED = Case(
    (None, 1),
    [rv.Embedding(60, 17), rv.GlobalAvgPool(), rv.Dense(3)],
    optimizers=(
        rv.SGD(0.05, 0.8, clip_norm=0.2),
        optax.chain(optax.clip_by_global_norm(0.2), optax.sgd(0.05, 0.8)),
    ),
    vectors="avx512",
)
SUMMED_AND_PENALISED = Case(
    (4,), [rv.Embedding(90, 33, penalty_factor=0.5), rv.Dense(1)], penalties={"l1": 0.002, "l2": 0.01}
)


def test_a_tagger_with_several_ids_at_each_step_matches_jax():
    TAGGER.check("predict", "gradients")


@pytest.mark.parametrize(
    ("case", "batch_size"),
    [(TAGGER, 17), (POOLED_AND_CLIPPED, 7), (SUMMED_AND_PENALISED, 7)],
    ids=["tagger", "pooled_and_clipped", "summed_and_penalised"],
)
def test_training_matches_optax_and_leaves_other_rows_alone(case, batch_size):
    before, after = (
        network.weights["embedding_1.weight"] for network in (case.network, case.check_training(batch_size))
    )
    named = np.unique(np.concatenate(list(case.x)))
    np.testing.assert_array_equal(np.flatnonzero((before != after).any(axis=1)), named)


def test_a_rows_momentum_waits_until_it_is_next_used():
    network = copy(SUMMED_AND_PENALISED.network)
    seen = []
    for first_id in (0, 4):
        fit(network, np.full((7, 4), first_id, np.int32), np.full((7, 1), 9, np.float32), 2, 7)
        seen.append(network.weights["embedding_1.weight"])
    assert np.flatnonzero((seen[0] != seen[1]).any(axis=1)).tolist() == [4]


def test_an_embedding_of_one_entry_has_a_gradient():
    network = rv.Network([rv.Embedding(1, 4)], (None, 1), "mse")
    miss = network.weights["embedding_1.weight"] - 1
    assert_close(network.gradients([[0, 0]], [np.ones((2, 4))]), {"embedding_1.weight": 2 * miss / 4})


def test_an_embedding_takes_no_computed_ids():
    with pytest.raises(ValueError, match=r"embedding_1 .* must be the first layer"):
        rv.Network([rv.Rescale(), rv.Embedding(5, 2)], 3, "mse")


def test_the_last_of_many_entries_is_found():
    network = rv.Network([rv.Embedding(2**20 + 1, 1)], 1, "mse", "sgd")
    ids = [2**20, 0, 2**20 - 1]
    np.testing.assert_array_equal(network.predict(ids), network.weights["embedding_1.weight"][ids])


@pytest.mark.parametrize("wrong", [150, -1, 2.5, np.nan, 2**40, np.int8(-128), np.uint8(255)])
def test_an_id_out_of_range_is_named(wrong):
    x = [np.ones((4, 3), type(wrong)), np.ones((2, 3), type(wrong))]
    x[1][1, 2] = wrong
    message = rf"x\[1\]\[1, 2\] is {wrong}\. With 150 entries, ids are whole numbers from 0 to 149"
    with pytest.raises(ValueError, match=message):
        TAGGER.network.predict(x)
    with unchanged(TAGGER.network), pytest.raises(ValueError, match=message):
        fit(TAGGER.network, x, [[0] * 4, [1] * 2])


def test_a_label_out_of_range_at_one_step_is_named():
    with pytest.raises(ValueError, match=r"y\[1\]\[2, 0\] is 3\. With 3 outputs"):
        fit(TAGGER.network, np.ones((2, 4, 3), int), [[0, 1, 2, 0], [0, 1, 3, 0]])


def test_accuracy_counts_every_step_once():
    with override(vectors=TAGGER.vectors):
        predictions, score = TAGGER.network.predict(TAGGER.x), TAGGER.network.evaluate(TAGGER.x, TAGGER.y)
    right = [row.argmax(axis=1) == labels for row, labels in zip(predictions, TAGGER.y, strict=True)]
    assert score.accuracy == pytest.approx(np.concatenate(right).mean())
