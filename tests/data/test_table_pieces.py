"""Reading a table in pieces, sampling it, and shuffling its rows on disk."""

import numpy as np
import pandas as pd
import pytest

from ranvier.data import spill
from ranvier.data.notes import DataNote
from ranvier.data.tables import sampling
from ranvier.data.tables.joining import joined
from ranvier.data.tables.parsing import Spellings
from ranvier.data.tables.reading import formats, read_pieces, read_table

ROWS = 9001


@pytest.fixture
def frame(monkeypatch):
    monkeypatch.setattr(formats, "PIECE_BYTES", 200_000)
    monkeypatch.setattr(sampling, "MOST_ROWS", 1000)
    monkeypatch.setattr(sampling, "MOST_LEVELS", 100)
    random, late = np.random.default_rng(0), np.arange(ROWS) > 6000
    return pd.DataFrame(
        {
            "amount": np.where(np.arange(ROWS) == 8000, np.nan, random.normal(size=ROWS).round(6)),
            "word": np.where(late, random.choice(["a,b", "two\nlines"], ROWS), None),
            "count": pd.Series(random.integers(5, size=ROWS), dtype="Int64").mask(~late),
            "label": np.repeat(["common", "rare", "once"], [ROWS - 101, 100, 1]),
        }
    )


def cells(table):
    spellings = {name: Spellings.of(column) for name, column in table.columns.items()}
    texts = {name: each.by_row(np.array(each.texts, object), None).tolist() for name, each in spellings.items()}
    return texts, table.row_numbers.tolist()


def sample_of(path, seed=0):
    sampler = sampling.Sampler(seed, "label")
    for piece in read_pieces(path):
        sampler.add(piece)
    return sampler.drawn()


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_pieces_and_samples_have_the_cells_and_row_numbers_of_the_whole(frame, tmp_path, name):
    path = tmp_path / name
    frame.to_parquet(path, row_group_size=777) if "parquet" in name else frame.to_csv(path, index=False)
    whole, pieces = read_table(path), list(read_pieces(path))
    assert len(pieces) > 2
    assert cells(joined(pieces)) == cells(whole)
    sample = sample_of(path).table
    assert cells(sample) == cells(whole.take(whole.row_numbers.searchsorted(sample.row_numbers)))


def test_a_column_named_as_duckdbs_row_number_does_not_decide_the_pieces(frame, tmp_path):
    frame.rename(columns={"count": "File_Row_Number"}).to_parquet(path := tmp_path / "t.parquet")
    assert cells(joined(list(read_pieces(path)))) == cells(read_table(path))


def test_a_uniform_sample_has_the_rows_that_are_wanted(frame, tmp_path):
    frame.to_parquet(path := tmp_path / "t.parquet")
    sampler = sampling.Sampler(0, rare=False, wanted=[1, 4000, ROWS])
    for piece in read_pieces(path):
        sampler.add(piece)
    numbers = sampler.drawn().table.row_numbers
    assert (len(numbers), {1, 4000, ROWS} - set(numbers)) == (1000, set())


def test_titles_and_footers_are_passed_over_in_pieces_too(frame, tmp_path):
    (path := tmp_path / "t.csv").write_text(f"Sales\n\n{frame.to_csv(index=False)}\nSource: shop\n")
    with pytest.warns(DataNote) as notes:
        assert sum(map(len, read_pieces(path))) == ROWS
    assert ["above" in str(notes[0].message), "below" in str(notes[-1].message)] == [True, True]


def test_a_column_that_starts_late_with_no_name_is_refused(frame, tmp_path):
    frame[["amount", "label", "count"]].rename(columns={"count": ""}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match=r"Column 3 of .* has no name"):
        list(read_pieces(tmp_path / "t.csv"))


def test_a_sample_has_what_is_rare_and_its_weights_undo_that(frame, tmp_path):
    frame.to_parquet(path := tmp_path / "t.parquet")
    totals = []
    for seed in range(12):
        table, weights, rows = sample_of(path, seed)
        drawn = frame.iloc[table.row_numbers - 1].assign(rows=weights * table.thinning)
        assert rows == ROWS
        assert 1000 <= len(drawn) < 1100
        assert drawn["amount"].isna().sum() == (drawn["label"] == "once").sum() == 1
        assert (drawn["label"] == "rare").sum() >= 16
        totals.append(drawn.groupby("label")["rows"].sum())
    assert pd.DataFrame(totals).mean().to_dict() == pytest.approx(frame["label"].value_counts().to_dict(), rel=0.15)


def test_each_bucket_is_a_fair_sample_of_sorted_rows(monkeypatch):
    monkeypatch.setattr(spill, "BUCKET_BYTES", 4000)
    rows = np.arange(ROWS)
    with spill.Spill(rows.dtype, ROWS + 50, seed=0) as disk:
        places = np.concatenate([disk.add(piece) for piece in np.split(rows, [5, 1000, 1003, 4000, 6500])])
        buckets = [disk.read(number) for number in range(disk.buckets)]
    assert len(buckets) == 24
    for number, bucket in enumerate(buckets):
        assert sorted(bucket) == rows[places == number].tolist()
        assert abs(np.mean(bucket < 4000) - 4000 / ROWS) < 0.01
