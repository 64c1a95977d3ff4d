"""The rows of opening, reading, tracking, recording and exporting sources from Python."""

import json
import os
import pickle
import re
import warnings
from functools import partial
from itertools import cycle
from unittest.mock import patch

import c3d
import numpy as np
from PIL import Image

import kinectviz
from benchmarks.everything.inputs import RATE
from benchmarks.everything.races import (
    Race,
    UnavailableError,
    against_an_attribute,
    against_messages,
    against_one_pass,
    against_reading,
    consume,
    property_rows,
)
from kinectviz.tracking.pose.files import is_fetched

JUMP = 17
"""The step between the sets that are asked for by number, so that no call helps the next."""
JPEG_QUALITY = 90
POSITION_COLUMNS = range(3, 78)
SETTLING_SETS = 90
"""The sets that come before anybody reaches for the demo's table."""


def open_and_close(path):
    kinectviz.open(path).close()


def read_all(path, **options):
    with kinectviz.open(path, **options) as source:
        consume(source)


def opening(path):
    return against_reading(partial(open_and_close, path), path)


def opening_table(name, inputs, **layout):
    """Returns the race of opening the motion as a text file of this name. `layout` is for `np.loadtxt`."""
    kinectviz.export(inputs.motion_take, path := inputs.new_path(name))
    lines = path.read_text(encoding="utf-8").splitlines()
    header = max(number for number, line in enumerate(lines, 1) if not re.match(r"-?\d", line))
    peer = partial(np.loadtxt, path, skiprows=header, **layout)
    return Race(partial(open_and_close, path), "np.loadtxt of the motion's numbers", peer)


def opening_c3d(inputs):
    def read_frames():
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            consume(c3d.Reader(file).read_frames())

    kinectviz.export(inputs.motion_take, path := inputs.new_path("joints.c3d"))
    return Race(partial(open_and_close, path), "c3d's loop over the frames", read_frames)


def opening_skeletons(writer, name, parse, inputs):
    """Returns the race of opening a file from the function called `writer` in benchmarks/formats.py, against
    `parse` of each line.
    """
    with patch.dict(os.environ):  # the tests' helpers, which it imports, hide the fetched pose model
        from benchmarks import formats

    getattr(formats, writer)(path := inputs.new_path(name), formats.walk(inputs.size.motion_seconds * RATE))
    return Race(
        partial(open_and_close, path),
        "Python parsing each line",
        lambda: consume(map(parse, path.read_bytes().splitlines())),
    )


def numbers_in(line):
    return list(map(float, line.split()))


def image_files(inputs, sets):
    """Writes each frame set's depth as a PNG and its color as a JPEG with Pillow, and returns the pairs of
    paths.
    """
    pairs = []
    for frames in sets:
        pairs.append((depth := inputs.new_path("depth.png"), color := depth.with_name("color.jpg")))
        Image.fromarray(frames.depth.millimeters).save(depth, compress_level=1)
        Image.fromarray(frames.color.rgb()).save(color, quality=JPEG_QUALITY)
    return pairs


def take_as_files(inputs):
    return image_files(inputs, inputs.sets)


def decode(path):
    with Image.open(path) as image:
        return np.asarray(image)


def looping(path, inputs):
    """Returns the race of a loop that takes the depth and the RGB color of each frame set in this source."""

    def ours():
        with kinectviz.open(path) as source:
            consume(frames.color and frames.color.rgb() for frames in source)

    files = [file for pair in inputs.shared(take_as_files) for file in pair]
    return Race(ours, "Pillow reading PNG and JPEG files", lambda: consume(map(decode, files)))


def looping_exported(name, inputs, **options):
    """Returns the race of a loop over the take's images, once they are exported under this name."""
    kinectviz.export(inputs.take, path := inputs.new_path(name), **options)
    return looping(path, inputs)


def open_take(inputs):
    return inputs.opened.enter_context(kinectviz.open(inputs.take))


def take_of(inputs):
    return inputs.shared(open_take)


def depth_by_number(take, inputs):
    source = inputs.opened.enter_context(kinectviz.open(getattr(inputs, take)))
    numbers = cycle(np.arange(len(source)) * JUMP % len(source))
    peer = partial(decode, inputs.shared(take_as_files)[0][0])
    return Race(lambda: source[next(numbers)].depth, "Pillow reading a PNG", peer)


def players_by_number(inputs):
    source = inputs.opened.enter_context(kinectviz.open(inputs.motion_take))
    numbers = cycle(np.random.default_rng(0).permutation(len(source)))
    return Race(lambda: source[next(numbers)].players, "a loop over one second", lambda: consume(source[:RATE]))


def finding(scene, inputs, **option):
    """Returns the race of a loop over a take of the demo's scene with this option, against the loop without it."""
    with kinectviz.open("demo", demo_scene=scene, streams="depth") as demo:
        path = inputs.record(demo[SETTLING_SETS - inputs.size.sets : SETTLING_SETS + inputs.size.sets])
    return Race(partial(read_all, path, **option), "the loop without that", partial(read_all, path))


def with_the_model(inputs, **option):
    """Returns the race of a loop over the take with an option that runs networks, against the loop without it."""
    if not is_fetched():
        raise UnavailableError("It needs `kinectviz model fetch`.")
    return Race(partial(read_all, inputs.take, **option), "the loop without that", partial(read_all, inputs.take))


def tracking(method, inputs):
    def track():
        consume(map(getattr(kinectviz.Tracker(), method), inputs.sets))

    return against_one_pass(track, *(body.positions for frames in inputs.sets for body in frames.bodies))


def recording(inputs, count=None, **options):
    """Returns the race of writing the first `count` frame sets, or all, to a new take."""
    sets = inputs.sets[:count]
    ours = partial(inputs.record, sets, **options)
    return Race(ours, "Pillow writing PNG and JPEG files", partial(image_files, inputs, sets))


def opening_demo(inputs):
    return Race(partial(open_and_close, "demo"), "opening a take", partial(open_and_close, inputs.take))


def clip(inputs):
    take = take_of(inputs)
    return Race(lambda: consume(take.clip(0, 1 / 3)), "a loop over that slice", lambda: consume(take[: RATE // 3]))


def marking(inputs):
    recorder = inputs.opened.enter_context(kinectviz.Recorder(inputs.new_path("take.mcap")))
    recorder.write(inputs.frames)
    return against_an_attribute(partial(recorder.mark, "now"))


def exporting(name, inputs, **options):
    """Returns the race of exporting one frame set to a file of this name. The commands' rows have every format."""
    ours = partial(kinectviz.export, inputs.frames, path := inputs.new_path(name), overwrite=True, **options)
    ours()
    return Race(ours, "writing the bytes", partial(inputs.new_path("bytes").write_bytes, path.read_bytes()))


def exporting_mesh(suffix, inputs):
    peer = inputs.geometry_calls[f"mesh to {suffix.upper()}, trimesh"]
    return Race(exporting(f"mesh.{suffix}", inputs, mesh=True).ours, "trimesh, given the mesh", peer)


ROWS = {
    "open, a take": lambda inputs: opening(inputs.take),
    "open, a take of motion": lambda inputs: opening(inputs.motion_take),
    "open, the demo": opening_demo,
    "open, .csv": partial(opening_table, "joints.csv", delimiter=",", usecols=POSITION_COLUMNS),
    "open, .trc": partial(opening_table, "joints.trc"),
    "open, .bvh": partial(opening_table, "joints.bvh"),
    "open, .c3d": opening_c3d,
    "open, .jsonl": partial(opening_skeletons, "json_lines", "bodies.jsonl", json.loads),
    "open, .skeleton": partial(opening_skeletons, "ntu", "ntu.skeleton", numbers_in),
    "Source.__iter__, a take": lambda inputs: looping(inputs.take, inputs),
    "Source.__iter__, a compact take": lambda inputs: looping(inputs.compact_take, inputs),
    "Source.__iter__, a take of motion": lambda inputs: against_messages(
        partial(read_all, inputs.motion_take), inputs.motion_take
    ),
    "Source.__iter__, an image folder": partial(looping_exported, "images"),
    "Source.__iter__, a ROS bag": partial(looping_exported, "bag.mcap", ros=True),
    "Source.__iter__, skeletons='model'": partial(with_the_model, skeletons="model"),
    "FrameSet.hands, in a loop": partial(with_the_model, fingers=True),
    "FrameSet.blobs, in a loop": partial(finding, "crowd", blobs=True),
    "FrameSet.touches, in a loop": partial(finding, "table", touches=True),
    "Source.__getitem__, depth": partial(depth_by_number, "take"),
    "Source.__getitem__, depth of a compact take": partial(depth_by_number, "compact_take"),
    "Source.__getitem__, players": players_by_number,
    "Source.__getitem__, a slice": lambda inputs: against_an_attribute(lambda: take_of(inputs)[2:10]),
    "Source.__len__": lambda inputs: against_an_attribute(partial(len, take_of(inputs))),
    "Source.clip": clip,
    "Source.close, with opening": lambda inputs: opening(inputs.compact_take),
    "Source, pickled": lambda inputs: against_an_attribute(lambda: pickle.loads(pickle.dumps(take_of(inputs)))),
    **property_rows("Source", "name streams simulated notes metadata markers", take_of),
    "Tracker.track": partial(tracking, "track"),
    "Tracker.follow": partial(tracking, "follow"),
    "Tracker.reset": lambda _: against_an_attribute(kinectviz.Tracker().reset),
    "Recorder.write": recording,
    "Recorder.write, compact": partial(recording, compact=True),
    "Recorder.close, with opening and one set": partial(recording, count=1),
    "Recorder.mark": marking,
    "export, a set to a PLY cloud": partial(exporting, "cloud.ply"),
    "export, a set to a PLY mesh": partial(exporting_mesh, "ply"),
    "export, a set to an OBJ mesh": partial(exporting_mesh, "obj"),
}
