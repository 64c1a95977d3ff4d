"""Checks by numbers that nothing in the window is cut off or overlaps, at small, large and upright sizes."""

from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from kinectviz.settings.config import Config
from kinectviz.settings.trust import UntrustedError
from tests.show.test_timeline import write_tone

LONG = "a very long name " * 12
MENUS = ("Source", "Look", "More to save", "title + Scenes", "title tone.wav", "title of dim")
SIZES = [((900, 500), 1), ((500, 900), 1), ((1280, 720), 1), ((1080, 1920), 1), ((1920, 1080), 1.5)]
SIZES += [((1800, 1000), 2), ((3840, 2160), 2), ((2160, 3840), 2)]
DOCKED = ("toolbar", "tabs", "panel", "status")
ALWAYS_IN_VIEW = ("Open", "Source", "Record", "Look", "Undo", "Redo", "Save", "Full screen", "Search", "Study tab")
PIECE = """
zone = [-10.25, 10.25, -1, 1, 1, 3]
clip-box = [-1, 1, -1, 1, 1, 3]
surface = [1, 0.5, 3, -1, 0.5, 3, -1, -0.5, 3, 1, -0.5, 3]
sensor-pose = [-2.55, -1.25, -3.75, -170, -10, -10]
projector = {pose = [0, 0, 0, 0, 0, 0], size = [3840, 2160], focal = [2300, 2300], center = [1920, 1080]}
resolution = 0.25
effect = ["sparks", "text"]
particles = 100
audio = "tone.wav"
animate.dim = "0:0;1:1"
follow.param.sparks.speed.from = "hand_right.y"
[scenes."a scene with a name that is far too long for any button of the panel"]
[scenes.b]
on = "after 0.1"
[triggers.t]
on = "key x"
toggle = ["mirror", "flip-y"]
set = {smoothing-cutoff = 2, look = "light-on-black"}
"""


def overlap(one, other):
    return all(min(one[at + 2], other[at + 2]) - max(one[at], other[at]) > 1 for at in (0, 1))


def is_inside(inner, outer, axes=(0, 1)):
    return all(outer[at] - 1 <= inner[at] and inner[at + 2] <= outer[at + 2] + 1 for at in axes)


@contextmanager
def opened(imgui, name):
    """Clicks the button or lane title of this name once. Yields the edges of its menu at each drawing."""
    popups, is_clicked = [], False

    def clicking(real):
        def widget(label, *rest, **more):
            nonlocal is_clicked
            is_due = not is_clicked and label.removeprefix("##") == name
            is_clicked |= is_due
            return real(label, *rest, **more) or is_due

        return widget

    def measuring(real):
        def begin(*given):
            if is_open := real(*given):
                (left, top), (width, height) = imgui.get_window_pos(), imgui.get_window_size()
                popups.append((left, top, left + width, top + height))
            return is_open

        return begin

    with mock.patch.multiple(
        imgui,
        button=clicking(imgui.button),
        invisible_button=clicking(imgui.invisible_button),
        begin_popup=measuring(imgui.begin_popup),
    ):
        yield popups


def faults_at(app, size, ratio):
    """Lays out every tab and dialog for a window of this size, and returns (what is wrong, the widgets checked)."""
    from slimgui import imgui

    overlay, state = app.overlay, app.state
    faults, checked = {}, 0

    def measuring(widget, text_of):
        real = getattr(imgui, widget)

        def measured(*given, **more):
            result = real(*given, **more)
            if imgui.calc_text_size(text := text_of(*given), True)[0] > imgui.get_item_rect_size()[0] + 1:
                too_wide.append(f"'{text}' is wider than its {widget}")
            return result

        return measured

    def check(what):
        nonlocal checked
        for _ in range(4):  # ImGui's windows take a few frames to find their size
            too_wide.clear()
            overlay.draw(SimpleNamespace(size=size))
        rects = overlay.layout.rects
        left, bottom, width, height = overlay.picture_area(size)
        areas = {name: rects[name] for name in DOCKED}
        areas["picture"] = left, size[1] - bottom - height, left + width, size[1] - bottom
        wrong = [
            *too_wide,
            *(f"{name} leaves the window" for name in rects if not is_inside(rects[name], (0, 0, *size))),
        ]
        wrong += [
            f"{one} covers {other}" for one, other in combinations(areas, 2) if overlap(areas[one], areas[other])
        ]
        wrong += ["the picture is tiny"] * (width * height < 0.2 * size[0] * size[1])
        wrong += [
            f"{name} is out of view" for name in ALWAYS_IN_VIEW if not is_inside(app.controls[name], (0, 0, *size))
        ]
        for name, rect, visible in app.drawn:
            may_scroll = not any(is_inside(visible, rects[each]) for each in ("toolbar", "tabs", "status"))
            if not is_inside(rect, visible, (0,) if may_scroll else (0, 1)):
                wrong.append(f"'{name}' is cut off")
        for (name, rect, visible), (other, other_rect, other_visible) in combinations(app.drawn, 2):
            if visible == other_visible and overlap(rect, other_rect):
                wrong.append(f"'{name}' overlaps '{other}'")
        for each in wrong:
            faults.setdefault(each, f"{size}, {what}: {each}")
        checked += len(app.drawn)

    too_wide = []
    with (
        mock.patch.object(type(state.window), "pixel_ratio", ratio),
        mock.patch.object(overlay._backend, "render", side_effect=lambda *_: imgui.render()),
        mock.patch.multiple(
            imgui,
            button=measuring("button", lambda title, *_: title),
            drag_float=measuring(
                "drag_float", lambda _, value, speed=1, low=0, high=0, form="%.3f", *rest: form % value
            ),
            slider_float=measuring(
                "slider_float", lambda _, value, low, high, form="%.3f", *rest: form and form % value
            ),
        ),
    ):
        overlay.panel.folded.clear()
        for tab in overlay.panel.tabs:
            overlay.panel.tab = tab
            check(tab.title)
        for command in ("browse", "save-as", "keys"):
            state.commands.run(command)
            check(command)
            state.commands.run("back-out")
        state.opener.open("a picture with a name that is long enough to need a second line.png")
        check("the offer")
        state.commands.run("back-out")
        state.unsaved.waiting = print
        check("the question about saving")
        state.commands.run("back-out")
        with mock.patch.object(
            type(state.trust), "current", UntrustedError(Path(LONG), Config.read(Path("b.toml")).requests)
        ):
            check("the question about trust")
        overlay.panel.tab = overlay.panel.tabs[3]
        for menu in MENUS:
            with opened(imgui, menu) as popups:
                check(f"the menu {menu}")
            assert popups, f"{menu} did not open"
            if not is_inside(popups[-1], (0, 0, *size)):
                faults[menu] = f"{size}: the menu {menu} leaves the window"
            overlay._closes_popup = True
    return list(faults.values()), checked


def test_nothing_is_cut_off_or_overlaps(start_viewer, demo_take, tmp_path):
    (tmp_path / "a.toml").write_text(PIECE)
    (tmp_path / "b.toml").write_text(f"script = '{LONG.replace(' ', '_')}.py'\ntake-name = '../a'")
    (tmp_path / LONG).touch()
    write_tone(tmp_path / "tone.wav")
    viewer = start_viewer(demo_take, "--size", "320x180", "--config", "a.toml", "--mute")
    viewer.run("pause")
    faults = []
    for size, ratio in SIZES:
        wrong, checked = viewer.ask(lambda app, size=size, ratio=ratio: faults_at(app, size, ratio))
        assert checked > 500
        faults += wrong
    assert not faults, "\n".join(faults)
