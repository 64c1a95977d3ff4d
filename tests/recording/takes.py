"""Small takes with known contents, and ways to compare them."""

import numpy as np

import kinectviz
from kinectviz import Body, FrameSet, HandState
from kinectviz.cli.main import main
from kinectviz.model.frames import BodyFrame, ColorFrame
from kinectviz.sources.opening import open_pipeline

SIZE = (24, 32)
REAL_SKELETONS = [
    "skeleton-csv-labanotation/Ges01_wavehand.csv",
    "skeleton-csv-labanotation/Ges06_chickenwing.csv",
    "skeleton-csv-semicolon/2019_04_09_15_27_42.csv",
    "skeleton-csv-semicolon/2019_04_16_16_43_29.csv",
    "skeleton-json-kinectron/recorded_skeleton.json",
    "skeleton-ntu-layout/arms.skeleton",
    "utd-clap",
    "utd-wave",
]


def picture(height, width, phase=0):
    rows, columns = np.mgrid[:height, :width]
    waves = [np.sin(columns / 9 + phase), np.cos(rows / 7 + phase), np.sin((rows + columns) / 13)]
    return (128 + 90 * np.stack(waves, axis=-1)).astype(np.uint8)


def make_set(number, time=None, size=SIZE, **changes):
    random = np.random.default_rng(number)
    body = Body(
        2**63 + 5,
        random.normal(size=(25, 3)),
        tracking=random.integers(0, 3, 25),
        orientations=random.normal(size=(25, 4)),
        left_hand=HandState.LASSO,
        right_hand_confident=False,
        index=3,
    )
    arrays = {
        "depth": random.integers(500, 4000, size) * (random.random(size) > 0.1),
        "color": picture(*size, number),
        "bodies": [body],
        "body_index": random.integers(0, 256, size),
        "infrared": random.integers(0, 65536, size),
        "floor": (0, 1, 0.1, 1 + number / 100),
    }
    return FrameSet.from_arrays(**arrays | changes, time=number / 30 if time is None else time)


def write_take(path, sets):
    with kinectviz.Recorder(path) as recorder:
        for frames in sets:
            recorder.write(frames)
    return path


def read_all(path, **options):
    with kinectviz.open(path, **options) as source:
        return list(source)


def count_sets(path):
    try:
        return len(read_all(path))
    except kinectviz.KinectVizError:
        return 0


def raw_frames(path):
    with open_pipeline(path) as pipeline:
        return [frame for frame, _ in pipeline.stored().raw_frames(pipeline.stored().numbers)]


def take_of(source):
    return source._pipeline.origin


def contents(frame):
    """A value that is equal for two frames only if they hold the same, bit for bit."""
    if isinstance(frame, BodyFrame):
        return [_plain(body) for body in frame.bodies], None if frame.floor is None else frame.floor.tobytes()
    if isinstance(frame, ColorFrame):
        return frame.jpeg or frame.rgb().tobytes()
    return {name: value for name, value in _plain(frame).items() if not name.endswith("_ns")}


def psnr(one, other):
    return 10 * np.log10(255**2 / max(np.mean((one.astype(float) - other) ** 2), 1e-9))


def cli(*arguments):
    """The command, in this process."""
    return main([str(argument) for argument in arguments])


def _plain(thing):
    return {
        name: (value.shape, value.dtype, value.tobytes()) if isinstance(value, np.ndarray) else value
        for name, value in vars(thing).items()
    }
