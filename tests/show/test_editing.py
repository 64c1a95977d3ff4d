"""The commands that edit a show's named tables, and undo and redo."""

from pathlib import Path

import pytest

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.config import SHOW_TABLES, Config, parse_tables
from kinectviz.settings.files import read_config
from kinectviz.settings.show_tables import table_of
from kinectviz.settings.triggers import ACTIONS, NEEDED_BY
from kinectviz.settings.trust import UntrustedError, set_trust
from kinectviz.show import history
from tests.support import ROOT

pytestmark = pytest.mark.gl

PIECE = """
fade = 0
[scenes.a]
background = "#0000ff"
on = "leave door"
[scenes.b]
background = "#ff0000"
on = ["enter door", "people 2+"]
hold = 500
then = "a"
[triggers.go]
on = "dwell button"
scene = "b"
[triggers.tally]
on = ["key x", "enter door"]
during = ["a", "b"]
count = "n"
[regions.button]
place = [0.9, 0.9]
size = 0.02
[zones.door]
x = [5, 6]
"""


def tables(stage):
    values = stage.show.piece_values()
    return {heading: [(name, table_of(each)) for name, each in values[heading].items()] for heading in SHOW_TABLES}


@pytest.mark.parametrize("name", ["mirror.toml", "gallery.toml"])
def test_a_table_that_is_written_out_reads_the_same(name):
    values = read_config(ROOT / "examples" / name)
    for heading in SHOW_TABLES:
        entries = values.get(heading, {})
        assert parse_tables(heading, {key: table_of(each) for key, each in entries.items()}) == entries


def test_a_trigger_with_every_key_is_written_as_it_was_given():
    table = {
        "on": ["people 0", "people 2-3", "people 5+", "after 1.5", "key f2"],
        "during": ["a", "b"],
        "scene": "a",
    }
    table |= {
        "countdown": 1,
        "cooldown": 2,
        "set": {"point-size": 2},
        "toggle": "flip-x",
        "reset": "n",
        "count": {"n": 2},
    }
    table |= {"sound": "a.wav", "osc": ["/a", 1], "osc-to": "127.0.0.1:9", "photo": "p", "clip": "c", "seconds": 2}
    table |= {"max-files": 3, "max-megabytes": 4, "when-full": "replace"}
    assert table.keys() >= {*ACTIONS, *NEEDED_BY}
    assert table_of(parse_tables("triggers", {"t": table})["t"]) == table


@pytest.mark.parametrize(
    "command",
    [
        ("add-scene", "c", {"dim": 0.5, "on": ("clap", "after 3"), "hold": 2, "then": "c"}),
        ("change-scene", "a", {"background": "#00ff00"}),
        ("change-scene", "b", {"hold": None}),
        ("rename-scene", "a", "first"),
        ("remove-scene", "a"),
        ("add-trigger", "shot", {"on": "wave", "photo": "photos"}),
        ("change-trigger", "go", {"cooldown": 9}),
        ("remove-trigger", "go"),
        ("add-zone", "Stage Left", {"x": (0, 1)}),
        ("change-zone", "door", {"z": (1, 2)}),
        ("rename-zone", "door", "gate"),
        ("remove-zone", "door"),
        ("change-region", "button", {"size": (0.1, 0.2)}),
        ("remove-region", "button"),
        ("set", "dim", 0.5),
        ("set", "background", "#00ff00"),
        ("set", "fade", None),
        ("set", "effect", "text"),
        ("scene", "b"),
    ],
    ids=lambda command: f"{command[0]} {command[1]}",
)
def test_each_change_is_one_step_that_undo_takes_back_and_redo_makes_again(start_stage, command):
    stage = start_stage(PIECE)
    show, run = stage.show, stage.loop.commands.run
    before = show.snapshot(), tables(stage), dict(show.stack.values)
    assert not show.history.has_unsaved_changes
    run(*command)
    after = show.snapshot(), tables(stage), dict(show.stack.values)
    assert after != before
    assert show.history.has_unsaved_changes == (command[0] != "scene")
    run("undo")
    assert (show.snapshot(), tables(stage), show.stack.values) == before
    assert (show.history.undo_name, show.history.has_unsaved_changes) == (None, False)
    run("redo")
    assert (show.snapshot(), tables(stage), show.stack.values) == after


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (("add-scene", "a", {}), "already"),
        (("add-scene", "a/b", {}), "needs a name of letters"),
        (("add-scene", "c", {"effect": "nope"}), "no effect 'nope'"),
        (("add-scene", "c", {"script": "a.py"}), "cannot set 'script'"),
        (("change-scene", "a", {"on": "enter dor"}), "Did you mean 'door'"),
        (("change-scene", "a", {"then": "b"}), "but not when"),
        (("rename-scene", "a", "back"), "other than 'back'"),
        (("change-trigger", "go", {"scene": None}), "does nothing"),
        (("change-zone", "door", {"x": (1, 1)}), "two different numbers"),
        (("remove-region", "buton"), "Did you mean 'button'"),
    ],
)
def test_a_bad_table_is_refused_as_in_a_file_and_changes_nothing(start_stage, command, said):
    stage = start_stage(PIECE)
    before = stage.show.snapshot()
    with pytest.raises(KinectVizError, match=said):
        stage.loop.commands.run(*command)
    assert (stage.show.snapshot(), stage.show.history.undo_name) == (before, None)


def test_references_follow_a_rename_and_go_with_a_removal(start_stage):
    stage = start_stage(PIECE)
    run, scenes, board = stage.loop.commands.run, stage.mixer.scenes, stage.mixer.cue_sheet.board
    run("rename-scene", "a", "calm")
    run("rename-zone", "door", "Gate")
    assert (list(scenes.table), scenes.current, scenes.table["b"].then) == (["calm", "b"], "calm", "calm")
    assert table_of(board.table["tally"]) == {"on": ["enter gate", "key x"], "during": ["calm", "b"], "count": "n"}
    run("remove-scene", "b")
    assert (list(board.table), stage.show.history.undo_name) == (["tally"], "remove the scene b")
    run("remove-scene", "calm")
    stage.until(lambda: stage.corner() == (0, 0, 255))
    assert (scenes.current, board.table) == (None, {})


def test_messages_and_triggers_make_no_steps_and_outlast_an_undo(start_stage):
    stage = start_stage("effect = 'text'\n[triggers.t]\non = 'key x'\ntoggle = 'mirror'")
    run = stage.loop.commands.run
    run("set-parameters", {"x": 0.25})
    stage.say("param/y", 0.75)
    stage.say("dim", 0.5)
    run("key", "x")
    stage.until(lambda: stage.settings.mirror)
    assert [step.name for step in stage.show.history.done] == ["change x"]
    run("undo")
    assert (stage.settings.param, stage.settings.dim, stage.settings.mirror) == ({"y": 0.75}, 0.5, True)


def test_a_drag_is_one_step_without_what_came_in_meanwhile(start_stage):
    stage = start_stage()
    run, steps = stage.loop.commands.run, stage.show.history
    steps.hold()
    for dim in (0.1, 0.2, 0.3):
        run("set", "dim", dim)
        stage.say("hue", dim * 100)
    steps.release()
    run("set", "dim", 0.4)
    run("undo")
    assert (stage.settings.dim, steps.undo_name) == (0.3, "change dim")
    run("undo")
    assert (stage.settings.is_given("dim"), stage.settings.hue) == (False, pytest.approx(30))


def test_the_history_is_bounded_and_still_knows_what_is_unsaved(start_stage, monkeypatch):
    monkeypatch.setattr(history, "MAX_STEPS", 3)
    stage = start_stage()
    for hue in range(1, 6):
        stage.loop.commands.run("set", "hue", hue)
    for _ in range(5):
        stage.loop.commands.run("undo")
    assert (stage.settings.hue, stage.show.history.has_unsaved_changes) == (2, True)


def test_markers_are_undone_in_the_take_and_need_no_saving(start_stage):
    stage = start_stage()
    show, run = stage.show, stage.loop.commands.run
    show.annotations().mark("here")
    assert (show.history.undo_name, show.history.has_unsaved_changes) == ("add a marker", False)
    run("undo")
    assert not show.pipeline.provenance.markers
    run("redo")
    assert [each.label for each in show.pipeline.provenance.markers] == ["here"]


def test_undo_does_not_bring_back_what_has_lost_its_trust(start_stage):
    path = Path("show.toml")
    Path("a.py").write_text("def on_frame(show, frames): pass")
    path.write_text(text := "script = 'a.py'")
    set_trust(path, Config.read(path).requests)
    stage = start_stage(text)
    stage.loop.commands.run("set", "script", None)
    set_trust(path, ())
    with pytest.raises(UntrustedError):
        stage.loop.commands.run("undo")
    assert stage.show.cues.script is None
