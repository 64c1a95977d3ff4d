"""Layouts, names and units of skeleton tables."""

import random

import numpy as np
import pytest

from kinectviz import HandState, Joint
from tests.formats.sample_files import (
    CAMEL,
    SDK_ID,
    SNAKE,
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

WALK = walk()
OTHER = walk(x=1.1)
V1_NAMES = ["HipCenter", "Spine", "ShoulderCenter", *CAMEL[3:20]]


@pytest.fixture
def table(tmp_path):
    return lambda rows, *arguments, **dialect: write_table(tmp_path / "take.csv", rows, *arguments, **dialect)


def assert_walks(path, expected=WALK, **options):
    sets = read_all(path, **options)
    np.testing.assert_allclose(positions_of(sets), expected, atol=1e-6)
    return sets


@pytest.mark.parametrize(
    "names",
    [
        header(CAMEL, "{}_{}"),
        header(SNAKE, "{}.{}"),
        [name.title() for name in header([name.replace("_", " ") for name in SNAKE], " {} {} ")],
        [name.upper() for name in header(CAMEL, "{}{}")],
        header(CAMEL, "{1}_{0}"),
        header(["_".join(name.split("_")[::-1]) for name in SNAKE], "{}_pos_{} (m)"),
        header([name.replace("left", "l").replace("right", "r") for name in SNAKE]),
        header(CAMEL, "Joints[JointType.{}].Position.{}"),
        header(CAMEL, "p1/{}:{}"),
        header(range(25), "joint{}_{}"),
        header(range(1, 26), "{1}{0}"),
    ],
    ids=lambda names: names[33],
)
def test_names_in_any_spelling_and_order_among_other_columns(table, names):
    others = ["note", "HandRight_DepthX", "hand_right_velocity_x", "score"]
    rows = [names + others] + [[*cells(pose), "waves, then stops", "211", "0.5", "3"] for pose in WALK]
    order = random.Random(1).sample(range(len(rows[0])), len(rows[0]))
    path = table([[row[column] for column in order] for row in rows])
    assert_walks(path)
    assert "4 column(s) unused" in notes_of(path)


@pytest.mark.parametrize("filler", ["", "same", "Unnamed: 7"])
def test_two_header_rows_in_their_own_order(table, filler):
    upper = ["", *(cell for name in CAMEL[::-1] for cell in (name, *[filler.replace("same", name)] * 2))]
    rows = [[number * 40, *cells(pose[::-1, ::-1])] for number, pose in enumerate(WALK)]
    sets = assert_walks(table([["Take 3"], upper, ["Time (ms)", *"ZYX" * 25], *rows]))
    assert sets[1].time == 0.04


@pytest.mark.parametrize(
    ("joint", "state"),
    [
        (lambda xyz: xyz, 2),
        (lambda xyz: [*xyz, "Inferred"], 1),
        (lambda xyz: [*xyz, "0", "0.6", "0", "0.8"], 2),
        (lambda xyz: [*xyz, "0", "0.6", "0", "0.8", "2"], 2),
        (lambda xyz: ["2", *xyz], 2),
        (lambda xyz: ["joint", *xyz], 2),
    ],
)
@pytest.mark.parametrize(
    ("lead", "count", "scale"), [(0, 25, 1), (0, 20, 1), (1, 25, 1000), (3, 20, 1), (3, 25, 1)]
)
def test_no_header(table, joint, state, lead, count, scale):
    rows = [
        [number * 33.5, number + 7, SDK_ID][:lead]
        + [cell for xyz in pose[:count] for cell in joint(cells(xyz, scale))]
        for number, pose in enumerate(WALK)
    ]
    expected = np.where(np.arange(25)[:, None] < count, WALK, np.nan)
    sets = assert_walks(table(rows), expected)
    assert times_of(sets)[-1] == pytest.approx(11 * (0.0335 if lead else 1 / 30))
    assert sets[0].bodies[0].id == (SDK_ID if lead == 3 else 1)
    assert sets[0].bodies[0].tracking[0] == state


@pytest.mark.parametrize("names", [list(range(75)), [f"V{number}" for number in range(75)], list("XYZ" * 25)])
def test_a_header_that_names_nothing_is_not_data(table, names):
    assert_walks(table([names, *map(cells, WALK)]))


@pytest.mark.parametrize("names", [header(V1_NAMES), []], ids=["named", "bare"])
def test_a_v1_has_its_third_joint_between_the_shoulders(table, names):
    v1 = WALK[:, [0, 0, 20, *range(3, 20)]]
    v1[:, 1, 1] += 0.06
    positions = positions_of(read_all(table([names, *map(cells, v1)])))
    np.testing.assert_allclose(positions[:, Joint.SPINE_SHOULDER], WALK[:, Joint.SPINE_SHOULDER], atol=1e-6)
    assert np.isnan(positions[:, Joint.NECK]).all()


@pytest.mark.parametrize(("scale", "unit"), [(1, "m"), (100, "cm"), (1000, "mm")])
def test_units_follow_from_the_size_of_a_person(table, scale, unit):
    path = table([header(), *(cells(pose, scale) for pose in WALK)])
    assert_walks(path)
    assert f"positions in {unit};" in notes_of(path)


@pytest.mark.parametrize("marks", [",.", ".,", " ,"])
@pytest.mark.parametrize("digits", [0, 1])
def test_thousands_are_not_fractions(table, marks, digits):
    def written(value):
        return f"{value:,.{digits}f}".translate(str.maketrans(",.", marks))

    rows = [[written(1000 + 40 * number), *map(written, pose.ravel() * 1000)] for number, pose in enumerate(WALK)]
    assert times_of(assert_walks(table([["time", *header()], *rows], ";")))[1] == 0.04


def test_states_hands_and_empty_slots(table):
    names = [f"{name}_{field}" for name in CAMEL for field in ("X", "Y", "Z", "TrackingState")]
    joints = [cell for xyz in WALK[0] for cell in (*cells(xyz), "Inferred")]
    rows = [
        [0, 2**64 - 1, "True", "Closed", "4", *joints],
        [0, 5, "False", 0, 0, *joints],
        [1, 0, "True", *[0] * 102],
    ]
    first, second = read_all(
        table([["Frame", "TrackingId", "IsTracked", "HandLeftState", "HandRightState", *names], *rows])
    )
    (body,) = first.bodies
    assert (body.id, body.left_hand, body.right_hand) == (2**64 - 1, HandState.CLOSED, HandState.LASSO)
    assert (body.tracking == 1).all()
    assert second.bodies == ()


@pytest.mark.parametrize("blank", ["", "NaN", "-\N{INFINITY}", "-1.#IND", "#N/A"])
def test_a_missing_value_is_a_missing_joint(table, blank):
    rows = [cells(pose) for pose in WALK]
    rows[0][0] = blank
    expected = WALK.copy()
    expected[0, 0] = np.nan
    assert_walks(table([header(), *rows]), expected)


def test_remarks_repeated_headers_and_totals_are_not_frames(table):
    rows = [[number / 30, *cells(pose)] for number, pose in enumerate(WALK)]
    names = ["t", *header()]
    path = table(
        [["sep=,"], names, ["s", *"m" * 75], *rows[:5], ["# paused"], names, *rows[5:], ["Mean", *rows[0][1:]]]
    )
    assert_walks(path)
    assert "4 row(s) of text skipped" in notes_of(path)


def test_full_width_digits(table):
    wide = str.maketrans({digit: chr(0xFF10 + int(digit)) for digit in "0123456789"})
    assert_walks(table([header(), *([cell.translate(wide) for cell in cells(pose)] for pose in WALK)]))


def test_a_label_that_begins_like_a_total_is_data(table):
    assert_walks(
        table(
            [["trial", *header()], *(["max effort" if at else "1", *cells(pose)] for at, pose in enumerate(WALK))]
        )
    )


def test_a_last_row_cut_short_is_left_out(table, caplog):
    assert_walks(table([header(), *map(cells, WALK), cells(WALK[0])[:30]]))
    assert "line 14: the last row is cut short" in caplog.text


def test_a_lost_cell_that_a_later_column_hides_is_reported(table, caplog):
    rows = [[*cells(pose), "7"] for pose in WALK]
    del rows[3][40]
    assert read_all(table([[*header(), "score"], *rows]))[3].bodies == ()
    assert "line 5: a body's joints lie over" in caplog.text


def test_no_frame_is_lost_under_a_long_preamble(table):
    motion = walk(200)
    assert_walks(table([*[["remark"]] * 70, *map(cells, motion)]), motion)


def test_what_numpy_saves(tmp_path):
    table = np.column_stack([np.arange(12) / 25, WALK.reshape(12, -1), np.ones(12)])
    np.savetxt(tmp_path / "take.txt", table, header=" ".join(["t", *header(), "BodyCount"]))
    assert assert_walks(tmp_path / "take.txt")[1].time == 0.04


def _joint_rows(name=CAMEL.__getitem__):
    return [
        [number, person, name(joint), *cells(motion[number, joint])]
        for number in range(len(WALK))
        for person, motion in ((4, WALK), (9, OTHER))
        for joint in range(25)
    ]


@pytest.mark.parametrize(
    "order", [lambda row: 0, lambda row: row[1], lambda row: str(row[2])], ids=["frame", "body", "joint"]
)
@pytest.mark.parametrize(
    "name", [CAMEL.__getitem__, int, lambda joint: joint + 1], ids=["name", "from 0", "from 1"]
)
@pytest.mark.parametrize("key", ["frame", "time_s"])
def test_a_row_for_each_joint(table, order, name, key):
    sets = assert_walks(table([[key, "body_id", "joint", "x", "y", "z"], *sorted(_joint_rows(name), key=order)]))
    np.testing.assert_allclose(positions_of(sets, 1), OTHER, atol=1e-6)
    assert {tuple(body.id for body in frames.bodies) for frames in sets} == {(4, 9)}


def test_a_row_for_each_joint_with_no_header_and_its_own_clock_reading(table):
    rows = [
        [1000 + row[0] * 40 + place % 25 // 10, *row[2:]] for place, row in enumerate(_joint_rows()) if row[1] == 4
    ]
    assert times_of(assert_walks(table(rows)))[-1] == 0.44


@pytest.mark.parametrize(
    "clock", [lambda number: number * 40, lambda number: number // 4 * 160], ids=["fine", "coarse"]
)
def test_joints_that_have_no_row_are_missing(table, clock):
    rows = [[clock(row[0]), *row[2:]] for row in _joint_rows() if row[1] == 4]
    del rows[26], rows[24]
    expected = WALK.copy()
    expected[0, 24] = expected[1, 1] = np.nan
    assert_walks(table([["time", "JointType", "X", "Y", "Z"], *rows]), expected)


def _spoiled(change):
    """From line 4 on, which is too many rows to leave out."""
    rows = [header(), *map(cells, WALK)]
    for row in rows[3:]:
        change(row)
    return rows


@pytest.mark.parametrize(
    ("rows", "phrases"),
    [
        ([], ["empty"]),
        ([header()], ["no rows"]),
        ([["name", "age"], ["Ada", "36"]], ["not a table of joints"]),
        (_spoiled(lambda row: row.pop(10)), ["line 4", "74 cells"]),
        (_spoiled(lambda row: row.insert(10, "1")), ["line 4", "76 cells"]),
        (_spoiled(lambda row: row.__setitem__(9, "01. Feb")), ["line 4", "'01. Feb'", "head_x"]),
        (_spoiled(lambda row: row.__setitem__(2, "241700")), ["line 4", "spine_base_z", "decimal mark"]),
        ([header(), *map(cells, WALK[:4]), header(SNAKE[::-1]), cells(WALK[4])], ["line 6", "second header"]),
        (
            [header(), *(",".join(cells(pose)).replace(".", ",").split(",") for pose in WALK)],
            ["decimals and columns"],
        ),
        ([",".join(cells(pose)).replace(".", ",").split(",") for pose in WALK], ["decimals and columns"]),
        ([[0, 3, *cells(pose[3])] for pose in WALK], ["joint=COLUMN"]),
        ([["joint", *"xyz"], *(["", *cells(xyz)] for xyz in WALK[0])], ["column of joints is empty"]),
        ([cells(pose.T) for pose in WALK], ["no 20 or 25 joints"]),
    ],
)
def test_what_would_be_misread_is_refused(table, rows, phrases):
    assert_refused(table(rows), "take.csv", *phrases)


def test_an_open_quotation_mark_does_not_swallow_rows(tmp_path):
    lines = [",".join([*header(), "note"]), *(",".join([*cells(pose), "ok"]) for pose in WALK)]
    lines[4] = lines[4].replace("ok", '"oh')
    (tmp_path / "take.csv").write_text("\n".join(lines))
    assert_walks(tmp_path / "take.csv")


_SPINE = WALK[:, [Joint.HEAD, Joint.NECK, Joint.SPINE_SHOULDER, Joint.SPINE_MID]]
_SPINE_NUMBERS = [3, 2, 20, 1]
_SPINE_NAMES = header(["head", "neck", "spine_shoulder", "spine_mid"])
SPINE_ONLY = np.where(np.isin(np.arange(25), _SPINE_NUMBERS)[:, None], WALK, np.nan)
_PAIRS = [cells(one) + cells(other) for one, other in zip(OTHER, WALK, strict=True)]


@pytest.mark.parametrize(
    ("rows", "key", "columns", "expected"),
    [
        ([_SPINE_NAMES, *(cells(pose, 100) for pose in _SPINE)], "unit=", "unit=cm", SPINE_ONLY),
        ([["head_x", *_SPINE_NAMES], *([9, *cells(pose)] for pose in _SPINE)], "head_x=", "head_x=2", SPINE_ONLY),
        (
            [["head_x", "head_y", "far", *_SPINE_NAMES[3:]], *map(cells, _SPINE)],
            "head_z=",
            "head_z=Far",
            SPINE_ONLY,
        ),
        (
            [["joint", *"xyz"], *([joint, *cells(pose[joint])] for pose in WALK for joint in _SPINE_NUMBERS)],
            "first-joint=",
            "first-joint=0,unit=m",
            SPINE_ONLY,
        ),
        ([header(pattern="P1_{}_{}") + header(pattern="P2_{}_{}"), *_PAIRS], "prefix=", "prefix=P2", WALK),
        ([["head_x (mm)", "head_y (m)", *_SPINE_NAMES[2:]], *map(cells, _SPINE)], "unit=", "unit=m", SPINE_ONLY),
        ([cells(joint) for pose in WALK for joint in pose], "order=", "x=1,y=2,z=3,order=kinect2", WALK),
    ],
)
def test_an_ambiguity_names_the_key_that_settles_it(table, rows, key, columns, expected):
    path = table(rows)
    assert_refused(path, "--columns", key)
    assert_walks(path, expected, columns=columns)


def test_stated_columns_choose_among_bodies_and_axes(table):
    assert_walks(table(_PAIRS), columns="joints=76-150")
    path = table([cells(pose[:, [2, 0, 1]]) for pose in WALK])
    assert_refused(path, "If the order is not x, y, z", "joints=1-75,each=x y z")
    assert_walks(path, columns="joints=1-75,each=z x y")


@pytest.mark.parametrize("stated", ["time=80", "head_x=151"])
def test_a_second_body_needs_columns_of_its_own(table, stated):
    path = table([[*row, row[9]] for row in _PAIRS])
    assert_refused(path, "one span", columns=f"joints=1-75 76-150,{stated}")


def test_upside_down_axes_are_refused_with_a_remedy(table):
    path = table([header(), *(cells(pose * (-1, -1, 1), 1000) for pose in WALK)])
    assert_refused(path, "axes=-x -y z")
    assert_walks(path, columns="axes=-x -y z")


@pytest.mark.parametrize(
    ("columns", "phrase"),
    [
        ("mm", "key=value"),
        ("units=mm", "Did you mean 'unit'"),
        ("unit=feet", "m, cm, mm"),
        ("time=clock", "no column is called"),
        ("joints=1-10", "20 or 25 joints"),
        ("time=1,id=1", "two meanings"),
        ("each=x y z", "needs joints="),
        ("axes=x x z", "each axis once"),
    ],
)
def test_a_bad_columns_flag_is_explained(table, columns, phrase):
    assert_refused(table([header(), *map(cells, WALK)]), phrase, columns=columns)


@pytest.mark.parametrize("quote", ["", '"'])
def test_decimal_commas_between_spaces_are_not_taken_for_delimiters(tmp_path, quote):
    rows = [["time_s", "joint", *"xyz"]]
    for at, pose in enumerate(walk(4)):
        rows += [
            [f"{at / 25:.3f}", name, *map("{:.4f}".format, xyz)] for name, xyz in zip(SNAKE, pose, strict=True)
        ]
    lines = (" ".join(quote + cell.replace(".", ",") + quote for cell in row) for row in rows)
    (tmp_path / "a.txt").write_text("\n".join(lines))
    np.testing.assert_allclose(positions_of(read_all(tmp_path / "a.txt")), walk(4), atol=1e-6)
