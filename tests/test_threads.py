"""Threads, forks and the floating-point mode."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from internals import override, record_calls, record_programs, record_thread_counts
from support import assert_same_bits, classes, classifier, fit, normal, output_of, python, stateful

import ranvier as rv
from ranvier import machine

X, Y = classes(1000)


def trained(threads):
    network = stateful()
    with override(threads=threads):
        fit(network, X, Y, 5, 100)
    return network.weights


@pytest.fixture(scope="module")
def alone():
    return trained(1)


def heavy_fit(**options):
    network = rv.Network([rv.Dense(256, "relu"), rv.Dense(256)], 256, "mse")
    fit(network, normal(1024, 256), normal(1024, 256), 1, 128, **options)


@pytest.mark.parametrize("threads", [2, 3, 8])
def test_any_number_of_threads_gives_the_same_bits(threads, alone, monkeypatch):
    counts = record_thread_counts(monkeypatch)
    assert_same_bits(trained(threads), alone)
    assert threads in counts()


def test_fits_running_at_once_give_the_same_bits(alone):
    with ThreadPoolExecutor(4) as pool:
        for weights in pool.map(trained, [1, 2, 2, 3]):
            assert_same_bits(weights, alone)


def test_one_network_cannot_be_fitted_twice_at_once():
    with pytest.raises(RuntimeError, match="already being fitted"):
        fit(classifier(), X, Y, callbacks=[lambda network, _: fit(network, X, Y)])


def test_no_thread_outlives_a_call():
    before = set(threading.enumerate())
    trained(8)
    assert set(threading.enumerate()) <= before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit_even_if_another_thread_was_compiling():
    script = """
        import os, signal, threading
        import ranvier as rv
        from internals import override
        from support import classes, classifier, fit

        def train(network):
            with override(threads=2):
                fit(network, *classes(), 1)

        def keep_compiling():
            for units in range(40, 99):
                if not done:
                    rv.Network([rv.Dense(units)], 5, "mse").predict(classes()[0])

        train(classifier())
        done = False
        threading.Thread(target=keep_compiling).start()
        for units in (21, 22):
            if not (child := os.fork()):
                signal.alarm(60)
                train(rv.Network([rv.Dense(units)], 5, "cross_entropy"))
                os._exit(0)
            print(os.waitpid(child, 0)[1])
        done = True
    """
    assert output_of(python(script)).split() == ["0", "0"]


@pytest.mark.skipif(machine.usable_cores() < 2, reason="needs two cores")
def test_threads_are_used_up_to_the_number_asked_for(monkeypatch):
    counts = record_thread_counts(monkeypatch)
    heavy_fit(threads=1)
    assert counts() == {1}
    heavy_fit(threads=1000)
    assert 1 < max(counts()) <= machine.usable_cores()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_obey_cpu_affinity(monkeypatch):
    counts, cores = record_thread_counts(monkeypatch), os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        heavy_fit(threads=8)
    finally:
        os.sched_setaffinity(0, cores)
    assert counts() == {1}


def test_threads_obey_joblibs_limit():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)(joblib.delayed(machine.usable_cores)() for _ in range(2)) == [1, 1]


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/a/b", {"a/b/cpu.max": "300000 100000"}, 3),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("3:cpu:/a", {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_threads_obey_a_containers_quota(membership, files, cores, tmp_path, monkeypatch):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "_cpu_quota", machine._cpu_quota.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert machine.usable_cores() == cores


@pytest.mark.parametrize("threads", [1, 3])
def test_subnormals_are_flushed_and_the_callers_mode_is_restored(threads):
    network, x = rv.Network([rv.Dense(1, bias=False)], 1, "mse", rv.SGD(0.25)), np.ones(64, np.float32)
    with override(threads=threads):
        network.set_weights({"dense_1.weight": [[1e-20]]})
        assert not network.predict(np.full(100_000, 1e-20)).any()
        fit(network, x, 0 * x, 35)  # halves the weight 70 times, which would leave 1e-41
        assert abs(network.weights["dense_1.weight"]) >= np.finfo(np.float32).tiny
        with pytest.raises(ValueError, match="nan"):
            fit(network, x * np.nan, x)
    assert np.float32(1e-20) * np.float32(1e-20) > 0


def test_a_row_has_the_same_bits_alone_and_in_any_batch(lanes):
    layers = [rv.Dense(70, "gelu"), rv.BatchNorm(), rv.LayerNorm(), rv.Dense(33, "tanh"), rv.Dense(3)]
    network, x = rv.Network(layers, 129, "cross_entropy"), normal(300, 129)
    with override(threads=3):
        together = network.predict(x)
    np.testing.assert_array_equal(np.concatenate([network.predict(row[None]) for row in x]), together)
    np.testing.assert_array_equal(network.predict(x[5:12]), together[5:12])


def test_many_threads_can_predict_at_once():
    network, batches = stateful(), [X[start : start + (1, 300)[start % 2]] for start in range(600)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(network.predict, batches))
    for batch, answer in zip(batches, answers, strict=True):
        np.testing.assert_array_equal(answer, network.predict(batch))


def test_predicting_a_row_again_neither_generates_code_nor_starts_a_thread(monkeypatch):
    network = classifier()
    network.predict(X[:1])
    programs, starts = record_programs(monkeypatch), record_calls(monkeypatch, threading.Thread, "start")
    for row in X[:50]:
        network.predict(row[None])
    assert (programs, starts) == ([], [])


def test_a_fit_finishes_when_no_helper_thread_can_start():
    script = """
        import threading
        from internals import override
        from support import classes, classifier, fit

        def train():
            threading.main_thread().join()  # from here on, the interpreter refuses new work to thread pools
            with override(threads=3):
                print(len(fit(network, *classes(), 2)))

        network = classifier()
        threading.Thread(target=train).start()
    """
    assert output_of(python(script)) == "2"
