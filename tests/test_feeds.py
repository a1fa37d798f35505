"""`Network.fit` on batches and on large memory maps."""

import os
import signal

import numpy as np
import pytest

import ranvier as rv
from ranvier.network import mapped
from ranvier.network.feeds import Place

X = np.random.default_rng(0).normal(size=(1003, 5)).astype(np.float32)
X = X[np.argsort(X[:, 0] + X[:, 1])]
Y = (np.arange(len(X)) > 500) * 1  # sorted by label


def network(rate=0.01):
    return rv.Network([rv.Dense(8, "relu"), rv.Dense(2)], 5, "cross_entropy", rv.Adam(rate))


def batches(size=96):
    return [(X[start : start + size], Y[start : start + size]) for start in range(0, len(X), size)]


def fitted(*data, rate=0.01, **options):
    net = network(rate)
    net.fit(*data, progress=False, **options)
    return net


def assert_same(first, second):
    assert first.history == second.history
    for name, values in first.weights.items():
        np.testing.assert_array_equal(values, second.weights[name])


@pytest.mark.parametrize("rate", [0.01, rv.CosineDecay(0.01)])
def test_batches_train_as_the_arrays_that_they_were_cut_from(rate):
    options = {"epochs": 3, "shuffle": False, "rate": rate, "validation": (X[::7], Y[::7])}
    assert_same(fitted(batches(), **options), fitted(X, Y, **options))


def test_each_batch_can_be_one_step():
    assert fitted(batches(), epochs=2, batch_size=None).history[-1].step == 2 * len(batches())


def test_an_iterator_is_one_epoch():
    net = fitted(iter(batches()))
    net.fit((batch for batch in batches()), progress=False)
    assert_same(net, fitted(batches(), epochs=2))


def test_rows_of_no_weight_in_a_batch_are_left_out():
    weighted = [(x, np.where(np.arange(len(y)) % 2, y, 0), np.arange(len(y)) % 2) for x, y in batches()]
    plain = [(x[1::2], y[1::2], np.ones(len(y) // 2)) for x, y in batches()]
    assert_same(fitted(weighted, epochs=1), fitted(plain, epochs=1))


def test_ctrl_c_breaks_into_the_callers_code_and_the_run_resumes_from_a_file(tmp_path):
    class Stuck:
        def __iter__(self):
            yield from batches()[:4]
            os.kill(os.getpid(), signal.SIGINT)
            raise AssertionError("Ctrl-C was held back")

    with pytest.warns(UserWarning, match="Interrupted at step 12"):
        fitted(Stuck(), checkpoint=tmp_path / "run.rvn")
    net = rv.load(tmp_path / "run.rvn")
    net.fit(batches(), epochs=2, progress=False)
    assert_same(net, fitted(batches(), epochs=2))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (iter(batches()), {"epochs": 2}, "gives one epoch, not 2"),
        (iter(batches()), {"rate": rv.CosineDecay(0.01)}, "length of an epoch"),
        (iter([]), {}, "no batches"),
        (batches(), {"target_loss": 0.1}, "need validation data"),
        (batches(), {"sample_weight": Y}, "in each of them"),
        ([*batches()[:2], (X[:4] * np.nan, Y[:4])], {}, r"Batch 3's x\[0, 0\] is nan"),
        ([X], {}, "Batch 1 is 'ndarray'"),
        (X, {}, "fit needs y"),
    ],
)
def test_batches_that_cannot_work_are_refused(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fitted(data, **options)


@pytest.fixture
def on_disk(tmp_path, monkeypatch):
    """Maps X, which then counts as large."""
    monkeypatch.setattr(mapped, "LARGEST_AT_RANDOM", 1000)
    monkeypatch.setattr(mapped, "_BLOCK_BYTES", 5000)
    monkeypatch.setattr(mapped, "_RUNS", 32)
    np.save(tmp_path / "x.npy", X)
    return lambda mode="r": np.load(tmp_path / "x.npy", mmap_mode=mode)


@pytest.mark.parametrize("weights", [None, np.arange(len(X)) % 3])
def test_a_large_map_gives_each_row_once_in_blocks_that_mix_the_labels(on_disk, weights):
    feed = mapped.feed_for(network().model, on_disk(), Y, weights, 16)

    def rows(epoch, done=0):
        return [block.data.arrays["x"][block.order] for block in feed.blocks(Place(0, epoch, done, True))]

    blocks, taken = rows(0), np.concatenate(rows(0))
    assert sorted(taken.tolist()) == sorted((X if weights is None else X[weights > 0]).tolist())
    assert len(blocks) > 4
    assert all(0.4 < np.mean(each[:, 0] + each[:, 1] > X[500, :2].sum()) < 0.6 for each in blocks)
    assert not np.array_equal(taken, np.concatenate(rows(1)))
    np.testing.assert_array_equal(np.concatenate(rows(0, 333)), taken[333:])


def test_a_large_map_sorted_by_label_is_learned(on_disk):
    assert fitted(on_disk(), Y, epochs=5, batch_size=16).evaluate(X, Y).accuracy > 0.97


def test_a_private_map_keeps_its_changes_and_a_bad_value_has_its_own_row(on_disk):
    x = on_disk("c")
    x[987, 3] = np.inf
    with pytest.raises(ValueError, match=r"x\[987, 3\] is inf"):
        fitted(x, Y, batch_size=16)
