"""Each motion file, read back by something other than its writer."""

import json
import struct
import tracemalloc
import warnings
from dataclasses import replace

import numpy as np
import pytest

from kinectviz import FrameSet, Joint, Motion
from kinectviz.formats.bvh import writer as bvh
from kinectviz.formats.c3d import writer as c3d
from kinectviz.model.provenance import Provenance
from kinectviz.model.rotations import rotations_of
from tests.analysis.poses import LONG_ID, about, curl, pose, save, sets_of, stride
from tests.export.people import FLOOR, positions_in
from tests.export.test_bvh import read as read_bvh
from tests.recording.takes import REAL_SKELETONS, cli
from tests.support import require_module

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pybvh")

CURLS = np.array([curl(n / 30) * (np.nan if 40 <= n < 45 else 1) for n in range(121)])


def export(source, path, *flags):
    assert cli("export", source, "-o", path, *flags) == 0
    return path


def record_of(path):
    return json.loads(path.with_name(f"{path.name}.json").read_text())


def read_trc(path):
    lines = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
    table = np.array(lines[6:], float)
    return lines, table[:, 1], table[:, 2:].reshape(-1, 25, 3) / 1000


def read_glb(path):
    """Its document, its times, and by forward kinematics each joint's place and rotation."""
    data = path.read_bytes()
    length = struct.unpack_from("<I", data, 12)[0]
    document, binary = json.loads(data[20 : 20 + length]), data[28 + length :]

    def array(number):
        accessor = document["accessors"][number]
        view = document["bufferViews"][accessor["bufferView"]]
        return np.frombuffer(binary, "<f4", view["byteLength"] // 4, view["byteOffset"]).reshape(
            accessor["count"], -1
        )

    (animation,) = document["animations"]
    tracks = {
        tuple(each["target"].values()): array(animation["samplers"][each["sampler"]]["output"])
        for each in animation["channels"]
    }
    time = array(animation["samplers"][0]["input"])[:, 0]
    places, rotations = np.full((len(time), 25, 3), np.nan), np.zeros((len(time), 25, 3, 3))

    def follow(number, origin, parent):
        node = document["nodes"][number]
        joint, offset = Joint[node["name"].upper()], tracks.get((number, "translation"), node["translation"])
        places[:, joint] = origin + (parent @ np.array(offset)[..., None])[..., 0]
        rotations[:, joint] = parent @ rotations_of(tracks[number, "rotation"])
        for child in node.get("children", ()):
            follow(child, places[:, joint], rotations[:, joint])

    follow(0, 0, np.eye(3))
    return document, time, places, rotations


def test_trc_has_millimeters_on_the_floor_and_keeps_gaps(curls, tmp_path):
    lines, time, positions = read_trc(export(curls, tmp_path / "a.trc"))
    facts = dict(zip(lines[1], lines[2], strict=True))
    assert [facts[name] for name in ("DataRate", "NumFrames", "NumMarkers", "Units")] == ["30", "121", "25", "mm"]
    assert lines[3][2::3] == [joint.name.lower() for joint in Joint]
    assert time == pytest.approx(np.arange(121) / 30, abs=1e-6)
    assert positions == pytest.approx(CURLS, abs=1e-5, nan_ok=True)


def test_the_steps_come_in_their_order_and_are_recorded(curls, tmp_path):
    path = export(curls, tmp_path / "a.trc", "--resample", 100, "--lowpass", 6, "--fill-gaps", 0.3, "--start", 1)
    wanted = Motion.read(curls, space="floor").during(101).fill_gaps(0.3).lowpass(6).resample(100)
    assert read_trc(path)[2] == pytest.approx(wanted.positions, abs=1e-5)
    record = record_of(path)
    assert record["processing"] == list(wanted.processing)
    assert (record["time_zero_s"], record["body"], record["metadata"]) == (
        101,
        str(LONG_ID),
        {"participant": "P07"},
    )
    assert record["markers"] == [{"time": 1, "label": "second curl", "end": 3}]


def test_uneven_frames_are_put_on_a_fixed_rate(tmp_path):
    times = np.cumsum([0, *np.random.default_rng(0).uniform(0.025, 0.042, 90)])
    sets = [FrameSet.from_arrays(bodies=[curl(time)], floor=(0, 1, 0, 0), time=time) for time in times]
    _, time, positions = read_trc(export(save(tmp_path / "a.mcap", sets), tmp_path / "a.trc"))
    assert positions == pytest.approx(np.array(list(map(curl, time))), abs=0.002)


@pytest.mark.parametrize("facing", [0, 100, 180])
def test_opensims_space_has_a_walk_go_along_x(tmp_path, facing):
    take = save(tmp_path / "a.mcap", sets_of(lambda time: stride(time, facing), range(31)))
    positions = read_trc(export(take, tmp_path / "a.trc", "--space", "opensim"))[2]
    assert positions[30, 0] - positions[0, 0] == pytest.approx([1.2, 0, 0], abs=1e-4)
    assert positions[0, Joint.HIP_RIGHT] - positions[0, Joint.HIP_LEFT] == pytest.approx([0, 0, 0.18], abs=1e-4)


def read_c3d_twice(path):
    require_module("ezc3d")
    import c3d
    import ezc3d

    read = ezc3d.c3d(str(path))
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of having no analog data
        points = np.array([points for _, points, _ in c3d.Reader(file).read_frames()])
    positions = read["data"]["points"][:3].T / 1000
    np.testing.assert_allclose(np.where(points[..., 3:4] < 0, np.nan, points[..., :3] / 1000), positions, atol=1e-6)
    return read["parameters"], positions


def test_two_c3d_libraries_read_the_points_their_axes_and_the_events(curls, tmp_path):
    parameters, positions = read_c3d_twice(export(curls, tmp_path / "a.c3d"))
    assert positions == pytest.approx(CURLS, abs=1e-5, nan_ok=True)
    point, event = (
        {name: own["value"] for name, own in parameters[group].items() if name[0] != "_"}
        for group in ("POINT", "EVENT")
    )
    assert (point["UNITS"], point["Y_SCREEN"], list(point["RATE"])) == (["mm"], ["+Y"], [30])
    assert point["LABELS"] == [joint.name.lower() for joint in Joint]
    assert (event["LABELS"], event["TIMES"][1].tolist()) == (["go", "second curl", "second curl"], [0.5, 2, 4])
    assert parameters["KINECTVIZ"]["METADATA"]["value"] == ["participant=P07"]


def test_c3d_holds_its_last_frame_and_refuses_one_more(tmp_path, capsys):
    take = save(tmp_path / "a.mcap", sets_of(curl, [0, 1, 2, c3d.MAX_FRAMES - 1, c3d.MAX_FRAMES]))
    assert cli("export", take, "-o", tmp_path / "a.c3d") == 1
    assert "65535 frames, and C3D readers stop at 65534. Export parts of up to 2184 s" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [take]
    positions = read_c3d_twice(export(take, tmp_path / "a.c3d", "--seconds", 2184.45))[1]
    assert len(positions) == c3d.MAX_FRAMES
    assert positions[-1, Joint.HEAD] == pytest.approx(pose()[Joint.HEAD], abs=1e-5)


def test_c3d_survives_more_and_longer_text_than_it_can_hold(tmp_path, capsys):
    markers = [("é" * 900, 0.01)] * 300
    take = save(tmp_path / "a.mcap", sets_of(curl, range(3)), {f"k{n}": "ü" * 500 for n in range(300)}, markers)
    parameters, positions = read_c3d_twice(export(take, tmp_path / "a.c3d"))
    assert positions == pytest.approx(CURLS[:3], abs=1e-5)
    assert set(parameters["EVENT"]["LABELS"]["value"]) == {"é" * 60}
    assert "only 255 of 300 events" in capsys.readouterr().err
    assert len(record_of(tmp_path / "a.c3d")["markers"]) == 300


def test_glb_is_in_meters_on_the_floor_and_holds_its_record(curls, tmp_path):
    document, time, places, _ = read_glb(export(curls, tmp_path / "a.glb"))
    assert places == pytest.approx(CURLS[np.rint(time * 30).astype(int)], abs=1e-4)
    assert len(time) == 116
    assert document["asset"]["extras"]["metadata"] == {"participant": "P07"}
    assert list(tmp_path.iterdir()) == [tmp_path / "a.glb"]


@pytest.mark.parametrize("name", REAL_SKELETONS)
def test_real_elbows_and_knees_keep_their_angles_in_bvh_and_glb(data, tmp_path, name):
    flags = "--fill-gaps", 10, "--resample", 30
    wanted = Motion.read(data / name)
    wanted = wanted.during(wanted.time[wanted.tracking.any(axis=1)][0]).fill_gaps(10).resample(30)
    in_bvh = read_bvh(export(data / name, tmp_path / "a.bvh", *flags))[1]
    for positions in (in_bvh, read_glb(export(data / name, tmp_path / "a.glb", *flags))[2]):
        angles = replace(wanted, positions=positions).angles()
        for angle in ("elbow_flexion_left", "elbow_flexion_right", "knee_flexion_left", "knee_flexion_right"):
            assert np.nanmax(np.abs(angles[angle] - wanted.angles()[angle])) < 0.1


@pytest.mark.parametrize(("side", "out"), [("left", 1), ("right", -1)])
def test_limbs_twist_and_hold_their_twist_while_straight(tmp_path, side, out):
    def acting(time):
        angles = {"shoulder_abduction": 90, "arm_twist": out * 50, "forearm_twist": out * (60 * time - 60)}
        angles["elbow_flexion"] = 0 if 0.8 < time < 1.2 else 80
        return pose(0, **{f"{name}_{side}": degrees for name, degrees in angles.items()})

    take = save(tmp_path / "a.mcap", sets_of(acting, range(61)))
    rotations = read_glb(export(take, tmp_path / "a.glb"))[3]
    shoulder, elbow = Joint[f"SHOULDER_{side.upper()}"], Joint[f"ELBOW_{side.upper()}"]
    assert rotations[:, shoulder] == pytest.approx(np.tile(about("x", -50), (61, 1, 1)), abs=1e-3)
    for frame, bend in ((10, 80), (30, 0), (55, 80)):
        wanted = about("x", -50) @ about("y", -out * bend) @ about("x", 60 - 2 * frame)
        assert rotations[frame, elbow] == pytest.approx(wanted, abs=1e-3)
    in_bvh = read_bvh(export(take, tmp_path / "a.bvh"))[1]
    assert in_bvh == pytest.approx(np.array([acting(n / 30) for n in range(61)]), abs=1e-3)


def test_bvh_is_the_same_in_pieces_of_any_size(tmp_path, monkeypatch):
    def tumbling(time):
        return (curl(time) - (0, 1, 2.5)) @ (about("y", 70 * time) @ about("x", 200 * time)).T + (0, 1, 2.5)

    take = save(tmp_path / "a.mcap", sets_of(tumbling))
    whole = np.loadtxt(export(take, tmp_path / "a.bvh").read_text().splitlines()[-120:])
    monkeypatch.setattr(bvh, "_PIECE_FRAMES", 7)
    pieces = np.loadtxt(export(take, tmp_path / "b.bvh").read_text().splitlines()[-120:])
    assert pieces == pytest.approx(whole, abs=0.002)


def test_bvhs_memory_does_not_grow_with_its_gaps(tmp_path, monkeypatch):
    monkeypatch.setattr(bvh, "_PIECE_FRAMES", 50)
    take = save(tmp_path / "a.mcap", sets_of(curl, [*range(19), 1500]))
    tracemalloc.start()
    try:
        monkeypatch.setattr("kinectviz.export.kinds._report_gaps", lambda *_: tracemalloc.reset_peak())
        export(take, tmp_path / "a.bvh")
        now, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak - now < (tmp_path / "a.bvh").stat().st_size


def test_the_floor_does_not_depend_on_the_trim(tmp_path):
    def jumping(time):
        return pose(place=(0, 0.3 * (time >= 3), 2.5))

    take = save(tmp_path / "a.mcap", sets_of(jumping, floor=None))
    whole = positions_in(export(take, tmp_path / "a.csv", "--space", "floor"))
    assert np.array_equal(
        positions_in(export(take, tmp_path / "b.csv", "--space", "floor", "--start", 3)), whole[90:]
    )
    assert read_trc(export(take, tmp_path / "b.trc", "--start", 3))[2] == pytest.approx(whole[90:], abs=1e-5)
    assert whole[-1, Joint.FOOT_LEFT, 1] == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("kind", ["csv", "bvh", "trc", "c3d", "glb", "html"])
def test_every_export_says_when_a_model_made_the_bodies(tmp_path, capsys, kind):
    sets = [
        replace(frames, provenance=Provenance(bodies_from="model"))
        for frames in sets_of(curl, range(3), floor=FLOOR)
    ]
    path = export(save(tmp_path / "a.mcap", sets), tmp_path / f"a.{kind}")
    assert "A pose model estimated the bodies" in capsys.readouterr().err
    assert kind in ("bvh", "trc") or b"model" in path.read_bytes()
    assert kind in ("glb", "html") or record_of(path)["bodies_from"] == "model"
