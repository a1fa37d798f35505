"""What `fit` does with batches, callbacks and hyper-parameters, and how it continues."""

import copy
import pickle

import numpy as np
import pytest
from internals import epoch_order, record_compilations, record_programs
from support import Adamax, assert_same_bits, classes, classifier, differ, fit, regressor, stateful, unchanged

import ranvier as rv

X, Y = classes()


def through_a_file(network, folder):
    network.save(folder / "network.rvn")
    return rv.load(folder / "network.rvn")


COPIES = [
    through_a_file,
    lambda network, _: copy.copy(network),
    lambda network, _: copy.deepcopy(network),
    lambda network, _: pickle.loads(pickle.dumps(network)),
]


@pytest.mark.parametrize("duplicate", COPIES, ids=["file", "copy", "deepcopy", "pickle"])
@pytest.mark.parametrize("validation", [None, (X, (Y + (np.arange(96) % 2)) % 3)], ids=["plain", "validated"])
def test_a_copy_continues_to_the_same_bits_as_one_run(duplicate, validation, tmp_path):
    whole, first = stateful(), stateful()
    fit(whole, X, Y, 12, validation=validation)
    fit(first, X, Y, 12, validation=validation, callbacks=[lambda _, epoch: epoch.number == 8])
    second = duplicate(first, tmp_path)
    with unchanged(first):
        fit(second, X, Y, 4, validation=validation)
    assert second.history == whole.history
    assert_same_bits(second.weights, whole.weights)
    assert validation or not np.array_equal(second.predict(X), first.predict(X))


def test_history_records_each_epoch():
    network = classifier(0)
    fit(network, X, Y, 1)
    history = fit(network, X[:70], Y[:70], 2, validation=(X[70:], Y[70:]))
    assert [(epoch.number, epoch.step) for epoch in network.history] == [(1, 3), (2, 6), (3, 9)]
    assert (history.epochs, history.step) == (network.history[1:], 9)
    probabilities = network.predict(X).astype(float)
    losses, correct = -np.log(probabilities[np.arange(96), Y]), probabilities.argmax(axis=1) == Y
    assert history.loss == pytest.approx([losses[:70].mean()] * 2)
    assert history.accuracy == pytest.approx([correct[:70].mean()] * 2)
    assert history.validation_loss == pytest.approx([losses[70:].mean()] * 2)
    assert history.validation_accuracy == pytest.approx([correct[70:].mean()] * 2)


@pytest.mark.parametrize(("rows", "steps"), [(33, 2), (20, 1)])
def test_a_last_batch_of_one_row_and_fewer_rows_than_a_batch_train_with_batch_norm(rows, steps):
    network = stateful()
    history = fit(network, X[:rows], Y[:rows], 40)
    assert history.step == 40 * steps
    assert network.evaluate(X[:rows], Y[:rows]).accuracy > 0.8


def test_batch_norm_warns_about_batches_of_one_row():
    with pytest.warns(UserWarning, match="Use LayerNorm"):
        fit(stateful(), X, Y, 0, 1)


def test_shuffling_is_a_fair_permutation_that_changes_with_seed_and_epoch():
    orders = np.array([epoch_order(5, seed, epoch) for seed in range(60) for epoch in range(60)])
    assert (np.sort(orders) == np.arange(5)).all()
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 120
    assert ((counts - 30) ** 2 / 30).sum() < 180  # chi-squared with 119 degrees of freedom


def trained(dense=None, batch=None, layer=None, rate=0.2, delta=1.0, optimizer=None, network=None, course=None):
    layers = [rv.Dense(4, **dense or {}), rv.BatchNorm(**batch or {}), rv.Dropout(rate), rv.LayerNorm(**layer or {})]
    options = {"l1": 0.01, "l2": 0.01} | (network or {})
    model = rv.Network([*layers, rv.Dense(1)], 5, rv.Huber(delta), optimizer or "sgd", **options)
    fit(model, X, Y, **{"epochs": 2} | (course or {}))
    return model.weights


@pytest.fixture(scope="module")
def usual():
    return trained()


@pytest.mark.parametrize(
    "change",
    [
        *({"dense": each} for each in [{"init": "he"}, {"rate_factor": 2}, {"penalty_factor": 2}]),
        *({"batch": each} for each in [{"decay": 0.5}, {"epsilon": 0.1}]),
        *({"network": each} for each in [{"l1": 0.1}, {"l2": 0.1}, {"seed": 1}]),
        *({"course": each} for each in [{"batch_size": 20}, {"shuffle": False}, {"epochs": 3}]),
        {"layer": {"epsilon": 0.1}},
        {"rate": 0.4},
        {"delta": 0.1},
    ],
    ids=str,
)
def test_every_hyper_parameter_changes_the_result(change, usual):
    assert differ(trained(**change), usual)


def test_the_same_hyper_parameters_give_the_same_result(usual):
    assert_same_bits(trained(), usual)


def test_rates_and_penalties_need_no_new_code(monkeypatch):
    trained(optimizer=rv.AdamW(clip_norm=1))
    compilations = record_compilations(monkeypatch)
    trained(optimizer=rv.AdamW(0.1, weight_decay=0.2, clip_norm=2), rate=0.5, network={"l1": 0.2, "l2": 0.3, "seed": 1})
    assert not compilations


def test_a_second_fit_generates_no_code(monkeypatch):
    network = classifier()
    fit(network, X, Y, 1)
    programs = record_programs(monkeypatch)
    fit(network, X[:50], Y[:50], 1, 20)
    assert not programs


def test_a_restarted_network_learns_as_a_new_one_would_and_needs_no_new_code(monkeypatch):
    new, old = classifier(seed=7), classifier()
    for network in (new, old):
        fit(network, X, Y, 3)
    programs, restarted = record_programs(monkeypatch), old.restarted(7)
    with unchanged(old):
        fit(restarted, X, Y, 3)
    assert restarted.history == new.history
    assert_same_bits(restarted.weights, new.weights)
    assert not programs


def test_a_shallow_copy_shares_the_code_but_not_a_change_of_settings(monkeypatch):
    network = classifier()
    fit(network, X, Y, 1)
    programs, twin = record_programs(monkeypatch), copy.copy(network)
    fit(twin, X, Y, 1)
    assert not programs
    with unchanged(network):
        twin.optimizer = rv.Adam(0.5)
        twin.freeze("dense_1")
        twin.metadata["note"] = "mine"


def test_callbacks_see_each_epoch_and_only_true_stops():
    seen, network = [], classifier()

    def look(given, epoch):
        seen.append((given is network, epoch, given.evaluate(X, Y).loss))
        return epoch.number

    history = fit(network, X, Y, 3, callbacks=[look])
    assert [entry[:2] for entry in seen] == [(True, epoch) for epoch in history]
    assert seen[0][2] > seen[1][2] > seen[2][2] == network.evaluate(X, Y).loss


def test_a_callback_can_change_the_learning_rate():
    def slow_down(network, _):
        network.optimizer = rv.Adam(network.optimizer.learning_rate / 2)

    history = fit(classifier(0.04), X, Y, 3, callbacks=[slow_down])
    assert [epoch.learning_rate for epoch in history] == [0.04, 0.02, 0.01]


def test_an_error_in_a_callback_undoes_the_fit():
    def meddle(network, _):
        network.optimizer = "sgd"
        raise LookupError

    network = classifier()
    with unchanged(network), pytest.raises(LookupError):
        fit(network, X, Y, callbacks=[meddle])


def test_a_checkpoint_follows_every_epoch(tmp_path):
    path, network, saved = tmp_path / "checkpoint.rvn", classifier(), []
    look = [lambda *_: saved.append(len(rv.load(path).history) if path.exists() else 0)]
    fit(network, X, Y, 3, checkpoint=path, callbacks=look)
    assert saved == [0, 1, 2]
    assert_same_bits(rv.load(path).weights, network.weights)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("duplicate", [lambda network, _: network, through_a_file], ids=["live", "loaded"])
@pytest.mark.parametrize("kind", [rv.Adam, Adamax])
def test_an_optimizer_of_the_same_class_keeps_the_moments(kind, duplicate, tmp_path):
    network, whole = classifier(), classifier()
    network.optimizer = whole.optimizer = kind(0.02)
    fit(whole, X, Y, 4)
    fit(network, X, Y, 2)
    network = duplicate(network, tmp_path)
    network.optimizer = kind(0.02)
    fit(network, X, Y, 2)
    assert_same_bits(network.weights, whole.weights)


def test_an_optimizer_of_another_class_starts_afresh():
    network, fresh = classifier(), classifier()
    network.optimizer = Adamax(0.02)
    fit(network, X, Y, 2)
    network.optimizer = fresh.optimizer
    fresh.set_weights(network.weights)
    for each in (network, fresh):
        fit(each, X, Y, 2, shuffle=False)
    assert_same_bits(network.weights, fresh.weights)


def test_freezing_a_block_holds_all_inside_it_until_unfrozen():
    layers = [rv.Residual([rv.Dense(5), rv.BatchNorm()]), rv.Dense(3)]
    network = rv.Network(layers, 5, "cross_entropy", "adamw", l2=0.1)
    start = network.weights

    def moved():
        fit(network, X, Y, 1)
        return {name.split(".")[0] for name, weight in network.weights.items() if (weight != start[name]).any()}

    network.freeze("residual_1")
    assert network.frozen == ("residual_1", "dense_1", "batch_norm_1")
    assert moved() == {"dense_2"}
    network.unfreeze()
    assert moved() == {"dense_1", "batch_norm_1", "dense_2"}


def overfitted():
    """Its best weights are from an early epoch, since the validation labels are wrong."""
    network = classifier()
    assert fit(network, X, Y, 6, validation=(X, (Y + 1) % 3)).best_epoch < 6
    return network


def test_a_frozen_layer_keeps_the_weights_that_were_seen():
    network = overfitted()
    seen = network.weights["dense_1.weight"]
    network.freeze("dense_1")
    fit(network, X, Y, 1, validation=(X, Y))
    np.testing.assert_array_equal(network.weights["dense_1.weight"], seen)


def test_dropping_the_best_weights_is_pointed_out():
    with pytest.warns(UserWarning, match="best weights .* are dropped"):
        fit(overfitted(), X, Y, 1)


def test_a_callback_works_on_the_current_weights_and_leaves_patience_alone():
    plain, touched, losses, validation = classifier(), classifier(), [], (X, (Y + 1) % 3)

    def touch(network, _):
        losses.append(network.evaluate(*validation).loss)
        network.set_weights(network.weights)

    history = fit(touched, X, Y, validation=validation, patience=3, callbacks=[touch])
    assert history.epochs == fit(plain, X, Y, validation=validation, patience=3).epochs
    assert losses == history.validation_loss
    assert_same_bits(touched.weights, plain.weights)


def test_divergence_leaves_the_better_of_the_checkpoint_and_the_start(tmp_path):
    path, network = tmp_path / "run.rvn", regressor()
    with pytest.raises(rv.DivergenceError):
        fit(regressor(2.0), X, X[:, 0], 50, None, checkpoint=path)
    assert_same_bits(rv.load(path).weights, network.weights)

    def wreck(network, epoch):
        if epoch.number == 5:
            network.optimizer = rv.SGD(1e30)

    with pytest.raises(rv.DivergenceError):
        fit(network, X, X[:, 0], 50, checkpoint=path, callbacks=[wreck])
    assert len(rv.load(path).history) == 5


def test_the_last_of_many_quick_epochs_is_always_saved(tmp_path):
    fit(classifier(), X, Y, 200, checkpoint=tmp_path / "run.rvn")
    assert len(rv.load(tmp_path / "run.rvn").history) == 200


def test_a_copy_keeps_metadata_as_it_is():
    network = classifier()
    network.metadata[0] = {"cat"}
    assert copy.deepcopy(network).metadata == {0: {"cat"}}
