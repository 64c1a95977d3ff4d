import socket
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from pythonosc.osc_message_builder import build_msg

from kinectviz.render.gl.context import headless_context, release_headless
from kinectviz.render.gl.gpu import Gpu
from kinectviz.settings.files import GROUPS, gather
from kinectviz.show.commands import Commands
from kinectviz.show.show import Show
from kinectviz.viewer.launch import open_viewer, pipeline_for
from tests.outputs.osc.conftest import receiver  # noqa: F401 - a fixture
from tests.show.takes import write_take
from tests.sources.fakes import eventually

BARE = {"cloud": False, "grid": False, "skeleton": False, "legend": False, "size": "64x48"}


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def packet(path, *values):
    return build_msg(path if path.startswith("/") else f"/kinectviz/{path}", list(values)).dgram


def send_to(port, *packets):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for each in packets:
            sender.sendto(each, ("127.0.0.1", port))


class Stage:
    """A show without a window that takes OSC, and moves on whenever a test waits on it."""

    def __init__(self, loop, port):
        self.loop, self.port, self.show, self.connections = loop, port, loop.show, loop.connections
        self.settings, self.mixer = self.show.settings, self.show.mixer
        self.counts = self.connections.osc.current.inbox.counts

    def until(self, condition):
        def step():
            self.loop.step()
            self.loop.refresh(None, at_once=True)
            return self.show.compositor.panes and condition()

        return eventually(step)

    def say(self, path, *values):
        """Returns how the message was counted."""
        return self.send(packet(path, *values))

    def send(self, data):
        before = self.counts.copy()
        send_to(self.port, data)
        return next(iter(self.until(lambda: self.counts - before)))

    def corner(self):
        return tuple(self.show.compositor.finishing.read()[0, 0].tolist())

    def run_for(self, seconds):
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() > end)


@pytest.fixture
def start_stage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    take = write_take(tmp_path / "a.mcap", numbers=range(10))
    with ExitStack() as parts:

        def start(text="", source=take, **flags):
            port, config = free_port(), Path("show.toml")
            config.write_text(text)
            values = BARE | {"size": (64, 48)} | gather(config, flags | {"window": False, "osc_in": port}, *GROUPS)
            stage = Stage(parts.enter_context(open_viewer(source, values, config)), port)
            stage.until(lambda: True)
            return stage

        yield start


class RunningShow:
    """A show that is drawn off screen whenever a test waits on it."""

    def __init__(self, show):
        self.show, self.settings, self.run = show, show.settings, Commands(show).run

    @property
    def frames(self):
        return self.show.source.frames

    def until(self, condition):
        def step():
            self.show.update(0.01)
            self.show.draw((64, 48))
            return self.frames is not None and condition()

        return eventually(step)

    def draw(self):
        self.until(lambda: True)


@pytest.fixture
def start_show(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as parts:
        ctx = headless_context()
        parts.callback(release_headless, ctx)

        def start(sets, config=None, **values):
            show = parts.enter_context(closing(Show(pipeline_for(sets, values), values, config)))
            gpu = Gpu(ctx)
            parts.callback(gpu.release)
            show.attach(gpu)
            running = RunningShow(show)
            running.draw()
            return running

        yield start
