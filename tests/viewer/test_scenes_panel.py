"""The panel's scenes, triggers, zones and regions, and the question about unsaved changes."""

import tomllib

from tests.show.takes import write_take


def test_scenes_a_zone_and_a_trigger_are_made_with_the_mouse_and_saved_on_quitting(
    start_viewer, demo_take, tmp_path
):
    viewer = start_viewer(demo_take, "--size", "900x700", "--resolution", 0.25, "--no-cloud")
    viewer.press("space")
    viewer.show_section("Scenes")
    viewer.click("Save as scene", "Save as scene")
    viewer.choose("Begins on", "Zone")
    viewer.click("Hold")
    viewer.choose("Then", "scene 1")
    viewer.click("Add a trigger")
    viewer.choose("When", "Region")
    viewer.choose("Does", "Take a photo")
    viewer.press("q")
    viewer.click("Cancel")
    places = viewer.ask(lambda app: [player.positions[0] for player in app.frames.players])
    viewer.ask(lambda app: app.viewer.window.on_close())
    viewer.until(lambda app: "unsaved" in app.overlay.layout.rects)  # until then, "Save" is the toolbar's
    viewer.point_at("Save")
    viewer.xdotool("click", 1)
    viewer.finish()
    saved = tomllib.loads((tmp_path / "kinectviz.toml").read_text())
    second = saved["scenes"]["scene 2"]
    assert (second["on"], second["hold"], second["then"]) == ("enter zone 1", 10, "scene 1")
    assert saved["triggers"] == {
        "trigger 1": {"on": ["dwell region 1", "hands up"], "scene": "next", "photo": "photos"}
    }
    left, right = saved["zones"]["zone 1"]["x"]
    assert places
    assert all(left < x < right for x, _, _ in places)
    assert saved["source"] == demo_take.as_posix()


def test_opening_another_file_asks_first_and_an_end_by_the_clock_keeps_a_copy(start_viewer, tmp_path):
    (tmp_path / "other.toml").write_text("hue = 9")
    viewer = start_viewer(write_take(tmp_path / "a.mcap"), "--size", "640x400")
    viewer.run("set", "dim", 0.5)
    viewer.drop(tmp_path / "other.toml")
    viewer.place_of("Don't save")
    assert viewer.ask(lambda app: app.settings.dim) == 0.5
    viewer.click("Don't save")
    viewer.until(lambda app: (app.settings.dim, app.settings.hue) == (0, 9))
    viewer.run("set", "hue", 20)
    viewer.ask(lambda app: app.viewer.loop.end_after(0))
    viewer.finish()
    assert [path.name for path in tmp_path.glob("*unsaved*")] == ["other-unsaved.toml"]
    assert tomllib.loads((tmp_path / "other-unsaved.toml").read_text())["hue"] == 20
