import pytest

from kinectviz import KinectVizError
from kinectviz.settings.drawing import DEMO_LOOK, RenderSettings
from kinectviz.settings.stack import SettingsStack, with_flags


def refuse_an_empty_range(values):
    if values.get("near", 0) >= values.get("far", 99):
        raise KinectVizError("The range is empty.")


def test_each_layer_wins_over_those_beneath_it():
    stack = SettingsStack({"look": "winter"})
    assert (stack.settings.dim, stack.settings.background) == (0, (0.01, 0.02, 0.06))
    file, flags = {"background": "#0000ff", "dim": 0.1, "hue": 1}, {"dim": "0.2", "hue": "2"}
    stack = SettingsStack(with_flags({"look": "winter", **file}, flags))
    stack.enter_scene({"hue": 3.0})
    assert (stack.settings.background, stack.settings.dim, stack.settings.hue) == ((0, 0, 1), 0.2, 3)
    stack.change({"hue": 4, "dim": 0.4})
    assert (stack.settings.dim, stack.settings.hue, stack.scene_edit_layer) == (0.4, 4, {"hue": 4})
    stack.enter_scene({"dim": 0.5})
    assert (stack.settings.dim, stack.settings.hue) == (0.5, 2)
    stack.enter_scene({})
    assert stack.settings.dim == 0.4


def test_an_effect_chosen_by_hand_shows_over_a_scenes_look():
    stack = SettingsStack({"effect": "smoke"})
    stack.enter_scene({"look": "chorus"})
    assert stack.settings.effect == "echo"
    stack.change({"effect": "snow"})
    assert stack.settings.effect == "snow"
    stack.enter_scene({})
    assert stack.settings.effect == "smoke"


@pytest.mark.parametrize("changes", [{"dim": 0.5, "near": 4}, {"dim": 0.5, "hue": "red"}, {"dim": 0.5, "nope": 1}])
def test_a_refused_change_changes_nothing(changes):
    stack = SettingsStack({"far": 3}, refuse_an_empty_range)
    revision = stack.settings.revision
    with pytest.raises(KinectVizError):
        stack.change(changes)
    assert (stack.values, stack.settings.revision) == ({"far": 3}, revision)


def test_assignments_are_checked_together():
    stack = SettingsStack({"far": 3}, refuse_an_empty_range)
    stack.settings.near = 4
    with pytest.raises(KinectVizError):
        stack.accept_assignments()
    stack.settings.far = 5
    stack.settings.param["speed"] = 2
    stack.accept_assignments()
    assert stack.values == {"near": 4, "far": 5, "param": {"speed": 2}}
    stack.settings.near = 6
    stack.discard_assignments()
    assert stack.settings.given() == stack.values


def test_a_files_line_replaces_only_its_own_flag_or_edit():
    stack = SettingsStack({"dim": 0.1, "hue": 1, "contrast": 2})
    stack.enter_scene({"fov": 50.0})
    stack.change({"hue": 2, "mirror": True, "fov": 60})
    stack.load({"hue": 3, "contrast": None})
    assert stack.values == {"dim": 0.1, "hue": 3, "mirror": True, "fov": 60}


def test_the_demos_layer_leaves_with_its_parameters_and_yields_to_any_choice():
    stack = SettingsStack({})
    stack.set_demo_layer(DEMO_LOOK)
    stack.change({"param": {"speed": 2}, "hue": 5})
    assert stack.settings.effect == "sparks"
    stack.set_demo_layer({})
    assert stack.values == {"hue": 5}
    stack.change({"look": "winter"})
    stack.set_demo_layer(DEMO_LOOK)
    assert stack.settings.dim == 0


def test_frozen_settings_refuse_assignment_and_are_reused_while_they_are_the_same():
    frozen = RenderSettings().frozen_with({"dim": 0.5, "speed": 2})
    with pytest.raises(AttributeError, match="frozen"):
        frozen.dim = 0.1
    assert frozen.frozen_with({"dim": 0.5}) is frozen
    other = frozen.frozen_with({"look": "chorus"})
    assert (other.dim, other.effect, frozen.dim, frozen.effect) == (0, "echo", 0.5, None)
    assert other.revision != frozen.revision
