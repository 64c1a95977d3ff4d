"""The timeline in the real window, worked with real mouse events."""

import math
import signal

import av
import pytest

import kinectviz
from kinectviz.settings.files import read_config
from tests.show.takes import write_take
from tests.show.test_timeline import sound_span, write_tone
from tests.sources.fakes import eventually
from tests.viewer.conftest import RENDER_SECONDS

PIECE = """
fade = 0.2
[animate]
dim = [{time = 0, value = 0}, {time = 1, value = 1}]
[scenes.a]
hold = 0.5
[scenes.b]
[scenes.c]
on = "after 2"
[scenes.d]
"""
LEFT, RIGHT, WHEEL_UP = 1, 3, 4


@pytest.fixture
def open_take(start_viewer, tmp_path):
    """Starts the viewer, paused, on a take of three seconds with the settings in a text."""

    def start(text, *flags):
        (tmp_path / "a.toml").write_text(text)
        write_tone(tmp_path / "tone.wav")
        take = write_take(tmp_path / "a.mcap", numbers=range(91))
        viewer = start_viewer(take, "--size", "900x500", "--config", "a.toml", "--mute", *flags)
        viewer.run("pause")
        return viewer

    return start


def place(viewer, lane, seconds):
    """Returns the window position of a time in the lane of this name."""
    viewer.settle(2)
    _, top, _, bottom = viewer.until(lambda app: app.controls.get(lane))
    return viewer.ask(lambda app: app.overlay.timeline.view.axis.x_of(seconds)), (top + bottom) / 2


def drag(viewer, lane, start, end):
    viewer.drag(place(viewer, lane, start), place(viewer, lane, end))
    viewer.settle(3)


def click(viewer, lane, seconds, button=LEFT):
    viewer.move(*place(viewer, lane, seconds))
    viewer.settle()
    viewer.xdotool("click", button)
    viewer.settle(3)


def hold_up_the_next_render(app):
    """Stops the next render's process as it starts, so that it cannot finish first, and makes notices stay."""
    from kinectviz.show import loop_render
    from kinectviz.viewer import notices

    def start_stopped(*arguments, real=loop_render.start_module, **more):
        loop_render.start_module = real
        (process := real(*arguments, **more)).send_signal(signal.SIGSTOP)
        return process

    loop_render.start_module = start_stopped
    notices._NOTE_SECONDS = math.inf


def scene_starts(app):
    return [(each.name, round(each.seconds, 2)) for each in app.overlay.timeline.scenes.starts]


def test_each_thing_is_dragged_in_one_step_and_saved(open_take, tmp_path):
    viewer = open_take(PIECE, "--audio", "tone.wav")
    click(viewer, "time", 1.5)
    viewer.click("Marker")
    assert viewer.ask(lambda app: (app.frames.index, app.show.mixer.scenes.current)) == (45, "b")
    steps = viewer.ask(lambda app: len(app.show.history.done))

    drag(viewer, "scenes", 2.2, 1.4)
    assert viewer.ask(lambda app: app.show.mixer.scenes.current) == "c"
    drag(viewer, "scenes", 0.5, 0.8)
    assert viewer.ask(scene_starts) == [("a", 0), ("b", 0.8), ("c", 1.2)]
    drag(viewer, "lane dim", 1, 2)
    drag(viewer, "sound", 0.2, 1.2)
    drag(viewer, "markers", 1.5, 2.5)
    assert viewer.ask(lambda app: len(app.show.history.done)) == steps + 5
    _, top, _, bottom = viewer.ask(lambda app: app.overlay.layout.rects["status"])
    assert bottom - top < 210  # with every kind of lane, and the marker's editor open

    viewer.run("save-settings")
    saved = read_config(tmp_path / "a.toml")
    assert (saved["scenes"]["a"].hold, saved["scenes"]["c"].on.names) == (0.799, {"after 1.2"})
    assert [each["time"] for each in saved["animate"]["dim"]] == [0, 2]
    assert saved["audio_offset"] == pytest.approx(1, abs=0.01)
    with kinectviz.open(tmp_path / "a.mcap") as take:
        assert take.markers[0].time == pytest.approx(2.5, abs=0.01)
    click(viewer, "time", 1.5)
    for _ in range(5):
        viewer.run("undo")
    viewer.until(lambda app: scene_starts(app) == [("a", 0), ("b", 0.5), ("c", 2)])
    viewer.until(lambda app: app.show.mixer.scenes.current == "b")


def test_keyframes_are_set_eased_and_removed_and_a_scene_is_placed(open_take):
    viewer = open_take("[scenes.a]\n[scenes.b]")
    click(viewer, "time", 0)
    viewer.show_section("Coloring")
    viewer.click("key dim")
    click(viewer, "time", 2)
    viewer.place_of("Dim")
    left, top, right, bottom = viewer.ask(lambda app: app.controls["Dim"])
    viewer.drag((left + 10, (top + bottom) / 2), (right + 40, (top + bottom) / 2))
    viewer.until(lambda app: app.show.cues.animate["dim"] == ({"time": 0, "value": 0}, {"time": 2, "value": 1}))
    click(viewer, "lane dim", 0, RIGHT)
    viewer.click("linear")
    click(viewer, "time", 0.5)
    viewer.until(lambda app: app.show.compositor.settings.dim == pytest.approx(0.25))
    viewer.click("title + Scenes", "Begin b at the playhead")
    viewer.until(lambda app: scene_starts(app) == [("a", 0), ("b", 0.5)])
    viewer.run("add-keyframe")
    drag(viewer, "lane camera", 0.5, 1.5)
    assert viewer.ask(lambda app: app.settings.keyframes[0]["time"]) == 1.5
    click(viewer, "lane dim", 2)
    viewer.click("key dim")
    click(viewer, "lane dim", 0, RIGHT)
    viewer.click("Remove the keyframe")
    viewer.until(lambda app: not app.show.cues.animate)


def test_an_edit_to_a_scene_outlasts_a_visit_to_another_and_is_undone_in_one_step(open_take):
    viewer = open_take("fade = 0\n[scenes.a]\ngrid = true\n[scenes.b]\non = 'after 1'\ngrid = true")
    click(viewer, "time", 0.5)
    viewer.click("View tab", "Grid")
    assert viewer.ask(lambda app: app.show.mixer.scenes.table["a"].values["grid"])  # it may be for a new scene
    for seconds, has_grid in ((2, True), (0.5, False)):
        click(viewer, "time", seconds)
        viewer.until(lambda app, has_grid=has_grid: app.show.compositor.settings.grid == has_grid)
    viewer.run("undo")
    assert viewer.ask(lambda app: app.settings.grid)


def test_the_wheel_zooms_and_the_loop_is_rendered_to_music(open_take, tmp_path):
    viewer = open_take("")
    viewer.click("Add sound")
    viewer.pick_file("tone.wav")
    drag(viewer, "loop", 3, 1)
    drag(viewer, "loop", 0, 0.2)
    assert viewer.ask(lambda app: app.transport.loop_range) == range(6, 31)
    before = place(viewer, "time", 1)
    for _ in range(3):
        click(viewer, "time", 1, WHEEL_UP)
    assert viewer.ask(lambda app: app.overlay.timeline.view.span) < 1.5
    assert place(viewer, "time", 1) == pytest.approx(before, abs=2)

    viewer.ask(hold_up_the_next_render)
    viewer.click("Render", "Cancel")
    viewer.until(lambda app: not app.state.loop.connections.render.is_running)
    assert not (tmp_path / "recordings").exists()
    viewer.click("Render")
    (video,) = eventually(lambda: list(tmp_path.glob("recordings/*.mp4")), RENDER_SECONDS)
    viewer.until(lambda app: "Rendered" in app.said)
    with av.open(str(video)) as file:
        assert file.streams.video[0].frames == 25
    assert sound_span(video) == pytest.approx((0, 0.2), abs=0.003)
