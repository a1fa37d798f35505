"""Runs that are killed, interrupted or short of disk, and then run again."""

import errno
import os

import pytest
from support import assert_same_bits, classes, fit, output_of, python, stateful

import ranvier as rv
from ranvier.cli.fits import Fit, fit_in_turn
from ranvier.network import journal

X, Y = classes()
HELD = classes(seed=1)

# Children are forked from a process that has imported and compiled everything, so that twenty kills take little time.
KILLING = """
    import contextlib, io, os, random, re, signal, sys, time
    from pathlib import Path
    import gc, joblib, numpy as np
    from ranvier.cli import main
    from ranvier.network import journal, training

    os.chdir(sys.argv[1])
    journal._LEAST_SECONDS, training._CALL_SECONDS = 0, 0.002
    x = np.random.default_rng(0).normal(size=(1000, 3))
    y = (np.sin(3 * x[:, 0]) > x[:, 1] * x[:, 2]).astype(int)
    np.savetxt("data.csv", np.c_[x, y], "%.3f,%.3f,%.3f,%d", header="a,b,c,y", comments="")
    np.savez("data.npz", x=x, y=y)

    def train(*more):
        with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
            main(["train", *sys.argv[2].split(), "--hidden", "16", "--dropout", "0.1", "--batch-size", "2", *more])

    def steps_kept():
        kept = Path("run.ckpt").read_bytes() if Path("run.ckpt").exists() else b""
        return sum(map(int, re.findall(rb'"step[^:a-z]*: *([0-9]+)', kept)))

    train("-o", "whole.rvn")
    gc.freeze()  # or a child's first collection copies every page
    moments = random.Random(0)
    for _ in range(20):
        before = steps_kept()
        if not (child := os.fork()):
            train("-o", "broken.rvn", "--checkpoint", "run.ckpt")
            os._exit(0)
        while (now := steps_kept()) == before and not os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            time.sleep(0.002)
        time.sleep(moments.uniform(0, 0.006))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        assert len(list(Path().glob(".*"))) <= 1
        assert now > before  # so it did not begin again
    train("-o", "broken.rvn", "--checkpoint", "run.ckpt")
"""


@pytest.mark.skipif(not hasattr(os, "waitid"), reason="needs fork and waitid")
@pytest.mark.parametrize("job", ["data.csv --target y --epochs 32 --ensemble 8 --threads 1", "data.npz --epochs 600"])
def test_a_run_that_is_killed_twenty_times_ends_on_the_same_bytes(job, tmp_path):
    output_of(python(KILLING, tmp_path, job))
    assert (tmp_path / "broken.rvn").read_bytes() == (tmp_path / "whole.rvn").read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["broken.rvn", "data.csv", "data.npz", "whole.rvn"]  # noqa: PTH208


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "_LEAST_SECONDS", 0)
    monkeypatch.setattr("ranvier.network.checkpoint._SPACING", 0)
    return tmp_path / "run.ckpt"


def two_fits(epochs_seen, fail_at=None):
    def look(_, epoch):
        if epoch.number == fail_at:
            raise OSError("the power failed")
        epochs_seen.append(epoch.number)

    network = stateful()
    first = fit(network, X, Y, 50, validation=(HELD[0], HELD[1][::-1]), patience=2, callbacks=[look])
    second = fit(network, X, Y, 6, validation=HELD, callbacks=[look])
    return network, [(each.epochs, each.stopped, each.step, each.best_epoch, each.best) for each in (first, second)]


def test_finished_fits_are_recalled_and_an_unfinished_one_goes_on(path):
    whole, histories = two_fits(every := [])
    assert histories[0][1] == "patience"
    with pytest.raises(OSError, match="power"), rv.resumable(path):
        two_fits([], fail_at=every[-3])
    with pytest.raises(rv.ModelFileError, match="is a checkpoint"):
        rv.load(path)
    with rv.resumable(path):
        resumed, again = two_fits(seen := [])
    assert (seen, again) == (every[-3:], histories)
    assert_same_bits(resumed.weights, whole.weights)
    assert not path.exists()


def cut_short(path):
    def interrupt(_, epoch):
        if epoch.number == 2:
            raise KeyboardInterrupt

    with rv.resumable(path), pytest.warns(UserWarning, match="Interrupted"):
        fit(stateful(), X, Y, 6, callbacks=[interrupt])


@pytest.mark.parametrize("change", [{"y": Y[::-1]}, {"epochs": 7}, {"batch_size": 16}, {"validation": HELD}])
def test_the_checkpoint_of_another_run_is_refused_and_kept(path, change):
    cut_short(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="other data or settings"), rv.resumable(path):
        fit(stateful(), **{"x": X, "y": Y, "epochs": 6} | change)
    assert path.read_bytes() == before


def test_fits_after_one_that_was_cut_short_go_on_unless_they_built_on_it(path):
    def three_fits(seen, is_cut_short=False):
        def look(_, epoch):
            seen.append(epoch.number)
            if is_cut_short and len(seen) % 2 == 0:
                raise KeyboardInterrupt

        first, other = stateful(), stateful()
        for network in first, other, first:
            fit(network, X, Y, 3, callbacks=[look])
        return first

    with rv.resumable(path), pytest.warns(UserWarning, match="Interrupted"):
        three_fits([], is_cut_short=True)
    with rv.resumable(path):
        resumed = three_fits(seen := [])
    assert seen == [3, 3, 4, 5, 6]
    assert_same_bits(resumed.weights, three_fits([]).weights)
    assert not path.exists()


def blend(batch_size=8):
    return rv.TableClassifier((4,), ensemble=[{}, {"batch_size": batch_size}], bins=0, epochs=1).fit(X, Y)


@pytest.mark.parametrize("error", [KeyboardInterrupt, TimeoutError])
def test_a_stop_between_fits_keeps_the_file_for_just_the_same_blend(path, error):
    def stop(_):
        raise error

    with rv.resumable(path):
        fit_in_turn([Fit(1, lambda _: blend()), Fit(1, stop)], None)
    with pytest.raises(ValueError, match="other data or settings"), rv.resumable(path):
        blend(batch_size=7)


def test_a_full_disk_leaves_the_last_good_checkpoint(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    cut_short(path)
    before = path.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"), rv.resumable(path):
        patch.setattr(os, "fsync", full)
        fit(stateful(), X, Y, 6)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [before]


@pytest.mark.parametrize("write", [stateful().save, lambda path: path.write_text("a,b\n1,2\n")])
def test_another_file_is_not_taken_for_a_checkpoint(path, write):
    write(path)
    with pytest.raises(FileExistsError, match="something else"), rv.resumable(path):
        pytest.fail("trained")
