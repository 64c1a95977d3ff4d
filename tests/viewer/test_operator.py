import numpy as np
from PIL import ImageGrab

from kinectviz.settings.files import GROUPS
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
}
ALL_OPEN = """
import sys
from slimgui import imgui
from kinectviz.cli.main import main
imgui.collapsing_header, tree, push = lambda *_: (True, None), imgui.tree_node, imgui.push_id
imgui.tree_node = lambda *given: imgui.set_next_item_open(True) or tree(*given)
imgui.push_id = lambda name: sys.ids.add(str(name)) or push(name)
sys.ids = set()
main(["a.mcap", "--size", "800x450"])
"""


def is_blue(pixels):
    return (pixels == (0, 0, 128)).all(axis=-1)


def test_every_setting_has_a_control(start_viewer, tmp_path):
    write_take(tmp_path / "a.mcap")
    (tmp_path / "all.py").write_text(ALL_OPEN)
    drawn = start_viewer("all.py").ask("list(__import__('sys').ids)")
    assert {name for group in GROUPS for name in group.declarations()} - set(drawn) <= OWN_WIDGETS


def test_the_panel_stands_beside_the_picture_or_in_a_window_of_its_own(start_viewer, tmp_path):
    (tmp_path / "a.toml").write_text('[scenes.a]\n[scenes.b]\non = "key m"\nfade = 0\nhue = 9')
    viewer = start_viewer(write_take(tmp_path / "a.mcap"), "--size", "800x450", "--config", "a.toml", *BLUE)
    rows, columns = np.nonzero(is_blue(viewer.screenshot()))
    rects = viewer.ask("viewer.overlay.layout.rects")
    assert columns.min() >= rects["panel"][2]
    assert rows.max() < rects["status"][1]
    assert abs(np.ptp(columns) / np.ptp(rows) - 16 / 9) < 0.02
    viewer.press("m")
    viewer.until("settings.hue == 9 and not settings.mirror")

    viewer.ask("setattr(show.options, 'panel_window', True)")
    viewer.until("state.desk is not None")
    viewer.xdotool("search", "--name", "kinectviz panel", "windowmove", "--sync", 900, 0)
    assert is_blue(viewer.screenshot()).all()
    x, y = viewer.place_of("a")
    viewer.click_at(900 + x, y)
    viewer.until("show.director.scenes.current == 'a'")
    desk = np.asarray(ImageGrab.grab((900, 0, 2000, 700), xdisplay=viewer.display))
    assert 0.3 < is_blue(desk).mean() < 0.6

    viewer.ask("setattr(settings, 'corner_pin', (0.25, 0, 1, 0, 1, 1, 0.25, 1))")
    assert is_blue(viewer.screenshot()[:, 201:]).all()
    viewer.press("t")
    aimed = viewer.screenshot()
    assert (not aimed[:, :199].any(), aimed[100, 201].tolist()) == (True, [64, 191, 242])
    assert aimed[100, 499:501].min() > 100  # the middle line
    viewer.ask("state.desk.window.on_close()")
    viewer.until("state.desk is None and 'panel' in viewer.overlay.layout.rects")
    viewer.move(600, 200)
    viewer.press("q")
    viewer.finish()


def test_a_minimized_window_goes_on_sending(start_viewer, tmp_path):
    receiver, port = UdpReceiver(), free_port()
    try:
        flags = "--size", "320x180", "--send", receiver.url, "--osc-in", port
        viewer = start_viewer(write_take(tmp_path / "a.mcap"), *flags, *BLUE)
        viewer.xdotool("search", "--name", "^kinectviz", "windowunmap")
        viewer.until("viewer.window.is_minimized")
        send_to(port, packet("background", "#00ff00"))
        eventually(lambda: receiver.shows((0, 255, 0)))
    finally:
        receiver.close()


def test_a_kiosk_heeds_only_its_chord(start_viewer, tmp_path):
    write_take(tmp_path / "a.mcap")
    (tmp_path / "kiosk.py").write_text("import kinectviz; kinectviz.view('a.mcap', kiosk=True, fullscreen=False)")
    viewer = start_viewer("kiosk.py")
    viewer.press("q", "Escape", "m", "r", "Tab", "ctrl+q")
    viewer.drop("a.mcap")
    viewer.ask("viewer.window.on_close()")
    viewer.settle()
    assert not viewer.ask("settings.given() or viewer.window.is_closing or show.recording or state.shows_panel")
    viewer.press("ctrl+shift+q")
    viewer.finish()
