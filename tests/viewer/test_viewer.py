"""The viewer's keys, mouse and panel, in the real window."""

import itertools
import signal
import socket
import time
import tomllib

import numpy as np
import pytest
from PIL import Image
from pythonosc.osc_packet import OscPacket

import kinectviz
from kinectviz.show import source_loader
from kinectviz.sources import opening as source_opening
from kinectviz.util.progress import with_progress
from kinectviz.viewer.keys import COMMAND_OF_KEY
from tests.drivers.demo.landmarks import ONE_METER_ENDS
from tests.render.scenes import difference, drawn, lit, lone_hand, room
from tests.show.takes import write_take
from tests.sources.fakes import ALL, ScriptedDevice, sensor_frames
from tests.support import ROOT, assert_one_error, run_cli
from tests.viewer.conftest import IN_PICTURE

SMALL = ("--size", "960x540")


def view_a_generator():
    sets = (room(2000 + n, bodies=[lone_hand((0, 0, 1.5))], time=n / 30) for n in itertools.count())
    kinectviz.view(sets, size="800x640")


def make_opening_endless():
    def scan(*_):
        for _ in with_progress(range(10**5), "Scanning", 10**5):
            time.sleep(0.01)

    source_loader.open_pipeline = scan


def make_the_bodies_late():
    source_opening.device_for = lambda *_: ScriptedDevice([[each] for each in sensor_frames(range(9000), 60)], ALL)


def pause_at_start(viewer):
    viewer.press("space", "Home")
    viewer.until(lambda app: app.transport.paused and app.frames.index == 0)
    viewer.settle()


@pytest.mark.parametrize("env", [{}, {"MESA_GL_VERSION_OVERRIDE": "3.3"}])
def test_real_depth_plays_with_its_skeleton_and_every_view_is_the_renderers(start_viewer, data, env):
    flags = "--no-panel", "--no-legend", "--no-grid", "--no-smoothing", "--resolution", 1
    pose = "0,1,0,0,0,0"  # or the floor would depend on which frames had been shown
    viewer = start_viewer(data / "utd-wave", *SMALL, *flags, "--sensor-pose", pose, env=env)
    viewer.press("plus")
    viewer.until(lambda app: app.transport.position > 50)
    viewer.until(lambda app: app.transport.position < 30)
    pause_at_start(viewer)
    viewer.ask(lambda app: app.state.notices.clear())
    with kinectviz.open(data / "utd-wave") as source:
        for key, view in (("2", "depth"), ("5", "split"), ("1", "cloud")):
            viewer.press(key)
            shown, settings = (
                viewer.screenshot(),
                {"size": (960, 540), "view": view, "legend": False, "grid": False, "sensor_pose": pose},
            )
            assert (difference(shown, drawn(source[0], **settings)) > 2).mean() < 0.001
            assert (difference(shown, drawn(source[0], skeleton=False, **settings)) > 24).sum() > 1500
    viewer.ask(lambda app: app.show.history.mark_saved())
    viewer.press("q")
    viewer.finish()


def test_keys_and_mouse_move_the_camera_switch_layers_and_follow_a_resize(start_viewer, demo_take):
    viewer = start_viewer(demo_take, *SMALL)
    pause_at_start(viewer)
    home, before = viewer.ask(lambda app: app.show.camera.pose), viewer.screenshot()
    viewer.drag((600, 250), (700, 280))
    viewer.until(lambda app: app.show.camera.yaw > 20)
    assert viewer.ask(lambda app: app.show.camera.pitch) > home[1] + 5
    assert difference(viewer.screenshot(), before).mean() > 10
    viewer.drag((600, 250), (600, 300), button=3)
    viewer.until(lambda app: app.show.camera.target[1] > home[4] + 0.1)
    viewer.xdotool("click", 4)
    viewer.until(lambda app: app.show.camera.distance < home[2] - 0.1)
    viewer.press("0")
    viewer.until(lambda app: app.show.camera.pose == home)

    left, top, right, _ = viewer.ask(lambda app: app.overlay.layout.rects["panel"])
    viewer.drag((right - 3, top + 100), (700, 280))
    viewer.settle()
    assert viewer.ask(lambda app: app.show.camera.pose) == home

    viewer.move(*IN_PICTURE)
    viewer.press("s", "g", "m", "e", "v")
    viewer.until(lambda app: app.settings.colormap == "viridis")
    assert viewer.ask(
        lambda app: [app.settings.skeleton, app.settings.grid, app.settings.mirror, app.settings.effect]
    ) == [
        False,
        False,
        True,
        "aura",
    ]
    viewer.press("p", "u", "l", "a", "c", "n", "9", "minus", "x")
    viewer.until(lambda app: app.transport.speed == 0.5)
    assert set(viewer.ask(lambda app: app.settings.given())) >= {
        "cloud",
        "mesh",
        "lighting",
        "avatar",
        "coloring",
        "near",
    }
    assert viewer.ask(lambda app: app.show.camera.as_setting()) == "top"
    viewer.press("p", "u", "0")
    assert {command for command, *_ in COMMAND_OF_KEY.values()} <= set(
        viewer.ask(lambda app: list(app.state.commands.actions))
    )
    viewer.press("question")
    viewer.until(lambda app: "keys" in app.overlay.layout.rects)
    viewer.press("Escape", "Tab")
    viewer.until(lambda app: not app.overlay.layout.rects)
    assert not viewer.screenshot()[20:200, round(left) : 100].any()

    viewer.xdotool("search", "--name", "^kinectviz", "windowsize", 1100, 700)
    viewer.until(lambda app: app.show.compositor.finishing.size == (1100, 700))
    assert lit(viewer.screenshot())[620:690, 450:650].mean() > 0.9
    viewer.press("Escape")
    viewer.until(lambda app: app.state.unsaved.waiting is not None)
    viewer.press("q")
    viewer.finish()


def test_pause_step_scrub_speed_and_loop(start_viewer, tmp_path):
    viewer = start_viewer(write_take(tmp_path / "a.mcap", lambda n: n >= 45, [*range(10), *range(20, 61)]), *SMALL)
    pause_at_start(viewer)
    for key, number in (("Right", 1), ("Right", 2), ("Left", 1)):
        viewer.press(key)
        viewer.until(lambda app, number=number: app.frames.index == number)
    viewer.until(lambda app: app.overlay.timeline.ruler.search.done())
    assert viewer.ask(lambda app: app.overlay.timeline.ruler.gaps) == [pytest.approx([9 / 30, 20 / 30])]
    assert viewer.ask(lambda app: app.overlay.timeline.ruler.people) == [pytest.approx([1.5, 2])]

    left, top, right, bottom = viewer.ask(lambda app: app.overlay.timeline.ruler.rect)
    middle = (top + bottom) / 2
    viewer.drag((left + 20, middle), ((left + right) / 2, middle))
    viewer.until(lambda app: round(app.frames.time, 2) == 1)
    viewer.move(*IN_PICTURE)
    viewer.press("i", "Right", "Right", "Right", "o", "plus", "space")
    viewer.until(lambda app: not app.transport.paused)
    assert viewer.ask(
        lambda app: [app.transport.speed, app.transport.loop_range.start, app.transport.loop_range.stop]
    ) == [2, 20, 24]
    for number in (23, 20):
        viewer.until(lambda app, number=number: app.transport.position == number)


def test_the_ruler_reads_a_known_meter_in_every_view(start_viewer, demo_take):
    viewer = start_viewer(demo_take, "--size", "1280x720")
    pause_at_start(viewer)
    viewer.press("d")
    for key in "123":
        viewer.press(key)
        viewer.settle()
        ends = viewer.ask(lambda app: next(app.state.measuring.project_to_window(ONE_METER_ENDS)))
        for x, y in ends:
            viewer.click_at(int(x), 719 - int(y))
        assert viewer.ask(lambda app: app.state.measuring.length) == pytest.approx(1, rel=0.01), key
        (under_cursor,) = viewer.until(
            lambda app: app.overlay.under_cursor is not None and [app.overlay.under_cursor]
        )
        assert under_cursor == pytest.approx(ONE_METER_ENDS[1], abs=0.03)
    plain = viewer.screenshot()
    viewer.press("j", "k")
    assert (difference(viewer.screenshot(), plain) > 50).sum() > 3000


def test_the_demo_is_labeled_and_records_and_sends_while_minimized(start_viewer, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(30)
        viewer = start_viewer("--size", "800x400", "--osc", f"127.0.0.1:{server.getsockname()[1]}")
        assert OscPacket(server.recv(4096)).messages[0].message.address.startswith("/")
        assert "simulated" in viewer.xdotool("search", "--name", "^kinectviz", "getwindowname")
        assert viewer.ask(lambda app: app.settings.effect) == "sparks"
        viewer.press("r")
        viewer.until(lambda app: app.show.recording is not None)
        assert (difference(viewer.screenshot()[:40], np.array([183, 64, 60])) < 20).sum() > 1000
        window = viewer.xdotool("search", "--name", "^kinectviz").strip()
        viewer.xdotool("windowunmap", window)
        viewer.until(lambda app: app.viewer.window.is_minimized)
        pictures, seconds, sent = viewer.ask(
            lambda app: [app.viewer.pictures, app.show.recording.seconds, app.show.osc.sender.sent]
        )
        viewer.until(lambda app: app.show.recording.seconds > seconds + 0.5 and app.show.osc.sender.sent > sent + 5)
        assert viewer.ask(lambda app: app.viewer.pictures) <= pictures + 1
    viewer.xdotool("windowmap", "--sync", window)
    viewer.until(lambda app: not app.viewer.window.is_minimized)
    viewer.press("r")
    viewer.until(lambda app: app.show.recording is None)
    viewer.press("q")
    viewer.finish()
    (path,) = (tmp_path / "recordings").glob("20??-??-??_??-??-??.mcap")
    with kinectviz.open(path) as take:
        assert take.simulated
        assert take[-1].time - take[0].time > 0.4
        assert take[1].bodies


def test_screenshot_cloud_and_settings_are_saved_and_the_settings_render_the_same(
    start_viewer, demo_take, tmp_path
):
    viewer = start_viewer(demo_take, *SMALL, "--people-only")
    pause_at_start(viewer)
    viewer.drag((600, 250), (680, 270))
    viewer.press("l", "s")
    viewer.settle()
    viewer.press("b", "w", "ctrl+s", "q")
    viewer.finish()
    assert tomllib.loads((tmp_path / "kinectviz.toml").read_text())["lighting"] is False
    assert (
        run_cli("render", demo_take, "-o", "again.png", "--config", "kinectviz.toml", cwd=tmp_path).returncode == 0
    )
    saved, again = (np.asarray(Image.open(next(tmp_path.glob(name)))) for name in ("recordings/*.png", "again.png"))
    assert lit(saved).mean() > 0.02
    assert (difference(saved, again) > 24).mean() < 0.002
    with kinectviz.open(demo_take) as take:
        on_people = ((take[0].body_index != 255) & (take[0].depth.millimeters > 0)).sum()
    assert f"element vertex {on_people}\n".encode() in next(tmp_path.glob("recordings/*.ply")).read_bytes()[:400]


def test_the_panel_opens_what_is_typed_or_dropped_and_survives_mistakes(start_viewer, demo_take, tmp_path):
    write_take(tmp_path / "quiet take.mcap", bool)
    viewer = start_viewer(demo_take, *SMALL)
    pause_at_start(viewer)
    viewer.click("Open")
    viewer.type_into("path", "quiet take.mcap")
    viewer.until(lambda app: app.show.source.name == "quiet take.mcap")
    assert viewer.ask(lambda app: app.settings.given()) == {"size": (960, 540)}  # no letter was taken for a key
    viewer.drop("missing.mcap")
    viewer.until(lambda app: "does not exist" in app.said)
    viewer.drop(demo_take)
    viewer.until(lambda app: app.frames is not None and app.frames.color is not None)


def test_a_shader_error_is_up_just_as_long_as_the_file_is_broken(start_viewer, demo_take, tmp_path):
    good, mine = (ROOT / "shaders/effects/sparks.glsl").read_text(), tmp_path / "mine.glsl"
    mine.write_text(good.replace("p.life =", "p.lief ="))
    viewer = start_viewer(demo_take, *SMALL, "--particles", 1000)
    pause_at_start(viewer)
    viewer.drop("mine.glsl")
    for _ in range(2):
        viewer.until(lambda app: "mine.glsl:" in app.said)
        assert not viewer.ask(
            lambda app: [each.text for each in app.state.notices.current() if "mine.glsl:" in each.text]
        )
        mine.write_text(good)
        viewer.until(lambda app: app.show.compositor.layers.error is None)
        assert viewer.ask(
            lambda app: ["mine.glsl:" in app.said, app.show.compositor.layers.is_running is False]
        ) == [False, False]
        mine.write_text(good + "oops")


def test_a_long_file_shows_progress_while_the_old_one_plays_and_esc_and_ctrl_c_stop_it(start_viewer, tmp_path):
    write_take(tmp_path / "a.mcap", bool)
    viewer = start_viewer("a.mcap", "--size", "800x450", before=make_opening_endless)
    viewer.drop("long.mcap")
    viewer.until(lambda app: "Scanning" in app.said and "%" in app.said)
    shown = viewer.ask(lambda app: app.frames.index)
    viewer.until(lambda app: app.frames.index != shown)
    viewer.press("Escape")
    viewer.until(lambda app: "Scanning" not in app.said)
    viewer.drop("long.mcap")
    viewer.until(lambda app: "Scanning" in app.said)
    viewer.process.send_signal(signal.SIGINT)
    viewer.finish(130)


def test_every_section_of_the_panel_opens_and_its_controls_work(start_viewer, demo_take):
    flags = "--zone -3,3,-3,3,0,9 --sensor-pose 0,1,0,0,0,0 --corner-pin 0,0,1,0,1,1,0,1 --resolution 0.3"
    viewer = start_viewer(demo_take, "--size", "900x500", "--effect", "smoke", "--particles", 1000, *flags.split())
    pause_at_start(viewer)
    for section, control, outcome in (
        ("Layers", "Lifetime", lambda app: any(key.endswith("lifetime") for key in app.settings.param)),
        ("What is drawn", "Legend", lambda app: not app.settings.legend),
        ("Coloring", "Fit near and far to the scene", lambda app: app.settings.is_given("far")),
        ("Filters", "People only", lambda app: app.settings.people_only),
        ("Tracking", "Zone", lambda app: app.show.tracking.zone is None),
        ("Measure", "Angles", lambda app: app.state.measuring.shows_angles),
        ("Looks", "Save", lambda app: app.show.config.exists()),
        ("OSC out", "Host", lambda app: app.overlay.is_typing),
        ("Projection", "Flip sideways", lambda app: app.settings.flip_x),
    ):
        assert not viewer.ask(outcome)
        viewer.show_section(section)
        viewer.click(control)
        viewer.settle()
        assert viewer.ask(outcome), control


def test_escape_closes_a_dropdown_or_leaves_a_text_field_before_it_quits(start_viewer, demo_take):
    viewer = start_viewer(demo_take, *SMALL)
    pause_at_start(viewer)
    for controls, is_busy in (
        (["Look"], lambda app: app.overlay._has_popup),
        (["View tab", "Colormap"], lambda app: app.overlay._has_popup),
        (["Search"], lambda app: app.overlay.is_typing),
        (["Open"], lambda app: app.state.browser.request is not None),
    ):
        viewer.click(*controls)
        viewer.until(is_busy)
        viewer.press("Escape")
        viewer.until(lambda app, is_busy=is_busy: not is_busy(app))
        assert not viewer.ask(lambda app: app.viewer.window.is_closing)
    viewer.press("Escape")
    viewer.finish()


def test_show_mode_has_no_panel_and_plays_a_take_while_nobody_is_in_view(start_viewer, demo_take, tmp_path):
    take = write_take(tmp_path / "a.mcap", lambda n: n < 15)
    flags = (
        "--fullscreen",
        "--idle-take",
        demo_take,
        "--idle-after",
        0.3,
        "--background",
        "000080",
        "--no-cloud",
        "--no-grid",
    )
    viewer = start_viewer(take, *flags)
    assert viewer.ask(lambda app: app.viewer.window.size) == (2560, 1440)
    assert viewer.ask(lambda app: app.viewer.window._native._mouse_visible) is False
    for is_idle in (True, False, True):
        viewer.until(lambda app, is_idle=is_idle: (app.show.shown is app.show.idle.playing) == is_idle)
    assert (viewer.screenshot()[:, :500] == (0, 0, 128)).all()


def test_seconds_closes_it_and_a_missing_screen_is_an_error(display, tmp_path):
    flags, env = ("demo", "--size", "64x48", "--effect", "none"), {"DISPLAY": display}
    assert run_cli(*flags, "--seconds", 0.5, env=env, cwd=tmp_path).returncode == 0
    assert_one_error(run_cli(*flags, "--screen", 3, env=env), "--screen 3", "0 to 0")
    assert_one_error(run_cli(*flags, env=env | {"MESA_GL_VERSION_OVERRIDE": "2.1"}), "needs OpenGL 3.3")


def test_view_shows_a_generator_with_the_panel_and_records_it(start_viewer, tmp_path):
    viewer = start_viewer(view_a_generator)
    viewer.until(lambda app: "1 person" in app.said)
    viewer.choose("View", "Depth")
    viewer.click("Record")
    viewer.until(lambda app: app.show.recording.seconds > 0.2 and app.settings.view == "depth")
    viewer.press("q")
    viewer.finish()
    with kinectviz.open(next(tmp_path.glob("recordings/*.mcap"))) as take:
        assert set(np.diff([frames.depth.millimeters[0, 0] for frames in take])) == {1}
        assert all(frames.bodies for frames in take)


def test_the_status_gives_each_streams_lag(start_viewer):
    viewer = start_viewer("kinect", "--size", "800x450", before=make_the_bodies_late)
    viewer.until(lambda app: "lag: color 8, bodies 60 ms" in app.said and "1 person" in app.said)
