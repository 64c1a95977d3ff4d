"""Saving, editing the file and making scenes lose nothing that was made, in the window or in an editor."""

from pathlib import Path

import pytest

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.files import read_config
from kinectviz.show.settings_file import piece_to_keep, save_unsaved_copy
from tests.show.test_playhead import go_to

pytestmark = pytest.mark.gl

FILE = Path("show.toml")


def test_saving_keeps_an_edit_to_the_file_that_is_not_in_force_yet_and_then_applies_it(start_stage):
    stage = start_stage("dim = 0.1\nhue = 10\n")
    stage.loop.commands.run("set", "mirror", True)
    FILE.write_text("dim = 0.5\ncontrast = 2  # new\n[scenes.theirs]\n")
    stage.loop.commands.run("save-settings")
    saved = read_config(FILE)
    assert [saved.get(name) for name in ("dim", "hue", "contrast", "mirror")] == [0.5, None, 2, True]
    stage.until(lambda: stage.settings.dim == 0.5)
    assert (stage.settings.contrast, stage.settings.hue, stage.mixer.scenes.current) == (2, 0, "theirs")


def test_saving_keeps_an_edit_to_the_file_that_was_refused(start_stage):
    stage = start_stage("")
    FILE.write_text("dim = 0.5\neffect = 'sprks'\n")
    stage.until(lambda: stage.loop.file.error)
    stage.loop.commands.run("save-settings")
    FILE.write_text(FILE.read_text().replace("sprks", "text"))
    stage.until(lambda: stage.settings.effect == "text")
    assert stage.settings.dim == 0.5


def test_a_broken_file_is_left_alone_and_the_changes_can_still_be_saved_beside_it(start_stage):
    stage = start_stage("[scenes.a]\n")
    stage.loop.commands.run("save-scene", "mine")
    FILE.write_text("[scenes.a\n")
    with pytest.raises(KinectVizError, match="save under another name"):
        stage.loop.commands.run("save-settings")
    save_unsaved_copy(stage.show)
    stage.loop.commands.run("save-settings", "other.toml")
    for name in ("show-unsaved.toml", "other.toml"):
        assert list(read_config(Path(name))["scenes"]) == ["a", "mine"]
    assert FILE.read_text() == "[scenes.a\n"


def test_two_shows_in_one_folder_do_not_save_over_each_other(start_show):
    shows = [start_show("demo", effect="none") for _ in range(2)]
    for dim, show in zip((0.25, 0.5), shows, strict=True):
        show.run("set", "dim", dim)
        show.run("save-settings")
    assert [read_config(Path(name))["dim"] for name in ("kinectviz.toml", "kinectviz-2.toml")] == [0.25, 0.5]


def test_an_edit_to_the_file_keeps_unsaved_keyframes_and_edits_to_the_scene(start_stage):
    text = "animate.hue = '0:{}'\n[scenes.a]\ndim = 0.1\n[scenes.b]\ndim = {}"
    stage = start_stage(text.format(10, 0.2))
    stage.loop.commands.run("set-keyframe", "contrast", 2)
    stage.loop.commands.run("set", "dim", 0.9)
    FILE.write_text(text.format(100, 0.25))
    stage.until(lambda: stage.mixer.scenes.table["b"].values["dim"] == 0.25)
    values = {name: keyframes[0]["value"] for name, keyframes in stage.show.cues.animate.items()}
    assert (values, stage.settings.dim) == ({"hue": 100, "contrast": 2}, 0.9)


def test_what_a_trigger_has_changed_is_not_saved_unless_the_operator_sets_it_too(start_stage):
    stage = start_stage("[scenes.a]\ndim = 0.1\n[triggers.t]\non = 'key x'\ntoggle = 'mirror'\nset.dim = 0.8")
    run = stage.loop.commands.run
    run("key", "x")
    stage.until(lambda: stage.settings.mirror)
    run("save-settings")
    saved = read_config(FILE)
    assert ("mirror" in saved, saved["scenes"]["a"].values["dim"]) == (False, 0.1)
    assert (stage.settings.mirror, stage.settings.dim) == (True, 0.8)
    for _ in range(2):
        run("toggle", "mirror")
        stage.until(lambda: True)
    run("save-settings")
    assert read_config(FILE)["mirror"]


def test_saving_during_a_fade_leaves_the_scenes_camera_as_it_is(start_stage):
    scenes = "[scenes.a]\ncamera = [0, 0, 2, 0, 0, 2]\n[scenes.b]\non = 'after 0.1'\ncamera = [80, 0, 2, 0, 0, 2]"
    stage = start_stage(f"fade = 0.4\n{scenes}")
    stage.loop.commands.run("pause")
    go_to(stage, 9)
    assert 0 < stage.show.camera.yaw < 80
    assert piece_to_keep(stage.show)["scenes"]["b"].values["camera"][0] == 80


def test_work_on_a_second_scene_keeps_the_keyframes_and_rules_of_the_first(start_stage):
    stage = start_stage("effect = 'text'\nanimate.param.text.x = '0:0.5'\nfollow.param.text.y.from = 'people'")
    run, cues = stage.loop.commands.run, stage.show.cues
    for command in (("save-scene",), ("remove-layer", "text"), ("add-zone", "z", {"x": (0, 1)}), ("save-scene",)):
        run(*command)
    assert (list(cues.animate), list(cues.follow)) == (["param.text.x"], ["param.text.y"])
    run("remove-scene", "scene 1")
    assert (cues.animate, cues.follow) == ({}, {})


def test_keyframes_that_fit_no_layer_stay_in_the_file(start_stage):
    stage = start_stage("effect = 'text'\nanimate.param.txet.x = '0:0.5;1:0.7'  # an hour's work")
    for command in (("add-layer", "silhouette"), ("save-scene",), ("save-settings",)):
        stage.loop.commands.run(*command)
    assert "'0:0.5;1:0.7'  # an hour's work" in FILE.read_text()


def test_a_move_of_the_camera_is_undone_and_leaves_the_rest_to_redo(start_stage):
    stage = start_stage()
    show, run = stage.show, stage.loop.commands.run
    run("set", "dim", 0.5)
    run("undo")
    for goes_on in (False, True):
        with show.moving_camera(goes_on) as camera:
            camera.orbit(10, 0)
    framed = show.camera.as_setting()
    run("camera", "top")
    stage.say("command/camera/side")
    assert [step.name for step in show.history.done] == ["move the camera"] * 2
    assert (show.history.redo_name, show.history.has_unsaved_changes) == ("change dim", False)
    run("save-settings")
    for command, place in (("undo", framed), ("undo", "sensor"), ("redo", framed)):
        run(command)
        assert show.camera.as_setting() == place


def test_a_move_of_the_camera_belongs_to_its_scene_even_if_the_next_had_the_same_camera(start_stage):
    stage = start_stage("fade = 0\n[scenes.a]\ncamera = 'top'\n[scenes.b]\ncamera = 'top'")
    show, run = stage.show, stage.loop.commands.run
    with show.moving_camera() as camera:
        camera.orbit(10, 0)
    moved = camera.as_setting()
    for command, place in ((("scene", "b"), "top"), (("undo",), moved), (("undo",), "top")):
        run(*command)
        stage.until(lambda: not stage.mixer.is_fading)
        assert camera.as_setting() == place
    assert not show.stack.scene_edit_layer
