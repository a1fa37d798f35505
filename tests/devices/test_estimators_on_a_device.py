import threading

import numpy as np
import pytest
from support import assert_close, assert_same_bits, classes, normal

import ranvier as rv
from ranvier.backends.jax import compiling
from ranvier.cli import main
from ranvier.network import devices, engine

X, Y = classes(102)
PICTURES = np.random.default_rng(0).integers(256, size=(12, 4, 4, 1), dtype=np.uint8)
TEXTS, TWO = ["good film", "bad film"] * 6, [0, 1] * 6
SERIES = {"level": np.sin(np.arange(120) / 3)}
DENSE = [rv.Flatten(), rv.Dense(2)]


def ensemble(device):
    model = rv.TableClassifier(4, bins=0, epochs=4, batch_size=27, ensemble=3, device=device)
    return model.fit(X, Y)


def test_members_take_their_steps_in_the_same_calls(monkeypatch, tmp_path):
    """Two have 81 rows and one has 82, so that one takes a step more in each epoch."""
    counts, arrays, call = [], [], compiling.Steps.__call__
    barrier, enter = threading.Barrier(3), engine.Engine.trainer

    def watching(steps, calls):
        counts.append(sorted(int(each.count) for each in calls))
        arrays.append({id(each.data.arrays["x"]) for each in calls})
        return call(steps, calls)

    with monkeypatch.context() as patch:
        patch.setattr(compiling.Steps, "__call__", watching)
        patch.setattr(compiling.Steps, "within", lambda *_: 100)
        patch.setattr(engine.Engine, "trainer", lambda *arguments: (barrier.wait(60), enter(*arguments))[1])
        model = ensemble("jax")
    assert counts == [[3, 3, 4]] * 4
    assert all(len(each) == 1 for each in arrays)
    assert_close(model.predict_proba(X), ensemble("cpu").predict_proba(X), 1e-3)
    assert_same_bits(ensemble("jax").network_.weights, model.network_.weights)
    model.save(path := tmp_path / "model.rvn")
    assert rv.load(path).device == "cpu"
    assert b"jax" not in path.read_bytes()


def test_members_of_unlike_designs_share_their_data_but_not_their_calls():
    seats = devices.for_members("jax", ["wide", "deep", "wide"])
    copies = [seat.whole(X, True) for seat in seats]
    assert copies[0] is copies[1] is copies[2]
    assert [seat.members for seat in seats] == [2, 1, 2]


def test_a_failed_call_reaches_every_member(monkeypatch):
    monkeypatch.setattr(compiling.Steps, "__call__", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ensemble("jax")


@pytest.fixture
def asked(monkeypatch):
    """The devices that networks were told to train and to predict on, while all of them run natively."""
    seen = {"fit": set(), "predict": set()}
    monkeypatch.setattr(devices, "choose", lambda device: device)
    for name, method in [(name, getattr(rv.Network, name)) for name in seen]:

        def noting(*arguments, device="cpu", name=name, method=method, **options):
            seen[name].add(device)
            return method(*arguments, **options)

        monkeypatch.setattr(rv.Network, name, noting)
    return seen


USES = {
    "TableRegressor": ({"hidden": 2, "bins": 0, "ensemble": 1}, (X, X[:, 0]), lambda model: model.predict(X)),
    "ImageClassifier": ({"layers": DENSE}, (PICTURES, TWO), lambda model: model.predict(PICTURES)),
    "TextClassifier": (
        {"layers": [rv.GlobalAvgPool()]},
        (TEXTS, TWO),
        lambda model: model.predict(TEXTS),
    ),
    "SequenceClassifier": (
        {"layers": [rv.GlobalAvgPool()]},
        (normal(12, 3, 2), TWO),
        lambda model: model.predict(normal(12, 3, 2)),
    ),
    "Forecaster": (
        {"target": "level", "horizon": 1, "time": False, "hidden": 2},
        (SERIES,),
        lambda model: model.predict(SERIES),
    ),
    "CharModel": ({"hidden": 2}, (TEXTS,), lambda model: model.score(TEXTS)),
    "Autoencoder": ({"latent": 2}, (X,), lambda model: model.transform(X)),
}


@pytest.mark.parametrize("kind", USES)
def test_every_estimator_trains_and_predicts_on_its_device(kind, asked):
    options, data, use = USES[kind]
    model = getattr(rv, kind)(epochs=1, device="gpu", **options).fit(*data)
    asked["predict"].clear()
    use(model)
    assert asked == {"fit": {"gpu"}, "predict": {"gpu"}}


def test_the_perceptron_trains_on_its_device(asked):
    rv.Perceptron(1, device="gpu").fit(X, Y)
    assert asked["fit"] == {"gpu"}


def test_a_missing_device_is_reported_before_the_data_is_read():
    with pytest.raises(ValueError, match="no device called 'tpu'"):
        rv.ImageClassifier(device="tpu").fit(["absent.png", "gone.png"], [0, 1])


def test_a_search_reports_a_missing_device_before_the_data_is_read():
    with pytest.raises(ValueError, match="no device called 'tpu'"):
        rv.tune(rv.TableClassifier(device="tpu"), X, Y[:5])


def test_every_trial_of_a_search_trains_on_its_device(asked):
    model = rv.TableRegressor(2, bins=0, epochs=1, ensemble=1, device="gpu")
    rv.tune(model, X, X[:, 0], space={"l2": [0.1]}, method="grid", folds=1, progress=False)
    assert asked["fit"] == {"gpu"}


@pytest.mark.parametrize("data", ["rows.npz", "rows.csv"])
def test_the_commands_pass_their_device_on(data, asked, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    np.savez("rows.npz", x=X, y=X[:, 0])
    np.savetxt("rows.csv", X, delimiter=",", header="a,b,c,d,e", comments="")
    table = " --target a --ensemble 1" * data.endswith("csv")
    lines = [f"train {data} -o m.rvn --epochs 1 --hidden 2{table}", f"predict m.rvn {data}", f"evaluate m.rvn {data}"]
    for line in lines:
        asked["predict"].clear()
        with pytest.raises(SystemExit, match="0"):
            main([*line.split(), "--device", "GPU"])
        assert asked["fit"] == {"gpu"} <= asked["predict"]
