import gc
import shutil
import threading
import tomllib
import weakref
from pathlib import Path

import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.settings.files import read_config
from kinectviz.show import source_loader
from kinectviz.sources import opening as source_opening
from kinectviz.sources.opening import pipeline_of
from kinectviz.util.progress import Progress
from kinectviz.viewer.keys import COMMAND_OF_KEY
from tests.show.takes import number_of, write_take
from tests.sources.fakes import CountingTake, ScriptedDevice, eventually, sensor_frames
from tests.support import ROOT


@pytest.fixture
def take(tmp_path):
    return write_take(tmp_path / "a.mcap", numbers=range(8))


class Absent(ScriptedDevice):
    def open(self):
        raise KinectVizError("it is not plugged in")


def test_a_sensor_that_fails_to_open_leaves_the_old_source_playing(start_show, take, monkeypatch, caplog):
    running, device = start_show(take), Absent([])
    monkeypatch.setattr(source_opening, "device_for", lambda *_: device)
    running.run("open", "kinect")
    running.until(lambda: running.show.opening is None)
    assert "it is not plugged in" in caplog.text
    assert (running.show.source.name, device.closed) == ("a.mcap", True)
    earlier = running.frames
    running.until(lambda: running.frames is not earlier)


def test_a_silent_sensor_says_why_while_it_opens_and_is_closed_when_called_off(start_show, take, monkeypatch):
    running, device = start_show(take), ScriptedDevice([], ends=False)
    monkeypatch.setattr(source_opening, "device_for", lambda *_: device)
    running.run("open", "kinect")
    running.until(lambda: running.show.opening.status == "Opening scripted: starting")
    running.run("cancel-open")
    eventually(lambda: device.closed)


def test_a_file_that_opens_after_it_was_called_off_is_closed(start_show, take, monkeypatch):
    running, late, may_finish = start_show(take), CountingTake(3), threading.Event()
    monkeypatch.setattr(source_loader, "open_pipeline", lambda *_: may_finish.wait() and pipeline_of(late))
    running.run("open", "long.mcap")
    running.run("cancel-open")
    may_finish.set()
    running.until(lambda: late.closed)
    assert running.show.source.name == "a.mcap"


def test_closed_sources_do_not_pile_up(start_show, take, request):
    running, opened = start_show(take), weakref.WeakSet()
    gc.disable()
    request.addfinalizer(gc.enable)
    for _ in range(5):
        running.run("open", str(take))
        running.until(lambda: running.show.opening is None)
        opened.add(running.show.pipeline)
    assert 1 <= len(opened) <= 2


def test_an_opening_shows_its_figures_beside_a_bar_that_is_still_running(monkeypatch):
    def scan(*_):
        with Progress("Old", 9), Progress("Scanning", 9):
            raise KinectVizError("done")

    monkeypatch.setattr("kinectviz.util.progress._QUIET_SECONDS", 0)
    monkeypatch.setattr(source_loader, "open_pipeline", scan)
    loader = source_loader.SourceLoader("a.mcap", None, None)
    loader.result.exception(30)
    assert loader.status.startswith("Scanning: 0%")


def test_infrared_reopens_the_same_sensor_and_choosing_it_again_does_not(start_show, monkeypatch):
    opened = []

    def device_for(name, options):
        streams = map(Stream, options.streams or ["depth"])
        device = ScriptedDevice([sensor_frames([0], streams=[Stream.DEPTH])], streams, ends=False)
        device.name, device.optional_streams = name, frozenset({Stream.INFRARED})
        opened.append(device)
        return device

    monkeypatch.setattr(source_opening, "device_for", device_for)
    monkeypatch.setattr(source_opening, "names_a_device", bool)
    running = start_show("other make")
    running.run("set", "view", "infrared")
    running.until(lambda: Stream.INFRARED in running.show.pipeline.streams)
    assert [(each.name, each.closed) for each in opened] == [("other make", True), ("other make", False)]
    running = start_show("kinect")
    running.run("open", "kinect")
    assert running.show.opening is None


def test_a_makers_recording_that_has_ended_can_be_opened_again(start_show, monkeypatch):
    def device_for(name, _):
        opened.append(device := ScriptedDevice([sensor_frames([0])]))
        device.name = name
        return device

    opened = []
    monkeypatch.setattr(source_opening, "device_for", device_for)
    running = start_show("openni:a.oni")
    running.until(lambda: running.show.pipeline.feed.is_over)
    running.run("open", "openni:a.oni")
    running.until(lambda: len(opened) == 2 and running.show.opening is None)


def test_going_round_the_effects_keeps_ones_own_and_every_tweak(start_show, take):
    shutil.copy(ROOT / "shaders/effects/sparks.glsl", "mine.glsl")
    running = start_show(take, effect="mine.glsl", param={"speed": 2}, particles=1000)
    seen = []
    for _ in range(2 * len(running.show.effects.names)):
        running.run(*COMMAND_OF_KEY["e"])
        seen.append((running.settings.effect, running.settings.param))
        if running.settings.effect == "smoke":
            running.run("set", "param", {"lifetime": 2})
    assert seen.count(("mine.glsl", {"speed": 2})) == seen.count(("sparks", {})) == 2
    assert [param for name, param in seen if name == "smoke"] == [{}, {"lifetime": 2}]


def test_an_effect_that_is_not_there_is_refused(start_show, take):
    running = start_show(take)
    with pytest.raises(KinectVizError, match=r"gone\.glsl"):
        running.run("open", "gone.glsl")
    running.draw()
    assert running.settings.effect is None
    assert "gone.glsl" not in running.show.effects.names


def test_the_demos_look_is_saved_but_not_carried_to_another_source(start_show, take):
    running = start_show("demo", streams="depth,bodies", particles=1000)
    running.run("save-settings")
    saved = read_config(Path("kinectviz.toml"))
    assert (saved["effect"], saved["dim"]) == ("sparks", 0.35)
    running.run("open", str(take))
    running.until(lambda: running.show.source.name == "a.mcap")
    assert (running.settings.effect, running.settings.dim) == (None, 0)
    running.run("load-settings", "kinectviz.toml")
    assert (running.settings.effect, running.settings.dim) == ("sparks", 0.35)


def test_views_follow_the_source_and_saving_keeps_what_the_user_wrote(start_show, take):
    config = Path("mine.toml")
    config.write_text("fps = 25  # for renders\nseed = 3\n")
    running = start_show("demo", config, effect="none", **read_config(config))
    running.run("set", "view", "infrared")
    running.until(lambda: running.frames.infrared is not None)
    running.run("save-settings")
    assert set(tomllib.loads(config.read_text())) == {"fps", "seed", "source", "effect", "view", "camera"}
    running.run("open", str(take))
    running.until(lambda: running.show.source.name == "a.mcap")
    with pytest.raises(KinectVizError, match="nothing for the color view"):
        running.run("set", "view", "color")
    running.run("save-settings")
    assert set(tomllib.loads(config.read_text())) == {"fps", "seed", "source", "effect", "camera"}
    assert "# for renders" in config.read_text()


def test_recording_a_file_keeps_the_stretch_played_and_filters_never_alter_it(start_show, take):
    running = start_show(take, clip_box="0,1,0,1,0,9")
    for number, command in enumerate(
        ("pause rewind", "step-forward", "record step-forward", *["step-forward"] * 2)
    ):
        before = running.frames
        for name in command.split():
            running.run(name)
        running.until(lambda before=before: running.frames is not before)
        assert running.frames.index == number
        running.until(lambda: running.show.pipeline.feed._queue)  # or else the next step would be a seek
    running.show.close()
    with kinectviz.open(next(Path("recordings").glob("*.mcap"))) as recorded:
        assert [number_of(frames) for frames in recorded] == [1, 2, 3, 4]


def test_nobody_is_in_view_only_where_the_take_has_nobody(start_show, tmp_path):
    running = start_show(write_take(tmp_path / "a.mcap", lambda number: number >= 2, range(4)))
    running.run("pause")
    for number, status in ((3, "1 person"), (0, "nobody in view"), (2, "1 person")):
        running.show.source.transport.seek(number)
        running.until(lambda number=number: running.frames.index == number)
        assert running.show.source.people_status == status


def test_a_file_is_held_at_its_start_until_that_is_taken(start_show, take):
    running = start_show(take)
    assert running.frames.index == 0
    running.run("open", str(write_take(take.with_name("b.mcap"))))
    running.until(lambda: running.show.source.name == "b.mcap")
    assert running.frames.index == 0
    running.until(lambda: running.frames.index > 0)


def test_an_unknown_command_suggests_one(start_show, take):
    with pytest.raises(KinectVizError, match="rewind"):
        start_show(take).run("rewnd")
