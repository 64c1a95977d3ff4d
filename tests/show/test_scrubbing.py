"""After a seek, fades, countdowns, cooldowns and scenes that wait for blobs are as in `render`."""

from pathlib import Path

import numpy as np
import pytest

import kinectviz
from tests.recording.takes import cli
from tests.show.takes import write_take
from tests.show.test_timeline import HEAD, pictures_in, scrub, starts

pytestmark = pytest.mark.gl

QUICK_SCENES = f"""{HEAD}fade = 0.5
[scenes.red]
background = "#ff0000"
[scenes.green]
on = "after 0.2"
background = "#00ff00"
[scenes.blue]
on = "after 0.5"
background = "#0000ff"
[scenes.white]
on = "after 0.7"
background = "#ffffff"
"""


def test_a_fade_that_began_during_other_fades_is_as_in_render(start_stage):
    take = write_take(Path("long.mcap"), numbers=range(40))
    Path("quick.toml").write_text(QUICK_SCENES)
    assert cli("render", take, "--config", "quick.toml", "-o", "%02d.png") == 0
    rendered, stage = pictures_in(Path()), start_stage(QUICK_SCENES, source=take)
    for number in (25, 18, 10, 30):
        scrub(stage, number)
        assert np.array_equal(stage.show.compositor.finishing.read(), rendered[number]), number


@pytest.mark.parametrize(
    ("timing", "counted"),
    [("on = 'after 0.1'\ncountdown = 0.5", (0, 1)), ("on = 'every 0.2'\ncooldown = 5", (1, 1))],
    ids=["countdown", "cooldown"],
)
def test_a_countdown_or_a_cooldown_goes_on_from_where_a_seek_lands(start_stage, timing, counted):
    stage = start_stage(
        f"[triggers.t]\ncount = 'n'\n{timing}", source=write_take(Path("b.mcap"), numbers=range(30))
    )
    counters, transport = stage.mixer.cue_sheet.board.counters, stage.show.source.transport
    scrub(stage, 9)
    at_first = counters["n"]
    transport.loop = transport.paused = False
    stage.until(lambda: stage.show.source.frames.index == 29)
    assert (at_first, counters["n"]) == counted


def test_a_scene_that_waits_for_blobs_is_found_once_they_are_turned_on(start_stage):
    with kinectviz.open("demo", streams=["depth"]) as source, kinectviz.Recorder("depth.mcap") as recorder:
        for frames in source.clip(0, 0.5):
            recorder.write(frames)
    stage = start_stage("[scenes.empty]\non = 'people 0'\n[scenes.visit]\non = 'people 1+'", source="depth.mcap")
    assert [name for name, _ in starts(stage)] == ["empty"]
    stage.loop.commands.run("set", "blobs", True)
    for number, scene in ((14, "visit"), (2, "empty")):
        scrub(stage, number)
        assert stage.mixer.scenes.current == scene
