import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from ranvier import DataNote, datasets

SHAPES = [datasets.spirals, datasets.rings, datasets.xor, datasets.blobs]


@pytest.mark.parametrize("make", SHAPES)
def test_shapes_are_separable_and_only_blobs_by_lines(make):
    x, y = make(601)
    assert x.shape == (601, 2) and np.abs(x).max() < 3 and np.ptp(np.bincount(y)) == 1
    assert KNeighborsClassifier(1).fit(x[:450], y[:450]).score(x[450:], y[450:]) > 0.98
    straight = LogisticRegression().fit(x, y).score(x, y)
    assert straight > 0.99 if make is datasets.blobs else straight < 0.75


@pytest.mark.parametrize("make", SHAPES)
def test_the_seed_fixes_the_points_and_noise_jitters_them(make):
    np.testing.assert_array_equal(make()[0], make(seed=0)[0])
    assert not np.array_equal(make()[0], make(seed=1)[0])
    assert np.std(make(noise=0.3)[0] - make(noise=0)[0]) == pytest.approx(0.3, rel=0.1)


def test_xor_is_one_where_the_signs_differ():
    x, y = datasets.xor(noise=0)
    np.testing.assert_array_equal(y, (x[:, 0] > 0) ^ (x[:, 1] > 0))


def test_a_table_keeps_each_row_whole_and_skips_gaps(tmp_path):
    path = tmp_path / "rooms.csv"
    path.write_text("a;b;kind\n1,5;15;z\n2,5;25;y\nnone given;35;z\n4,5;45;z\n5,5;55;y\n")
    with pytest.warns(DataNote, match="Skipped 1 row"):
        x, y = datasets.from_table(path, ["a", 2], "last", missing="none given")
    assert sorted(np.column_stack([x, y]).tolist()) == [[1.5, 15, 1], [2.5, 25, 0], [4.5, 45, 1], [5.5, 55, 0]]
    with pytest.warns(DataNote):
        x, y = datasets.from_table(path, ["b"], "a", task="regression", rows=3, missing=["none given"])
    np.testing.assert_array_equal(x[:, 0], 10 * y)
    assert len(x) == 3


@pytest.mark.parametrize(
    ("columns", "message"),
    [(["name"], "does not hold numbers"), (["kind"], "is the target"), (["petal"], "no column"), ("ab", "a list")],
)
def test_unusable_columns_are_named(flowers, columns, message):
    with pytest.raises((ValueError, TypeError), match=message):
        datasets.from_table(flowers, columns, "kind")
