"""A floor that is given, and one that is impossible, in Python, in exports and in the picture."""

import json

import numpy as np
import pytest

import kinectviz
from kinectviz import Body, FrameSet, Joint, KinectVizError, Motion
from kinectviz.model.floor import FloorFollower, FloorSpace
from kinectviz.render.framing import Framing
from kinectviz.settings.drawing import RenderSettings
from tests.analysis.poses import pose, save, sets_of
from tests.analysis.test_counting import seated
from tests.export.people import FLOOR, read_rows, seen
from tests.recording.takes import cli

STATED = ",".join(f"{each:.6f}" for each in FloorSpace(np.array(FLOOR)).sensor)
IMPOSSIBLE = {"above the sensor": (0, 1, 0, -0.49), "a table top": (*FLOOR[:3], 0.5)}


@pytest.fixture
def sitting(tmp_path):
    """Nothing in it tells the sensor's tilt."""
    return save(tmp_path / "sitting.mcap", sets_of(lambda _: seated(1), range(9), floor=None))


@pytest.fixture
def standing(tmp_path):
    return save(tmp_path / "standing.mcap", sets_of(lambda _: pose(), range(9), floor=None))


def drawn_floor(sets):
    framing = Framing()
    for frames in sets:
        framing.see(frames)
    return np.array(framing.world_from_camera(RenderSettings()))[1]


def test_the_stated_angles_mean_up_and_left_side_up():
    assert FloorSpace.under_sensor(1, -30).points(np.array([0, 0, 2])) == pytest.approx([0, 0, 3**0.5])
    assert FloorSpace.under_sensor(1, 0, 30).points(np.array([1, 0, 0]))[1] == pytest.approx(1.5)
    assert FloorSpace.under_sensor(1.2, -90).sensor == pytest.approx((1.2, -90, 0))


@pytest.mark.parametrize("option", ["floor", "floor_from"])
def test_a_given_floor_serves_python_the_picture_exports_and_copies(sitting, standing, tmp_path, option):
    value = STATED if option == "floor" else standing
    with kinectviz.open(sitting, **{option: value}) as source:
        assert source[3].floor == pytest.approx(FLOOR, abs=1e-3)
        assert drawn_floor(source) == pytest.approx(FLOOR, abs=1e-3)
        motion = Motion.read(source, space="floor")
    assert motion.positions[0] == pytest.approx(seated(1), abs=2e-3)
    assert ("floor" in motion.assumed) == (option == "floor_from")

    flag = f"--{option.replace('_', '-')}"
    assert cli("export", sitting, flag, value, "-o", tmp_path / "a.csv", "--summary", tmp_path / "b.csv") == 0
    assert float(read_rows(tmp_path / "a.csv")[0]["floor_w"]) == pytest.approx(1.3, abs=1e-3)
    (row,) = read_rows(tmp_path / "b.csv")
    assert (row["sensor_height_m"], row["sensor_tilt_deg"]) == ("1.3", "-15.0")
    assert ("stated" if option == "floor" else "Taken from standing.mcap") in row["floor"]

    assert cli("record", sitting, flag, value, "-o", tmp_path / "copy.mcap") == 0
    with kinectviz.open(tmp_path / "copy.mcap") as copy:
        assert copy[0].floor == pytest.approx(FLOOR, abs=1e-3)


def test_a_given_floor_replaces_a_sensors_own():
    with kinectviz.open("demo", streams="depth", floor=(2, -5)) as source:
        assert FloorSpace(next(iter(source)).floor).sensor == pytest.approx((2, -5, 0), abs=1e-4)


def test_with_nobody_standing_the_floor_is_called_a_guess(sitting, tmp_path, capsys):
    assert cli("export", sitting, "-o", tmp_path / "a.trc") == 0
    assert "--floor-from" in next(
        line for line in capsys.readouterr().err.split("\n") if line.startswith("warning")
    )
    assert "never stand upright" in json.loads((tmp_path / "a.trc.json").read_text())["assumed"]["floor"]


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"floor": 1.2}, "as in 1.2,-10"),
        ({"floor": (-0.49, 0)}, "from 0 to 30 m"),
        ({"floor": (0.3, -15)}, "people would be under it"),
        ({"floor_from": "zenoh://127.0.0.1:1"}, "does not exist"),
        ({"floor": (1.3, -15), "floor_from": "a.mcap"}, "Leave one of them out"),
    ],
)
def test_a_given_floor_that_cannot_be_is_refused(standing, options, phrase):
    with pytest.raises(KinectVizError, match=phrase):
        kinectviz.open(standing, **options)


def test_a_tilt_with_the_wrong_sign_gets_a_warning(standing, tmp_path, capsys):
    assert cli("export", standing, "--floor", "1.3,15", "-o", tmp_path / "a.trc") == 0
    assert "above the floor that was given" in capsys.readouterr().err


def test_a_rig_has_one_floor(standing, tmp_path):
    rig, sensor = tmp_path / "rig.toml", '[sensors.front]\nsource = "standing.mcap"\n'
    rig.write_text(f"floor = [1.4, -15]\n{sensor}")
    with kinectviz.open(rig) as source:
        assert source[0].floor[3] == pytest.approx(1.4)
    rig.write_text(f"{sensor}floor = [1.4, -15]\n")
    with pytest.raises(KinectVizError, match="A rig has one floor"):
        kinectviz.open(rig)


@pytest.mark.parametrize("floor", IMPOSSIBLE.values(), ids=IMPOSSIBLE)
def test_a_sources_impossible_floor_is_never_used(floor, tmp_path, capsys):
    sets = sets_of(lambda _: pose(), range(40), floor=floor)
    assert drawn_floor(sets[:1]) == pytest.approx(FLOOR, abs=1e-3)
    assert cli("export", save(tmp_path / "a.mcap", sets), "-o", tmp_path / "a.trc") == 0
    assert "has an impossible floor" in capsys.readouterr().err
    record = json.loads((tmp_path / "a.trc.json").read_text())
    assert record["floor"] == pytest.approx(FLOOR, abs=1e-3)
    assert "impossible" in record["assumed"]["floor"]


def test_the_picture_drops_a_floor_that_someone_walks_in_under_but_not_for_one_bad_frame():
    def heights(floor, joints):
        follower = FloorFollower()
        for number, own in enumerate(joints):
            bodies = [] if own is None else [Body(1, seen(own))]
            follower.see(FrameSet.from_arrays(bodies=bodies, floor=floor, time=number / 30))
            yield round(float(follower.floor.plane[3]), 2)

    entering = list(heights(IMPOSSIBLE["a table top"], [None] * 5 + [pose()] * 40 + [None] * 20))
    assert (entering[0], set(entering[-30:])) == (0.5, {1.3})
    assert set(heights(FLOOR, [pose()] * 15 + [pose(place=(0, -1, 2.5))] * 3 + [pose()] * 30)) == {1.3}


def test_an_estimate_never_lies_above_the_sensor():
    # From high up and looking down, someone seated is above the sensor's axis, feet and all.
    down = FloorSpace.under_sensor(2.0, -50)
    joints = (seated(1) - (0, 2, 0)) @ down.floor_from_camera
    assert joints[Joint.FOOT_LEFT, 1] > 0.3
    sets = [FrameSet.from_arrays(bodies=[joints])]
    assert drawn_floor(sets) == pytest.approx(down.plane, abs=0.01)
    assert Motion.read(sets, space="floor").positions[0] == pytest.approx(seated(1), abs=0.01)
