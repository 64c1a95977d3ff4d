"""The panel speaks in words and not in flag syntax, and takes odd input without harm."""

import re

from kinectviz.model.errors import KinectVizError
from kinectviz.viewer.gui.titles import midi_control_title, midi_job_title, signal_title
from tests.viewer.test_panel import SMALL


def test_inputs_and_midi_jobs_have_plain_names():
    signals = ("hand_left.y", "index_tip_right.z", "blob.x", "band3", "pinch_left", "level")
    assert list(map(signal_title, signals)) == [
        *("Left hand: height", "Right index tip: distance", "Blob: across"),
        *("Band 3", "Left pinch", "Loudness"),
    ]
    jobs = ("param/sparks.speed", "flip-y", "scene/calm", "command/next-scene", "view/depth")
    assert list(map(midi_job_title, jobs)) == [
        *("Sparks: speed", "Flip upside down", "Go to calm", "Next scene", "View: depth")
    ]
    assert midi_control_title("cc 21 channel 2") == "Knob 21, channel 2"


def test_a_rule_and_a_takes_name_are_made_of_words(start_viewer):
    viewer = start_viewer("demo", *SMALL, "--streams", "bodies", "--effect", "sparks", "--meta", "trial=2")
    viewer.show_section("Sound and following")
    viewer.choose("Number", "Sparks: speed")
    viewer.choose("Follows", "Bass")
    viewer.click("Follow")
    assert viewer.until(lambda app: app.show.cues.follow) == {"param.sparks.speed": {"from": "bass"}}
    viewer.until(lambda app: "Sparks: speed follows bass" in app.said)
    viewer.show_section("Notes")
    viewer.type_into("Take name", "walk")
    viewer.click("Followed by", "trial", "date and time")
    viewer.until(lambda app: app.show.options.take_name == "walk_{trial}")
    assert not re.search(r"[{}]", viewer.ask(lambda app: app.said))


def test_a_change_that_is_refused_is_a_warning_and_no_crash(start_viewer, demo_take):
    def refuse(*_):
        raise KinectVizError("It is refused.")

    viewer = start_viewer(demo_take, *SMALL)
    viewer.run("pause")
    viewer.ask(lambda app: app.state.commands.actions.update({"set-many": refuse}))
    viewer.click("View tab")
    viewer.place_of("Near")
    left, top, _, bottom = viewer.ask(lambda app: app.controls["Near"])
    viewer.click_at(left + 10, (top + bottom) / 2)
    viewer.until(lambda app: "It is refused." in app.said)


def test_what_is_no_number_changes_no_number(start_viewer, demo_take):
    viewer = start_viewer(demo_take, *SMALL)
    viewer.run("pause")
    viewer.show_section("Windows")
    viewer.type_into("size/width", "nan")
    viewer.ask(lambda app: setattr(app.overlay.panel, "query", "max players"))
    viewer.point_at("Max players")
    try:
        viewer.xdotool("keydown", "ctrl", "click", 1)
        viewer.until(lambda app: app.overlay.is_typing)
    finally:
        viewer.xdotool("keyup", "ctrl")
    viewer.settle(3)
    viewer.xdotool("type", "nan")
    viewer.press("Return")
    viewer.until(lambda app: not app.overlay.is_typing)
    assert viewer.ask(lambda app: (app.settings.size, app.show.history.undo_name)) == ((900, 500), None)
