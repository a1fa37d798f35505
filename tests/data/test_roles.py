import uuid
from pathlib import Path

import numpy as np
import pytest

from ranvier.data.tables.frames import as_table
from ranvier.data.tables.reading import read_table
from ranvier.data.tables.roles import decide

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
ROWS = 300
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=ROWS).tolist()


def cycle(*values):
    return [values[row % len(values)] for row in range(ROWS)]


def decision(name, values, roles=None):
    return decide(as_table({name: values, "noise": NOISE[: len(values)]}), roles)[name]


CASES = [
    ("a", NOISE, "number"),
    ("a", cycle(True, False), "number"),
    ("a", cycle(1, None), "number"),
    ("a", cycle(*(f"{month:02}" for month in range(1, 13))), "number"),
    ("a", cycle("<0.5", *range(1, 40)), "number"),
    ("a", cycle("refused", "refused", "refused", *range(40)), "number"),
    ("a", (RANDOM.permutation(10**5)[:ROWS] + 10**5).tolist(), "number"),
    ("price", list(range(ROWS)), "number"),
    ("year", list(range(1700, 1700 + ROWS)), "number"),
    ("a", list(range(1, 21)), "number"),
    ("paid", RANDOM.integers(0, 99, ROWS).tolist(), "number"),
    ("timestamp", [1_700_000_000 * 10**9 + row * 10**12 for row in range(ROWS)], "number"),
    ("a", cycle("red", "green"), "category"),
    ("a", cycle("yes", None), "category"),
    ("a", [*cycle("1", "2", "3")[1:], "4+"], "category"),
    ("a", cycle("2", "3", "4", "5more"), "category"),
    ("a", cycle("2", "4", "more"), "category"),
    ("a", [*cycle("true", "false")[1:], "maybe"], "category"),
    ("a", cycle("01234", "90210", "10001"), "category"),
    ("ZipCode", cycle(1234, 90210, 10001), "category"),
    ("store_id", cycle(*range(40)), "category"),
    ("user_id", cycle(1, 2, 3), "category"),
    ("product", cycle(*(f"P{number:04}" for number in range(40))), "category"),
    ("patient_id", cycle(*range(8)), "identifier"),
    ("subject", cycle("art", "maths", "music", "history", "physics"), "category"),
    ("a", [f"${1000 + 997 * row:,}" for row in range(ROWS)], "number"),
    ("product_id", cycle(*range(200)), "identifier"),
    ("a", cycle("Prefer not to say", *range(150)), "number"),
    ("a", cycle(*(f"town {number}" for number in range(60))), "category"),
    ("a", cycle(*range(400, 440), *(f"V{number}" for number in range(12))), "category"),
    ("a", cycle("I agree with all of it", "I agree with none of it"), "category"),
    ("a", cycle("2024-01-31", "2024-02-01"), "date"),
    ("a", cycle(20240131, 20240201), "date"),
    ("a", [f"the {row} things that I liked about it" for row in range(ROWS)], "text"),
    ("a", [f"这家餐厅的菜非常好吃服务也很好{row}" for row in range(ROWS)], "text"),
    ("a", list(range(ROWS)), "identifier"),
    ("a", RANDOM.permutation(ROWS * 5 // 4)[:ROWS].tolist(), "identifier"),
    ("No", [3, 9, 27], "identifier"),
    ("Unnamed: 0", [0, 1, 2], "identifier"),
    ("PassengerId", [7, 1, 4], "identifier"),
    ("customer_id", cycle(*range(30)), "identifier"),
    ("a", cycle(*(f"C{number:04}" for number in range(30))), "identifier"),
    ("a", cycle(*(str(uuid.uuid5(uuid.NAMESPACE_OID, str(number))) for number in range(30))), "identifier"),
    ("a", RANDOM.integers(10**18, 9 * 10**18, ROWS).tolist(), "identifier"),
    ("a", [f"PC {row}" if row % 4 == 0 else 17000 + 7 * row for row in range(ROWS)], "identifier"),
    ("a", cycle(5), "constant"),
    ("a", cycle("x", "X "), "constant"),
    ("a", cycle(None), "constant"),
]


@pytest.mark.parametrize(("name", "values", "role"), CASES, ids=[f"{case[2]}-{case[1][0]}" for case in CASES])
def test_roles_follow_values_whether_typed_or_text(name, values, role):
    typed, text = decision(name, values), decision(name, ["" if value is None else str(value) for value in values])
    assert typed.role == text.role == role
    assert typed.reason == text.reason


@pytest.mark.parametrize("values", [NOISE, cycle(1, 2, 3), cycle("2024-01-31", "2024-02-01")])
def test_one_stray_word_is_an_error_with_a_remedy_for_python(values):
    with pytest.raises(ValueError, match=r"except in row 299 \('forty'\).*roles=\{'a': "):
        decision("a", [*values[1:], "forty"])


def test_a_common_word_is_missing_and_the_reason_says_so():
    values = cycle("refused", "refused", "refused", *range(40))
    assert "'refused' as missing" in decision("a", values).reason
    with pytest.raises(ValueError, match="forty"):
        decision("a", [*values[1:], "forty"])


def test_units_on_some_cells_are_named_rather_than_taken_for_codes():
    with pytest.raises(ValueError, match="0 kg"):
        decision("a", [f"{row} kg" if row % 4 == 0 else row / 2 for row in range(ROWS)])


def test_an_array_keeps_its_only_column_and_a_short_sorted_one():
    assert decide(as_table(np.arange(1000)[:, None]))["0"].role == "number"
    assert decide(as_table(np.column_stack([np.arange(100), NOISE[:100]])))["0"].role == "number"


def test_overrides_by_name_or_position():
    roles = decide(as_table({"Size": [1, 2], "b": [3, 4], "c": [5, 6]}), {"size": "category", 2: "ignore"})
    assert [each.role for each in roles.values()] == ["category", "number", "ignore"]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"colur": "category"}, "Did you mean 'colour'"),
        ({"colour": "categorical"}, "Did you mean 'category'"),
        ({5: "number"}, "position 5"),
        ({"colour": "number"}, "only cells such as 'red'"),
        (["colour"], "must map columns to roles"),
    ],
)
def test_bad_overrides(roles, message):
    with pytest.raises((ValueError, TypeError), match=message):
        decision("colour", ["red", "blue"], roles)


@pytest.mark.skipif(not DATA.exists(), reason="needs the real data sets")
def test_titanic():
    roles = {name: each.role for name, each in decide(read_table(DATA / "titanic.csv")).items()}
    assert [name for name, role in roles.items() if role == "identifier"] == ["PassengerId", "Name", "Ticket"]
    assert [name for name, role in roles.items() if role == "category"] == ["Sex", "Cabin", "Embarked"]
