"""Whether anything grows, or wears. Linux only, as it reads /proc. `soak.py` does the same for a kiosk.

python -m benchmarks.endurance week [MINUTES]      a week on an accelerated clock; frames for MINUTES of each hour
python -m benchmarks.endurance viewer [MINUTES]    the real window, with effects, recording, resizes, seeks, reloads
"""

import contextlib
import math
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from unittest import mock

import numpy as np

import kinectviz
from kinectviz.drivers.device import Device
from kinectviz.model.clock import SECOND
from kinectviz.model.frames import BodyFrame, DepthFrame, Frame, Stream
from kinectviz.model.usual_calibration import usual_calibration
from kinectviz.render.effects.effect_file import effect_path
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.particles.schedule import TIME_PERIOD
from kinectviz.settings.files import GROUPS, gather
from kinectviz.show.loop import ShowLoop
from kinectviz.sources.opening import pipeline_of
from kinectviz.sources.reader import Reader
from kinectviz.sources.sink import Sink
from kinectviz.util.heap import share_one_heap
from kinectviz.viewer.launch import open_viewer
from kinectviz.viewer.viewer import Viewer
from tests.gauges import allocated_mb, gl_objects, resources

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = str(ROOT / "recordings/demo.mcap")
MINUTE, HOUR = 60 * 30, 3600 * 30
DRAWN = range(240, 300)
"""The sets of each hour that are also drawn."""

DIAL = """
uniform float glow = 0.0;  // [0, 1] off, so that the dial can be read
vec4 paint(vec2 uv) { return uv.y > 0.9 ? vec4(0.25 + 0.25 * vec3(sin(time), cos(time), 0.0), 1.0) : vec4(0.0); }
"""
WEEK = f"""
window = false
size = "64x48"
audio = "{ROOT / "examples/pulse.ogg"}"
effect = ["sparks", "echo", "dial.glsl"]
particles = 2000
cloud = false
grid = false
legend = false
skeleton = false
background = "#000000"
follow.point-size = {{ from = "level", smooth = 0.1 }}
"""


def readings(gpu: Gpu) -> str:
    now = resources(os.getpid())
    return (
        f"{now['MB']:.1f} MB resident, {allocated_mb():.1f} MB allocated, {now['threads']} threads, "
        f"{now['handles']} handles, {gl_objects(gpu)} GL objects"
    )


class Treadmill(Device, Sink):
    """Each hour has a minute of the demo's people, and then an empty room.

    One frame in a thousand is lost, and the sensor's clock restarts every day.
    """

    def __init__(self) -> None:
        super().__init__("treadmill")
        with kinectviz.open("demo", streams="bodies") as people:
            self._bodies = [frames.parts[Stream.BODIES] for frames in people.clip(0, 60)]
        self._nobody, self._depth = replace(self._bodies[0], bodies=()), np.full((6, 8), 4000, np.uint16)
        self.streams, self.calibration = frozenset({Stream.DEPTH, Stream.BODIES}), usual_calibration((8, 6))
        self.number, self.sets, self.events, self.distance = 0, 0, Counter[str](), 0.0

    def now_ns(self) -> int:
        return self.number * SECOND // 30

    def now(self) -> float:
        return self.number / 30

    def poll(self) -> list[Frame]:
        of_hour, arrival_ns = self.number % HOUR, self.now_ns()
        if of_hour % 1000 == 500:
            return []
        time_ns, seen = (
            arrival_ns % (24 * 3600 * SECOND),
            self._bodies[of_hour] if of_hour < MINUTE else self._nobody,
        )
        return [
            DepthFrame(time_ns, arrival_ns, self._depth),
            BodyFrame(time_ns, arrival_ns, seen.bodies, seen.floor),
        ]

    def on_set(self, frames: kinectviz.FrameSet) -> None:
        self.sets += 1
        for player in frames.players:
            self.distance += float(np.linalg.norm(player.velocities[kinectviz.Joint.HAND_RIGHT])) / 30
        for event in frames.events:
            self.events[str(event.kind)] += 1


def one_hour(device: Treadmill, loop: ShowLoop, hour: int, minutes: float) -> tuple[float, float]:
    """Returns the effects' mean light, and the worst error of the time that their shaders saw, in seconds."""
    reader, finishing, lights, errors = loop.show.pipeline.feed, loop.show.compositor.finishing, [], []
    device.events, device.distance = Counter(), 0.0
    for of_hour in range(round(minutes * MINUTE)):
        device.number = hour * HOUR + of_hour
        reader._poll()
        if of_hour in DRAWN:
            loop.step()
            loop.refresh(None, at_once=True)
            picture = finishing.read() / 255
            due = (device.number - DRAWN.start) / 30 % TIME_PERIOD
            errors.append(abs(math.remainder(math.atan2(*picture[0, 0, :2] - 0.25) - due, math.tau)))
            lights.append(picture[8:].mean())
    return float(np.mean(lights)), max(errors)


def week(minutes: float) -> None:
    """The reader is turned by hand, on this thread. Every hour is the same, so every hour should give the same."""
    device = Treadmill()
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mock.patch("time.perf_counter_ns", device.now_ns),
        mock.patch("time.perf_counter", device.now),
        mock.patch.object(Reader, "start"),
        mock.patch("kinectviz.viewer.launch.pipeline_for", return_value=pipeline_of(device)),
    ):
        Path("dial.glsl").write_text(DIAL, encoding="utf-8")
        (config := Path("week.toml")).write_text(WEEK, encoding="utf-8")
        with open_viewer("treadmill", gather(config, {}, *GROUPS), config) as loop:
            loop.show.pipeline.attach(device)
            gpu, hours = loop.show.compositor.gpu, []
            for hour in range(7 * 24 + 1):
                light, error = one_hour(device, loop, hour, minutes)
                if loop.is_over:  # Ctrl-C
                    return
                hours.append((device.events.total(), device.distance, light, error))
                if hour % 12 == 0:
                    print(
                        f"hour {hour}: {readings(gpu)}; {device.events.total()} events, right hands went "
                        f"{device.distance:.4f} m, light {light:.4f}; {time.process_time():.0f} s of CPU",
                        flush=True,
                    )
            pictures, span = len(hours) * len(DRAWN), loop.show.source.seconds / 3600
            print(f"{device.sets} sets and {pictures} pictures over {span:.1f} hours")
            names = "events", "meters of the right hands", "light", "seconds of error in the shaders' time"
            for name, each in zip(names, zip(*hours, strict=True), strict=True):
                print(f"{name}, in any hour: {min(each):.6g} to {max(each):.6g}")


def one_round(viewer: Viewer, effect: Path) -> None:
    """About a minute, which ends in the state that it began in."""
    show, sizes = viewer.show, cycle([(900, 600), (1100, 500), (1280, 720)])

    def run(seconds: float) -> None:
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            viewer.step()

    for source in (SAMPLE, "demo"):
        show.sources.open(source)
        while show.opening:
            viewer.step()
        show.recorder.toggle()
        for step, name in enumerate([effect, "smoke", "ribbons", "swarm", "dissolve", effect]):
            show.settings.update({"effect": str(name), "view": ("split", "color", "cloud")[step % 3]})
            viewer.window._native.set_size(*next(sizes))
            run(2.4)
            effect.write_text(effect.read_text(encoding="utf-8") + "\n", encoding="utf-8")
            if show.source.transport.can_seek:
                show.source.transport.seek(step * 37 % 150)
            run(2.3)
        if show.recording:  # that of a file ends by itself
            show.recorder.toggle()
        while show.recording:
            viewer.step()
        shutil.rmtree("recordings")


def viewer(minutes: float) -> None:
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), open_viewer("demo", {}) as running:
        effect = Path(shutil.copy(effect_path("sparks"), "mine.glsl"))
        while time.perf_counter() - began < minutes * 60 and not running.window.is_closing:
            one_round(running, effect)
            print(f"minute {(time.perf_counter() - began) / 60:.0f}: {readings(running.gpu)}", flush=True)


if __name__ == "__main__":
    share_one_heap()  # as the command does
    measure, usual = {"week": (week, 60), "viewer": (viewer, 20)}[sys.argv[1]]
    measure(float(sys.argv[2]) if len(sys.argv) > 2 else usual)
