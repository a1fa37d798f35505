"""Tables that are read in pieces. The pieces, the sample and the buckets are made tiny."""

import errno
import io
import os
import shutil
import tempfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import ranvier as rv
from ranvier.data import spill
from ranvier.data.tables import sampling
from ranvier.data.tables.reading import formats
from ranvier.estimators import bagging

ROWS = 12_000
QUICK = "--stream --hidden 16 --ensemble 2 --epochs 3 --json"


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    monkeypatch.setattr(formats, "PIECE_BYTES", 150_000)
    monkeypatch.setattr(sampling, "MOST_ROWS", 2000)
    monkeypatch.setattr(spill, "BUCKET_BYTES", 12_000)


@pytest.fixture
def frame(original, tmp_path):
    """Sorted by label, with a counter that would give the label away. Also saved as t.csv and t.parquet."""
    table, folder = original
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    return table.copy()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    random = np.random.default_rng(0)
    a, b, kind = random.normal(size=ROWS).round(4), random.normal(size=ROWS).round(4), random.choice([*"uvw"], ROWS)
    table = pd.DataFrame({"a": a, "b": b, "kind": kind, "y": np.where(a * b + (kind == "u") > 0.3, "yes", "no")})
    table = table.sort_values("y", kind="stable").reset_index(drop=True).assign(seq=np.arange(ROWS))
    return saved(table, folder), folder


def saved(table, folder):
    table.to_csv(folder / "t.csv", index=False)
    table.to_parquet(folder / "t.parquet", row_group_size=1700)
    return table


@pytest.fixture
def small_model(frame, tmp_path):
    rv.TableClassifier(4, epochs=1, ensemble=1).fit(frame[::50][["a", "b"]], frame["y"][::50]).save(tmp_path / "m.rvn")


@pytest.fixture
def spilled(monkeypatch):
    """The records that each fit wrote to disk."""
    fits, add = {}, spill.Spill.add

    def spy(self, records):
        fits.setdefault(self, []).append(records)
        return add(self, records)

    monkeypatch.setattr(spill.Spill, "add", spy)
    return lambda: [np.concatenate(each) for each in fits.values()]


def test_a_file_sorted_by_label_is_learned_and_scored_on_rows_that_did_not_train(ranvier, frame, spilled):
    record = ranvier(f"train t.parquet --target y -o m.rvn {QUICK}").json
    assert record["accuracy"] > 0.93 > 0.8 > record["linear_accuracy"]
    assert record["roles"]["seq"] == "identifier"
    assert record["epochs"] == 3
    (records,) = spilled()  # so few are scored that no second model is needed
    assert len(records) == record["training_rows"] == record["saved_rows"] == ROWS - record["rows"]
    model = rv.load("m.rvn")
    assert type(model) is rv.TableClassifier
    assert model.score(frame, frame["y"]) > 0.93


def test_the_model_depends_on_neither_the_cores_nor_a_checkpoint(ranvier, frame, monkeypatch):
    def weights(line):
        assert ranvier(f"train {line} --target y -o m.rvn {QUICK}").code == 0
        return np.concatenate([each.ravel() for each in rv.load("m.rvn").network_.weights.values()])

    expected, take_turn, turns = weights("t.csv --threads 1"), bagging.Member.take_turn, iter(range(99))

    def dying(member, *given):
        if next(turns) == 5:
            raise OSError("killed")
        take_turn(member, *given)

    monkeypatch.setattr("ranvier.network.journal._LEAST_SECONDS", 0)
    monkeypatch.setattr(bagging, "_LONGEST_KEPT_TURN", 0.003)
    monkeypatch.setattr(bagging.Member, "take_turn", dying)
    assert "killed" in ranvier(f"train t.csv --target y -o m.rvn {QUICK} --checkpoint c").err
    turns = iter(int, 1)
    np.testing.assert_array_equal(weights("t.csv --checkpoint c"), expected)


def test_what_is_rare_and_late_is_learned(ranvier, frame, tmp_path):
    frame.loc[ROWS - 40 :, "y"] = "rare"
    frame.loc[ROWS - 40 :, "a"] += 30
    frame.loc[ROWS - 100 : ROWS - 95, "kind"] = "late"
    frame.loc[ROWS - 70 : ROWS - 68, "y"] = None
    saved(frame, tmp_path)
    outcome = ranvier(f"train t.csv --target y -o m.rvn --class-weight balanced {QUICK}")
    record, model = outcome.json, rv.load("m.rvn")
    assert record["skipped_rows"] == 3
    assert outcome.err.count("Skipped") == 1
    assert record["saved_rows"] == ROWS - 3  # a fifth of the rare class was scored, so it trains again
    assert "late" in model.encoder_.used[2].levels
    assert set(model.predict(frame[-40:])) == {"rare"}


def test_a_late_bad_cell_is_named_by_its_row_before_any_training(ranvier, frame, tmp_path, spy_on):
    frame["a"] = frame["a"].astype(object)
    frame.loc[11_500, "a"] = "forty"
    frame.to_csv(tmp_path / "t.csv", index=False)
    fits = spy_on(rv.Network)
    assert "row 11502 ('forty')" in ranvier(f"train t.csv --target y {QUICK}").err
    assert not fits


def numbered(records, model, frame):
    """The rows of the frame that these records are, by its column b."""
    centre = next(column.centre for column in model.encoder_.used if column.name == "b")
    return frame.set_index("b").loc[np.rint(records["x"][:, 1] + centre)]


@pytest.mark.parametrize("split", ["--group who", "", "--time day", "--group who --time day"])
def test_no_row_that_trains_shares_a_group_or_a_time_with_the_scored_rows(
    ranvier, frame, tmp_path, spilled, spy_on, split
):
    random = np.random.default_rng(1)
    frame["b"] = random.permutation(ROWS) + 0.0 + 1000
    by_time, by_group = "time" in split, split != "--time day"
    if by_group:
        frame["who" if split else "customer_id"] = [f"c{each}" for each in random.integers(900, size=ROWS)]
    if by_time:
        frame["day"] = np.datetime64("2020-01-01") + random.integers(500, size=ROWS)
    saved(frame, tmp_path)
    scorings = spy_on(rv.TableClassifier, "predict_proba")
    file, first_row = ("t.parquet", 1) if by_time else ("t.csv", 2)
    record = ranvier(f"train {file} --target y --role b=number -o m.rvn {QUICK} {split}").json
    (model, scored), (first, last) = scorings[0], spilled()
    trained, scored = numbered(first, model, frame), frame.iloc[scored.row_numbers - first_row]
    assert ROWS / 2 < len(trained) == record["training_rows"] < len(last) == ROWS
    assert not set(trained["seq"]) & set(scored["seq"])
    if by_time:
        assert trained["day"].max() < scored["day"].min()
    if by_group:
        groups = "who" if split else "customer_id"
        assert not set(trained[groups]) & set(scored[groups])
    if not by_time:
        assert trained.assign(fold=first["fold"]).groupby(groups)["fold"].nunique().max() == 1


def test_copies_of_a_scored_row_do_not_train(ranvier, frame, tmp_path, spilled, spy_on):
    frame["b"] = np.random.default_rng(1).permutation(ROWS) + 1000.0
    copied = saved(pd.concat([frame[::4]] * 4).drop(columns="seq").reset_index(drop=True), tmp_path)
    scorings = spy_on(rv.TableClassifier, "predict_proba")
    assert ranvier(f"train t.parquet --target y {QUICK}").json["groups"] == "duplicate rows"
    model, scored = scorings[0]
    assert not set(numbered(spilled()[0], model, frame).index) & set(copied["b"].iloc[scored.row_numbers - 1])


def test_a_few_copies_do_not_cost_a_second_model(ranvier, frame, tmp_path, spilled):
    saved(pd.concat([frame, frame[::20]]).drop(columns="seq"), tmp_path)
    record = ranvier(f"train t.parquet --target y -o m.rvn {QUICK}").json
    assert (record["groups"], len(spilled())) == ("duplicate rows", 1)
    assert record["saved_rows"] > ROWS


def test_a_regression_heeds_weights_and_the_range_of_every_row(ranvier, frame, tmp_path):
    frame["w"] = np.where(frame["seq"] < ROWS // 2, 0, 1 + frame["seq"] % 3)
    frame["y"] = np.where(frame["w"] > 0, (frame["a"] + frame["b"]).abs() + 1, 1000).round(5)
    frame.loc[ROWS - 1, "y"] = -0.125
    saved(frame, tmp_path).tail(500).to_csv(tmp_path / "test.csv", index=False)
    record = ranvier(f"train t.parquet --target y --weight w --test test.csv -o m.rvn {QUICK}").json
    assert (record["training_rows"], record["rows"]) == (ROWS // 2, 500)
    assert record["r2"] > 0.9
    assert rv.load("m.rvn").units_.least <= -0.125


@pytest.mark.parametrize("target", ["y", "kind", "a,b"])
def test_predict_and_evaluate_answer_as_they_do_in_memory(ranvier, frame, tmp_path, monkeypatch, target):
    monkeypatch.setattr(formats, "PIECE_BYTES", 75_000)
    frame["w"] = 1 + frame["seq"] % 3
    frame[::9].to_csv(tmp_path / "small.csv", index=False)
    assert (
        ranvier(f"train small.csv --target {target} --weight w -o m.rvn --hidden 16 --ensemble 2 --epochs 3").code == 0
    )
    frame.loc[ROWS - 4 :, "kind"] = "new"
    frame.loc[2000:5000, target[0] if "," in target else target] = None
    frame[::2].to_csv(tmp_path / "t.csv", index=False)
    whole, streamed = (ranvier(f"predict m.rvn t.csv --keep y {how}") for how in ("", "--stream"))
    assert streamed.out == whole.out
    assert len(pd.read_csv(io.StringIO(streamed.out))) == ROWS // 2
    assert ("'new'" in streamed.err) == (target != "kind")

    whole, streamed = (ranvier(f"evaluate m.rvn t.csv --json {how}").json for how in ("", "--stream"))
    low, high = streamed.pop("interval")
    assert low < streamed["score"] < high
    assert 0.5 < (high - low) / np.ptp(whole.pop("interval")) < 3
    for name in ("per_class", "per_target"):
        for ours, theirs in zip(streamed.pop(name, []), whole.pop(name, []), strict=True):
            assert_alike(ours, theirs)
    assert_alike(streamed, whole)


def assert_alike(record, expected):
    assert record.keys() == expected.keys()
    for name, value in expected.items():
        # The trivial answer comes from the sample.
        tolerance = {"abs": 0.03} if name.startswith("baseline_") else {"abs": 1e-3 if "precision" in name else 1e-5}
        assert record[name] == (pytest.approx(value, **tolerance) if isinstance(value, float) else value), name


def test_a_piece_reads_dates_and_numbers_as_the_whole_file_shows_them(ranvier, frame, tmp_path):
    frame["day"] = np.datetime64("2020-03-01") + frame["seq"].to_numpy() // 900
    few = frame[::50]
    rv.TableClassifier(4, epochs=1, ensemble=1).fit(few[["a", "day"]], few["y"]).save(tmp_path / "m.rvn")
    frame["a"] = np.where(frame["seq"] < ROWS - 50, "1.234", "0,5")
    frame[["a", "day", "y"]][::3].to_csv(tmp_path / "t.csv", sep=";", date_format="%d/%m/%Y", index=False)
    whole, streamed = (ranvier(f"predict m.rvn t.csv {how}") for how in ("", "--stream"))
    assert (streamed.code, streamed.out == whole.out) == (0, True)
    whole, streamed = (ranvier(f"evaluate m.rvn t.csv --json {how}").json for how in ("", "--stream"))
    assert streamed["log_loss"] == pytest.approx(whole["log_loss"])


def test_a_pipe_is_refused_where_it_would_be_read_twice(ranvier, small_model, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "is a pipe" in ranvier("evaluate m.rvn pipe --stream").err
    assert "is a pipe" in ranvier("train pipe --target y --stream").err


def test_a_row_of_a_large_file_is_explained_from_a_sample(ranvier, small_model, monkeypatch):
    whole = ranvier("explain m.rvn t.parquet --row 7001")
    monkeypatch.setattr(formats, "_MANY_ROWS", ROWS)
    sampled = ranvier("explain m.rvn t.parquet --row 7001")
    assert "read in pieces" in sampled.err
    assert (sampled.code, sampled.out) == (0, whole.out)


def test_a_failed_prediction_leaves_no_file(ranvier, small_model, tmp_path):
    with (tmp_path / "t.csv").open("a") as file:
        file.write("forty,1,u,no,0\n")
    assert f"row {ROWS + 2} ('forty')" in ranvier("predict m.rvn t.csv --stream -o out.csv").err
    assert sorted(each.name for each in tmp_path.iterdir()) == ["m.rvn", "t.csv", "t.parquet"]


def test_the_size_of_the_file_alone_decides_whether_it_is_streamed(ranvier, frame, tmp_path, monkeypatch):
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    paths = [tmp_path / name for name in ("t.csv", "t.parquet", "t.jsonl")]
    assert [*map(formats.is_streamed, paths)] == [False, False, False]
    monkeypatch.setattr(formats, "_MANY_ROWS", ROWS)
    assert [*map(formats.is_streamed, paths)] == [False, True, False]
    monkeypatch.setattr(formats, "_MANY_BYTES", 100_000)
    assert [*map(formats.is_streamed, paths)] == [True, True, False]
    assert "cannot be streamed" in ranvier("train t.jsonl --target y --stream").err


def test_the_spill_has_no_name_and_a_full_disk_is_explained(ranvier, frame, tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(spill, "scratch_folder", lambda: folder)
    real = tempfile.TemporaryFile

    def filling(**options):
        file = real(**options)
        assert options == {"dir": folder}
        assert not [*folder.iterdir()]
        return SimpleNamespace(seek=file.seek, raw=file.raw, write=full)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spill.tempfile, "TemporaryFile", filling)
    assert "scratch has no room. Set TMPDIR" in ranvier(f"train t.csv --target y {QUICK}").err


def test_the_spill_avoids_a_folder_in_memory(tmp_path, monkeypatch):
    def mounted(**kinds):
        mounts = [SimpleNamespace(mountpoint=tmp_path / name, fstype=kind) for name, kind in kinds.items()]
        monkeypatch.setattr(spill.psutil, "disk_partitions", lambda all: mounts)

    (tmp_path / "ram/inner").mkdir(parents=True)
    (tmp_path / "lasting").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "ram/inner"))
    monkeypatch.setattr(spill, "_LASTING_FOLDER", tmp_path / "lasting")
    mounted(ram="tmpfs", lasting="ext4")
    assert spill.scratch_folder() == tmp_path / "lasting"
    mounted(ram="tmpfs", lasting="tmpfs")
    with pytest.raises(OSError, match="held in memory"):
        spill.scratch_folder()
