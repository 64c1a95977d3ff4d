"""How a table's rows become frames, and get their times."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.formats.sample_files import (
    SDK_ID,
    assert_refused,
    cells,
    header,
    notes_of,
    positions_of,
    read_all,
    times_of,
    walk,
    write_table,
)

COUNT = 100
WALK, OTHER = walk(COUNT), walk(COUNT, x=1.1)
SECONDS = np.arange(COUNT) * 0.04
BEFORE_MIDNIGHT = datetime(2019, 2, 1, 23, 59, 58, 400_000, UTC)


def timed(tmp_path, write, name="Timestamp"):
    rows = [[write(float(seconds)), *cells(pose)] for seconds, pose in zip(SECONDS, WALK, strict=True)]
    return write_table(tmp_path / "take.csv", [[name, *header()], *rows] if name else rows, ";")


def dated(pattern, cut=None):
    return lambda seconds: (BEFORE_MIDNIGHT + timedelta(seconds=seconds)).strftime(pattern)[:cut]


CLOCKS = {
    "seconds": lambda seconds: f"{seconds:.3f}",
    "decimal commas": lambda seconds: f"{seconds:.3f}".replace(".", ","),
    "unix": lambda seconds: f"{1554823662 + seconds:.3f}",
    "milliseconds": lambda seconds: round(seconds * 1e3),
    "unix milliseconds": lambda seconds: 1554823662000 + round(seconds * 1e3),
    "microseconds": lambda seconds: 500 + round(seconds * 1e6),
    "ticks that look like unix time": lambda seconds: 1554823662 + round(seconds * 1e7),
    ".NET ticks": lambda seconds: 636904204620000000 + round(seconds * 1e7),
    "nanoseconds": lambda seconds: 1554823662 * 10**9 + round(seconds * 1e9),
    "spreadsheet days": lambda seconds: f"{43564.5 + seconds / 86400:.11f}",
    "iso": dated("%Y-%m-%dT%H:%M:%S.%f+01:00"),
    "whole seconds in a zone": dated("%Y-%m-%d %H:%M:%S-05"),
    "german": dated("%d.%m.%Y %H:%M:%S,%f"),
    "american": dated("%m/%d/%Y %I:%M:%S.%f %p"),
    "month names": dated("%a %d %b %Y %H:%M:%S.%f"),
    "file name": dated("%Y_%m_%d_%H_%M_%S_%f", -3),
    "clock": dated("%H:%M:%S:%f", -3),
    "time span": lambda seconds: f"1.00:02:{seconds:010.7f}",
    "whole seconds": lambda seconds: int(1554823662.4 + seconds + 1e-6),
    "dates in whole seconds": dated("%Y-%m-%d %H:%M:%S"),
    "spreadsheet minutes": dated("%M:%S.%f", -5),
}


@pytest.mark.parametrize("name", ["Timestamp", None])
@pytest.mark.parametrize("clock", CLOCKS)
def test_any_clock_gives_the_true_pace(tmp_path, clock, name):
    sets = read_all(timed(tmp_path, CLOCKS[clock], name))
    np.testing.assert_allclose(times_of(sets), SECONDS, atol=0.03 if clock == "spreadsheet minutes" else 1e-5)
    np.testing.assert_allclose(positions_of(sets), WALK, atol=1e-6)


def test_times_with_their_unit_in_each_cell_are_not_passed_over(tmp_path):
    assert_refused(timed(tmp_path, lambda seconds: f"{seconds:.2f} s"), "'0.00 s'", "time=none")


def test_a_date_is_a_unix_time(tmp_path):
    assert read_all(timed(tmp_path, CLOCKS["iso"]))[0].time == BEFORE_MIDNIGHT.timestamp() - 3600


def test_a_clock_that_stands_still_gives_way_to_the_rate(tmp_path):
    path = timed(tmp_path, lambda seconds: "09/04/2019 15:27")
    assert times_of(read_all(path, fps=10))[-1] == 9.9
    assert "30 fps is assumed (--fps)" in notes_of(path)


def test_a_time_that_could_be_a_count_needs_its_unit(tmp_path):
    path = timed(tmp_path, lambda seconds: round(seconds * 25), "time")
    assert_refused(path, "grows by 1 a frame", "time-unit=", "time=none")
    assert times_of(read_all(path, columns="time-unit=s"))[-1] == 99
    assert times_of(read_all(path, columns="time=none"))[-1] == 3.3


def test_the_finest_clock_is_used(tmp_path):
    rows = [
        [
            "2019-04-09",
            dated("%H:%M:%S")(seconds),
            f"{0.3 + seconds % 0.11:.3f}",
            round(seconds * 1000),
            *cells(pose),
        ]
        for seconds, pose in zip(SECONDS.tolist(), WALK, strict=True)
    ]
    path = write_table(tmp_path / "take.csv", [["Date", "Time", "reaction time", "Elapsed (ms)", *header()], *rows])
    assert "time from column 'Elapsed (ms)' in ms (25 fps)" in notes_of(path)


def test_a_clock_that_starts_again_is_not_sorted_into_a_jumble(tmp_path):
    path = timed(tmp_path, lambda seconds: f"{seconds % 2.01:.3f}")
    assert_refused(path, "line 53", "run backward", "time=none")
    np.testing.assert_allclose(positions_of(read_all(path, columns="time=none,frame=none")), WALK, atol=1e-6)


def _two_people(clock):
    """The second comes in at frame 40."""
    return [
        [clock(number, place), SDK_ID + place, *cells(motion[number])]
        for number in range(COUNT)
        for place, motion in enumerate((WALK, OTHER)[: 1 + (number >= 40)])
    ]


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (["frame", "id"], _two_people(lambda number, place: number)),
        (["time", "body"], _two_people(lambda number, place: number * 40)),
        (["time", "body"], _two_people(lambda number, place: number * 40 + place * 3)),
        (["time", "body"], _two_people(lambda number, place: number // 25)),
        (["time", "body"], _two_people(lambda number, place: "" if place else number * 40)),
        (["note", "body"], _two_people(lambda number, place: "hello")),
        (["time", "note"], _two_people(lambda number, place: number * 40)),
        (["frame", "note"], _two_people(lambda number, place: number)),
        (["time", "body"], sorted(_two_people(lambda number, place: number * 40), key=lambda row: row[1])),
        (["time", "body"], random.Random(1).sample(_two_people(lambda number, place: number * 40), 160)),
        (["time", "body"], _two_people(lambda number, place: number * 40)[::-1]),
        (None, _two_people(lambda number, place: number * 40)),
        (None, _two_people(lambda number, place: number)),
        (None, [[at, *row] for at, row in enumerate(_two_people(lambda number, place: number * 40))]),
    ],
)
def test_a_row_for_each_body(tmp_path, names, rows):
    sets = read_all(write_table(tmp_path / "take.csv", [[*names, *header()], *rows] if names else rows))
    assert [len(frames.bodies) for frames in sets] == [1] * 40 + [2] * 60
    people = [sorted(frames.bodies, key=lambda body: body.id) for frames in sets]
    np.testing.assert_allclose([bodies[0].positions for bodies in people], WALK, atol=1e-6)
    np.testing.assert_allclose([bodies[1].positions for bodies in people[40:]], OTHER[40:], atol=1e-6)


def test_an_id_that_numbers_the_rows_is_not_a_person(tmp_path):
    rows = [[number, *cells(pose)] for number, pose in enumerate(WALK)]
    sets = read_all(write_table(tmp_path / "take.csv", [["ID", *header()], *rows]))
    assert [body.id for frames in sets for body in frames.bodies] == [1] * COUNT


def test_ids_that_a_spreadsheet_rounded_are_reported(tmp_path, caplog):
    rows = [[0, "7.20576E+16", *cells(motion[0])] for motion in (WALK, OTHER)]
    path = write_table(tmp_path / "take.csv", [["frame", "body_id", *header()], *rows])
    assert_refused(path, "line 3", "twice", "id=none")
    assert "have been rounded" in caplog.text
    assert len(read_all(path, columns="id=none")[0].bodies) == 2
