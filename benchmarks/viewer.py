"""The real window: start-up, frame rate, latency, smoothness and idle cost. Needs a display.

python benchmarks/viewer.py [start] [rate] [latency] [motion] [paused]
"""

import subprocess
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np
from frame import demo_sets, endless

import kinectviz
from kinectviz.drivers.device import Device
from kinectviz.model.clock import MILLISECOND, SECOND, now_ns
from kinectviz.model.frames import Frame, Stream
from kinectviz.settings.looks import OPENING_LOOK
from kinectviz.sources.opening import pipeline_of
from kinectviz.viewer.events import WindowEvent
from kinectviz.viewer.launch import open_viewer
from kinectviz.viewer.viewer import Viewer

SAMPLE = str(Path(__file__).parent.parent / "recordings/demo.mcap")
FIRST_PICTURE = str(Path(__file__).with_name("first_picture.py"))
HERTZ = 60
ARRIVALS_MS = {Stream.DEPTH: 0, Stream.COLOR: 8, Stream.BODIES: 12, Stream.BODY_INDEX: 12}


class Metronome(Device):
    """A device that repeats one demo frame with a Kinect v2's timing, at no cost.

    A frame arrives when it falls due.
    """

    def __init__(self) -> None:
        super().__init__("metronome")
        with kinectviz.open("demo") as source:
            frames = source[0]
        self.streams = frozenset(frames.parts)
        self.calibration = frames.calibration
        self._parts = frames.parts
        self._next = dict.fromkeys(frames.parts, 0)
        self._start_ns = now_ns()

    def poll(self) -> list[Frame]:
        frames = []
        for stream, part in self._parts.items():
            elapsed_ns = self._next[stream] * SECOND // 30
            if (due_ns := self._start_ns + elapsed_ns + ARRIVALS_MS[stream] * MILLISECOND) <= now_ns():
                frames.append(replace(part, time_ns=part.time_ns + elapsed_ns, arrival_ns=due_ns))
                self._next[stream] += 1
        return frames


def seconds_to_run(*arguments: str) -> float:
    """Returns the median time that Python takes to run with these arguments."""

    def once() -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - start

    return median(once() for _ in range(5))


def play(viewer: Viewer, seconds: float) -> None:
    """Steps the viewer for this long. Unlike `Viewer.run`, this leaves the window open."""
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        viewer.step()


def start() -> None:
    """Prints the time from the command to its first picture."""
    for label, arguments in (("the demo", []), ("the sample take", [SAMPLE])):
        print(f"command to first picture, {label}: {seconds_to_run(FIRST_PICTURE, *arguments):.2f} s")


@contextmanager
def viewer_on_metronome(settings: dict[str, object]) -> Iterator[Viewer]:
    with (
        mock.patch("kinectviz.viewer.launch.open_pipeline", return_value=pipeline_of(Metronome())),
        open_viewer("metronome", settings) as viewer,
    ):
        yield viewer


def rate_of(name: str, viewer: Viewer) -> None:
    """Prints this viewer's frame rate, its use of the CPU, and how often it reads input."""
    play(viewer, 4)
    polls = []
    poll = viewer.window.poll

    def timed_poll() -> list[WindowEvent]:
        polls.append(time.perf_counter())
        return poll()

    viewer.window.poll = timed_poll
    pictures = viewer.pictures
    cpu = time.process_time()
    play(viewer, 20)
    waits = np.diff(polls) * 1000
    depth = viewer.show.pipeline.feed.stats()[Stream.DEPTH]
    pictures = viewer.pictures - pictures
    cpu = time.process_time() - cpu
    print(
        f"{name}: {pictures / 20:.1f} fps, the source at {depth.rate:.1f}, on {cpu / 20:.2f} cores; "
        f"drawn at {1 / viewer.show.compositor._magnified:.0%} of the window's width; "
        f"input is read every {np.median(waits):.0f} ms, at worst {waits.max():.0f} ms"
    )


def rate() -> None:
    """Prints the frame rates of the demo and of a sensor that costs nothing."""
    with open_viewer("demo", {}) as viewer:
        rate_of("the demo at its defaults", viewer)
    for name, settings in (("in the opening look", {"look": OPENING_LOOK}), ("at its defaults", {})):
        with viewer_on_metronome(settings) as viewer:
            rate_of(f"a sensor that costs nothing, {name}", viewer)


def latency_with(settings: dict[str, object], is_coarsest: bool = False) -> np.ndarray:
    """Returns, for each set, the milliseconds from its depth and bodies being due until its picture was flipped."""
    delays = {}
    with viewer_on_metronome({"vsync": False, **settings}) as viewer:
        if is_coarsest:
            viewer.show.compositor._pace.pixels = lambda *_: 480 * 270
        play(viewer, 4)
        flip = viewer.window.flip

        def timed() -> None:
            flip()
            viewer.gpu.gl.finish()
            parts = (frames := viewer.show.shown.frames).parts
            ready_ns = max(parts[each].arrival_ns for each in (Stream.DEPTH, Stream.BODIES) if each in parts)
            delays.setdefault(frames.index, (now_ns() - ready_ns) / MILLISECOND)

        viewer.window.flip = timed
        play(viewer, 20)
    return np.array(list(delays.values()))


def latency() -> None:
    """Prints the latency of several views."""
    for name, delays in {
        "depth": latency_with({"view": "depth"}),
        "cloud": latency_with({}),
        "cloud, held at its coarsest": latency_with({}, is_coarsest=True),
        "cloud with sparks": latency_with({"effect": "sparks"}),
    }.items():
        print(
            f"set ready to picture finished, {name}: median {np.median(delays):.1f} ms, "
            f"99% within {np.quantile(delays, 0.99):.1f} ms, {len(delays)} of 600 sets drawn"
        )


def motion() -> None:
    """Prints how smoothly effects move. It is meant for a GPU.

    Xvfb has no refresh, so each flip waits for the next tick of a simulated display.
    """
    settings = {"effect": "sparks", "vsync": False, "size": (640, 360), "cloud": False, "skeleton": False}
    with open_viewer(endless(demo_sets()), settings) as viewer:
        play(viewer, 3)
        times, checksums = np.array(pictures_at(HERTZ, viewer, 10)).T
    steps = np.diff(times) * HERTZ / SECOND
    print(
        f"a {HERTZ} Hz display: {len(times) / 10:.1f} pictures a second, {np.mean(np.diff(checksums) != 0):.1%} "
        f"unlike the last; effects moved on by 0.5 to 1.5 refreshes in {np.mean(abs(steps - 1) < 0.5):.1%}"
    )


def pictures_at(hertz: int, viewer: Viewer, seconds: float) -> list[tuple[int, int]]:
    """Returns, for each flip on a display of this rate, the effects' time and a checksum of the picture."""
    shown = []
    flip = viewer.window.flip
    compositor = viewer.show.compositor

    def flip_and_wait() -> None:
        shown.append((compositor._time_ns, zlib.crc32(compositor.finishing.picture().texture.read())))
        flip()
        time.sleep(-time.perf_counter() % (1 / hertz))

    viewer.window.flip = flip_and_wait
    play(viewer, seconds)
    return shown


def paused() -> None:
    """Prints how much CPU a paused replay uses."""
    with open_viewer(SAMPLE, {"effect": "sparks"}) as viewer:
        play(viewer, 1)
        viewer.show.pipeline.transport.paused = True
        play(viewer, 1)
        before = time.process_time()
        play(viewer, 5)
        print(f"paused: {(time.process_time() - before) / 5:.1%} of a core")


if __name__ == "__main__":
    for measure in (start, rate, latency, motion, paused):
        if measure.__name__ in sys.argv or len(sys.argv) == 1:
            measure()
