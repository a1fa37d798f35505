import csv
import gzip
import io
import json
import os
import threading
import zipfile
from dataclasses import replace
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_frames import EXPECTED, GIVEN, contents

from ranvier.data.notes import DataNote
from ranvier.data.tables import cells
from ranvier.data.tables.encoder import ColumnEncoder
from ranvier.data.tables.parsing import Spellings
from ranvier.data.tables.reading import ReadOptions, is_table_file, read_table
from ranvier.data.tables.table import Conventions, Decimals

pytestmark = pytest.mark.filterwarnings("ignore::ranvier.data.notes.DataNote")

SHARED = Path(__file__).parents[3] / "shared" / "data"
HEADER, BODY = "id,town,size\n", "00123,Köln,1.5\n1234567890123456789,,2\n7,Bonn,NA\n"
CLEAN = HEADER + BODY
CELLS = {"id": ["00123", "1234567890123456789", "7"], "town": ["Köln", None, "Bonn"], "size": ["1.5", "2", "NA"]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, ReadOptions(**options))

    return read


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_typed(table):
    return contents(replace(table, columns={name: Spellings.of(each).column for name, each in table.columns.items()}))


def parquet(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n")),
        CLEAN.replace("\n", "\r\n", 1).replace("2\n", "2\r"),
        HEADER + BODY.replace("\n", ",,\n"),
        HEADER.replace("\n", ",\n") + BODY,
        " id , town,size \n" + BODY,
        "\ufeff" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\n" + CLEAN + "\n,,\n  \n",
        CLEAN.rstrip(),
        CLEAN.replace("Bonn", '"Bonn"').replace(",", ", "),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_ways_of_saving_give_the_same_cells_with_no_note(read, content):
    table = read(content)
    assert contents(table) == CELLS and table.has_names


@pytest.mark.parametrize(
    ("content", "note", "rows"),
    [
        ("Sales\n\n" + CLEAN, r"1 row above .* row 1 \('Sales'\)", [4, 5, 6]),
        ("Sales,,\n,,\n,Draft,\n" + CLEAN, "2 rows above", [5, 6, 7]),
        ("Sales, by town, 2024\n\n" + CLEAN, "1 row above", [4, 5, 6]),
        ("# by id, town, size, and year\n" + CLEAN, "1 row above", [3, 4, 5]),
        ("Place,,Measures\n" + CLEAN, "1 row above", [3, 4, 5]),
        (HEADER + "--,----,----\n" + BODY, "1 row above", [3, 4, 5]),
        (HEADER + ",,km2\n" + BODY, r"row 2 \('km2'\)", [3, 4, 5]),
        (HEADER + "(code),(name),(km2)\n" + BODY, "1 row above", [3, 4, 5]),
        (CLEAN.replace("2\n", "2\n\n,,\n"), "2 empty rows", [2, 3, 6]),
        (CLEAN.replace("2\n", "2\n\ufeff" + HEADER), "repeated header .* row 4", [2, 3, 5]),
        (CLEAN + "Total,,3.5\n", r"1 row below .* row 5 \('Total', '3.5'\)", [2, 3, 4]),
        (CLEAN + "Total,,3.5\n\nSource: the census\n", "2 rows below", [2, 3, 4]),
        (CLEAN + "Source: the census,,\n", "1 row below", [2, 3, 4]),
    ],
)
def test_rows_that_are_not_data_are_passed_over_with_a_note(read, content, note, rows):
    with pytest.warns(DataNote, match=note):
        table = read(content)
    assert contents(table) == CELLS and table.row_numbers.tolist() == rows


@pytest.mark.parametrize(
    ("content", "first_column"),
    [
        ("name,age,town\nAl,3,x\nBo,,\n", ["Al", "Bo"]),
        ("Al,,\nBo,3,x\nCy,4,x\n", ["Al", "Bo", "Cy"]),
        ("brand,litres\nTotal,3\nShell,4\nTotal,5\n", ["Total", "Shell", "Total"]),
        ("name,age\nAl,forty\nBo,3\nCy,4\n", ["Al", "Bo", "Cy"]),
        ("#DIV/0!,1\n2,3\n4,5\n", ["#DIV/0!", "2", "4"]),
        ("name\nAl Smith\nBo Jones\n", ["Al Smith", "Bo Jones"]),
        ("Report\nby me\nin May\n\na;b\n1;2\n", ["1"]),
        ("1,5;2,5\n3,5;4,5\n", ["1,5", "3,5"]),
        ("x  y\n 1.5  2\n 2.5  3\n", ["1.5", "2.5"]),
        ('text\tn\n"Hi" she said\t1\nok\t2\n', ['"Hi" she said', "ok"]),
        ('text,n\n"a \\"b\\" c",1\n', ['a "b" c']),
        ("tags,n\na;b|c,1\nd;e|f,2\n", ["a;b|c", "d;e|f"]),
        (f"text,n\n{'x' * 200_000},1\n", ["x" * 200_000]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_odd_rows_are_kept(read, content, first_column):
    assert next(iter(contents(read(content)).values())) == first_column


@settings(max_examples=150)
@given(st.lists(st.text('ab ,;\t|"\n\\é', max_size=6), min_size=1, max_size=30), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_wrote_is_read_back(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(number, text, 1) for number, text in enumerate(texts)]
        csv.writer(file, delimiter=separator).writerows([("n", "text", "y"), *rows])
    found = contents(read_table(path))["text"]
    assert [(text or "").lstrip(" ") for text in found] == [text.lstrip(" ") for text in texts]


def test_rows_are_numbered_as_in_an_editor_through_a_long_file(read):
    table = read('n,text\n0,"two\nlines"\n' + "".join(f"{n},a\n" for n in range(1, 70_000)))
    assert table.row_numbers.tolist() == [2, *range(4, 70_003)]
    assert contents(table)["n"] == list(map(str, range(70_000)))


@pytest.mark.parametrize(
    ("content", "has_header"),
    [
        ("1.5,2,0\n2.5,3,1\n", False),
        ("39, Private, ?\n50, State, 13\n", False),
        ("40,Bonn\n", False),
        ("red,round\nblue,flat\nred,flat\nblue,round\n", False),
        ("colour,shape\nred,round\nblue,flat\n", True),
        ("country,2019,2020\nPeru,1.5,2.5\nChad,3.5,4.5\n", True),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.3\n", True),
        ("0,1,2,y\n5,1,7,0\n2,9,3,1\n", True),
        ("shop,2024-01,2024-02,2024-03\nA,1,2,3\nB,4,5,6\n", True),
    ],
)
def test_headers_are_told_from_data(read, content, has_header):
    table = read(content)
    assert table.has_names == has_header and len(table) == content.count("\n") - has_header


def test_a_doubtful_header_is_left_to_the_user(read):
    content = "0,1,2\n2,0,1\n1,1,0\n"
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(content)
    assert contents(read(content, header=True))["1"] == ["0", "1"]
    with pytest.warns(DataNote, match="no header"):
        assert contents(read(content, header=False))["1"] == ["0", "2", "1"]


def test_blank_and_repeated_names_are_made_distinct(read):
    with pytest.warns(DataNote, match="blank or repeated"):
        assert list(read(",a,a,a (2),\n0,1,2,3,\n").columns) == ["column 1", "a", "a (3)", "a (2)"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_named_by_the_user(read, encoding):
    with pytest.raises(ValueError, match=f"--encoding {encoding.removesuffix('-le')}"):
        read(CLEAN.encode(encoding))
    assert contents(read(CLEAN.encode(encoding), encoding=encoding)) == CELLS


def test_long_columns_of_measurements_are_packed_with_no_change_of_meaning(read):
    typed = [f"{value:.4f}" for value in np.random.default_rng(0).normal(size=5000)]
    typed[4000:4004] = "", "NA", "01.50", " 1e3"
    table = read("x,y\n" + "".join(f"{cell},1.234\n" for cell in typed))
    assert isinstance(table.columns["x"], Decimals)
    expected = [float(cell) if cell not in ("", "NA") else np.nan for cell in typed]
    np.testing.assert_array_equal(cells.numbers(table, "x"), expected)
    assert as_typed(table.take(np.arange(4000, 5000)).take(np.array([2, 0, 1])))["x"] == ["01.50", None, "NA"]
    assert cells.numbers(table, "y")[0] == 1.234  # the packed column shows the decimal mark, now and at prediction
    encoder = ColumnEncoder.fit(table)
    np.testing.assert_array_equal(
        encoder.transform(read("x,y\n1.234,z\n", header=True)), encoder.transform({"x": 1.234})
    )
    for word in ("oops", "1_0"):
        with pytest.raises(ValueError, match=f"row 5002 .'{word}'"):
            cells.numbers(read("x,y\n" + "".join(f"{cell},1\n" for cell in [*typed, word])), "x")


def test_subtotals_are_passed_over_only_if_they_add_up(read):
    content = "area,sales\nN,1.5\nN,2\nN Total,{}\nS,4\nS,5\nSubtotal,{}\nW,1\n"
    with pytest.warns(DataNote, match="2 subtotals .* row 4, 7"):
        assert read(content.format(3.5, 9)).row_numbers.tolist() == [2, 3, 5, 6, 8]
    assert len(read(content.format(3, 8))) == 7


def test_options_are_obeyed(read):
    table = read(CLEAN.replace(",", ":"), separator=":", conventions=Conventions(decimal="."))
    assert contents(table) == CELLS and table.conventions.decimal == "."
    with pytest.raises(ValueError, match="--separator must be one character"):
        read(CLEAN, separator="::")
    with pytest.raises(ValueError, match="'klingon' is not known"):
        read(CLEAN, encoding="klingon")


REFUSALS = {
    "is empty": "\n \n",
    "header but no rows": HEADER,
    "Row 5 .* has 4 cells, but the header has 3": CLEAN + "8,Ulm,1,5\n9,Ulm,2\n",
    "Row 5 .* has 2 cells, but the header has 3": CLEAN + "8,Ulm",
    "Row 2 .* has 3 cells.*": "town,size\n1,Ulm,2\n2,Bonn,3\n",
    "Row 2 .* has 2 cells.*--separator": "price\n1,5\n2,5\n3,25\n",
    "Row 5 .* quote that is not closed": CLEAN + '8,"Ulm,1\n9,Ulm,2\n',
    "Row 5 .* runs on to row 6": CLEAN + '8,",1\n9,",2\n',
    "cut short": gzip.compress(CLEAN.encode())[:-12],
    "not a table in utf-8": bytes(range(256)),
    "cannot be read as a workbook": b"PK\x03\x04 and no more",
    "cannot be read as Parquet": parquet(pa.table({"a": [1]}))[:-9],
    "10,001 columns": "a," * 10_000 + "a\n",
    "Line 2 .* not JSON": '{"a": 1}\n{"a": \n',
    "Row 2 .* not a record": '{"a": 1}\n5\n',
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(read, message):
    with pytest.raises(ValueError, match=message):
        read(REFUSALS[message])


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(IsADirectoryError, match="is a folder"):
        read_table(tmp_path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert is_table_file(pipe) and contents(read_table(pipe)) == CELLS


def test_arrays_are_not_tables(tmp_path):
    np.savez(tmp_path / "arrays.npz", x=np.ones(2))
    (tmp_path / "arrays.npz").rename(tmp_path / "arrays")
    (tmp_path / "images.gz").write_bytes(gzip.compress(b"\0\0\x08\x01\0\0\0\0"))
    (tmp_path / "census.data.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "book").write_bytes(workbook(a=[[1]]))
    assert {path.name for path in [tmp_path, *tmp_path.iterdir()] if is_table_file(path)} == {"census.data.gz", "book"}


def test_json_records(read):
    records = [{"id": 2**60 + 1, "home": {"town": "Köln"}}, {"id": 2, "tags": ["a"], "home": {"town": None}}]
    lines = "\n\n".join(map(json.dumps, records))
    expected = {"id": [2**60 + 1, 2], "home.town": ["Köln", None], "tags": [None, '["a"]']}
    assert read(lines).row_numbers.tolist() == [1, 3]
    for content in (lines, gzip.compress(lines.encode()), json.dumps(records, indent=2)):
        assert contents(read(content, "table.json")) == expected


def test_parquet_keeps_types(read):
    assert contents(read(parquet(pa.table(GIVEN)))) == EXPECTED
    pl.DataFrame(GIVEN).write_parquet(file := io.BytesIO())
    assert contents(read(file.getvalue())) == EXPECTED


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_parquet_lengths_of_time_are_seconds(read, unit):
    table = pa.table({"n": [1], "wait": pa.array([timedelta(minutes=2)], pa.duration(unit))})
    assert contents(read(parquet(table))) == {"n": [1], "wait": [120.0]}


@pytest.mark.parametrize("name", ["data[1].parquet", "data?.parquet", "d*.parquet", "year=2024/it's.parquet"])
def test_parquet_paths_and_names_are_taken_literally(read, tmp_path, name):
    (tmp_path / "year=2024").mkdir()
    read(parquet(pa.table({"other": [0]})), "data1.parquet")
    frame = pd.DataFrame({'a"; --': [1, 2, 3]}, index=[5, 3, 9])
    assert contents(read(frame.to_parquet(), name)) == {'a"; --': [1, 2, 3]}


def test_a_workbook_keeps_types_and_row_numbers(read):
    rows = [
        [],
        [None, "Sales"],
        [],
        [None, "id", "day", "units", 2024, "code"],
        [None, "007", date(2024, 3, 1), 3, 1.5, 12],
        [],
        [None, "008", datetime(2024, 3, 2, 9), 4.0, "#DIV/0!", "B2"],
        [None, "Total", None, 7],
    ]
    with pytest.warns(DataNote, match="Read sheet 'sales'.*'blank', 'notes', 'other'"):
        table = read(workbook(blank=[], notes=[["Exported"], ["on Monday"]], sales=rows, other=[["a"], [1]]))
    assert contents(table) == {
        "id": ["007", "008"],
        "day": [datetime(2024, 3, 1), datetime(2024, 3, 2, 9)],
        "units": [3, 4],
        "2024": [1.5, None],
        "code": ["12", "B2"],
    }
    assert table.row_numbers.tolist() == [5, 7] and table.columns["units"].values.dtype.kind == "i"


def test_errors_in_a_workbook_are_counted(read):
    with pytest.warns(DataNote, match="2 errors, such as #DIV/0! in row 3"):
        table = read(workbook(a=[["x", "y"], [1, 2], [3, "#DIV/0!"], ["#N/A", 4]]))
    assert contents(table) == {"x": [1, 3, None], "y": [2, None, 4]}


def test_an_opendocument_workbook(read):
    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = (f"<table:table-row>{row}</table:table-row>" for row in (word("id") + word("x"), word("007") + number(1.5)))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{"".join(rows)}</table:table>')
    assert contents(read(file.getvalue())) == {"id": ["007"], "x": [1.5]}


def test_sheets_are_chosen_by_name_or_position(read):
    content = workbook(First=[["a"], [1]], Second=[["b"], [2]], Third=[])
    assert contents(read(content, sheet="second")) == contents(read(content, sheet="2")) == {"b": [2]}
    with pytest.raises(ValueError, match=r"no sheet 'x'.*'First', 'Second'"):
        read(content, sheet="x")
    with pytest.raises(ValueError, match=r"'Third' .* is empty"):
        read(content, sheet="Third")


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the real data")
@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("titanic.csv", {}),
        ("bank-additional.csv", {"sep": ";"}),
        ("banknote_authentication.csv", {"header": None}),
        ("adult.test.gz", {"header": None, "skipinitialspace": True}),
    ],
)
def test_real_files_agree_with_pandas(name, how):
    expected = pd.read_csv(SHARED / name, dtype=str, keep_default_na=False, **how)
    found = as_typed(read_table(SHARED / name))
    assert list(found.values()) == [[cell or None for cell in expected[column]] for column in expected]


def test_a_lone_column_keeps_its_empty_cells_but_not_empty_lines(read):
    table = read('review\n""\ngood film\n\n""\nbad plot\n""\n\n')
    assert contents(table) == {"review": [None, "good film", None, "bad plot", None]}
