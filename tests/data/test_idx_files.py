import gzip
import struct

import numpy as np
import pytest

from ranvier.data.arrays import find_arrays
from ranvier.data.idx import read_idx

CODES = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}
IMAGES = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
LABELS = np.array([0, 1, 1, 0], np.uint8)


def header(code, *shape):
    return struct.pack(f">HBB{len(shape)}I", 0, code, len(shape), *shape)


def idx(array):
    return header(CODES[array.dtype.str[1:]], *array.shape) + array.astype(array.dtype.newbyteorder(">")).tobytes()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("element", CODES)
def test_every_element_type_is_read_and_the_file_left_alone(tmp_path, element, pack):
    array, path = (IMAGES * 37.5 - 300).astype(np.int64).astype(element), tmp_path / "array"
    path.write_bytes(content := pack(idx(array)))
    np.testing.assert_array_equal(read_idx(path), array, strict=True)
    assert path.read_bytes() == content


def test_a_gzipped_file_of_several_pieces(tmp_path):
    array = (np.arange(2_500_000) % 251).astype(np.uint8)
    (tmp_path / "array").write_bytes(gzip.compress(idx(array), 1))
    np.testing.assert_array_equal(read_idx(tmp_path / "array"), array)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "not an IDX or NumPy file"),
        (header(0x07, 1) + b"\0", "not an IDX or NumPy file"),
        (header(0x08), "not an IDX or NumPy file"),
        (idx(IMAGES)[:9], "inside its header"),
        (idx(IMAGES)[:-1], "takes 24 bytes, and it has 23"),
        (idx(IMAGES) + b"\0", "has more"),
        (header(0x08, 0, 28), "holds nothing"),
        (header(0x0E, *[2**32 - 1] * 3), "cut short"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, content, cause, pack):
    (tmp_path / "array").write_bytes(pack(content))
    with pytest.raises(ValueError, match=cause):
        read_idx(tmp_path / "array")


@pytest.mark.parametrize("spoil", [lambda packed: packed[:-12], lambda packed: packed[:-8] + bytes(8)])
def test_a_damaged_gzip_stream_is_refused(tmp_path, spoil):
    (tmp_path / "array").write_bytes(spoil(gzip.compress(idx(IMAGES))))
    with pytest.raises(ValueError, match="cut short or damaged"):
        read_idx(tmp_path / "array")


@pytest.mark.parametrize(
    "pattern", ["{}-{}-idx{}-ubyte", "{}-{}.idx{}-ubyte", "{}-{}-idx{}-ubyte.gz", "EMNIST-digits-{}-{}-idx{}-ubyte"]
)
def test_a_folder_as_mnist_ships_it(tmp_path, pattern):
    for split, count in (("train", 4), ("t10k", 2)):
        (tmp_path / pattern.format(split, "images", 3)).write_bytes(idx(IMAGES[:count]))
        (tmp_path / pattern.format(split, "labels", 1)).write_bytes(idx(LABELS[:count]))
    (tmp_path / "._train-images-idx3-ubyte").write_text("left by another system")
    splits = find_arrays(tmp_path).splits
    train = splits["train"].read()
    np.testing.assert_array_equal(train.x, IMAGES.reshape(4, 6), strict=True)
    assert not train.x.flags.writeable, "a view of the file, not a copy"
    assert splits["test"].read().y.tolist() == [0, 1]


def test_a_file_beside_its_gzipped_twin_is_no_ambiguity(tmp_path):
    (tmp_path / "train-images.idx3-ubyte").write_bytes(idx(IMAGES))
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(IMAGES)))
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(idx(LABELS))
    assert len(find_arrays(tmp_path).splits["train"].read()) == 4
