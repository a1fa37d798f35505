"""Jobs on a real Dask scheduler and worker processes, on loopback."""

import os
import signal
import socket
from collections import deque

import numpy as np
import pytest
from distributed import Client
from joblib import parallel_config
from support import assert_same_bits, classes

import ranvier as rv
from ranvier.cli import main
from ranvier.cluster import Workers, connected
from ranvier.estimators import bagging

X, Y = classes(300)


def bagged():
    return rv.TableClassifier((16,), ensemble=3, bins=3, batch_size=2, epochs=8).fit(X, Y)


def test_an_ensemble_has_the_same_bits_on_a_cluster_that_loses_a_worker(cluster, monkeypatch):
    local, resume, turns = bagged(), bagging.Member.resume, []
    with Client(cluster, set_as_default=False) as client, parallel_config(backend="dask", client=client):
        client.wait_for_workers(2)
        pids = list(client.run(os.getpid).values())

        def kill_a_busy_worker(member, state):
            turns.append(member)
            if len(turns) == 7:
                busy = [worker for worker, keys in client.processing().items() if keys] or list(client.nthreads())
                os.kill(client.run(os.getpid)[busy[0]], signal.SIGKILL)
            resume(member, state)

        monkeypatch.setattr(bagging.Member, "resume", kill_a_busy_worker)
        remote = bagged()
        client.wait_for_workers(2)
        assert len(set(pids) & set(client.run(os.getpid).values())) == 1
    assert_same_bits(remote.network_.weights, local.network_.weights)
    assert remote.training_._replace(seconds=0) == local.training_._replace(seconds=0)


def test_data_goes_to_each_worker_once_and_a_lost_job_runs_again(cluster, tmp_path):
    class Counted:
        def __reduce__(self):
            sent.append(1)
            return np.arange, (10,)

    def job(shared, item):
        if item == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return int(shared[item]), os.getpid()

    def results_of(items):
        return sorted(each for ended in workers.drain(job, deque(items)) for each in ended)

    sent = []
    with connected(cluster), Workers(Counted(), 1) as workers:
        results = [each for items in (range(3), range(3, 6), range(6, 10)) for each in results_of(items)]
        with pytest.raises(IndexError):
            results_of([10])
    values, pids = zip(*results, strict=True)
    assert values == tuple(range(10))
    assert os.getpid() not in pids
    assert (tmp_path / "died").exists()
    assert len(set(pids)) <= len(sent) <= 3  # two workers, and the one that took the place of the dead one


def test_the_command_trains_on_a_cluster(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("data.csv", np.c_[X, Y], "%.4g", ",", header="a,b,c,d,e,y", comments="")

    def train(*more):
        with pytest.raises(SystemExit) as ending:
            main(["train", *"data.csv --target y --hidden 16 --epochs 2 --ensemble 2".split(), *more])  # noqa: SIM905
        assert ending.value.code == 0

    train("-o", "here.rvn")
    monkeypatch.setattr(bagging.Member, "take_turn", lambda *_: pytest.fail("trained here"))
    train("-o", "there.rvn", "--cluster", cluster)
    assert (tmp_path / "there.rvn").read_bytes() == (tmp_path / "here.rvn").read_bytes()


def test_an_address_with_no_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("ranvier.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held but not listening, so that nothing else can answer
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"No Dask scheduler answers at {address}"), connected(address):
            pytest.fail("connected")
