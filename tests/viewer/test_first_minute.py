"""A bare viewer opens in the spotlight look, which gives way to every choice of the user's."""

import pytest

import kinectviz
from kinectviz.model.frames import Stream
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.looks import opening_settings
from kinectviz.settings.stack import SettingsStack
from tests.support import ROOT

DUET = ROOT / "recordings/duet.mcap"


def picture_of(app):
    settings = app.show.settings
    return settings.look, app.show.camera.as_setting(), settings.remember_room, settings.skeleton


def test_a_bare_viewer_opens_in_the_spotlight_with_nothing_to_save_until_a_look_is_chosen(start_viewer):
    viewer = start_viewer(DUET, "--size", "640x360", opening_look=True)
    assert viewer.ask(picture_of) == ("spotlight", "angled", True, False)
    assert not viewer.ask(lambda app: app.show.history.has_unsaved_changes)
    viewer.run("change-look", "none")
    viewer.until(lambda app: picture_of(app) == ("none", "sensor", False, True))


@pytest.mark.parametrize("choice", [("--view", "cloud"), ("--config", "empty.toml"), ("--effect", "none")])
def test_a_choice_on_the_command_line_keeps_the_plain_picture(start_viewer, tmp_path, choice):
    (tmp_path / "empty.toml").write_text("")
    viewer = start_viewer(DUET, "--size", "320x240", *choice, opening_look=True)
    assert viewer.ask(picture_of) == ("none", "sensor", False, True)


def test_a_source_without_depth_shows_its_skeletons():
    assert RenderSettings(**opening_settings({Stream.BODIES})).skeleton
    assert RenderSettings(**opening_settings({Stream.COLOR})).dim == 0


def test_the_opening_look_stays_beneath_the_users_layers_when_the_source_changes():
    stack = SettingsStack({})
    stack.set_demo_layer(opening_settings({Stream.DEPTH}))
    stack.change({"effect": ("sparks", "text")})
    stack.set_demo_layer(opening_settings({Stream.BODIES}))
    assert stack.values == {"look": "spotlight", "skeleton": True, "effect": ("sparks", "text")}


def test_the_sample_take_is_small_has_gestures_and_fingers_and_loops_without_a_leap():
    assert DUET.stat().st_size < 5_000_000
    with kinectviz.open(DUET, streams="bodies,hands") as take:
        sets = list(take)
    assert {(len(frames.bodies), len(frames.hands)) for frames in sets} == {(2, 4)}
    assert {"clap", "grab", "pinch", "gesture"} <= {event.kind.value for each in sets for event in each.events}
    for first, last in zip(sets[0].bodies, sets[-1].bodies, strict=True):
        assert abs(first.positions - last.positions).max() < 0.1
