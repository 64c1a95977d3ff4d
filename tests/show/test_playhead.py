"""A piece looks the same in a running show as in `render`, wherever and however the playhead gets there."""

import os
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz.show.modulation import Modulation
from tests.recording.takes import cli
from tests.show.conftest import free_port
from tests.show.takes import number_of, numbered_set, write_take
from tests.sources.fakes import eventually
from tests.support import ROOT

PIECE = """
size = "64x48"
cloud = false
grid = false
skeleton = false
legend = false
fade = 0.5
[scenes.red]
background = "#ff0000"
hold = 0.3
[scenes.blue]
background = "#0000ff"
[scenes.visit]
on = "people 1+"
background = "#00ff00"
hold = 3
then = "last"
[scenes.last]
background = "#ffffff"
"""
SETS = 75
PLACES = (4, 17, 30, 52, 74)
"""In the first scene, in the fade to the second, in the second, in the fade to the third, and in the third."""


@pytest.fixture(scope="module")
def piece(tmp_path_factory):
    """Returns the take, in which someone enters at set 36, and `render`'s pictures of it."""
    folder = tmp_path_factory.mktemp("piece")
    take = write_take(folder / "take.mcap", lambda number: number >= 36, range(SETS))
    (folder / "piece.toml").write_text(PIECE, encoding="utf-8")
    assert cli("render", take, "--config", folder / "piece.toml", "-o", folder / "%02d.png") == 0
    pictures = [np.asarray(Image.open(path)) for path in sorted(folder.glob("*.png"))]
    assert len({tuple(pictures[number][0, 0]) for number in PLACES}) == len(PLACES)
    return take, pictures


def picture(stage):
    return stage.show.compositor.finishing.read()


def go_to(stage, number):
    source, before = stage.show.source, stage.show.source.frames
    stage.loop.commands.run("seek", number)
    stage.until(lambda: source.frames is not before and source.frames.index == number)
    stage.until(lambda: not source.scene_clock.is_catching_up)


@pytest.mark.parametrize("speed", [1, 4])
def test_a_show_that_plays_and_skips_sets_draws_what_render_draws(start_stage, piece, speed):
    take, rendered = piece
    stage = start_stage(PIECE, source=take)
    source, seen, order = stage.show.source, {}, []
    source.transport.speed = speed

    def has_played_through():
        source.scene_clock.restarts_next_lap = True  # as the timeline does, so that every lap is like the first
        if not source.scene_clock.is_catching_up:
            seen[source.frames.index] = picture(stage)
            order.append(source.frames.index)
        return len(seen) > 3 and order != sorted(order)

    source.transport.paused = True
    go_to(stage, 0)
    source.transport.paused = False
    stage.until(has_played_through)
    assert [number for number, each in seen.items() if not np.array_equal(each, rendered[number])] == []


@pytest.mark.parametrize(("drawn", "next_drawn"), [(4, 17), (4, 47), (20, 47), (30, 47)])
def test_a_fade_begins_as_in_render_after_a_stall(start_stage, piece, drawn, next_drawn):
    take, rendered = piece
    stage = start_stage(PIECE, source=take)
    transport = stage.show.source.transport
    transport.paused = True
    transport.loop_range = range(next_drawn + 1)
    go_to(stage, drawn)
    transport.loop = transport.paused = False
    assert stage.show.pipeline.feed.has_finished(60)
    stage.until(lambda: stage.show.source.frames.index == next_drawn)
    assert np.array_equal(picture(stage), rendered[next_drawn])


def test_a_scene_begins_at_its_set_even_if_the_sinks_have_not_had_that_set_yet(start_stage, piece, monkeypatch):
    stage = start_stage(PIECE, source=piece[0])
    source, feed, may_publish = stage.show.source, stage.show.pipeline.feed, threading.Event()
    source.transport.paused = True
    go_to(stage, 8)
    eventually(lambda: len(feed._queue) >= 2)
    monkeypatch.setattr(feed, "_publish", lambda _: may_publish.wait(60))
    try:
        for _ in range(2):
            source.transport.step(1)
        stage.until(lambda: source.frames.index == 10)
    finally:
        may_publish.set()
    assert stage.mixer.scenes.changed_at == pytest.approx(9 / 30)


def test_a_seek_shows_the_scene_and_the_fade_that_render_has_there(start_stage, piece):
    take, rendered = piece
    stage = start_stage(PIECE, source=take)
    stage.loop.commands.run("pause")
    for number in (*PLACES[::-1], 52, 53, 17):
        go_to(stage, number)
        assert np.array_equal(picture(stage), rendered[number]), number


def test_the_window_shows_what_render_has_at_the_playhead(display, piece):
    take, rendered = piece
    numbers = PLACES[::-1]
    command = [
        sys.executable,
        "-m",
        "tests.show.window_colors",
        take,
        take.with_name("piece.toml"),
        *map(str, numbers),
    ]
    env = os.environ | {"DISPLAY": display}
    printed = subprocess.run(
        command, cwd=ROOT, env=env, check=True, capture_output=True, text=True, timeout=60
    ).stdout
    assert printed.splitlines() == [" ".join(map(str, rendered[number][0, 0])) for number in numbers]


def test_a_pause_holds_scenes_and_fades_but_a_fade_by_hand_finishes(start_stage, piece):
    take, rendered = piece
    stage = start_stage(PIECE, source=take)
    stage.loop.commands.run("pause")
    for number in (4, 17):
        go_to(stage, number)
        stage.run_for(0.6)
        assert np.array_equal(picture(stage), rendered[number])
    stage.loop.commands.run("scene", "last")
    stage.until(lambda: stage.corner() == (255, 255, 255))
    go_to(stage, 4)
    assert stage.mixer.scenes.current == "last"


def test_a_hold_that_is_longer_than_a_looping_take_still_ends(start_stage):
    stage = start_stage("[scenes.a]\nhold = 1\n[scenes.b]", speed=4)
    stage.until(lambda: stage.mixer.scenes.current == "b")
    assert stage.show.source.seconds < 0.4 < 1 <= stage.show.source.scene_clock.seconds


def test_scenes_go_on_after_the_last_set_has_come(start_stage):
    stage = start_stage("[scenes.a]\nhold = 0.2\n[scenes.b]", source=numbered_set(0))
    assert stage.until(lambda: stage.mixer.scenes.current == "b")


def test_scenes_go_on_at_once_after_a_silence_that_the_stamps_do_not_show(start_stage):
    resume = threading.Event()

    def sets():
        yield numbered_set(0)
        resume.wait(30)
        yield from map(numbered_set, range(1, 7))
        threading.Event().wait(2)

    stage = start_stage("[scenes.a]", source=sets())
    clock = stage.show.source.scene_clock
    stage.until(lambda: clock.seconds > 1.5)
    resume.set()
    before = clock.seconds
    stage.until(lambda: number_of(stage.show.source.frames) == 6)
    assert clock.seconds > before + 4 / 30


def test_a_fade_finishes_over_the_idle_take_before_the_source_has_given_anything(start_stage, tmp_path):
    piece = 'fade = 0.1\n[scenes.a]\nbackground = "#ff0000"\n[scenes.b]\nbackground = "#0000ff"'
    stage = start_stage(
        piece,
        source=f"tcp://127.0.0.1:{free_port(socket.SOCK_STREAM)}",
        idle_take=str(tmp_path / "a.mcap"),
        idle_after=0.1,
    )
    stage.loop.commands.run("scene", "b")
    stage.until(lambda: stage.corner() == (0, 0, 255))
    assert stage.show.source.frames is None


def test_a_smoothed_rule_follows_sound_while_the_sources_time_stands_still():
    modulation, rules = Modulation(), {"dim": {"from": "level", "smooth": 0.1, "range": (0, 1)}}
    modulation.shares(rules, numbered_set(0), [0.0] * 10, 5.0, 0.0)
    assert modulation.shares(rules, numbered_set(0), [1.0] * 10, 5.0, 1.0)["dim"] == pytest.approx(1, abs=1e-3)


def test_a_show_that_records_keeps_the_first_sets_of_a_live_source(start_stage, tmp_path):
    stage = start_stage(source=[numbered_set(number) for number in range(10)], record=True)
    stage.until(lambda: number_of(stage.show.source.frames) == 9)
    stage.show.close()
    with kinectviz.open(next(tmp_path.glob("recordings/*.mcap"))) as take:
        assert [number_of(frames) for frames in take] == list(range(10))
