import numpy as np
import pytest

from ranvier.data.splits import ALWAYS_TRAINS, folds
from ranvier.data.tables.frames import as_table
from ranvier.data.tables.grouping import natural_groups, natural_time
from ranvier.data.tables.roles import decide

DAY = np.datetime64("2020-01-01")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def groups_in(columns, y):
    table = as_table(columns)
    return natural_groups(table, decide(table), y)


def time_in(columns):
    table = as_table(columns)
    return natural_time(table, decide(table))


def test_sorted_classes_are_dealt_evenly_and_a_lone_row_always_trains(random):
    strata = np.repeat([0, 1, 2], [80, 1, 20])
    dealt = folds(5, 101, strata, None, None, random)
    assert dealt[80] == ALWAYS_TRAINS
    assert [np.bincount(strata[dealt == fold]).tolist() for fold in range(5)] == [[16, 0, 4]] * 5


def test_groups_stay_whole_and_every_class_can_always_be_learned(random):
    groups = random.integers(0, 60, 600) * 1000
    strata = np.where(groups == 0, 2, groups < 10_000)
    dealt = folds(5, 600, strata, groups, None, random)
    assert all(len(set(dealt[groups == group])) == 1 for group in set(groups))
    assert all(set(strata[dealt != fold]) == {0, 1, 2} == {2, *strata[dealt == fold]} for fold in range(5))
    assert np.ptp(np.bincount(dealt[dealt >= 0])) < 40


def test_folds_in_time_follow_one_another_and_cut_no_moment(random):
    times = DAY + random.integers(0, 50, 500)
    times[:5] = np.datetime64("NaT")
    dealt = folds(5, 500, None, None, times, random)
    assert all(np.nanmax(times[dealt == fold]) < times[dealt == fold + 1].min() for fold in range(4))
    assert set(dealt[:5]) == {0}


def test_too_few_groups_give_fewer_folds(random):
    assert set(folds(5, 30, None, np.arange(30) % 3, None, random)) == {0, 1, 2}


@pytest.mark.parametrize("spell", [lambda n: n, lambda n: 7919 * n + 13, lambda n: f"K{n:04}", lambda n: f"firm {n}x"])
@pytest.mark.parametrize("kind", ["class", "noisy class", "amount"])
def test_a_customer_is_found_whatever_it_is_called(random, spell, kind):
    customer, month = np.divmod(random.permutation(200 * 12), 12)
    level, noise = random.normal(size=200)[customer], random.normal(size=len(customer))
    y = {"class": level > 0, "noisy class": level + noise > 0, "amount": level + noise / 2}[kind]
    found = groups_in({"q": [spell(each) for each in customer.tolist()], "m": month, "x": random.random(len(y))}, y)
    assert found.column == "q"
    assert len(set(zip(found.groups, customer, strict=True))) == len(set(found.groups)) == 200


def test_measurements_and_ordinary_categories_are_not_customers(random):
    weight, (station, day) = random.integers(40, 140, 3000), np.divmod(np.arange(3000), 100)
    towns = np.array([f"town {number}" for number in range(30)])
    columns = {"kg": weight, "place": towns[station], "day": DAY + day, "x": random.random(3000)}
    assert groups_in(columns, weight > 90) is None
    assert groups_in(columns, weight + random.normal(size=3000)) is None
    assert groups_in(columns, station % 2) is None


def test_copies_are_grouped_but_coincidences_are_not(random):
    source = random.integers(0, 300, 500)
    found = groups_in({"a": random.random(300)[source], "b": random.random(300)[source]}, source % 2)
    assert len(set(zip(found.groups, source, strict=True))) == len(set(found.groups)) == len(set(source))
    assert groups_in(dict(zip("abcd", random.integers(0, 4, (4, 500)), strict=True)), source % 2) is None


def test_causes_merge_unless_too_few_groups_would_be_left(random):
    rows = np.arange(400)
    columns = {"patient_id": rows // 4, "x": random.random(400)}
    assert len(set(groups_in(columns | {"device_id": (rows + 2) // 4 + rows // 8 * 5}, rows % 2).groups)) == 50
    assert len(set(groups_in(columns | {"device_id": (rows + 2) // 4}, rows % 2).groups)) == 100


def test_the_date_of_the_event_is_the_time_and_a_birth_date_is_not(random):
    births, visits = DAY - random.integers(7000, 30_000, 200), DAY + random.integers(0, 900, 200)
    assert time_in({"a": births, "b": visits}) == "b"
    assert time_in({"date_of_birth": visits, "a": births}) is None
    assert time_in({"joined": visits, "seen": np.sort(visits)}) == "seen"
    assert time_in({"year": 2010 + np.arange(200) // 40, "month": np.arange(200) % 12 + 1}) == "year"
    assert time_in({"Date": 39_387.5 + np.arange(200) // 2, "year": 2010 + np.arange(200) // 40}) == "Date"


@pytest.mark.parametrize("name", ["ts", "Time", "timestamp_ms", "OrderDate"])
def test_a_log_is_timed_by_its_numbers_only_if_they_are_in_order(random, name):
    seconds = 1.7e9 + 0.5 * np.arange(200)
    assert time_in({name: seconds}) == name
    assert time_in({name: random.permutation(seconds)}) is None


def test_the_grouping_is_named_for_the_column_that_joins_the_most(random):
    columns = {"phone_id": [0, *range(299)], "customer_id": np.arange(300) % 100, "x": random.normal(size=300)}
    assert groups_in(columns, random.normal(size=300)).column == "customer_id"
