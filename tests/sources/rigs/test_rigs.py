import re
import socket
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import kinectviz
from kinectviz import Body, FrameSet, Joint, KinectVizError
from kinectviz.formats.mcap.writer import TakeWriter
from kinectviz.model.bodies import sides_swapped
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.frames import BodyFrame, Stream
from kinectviz.model.poses import IDENTITY, NO_POSE, matrix_of, moved, moved_body
from kinectviz.model.rotations import rotations_of
from kinectviz.sources.live_input import PairedDevice
from kinectviz.sources.opening import pipeline_of
from kinectviz.sources.rigs.live import LiveRig
from kinectviz.tracking.fusion import Fusion
from tests.recording.takes import cli, write_take
from tests.render.scenes import BARE, PATHS, center_of, drawn, lit, lone_hand, pixel_of, played, room
from tests.sources.rigs.rigs import BACK, SIDE, demo_bodies, rig_of_takes, write_rig
from tests.sources.rigs.ticking import Ticking, free_port, is_sound, serving
from tests.support import ROOT, require_module


@pytest.fixture(scope="module")
def truth():
    return demo_bodies(numbers=slice(270))


def test_three_views_give_each_person_one_id_and_their_own_left_and_right(truth):
    with kinectviz.open(ROOT / "examples/rig.toml", streams="bodies") as rig:
        sets = list(rig[:270])
    assert len({body.id for frames in sets for body in frames.bodies}) == 2
    assert len({body.id for view in sets[-1].views.values() for body in view.bodies}) == 6
    guest_seen_by = {tuple(len(view.bodies) == 2 for view in frames.views.values()) for frames in sets}
    assert {(False, True, False), (True, True, True)} <= guest_seen_by
    for frames, true in zip(sets, truth, strict=True):
        for body, known in zip(frames.bodies, true.bodies, strict=False):
            assert np.abs(body.positions - known.positions).max() < 0.035  # five times the jitter of a hand
            assert (body.left_hand, body.right_hand) == (known.left_hand, known.right_hand) or 1 in (
                known.left_hand,
                known.right_hand,
            )
    back = sets[-1].views["back"]
    seen_from_behind = moved(back.bodies[0].positions[Joint.HAND_LEFT], back.first_from_camera)
    assert seen_from_behind == pytest.approx(truth[-1].bodies[0].positions[Joint.HAND_RIGHT], abs=0.01)


def test_moving_and_swapping_a_body_keep_its_orientations_along_its_bones(truth):
    body = moved_body(sides_swapped(truth[40].bodies[0]), matrix_of(BACK))
    bone = body.positions[Joint.WRIST_LEFT] - body.positions[Joint.ELBOW_LEFT]
    assert rotations_of(body.orientations[Joint.WRIST_LEFT])[:, 1] @ bone > 0.99 * np.linalg.norm(bone)


def fuse(moments):
    fusion = Fusion()
    return [
        fusion.fuse(n * SECOND // 30, [(BodyFrame(0, 0, tuple(bodies)), IDENTITY) for bodies in views]).bodies
        for n, views in enumerate(moments)
    ]


def standing(truth, id, x, z=0.0):
    return Body(id, truth[0].bodies[0].positions + np.array([x, 0, z]))


def test_someone_keeps_their_id_across_a_blind_strip(truth):
    places = np.arange(120) / 30 - 2
    fused = fuse(
        [[standing(truth, 5, x)] * bool(x < -0.4), [standing(truth, 9, x)] * bool(x > 0.5)] for x in places
    )
    assert {body.id for bodies in fused for body in bodies} == {5}


def test_two_people_who_pass_close_stay_two_though_the_sensors_ids_collide(truth):
    places = np.arange(90) / 30 - 1.5
    fused = fuse(
        [
            [standing(truth, 1, x), standing(truth, 2, -x, 0.35)],
            [standing(truth, 1, 0.08 - x, 0.35), standing(truth, 2, x + 0.08)],
        ]
        for x in places
    )
    assert [[body.id for body in bodies] for bodies in fused] == [[1, 2]] * 90
    assert fused[-1][0].positions[0, 0] > 1


def test_a_skeleton_that_is_thrown_about_is_nobody_and_a_guess_yields_to_a_sight(truth):
    guessed = replace(standing(truth, 1, 0.2), tracking=np.ones(25))
    fused = fuse(
        [[standing(truth, 1, 0)], [standing(truth, 1, 1.5) if 20 < n < 25 else guessed]] for n in range(40)
    )
    assert {len(bodies) for bodies in fused} == {1}
    assert fused[-1][0].positions == pytest.approx(standing(truth, 1, 0).positions, abs=0.01)


def test_someone_first_seen_from_behind_is_turned_round(truth):
    fused = fuse(
        [[sides_swapped(frames.bodies[0])], frames.bodies[:1] * (n > 20)] for n, frames in enumerate(truth[:90])
    )
    assert fused[-1][0].positions == pytest.approx(truth[89].bodies[0].positions, abs=0.001)


def test_a_stored_rig_goes_on_where_its_first_sensor_has_a_gap(truth, tmp_path):
    path = rig_of_takes(tmp_path, truth[:20] + truth[50:60], demo_bodies(SIDE, slice(60)), pose=SIDE)
    with kinectviz.open(path) as rig:
        assert [list(frames.views) for frames in rig] == [["a", "b"]] * 20 + [["b"]] * 30 + [["a", "b"]] * 10
        assert rig[35].bodies[0].id == rig[0].bodies[0].id
        assert rig[35].bodies[0].positions == pytest.approx(truth[35].bodies[0].positions, abs=0.035)
        assert rig[35].floor == pytest.approx(truth[35].floor, abs=0.001)
    assert cli("export", path, "-o", tmp_path / "a.csv") == 0
    assert len((tmp_path / "a.csv").read_text(encoding="utf-8").splitlines()) == 61


def patch(depth, rgb):
    """A small square straight ahead."""
    image = np.zeros((240, 320), np.uint16)
    image[110:130, 150:170] = depth
    return room(image, np.full((240, 320, 3), rgb, np.uint8))


@pytest.mark.parametrize("gpu_path", PATHS)
@pytest.mark.parametrize("mesh", [False, True])
@pytest.mark.gl
def test_every_cloud_is_drawn_where_its_pose_puts_it_and_the_nearest_wins(tmp_path, gpu_path, mesh):
    views = {"a": patch(3000, (255, 0, 0)), "b": patch(1000, (0, 255, 0)), "c": patch(1000, (0, 0, 255))}
    poses = {"b": [1.2, 0.5, 2, -30, 0, 0], "c": [0, 0, 3, 180, 0, 0]}
    sensors = {name: {"source": write_take(tmp_path / f"{name}.mcap", [view])} for name, view in views.items()}
    path = write_rig(
        tmp_path / "rig.toml", **{name: keys | {"pose": poses.get(name, NO_POSE)} for name, keys in sensors.items()}
    )
    with kinectviz.open(path) as rig:
        frames = rig[0]
    picture = drawn(frames, gpu_path=gpu_path, mesh=mesh, **BARE)
    assert center_of(picture[..., 1] > 128) == pytest.approx(pixel_of((0.7, 0.5, 2 + 3**0.5 / 2)), abs=1.5)
    assert picture[120, 160, 2] > 200 > 50 > picture[120, 160, 0]
    assert picture[120, 168, 0] > 200
    without_first = replace(frames, parts={Stream.BODIES: BodyFrame(0, 0, ())}, views={"b": frames.views["b"]})
    assert lit(drawn(without_first, gpu_path=gpu_path, **BARE), 128).sum() == pytest.approx(
        (picture[..., 1] > 128).sum(), rel=0.6
    )


def live_rig(devices):
    inputs = {name: PairedDevice(device) for name, device in devices.items()}
    return LiveRig("rig", inputs, dict.fromkeys(devices, NO_POSE), "paired")


def test_a_live_rig_lines_up_unrelated_clocks_and_goes_on_without_its_first_sensor(caplog):
    devices = {"a": Ticking(), "b": Ticking(first_stamp_ns=5000 * SECOND)}
    with pipeline_of(live_rig(devices)).prepare() as pipeline:
        sets = pipeline.sets()
        both = list(islice((frames for frames in sets if len(frames.views) == 2), 15))
        devices["a"].is_unplugged = True
        alone = next(frames for frames in sets if "dropped out" in caplog.text)
        devices["a"].is_unplugged = False
        again = next(frames for frames in sets if frames.depth)
    assert all(is_sound(view) for frames in both for view in frames.views.values())
    assert np.median([abs(each.views["b"].time_ns - each.time_ns) for each in both]) < 40 * MILLISECOND
    assert both[-1].depth is both[-1].views["a"].depth
    assert (alone.depth, list(alone.views), len(alone.bodies)) == (None, ["b"], 1)
    assert both[-1].time < alone.time < again.time


def test_remote_recorded_and_simulated_sensors_mix_and_record_to_one_take(truth, tmp_path):
    require_module("zenoh")
    port, take = free_port(), write_take(tmp_path / "a.mcap", truth[:10])
    sensors = {
        "far": f"zenoh://127.0.0.1:{port}",
        "old": take.name,
        "demo": {"source": "demo", "pose": SIDE, "streams": "bodies"},
    }
    path = write_rig(tmp_path / "rig.toml", "wait = 60", **sensors)
    with serving(port):
        assert cli("record", path, "-o", tmp_path / "rig.mcap", "--seconds", 4) == 0
    with kinectviz.open(tmp_path / "rig.mcap") as replay:
        whole = [frames for frames in replay if list(frames.views) == list(sensors)]
        assert replay.simulated
    assert len(whole) > 10
    assert is_sound(whole[-1].views["far"])
    assert whole[-1].views["demo"].first_from_camera == pytest.approx(matrix_of(SIDE))


def test_a_rigs_take_replays_as_the_rig_and_its_sensors_can_be_placed_anew(tmp_path):
    path = write_rig(
        tmp_path / "rig.toml", 'streams = ["depth", "bodies"]', a="demo", b={"source": "demo", "pose": BACK}
    )
    assert cli("record", path, "-o", tmp_path / "rig.mcap", "--seconds", 0.2) == 0
    again = write_rig(tmp_path / "again.toml", a="rig.mcap", b={"source": "rig.mcap", "pose": SIDE})
    with (
        kinectviz.open(path) as rig,
        kinectviz.open(tmp_path / "rig.mcap") as replay,
        kinectviz.open(again) as placed,
    ):
        assert len(replay) == 6
        for was, now in zip(rig[:6], replay, strict=True):
            assert np.array_equal(now.bodies[0].positions, was.bodies[0].positions)
            assert np.array_equal(now.views["b"].depth.millimeters, was.views["b"].depth.millimeters)
        assert np.array_equal(placed[5].views["b"].depth.millimeters, now.views["b"].depth.millimeters)
        assert placed[5].views["b"].first_from_camera == pytest.approx(matrix_of(SIDE))


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("dim = 0.5", "names no source"),
        ("source = 3", "source must be"),
        ('source = "rig.toml"', "another settings file"),
        ('source = "demo"\n[sensors.a]\nsource = "demo"', "both a source and"),
        ("sensors = 3", "a table of its own"),
        ("[sensors]", "from 1 to 16"),
        ("[sensors.a]", r"\[sensors.a\] needs a source"),
        ('[sensors."a/b"]\nsource = "demo"', "a sensor's name"),
        ('[sensors.a]\nsource = "demo"\npoze = 1', "Did you mean 'pose'"),
        ('[sensors.a]\nsource = "demo"\npose = [1, 0, 0, 0, 0, 0]', "comes first"),
        (
            '[sensors.a]\nsource = "demo"\n[sensors.b]\nsource = "demo"\npose = [1, 2]',
            r"\[sensors.b\] pose must be",
        ),
        ('[sensors.a]\nsource = "demo"\n[sensors.b]\nsource = "gone.mcap"', "Sensor b of .* does not exist"),
    ],
)
def test_a_mistake_in_a_rig_file_is_named(tmp_path, text, phrase):
    (tmp_path / "rig.toml").write_text(text, encoding="utf-8")
    with pytest.raises(KinectVizError, match=phrase):
        kinectviz.open(tmp_path / "rig.toml")


def test_a_settings_file_opens_the_source_beside_it_with_its_settings(tmp_path):
    write_take(tmp_path / "a.mcap", [FrameSet.from_arrays(np.ones((4, 4), np.uint16), bodies=[])])
    (tmp_path / "a.toml").write_text('source = "a.mcap"\nstreams = ["bodies"]', encoding="utf-8")
    with kinectviz.open(tmp_path / "a.toml") as source:
        assert source.streams == {Stream.BODIES}
        assert source[0].views == {}


SIDEWAYS = """
bool spawn(inout Particle p, Hand hand) { p.velocity = vec3(1.0, 0.0, 0.0); return true; }
void update(inout Particle p, float dt) { bounce(p, 0.0, dt); }
vec4 shade(Particle p) { return vec4(3.0, 3.0, 3.0, 0.01); }
"""


@pytest.mark.parametrize("gpu_path", PATHS)
@pytest.mark.gl
def test_particles_stop_at_a_wall_that_only_another_sensor_sees(tmp_path, gpu_path):
    (tmp_path / "sideways.glsl").write_text(SIDEWAYS, encoding="utf-8")
    wall = replace(room(2000), first_from_camera=matrix_of((-1.6, 0, 2, 90, 0, 0)))  # at X = 0.4
    alone = [room(0, bodies=[lone_hand((0, 0, 2))], time=n / 10, index=n) for n in range(12)]
    settings = {
        "effect": tmp_path / "sideways.glsl",
        "particles": 2000,
        "cloud": False,
        "gpu_path": gpu_path,
        **BARE,
    }
    free, walled = (played(sets, **settings) for sets in (alone, [replace(f, views={"b": wall}) for f in alone]))
    reach = [np.flatnonzero(lit(picture, 200).any(axis=0)).max() for picture in (free, walled)]
    assert reach[0] > pixel_of((0.6, 0, 2))[0]
    assert reach[1] == pytest.approx(pixel_of((0.4, 0, 2))[0], abs=8)


def test_no_body_is_lost_to_a_slow_first_sensor_or_a_gap_in_its_depth(truth, tmp_path):
    writer = TakeWriter(tmp_path / "a.mcap")
    for frames in truth[:60]:
        writer.add_waiting(frames.parts[Stream.BODIES], (image := room(time=frames.time)).calibration)
        if frames.index % 2 == 0 and not 20 < frames.index < 50:
            writer.add_waiting(image.depth, image.calibration)
    writer.close()
    write_take(tmp_path / "b.mcap", [room(time=0), room(time=1 / 15)])
    path = write_rig(tmp_path / "rig.toml", a="a.mcap", b="b.mcap")
    for flags in ([], ["--streams", "bodies"]):
        assert cli("export", path, "-o", tmp_path / "a.csv", "--force", *flags) == 0
        assert len((tmp_path / "a.csv").read_text(encoding="utf-8").splitlines()) == 61


def test_a_trim_may_leave_either_sensor_without_frames(truth, tmp_path, capsys):
    path = rig_of_takes(tmp_path, truth[:15], truth[:15], offset=1)
    for start, name in ((0, "a"), (1.1, "b")):
        assert cli("record", path, "-o", tmp_path / "part.mcap", "--force", "--start", start, "--seconds", 0.3) == 0
        with kinectviz.open(tmp_path / "part.mcap") as part:
            assert [list(frames.views) for frames in part] == [[name]] * 9
    assert cli("info", path) == 0
    assert "30 frames, 1.50 s" in capsys.readouterr().out


def test_a_sensor_that_never_sends_is_named(tmp_path, capsys):
    require_module("zenoh")
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))  # and refuses connections
        gone = f"zenoh://127.0.0.1:{own.getsockname()[1]}"
        path = write_rig(tmp_path / "rig.toml", 'streams = ["bodies"]', a="demo", b=gone)
        assert cli("record", path, "-o", tmp_path / "a.mcap", "--seconds", 0.3) == 0
        assert re.search("Sensor b .*sent nothing", capsys.readouterr().err)
        assert cli("calibrate", path, "--seconds", 0.5) == 1
        assert "No frames came from b" in capsys.readouterr().err


def test_a_served_rig_goes_on_without_its_first_sensor():
    require_module("zenoh")
    devices, port = {"a": Ticking(), "b": Ticking()}, free_port()
    rig = live_rig(devices)
    with serving(port, device=rig), kinectviz.open(f"zenoh://127.0.0.1:{port}", wait=60) as client:
        assert next(frames for frames in client if frames.depth and frames.bodies).views == {}
        devices["a"].is_unplugged = True
        assert next(frames for frames in client if frames.depth is None).bodies
        devices["a"].is_unplugged = False
        assert next(frames for frames in client if frames.depth).depth.size == (64, 48)
