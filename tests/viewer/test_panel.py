"""The toolbar, the search and the pickers, worked with the mouse in the real window."""

import os
import shutil

from PIL import Image

from kinectviz.settings.files import read_config
from kinectviz.settings.looks import LOOK
from tests.support import ROOT

SMALL = ("--size", "900x500", "--resolution", 0.25, "--particles", 500)


def pretend_devices():
    from kinectviz.show.connections import Connections
    from kinectviz.viewer import devices

    devices.list_inputs = lambda kind: [f"USB {kind}"]
    Connections.follow_options = lambda *_: None


def test_every_look_has_a_small_picture():
    files = {path.stem: path for path in (ROOT / "kinectviz/viewer/gui/thumbnails").iterdir()}
    assert files.keys() == set(LOOK.names), "run docs/draw_thumbnails.py"
    assert max(path.stat().st_size for path in files.values()) < 50_000


def test_the_mouse_gives_a_take_a_look_and_a_logo_and_saves_it(start_viewer, demo_take, tmp_path):
    (tmp_path / "art").mkdir()
    Image.new("RGB", (4, 4)).save(tmp_path / "art/логотип.png")
    (tmp_path / "art" / os.fsdecode(b"caf\xe9 ##1.png")).touch()
    viewer = start_viewer(shutil.copy(demo_take, tmp_path), *SMALL)
    viewer.run("pause")
    viewer.click("Open")
    viewer.pick_file("art", "логотип.png")
    viewer.click("Add as a layer")
    viewer.choose("Look", "Chorus")
    assert viewer.until(lambda app: app.settings.look == "chorus" and app.settings.effect) == (
        "echo",
        "art/логотип.png",
    )
    viewer.click("Undo")
    viewer.until(lambda app: app.settings.look == "none")
    viewer.click("Redo", "Save")
    viewer.click("More to save", "Save as\N{HORIZONTAL ELLIPSIS}", "Save here")
    viewer.until(lambda app: app.show.config.name == "kinectviz-2.toml")
    assert [read_config(path)["look"] for path in tmp_path.glob("*.toml")] == ["chorus"] * 2
    viewer.click("Source", "kinectviz.toml")
    viewer.until(lambda app: app.show.config.name == "kinectviz.toml")
    viewer.drop("art/логотип.png")
    viewer.click("Open as the source")
    viewer.until(lambda app: "логотип" in app.show.source.name)


def test_the_search_finds_labels_help_texts_and_flags(start_viewer, demo_take):
    viewer = start_viewer(demo_take, *SMALL, "--effect", "smoke")
    viewer.run("pause")
    for query, found, hidden in (
        ("--remove-flying", "Remove flying", "Fill holes"),
        ("DARKEN scene", "Dim", "Hue"),
        ("viridis", "Colormap", "Dim"),
        ("demo scene", "Demo scene", "Seed"),
        ("ruler", "Ruler", "Colormap"),
    ):
        viewer.ask(lambda app, query=query: setattr(app.overlay.panel, "query", query))
        viewer.settle(2)
        controls = viewer.ask(lambda app: app.controls)
        assert (found in controls, hidden in controls) == (True, False), query
    viewer.type_into("Search", "upside")
    viewer.click("Flip upside down")
    viewer.until(lambda app: app.settings.flip_y)
    viewer.type_into("Search", "zzz")
    viewer.until(lambda app: "No label" in app.said)


def test_devices_and_numbers_are_set_without_flag_syntax(start_viewer, demo_take):
    viewer = start_viewer(demo_take, *SMALL, before=pretend_devices)
    viewer.run("pause")
    viewer.show_section("OSC and MIDI in")
    viewer.choose("MIDI in", "USB midi")
    viewer.click("OSC in")
    viewer.type_into("osc_in/Port", "9123")
    assert viewer.ask(lambda app: (app.show.show_options.midi_in, app.show.show_options.osc_in)) == (
        "USB midi",
        "9123",
    )
    viewer.show_section("Tracking")
    viewer.choose("Fingers", "off")
    viewer.click("Zone")
    viewer.type_into("zone/Z1", "3.25")
    assert viewer.ask(lambda app: (app.show.tracking.fingers, app.show.tracking.zone[5])) == (False, 3.25)
    viewer.show_section("Sound and following")
    viewer.choose("Audio", "USB audio")
    viewer.until(lambda app: app.show.cues.audio == "USB audio")
