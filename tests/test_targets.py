"""Code for other machines compiles, and needs nothing from outside itself: a missing symbol would end the process."""

import struct

import numpy as np
import pytest
from internals import cross_compile, override, record_programs
from support import fit

import ranvier as rv
from ranvier import ops


def every_op(x):
    return ops.sin(x) + ops.floor(x) + ops.erf(x) + ops.softplus(x) + ops.tanh(x)


def training_step(monkeypatch, vectors):
    programs = record_programs(monkeypatch)
    sequence = [rv.Embedding(20, 32), rv.Conv1D(32, 3, padding="same"), rv.MaxPool1D(), rv.LSTM(9)]
    layers = [*sequence, rv.Dense(16, every_op), rv.BatchNorm(), rv.Dropout(0.1), rv.Dense(3)]
    with override(vectors=vectors):
        net = rv.Network(layers, (24, 1), "cross_entropy", rv.Adam(clip_norm=1))
        fit(net, np.ones((4, 24)), [0, 1, 2, 0], 1)
    return programs[-1]


def elf_symbols(image):
    """The names that an ELF64 object defines, and those that it imports."""
    (start,), (size, count) = struct.unpack_from("<Q", image, 40), struct.unpack_from("<HH", image, 58)
    sections = [struct.unpack_from("<IIQQQQIIQQ", image, start + size * number) for number in range(count)]
    (table,) = (section for section in sections if section[1] == 2)
    names, defined, imported = image[sections[table[6]][4] :], set(), set()
    for name, _, _, section, _, _ in struct.iter_unpack("<IBBHQQ", image[table[4] + 24 : table[4] + table[5]]):
        (defined if section else imported).add(names[name : names.index(0, name)].decode())
    return defined, imported


@pytest.mark.parametrize(
    ("triple", "cpu", "vectors"),
    [
        ("x86_64-unknown-linux-gnu", "skylake-avx512", "avx512"),
        ("x86_64-unknown-linux-gnu", "haswell", "avx2"),
        ("x86_64-unknown-linux-gnu", "x86-64", "baseline"),
        ("aarch64-unknown-linux-gnu", "generic", "neon"),
    ],
)
def test_objects_import_no_symbol(triple, cpu, vectors, monkeypatch):
    defined, imported = elf_symbols(cross_compile(training_step(monkeypatch, vectors), triple, cpu, vectors))
    assert "entry" in defined
    assert not imported


@pytest.mark.parametrize(
    ("triple", "cpu", "vectors", "magic"),
    [
        ("arm64-apple-darwin", "apple-m1", "neon", (b"\xcf\xfa\xed\xfe",)),
        ("x86_64-pc-windows-msvc", "haswell", "avx2", (b"\x64\x86", b"\x7fELF")),  # llvmlite's JIT loads ELF there
    ],
)
def test_objects_compile_for_macos_and_windows(triple, cpu, vectors, magic, monkeypatch):
    image = cross_compile(training_step(monkeypatch, vectors), triple, cpu, vectors)
    assert image.startswith(magic)
    assert b"chkstk" not in image
    assert b"memset" not in image
