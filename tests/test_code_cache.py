"""Compiled code on disk: it saves a compilation, and no fault in it costs more than one."""

import shutil

import pytest
from internals import disk_cache
from support import output_of, python

SCRIPT = """
    from types import SimpleNamespace
    from internals import record_compilations
    from support import classes, classifier

    compilations = record_compilations(SimpleNamespace(setattr=setattr))
    print(classifier().predict(classes(3)[0]).tobytes().hex(), len(compilations))
"""


def predict(folder):
    """A fresh process's predictions, and how many times it compiled."""
    prediction, compilations = output_of(python(SCRIPT, RANVIER_CACHE_DIR=folder)).split()
    return prediction, int(compilations)


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    prediction, compilations = predict(folder)
    assert compilations == 1
    return folder, prediction


def test_a_second_process_compiles_nothing(warm):
    assert predict(warm[0]) == (warm[1], 0)


def test_a_damaged_entry_is_replaced(warm, tmp_path):
    (entry,) = shutil.copytree(warm[0], tmp_path / "code").iterdir()
    entry.write_bytes(entry.read_bytes()[:-100])
    assert predict(entry.parent) == (warm[1], 1)
    assert predict(entry.parent) == (warm[1], 0)


def test_processes_can_write_at_once(warm, tmp_path):
    processes = [python(SCRIPT, RANVIER_CACHE_DIR=tmp_path) for _ in range(3)]
    assert [output_of(process).split()[0] for process in processes] == [warm[1]] * 3
    assert [path.name for path in tmp_path.iterdir()] == [path.name for path in warm[0].iterdir()]
    assert predict(tmp_path) == (warm[1], 0)


def test_a_folder_that_cannot_be_written_costs_only_a_compilation(warm, tmp_path):
    (tmp_path / "file").touch()
    assert predict(tmp_path / "file" / "code") == (warm[1], 1)


def test_no_cut_flipped_or_misplaced_entry_is_ever_returned(tmp_path, monkeypatch):
    monkeypatch.setenv("RANVIER_CACHE_DIR", str(tmp_path))
    disk_cache.write("key", b"machine code")
    assert disk_cache.read("key") == b"machine code"
    (entry,) = tmp_path.iterdir()
    whole = entry.read_bytes()
    for place, byte in enumerate(whole):
        for damaged in (whole[:place], whole[:place] + bytes([byte ^ 1]) + whole[place + 1 :]):
            entry.write_bytes(damaged)
            assert disk_cache.read("key") is None
    entry.with_stem("other").write_bytes(whole)
    assert disk_cache.read("other") is None


def test_the_cache_is_bounded_and_removes_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.setenv("RANVIER_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(disk_cache, "MOST_ENTRIES", 8)
    (tmp_path / "notes.code").touch()
    for number in range(30):
        disk_cache.write(f"{number:064}", b"machine code")
    assert 1 < len(list(tmp_path.iterdir())) <= 9
    assert (tmp_path / "notes.code").exists()
