"""All that surrounds the steps is as it is natively. One design serves most of these, so XLA compiles it once."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from unittest.mock import Mock

import numpy as np
import pytest
from device_cases import every_step, words
from support import assert_close, assert_same_bits, classes, fit, output_of, python, unchanged

import ranvier as rv
from ranvier.backends import jax as lowered
from ranvier.backends.jax import compiling, device, program
from ranvier.ragged import values_of

X, Y = classes(100)
HAS_GPU = lowered.processors(None)[0].platform == "gpu"


def small(learning_rate=0.05):
    layers = [rv.Dense(6, "relu"), rv.Dropout(0.2), rv.Dense(3)]
    return rv.Network(layers, 5, "cross_entropy", rv.SGD(learning_rate, momentum=0.5))


def trained(epochs=3, device="jax", **options):
    fit(network := small(), X, Y, epochs, device=device, **options)
    return network


@pytest.fixture
def calls(monkeypatch):
    """The steps that each call of the device was asked for."""
    seen, call = [], compiling.Steps.__call__

    def counting(steps, requests):
        seen.append([int(each.count) for each in requests])
        return call(steps, requests)

    monkeypatch.setattr(compiling.Steps, "__call__", counting)
    return seen


def test_a_model_goes_to_and_fro_between_back_ends(tmp_path):
    trained(1, validation=(X[:9], Y[:9])).save(path := tmp_path / "model.rvn")
    network = rv.load(path)
    for where in ("cpu", "jax"):
        fit(network, X, Y, 1, validation=(X[:9], Y[:9]), device=where)
    native = trained(3, "cpu", validation=(X[:9], Y[:9]))
    assert_close(network.weights, native.weights)
    np.testing.assert_allclose(network.history, native.history, 1e-5)
    np.testing.assert_allclose(network.evaluate(X[:9], Y[:9], device="jax"), native.evaluate(X[:9], Y[:9]), 1e-5)


def test_the_number_of_steps_in_a_call_changes_no_bit_and_compiles_nothing(monkeypatch, calls):
    expected, functions = trained().weights, compiling.steps_for.cache_info().misses
    for most in (1, 3):
        calls.clear()
        monkeypatch.setattr(compiling.Steps, "within", lambda *_, most=most: most)
        assert_same_bits(trained().weights, expected)
        assert calls == ([[1]] * 12 if most == 1 else [[3], [1]] * 3)
    assert compiling.steps_for.cache_info().misses == functions


def test_data_is_sent_once_for_a_whole_fit(monkeypatch):
    sent, put = [], device.jax.device_put
    monkeypatch.setattr(device.jax, "device_put", lambda *arguments: sent.append(1) or put(*arguments))
    trained(1, validation=(X[:9], Y[:9]))
    once = len(sent)
    trained(5, validation=(X[:9], Y[:9]))
    assert len(sent) == 2 * once > 0


def test_data_that_does_not_fit_goes_a_few_batches_at_a_time(monkeypatch, calls):
    native, case = every_step(), every_step()
    native.fit("cpu")
    monkeypatch.setattr(device, "_SHARE_FOR_DATA", 0)
    monkeypatch.setattr(program, "_MOST_BYTES_IN_A_CALL", 15_000)
    monkeypatch.setattr(compiling.Steps, "within", lambda *_: 100)
    case.fit("jax")
    assert calls[:3] == [[2], [2], [1]]
    assert_close(case.network.weights, native.network.weights, 1e-4)


def test_sequences_of_very_different_lengths_come_back_in_order(monkeypatch):
    monkeypatch.setattr(program, "_MOST_ROWS_IN_A_BLOCK", 2)
    network = rv.Network([rv.Dense(2)], (None, 5), "mse")
    x = rv.Sequences(X, [3, 0, 40, 7, 1], [0, 5, 20, 90, 99])
    assert_close(*(values_of(network.predict(x, device=where)) for where in ("jax", "cpu")))


def test_a_callback_reads_and_changes_the_weights_in_training():
    def halve(network, _):
        seen.append(network.predict(X[:1]))
        network.set_weights({name: values / 2 for name, values in network.weights.items()})

    seen = []
    assert_close(*(trained(device=where, callbacks=[halve]).weights for where in ("jax", "cpu")))
    assert_close(np.array(seen[:3]), np.array(seen[3:]))


@pytest.mark.parametrize("where", ["cpu", "jax"])
def test_another_thread_predicts_during_a_fit(where, monkeypatch):
    """It asks just when a call has used up the old weights, and has yet to hand over the new ones."""
    network, predictions, call = small(), [], compiling.Steps.__call__

    def interrupted(steps, requests):
        results = call(steps, requests)
        predictions.append(pool.submit(network.predict, X[:9], device=where))
        wait(predictions, 0.02)
        return results

    with monkeypatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr(compiling.Steps, "__call__", interrupted)
        fit(network, X, Y, 3, device="jax")
    assert_close([each.result() for each in predictions][-1], network.predict(X[:9]))
    assert_same_bits(network.weights, trained().weights)


def test_a_network_keeps_its_code_however_many_others_there_are():
    network, made = trained(1), compiling.steps_for.cache_info()
    fit(network, X, Y, 1, device="jax")
    assert compiling.steps_for.cache_info() == made  # so the cache, which may have dropped it, was not even asked


def test_arrays_that_change_in_place_are_sent_again():
    def batches():
        for start in (0, 32, 64):
            x[:32] = X[start : start + 32]
            yield x[:32], Y[start : start + 32]

    networks = {"cpu": small(), "jax": small()}
    for where, network in networks.items():
        fit(network, x := X.copy(), Y, 1, device=where)
        x *= -2
        fit(network, x, Y, 1, device=where)
        network.fit(batches(), device=where, progress=False)
    assert_close(networks["jax"].weights, networks["cpu"].weights)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_a_bad_value_is_named(bad):
    x, network = X.astype(np.float64), small()
    x[7, 2] = bad
    with unchanged(network), pytest.raises(ValueError, match=r"^x\[7, 2\] is .*must be finite"):
        fit(network, x, Y, device="jax")
    with unchanged(network), pytest.raises(ValueError, match=r"^validation x\[7, 2\] is"):
        fit(network, X, Y, validation=(x[:9], Y[:9]), device="jax")
    with pytest.raises(ValueError, match=r"^x\[7, 2\] is"):
        network.predict(x, device="jax")


def test_a_bad_value_that_is_never_used_does_no_harm():
    case, clean = every_step(), every_step()
    case.x.values[-1] = np.nan  # past the end of every sequence
    case.fit("jax"), clean.fit("jax")
    assert_same_bits(case.network.weights, clean.network.weights)
    case.x.values[4] = np.nan
    with pytest.raises(ValueError, match=r"^x\[0\]\[4, 0\] is nan"):
        case.fit("jax")


def test_divergence_changes_nothing():
    network = trained(1)
    network.optimizer = rv.SGD(1e30, momentum=0.5)
    with unchanged(network), pytest.raises(rv.DivergenceError, match="epoch 2"):
        fit(network, X, Y, device="jax")
    network.optimizer = small().optimizer
    fit(network, X, Y, 2, device="jax")
    assert_same_bits(network.weights, trained().weights)


def test_a_full_device_is_a_memory_error(monkeypatch):
    def fail(*_):
        raise device.jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8 GiB")

    network = trained(1)
    monkeypatch.setattr(compiling.Steps, "__call__", fail)
    with unchanged(network), pytest.raises(MemoryError, match="smaller batch"):
        fit(network, X, Y, device="jax")


def test_ctrl_c_within_an_epoch_resumes_exactly(monkeypatch):
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="Interrupted at step 2"):
        patch.setattr(compiling.Steps, "within", lambda *_: signal.raise_signal(signal.SIGINT) or 2)
        network = trained()
    fit(network, X, Y, 3, device="jax")
    assert_same_bits(network.weights, trained().weights)


def test_a_time_limit_ends_the_fit():
    assert fit(small(), X, Y, time_limit=0.05, device="jax").stopped == "time_limit"


def test_an_unknown_device_is_refused():
    with pytest.raises(ValueError, match=r"no device called 'cuda'.*cpu, gpu, jax"):
        small().predict(X, device="cuda")


@pytest.mark.skipif(HAS_GPU, reason="there is a GPU")
def test_with_no_gpu_the_error_has_the_install_line():
    with pytest.raises(OSError, match=r'no GPU.*pip install "\.\[gpu\]"'):
        fit(small(), X, Y, device="gpu")


def test_with_none_of_the_platforms_that_jax_is_allowed_the_error_has_the_install_line(monkeypatch):
    monkeypatch.setattr(device.jax, "local_devices", Mock(side_effect=AssertionError))
    with pytest.raises(OSError, match=r"no device here.*pip install"):
        small().predict(X, device="jax")


def test_with_no_jax_the_error_has_the_install_line(monkeypatch):
    monkeypatch.delattr("ranvier.backends.jax")
    monkeypatch.setitem(sys.modules, "ranvier.backends.jax", None)
    with pytest.raises(ImportError, match=r'needs JAX.*pip install "\.\[gpu\]"'):
        fit(small(), X, Y, device="gpu")


def test_two_devices_match_one(tmp_path):
    """Batches of 21 rows and of 13, neither of which they can share evenly."""
    script = """
        import sys
        import numpy as np
        from device_cases import words
        from ranvier.backends.jax import compiling

        def call(steps, calls, original=compiling.Steps.__call__):
            if not texts:
                arguments = [each.stores for each in calls], [each._replace(stores=[]) for each in calls]
                texts.append(steps._function.lower(*arguments).compile().as_text())
            return original(steps, calls)

        texts, compiling.Steps.__call__ = [], call
        (case := words()).fit("jax")
        np.savez(sys.argv[1], predicted=case.network.predict(case.x, device="jax"), **case.network.weights)
        print("all-reduce" in texts[0])
    """
    environment = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": 2}
    two = python(script, path := tmp_path / "two.npz", PYTHONPATH=os.pathsep.join(sys.path), **environment)
    (one := words()).fit("jax")
    assert output_of(two) == "True"
    expected = one.network.weights | {"predicted": one.network.predict(one.x, device="jax")}
    assert_close(dict(np.load(path)), expected, 1e-4, 1e-5)
