import tracemalloc

import numpy as np
import pytest

from ranvier.data.rows import checked_rows
from ranvier.data.scaling import fit_scaling
from ranvier.data.splits import set_aside
from ranvier.data.tasks import infer_task


def scaling_of(x, rows=None):
    return fit_scaling(checked_rows(x, np.zeros(len(x)), "x", "y"), np.arange(len(x)) if rows is None else rows)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b", "c"], "classification"),
        ([True, False], "classification"),
        ([3, 70, 900] * 5, "classification"),
        ([0.0, 1.0, 2.0] * 5, "classification"),
        (np.arange(1000) % 100, "classification"),
        (np.eye(3), "classification"),
        ([0.5, 1.5] * 5, "regression"),
        (np.arange(15) * 1000, "regression"),
        (18 + np.arange(1000) % 60, "regression"),
        (np.repeat(np.arange(30), 1 + 1000 // np.arange(1, 31) ** 2), "regression"),
        (np.ones((4, 2)), "regression"),
    ],
)
def test_the_task_follows_the_labels(y, task):
    assert infer_task(np.asarray(y)).task == task


def test_sorted_classes_are_set_aside_in_proportion_and_a_lone_row_is_kept():
    strata, rows = np.repeat([0, 1, 2], [80, 1, 20]), np.arange(101)
    kept, aside = set_aside(rows, strata, 20, np.random.default_rng(0))
    assert np.bincount(strata[aside]).tolist() == [16, 0, 4]
    assert sorted([*kept, *aside]) == rows.tolist()
    assert aside.tolist() != set_aside(rows, strata, 20, np.random.default_rng(1))[1].tolist()


def test_columns_are_standardised_from_the_given_rows_only():
    x = np.random.default_rng(0).normal([0, 1e4, -3], [1e-3, 10, 1e5], (50_000, 3))
    x[1::2] = 1e9
    offset, scale, blurred = scaling_of(x, np.arange(0, len(x), 2))
    np.testing.assert_allclose(offset, x[::2].mean(axis=0))
    np.testing.assert_allclose(1 / scale, x[::2].std(axis=0))
    assert blurred == []


def test_constant_columns_are_silenced_and_rounding_is_not_magnified():
    x = np.column_stack([np.full(100, 0.1), np.zeros(100), 1.7e9 + np.linspace(63, 65, 100)])
    offset, scale, blurred = scaling_of(x)
    assert scale[:2].tolist() == [0, 0]
    assert abs((x.astype(np.float32) - offset.astype(np.float32)) * scale).max() <= 1
    assert blurred == [2]


@pytest.mark.parametrize(("shape", "element"), [((9, 4), np.uint8), ((9, 2, 2), np.float32)])
def test_pixels_are_divided_by_their_own_range(shape, element):
    x = np.random.default_rng(0).integers(0, 256, shape).astype(element)
    x.reshape(9, 4)[:, 0] = [1] + [0] * 8
    offset, scale, _ = scaling_of(x)
    columns = x.reshape(9, 4).astype(float)
    np.testing.assert_allclose([offset, 1 / scale], [columns.mean(axis=0), np.ptp(columns, axis=0)], rtol=1e-5)


def test_scaling_makes_no_copy():
    x = np.ones((10_000, 784), np.uint8)
    tracemalloc.start()
    scaling_of(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 2
