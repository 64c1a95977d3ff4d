"""Records a full Kinect v2 stream in real time through the reader. The target: no drop, under 0.9 GB a minute.

A compact take's target is 0.3 GB a minute, with color at 35 dB. Its color is made hard to predict: it pans,
has fresh noise in every frame, and cuts to another scene twice a second.

Depth, infrared and 1080p luma are real frames from the shared data; the chroma is another real picture's.
"""

import sys
import tempfile
import time
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parent.parent))

import kinectviz
from kinectviz.drivers.device import Device
from kinectviz.formats.mcap.image_codec import pack_words
from kinectviz.model.clock import NOMINAL_PERIOD_NS, now_ns
from kinectviz.model.frames import ColorFrame, Stream
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.recording.jobs import start_recording
from kinectviz.sources.opening import open_pipeline, pipeline_of
from tests.recording.takes import psnr
from tests.support import SHARED_DATA

CHESSBOARD = SHARED_DATA / "kinect2-chessboard"
CASES = {
    "BT.601 full": ("bt601", "full", False),
    "BT.601 limited": ("bt601", "limited", False),
    "BT.709 limited": ("bt709", "limited", False),
    "BT.601 full, with infrared": ("bt601", "full", True),
}


class Replayer(Device):
    """Hands out the same shots in turn, 30 a second."""

    def __init__(self, shots, count):
        super().__init__("benchmark")
        self.streams = frozenset(shots[0].parts)
        self.calibration = shots[0].calibration
        self._shots, self._count, self._sent, self._began_ns = shots, count, 0, now_ns()

    def poll(self):
        time_ns = self._sent * NOMINAL_PERIOD_NS
        if now_ns() < self._began_ns + time_ns:
            return []
        self._sent += 1
        self.ended = self._sent == self._count
        parts = self._shots[self._sent % len(self._shots)].parts.values()
        return [replace(frame, time_ns=time_ns, arrival_ns=now_ns()) for frame in parts]


def real_shot(name, bodies, matrix, color_range, with_infrared):
    depth, infrared, luma = (
        np.array(Image.open(CHESSBOARD / f"{name}_sync_{kind}.png")) for kind in ("depth", "ir", "color")
    )
    picture = Image.open(SHARED_DATA / "kinect2-registered-qhd" / "0000_color.jpg")
    chroma = np.array(picture.convert("YCbCr").resize((960, 1080)))[..., 1:].reshape(1080, 1920)
    yuy2 = np.stack([luma, chroma], axis=-1).reshape(1080, -1)
    if color_range == "limited":
        yuy2 = np.rint(yuy2 * (219 / 255) + 16).astype(np.uint8)
    color = ColorFrame(0, 0, 1920, 1080, PIXEL_FORMATS["yuy2"], (yuy2,), matrix, color_range)
    near = np.where((depth > 0) & (depth < 1000), 0, 255)
    frames = kinectviz.FrameSet.from_arrays(
        depth, bodies=bodies, body_index=near, infrared=infrared if with_infrared else None
    )
    return replace(frames, parts={**frames.parts, Stream.COLOR: color})


def restless(shots):
    random, made = np.random.default_rng(0), []
    for number in range(30):
        color = shots[number // 15].color
        noise = 1.5 * random.standard_normal(color.planes[0].shape, np.float32)
        yuy2 = np.rint(np.roll(color.planes[0], 12 * number, axis=1) + noise).clip(0, 255).astype(np.uint8)
        shot = shots[number % 2]
        made.append(replace(shot, parts={**shot.parts, Stream.COLOR: replace(color, planes=(yuy2,))}))
    return made


def color_of(take, shots):
    """The worst and the mean of a sample of frames, and the time to reach one out of order."""
    numbers = np.random.default_rng(0).permutation(len(take.stamps[Stream.COLOR]))[:20].tolist()
    began = time.process_time()
    frames = [take.load(Stream.COLOR, number) for number in numbers]
    seek = (time.process_time() - began) / len(frames)
    originals = (shots[(each.time_ns // NOMINAL_PERIOD_NS + 1) % len(shots)].color for each in frames)
    decibels = [psnr(each.rgb(), original.rgb()) for each, original in zip(frames, originals, strict=True)]
    return f"color {np.mean(decibels):.1f} dB, at worst {min(decibels):.1f}, seek {seek * 1000:.0f} ms"


def record(shots, seconds, compact=False):
    with tempfile.TemporaryDirectory() as folder:
        began, worked = time.perf_counter(), time.process_time()
        with pipeline_of(Replayer(shots, round(30 * seconds))) as pipeline:
            job = start_recording(pipeline, Path(folder, "take.mcap"), compact=compact)
            pipeline.run(None)
        recording = job.writer
        elapsed, worked = time.perf_counter() - began, time.process_time() - worked
        with open_pipeline(recording.path) as take:
            stored = sum(map(len, take.stored().stamps.values()))
            color = color_of(take.origin, shots)
    return (
        f"{stored} frames stored in {elapsed:.1f} s, {sum(recording.dropped.values())} dropped, "
        f"{recording.bytes_written / 1e9 * 60 / seconds:.2f} GB a minute, {worked / elapsed:.2f} cores, {color}"
    )


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    seconds = parser.parse_args().seconds
    bodies = np.random.default_rng(0).normal((0, 0, 3), 0.3, (2, 25, 3))
    for label, case in CASES.items():
        shots = [real_shot(name, bodies, *case) for name in ("0025", "0050")]
        print(f"{label}: {record(shots, seconds)}")
        if not case[-1]:
            print(f"{label}, compact: {record(restless(shots), seconds, compact=True)}")
    depths = [shot.depth.millimeters for shot in shots]
    print("depth shrinks", " and ".join(f"{each.nbytes / len(pack_words(each)):.2f}" for each in depths), "times")


if __name__ == "__main__":
    main()
