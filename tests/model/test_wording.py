"""Messages name arguments in Python, flags on the command line and keys in a settings file."""

import ast
import logging
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import KinectVizError
from kinectviz.cli.main import main
from kinectviz.model.wording import Interface, speaking_to, worded
from kinectviz.settings.declared import SettingsGroup, setting
from kinectviz.settings.groups import GROUPS
from kinectviz.settings.kinds import Number
from tests.support import ROOT

TAKE = ROOT / "recordings" / "demo.mcap"


@pytest.fixture(autouse=True)
def python_wording():
    for group in GROUPS:
        group.declarations()  # as any use of a group does, this loads the options of the drivers
    with speaking_to(Interface.PYTHON):
        yield


def refusal(call, *arguments, **options):
    with pytest.raises(KinectVizError) as caught:
        call(*arguments, **options)
    return str(caught.value)


def depth_folder(folder):
    folder.mkdir()
    for number in range(2):
        Image.fromarray(np.full((48, 64), 1500, np.uint16)).save(folder / f"{number}.png")
    return folder


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        ("--max-players must be a whole number.", "max_players must be a whole number."),
        ("--mirrored must be true or false.", "mirrored must be true or false."),
        ("--no-mirrored has no effect.", "mirrored=False has no effect."),
        ("--start 999 is past the end.", "start=999 is past the end."),
        (
            "Choose another name, or add --force to replace it.",
            "Choose another name, or add `overwrite=True` to replace it.",
        ),
        ("30 fps is assumed (--fps).", "30 fps is assumed (`fps=`)."),
        ("If it is slow motion, give --fps 239.76.", "If it is slow motion, give `fps=239.76`."),
        ("Add --skeletons model to estimate them.", "Add `skeletons='model'` to estimate them."),
        ("Use --streams depth,color.", "Use `streams='depth,color'`."),
        ("Use --columns 'axes=x z -y'.", "Use `columns='axes=x z -y'`."),
        ("Use --columns time=none, or --fps.", "Use `columns='time=none'`, or `fps=`."),
        ("Give it, as in --frame-size 1920x1080.", "Give it, as in `frame_size='1920x1080'`."),
        ("To wait longer, use --wait SECONDS.", "To wait longer, use `wait=SECONDS`."),
        ("Check --frame-size and --pixel-format.", "Check `frame_size=` and `pixel_format=`."),
        ("--near (5 m) must be less than --far (4 m).", "near (5 m) must be less than `far=` (4 m)."),
        ("Its times, which --columns changes.", "Its times, which `columns=` changes."),
        ("/data/a.csv: --layout is for others.", "/data/a.csv: `layout=` is for others."),
        (
            "It's the joints' rate; give --fps, as the others' is.",
            "It's the joints' rate; give `fps=`, as the others' is.",
        ),
    ],
)
def test_flags_become_arguments(written, in_python):
    assert worded(written) == in_python
    assert worded(in_python) == in_python
    assert worded(written, Interface.COMMAND_LINE) == written


@pytest.mark.parametrize(
    "message",
    [
        "Run `kinectviz record --fps 30`.",
        "Without --no-deps, pip would downgrade it.",
        "There is no column '--fps' or \"a --near 1\".",
        "take--fps.mcap, --fps.mcap and /takes/--fps are damaged.",
        "/takes/my first --mesh try.png and /takes/the --near one/0.png are damaged.",
        "/takes/slow --fps 30 does not exist.",
        "C:\\takes\\my slow --fps 30.png is damaged.",
    ],
)
def test_commands_quotations_and_file_names_stay(message):
    assert worded(message) == message


def test_no_message_of_the_library_keeps_a_flag_that_python_has_an_argument_for():
    names = {name for group in GROUPS for name in group.declarations()} | {"start", "seconds", "force", "body"}
    flag = re.compile(rf"--(no-)?({'|'.join(names).replace('_', '-')})(?![\w-])")
    texts = [
        node.value
        for path in (ROOT / "kinectviz").rglob("*.py")
        if path.parent.name != "cli" and path.name != "wording.py" and "--" in (code := path.read_text("utf-8"))
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and flag.search(node.value)
    ]
    assert len(texts) > 100
    assert [text for text in texts if flag.search(re.sub("`[^`]*`", "", worded(text)))] == []


def test_errors_name_the_argument_that_was_given(tmp_path):
    assert refusal(kinectviz.Tracker, max_players=99).startswith("max_players must be a whole number from 1 to 6")
    assert refusal(kinectviz.open, "demo", depth_scale=0).startswith("depth_scale must be")
    assert refusal(kinectviz.Renderer, point_size=-1).startswith("point_size must be")
    assert refusal(kinectviz.view, "demo", idle_after=-1).startswith("idle_after must be")
    assert refusal(kinectviz.Motion.read, TAKE, body=77).startswith("body=77 is not in")
    with kinectviz.open(TAKE) as source:
        assert refusal(source.clip, start=999).startswith("start=999 is past the end")
    (tmp_path / "old.mcap").write_bytes(b"old")
    assert "overwrite=True" in refusal(kinectviz.Recorder, tmp_path / "old.mcap")


def test_a_plug_ins_own_option_is_reworded_too():
    class Options(SettingsGroup):
        laser_power: float = setting(1.0, Number(0, 1), "how bright")

    assert refusal(Options, laser_power=2).startswith("laser_power must be")


def test_a_remedy_works_as_it_is_worded(tmp_path):
    raw = tmp_path / "clip.nv12"
    raw.write_bytes(bytes(1920 * 1080 * 3 // 2))
    name, value = re.search(r"`(\w+)=(.*?)`", refusal(kinectviz.open, raw)).groups()
    with kinectviz.open(raw, **{name: ast.literal_eval(value)}) as source:
        assert source[0].color.width == 1920


@pytest.mark.parametrize("name", ["my take --fps 30 b.mcap", "--near 1 or --far 2", "a (--mesh) b/take.mcap"])
def test_a_path_of_the_users_is_never_reworded(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert name.partition("/")[0] in refusal(kinectviz.open, name)
    assert f"x{name.partition('/')[0]}" in refusal(kinectviz.open, TAKE, floor_from=f"x{name}")
    assert f"y{name.partition('/')[0]}" in refusal(kinectviz.Renderer, config=f"y{name}")


def test_a_recorders_path_is_never_reworded(tmp_path):
    (path := tmp_path / "the first --force try.mcap").write_bytes(b"old")
    message = refusal(kinectviz.Recorder, path)
    assert str(path) in message
    assert "overwrite=True" in message


def test_notes_and_warnings_name_arguments_and_a_recording_keeps_the_flags(tmp_path, caplog):
    caplog.set_level(logging.INFO, "kinectviz")
    with kinectviz.open(depth_folder(tmp_path / "depth")) as source:
        assert "(`intrinsics=`)" in " ".join(source.notes)
        assert "(--intrinsics)" in source[0].provenance.assumed["lens"]
    assert "(`intrinsics=`)" in caplog.text
    assert " --" not in caplog.text


def test_a_settings_file_is_told_its_key(tmp_path, capsys):
    (config := tmp_path / "show.toml").write_text("max-players = 99")
    assert refusal(kinectviz.open, "demo", config=config).startswith(f"{config}: max-players must be")
    assert main(["info", "demo", "--config", str(config)]) == 1
    assert f"{config}: max-players must be" in capsys.readouterr().err
    assert worded("Add --skeletons model, or --no-mirrored.", Interface.SETTINGS_FILE) == (
        'Add `skeletons = "model"`, or `mirrored = false`.'
    )


def test_the_command_line_is_told_its_flags_and_python_its_arguments_afterward(tmp_path, capsys):
    assert main(["export", str(TAKE), "-o", str(tmp_path / "joints.csv"), "--start", "999"]) == 1
    assert "error: --start 999 is past the end" in capsys.readouterr().err
    assert refusal(kinectviz.Tracker, max_players=99).startswith("max_players")


@pytest.mark.parametrize(("setup", "prefix"), [("pass", ""), ("logging.basicConfig()", "WARNING:kinectviz.any:")])
def test_a_plain_program_gets_arguments_and_each_warning_once(setup, prefix):
    code = f"""import logging, kinectviz; {setup}
log = logging.getLogger("kinectviz.any"); log.info("A note."); log.warning("100%% of %s: give --intrinsics.", "it")
kinectviz.Tracker(max_players=99)"""
    lines = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.splitlines()
    assert lines[0] == f"{prefix}100% of it: give `intrinsics=`."
    assert lines[1].startswith("Traceback")
    assert "KinectVizError: max_players must be" in lines[-1]
