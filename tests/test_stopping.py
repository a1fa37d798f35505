"""Each way that training ends, and the weights that it leaves."""

import signal
from itertools import count

import numpy as np
import pytest
from support import assert_same_bits, classes, classifier, differ, fit, output_of, python, regressor, stateful

import ranvier as rv

X, Y = classes()
# A third of these labels disagree with the training rule, so the validation loss falls and then rises.
VALIDATION = X[:60], np.where(np.arange(60) % 3, Y[:60], (Y[:60] + 1) % 3)


def at(number, action):
    return [lambda _, epoch: action() if epoch.number == number else None]


@pytest.fixture
def fast_clock(monkeypatch):
    """Each look at the clock takes a second."""
    monkeypatch.setattr("ranvier.network.training.monotonic", count().__next__)


@pytest.mark.filterwarnings("ignore:Interrupted")
@pytest.mark.parametrize(
    ("reason", "options"),
    [
        ("epochs", {"epochs": 30}),
        ("patience", {"patience": 5}),
        ("time_limit", {"time_limit": 100}),
        ("callback", {"epochs": 99, "callbacks": at(30, lambda: True)}),
        ("interrupt", {"epochs": 99, "callbacks": at(30, lambda: signal.raise_signal(signal.SIGINT))}),
    ],
)
def test_the_best_weights_predict_however_training_ends(reason, options, fast_clock):
    network = stateful(0.03)
    history = fit(network, X, Y, validation=VALIDATION, **options)
    assert history.stopped == reason
    assert 1 < history.best_epoch == np.argmin(history.validation_loss) + 1 < len(history)
    best = history[history.best_epoch - 1]
    assert network.evaluate(*VALIDATION) == history.best == (best.validation_loss, best.validation_accuracy)
    twin = stateful(0.03)
    fit(twin, X, Y, history.best_epoch)
    assert_same_bits(network.weights, twin.weights)


def test_patience_counts_epochs_since_the_best():
    network = classifier()
    history = fit(network, X, Y, validation=VALIDATION, patience=4)
    assert len(history) == history.best_epoch + 4
    assert len(fit(network, X, Y, validation=VALIDATION, patience=4)) == 4


def test_patience_without_validation_watches_the_training_loss():
    history = fit(classifier(0), X, Y, patience=3, shuffle=False)
    assert (history.stopped, len(history), history.best_epoch) == ("patience", 4, None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"epochs": 50}, {"y": (Y + 1) % 3}),
        ({"patience": 1, "epochs": 9999}, {"y": (Y + 1) % 3}),
        ({"epochs": 2, "monitor": "accuracy"}, {}),
    ],
    ids=["new_task", "new_task_after_patience", "new_monitor"],
)
def test_patience_does_not_hold_an_earlier_fits_score_against_a_loss_that_is_falling(before, after):
    network = classifier()
    fit(network, X, Y, **before)
    assert fit(network, X, **{"y": Y} | after, epochs=6, patience=3).stopped == "epochs"


def test_patience_starts_afresh_with_new_weights():
    network = classifier()
    fit(network, X, Y, 20, patience=3)
    network.set_weights(classifier().weights)
    assert fit(network, X, Y, 6, patience=3).stopped == "epochs"


def test_patience_is_whole_after_a_fit_without_it_and_carries_on_after_a_fit_with_it():
    network = classifier()
    assert fit(network, X, Y, 30, validation=VALIDATION).best_epoch < 25
    assert fit(network, X, Y, 3, validation=VALIDATION, patience=5).stopped == "epochs"
    assert len(fit(network, X, Y, validation=VALIDATION, patience=5)) == 2


def test_accuracy_can_be_monitored():
    history = fit(classifier(), X, Y, 30, validation=VALIDATION, monitor="accuracy")
    assert history.best_epoch == np.argmax(history.validation_accuracy) + 1 != np.argmin(history.validation_loss) + 1


def test_new_validation_rows_are_not_compared_with_the_old_rows_score():
    network, harder = classifier(), (X, (Y + 1) % 3)
    fit(network, X, Y, 5, validation=(X, Y))
    assert fit(network, X, Y, 2, validation=harder).best == network.evaluate(*harder)


@pytest.mark.filterwarnings("ignore:With no validation data")
def test_training_continues_from_the_last_weights_and_not_the_best():
    network, twin = classifier(), classifier()
    assert fit(network, X, Y, 30, validation=VALIDATION).best_epoch < 30
    fit(network, X, Y, 1)
    fit(twin, X, Y, 31)
    assert_same_bits(network.weights, twin.weights)


@pytest.mark.parametrize("validation", [None, classes(seed=1)])
@pytest.mark.parametrize("target", [{"target_accuracy": 0.9}, {"target_loss": 0.2}])
def test_a_target_stops_at_the_first_epoch_that_reaches_it(target, validation):
    def reached(network):
        score = network.evaluate(*(validation or (X, Y)))
        return score.accuracy >= target.get("target_accuracy", 0) and score.loss <= target.get("target_loss", np.inf)

    network, earlier = classifier(), classifier()
    history = fit(network, X, Y, validation=validation, **target)
    fit(earlier, X, Y, len(history) - 1)
    assert (history.stopped, reached(network), reached(earlier)) == ("target", True, False)


def test_default_numbers_of_epochs():
    assert len(fit(classifier(), X, Y)) == 10
    unreachable = fit(classifier(0), X, Y, target_accuracy=1.0)
    assert (len(unreachable), unreachable.stopped) == (1000, "epochs")


def test_no_epochs_change_no_prediction():
    network = classifier()
    fit(network, X, Y, 30, validation=VALIDATION)
    before = network.weights
    assert len(fit(network, X, Y, 0)) == 0
    assert_same_bits(network.weights, before)


def test_a_time_limit_ends_on_the_real_clock():
    assert fit(classifier(), X, Y, time_limit=0.05).stopped == "time_limit"


def test_a_run_cut_inside_an_epoch_resumes_to_the_same_bits(fast_clock, tmp_path):
    (x, y), cut, whole = classes(200_000), stateful(), stateful()
    history = fit(cut, x, y, 2, time_limit=3, checkpoint=tmp_path / "cut.rvn")
    assert 0 < history.step < 200_000 / 32
    cut = rv.load(tmp_path / "cut.rvn")
    fit(cut, x, y, 2)
    fit(whole, x, y, 2)
    assert_same_bits(cut.weights, whole.weights)
    assert cut.history == whole.history


def test_ctrl_c_from_outside_keeps_a_network_that_resumes_exactly(tmp_path):
    script = """
        import signal, sys
        from support import classes, fit, stateful
        signal.signal(signal.SIGINT, signal.default_int_handler)
        network, (x, y) = stateful(0.01), classes(200_000)
        started = lambda _, epoch: print("training", flush=True) if epoch.number == 1 else None
        history = fit(network, x, y, time_limit=60, callbacks=[started])
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        network.save(sys.argv[1])
        print(history.stopped)
    """
    process = python(script, tmp_path / "cut.rvn")
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert output_of(process) == "interrupt"
    (x, y), cut, whole = classes(200_000), rv.load(tmp_path / "cut.rvn"), stateful(0.01)
    fit(cut, x, y, 1)
    fit(whole, x, y, len(cut.history))
    assert_same_bits(cut.weights, whole.weights)


def test_ctrl_c_says_which_step_was_reached():
    with pytest.warns(UserWarning, match="Interrupted at step 6"):
        fit(classifier(), X, Y, callbacks=at(2, lambda: signal.raise_signal(signal.SIGINT)))


def test_the_programs_own_handler_for_ctrl_c_is_left_alone():
    heard = []
    previous = signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    try:
        history = fit(classifier(), X, Y, 3, callbacks=at(1, lambda: signal.raise_signal(signal.SIGINT)))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (heard, history.stopped) == ([True], "epochs")


def test_divergence_names_the_epoch_and_a_remedy_and_is_undone(tmp_path):
    network = regressor(lambda epoch, horizon: 0.01 + 1e12 * (epoch >= 2))
    start = network.weights
    with pytest.raises(rv.DivergenceError, match=r"diverged in epoch 3.*Lower the learning rate"):
        fit(network, X, Y, 5, checkpoint=tmp_path / "last.rvn")
    assert_same_bits(network.weights, start)
    assert not network.history
    saved = rv.load(tmp_path / "last.rvn")
    assert len(saved.history) == 2
    assert differ(saved.weights, start)


def test_divergence_in_the_very_last_step_is_caught():
    network = regressor(1e38)
    with pytest.raises(rv.DivergenceError):
        fit(network, X[:32], 1e3 * Y[:32], 1)
    assert all(np.isfinite(weight).all() for weight in network.weights.values())


def test_a_gradient_too_large_to_clip_is_divergence():
    network = rv.Network([rv.Dense(1)], 1, "mae", rv.SGD(clip_norm=1))
    with pytest.raises(rv.DivergenceError):
        fit(network, [[1e25]], [0.0], 1)
