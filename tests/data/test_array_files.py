import numpy as np
import pytest

from ranvier.data.arrays import find_arrays

X, Y = np.arange(12.0).reshape(4, 3), np.array([0, 1, 1, 0])


def save_archive(folder, **arrays):
    np.savez_compressed(folder / "data.npz", **arrays)
    return folder / "data.npz"


def save_folder(folder, **arrays):
    for name, array in arrays.items():
        np.save(folder / name, array)
    return folder


@pytest.fixture(params=[save_archive, save_folder])
def save(request, tmp_path):
    return lambda **arrays: request.param(tmp_path, **arrays)


def test_names_in_any_case_and_order(save):
    splits = find_arrays(save(X_train=X, y_train=Y, test_x=X[:2], Y_TEST=Y[:2], notes=Y)).splits
    np.testing.assert_array_equal(splits["train"].read().x, X)
    np.testing.assert_array_equal(splits["test"].read().y, Y[:2])


def test_a_single_file_stays_on_disk_and_is_flattened(tmp_path):
    save_folder(tmp_path, pictures=X.reshape(4, 3, 1), names=np.array([[b"a"], [b"b"], [b"a"], ["é".encode()]]))
    rows = find_arrays(tmp_path / "pictures.npy", tmp_path / "names.npy").splits["train"].read()
    assert (rows.x.shape, rows.row_shape, rows.x.flags.writeable) == ((4, 3), (3, 1), False)
    assert rows.y.tolist() == ["a", "b", "a", "é"]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"arr_0": X, "arr_1": Y}, "no arrays with the expected names.*arr_0"),
        ({"x": X}, "no labels to go with it"),
        ({"x": X, "x_train": X, "y": Y}, "holds both"),
        ({"x": X, "y": Y[:3]}, "has 4 rows, but .* has 3"),
        ({"x": X[:0], "y": Y[:0]}, "no rows"),
        ({"x": np.float64(1), "y": Y}, "no rows"),
        ({"x": Y, "y": X.reshape(4, 3, 1)}, "swapped"),
        ({"x": np.where(X == 7, np.nan, X), "y": Y}, r"\[2, 1\] is nan"),
        ({"x": X * 1e300, "y": Y}, "float32's range"),
        ({"x": X, "y": np.array([0, np.inf, 1, 0])}, r"\[1\] is inf"),
        ({"x": X.astype(str), "y": Y}, "real numbers"),
        ({"x": X, "y": Y.astype(object)}, "pickled Python objects"),
    ],
)
def test_unusable_arrays_are_refused_with_the_cause(save, arrays, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        find_arrays(save(**arrays)).splits["train"].read()


@pytest.mark.parametrize("kept", [7, 40, -20])
def test_a_truncated_file_is_named(save, tmp_path, kept):
    data = save(x=X, y=Y)
    path = min(tmp_path.iterdir())
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=f"{path.name} is cut short"):
        find_arrays(data).splits["train"].read()


def test_labels_go_with_a_single_file_only(tmp_path):
    save_folder(tmp_path, x=X, y=Y)
    with pytest.raises(ValueError, match="with --labels"):
        find_arrays(tmp_path / "x.npy")
    with pytest.raises(ValueError, match="--labels goes with a single"):
        find_arrays(tmp_path, tmp_path / "y.npy")
