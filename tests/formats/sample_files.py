"""Writes small sample files of every kind for tests, and reads them back."""

import csv
import io
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import Joint, KinectVizError

SNAKE = [joint.name.lower() for joint in Joint]
CAMEL = [joint.name.title().replace("_", "") for joint in Joint]
SDK_ID = 72057594037928243
_LEFT_SIDE = {
    "SHOULDER": (-0.18, 0.47, 0.02),
    "ELBOW": (-0.25, 0.22, 0.04),
    "WRIST": (-0.27, 0.0, -0.03),
    "HAND": (-0.28, -0.07, -0.05),
    "HAND_TIP": (-0.28, -0.14, -0.06),
    "THUMB": (-0.24, -0.08, -0.08),
    "HIP": (-0.08, -0.01, -0.03),
    "KNEE": (-0.11, -0.39, 0.01),
    "ANKLE": (-0.12, -0.76, 0.07),
    "FOOT": (-0.13, -0.82, -0.04),
}
_HEIGHTS = {"SPINE_BASE": 0, "SPINE_MID": 0.3, "SPINE_SHOULDER": 0.52, "NECK": 0.59, "HEAD": 0.73}


def walk(count=12, x=0.0):
    """(count, 25, 3) meters, in whole millimeters: someone who drifts sideways and lifts the right hand."""
    pose = np.zeros((25, 3))
    for name, height in _HEIGHTS.items():
        pose[Joint[name], 1] = height
    for name, (across, up, back) in _LEFT_SIDE.items():
        pose[Joint[f"{name}_LEFT"]], pose[Joint[f"{name}_RIGHT"]] = (across, up, back), (-across, up, back + 0.01)
    steps = np.arange(count)[:, None, None]
    motion = pose + np.array([x + 0.013, -0.211, 2.417]) + np.sin(steps / 40) * [0.25, 0.04, 0.11]
    motion[:, Joint.HAND_RIGHT, 1] += np.sin(steps[:, 0, 0] / 9) * 0.03
    return motion.round(3)


def cells(joints, scale=1):
    return [f"{value * scale:.6g}" for value in np.ravel(joints)]


def header(names=SNAKE, pattern="{}_{}"):
    return [pattern.format(name, axis) for name in names for axis in "xyz"]


def write_table(path, rows, delimiter=",", encoding="utf-8", newline="\n", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=newline, **dialect).writerows(rows)
    path.write_bytes(text.getvalue().encode(encoding))
    return path


def read_all(path, **options):
    with kinectviz.open(path, smoothing=False, **options) as source:
        return list(source)


def notes_of(path, **options):
    with kinectviz.open(path, **options) as source:
        return "\n".join(source.notes)


def positions_of(sets, body=0):
    return np.array([frames.bodies[body].positions for frames in sets])


def times_of(sets):
    return np.array([frames.time_ns - sets[0].time_ns for frames in sets]) / 1e9


def assert_refused(path, *phrases, **options):
    with pytest.raises(KinectVizError) as caught:
        read_all(path, **options)
    for phrase in phrases:
        assert phrase in str(caught.value)


def write_depth(path, value=1000, size=(8, 6)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.full(size[::-1], value, np.uint16)).save(path)


def write_color(path, value=100, size=(8, 6)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.full((*size[::-1], 3), value, np.uint8)).save(path)


def numbered_picture(number, size=(128, 64)):
    """Eight black or white bars that spell a number, over a moving ramp that gives B-frames something to do."""
    width, height = size
    image = np.empty((height, width, 3), np.uint8)
    image[:] = ((np.arange(width) + 2 * number) % 200)[:, None]
    image[: height // 2] = (255 * (number >> np.arange(width) * 8 // width & 1))[:, None]
    return image


def number_in(color):
    bars = color.rgb()[color.height // 4, color.width // 16 :: color.width // 8, 1]
    return sum(1 << place for place, level in enumerate(bars) if level > 128)


def write_video(target, numbers, codec="libx264", size=(128, 64), times_ms=None, container=None, options=None):
    options = options or ({"x264-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0"} if codec == "libx264" else {})
    with av.open(target if isinstance(target, io.IOBase) else str(target), "w", container) as output:
        stream = output.add_stream(codec, 30, options=options)
        stream.codec_context.width, stream.codec_context.height = size
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if times_ms is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        for place, number in enumerate(numbers):
            picture = av.VideoFrame.from_ndarray(numbered_picture(number, size), "rgb24")
            picture.pts = place if times_ms is None else times_ms[place]
            output.mux(stream.encode(picture))
        output.mux(stream.encode())
    return target


def warnings_in(caplog):
    return "\n".join(record.getMessage() for record in caplog.records if record.levelname == "WARNING")
