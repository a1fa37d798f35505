import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from ranvier.data.tables.frames import as_column, as_table, single_row
from ranvier.data.tables.table import Text, Typed

NOON = datetime(2024, 3, 1, 12, 30)
KINDS = {  # what is given, and what comes back
    "text": (["b", None, " a", "b"], ["b", None, " a", "b"]),
    "whole": ([2**60 + 1, None, -3, 0], [2**60 + 1, None, -3, 0]),
    "float": ([1.5, None, 0.1, -2.0], [1.5, None, 0.1, -2.0]),
    "flag": ([True, None, False, True], [True, None, False, True]),
    "moment": ([NOON, None, NOON, NOON], [NOON, None, NOON, NOON]),
    "zoned": ([NOON.replace(tzinfo=ZoneInfo("Asia/Tokyo")), None] * 2, [NOON - timedelta(hours=9), None] * 2),
    "day": ([date(2024, 3, 1), None] * 2, [datetime(2024, 3, 1), None] * 2),
    "wait": ([timedelta(minutes=1.5), None] * 2, [90.0, None] * 2),
    "price": ([Decimal("1.25"), None] * 2, [1.25, None] * 2),
    "nothing": ([None] * 4, [None] * 4),
}
GIVEN = {name: given for name, (given, _) in KINDS.items()}
EXPECTED = {name: expected for name, (_, expected) in KINDS.items()}
CONTAINERS = {
    "columns": lambda: GIVEN,
    "records": lambda: [dict(zip(GIVEN, row, strict=True)) for row in zip(*GIVEN.values(), strict=True)],
    "pandas objects": lambda: pd.DataFrame(GIVEN, dtype=object),
    "pandas nullable": lambda: pd.DataFrame({name: pd.array(values) for name, values in GIVEN.items()}),
    "pandas categories": lambda: pd.DataFrame(GIVEN, dtype=object).astype("category"),
    "pandas on arrow": lambda: pa.table(GIVEN).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda: pl.DataFrame(GIVEN),
    "polars categorical": lambda: pl.DataFrame(GIVEN).cast({"text": pl.Categorical}),
    "polars enum": lambda: pl.DataFrame(GIVEN).cast({"text": pl.Enum([" a", "b", "unused"])}),
    "arrow": lambda: pa.table(GIVEN),
    "arrow dictionary": lambda: pa.table(GIVEN | {"text": pa.array(GIVEN["text"]).dictionary_encode()}),
}


def cells(column):
    if isinstance(column, Text):
        assert column.codes.dtype == np.int32 and len(set(column.spellings)) == len(column.spellings)
        return [None if code < 0 else column.spellings[code] for code in column.codes]
    absent = np.zeros(len(column.values), bool) if column.absent is None else column.absent
    return [None if gap or value != value else value for value, gap in zip(column.values.tolist(), absent, strict=True)]


def contents(table):
    return {name: cells(column) for name, column in table.columns.items()}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_cells(container):
    table = as_table(CONTAINERS[container]())
    assert contents(table) == EXPECTED
    assert table.has_names and table.row_numbers.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("container", [name for name in CONTAINERS if name != "columns"])
@pytest.mark.parametrize("row", [0, 1])
def test_a_single_row_has_the_same_cells_as_plain_values(container, row):
    whole = CONTAINERS[container]()
    found = single_row(whole[row] if container == "records" else whole[row : row + 1])
    found = {name: None if value != value else value for name, value in found.items()}
    assert found == {name: values[row] for name, values in EXPECTED.items()}
    assert {type(value) for value in found.values()} <= {bool, int, float, str, datetime, type(None)}


def test_a_single_row_keeps_a_long_integer_beside_a_float():
    assert single_row(pd.DataFrame({"id": [2**60 + 1], "x": [0.5]})) == {"id": 2**60 + 1, "x": 0.5}


@pytest.mark.parametrize(
    "x",
    [
        {"a": [1]},
        {0: 1},
        np.ones((1, 2)),
        pd.DataFrame([[1, 2]]),
        pd.DataFrame({"a": [1, 2]}),
        pd.DataFrame([[1, 2]], columns=["a", "a"]),
        pl.DataFrame({"a": [1, 2]}),
        scipy.sparse.csr_array([[1, 2]]),
    ],
)
def test_other_things_are_not_a_single_row(x):
    assert single_row(x) is None


@pytest.mark.parametrize(
    "make",
    [
        list,
        np.array,
        np.ma.array,
        pd.DataFrame,
        scipy.sparse.csr_matrix,
        scipy.sparse.coo_array,
        lambda rows: np.array(rows, object),
        lambda rows: scipy.sparse.csr_matrix(rows).todense(),
        lambda rows: list(np.array(rows)),
    ],
)
def test_arrays_are_named_by_position(make):
    table = as_table(make([[1, 0.5], [0, 2], [3, 0]]))
    assert contents(table) == {"0": [1, 0, 3], "1": [0.5, 2, 0]}
    assert not table.has_names and all(isinstance(column, Typed) for column in table.columns.values())


def test_a_mapped_array_is_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((5, 3), np.float32))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert all(np.shares_memory(column.values, x) for column in as_table(x).columns.values())


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, "two", 3.0, 4.5, np.nan, pd.NA, pd.NaT], ["1", "two", "3", "4.5", None, None, None]),
        ([1, 2.5, None], [1, 2.5, None]),
        ([10**30, 1], [str(10**30), "1"]),
        (np.array(["a", "b"]), ["a", "b"]),
        (np.array([b"a", b"b"]), ["a", "b"]),
        ([np.str_("a"), np.float32(0.5)], ["a", "0.5"]),
        (np.ma.array([1, 2], mask=[False, True]), [1, None]),
        (np.array(["2024-03-01T12:30", "NaT"], "datetime64[ns]"), [NOON, None]),
        (pd.Series([1.5, 0.0], dtype="Sparse[float]"), [1.5, 0.0]),
        (pd.Series(pd.period_range("2024-01", periods=2, freq="M")), ["2024-01", "2024-02"]),
        (pd.Index(["a", "b"]), ["a", "b"]),
        (pl.Series([None, None], dtype=pl.String), [None, None]),
        (pa.array(["a", None]), ["a", None]),
    ],
)
def test_columns(values, expected):
    assert cells(as_column(values)) == expected


def test_a_dict_of_scalars_and_a_structured_array_are_named_rows():
    structured = np.array([(1, "x")], [("a", int), ("b", "U1")])
    assert contents(as_table({"a": 1, "b": "x"})) == contents(as_table(structured)) == {"a": [1], "b": ["x"]}


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (np.ones((2, 2), complex), ValueError, "Complex data not supported"),
        ([[1j]], ValueError, "Complex data not supported"),
        ([[{"a": 1}]], TypeError, "Column '0'.* argument must be .* string.* number"),
        (pl.DataFrame({"tags": [[1], [2]]}), TypeError, "Column 'tags'.* list"),
        (pa.table({"tags": [[1], [2]]}).to_pandas(types_mapper=pd.ArrowDtype), TypeError, "Column 'tags'.* list"),
        (np.ones(3), ValueError, "Reshape your data"),
        ([1, 2], ValueError, "Reshape your data"),
        (pd.Series([1, 2]), ValueError, "Reshape your data"),
        (np.ones((2, 2, 2)), ValueError, r"shape is \(2, 2, 2\)"),
        (np.ones((12, 0)), ValueError, r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is required."),
        (pd.DataFrame({"a": []}), ValueError, "0 sample"),
        ([], ValueError, "0 sample"),
        ([[1, 2], [3]], ValueError, "Row 1 of X has 1 value"),
        ({"a": [1, 2], "b": [1]}, ValueError, "Column 'b' has 1 value"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ValueError, "more than one column named 'a'"),
        (scipy.sparse.csr_array((10**6, 10**6)), ValueError, "may have 10,000"),
        (scipy.sparse.coo_array((10**9, 10**4)), MemoryError, "zeros of X"),
        (pl.LazyFrame({"a": [1]}), TypeError, "Collect"),
        ("customers.csv", TypeError, "Read the file first"),
    ],
)
def test_refusals(x, error, message):
    with pytest.raises(error, match=message):
        as_table(x)


def test_frames_need_no_pyarrow():
    program = """
import sys; sys.modules["pyarrow"] = None
import pandas, polars
from ranvier.data.tables.frames import as_table
for library in (pandas, polars):
    table = as_table(library.DataFrame({"a": ["x", None, "x"], "b": [True, None, False]}))
    assert table.columns["a"].codes.tolist() == [0, -1, 0] and table.columns["b"].absent.tolist() == [0, 1, 0]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
