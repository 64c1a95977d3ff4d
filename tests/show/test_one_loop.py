"""`render` runs the same loop as a show in real time, with commands, but with no clock and no connection."""

import socket
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz.show.loop import ShowLoop
from kinectviz.show.offline_render import RenderJob
from kinectviz.sources.opening import open_pipeline
from kinectviz.util.subprocesses import Subprocess
from tests.recording.takes import cli
from tests.show.conftest import BARE, free_port
from tests.show.takes import number_of, numbered_set, write_take

PLAIN = 'size = "64x48"\ncloud = false\ngrid = false\nskeleton = false\nlegend = false\n'
RED_AND_BLUE = '[scenes.red]\nbackground = "#ff0000"\n{}\n[scenes.blue]\nbackground = "#0000ff"\n'
SETS = 20


@pytest.fixture
def render(tmp_path, monkeypatch):
    """Returns a function that renders a take with a settings file, and returns each picture's corner color."""
    monkeypatch.chdir(tmp_path)
    take = write_take(tmp_path / "take.mcap", numbers=range(SETS))

    def corners(text=""):
        (tmp_path / "piece.toml").write_text(PLAIN + text, encoding="utf-8")
        assert cli("render", take, "--config", "piece.toml", "-o", "%02d.png", "--force") == 0
        return [tuple(np.asarray(Image.open(path))[0, 0].tolist()) for path in sorted(tmp_path.glob("*.png"))]

    return corners


@pytest.fixture
def before_each_picture(monkeypatch):
    """Returns a function that adds `act(commands, number of the frame set)` to the step that every loop shares."""
    shared = ShowLoop._before_picture

    def add(act):
        def step(loop):
            shared(loop)
            if (frames := loop.show.source.frames) is not None:
                act(loop.commands, number_of(frames))

        monkeypatch.setattr(ShowLoop, "_before_picture", step)

    return add


def test_a_command_before_a_picture_changes_that_picture_in_render_and_in_real_time(
    render, before_each_picture, start_stage
):
    before_each_picture(lambda commands, number: commands.run("set", "background", f"#{number:02x}0000"))
    assert render() == [(number, 0, 0) for number in range(SETS)]
    stage, seen = start_stage(), {}

    def has_seen_several():
        seen[number_of(stage.show.source.frames)] = stage.corner()
        return len(seen) > 3

    stage.until(has_seen_several)
    assert seen == {number: (number, 0, 0) for number in seen}


def test_a_fade_that_a_command_starts_in_render_goes_by_the_sources_time(render, before_each_picture):
    by_timer = render("fade = 0.3\n" + RED_AND_BLUE.format("hold = 0.19"))
    before_each_picture(lambda commands, number: number == 5 and commands.run("scene", "blue"))
    assert render("fade = 0.3\n" + RED_AND_BLUE.format("")) == by_timer
    assert len(set(by_timer)) == 10


def test_render_opens_no_connection_and_records_nothing_whatever_is_asked(
    tmp_path, monkeypatch, before_each_picture, caplog
):
    monkeypatch.chdir(tmp_path)
    take = write_take(tmp_path / "take.mcap", numbers=range(3))
    address = f"127.0.0.1:{free_port()}"
    live = {
        "osc": address,
        "osc_in": address,
        "send": (f"udp://{address}",),
        "midi_in": "all",
        "audio": "default",
        "record": True,
        "kiosk": True,
        "idle_take": "gone.mcap",
    }

    def ask(commands, number):
        commands.run("set", "osc_in", address if number % 2 else None)
        commands.run("send-osc", address)
        commands.run("record")

    before_each_picture(ask)
    monkeypatch.setattr(socket, "socket", lambda *_, **__: pytest.fail("A socket was opened."))
    monkeypatch.setattr(Subprocess, "__init__", lambda *_, **__: pytest.fail("A process was started."))
    with open_pipeline(take) as pipeline, closing(RenderJob(pipeline, BARE | live, alpha=False)) as job:
        assert len(list(job.pictures(0, None, None))) == 3
    assert [path.name for path in tmp_path.iterdir()] == ["take.mcap"]
    assert caplog.messages == [
        f"The command {name} has no effect while rendering to a file." for name in ("send-osc", "record")
    ]


def test_a_fade_is_over_when_its_eased_share_rounds_up_to_one(tmp_path):
    (config := tmp_path / "piece.toml").write_text(
        PLAIN + 'fade = 0.3\n[scenes.a]\nhold = 0.4\nview = "depth"\n[scenes.b]\nbackground = "#0000ff"'
    )
    assert 0.7 - 0.4 < 0.3, "The fade must be a rounding error short of its end."
    with kinectviz.Renderer(config=config) as renderer:
        for number, seconds in enumerate((0, 0.4, 0.6)):
            renderer.draw(numbered_set(number), time=seconds)
        assert renderer._mixer.is_fading
        renderer.draw(numbered_set(3), time=0.7)
        assert not renderer._mixer.is_fading
        assert renderer.read()[0, 0].tolist() == [0, 0, 255]
