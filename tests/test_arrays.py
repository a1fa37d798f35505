"""The caller's arrays are read where they lie, whatever their type and layout."""

import os
import tracemalloc
from functools import cache

import numpy as np
import pytest
from support import assert_same_bits, fit, output_of, python

import ranvier as rv

GENERATOR = np.random.default_rng(0)
X, Y = GENERATOR.integers(100, size=(50, 19)).astype(np.float32), GENERATOR.integers(2, size=(50, 3)).astype(np.float32)


def network():
    return rv.Network([rv.Dense(3)], 19, "mse")


def results(x, y):
    model = network()
    fit(model, x, y, 2, 16)
    return model.weights | {"prediction": model.predict(x)}


@cache
def plain_results():
    return results(X, Y)


def unaligned(array, _):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def mapped(array, folder):
    np.save(path := folder / f"{array.shape[1]}.npy", array)
    return np.load(path, mmap_mode="r")


def field_of_records(array, _):
    records = np.zeros(array.shape, [("flag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "fortran": lambda array, _: np.asfortranarray(array),
    "strided": lambda array, _: array.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "rows_reversed": lambda array, _: array[::-1].copy()[::-1],
    "both_reversed": lambda array, _: array[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned_and_read_only": unaligned,
    "memory_map": mapped,
    "field_of_records": field_of_records,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_bits(layout, tmp_path):
    assert_same_bits(results(LAYOUTS[layout](X, tmp_path), LAYOUTS[layout](Y, tmp_path)), plain_results())


def test_values_beside_a_slice_are_ignored():
    x, y = (np.pad(array, 20, constant_values=np.nan)[20:-20, 20:-20] for array in (X, Y))
    assert_same_bits(results(x, y), plain_results())


def test_broadcast_arrays_and_lists_give_the_same_bits():
    x = np.broadcast_to(X[0, 0], X.shape)
    assert_same_bits(results(x, Y), results(x.tolist(), Y.tolist()))


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f8", "g", ">f4", "?", "O"])
def test_every_dtype_gives_the_same_bits_as_float32(dtype):
    x = (X if np.dtype(dtype).kind in "ub" else X - 50).astype(dtype)
    if x.dtype.kind in "iu":
        x[0, [0, -1]], x[1, [0, -1]] = np.iinfo(dtype).max, np.iinfo(dtype).min
    np.testing.assert_array_equal(network().predict(x), network().predict(x.astype(np.float32)))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("layout", ["fortran", "memory_map"])
def test_training_and_predicting_make_no_copy(dtype, layout, tmp_path):
    x, y = LAYOUTS[layout](np.ones((10_000, 784), dtype), tmp_path), np.zeros(10_000, np.uint8)
    model = rv.Network([rv.Dense(2)], 784, "cross_entropy")

    def use(rows):
        fit(model, x[:rows], y[:rows], 1, validation=(x[:rows], y[:rows]))
        model.predict(x[:rows])

    use(100)
    tracemalloc.start()
    try:
        use(len(x))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < x.size / 2


@pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
def test_nothing_outside_an_array_is_read():
    script = """
        import ctypes, mmap
        import numpy as np
        import ranvier as rv
        from internals import override
        from support import fit

        def fenced(shape, dtype, at_end):
            page, memory = mmap.PAGESIZE, np.frombuffer(mmap.mmap(-1, 3 * mmap.PAGESIZE), np.uint8)
            for fence in (0, 2 * page):
                assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + fence), page, 0) == 0
            inside, size = memory[page : 2 * page].view(dtype), np.prod(shape)
            return (inside[-size:] if at_end else inside[:size]).reshape(shape)

        for vectors, dtype in [("avx2", "u1"), ("avx2", "f4"), ("avx512", "u1"), ("neon", "f4")]:
            network = rv.Network([rv.Dense(3)], 19, "mse")
            for at_end in (False, True):
                x, y = fenced((50, 19), dtype, at_end), fenced((50, 3), dtype, at_end)
                with override(vectors=vectors, threads=2):
                    for rows in (slice(None), slice(None, None, -1)):
                        fit(network, x[rows], y[rows], 1, 16, shuffle=at_end)
                        network.predict(x[rows])
        print("survived")
    """
    assert output_of(python(script)) == "survived"
