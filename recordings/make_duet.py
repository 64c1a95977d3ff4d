"""Makes the sample take duet.mcap, in which the demo's two people move through a loop without a seam.

    python recordings/make_duet.py

Takes keep depth exactly, and a sensor's noise would fill 5 MB in a second. So this one has no noise, a slightly
smaller depth image, and a room whose depth is rounded.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from math import pi, sin
from pathlib import Path
from unittest.mock import patch

import numpy as np
import zstandard
from PIL import Image

from kinectviz import FrameSet, Recorder
from kinectviz.drivers.builtin import DemoOptions
from kinectviz.drivers.demo.figures import figure_of
from kinectviz.drivers.demo.meshes import Mesh
from kinectviz.drivers.demo.mounting import CALIBRATION, Mounting
from kinectviz.drivers.demo.moves import Arm, Move, circles, clap, ease, gather_and_throw, mixed, wave
from kinectviz.drivers.demo.performance import FIRST_ID, GUEST, HOST, SCALES, Person
from kinectviz.drivers.demo.posing import Place, pose_at
from kinectviz.drivers.demo.raster import EMPTY, millimeters_of, rasterize
from kinectviz.drivers.demo.scenes import Scene
from kinectviz.drivers.demo.shot import RATE, Shot
from kinectviz.formats.mcap.h264 import KEY_INTERVAL
from kinectviz.model.arrays import U8Array, U16Array
from kinectviz.model.calibration import Calibration
from kinectviz.model.frames import BACKGROUND, HandFrame, Stream
from kinectviz.model.provenance import Provenance
from kinectviz.tracking.fingers.shapes import HandFollower

PATH = Path(__file__).parent / "duet.mcap"
STEP_SECONDS = 3.0
LOOP_SECONDS = 2 * STEP_SECONDS
BLEND_SECONDS = 0.8
HEAD_START = 0.9
"""The seconds that the first moves have already run in the first frame."""
SWAY_SECONDS = 1.5
"""How far the clock of the people's idle sway swings each way. It swings so that it ends where it began."""
DEPTH_SIZE = (400, 331)
CROPPED_ROWS = 20
"""The rows that are left off the top and the bottom of the depth image, where the color camera sees nothing."""
COLOR_SIZE = (1280, 720)
ROOM_STEP_MILLIMETERS = 12
PEOPLE_STEP_MILLIMETERS = 3
NOTHING = 2**16 - 1
MOUNTING = Mounting()
ZSTANDARD_LEVEL = 19
X264_TUNING = f"keyint={KEY_INTERVAL}:ref=2:cabac=1:8x8dct=1:deblock=0,0:subme=8:me=umh:partitions=all:trellis=2"
X264_RATE_FACTOR = 27


def pinched_circles(time: float) -> tuple[Arm, Arm]:
    """Returns the poses (leading arm, other arm) at a time, for pinching and drawing a circle."""
    leading, other = circles(time)
    return leading._replace(pinch=ease(time, 0.7, 1.0) - ease(time, 2.6, 2.9)), other


ROUTINES: dict[int, tuple[Move, Move]] = {HOST: (gather_and_throw, clap), GUEST: (wave, pinched_circles)}
PLACES = {HOST: Place(0.62, 2.55, 0.15), GUEST: Place(-0.75, 2.65, -0.2)}


class Duet(Scene):
    """The living room, with two people who each repeat two moves."""

    def performers(self, time: float) -> list[Person]:
        return [performer(role, time) for role in ROUTINES]


def performer(role: int, time: float) -> Person:
    """Returns one of the two people at a time in seconds."""
    step, since = divmod((time + HEAD_START) % LOOP_SECONDS, STEP_SECONDS)
    before, now = ROUTINES[role][int(step) - 1](since + STEP_SECONDS), ROUTINES[role][int(step)](since)
    leading, other = (mixed(old, new, ease(since, 0, BLEND_SECONDS)) for old, new in zip(before, now, strict=True))
    arms = (other, leading) if role == HOST else (leading, other)
    sway_time = role + SWAY_SECONDS * (1 + sin(2 * pi * time / LOOP_SECONDS))
    return Person(role, FIRST_ID + role, pose_at(sway_time, lambda _: PLACES[role], arms, SCALES[role]))


@cache
def calibration() -> Calibration:
    """Returns the demo's calibration, with the take's image sizes."""
    lens = CALIBRATION.depth.resized(*DEPTH_SIZE)
    cropped = replace(lens, height=lens.height - 2 * CROPPED_ROWS, cy=lens.cy - CROPPED_ROWS)
    return Calibration(cropped, CALIBRATION.color.resized(*COLOR_SIZE), CALIBRATION.color_from_depth)


def depth_of(mesh: Mesh, step: int) -> U16Array:
    """Returns the depth image of a mesh alone, rounded to `step` millimeters, with NOTHING around the mesh."""
    lens = calibration().depth
    drawn = rasterize(lens, MOUNTING.to_camera(mesh.points), np.ones((len(mesh.points), 1)), mesh.triangles)
    depth = np.full((lens.height, lens.width), NOTHING, np.uint16)
    rounded = np.rint(millimeters_of(drawn.pixels) / step) * step
    depth[drawn.region] = np.where(drawn.pixels == EMPTY, NOTHING, rounded)
    return depth


def depth_and_index(room: U16Array, people: list[Person]) -> tuple[U16Array, U8Array]:
    """Returns (the depth image, the body index image) of these people before the depth image `room`."""
    layers = np.array([room, *(depth_of(figure_of(person), PEOPLE_STEP_MILLIMETERS) for person in people)])
    indices = np.array([BACKGROUND, *(person.role for person in people)], np.uint8)
    depth = layers.min(axis=0)
    return depth * (depth != NOTHING), indices[layers.argmin(axis=0)]


@contextmanager
def slow_compression() -> Iterator[None]:
    """Makes a recorder compress far harder than a live one has time to. The take's format stays the same."""
    compressor = zstandard.ZstdCompressor
    with (
        patch("zstandard.ZstdCompressor", lambda level: compressor(level=ZSTANDARD_LEVEL)),
        patch.multiple("kinectviz.formats.mcap.h264", _TUNING=X264_TUNING, _RATE_FACTOR=X264_RATE_FACTOR),
    ):
        yield


def main() -> None:
    scene, follower = Duet(DemoOptions()), HandFollower()
    room = depth_of(MOUNTING.room, ROOM_STEP_MILLIMETERS)
    with slow_compression(), Recorder(PATH, overwrite=True, compact=True) as recorder:
        for number in range(round(LOOP_SECONDS * RATE)):
            shot = Shot(scene, number, MOUNTING)
            depth, index = depth_and_index(room, scene.performers(number / RATE))
            color = Image.fromarray(shot.frame(Stream.COLOR).rgb()).resize(COLOR_SIZE, Image.Resampling.BOX)
            frames = FrameSet.from_arrays(
                depth,
                np.asarray(color),
                bodies=shot.frame(Stream.BODIES).bodies,
                body_index=index,
                floor=MOUNTING.floor,
                time=number / RATE,
                index=number,
                calibration=calibration(),
            )
            hands = HandFrame(frames.time_ns, frames.time_ns, follower.follow(shot.hands(), frames.time_ns))
            parts = {**frames.parts, Stream.HANDS: hands}
            recorder.write(replace(frames, parts=parts, provenance=Provenance(simulated=True)))
    print(f"{PATH}: {PATH.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
