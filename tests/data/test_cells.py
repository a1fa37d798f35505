import math
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ranvier.data.tables import cells
from ranvier.data.tables.dates import read_moment
from ranvier.data.tables.numerals import read_number
from ranvier.data.tables.table import Conventions, Table
from ranvier.data.tables.values import column_of_values

NAN = math.nan


def file_of(conventions=None, **columns):
    rows = len(next(iter(columns.values())))
    columns = {name: column_of_values(values) for name, values in columns.items()}
    return Table(columns, np.arange(2, rows + 2), path="data.csv", conventions=conventions or Conventions())


def numbers(*texts, **conventions):
    return cells.numbers(file_of(Conventions(**conventions), a=texts), "a")


def moments(*texts, **conventions):
    return cells.moments(file_of(Conventions(**conventions), a=texts), "a").tolist()


def categories(*texts):
    codes, levels = cells.categories(file_of(a=texts), "a")
    return codes.tolist(), levels


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (" 12.5 ", 12.5),
        ("12,5", 12.5),
        (",5", 0.5),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1.234.567", 1234567),
        ("12,34,567", 1234567),
        ("1 234,5", 1234.5),
        ("1\N{NO-BREAK SPACE}234,5", 1234.5),
        ("1\N{NARROW NO-BREAK SPACE}234", 1234),
        ("1'234.50", 1234.5),
        ("1\N{RIGHT SINGLE QUOTATION MARK}234", 1234),
        ("$1,200.00", 1200),
        ("-$5", -5),
        ("$-5", -5),
        ("12,50 €", 12.5),
        ("CHF 3", 3),
        ("(7.5)", -7.5),
        ("($7.50)", -7.5),
        ("$(7.50)", -7.5),
        ("7.5-", -7.5),
        ("\N{MINUS SIGN}3", -3),
        ("12.3%", 0.123),
        ("7 %", 0.07),
        ("1,5E-3", 0.0015),
        ("\N{FULLWIDTH DIGIT FOUR}\N{FULLWIDTH FULL STOP}\N{FULLWIDTH DIGIT FIVE}", 4.5),
        ("-Infinity", -math.inf),
        ("08:30", 30600),
        ("12:30 AM", 1800),
        ("1:00:30 p.m.", 46830),
        ("36:00:01.5", 129601.5),
        ("2 days 01:00:00", 176400),
        ("-1 days +23:00:00", -3600),
        ("TRUE", 1),
    ],
)
def test_numbers_as_people_write_them(text, value):
    assert numbers(text).tolist() == [value]


@pytest.mark.parametrize("word", ["1_000", "1,2,3", "1.2.3", "12 34", "(5", "0x1F", "$", "%", "e5", "3-4", "12 kg"])
def test_near_misses_are_not_numbers(word):
    with pytest.raises(ValueError, match="holds numbers, except in row 4"):
        numbers("1", "2", word)


@given(st.floats(-1e12, 1e12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_formatted_numbers_read_back(value, marks):
    text = f"{value:,.2f}".translate(str.maketrans(",.", marks))
    assert numbers(text)[0] == float(f"{value:.2f}")


@settings(max_examples=500)
@given(st.text("0123456789.,:-/ ()%$e+'TZjanpm²٣", max_size=24) | st.text())
def test_no_spelling_breaks_a_parser(text):
    readings = [read_number(text, "."), read_number(text, ","), read_moment(text, "day-first")]
    assert all(reading is None or isinstance(reading, float) for reading in readings)


@pytest.mark.parametrize("word", ["", " ", "NA", " n/a ", "NaN", "NULL", "None", "?", "-", "#N/A", "#DIV/0!", None])
def test_missing_words(word):
    np.testing.assert_array_equal(numbers("1", word), [1, NAN])
    assert moments("2024-03-01", word) == [datetime(2024, 3, 1), None]


@pytest.mark.parametrize("values", [("1", "-999.0", " Refused"), (1, -999, None)])
def test_the_users_missing_words_apply_to_text_and_to_typed_numbers(values):
    np.testing.assert_array_equal(numbers(*values, missing=("-999", "refused")), [1, NAN, NAN])


def test_a_stray_word_is_named_with_its_row_and_remedy():
    message = r"Column 'a' holds numbers, except in row 4 \('forty'\). Correct the cell, or pass --missing forty."
    with pytest.raises(ValueError, match=message):
        numbers("39", "41", "forty")


def test_the_decimal_mark_comes_from_the_column_then_the_user_then_other_columns():
    assert numbers("1,234", "2,5", decimal=".").tolist() == [1.234, 2.5]
    assert numbers("1,234", "1,234,567").tolist() == [1234, 1234567]
    assert cells.numbers(file_of(Conventions("."), a=["1,234"], b=["2,5"]), "a") == 1234
    assert cells.numbers(file_of(a=["1,234"], b=["2,5"]), "a") == 1.234
    assert cells.numbers(file_of(a=["1.234"], b=["2,5"]), "a") == 1234


@pytest.mark.parametrize("text", ["1,234", "1.234"])
def test_an_ambiguous_mark_is_not_guessed(text):
    with pytest.raises(ValueError, match=rf"row 3 \('{text}'\).*--decimal"):
        numbers("12", text)


def test_two_conventions_in_one_column_are_an_error_however_common():
    with pytest.raises(ValueError, match="holds numbers, except in row 32"):
        numbers(*(f"{n}.5" for n in range(30)), *(f"{n},5" for n in range(20)))


def test_one_unit_throughout_is_dropped_but_a_second_is_not():
    days = ["1 day", "n/a", *(f"{n} days" for n in range(2, 30))]
    np.testing.assert_array_equal(numbers(*days), [1, NAN, *range(2, 30)])
    with pytest.raises(ValueError, match="3 weeks"):
        numbers(*days, "3 weeks")


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%m/%d/%y"),
        *("%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y", "%Y-%b-%d", "%Y-%m", "%m/%Y", "%b %Y"),
        *("%Y-%m-%dT%H:%M:%S", " %Y-%m-%d %H:%M:%S.%f ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%b %d, %Y, %H:%M"),
    ],
)
def test_dates_agree_with_strptime(form):
    stamps = [datetime(1999, 12, 31, 23, 59, 58), datetime(2024, 2, 3, 0, 5, 6, 7), datetime(2001, 5, 4, 12, 30)]
    texts = [stamp.strftime(form) for stamp in stamps]
    assert moments(*texts) == [datetime.strptime(text, form) for text in texts]


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S%z", "%a, %d %b %Y %H:%M:%S %z", "%Y/%m/%d %H:%M %Z"])
@pytest.mark.parametrize("minutes", [0, 330, -240])
def test_zones_give_the_same_instant(form, minutes):
    local = datetime(2024, 3, 1, 2, 15, tzinfo=UTC).astimezone(timezone(timedelta(minutes=minutes)))
    assert moments(local.strftime(form)) == [datetime(2024, 3, 1, 2, 15)]


def test_whole_dollars_are_not_ambiguous():
    np.testing.assert_array_equal(numbers("$1,234", "($527,228)", "$5"), [1234, -527228, 5])


def test_zones_by_name():
    assert moments("2024/01/05 3:04:05 PM EST", "2024-01-05 21:04:05 CET") == [datetime(2024, 1, 5, 20, 4, 5)] * 2


def test_numbers_in_a_second_unit_are_never_taken_for_gaps():
    with pytest.raises(ValueError, match=r"'1\.4M'"):
        numbers(*(f"{size}K" for size in range(100, 300)), *["1.4M"] * 35)


def test_the_order_of_day_and_month_is_not_guessed():
    with pytest.raises(ValueError, match=r"row 3 \('02/03/2024'\).*--dates day-first or --dates month-first"):
        moments("01/01/2024", "02/03/2024")
    assert moments("02/03/2024", day_first=False) == [datetime(2024, 2, 3)]
    assert cells.moments(file_of(a=["02/03/2024"], b=["25/03/2024"]), "a").tolist() == [datetime(2024, 3, 2)]


@pytest.mark.parametrize("word", ["2023-02-29", "soon", "1.2.10", "2024-01-15-01", "45123"])
def test_what_is_no_date_is_named(word):
    with pytest.raises(ValueError, match="holds dates, except in row 4"):
        moments("2024-01-01", "2024-01-02", word)


def test_levels_merge_spellings_and_keep_the_usual_one():
    assert categories("red. ", "Red", "Red", "BLUE", "n/a", None) == ([1, 1, 1, 0, -1, -1], ["BLUE", "Red"])
    assert categories("10", "2", "2.0", "02")[1] == ["02", "2", "10"]
    assert categories(10.0, 2.0, NAN) == categories(10, 2, None) == categories("10", "2", "")


def test_real_levels_are_neither_missing_nor_merged():
    assert categories("None", "Mild", "unknown", "")[1] == ["Mild", "None", "unknown"]
    assert categories("NA", "ZA", "DE", "")[1] == ["DE", "NA", "ZA"]
    assert categories("NA", "Yes", "No", "-")[1] == ["No", "Yes"]
    assert categories("+", "-")[1] == ["+", "-"]
    assert len(categories(*"abcdefghijklABCDEFGHIJKL")[1]) == 24


def test_levels_are_only_those_of_the_rows_taken():
    assert cells.categories(file_of(a=["x", "y", "z"]).take(np.array([2, 0])), "a")[1] == ["x", "z"]


@pytest.mark.parametrize(
    ("values", "holds"),
    [
        (["1", "2,5", "NA"], True),
        (["1", "2", "3", "forty"], True),
        ([1.5, 2], True),
        (["true", "False"], False),
        ([True, False], False),
        (["1", "2", "3+"], False),
        (["001", "002"], False),
        (["<=50K", ">50K"], False),
        (["2024-01-01"], False),
    ],
)
def test_holds_numbers(values, holds):
    assert cells.holds_numbers(file_of(a=values), "a") is holds


def test_columns_are_found_by_name_or_position():
    table = file_of(**{"Sale Price": [1], "1": [1], "age": [1]})
    wanted = {"age": "age", " sale_price": "Sale Price", "1": "1", "3": "age", "-3": "Sale Price", "last": "age"}
    assert {given: cells.find_column(table, given, "the target") for given in wanted} == wanted
    with pytest.raises(ValueError, match=r"no column 'saleprise' for the target. Did you mean 'Sale Price'"):
        cells.find_column(table, "saleprise", "the target")
    with pytest.raises(ValueError, match="3 columns"):
        cells.find_column(table, "4", "the target")
