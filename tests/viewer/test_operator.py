"""The viewer as a show's operator uses it: the panel, its own window, and kiosk mode."""

import shutil
from dataclasses import replace
from unittest import mock

import numpy as np
from PIL import ImageGrab

import kinectviz
from kinectviz.settings.declared import SettingsGroup
from kinectviz.settings.files import GROUPS
from kinectviz.viewer.devices import DeviceSearch
from tests.show.conftest import free_port, packet, send_to
from tests.show.receivers import UdpReceiver
from tests.show.takes import write_take
from tests.sources.fakes import eventually

BLUE = ("--no-cloud", "--no-grid", "--no-skeleton", "--no-legend", "--background", "000080")
OWN_WIDGETS = {
    "view",
    "camera",
    "keyframes",
    "look",
    "effect",
    "particles",
    "param",
    "follow",
    "midi",
    "osc",
    "screen",
    "scene",
    "meta",
    "take_name",
    "compare",
    "animate",
    "audio_offset",
    "mute",
}


def open_every_section():
    """Puts all sections in the first tab, unfolded."""
    from slimgui import imgui

    from kinectviz.viewer.gui import panel

    def one_tab(*given, all_tabs=panel.all_tabs):
        sections = [replace(section, is_folded=False) for tab in all_tabs(*given) for section in tab.sections]
        return (panel.Tab("All", "look", tuple(sections)),)

    tree_node = imgui.tree_node
    panel.all_tabs = one_tab
    imgui.tree_node = lambda *given: imgui.set_next_item_open(True) or tree_node(*given)


def is_blue(pixels):
    return (pixels == (0, 0, 128)).all(axis=-1)


def test_every_setting_has_a_control(start_viewer, tmp_path):
    viewer = start_viewer(write_take(tmp_path / "a.mcap"), "--size", "800x450", before=open_every_section)
    drawn = viewer.ask(lambda app: app.ids)
    assert {name for group in GROUPS for name in group.declarations()} - drawn <= OWN_WIDGETS


def use_every_control(app):
    """Draws the whole panel as if the user had just worked each control, with the commands taken out.

    Returns the commands that were asked for, and the show's settings before and after.
    """
    from slimgui import imgui

    def settings():
        groups = [each for each in vars(app.show).values() if isinstance(each, SettingsGroup)]
        return {name: getattr(group, name) for group in groups for name in group.declarations()}

    asked = []
    used = {
        "button": lambda *_: True,
        "invisible_button": lambda name, *_: not name.endswith((" tab", " section")),
        "begin_combo": lambda *_: True,
        "end_combo": lambda: None,
        "selectable": lambda *_, **__: (True, True),
        "small_button": lambda *_: True,
        "checkbox": lambda _, is_on: (True, not is_on),
        "combo": lambda _, number, names, *rest: (True, (number + 1) % len(names)),
        "slider_float": lambda _, value, low, high, *rest: (True, value + (high - value) / 100),
        "drag_float": lambda _, value, *rest: (True, value + 0.01),
        "color_edit3": lambda *_: (True, (0.1, 0.2, 0.3)),
        "input_text": lambda *_: (True, "typed"),
        "input_text_with_hint": lambda name, *_: (True, "" if name == "##Search" else "typed"),
    }
    before = settings()
    with (
        mock.patch.multiple(imgui, **used),
        mock.patch.object(app.overlay.toolbar, "draw"),
        mock.patch.object(app.state.browser, "ask", lambda _, on_pick, *rest, **more: on_pick("picked.png")),
        mock.patch.object(DeviceSearch, "found", return_value=[]),
        mock.patch.object(app.state.commands, "run", lambda *a: asked.append(a)),
    ):
        app.overlay.draw(app.viewer.window.surface())
        with mock.patch.object(app.transport, "can_seek", False):  # a live source has some controls of its own
            app.overlay.draw(app.viewer.window.surface())
    return asked, before, settings()


def test_the_panel_changes_settings_only_through_commands(start_viewer, demo_take, tmp_path):
    (tmp_path / "a.toml").write_text("[scenes.a]\n[follow]\nhue = {from = 'people'}\n[midi]\n'cc 1' = 'dim'")
    flags = "--config a.toml --effect aura --effect sparks --particles 500 --corner-pin 0,0,1,0,1,1,0,1 --fov 50"
    take = shutil.copy(demo_take, tmp_path)  # the panel will write notes beside it
    viewer = start_viewer(take, "--size", "800x450", *flags.split(), before=open_every_section)
    viewer.press("space", "y")
    viewer.until(lambda app: app.settings.keyframes)
    asked, before, after = viewer.ask(use_every_control)
    assert before.keys() == {name for group in GROUPS for name in group.declarations()}
    assert after == before
    changed = {name for command, *rest in asked if command == "set" for name in rest[:1]}
    assert changed >= {"particles", "follow", "midi", "scene", "meta", "take_name", "compare"}
    assert changed >= {"mirror", "zone", "send", "fullscreen"}
    assert {"change-look", "set-many", "remove-keyframe", "add-layer", "camera", "send-osc"} <= {
        command for command, *_ in asked
    }


def test_the_panel_stands_beside_the_picture_or_in_a_window_of_its_own(start_viewer, tmp_path):
    (tmp_path / "a.toml").write_text('[scenes.a]\n[scenes.b]\non = "key m"\nfade = 0\nhue = 9')
    viewer = start_viewer(write_take(tmp_path / "a.mcap"), "--size", "800x450", "--config", "a.toml", *BLUE)
    rows, columns = np.nonzero(is_blue(viewer.screenshot()))
    rects = viewer.ask(lambda app: app.overlay.layout.rects)
    assert columns.min() >= rects["panel"][2]
    assert rows.max() < rects["status"][1]
    assert abs(np.ptp(columns) / np.ptp(rows) - 16 / 9) < 0.02
    viewer.press("m")
    viewer.until(lambda app: app.settings.hue == 9 and not app.settings.mirror)

    viewer.run("set", "panel_window", True)
    viewer.until(lambda app: app.state.control_window is not None)
    viewer.xdotool("search", "--name", "kinectviz panel", "windowmove", "--sync", 900, 0)
    assert is_blue(viewer.screenshot()).all()
    viewer.ask(lambda app: setattr(app.overlay.panel, "tab", app.overlay.panel.tabs[3]))
    x, y = viewer.place_of("a")
    viewer.click_at(900 + x, y)
    viewer.until(lambda app: app.show.mixer.scenes.current == "a")
    control_window = np.asarray(ImageGrab.grab((900, 0, 2000, 700), xdisplay=viewer.display))
    assert 0.3 < is_blue(control_window).mean() < 0.6

    viewer.run("set", "corner_pin", (0.25, 0, 1, 0, 1, 1, 0.25, 1))
    assert is_blue(viewer.screenshot()[:, 201:]).all()
    viewer.press("t")
    aimed = viewer.screenshot()
    assert (not aimed[:, :199].any(), aimed[100, 201].tolist()) == (True, [64, 191, 242])
    assert aimed[100, 499:501].min() > 100  # the middle line
    viewer.ask(lambda app: app.state.control_window.window.on_close())
    viewer.until(lambda app: app.state.control_window is None and "panel" in app.overlay.layout.rects)
    viewer.move(600, 200)
    viewer.press("ctrl+s", "q")
    viewer.finish()


def test_a_minimized_window_goes_on_sending(start_viewer, tmp_path):
    receiver, port = UdpReceiver(), free_port()
    try:
        flags = "--size", "320x180", "--send", receiver.url, "--osc-in", port
        viewer = start_viewer(write_take(tmp_path / "a.mcap"), *flags, *BLUE)
        viewer.xdotool("search", "--name", "^kinectviz", "windowunmap")
        viewer.until(lambda app: app.viewer.window.is_minimized)
        send_to(port, packet("background", "#00ff00"))
        eventually(lambda: receiver.shows((0, 255, 0)))
    finally:
        receiver.close()


def test_a_kiosk_heeds_only_its_chord(start_viewer, tmp_path):
    write_take(tmp_path / "a.mcap")
    viewer = start_viewer(lambda: kinectviz.view("a.mcap", kiosk=True, fullscreen=False))
    viewer.press("q", "Escape", "m", "r", "Tab", "ctrl+q")
    viewer.drop("a.mcap")
    viewer.ask(lambda app: app.viewer.window.on_close())
    viewer.settle()
    assert not viewer.ask(
        lambda app: (
            app.settings.given() or app.viewer.window.is_closing or app.show.recording or app.state.shows_panel
        )
    )
    viewer.press("ctrl+shift+q")
    viewer.finish()
