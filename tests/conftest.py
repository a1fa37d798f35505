import gc
import os
import signal

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support", "jax_reference")
settings.register_profile("repeatable", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("repeatable")
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")  # its older emitters compile much sooner


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all of JAX and SciPy


@pytest.fixture(scope="session", autouse=True)
def _empty_code_cache(tmp_path_factory):
    """One for the whole run, so that pytest's workers do not each compile the same code."""
    own = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RANVIER_CACHE_DIR", str((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "code"))
        yield


@pytest.fixture(params=["neon", "avx2", "avx512"])
def lanes(request):
    """Runs a test with vectors of 4, 8 and 16 lanes."""
    from internals import override

    with override(vectors=request.param):
        yield request.param


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_as_in_a_terminal():
    """A shell starts its background jobs with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture(scope="session")
def cluster(_empty_code_cache):
    """The address of a Dask scheduler on loopback, with two worker processes that are restarted if they die."""
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local:
        yield local.scheduler_address
