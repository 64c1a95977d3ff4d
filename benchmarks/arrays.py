"""How long frames take to become arrays, beside OpenCV's way of doing the same, in CPU time on one core.

    python benchmarks/arrays.py [--only TEXT] [SOURCE ...]

Each SOURCE is a recording with depth and color, which is timed besides the demo. The peer needs the package
opencv-contrib-python-headless. The two sides are called in turn, and each figure is the median of its calls.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from io import StringIO
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

import kinectviz
from kinectviz import FrameSet
from kinectviz.cli.main import main as run_command
from kinectviz.model.frames import ColorFrame
from kinectviz.model.lens import Lens
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.model.rectifying import through_one_pinhole

CALLS = 11
TAKE_SETS = 45
JUMP = 17
"""The step between the sets that are asked for by number. It is longer than a chunk, so that no call helps the
next.
"""
JPEG_QUALITY = 90
PASSES = 3
EXPORT_TARGET_MS = 40
OPTICAL = np.diag([-1.0, -1, 1, 1])

Call = Callable[[], object]
Race = tuple[str, Call, str, Call]
"""Our call's name, our call, the peer's name and the peer's call."""


def milliseconds(*calls: Call, repeats: int = CALLS, clock: Callable[[], float] = time.process_time) -> list[float]:
    """Returns the median time of each call, after one call that is not timed."""
    times = np.zeros((repeats + 1, len(calls)))
    for row in times:
        for number, call in enumerate(calls):
            start = clock()
            call()
            row[number] = clock() - start
    return [1000 * median(column) for column in times[1:].T]


def matrix_of(lens: Lens) -> np.ndarray:
    return np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])


def conversions(frames: FrameSet) -> Iterator[Race]:
    """Yields the races of the calls that turn one frame set into arrays."""
    color, depth, calibration = frames.color, frames.depth.millimeters, frames.calibration
    size, rgb = (color.width, color.height), color.rgb()
    lens, pose = calibration.color.resized(*size), OPTICAL @ calibration.color_from_depth @ OPTICAL
    terms = np.array([*lens.radial[:2], *lens.tangential, *lens.radial[2:]])
    yuy2 = np.ascontiguousarray(rgb[..., :2])
    rays = np.dstack([-calibration.rays, np.ones(depth.shape)]).astype(np.float32) / 1000
    projection = np.insert(matrix_of(lens) @ pose[:3], 2, [0, 0, 0, 1], axis=0)

    def convert() -> np.ndarray:
        return cv2.cvtColor(yuy2, cv2.COLOR_YUV2RGB_YUY2)

    def project_and_remap() -> np.ndarray:
        """Colors the points through a pinhole, with no distortion of the color lens and no occlusion."""
        pixels = cv2.perspectiveTransform(rays * depth[..., None], projection[[0, 1, 3]])
        return cv2.remap(convert(), pixels, None, cv2.INTER_NEAREST)

    def register() -> np.ndarray:
        """Moves each reading to the color image, and widens it to 2 by 2 pixels."""
        return cv2.registerDepth(
            matrix_of(calibration.depth), matrix_of(lens), terms, pose, depth, size, None, True
        )

    yield f"color.rgb(), {color.pixel_format.name}", color.rgb, "cvtColor of YUY2", convert
    yield "point_colors()", frames.point_colors, "project and remap", project_and_remap
    yield "depth_in_color()", frames.depth_in_color, "registerDepth", register
    yield "--register, before writing", lambda: through_one_pinhole(frames), "registerDepth", register


def time_other_converters(rgb: np.ndarray) -> None:
    """Prints the least that NumPy needs to make an RGB image, and the speed and error of FFmpeg's converter."""
    height, width = rgb.shape[:2]
    picture = VideoReformatter().reformat(av.VideoFrame.from_ndarray(rgb, format="rgb24"), format="yuyv422")
    yuy2, channels = np.ascontiguousarray(picture.to_ndarray()), [rgb[..., part].copy() for part in range(3)]
    ours = ColorFrame(0, 0, width, height, PIXEL_FORMATS["yuy2"], (yuy2.reshape(height, -1),), "bt601", "limited")
    to_planes, to_rgb = VideoReformatter(), VideoReformatter()

    def with_ffmpeg() -> np.ndarray:
        """Converts by way of planes, which only FFmpeg's quickest code takes."""
        planar = to_planes.reformat(picture, format="yuv422p", threads=1)
        return to_rgb.reformat(planar, format="rgb24", interpolation="POINT", threads=1).to_ndarray()

    error = np.abs(with_ffmpeg().astype(np.int16) - ours.rgb()).max()
    for name, call in (
        ("floor: NumPy interleaves finished channels", lambda: np.stack(channels, axis=-1)),
        (f"FFmpeg's converter, up to {error} levels off", with_ffmpeg),
    ):
        print_row(name, "cvtColor of YUY2", *milliseconds(call, lambda: cv2.cvtColor(yuy2, cv2.COLOR_YUV2RGB_YUY2)))


def time_export(take: Path, count: int) -> None:
    """Prints the CPU time of the whole `export --register` command for each of a take's `count` sets."""
    with TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        start = time.process_time()
        status = run_command(["export", str(take), "-o", f"{folder}/images", "--register"])
        seconds = time.process_time() - start
    assert status == 0
    print_row("export --register, a frame", "target", 1000 * seconds / count, EXPORT_TARGET_MS)


def time_reading(sets: list[FrameSet], folder: Path, only: str) -> None:
    """Prints the times of reading the frame sets from takes, beside those of reading them from PNG and JPEG
    files.
    """
    stems = [folder / str(number) for number in range(len(sets))]
    for stem, frames in zip(stems, sets, strict=True):
        cv2.imwrite(f"{stem}.png", frames.depth.millimeters)
        cv2.imwrite(f"{stem}.jpg", frames.color.rgb(), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    next_stem = cycle(stems).__next__

    def read_png() -> np.ndarray:
        return cv2.imread(f"{next_stem()}.png", cv2.IMREAD_UNCHANGED)

    def read_files() -> None:
        for stem in stems:
            cv2.imread(f"{stem}.png", cv2.IMREAD_UNCHANGED)
            cv2.imread(f"{stem}.jpg")

    for kind, compact in (("take", False), ("compact take", True)):
        path = folder / f"{kind}.mcap"
        with kinectviz.Recorder(path, compact=compact) as recorder:
            for frames in sets:
                recorder.write(frames)
        if not compact and only in "export --register":
            time_export(path, len(sets))
        with kinectviz.open(path) as take:
            for order, step in (("scattered", JUMP), ("in order", 1)):
                if only in (name := f"take[n].depth, {order}, {kind}"):
                    numbers = cycle(np.arange(len(take)) * step % len(take))
                    ours = milliseconds(
                        lambda numbers=numbers: take[next(numbers)].depth, read_png, repeats=TAKE_SETS
                    )
                    print_row(name, "PNG", *ours)

            def read_take() -> None:
                for frames in take:
                    frames.color.rgb()

            for measure, clock in (("CPU", time.process_time), ("wall", time.perf_counter)):
                if only in (name := f"loop with rgb(), {kind}, {measure}"):
                    ours, peers = milliseconds(read_take, read_files, repeats=PASSES, clock=clock)
                    print_row(name, "PNG and JPEG", ours / len(sets), peers / len(sets))


def print_row(name: str, peer: str, ours: float, peers: float) -> None:
    print(f"  {name:42}{ours:7.2f} ms   {peer:18}{peers:7.2f} ms {ours / peers:6.2f} times", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="*", metavar="SOURCE")
    parser.add_argument("--only", default="", metavar="TEXT", help="time only the rows whose names have this text")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for name in ("demo", *arguments.sources):
        with kinectviz.open(name) as source:
            sets = [frames for frames in source[:TAKE_SETS] if frames.depth and frames.color]
        print(name, sets[-1].calibration)
        for call, ours, peer, peers in conversions(sets[-1]):
            if arguments.only in call:
                print_row(call, peer, *milliseconds(ours, peers))
        if name == "demo" and arguments.only in "color.rgb()":
            time_other_converters(sets[-1].color.rgb())
        if len(sets) > 1:
            with TemporaryDirectory() as folder:
                time_reading(sets, Path(folder), arguments.only)


if __name__ == "__main__":
    main()
