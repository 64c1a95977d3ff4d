"""Layers, captured scenes, and saving all that an operator has made."""

import random
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kinectviz.cli.main import main
from kinectviz.render.effects import choices
from kinectviz.settings.config import SHOW_TABLES
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import GROUPS, gather, read_config
from kinectviz.settings.layers import effect_names, layer_names
from kinectviz.settings.looks import LOOKS
from kinectviz.settings.stack import with_scene
from kinectviz.settings.trust import UntrustedError
from kinectviz.show.layer_edits import muted_layers
from kinectviz.show.settings_file import save_unsaved_copy
from kinectviz.show.validation import check_piece, read_parameters

pytestmark = pytest.mark.gl

WRITTEN = """# my piece
fade = 0  # cut
effect = ["text", "text"]

[param]
text = { words = "one", y = 0.2 }  # the title
text2.words = "two"

# morning
[scenes.a]
background = "#0000ff"  # blue

# noon
[scenes.b]
on = "enter Door"  # the front one
param.text.x = 0.1
hold = 500

# evening
[scenes.c]
dim = 0.5

[triggers.t]
on = "key x"
cooldown = 0  # at once
count = "n"

[zones.Door]
x = [5, 6]  # measured
"""
ONE_LINE = """scenes = { a = { dim = 0.1 }, b = { on = "enter door", hold = 500 }, c = { dim = 0.5 } }
triggers.t.on = "key x"
triggers.t.count = "n"
zones.door = { x = [5, 6] }
effect = ["text", "text"]
"""
SCATTERED = """effect = ["text", "text"]
[scenes.a]
dim = 0.1
[zones.door]
x = [5, 6]
[scenes.b]
on = "enter door"
[scenes.b.param]
"text.x" = 0.1
[triggers.t]
on = "key x"
count = "n"
[scenes.c]
dim = 0.5
"""
AWKWARD = (
    WRITTEN.replace('"two"', '"""\n# no comment\n[scenes.a]\n"""')
    .replace("[scenes.a]\nback", "  [ 'scenes' . \"a\" ]  # [first]\nback")
    .replace("[5, 6]", "[\n5, # ]\n6]")
    .replace("\n", "\r\n")
    .rstrip()
)
EDITS = [
    ("rename-scene", "a", "dawn"),
    ("remove-scene", "b"),
    ("remove-scene", "c"),
    ("change-scene", "b", {"on": ["clap", "people 2+"], "param": {"text.y": 0.3}}),
    ("save-scene",),
    ("change-trigger", "t", {"on": "wave", "set": {"param": {"text.x": 0.4}}, "photo": "photos"}),
    ("remove-trigger", "t"),
    ("rename-zone", "door", "gate"),
    ("change-zone", "door", {"z": [1, 2]}),
    ("remove-zone", "door"),
    ("add-region", "my button", {"place": [0.5, 0.5], "label": 'say "hi"\\'}),
    ("set-parameters", {"text.y": 0.4, "text2.x": 0.3}),
    ("move-layer", "text2", 0),
]


def logo(path="logo.png"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 6), (0, 255, 0)).save(path)
    return path


def in_order(values):
    return {heading: list(values.get(heading, {}).items()) for heading in SHOW_TABLES}


@pytest.mark.parametrize(
    "text", [WRITTEN, ONE_LINE, SCATTERED, AWKWARD], ids=["tables", "one line", "scattered", "awkward"]
)
def test_the_file_reads_as_the_show_after_each_edit_and_after_its_undo(start_stage, text):
    stage, path = start_stage(text), Path("show.toml")
    run = stage.loop.commands.run
    for edit in EDITS:
        for command in (edit, ("undo",)):
            run(*command)
            run("save-settings")
            saved, live = read_config(path), stage.show.piece_values()
            assert (in_order(saved), saved.get("param")) == (in_order(live), live.get("param")), (edit, command)
            assert not stage.show.history.has_unsaved_changes


def test_saving_keeps_comments_and_order(start_stage):
    stage = start_stage(WRITTEN)
    for command in (EDITS[0], EDITS[1], EDITS[5], EDITS[8], EDITS[11], ("save-settings",)):
        stage.loop.commands.run(*command)
    text = Path("show.toml").read_text()
    for kept in (
        "# my piece",
        "# cut",
        "# the title",
        "# morning\n[scenes.dawn]",
        '"#0000ff"  # blue',
        "# at once",
    ):
        assert kept in text
    assert "# evening\n[scenes.c]" in text
    assert "[zones.Door]\nx = [5, 6]  # measured" in text
    assert tomllib.loads(text)["source"] == "a.mcap"


def test_a_copy_in_another_folder_finds_its_files_and_renders_the_same(start_stage):
    stage = start_stage(f"source = 'a.mcap'\nfade = 0\n[scenes.a]\neffect = '{logo('piece/art/logo.png')}'")
    run = stage.loop.commands.run
    run("add-trigger", "shot", {"on": "wave", "photo": "photos"})
    run("set-parameters", {"logo.size": 0.5, "logo.x": 0.25})
    run("save-settings", "piece/copy.toml")
    saved = tomllib.loads(Path("piece/copy.toml").read_text())
    assert (saved["scenes"]["a"]["effect"], saved["source"]) == (
        "art/logo.png",
        Path("a.mcap").resolve().as_posix(),
    )
    assert Path(gather("piece/copy.toml", {}, *GROUPS)["triggers"]["shot"].photo.folder) == Path("photos").resolve()
    stage.run_for(0.05)
    shown = stage.show.compositor.finishing.read()[..., :3]
    assert shown.any()
    assert main(["render", "piece/copy.toml", "-o", "a.png"]) == 0
    assert np.array_equal(np.asarray(Image.open("a.png"))[..., :3], shown)


def test_an_edit_to_the_file_keeps_the_scenes_that_are_not_saved_yet(start_stage):
    stage = start_stage("[scenes.a]\ndim = 0.1")
    stage.loop.commands.run("save-scene", "mine")
    Path("show.toml").write_text("[scenes.a]\ndim = 0.25")
    stage.until(lambda: stage.mixer.scenes.table["a"].values["dim"] == 0.25)
    assert list(stage.mixer.scenes.table) == ["a", "mine"]


def test_work_on_a_second_scene_leaves_the_first_as_it_was_saved(start_stage):
    stage = start_stage("fade = 0", particles=100)
    run = stage.loop.commands.run

    def picture():
        layers = stage.show.compositor.layers.chosen
        return stage.settings.dim, stage.settings.background, [(each.name, each.values) for each in layers]

    for command in (("add-layer", logo()), ("set-parameters", {"logo.x": 0.25}), ("change-look", "chorus")):
        run(*command)
    first = picture()
    run("save-scene")
    for command in (("change-look", "toy-box"), ("set", "dim", 0.5), ("reset-layer", "logo")):
        run(*command)
    second = picture()
    assert [name for name, _ in second[2]] == ["voxels", "logo"]
    run("save-scene")
    run("save-settings")
    run("load-settings", "show.toml")
    for name, wanted in (("scene 1", first), ("scene 2", second)):
        run("scene", name)
        stage.until(lambda: not stage.mixer.is_fading)
        assert picture() == wanted


def test_a_layer_keeps_its_values_and_keyframes_when_it_moves_and_takes_them_when_it_goes(start_stage):
    stage = start_stage("effect = ['text', 'text']\nparam.text.x = 0.25\nanimate.param.text.y = '0:0.5'")
    stage.loop.commands.run("move-layer", "text", 1)
    assert (stage.settings.param, list(stage.show.cues.animate)) == ({"text2.x": 0.25}, ["param.text2.y"])
    stage.loop.commands.run("remove-layer", "text2")
    assert (stage.settings.effect, stage.settings.param, stage.show.cues.animate) == ("text", {}, {})


def test_a_muted_layer_is_not_run_and_a_solo_gives_the_mutes_back(start_stage):
    stage = start_stage(f"effect = ['{logo()}', 'text', 'silhouette']\nparam.text.x = 0.25")
    run, layers = stage.loop.commands.run, stage.show.compositor.layers
    run("mute-layer", "silhouette")
    run("solo-layer", "text")
    stage.until(lambda: stage.corner() == (0, 0, 0))
    run("solo-layer", "logo")
    run("solo-layer", "logo")
    assert muted_layers(stage.show) == {"silhouette"}
    stage.until(lambda: stage.corner() == (0, 255, 0))
    run("mute-layer", "logo")
    run("mute-layer", "text")
    stage.until(lambda: not layers.is_running)
    run("save-settings")
    assert read_config(Path("show.toml"))["param"] == {"text.x": 0.25} | {
        f"{name}.muted": True for name in ("logo", "text", "silhouette")
    }


def test_unsaved_changes_are_kept_in_a_copy(start_stage):
    stage = start_stage("# mine")
    save_unsaved_copy(stage.show)
    stage.loop.commands.run("save-scene")
    save_unsaved_copy(stage.show)
    [copy] = Path().glob("show-unsaved*")
    assert (list(read_config(copy)["scenes"]), Path("show.toml").read_text()) == (["scene 1"], "# mine")


def test_a_trigger_whose_folder_is_full_does_not_fire_until_there_is_room(start_stage, caplog):
    stage = start_stage("[triggers.t]\non = 'key x'\ncount = 'n'\nphoto = 'photos'\nmax-files = 1\ncountdown = 0.1")
    board = stage.mixer.cue_sheet.board
    stage.loop.commands.run("key", "x")
    [photo] = stage.until(lambda: list(Path().glob("photos/*.png")))
    stage.loop.commands.run("key", "x")
    stage.until(lambda: "has reached max-files = 1" in caplog.text)
    assert (board.countdown(), board.counters) == (None, {"n": 1})
    photo.unlink()
    stage.loop.commands.run("key", "x")
    stage.until(lambda: board.counters == {"n": 2})


def test_render_needs_no_trust_for_what_only_a_live_show_does(tmp_path):
    path = tmp_path / "theirs.toml"
    text = "source = 'demo'\nsize = '16x16'\n[triggers.t]\non = 'every 0.1'\ncountdown = 0\n"
    path.write_text(text + "osc = '/a'\nosc-to = 'far.invalid:1'\nphoto = '../outside'")
    assert main(["render", str(path), "-o", str(tmp_path / "a.png"), "--frame", "5", "--streams", "bodies"]) == 0
    assert not (tmp_path.parent / "outside").exists()
    with pytest.raises(UntrustedError):
        gather(path, {}, *GROUPS)


def picture_of(values):
    """Returns what decides a picture: its plain settings, its layers' files, and their parameters' values."""
    settings = RenderSettings.of(values)
    plain = {
        name: getattr(settings, name) for name in settings.declarations().keys() - {"param", "effect", "camera"}
    }
    of_look = LOOKS.get(settings.look, {}).get("param", {})
    files = [Path(each).name for each in effect_names(settings.effect)]
    return plain, files, choices.values_of(read_parameters(settings), of_look, settings.param)


@pytest.mark.parametrize("seed", range(4))
def test_after_any_edits_the_file_gives_the_picture_and_undo_gives_the_start(start_stage, seed):
    dice, stage = random.Random(seed), start_stage(WRITTEN if seed % 2 else "", particles=100)
    show, run, scenes = stage.show, stage.loop.commands.run, stage.mixer.scenes
    start = picture_of(show.stack.values), scenes.table
    for number in range(45):
        commands = [("add-layer", "text"), ("add-layer", logo()), ("save-scene",), ("undo",), ("redo",)]
        commands += [("change-look", "none"), ("change-look", "chorus"), ("set", "dim", dice.choice([None, 0.3]))]
        commands *= len(show.effects.layers) < 7
        for layer in layer_names(show.effects.layers)[-1:]:
            commands += [(f"{verb}-layer", layer) for verb in ("remove", "mute", "solo", "reset")]
            commands += [("move-layer", layer, 0), ("set-keyframe", f"param.{layer}.opacity", 0.5)]
            commands += [("set-parameters", {f"{layer}.opacity": dice.random()})]
        for scene in dice.sample(list(scenes.table), min(len(scenes.table), 1)):
            commands += [("scene", scene), ("remove-scene", scene), ("rename-scene", scene, f"n{number}")]
            commands += [("update-scene",)]
        run(*dice.choice(commands))
        if number % 5 == 0:
            shown = picture_of(show.stack.values)
            run("save-settings")
            check_piece(saved := gather("show.toml", {}, *GROUPS))
            own = saved["scenes"][scenes.current].values if scenes.current else {}
            assert picture_of(with_scene(saved, own)) == picture_of(show.stack.values) == shown
    while show.history.done:
        run("undo")
    assert (picture_of(show.stack.values), scenes.table) == start


def test_a_sensors_pose_is_undone_and_saved(start_stage):
    text = "[sensors.a]\nsource = 'a.mcap'\n[sensors.b]\nsource = 'a.mcap'\npose = [1, 0, 0, 0, 0, 0]  # taped"
    stage = start_stage(text, source="show.toml")
    run, path = stage.loop.commands.run, Path("show.toml")
    run("place-sensor", "b", (2.0, 0.0, 0.0, 0.0, 0.0, 0.0))
    assert stage.show.history.undo_name == "move the sensor b"
    for command, x in (("save-settings", 2), ("undo", 2), ("save-settings", 1)):
        run(command)
        assert read_config(path)["sensors"]["b"].pose[0] == x
    assert stage.show.pipeline.provenance.sensors["b"][0] == 1
