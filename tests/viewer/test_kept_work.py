"""Work in the window outlasts a change of scene, a stray drag, and saving in the middle of a word."""

from kinectviz.settings.files import read_config
from kinectviz.viewer.events import Key, Typed
from tests.viewer.test_panel import SMALL

PIECE = """
fade = 0
effect = "text"
[scenes.a]
grid = true
[scenes.b]
[triggers.leave]
on = "key x"
scene = "b"
"""


def never_redraw_by_the_clock():
    """Stands in for a machine on which one drawing outlasts the time for which input is followed by others."""
    from kinectviz.viewer import viewer

    viewer._SETTLE_SECONDS = 0


def test_an_edit_to_a_live_scene_is_kept_when_a_trigger_ends_it_and_ctrl_s_saves_while_typing(
    start_viewer, tmp_path
):
    (tmp_path / "a.toml").write_text(PIECE)
    viewer = start_viewer("demo", *SMALL, "--streams", "bodies", "--config", "a.toml")
    viewer.press("g")
    viewer.until(lambda app: not app.settings.grid)
    viewer.press("Tab")
    viewer.until(lambda app: not app.state.shows_panel)
    viewer.press("x")
    viewer.until(lambda app: app.show.mixer.scenes.table["a"].values["grid"] is False)
    viewer.press("Tab")
    viewer.click("Show tab", "Name")
    viewer.until(lambda app: app.overlay.is_typing)
    viewer.xdotool("type", "2")
    viewer.run("scene", "a")
    viewer.press("Return")
    viewer.until(lambda app: list(app.show.mixer.scenes.table) == ["a", "b2"])
    viewer.click("Layers tab", "Words")
    viewer.until(lambda app: app.overlay.is_typing)
    viewer.xdotool("type", "!")
    words = viewer.until(lambda app: app.settings.param.get("text.words"))
    viewer.press("ctrl+s")
    viewer.until(lambda app: not app.show.history.has_unsaved_changes)
    assert read_config(tmp_path / "a.toml")["param"] == {"text.words": words}


def test_a_chord_works_when_ctrl_is_let_go_first_and_drawing_is_slow(start_viewer, demo_take):
    viewer = start_viewer(demo_take, *SMALL, "--effect", "text", before=never_redraw_by_the_clock)
    viewer.run("pause")
    viewer.click("Layers tab", "Words")
    viewer.ask(lambda app: app.overlay.handle(Key("lctrl", down=True, control=False, shift=False)))
    viewer.settle()
    chord = [
        Key("a", True, True, False),
        Key("lctrl", False, True, False),
        Key("a", False, False, False),
        Typed("x"),
    ]
    viewer.ask(lambda app: list(map(app.overlay.handle, chord)))
    assert viewer.until(lambda app: app.settings.param) == {"text.words": "x"}


def test_a_stray_drag_of_the_camera_is_undone(start_viewer, demo_take):
    viewer = start_viewer(demo_take, *SMALL)
    viewer.run("pause")
    viewer.drag((600, 200), (660, 220))
    framed = viewer.ask(lambda app: app.show.camera.as_setting())
    viewer.drag((600, 200), (700, 200))
    for place in (framed, "sensor"):
        assert viewer.ask(lambda app: app.show.camera.as_setting()) != place
        viewer.press("ctrl+z")
        viewer.until(lambda app, place=place: app.show.camera.as_setting() == place)
