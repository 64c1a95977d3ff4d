import csv

import numpy as np
import pytest

import kinectviz
from kinectviz.drivers.demo.truth import Truth
from kinectviz.formats.empty_room import write_empty_room
from tests.support import assert_one_error, run_cli
from tests.tracking.touches.tables import LEARNED, Table, gaussian, hand, live_stage, real_noise, touches_in

TABLE = Table()


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    """A table that is bare for five frames, and then has a palm without an arm on it."""
    return TABLE.take(tmp_path_factory.mktemp("table"), [[]] * 5 + [hand(0.2, 0.1, arm=None)] * 85)


def test_a_file_gives_the_same_touches_in_order_and_by_number(take):
    with kinectviz.open(take, touches=True) as source:
        in_order = [frames.touches for frames in source]
        by_number = {number: source[number].touches for number in (89, 4, 5, 11, 12, 13, 40)}
    assert [[touch.id for touch in each] for each in in_order] == [[]] * 5 + [[1]] * 85
    assert in_order[-1][0].point == pytest.approx(TABLE.point(0.2, 0.1), abs=0.01)
    for number, touches in by_number.items():
        expected = np.array([touch.position for touch in in_order[number]])
        assert np.array([touch.position for touch in touches]) == pytest.approx(expected, abs=0.005)


def test_a_file_gives_none_unasked(take, caplog):
    with kinectviz.open(take) as source:
        assert source[20].touches == ()
    assert "Give --touches" in caplog.text


def test_a_live_source_starts_once_touches_are_read():
    [palm] = Truth(demo_scene="table-marks").touches(6)
    with kinectviz.open("demo", demo_scene="table-marks", streams="depth") as source:
        assert source[179].touches == ()
        [touch] = source[180].touches
    assert np.linalg.norm(touch.point - palm.point) < 0.02


def test_blobs_that_were_asked_for_keep_the_floor_unless_touches_are_too():
    with kinectviz.open("demo", demo_scene="table", streams="depth", blobs=True) as source:
        assert source[0].touches == ()
        assert source[1].surface.plane[3] == pytest.approx(2.05, abs=0.02)
    with kinectviz.open("demo", demo_scene="table", streams="depth", blobs=True, touches=True) as source:
        assert source[1].surface.plane[3] == pytest.approx(1.23, abs=0.02)


def test_a_sandbox_is_a_surface():
    with kinectviz.open("demo", demo_scene="sand", streams="depth", touches=True) as source:
        assert source[0].surface.size == pytest.approx(Truth(demo_scene="sand").surface.size, abs=0.1)


def test_furniture_that_is_there_from_the_start_is_no_touch():
    with kinectviz.open("demo", streams="depth", touches=True) as source:
        for frames in (source[number] for number in range(20)):
            assert len(frames.touches) <= 2  # the performer's feet


def test_the_empty_room_reveals_a_lone_palm_that_was_always_there(tmp_path):
    noise = gaussian(2)
    nearest = np.min([noise(TABLE.depth(), number) for number in range(15)], axis=0)
    write_empty_room(tmp_path / "room.npz", {"": np.rint(nearest).astype(np.uint16)})
    frames = list(TABLE.frames([hand(0, 0, arm=None)] * LEARNED))
    assert not touches_in(frames)[-1]
    [touch] = touches_in(frames, empty_room=tmp_path / "room.npz")[-1]
    assert touch.point == pytest.approx(TABLE.point(0, 0), abs=0.005)


def test_a_rig_follows_one_palm_from_one_sensors_view_into_the_next(tmp_path):
    table = Table(distance=0.8, tilt=0, half_top=(9, 9))
    path = np.linspace(0, 0.9, 31)
    for name, shift in (("a", 0), ("b", 0.8)):
        table.take(tmp_path / name, [[]] * 5 + [hand(x - shift, 0) for x in path])
    rig = tmp_path / "rig.toml"
    rig.write_text('[sensors.a]\nsource = "a"\n[sensors.b]\nsource = "b"\npose = [-0.8, 0, 0, 0, 0, 0]\n')
    with kinectviz.open(rig, touches=True) as source:
        touches = [frames.touches for frames in source][5:]
    assert [[touch.id for touch in each] for each in touches] == [[1]] * len(path)
    assert [-each[0].point[0] for each in touches] == pytest.approx(path, abs=0.02)


def test_touches_export_as_a_table(take, tmp_path):
    result = run_cli("export", take, "--touches", "-o", tmp_path / "touches.csv")
    assert "85 rows of 1 track" in result.stdout, result.stderr
    with (tmp_path / "touches.csv").open() as file:
        last = [float(value) for value in list(csv.reader(file))[-1]]
    assert last == pytest.approx([89 / 30, 89, 1, 0.64, 0.39, *TABLE.point(0.2, 0.1), 0.01], abs=0.025)
    assert_one_error(run_cli("export", take, "--touches", "--blobs", "-o", tmp_path / "t.csv"), "--blobs")


def test_real_noise_is_no_touch_and_hides_no_palm(data):
    table = Table(size=(512, 424), focal=365)
    spots = [(x, y) for x in (-0.45, 0, 0.45) for y in (-0.25, 0.3)]
    scenes = [[]] * 150 + [palm for spot in spots for palm in [hand(*spot, thickness=0.02)] * 5]
    touches = touches_in(table.frames(scenes, real_noise(data / "overhead-walk")))
    assert not any(touches[:150])
    points = np.array([each[0].point for each in touches[154::5]])
    assert np.linalg.norm(points - [table.point(*spot) for spot in spots], axis=1).max() < 0.02


def test_a_real_walkers_shoes_are_touches_and_the_glare_around_their_head_is_not(data):
    with kinectviz.open(data / "overhead-walk", skeletons="none") as source:
        sets = list(map(live_stage(), source))
    assert sum(bool(frames.touches) for frames in sets) > 60
    # Sizes and places of shoes have no labels, but the head does.
    heads = np.loadtxt(data / "overhead-walk/heads.csv", delimiter=",", skiprows=1)[:, 1:]
    lens = sets[0].calibration.depth
    gaps = [
        np.linalg.norm(lens.project(touch.point) - head)
        for frames, head in zip(sets, heads, strict=True)
        for touch in frames.touches
    ]
    assert min(gaps) > 30
