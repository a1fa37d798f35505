import io
import pickle
import struct
import sys
import threading
import zlib

import numpy as np
import pandas as pd
import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from ranvier import DataNote
from ranvier.data.images.formats import MissingDecoderError
from ranvier.data.images.pixels import UnreadableImagesError, as_pixels, choose_shape
from ranvier.data.images.plain_png import plain_png

COLOUR = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
GREY = COLOUR[..., 0]
BLOCKS = np.kron(np.uint8([[0, 50, 100], [150, 200, 250]]), np.ones((16, 16), np.uint8))
# How a camera stores an upright scene under each tag, from the EXIF standard's table of where row 0 and column 0 lie.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.T,
    6: lambda a: a.T[::-1],
    7: lambda a: a.T[::-1, ::-1],
    8: lambda a: a.T[:, ::-1],
}


def saved(path, image, **options):
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
    return path


def read(image, shape=None):
    return as_pixels([image], shape or choose_shape([image])).array[0].squeeze().astype(int)


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_loads_upright(tmp_path, orientation, extension):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = saved(tmp_path / f"a.{extension}", STORED[orientation](BLOCKS), exif=exif, lossless=extension == "webp")
    with Image.open(io.BytesIO(path.read_bytes())) as loaded:
        loaded.load()
        for source in (path, loaded, Image.open(io.BytesIO(path.read_bytes()))):
            assert choose_shape([source])[:2] == BLOCKS.shape
            np.testing.assert_allclose(read(source, (32, 48, 1)), BLOCKS, atol=2)


def test_damaged_exif_leaves_the_picture_as_stored(tmp_path):
    np.testing.assert_array_equal(read(saved(tmp_path / "a.png", GREY, exif=b"Exif\0\0nonsense")), GREY)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.png", GREY.astype(np.uint16) * 257),
        ("a.pgm", GREY.astype(np.uint16) * 257),
        ("a.tif", (GREY.astype(np.uint16) * 257).astype(">u2")),
        ("a.tif", GREY.astype(np.int32)),
        ("a.tif", GREY.astype(np.int32) * 257),
        ("a.tif", (GREY / 255 * (2**31 - 1)).astype(np.int32)),
        ("a.tif", GREY.astype(np.float32) / 255),
        ("a.tif", GREY.astype(np.float32)),
        ("a.bmp", GREY),
        ("a.gif", GREY),
        ("a.jp2", GREY),
    ],
    ids=lambda value: str(getattr(value, "dtype", value)),
)
def test_every_depth_gives_the_same_grey(tmp_path, name, values):
    for source in (saved(tmp_path / name, values), Image.fromarray(values), values):
        np.testing.assert_array_equal(read(source), GREY)


def test_one_bit(tmp_path):
    for source in (saved(tmp_path / "a.png", GREY > 99), GREY > 99):
        np.testing.assert_array_equal(read(source), 255 * (GREY > 99))


@pytest.mark.parametrize("extension", ["png", "gif", "bmp", "tif"])
def test_a_palette_is_looked_up_and_decides_the_channels(tmp_path, extension):
    image = Image.fromarray(GREY % 3)
    for palette, channels in (([[200, 0, 0], [0, 90, 0], [5, 5, 5]], 3), ([[200] * 3, [90] * 3, [5] * 3], 1)):
        image.putpalette(np.ravel(palette).tolist())
        for source in (saved(tmp_path / f"a.{extension}", image), image):
            np.testing.assert_array_equal(read(source), np.array(palette)[GREY % 3][..., :channels].squeeze())


@pytest.mark.parametrize("extension", ["jpg", "tif"])
def test_cmyk(tmp_path, extension):
    for inks, colour in (((0, 255, 255, 0), (255, 0, 0)), ((0, 0, 0, 55), (200, 200, 200))):
        pixels = read(saved(tmp_path / f"a.{extension}", Image.new("CMYK", (8, 8), inks)))
        np.testing.assert_allclose(pixels[4, 4], colour, atol=2)


def test_transparency_shows_white_whatever_lies_under_it(tmp_path):
    alpha = GREY[::-1, :, None]
    for values in (COLOUR, GREY[..., None]):
        expected = (values * (alpha / 255) + (255 - alpha)).squeeze()
        for source in (saved(tmp_path / "a.png", np.dstack([values, alpha])), np.dstack([values, alpha])):
            np.testing.assert_allclose(read(source), expected, atol=1)
    for mode in ("L", "P"):
        keyed = saved(tmp_path / "b.png", Image.fromarray(BLOCKS).convert(mode), transparency=50)
        np.testing.assert_array_equal(read(keyed), np.where(BLOCKS == 50, 255, BLOCKS))


def test_a_white_drawing_on_nothing_does_not_vanish():
    np.testing.assert_array_equal(read(np.dstack([np.full_like(GREY, 255), GREY])), GREY)


@pytest.mark.parametrize("shape", [(12, 20, 3), (12, 20, 1), (7, 5, 3), (30, 30, 1)])
@pytest.mark.parametrize("extension", ["png", "jpg"])
def test_a_path_an_image_and_an_array_agree(tmp_path, shape, extension):
    path = saved(tmp_path / f"a.{extension}", np.tile(COLOUR, (3, 3, 1)))
    with Image.open(path) as image, Image.open(path) as closed_unread:
        array = np.asarray(image)
    forms = [[str(path)], pd.Series([path]), np.array([str(path)]), pd.DataFrame({"file": [path]}), [closed_unread]]
    forms += [[image], (array,), array[None], array[None] / 255, [array.tolist()], array[None].astype(np.float16)]
    for form in forms:
        np.testing.assert_array_equal(as_pixels(form, shape).array, as_pixels([path], shape).array)


def test_the_whole_picture_is_stretched_to_the_shape():
    np.testing.assert_array_equal(read(BLOCKS, (12, 12, 1))[3::6, 2::4], BLOCKS[::16, ::16])


def test_a_large_photo_is_decoded_small_and_upright(tmp_path, monkeypatch):
    exif = Image.Exif()
    exif[0x0112] = 6
    upright = np.kron(BLOCKS, np.ones((40, 40), np.uint8))
    path = saved(tmp_path / "a.jpg", STORED[6](upright), exif=exif)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)  # the program's own limit is not ours, and is put back
    resize, sizes = Image.Image.resize, []
    monkeypatch.setattr(Image.Image, "resize", lambda self, *a, **k: sizes.append(self.size) or resize(self, *a, **k))
    np.testing.assert_allclose(read(path, (16, 24, 1))[4::8, 4::8], BLOCKS[::16, ::16], atol=2)
    assert (sizes, Image.MAX_IMAGE_PIXELS) == ([(240, 160)], 1000)


def test_bulky_pictures_are_decoded_on_two_threads_at_most(tmp_path, monkeypatch):
    path = saved(tmp_path / "a.png", Image.new("L", (3000, 3000), 7), compress_level=1)
    resize, threads = Image.Image.resize, set()
    monkeypatch.setattr(Image.Image, "resize", lambda *a, **k: threads.add(threading.get_ident()) or resize(*a, **k))
    assert (as_pixels([path] * 6, (8, 8, 1), threads=6).array == 7).all()
    assert 1 <= len(threads) <= 2


def test_the_short_cut_for_png_agrees_with_pillow_on_every_damaged_byte(tmp_path):
    content = saved(tmp_path / "a.png", COLOUR[:3, :3], dpi=(72, 72)).read_bytes()
    assert plain_png(str(tmp_path / "a.png"))
    cut = [content[:at] for at in range(len(content))]
    changed = [content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in range(len(content))]
    paths = [tmp_path / f"{number}.png" for number in range(2 * len(content))]
    for path, damaged in zip(paths, cut + changed, strict=True):
        path.write_bytes(damaged)
    pixels = as_pixels(paths, (3, 3, 3), skip_unreadable=True)
    assert len(pixels.unreadable) > len(content)
    assert (pixels.array == COLOUR[:3, :3]).all()


def test_png_with_more_than_pixels_is_left_to_pillow(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="3"/>')
    np.testing.assert_array_equal(read(saved(tmp_path / "a.png", GREY, pnginfo=text)), GREY[::-1, ::-1])


def test_content_decides_the_format(tmp_path):
    for name in ("a.jpg", "a.heic", "a"):
        np.testing.assert_array_equal(read(saved(tmp_path / name, COLOUR, format="TIFF")), COLOUR)


def test_an_opened_image_may_have_any_format_but_postscript(tmp_path):
    with Image.open(saved(tmp_path / "a.tga", COLOUR)) as image:
        np.testing.assert_array_equal(read(image), COLOUR)
    with Image.open(saved(tmp_path / "a.eps", COLOUR)) as image, pytest.raises(ValueError, match="PostScript"):
        read(image)


def test_unreadable_files_are_all_named_or_skipped(tmp_path):
    jpeg = saved(tmp_path / "whole.jpg", COLOUR).read_bytes()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30_000, 20_000, 8, 0, 0, 0, 0))
    bad = {
        "empty.png": (b"", "empty"),
        "cut.jpg": (jpeg[:-60], "truncated"),
        "page.jpg": (b"<html>Not found</html>", "<html>"),
        "program.png": (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "none of JPEG"),
        "vast.png": (b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""), "30,000 x 20,000 pixels"),
    }
    for name, (content, _) in bad.items():
        (tmp_path / name).write_bytes(content)
    first, last = saved(tmp_path / "first.png", COLOUR), saved(tmp_path / "last.png", COLOUR[::-1])
    paths = [first, *(tmp_path / name for name in bad), tmp_path / "absent.png", last]
    with pytest.raises(UnreadableImagesError, match="6 pictures cannot be read") as caught:
        as_pixels(paths, choose_shape(paths))
    lines = str(pickle.loads(pickle.dumps(caught.value))).splitlines()[1:]
    for line, (name, (_, reason)) in zip(lines, [*bad.items(), ("absent.png", (b"", "No such"))], strict=True):
        assert name in line and reason in line
    pixels = as_pixels(paths, choose_shape(paths), skip_unreadable=True)
    assert (pixels.kept.tolist(), list(pixels.unreadable)) == ([0, 7], paths[1:7])
    np.testing.assert_array_equal(pixels.array, [COLOUR, COLOUR[::-1]])
    with pytest.raises(UnreadableImagesError):
        as_pixels(paths[1:7], (8, 8, 1), skip_unreadable=True)


def test_a_jpeg_far_past_the_limit_is_refused_from_its_header(tmp_path):
    path = saved(tmp_path / "a.jpg", GREY)
    path.write_bytes(path.read_bytes().replace(struct.pack(">BHH", 8, 12, 20), struct.pack(">BHH", 8, 60_000, 60_000)))
    with pytest.raises(UnreadableImagesError, match=r"(3,600,000,000|60,000 x 60,000) pixels, .* 250,000,000"):
        read(path)


def test_heic_is_read_or_refused_but_never_skipped(tmp_path, monkeypatch):
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = Image.fromarray(STORED[6](BLOCKS)).convert("RGB")
    pillow_heif.from_pillow(stored).save(path := tmp_path / "named.jpg", quality=95, exif=exif.tobytes())
    np.testing.assert_allclose(read(path)[..., 1], BLOCKS, atol=4)
    monkeypatch.setitem(sys.modules, "pillow_heif.as_plugin", None)
    with pytest.raises(MissingDecoderError, match=r"named.jpg.*pip install 'ranvier\[heic\]'"):
        as_pixels([COLOUR, path], (8, 8, 3), skip_unreadable=True)


def test_threads_change_nothing(tmp_path):
    paths = [saved(tmp_path / f"{n}.bmp", np.tile(COLOUR + np.uint8(n), (6, 6, 1))) for n in range(20)]
    one, many = (as_pixels(paths, (9, 9, 3), threads=threads).array for threads in (1, 8))
    np.testing.assert_array_equal(one, many)
    assert len(np.unique(one, axis=0)) == 20


@pytest.mark.parametrize(
    ("shapes", "size", "expected"),
    [
        ([(28, 28)] * 3, None, (28, 28, 1)),
        ([(28, 20)] * 30 + [(300, 200)], None, (28, 20, 1)),
        ([(28, 28)] * 999 + [(28, 28, 4)], None, (28, 28, 3)),
        ([(20, 20), (30, 30), (50, 50)], None, (30, 30, 1)),
        ([(300, 400, 3), (400, 300, 3)], None, (64, 64, 3)),
        ([(100, 400)] * 2, None, (32, 128, 1)),
        ([(28, 28)], 224, (224, 224, 1)),
        ([(28, 28, 3)], (10, 20), (10, 20, 3)),
    ],
)
def test_choice_of_shape(shapes, size, expected):
    assert choose_shape([np.zeros(shape, np.uint8) for shape in shapes], size) == expected


@pytest.mark.parametrize("size", [0, 2.5, "64", (1, 2, 3), 100_000])
def test_bad_sizes(size):
    with pytest.raises((ValueError, TypeError), match="size must be"):
        choose_shape([GREY], size)


def test_uint8_of_the_right_shape_is_not_copied():
    array = np.stack([GREY, GREY])
    assert np.shares_memory(as_pixels(array, choose_shape(array)).array, array)


def test_a_dark_picture_never_changes_with_its_company():
    dark, black = GREY / 255 * 0.02, np.zeros(GREY.shape)
    for company in (GREY / 255, black):
        np.testing.assert_array_equal(as_pixels([dark, company], (12, 20, 1)).array[0, ..., 0], read(dark))
    assert as_pixels([black, GREY * 1.0], (12, 20, 1)).array.max() == GREY.max()
    with pytest.raises(ValueError, match=r"picture 0 lie within 0\.\.1, and those of picture 1 within 0\.\.255"):
        as_pixels([dark, GREY * 1.0], (12, 20, 1))


def test_a_camera_that_fills_few_of_16_bits_is_noted():
    with pytest.warns(DataNote, match="reach only 4,0"):
        assert read(GREY.astype(np.uint16) * 16).max() == 16


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.zeros((2, 3, 12, 20)), "moveaxis"),
        ([np.zeros((1, 12, 20))], "moveaxis"),
        (np.zeros((2, 12, 20, 7)), "has 7 of them"),
        (np.zeros((2, 784)), "Reshape flattened"),
        (COLOUR, "looks like one picture"),
        (np.zeros((2, 0, 5)), "no pixels"),
        (np.zeros((2, 5, 5), complex), "must be numbers"),
        ([GREY, GREY / 128 - 1], "Picture 1 .* standardised"),
        ([GREY / 200], "brightest value is 1.2"),
        ([GREY * 9.0], "should span 0..1 or 0..255"),
        ([GREY.astype(np.uint16)], "would be black"),
        ([np.full((5, 5), np.nan)], "NaN"),
        ([GREY, None], "Picture 1 is None"),
        ("photo.jpg", "Put it in a list"),
        (".", "List its pictures"),
        (iter([GREY]), "not a list_iterator"),
        ([], "no pictures"),
    ],
)
def test_bad_arrays(images, message):
    with pytest.raises((ValueError, TypeError), match=message):
        as_pixels(images, choose_shape(images))
