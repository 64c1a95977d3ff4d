"""Flags and API names are promises: the released ones stay, and the others are found where a user looks."""

import re

import pytest

import kinectviz
from kinectviz.cli.main import parse
from kinectviz.drivers.registry import SOURCE_NAMES
from tests.support import ROOT

READING = """config streams intrinsics depth-scale fps frame-size pixel-format color-matrix color-range columns
    wait seed smoothing no-smoothing smoothing-cutoff smoothing-beta max-players zone"""
DRAWING = """view size mirror camera orbit point-size coloring colormap near far dim brightness contrast
    saturation hue cloud no-cloud mesh lighting skeleton avatar grid legend remove-flying smooth-time smooth-surface
    fill-holes people-only remove-bleed clip-box effect particles param background flip-x flip-y corner-pin
    sensor-pose resolution gpu-path seconds"""
RELEASED = {
    "": f"{READING} {DRAWING} fullscreen screen panel vsync speed idle-take idle-after osc osc-dialect",
    "render": f"{READING} {DRAWING} output force frame start",
    "record": f"{READING} output force start seconds",
    "export": f"{READING} output force start seconds frame space body smooth",
    "info": f"{READING} json",
    "osc": f"{READING} osc osc-dialect loop seconds",
    "doctor": "seconds wait",
}


@pytest.fixture
def flags_shown(capsys):
    def show(command, flag):
        with pytest.raises(SystemExit, match="0"):
            parse([*command.split(), flag])
        rows = re.findall(r"(?m)^  (-\S+(?: \S+)*)", capsys.readouterr().out)
        return [name for row in rows for name in re.findall(r"(?:^|, )--([\w-]+)", row)]

    return show


@pytest.mark.parametrize("command", RELEASED)
def test_every_released_flag_is_still_there(command, flags_shown):
    assert set(RELEASED[command].split()) <= set(flags_shown(command, "--help"))


@pytest.mark.parametrize(("command", "main_flag"), [("", "effect"), ("render", "size"), ("osc", "osc")])
def test_help_begins_with_the_few_common_options(command, main_flag, flags_shown):
    common, every = flags_shown(command, "-h"), flags_shown(command, "--help")
    assert main_flag in common
    assert len(common) < 20 < len(every) == len(set(every))
    assert every[: len(common)] == common


def test_a_mistyped_command_is_named_unless_it_is_a_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(kinectviz.KinectVizError, match="`kinectviz record`"):
        parse(["recrod", "demo", "-o", "take.mcap"])
    (tmp_path / "renders").mkdir()
    for source in (*SOURCE_NAMES, "renders"):
        assert parse([source]).source == source


def test_every_name_of_the_api_loads_and_is_in_the_manual():
    manual = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("api.md", "tracking.md"))
    for name in kinectviz.__all__:
        assert callable(getattr(kinectviz, name))
        assert name in dir(kinectviz)
        assert re.search(rf"[`.]{name}\b", manual), name
