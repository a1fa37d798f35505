"""How a fit ends, what it holds out, and what its options and weights do."""

import copy
import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from internals import override, record_calls
from sklearn.metrics import log_loss, root_mean_squared_error
from support import output_of, python
from tabular import EVERY, TABLES, answers, assert_same_answers, problem, small

import ranvier as rv


def loss(model, x, y, weights=None):
    score = log_loss if isinstance(model, rv.TableClassifier) else root_mean_squared_error
    return score(y, answers(model, x), sample_weight=weights)


def contrary(kind):
    """Validation rows on which learning only does harm."""
    x, y = problem(kind, 100, seed=1)
    return x, 1 - y


def press_ctrl_c(monkeypatch, epoch):
    def fit(network, *arguments, callbacks=(), **options):
        def press(_, ended):
            if ended.number == epoch and not pressed:
                pressed.append(True)
                signal.raise_signal(signal.SIGINT)

        return original(network, *arguments, callbacks=[press, *callbacks], **options)

    pressed, original = [], rv.Network.fit
    monkeypatch.setattr(rv.Network, "fit", fit)


@contextmanager
def as_it_was(model, x, y):
    """Both in its answers and in how it goes on learning."""
    before = copy.deepcopy(model)
    yield
    assert_same_answers(model, before, x)
    if hasattr(model, "partial_fit"):
        assert_same_answers(model.partial_fit(x, y), before.partial_fit(x, y), x)


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("ending", ["epochs", "time_limit", "interrupt"])
@pytest.mark.filterwarnings("ignore:Interrupted")
def test_the_best_weights_come_back_however_training_ends(kind, ending, monkeypatch):
    (x, y), held, options = problem(kind), contrary(kind), {"ensemble": 1, "optimizer": rv.Adam(0.01)}
    after_one_epoch = small(kind, epochs=1, **options).fit(x, y, validation=held)
    if ending == "interrupt":
        press_ctrl_c(monkeypatch, 5)
    limits = {"epochs": 10 if ending == "epochs" else 10**6, "time_limit": 1 if ending == "time_limit" else None}
    model = small(kind, **limits, **options).fit(x, y, validation=held)
    assert (model.training_.stopped, model.training_.best_epochs) == (ending, (1,))
    assert model.training_.steps > after_one_epoch.training_.steps
    assert_same_answers(model, after_one_epoch, x)


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("ensemble", [1, 2])
def test_the_reported_loss_is_that_of_the_model_on_the_validation_rows(kind, ensemble):
    (x, y), (held_x, held_y), weights = problem(kind), problem(kind, 100, seed=1), np.arange(1, 101)
    if kind is rv.TableRegressor:
        y = np.maximum(y, -1)  # a floor, which the validation rows go below
    model = small(kind, ensemble=ensemble).fit(x, y, validation=(held_x, held_y, weights))
    assert model.validation_loss_ == pytest.approx(loss(model, held_x, held_y, weights), rel=1e-5)


@pytest.mark.parametrize("kind", TABLES)
def test_validation_rows_change_no_fitted_statistic_or_weight(kind):
    (x, y), (held_x, held_y) = problem(kind), problem(kind, 100, seed=1)
    first, second = (small(kind, epochs=1).fit(x, y, validation=(held_x * size + size, held_y)) for size in (1, 50))
    assert first.encoder_ == second.encoder_
    *learned, _calibration = first.network_.weights
    for name in learned:
        np.testing.assert_array_equal(first.network_.weights[name], second.network_.weights[name])


@pytest.mark.parametrize("kind", TABLES)
def test_ctrl_c_keeps_what_was_learned(kind, monkeypatch):
    press_ctrl_c(monkeypatch, 30)
    with pytest.warns(UserWarning, match="Interrupted"):
        model = small(kind, epochs=10**6).fit(*problem(kind))
    assert model.score(*problem(kind, seed=1)) > 0.8


def test_ctrl_c_keeps_what_a_perceptron_learned(monkeypatch):
    press_ctrl_c(monkeypatch, 30)
    with pytest.warns(UserWarning, match="Interrupted"):
        model = rv.Perceptron(10**6).fit(*problem(rv.Perceptron))
    assert model.score(*problem(rv.Perceptron, seed=1)) > 0.8


@pytest.mark.parametrize("kind", TABLES)
def test_a_time_limit_leaves_a_usable_model(kind):
    small(kind, optimizer=rv.Adam(0.01)).fit(*problem(kind))  # compiles
    model = small(kind, optimizer=rv.Adam(0.01), epochs=10**6, time_limit=1).fit(*problem(kind))
    assert model.training_.stopped == "time_limit"
    assert model.score(*problem(kind, seed=1)) > 0.8


def test_a_time_limit_that_leaves_no_time_gives_no_untrained_model():
    with pytest.raises(TimeoutError, match="time_limit"):
        small(rv.TableClassifier, time_limit=1e-9).fit(*problem(rv.TableClassifier))


@pytest.mark.parametrize("kind", EVERY)
def test_a_failed_fit_leaves_the_estimator_as_it_was(kind):
    x, y = problem(kind)
    model = small(kind).fit(x, y)
    with as_it_was(model, x, y), pytest.raises(ValueError, match="X has 300 rows, but y has 299"):
        model.fit(x[:, :2], y[1:])


@pytest.mark.parametrize("kind", TABLES)
def test_ctrl_c_in_partial_fit_reaches_the_caller_and_undoes_the_pass(kind, monkeypatch):
    x, y = problem(kind)
    model = small(kind).partial_fit(x, y)
    press_ctrl_c(monkeypatch, 2)
    with as_it_was(model, x, y), pytest.raises(KeyboardInterrupt):
        model.partial_fit(x, y)


def test_a_failed_partial_fit_leaves_the_estimator_as_it_was():
    x, y = problem(rv.TableClassifier)
    model = small(rv.TableClassifier).partial_fit(x, y)
    with as_it_was(model, x, y), pytest.raises(ValueError, match="not among the classes"):
        model.partial_fit(x, y + 1)


@pytest.mark.parametrize("kind", TABLES)
def test_divergence_is_reported_with_its_epoch_and_a_remedy(kind):
    x, y = problem(kind)
    model = small(kind).fit(x, y)
    before = answers(model, x)
    with pytest.raises(rv.DivergenceError, match=r"(?s)epoch \d.*learning rate"):
        model.set_params(optimizer=rv.SGD(1e30)).fit(x, y)
    np.testing.assert_array_equal(answers(model, x), before)


def held_out(monkeypatch, model, x, y, **options):
    """For each member, which rows chose its best epoch and did not train it."""
    calls = record_calls(monkeypatch, rv.estimators.bagging.Member, "__init__")
    model.fit(x, y, **options)
    return np.array([weights == 0 for _, _, weights, _ in calls])


def test_sorted_classes_and_a_class_of_one_row_are_dealt_evenly(monkeypatch):
    x, y = problem(rv.TableClassifier)[0], np.repeat([0, 1, 2], [249, 50, 1])
    held = held_out(monkeypatch, small(rv.TableClassifier, ensemble=5), x, y)
    assert (held[:, y == 1].sum(axis=1) == 10).all()
    np.testing.assert_array_equal(held.sum(axis=0), y < 2)


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("by_name", [False, True])
def test_groups_are_not_split(kind, by_name, monkeypatch):
    (x, y), groups = problem(kind), np.arange(300) % 30
    columns = dict(zip("abc", x.T, strict=True)) | {"shop": groups}
    model = small(kind, roles={"shop": "ignore"})
    held = held_out(monkeypatch, model, columns, y, groups="shop" if by_name else groups).reshape(2, 10, 30)
    assert held.any(axis=(1, 2)).all()
    assert (held == held[:, :1]).all()


@pytest.mark.parametrize("kind", TABLES)
def test_a_series_is_split_by_time_and_a_lone_network_is_checked_on_the_latest_rows(kind, monkeypatch):
    days = np.datetime64("2020-01-01") + np.random.default_rng(0).permutation(300)
    (held,) = held_out(monkeypatch, small(kind, ensemble=1), *problem(kind), time=days)
    assert days[held].min() > days[~held].max()


@pytest.mark.parametrize("kind", EVERY)
def test_rows_with_no_weight_have_no_influence(kind):
    x, y = problem(kind)
    padded = small(kind).fit(np.vstack([x[:40] * 1e6, x]), np.append(y[:40] + 7, y), np.repeat([0, 1], [40, 300]))
    assert_same_answers(padded, small(kind).fit(x, y), x)


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize("unit", [2.0**-200, 2.0**200])
def test_only_the_proportions_of_weights_matter(kind, unit):
    (x, y), weights = problem(kind), np.arange(300) % 3 + 1.0
    assert_same_answers(small(kind).fit(x, y, weights * unit), small(kind).fit(x, y, weights), x)


@pytest.mark.parametrize("class_weight", [{1: 3}, {0: 1, 1: 3, "absent from this fold": 9}, "balanced"])
def test_class_weights_equal_the_matching_sample_weights(class_weight):
    x, y = problem(rv.TableClassifier)
    weights = (150 / np.bincount(y) if class_weight == "balanced" else np.array([1, 3]))[y]
    by_class = small(rv.TableClassifier, class_weight=class_weight).fit(x, y)
    assert_same_answers(by_class, small(rv.TableClassifier).fit(x, y, weights), x)


def test_a_class_with_no_weight_is_left_out_of_validation_and_of_later_passes():
    x, y = problem(rv.TableClassifier)
    y[::7] = 2
    model = small(rv.TableClassifier, class_weight={2: 0}).fit(x, y, validation=(x, y)).partial_fit(x, y)
    assert model.classes_.tolist() == [0, 1]


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("rows", [33, 7])
def test_a_last_batch_of_one_row_and_fewer_rows_than_a_batch_both_train(kind, rows):
    x, y = problem(kind, rows)
    hidden = [rv.Dense(16), rv.BatchNorm(), rv.Activation("relu")]
    assert small(kind, hidden=hidden, ensemble=1, epochs=100).fit(x, y, validation=(x, y)).score(x, y) > 0.8


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_a_column_of_targets_trains_the_same_model_as_a_vector(kind):
    x, y = problem(kind)
    column, vector = (answers(small(kind).fit(x, each), x) for each in (y[:, None], y))
    np.testing.assert_array_equal(column.reshape(vector.shape), vector)


CHANGES = {
    "hidden": (),
    "activation": "tanh",
    "dropout": 0.4,
    "optimizer": "sgd",
    "l1": 0.01,
    "l2": 0.01,
    "bins": 2,
    "epochs": 1,
    "batch_size": 20,
    "ensemble": 1,
    "roles": {0: "ignore"},
    "class_weight": {1: 2},
    "random_state": 1,
    "shuffle": False,
}


@pytest.mark.parametrize("kind", EVERY)
def test_every_setting_changes_the_result(kind):
    x, y = problem(kind)
    usual = answers(small(kind).fit(x, y), x)
    for name in sorted(kind().get_params().keys() - {"device", "n_jobs", "time_limit"}):
        assert not np.array_equal(answers(small(kind, **{name: CHANGES[name]}).fit(x, y), x), usual), name


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("start", ["fit", "partial_fit"])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_on_learning_by_itself(kind, start, duplicate):
    x, y = problem(kind)
    model = getattr(small(kind, epochs=1), start)(x, y)
    before, twin = loss(model, x, y), duplicate(model)
    assert loss(twin.partial_fit(x, y), x, y) < before == loss(model, x, y)


def test_partial_fit_learns_from_batches_that_each_hold_one_class():
    (x, y), model = problem(rv.TableClassifier), small(rv.TableClassifier)
    for label in [0, 1] * 20:
        model.partial_fit(x[y == label], y[y == label], classes=[0, 1])
    assert model.score(x, y) > 0.8


@pytest.mark.parametrize("start", ["fit", "partial_fit"])
def test_partial_fit_learns_after_a_start_on_a_constant_target(start):
    x, y = problem(rv.TableRegressor)
    model = getattr(small(rv.TableRegressor), start)(x, np.zeros(300))
    for _ in range(30):
        model.partial_fit(x, y)
    assert model.score(x, y) > 0.7


@pytest.mark.parametrize("kind", EVERY)
def test_any_number_of_threads_and_fits_at_once_give_the_same_bits(kind):
    def trained(threads):
        with override(threads=threads):
            return answers(small(kind).fit(x, y), x)

    x, y = problem(kind)
    alone = trained(1)
    with ThreadPoolExecutor(3) as pool:
        for each in pool.map(trained, [2, 3, 8]):
            np.testing.assert_array_equal(each, alone)


@pytest.mark.parametrize("kind", TABLES)
def test_members_use_no_more_cores_than_allowed_and_learn_the_same_on_any(kind, monkeypatch):
    (x, y), pools = problem(kind), record_calls(monkeypatch, ThreadPoolExecutor, "__init__")
    monkeypatch.setattr("ranvier.estimators.base.usable_cores", lambda: 3)
    first, *others = (small(kind, ensemble=5, epochs=40, n_jobs=jobs).fit(x, y) for jobs in (1, -2, None, 100))
    assert [workers for _, workers in pools] == [1, 2, 3, 3]
    for other in others:
        assert_same_answers(other, first, x)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit():
    script = """
        import os, signal
        from estimators.tabular import EVERY, problem, small

        def train():
            for kind in EVERY:
                small(kind).fit(*problem(kind))

        train()
        if not (child := os.fork()):
            signal.alarm(60)
            train()
            os._exit(0)
        print(os.waitpid(child, 0)[1])
    """
    assert output_of(python(script)) == "0"


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    ("name", "value"),
    [("hidden", "64"), ("hidden", (0,)), ("dropout", 1), ("ensemble", 0), ("n_jobs", 0), ("random_state", -1)],
)
def test_a_bad_setting_is_named(kind, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        small(kind, **{name: value}).fit(*problem(kind))
