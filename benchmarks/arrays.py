"""How long frames take to become arrays, beside OpenCV's way of doing the same on one thread.

    python benchmarks/arrays.py [--only TEXT] [--sets COUNT] [SOURCE ...]

Each SOURCE is a recording with depth and color, which is timed besides the demo. The peer needs the package
opencv-contrib-python-headless. The two sides are called in turn, and each figure is the median of its calls, in CPU
time unless it says "wall". Wall times need an idle machine, and rows that name a number of cores need Linux.

An indented row is a floor of the row above: a part of its work that cannot be left out, or another library's way.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from io import StringIO
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter
from PIL import Image

import kinectviz
from kinectviz import FrameSet
from kinectviz.cli.main import main as run_command
from kinectviz.formats.png import png_bytes
from kinectviz.model.arrays import CACHED_PIXELS, strips
from kinectviz.model.clock import NOMINAL_PERIOD_NS
from kinectviz.model.frames import ColorFrame, colors_at
from kinectviz.model.lens import Lens
from kinectviz.model.occlusion import baseline_of, hidden_from_color
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.model.rectifying import _blended, _blending, through_one_pinhole
from kinectviz.util.parallel import usable_cores

CALLS = 11
SOURCE_SETS = 45
"""The most sets that are read from a source. A take is made of these, over and over."""
TAKE_SETS = 150
PICTURES_OF_A_STILL = 2
JUMP = 17
"""The step between the sets that are asked for by number. It is longer than a chunk, so that no call helps the
next.
"""
JPEG_QUALITY = 90
PASSES = 3
TAKE_ROWS = ("export --register", "take[n].depth", "loop")
EXPORT_TARGET_MS = 40
SWS_UNSTABLE = 1 << 20
"""The flag for FFmpeg's new converter, which its makers offer only for testing."""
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


def terms_of(lens: Lens) -> np.ndarray:
    """Returns a lens's distortion terms in OpenCV's order."""
    return np.array([*lens.radial[:2], *lens.tangential, *lens.radial[2:]])


def conversions(frames: FrameSet) -> Iterator[Race]:
    """Yields the races of the calls that turn one frame set into arrays."""
    color, depth, calibration = frames.color, frames.depth.millimeters, frames.calibration
    size, rgb = (color.width, color.height), color.rgb()
    lens, pose = calibration.color.resized(*size), OPTICAL @ calibration.color_from_depth @ OPTICAL
    terms = terms_of(lens)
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


def rgb_floors(frames: FrameSet) -> Iterator[tuple[str, Call]]:
    """Yields (a name, a call) for the least that NumPy must do to make an RGB image, and for each converter of the
    libraries that kinectviz already has. A converter's name says how far it is from `rgb()`.
    """
    rgb = frames.color.rgb()
    height, width = rgb.shape[:2]
    words = [each.copy() for each in rgb.ravel().view(np.uint16).reshape(-1, 3).T]
    yield "NumPy only interleaves finished words", lambda: np.stack(words, axis=-1)
    packed = VideoReformatter().reformat(av.VideoFrame.from_ndarray(rgb, format="rgb24"), format="yuyv422")
    yuy2 = np.ascontiguousarray(packed.to_ndarray()).reshape(height, -1)
    ours = ColorFrame(0, 0, width, height, PIXEL_FORMATS["yuy2"], (yuy2,), "bt601", "limited").rgb()

    def with_ffmpeg(*steps: tuple[str, int]) -> Call:
        """Returns a call that converts the YUY2 image through each (pixel format, flags) in turn."""
        converters = [VideoReformatter() for _ in steps]

        def convert() -> np.ndarray:
            picture = packed
            for converter, (layout, flags) in zip(converters, steps, strict=True):
                flags |= Interpolation.POINT
                picture = converter.reformat(picture, format=layout, interpolation=int(flags), threads=1)
            return picture.to_ndarray()

        return convert

    exact = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
    for name, call in (
        # It cuts the fraction off each of a color's two or three terms before adding them, which darkens it.
        ("FFmpeg's quickest", with_ffmpeg(("yuv422p", 0), ("rgb24", 0))),
        ("FFmpeg's exact", with_ffmpeg(("gbrp", exact), ("rgb24", 0))),
        ("FFmpeg's experimental", with_ffmpeg(("yuv444p", 0), ("rgb24", SWS_UNSTABLE))),
    ):
        yield f"{name}, off by up to {np.abs(call().astype(np.int16) - ours).max()}", call
    spread, converter = VideoReformatter().reformat(packed, format="yuv444p"), VideoReformatter()
    experimental = partial(converter.reformat, format="rgb24", interpolation=SWS_UNSTABLE, threads=1)
    yield "The same, given chroma at full size", lambda: experimental(spread)
    image = Image.fromarray(rgb).convert("YCbCr")
    yield "Pillow, given chroma at full size", lambda: np.asarray(image.convert("RGB"))


def point_color_floors(frames: FrameSet) -> Iterator[tuple[str, Call]]:
    """Yields (a name, a call) for the bare steps of `point_colors()` in NumPy, for its occlusion, and for OpenCV's
    way of coloring points through the same lens.
    """
    color, depth, calibration = frames.color, frames.depth.millimeters, frames.calibration
    lens, pose = (
        calibration.color.resized(color.width, color.height),
        OPTICAL @ calibration.color_from_depth @ OPTICAL,
    )
    rays = np.dstack([-calibration.rays, np.ones(depth.shape, np.float32)]).reshape(-1, 3) / 1000
    rgb, readings = color.rgb(), depth.ravel()
    cameras = [(each, (matrix_of(each) @ pose[:3]).astype(np.float32)) for each in (lens, calibration.depth)]
    directions = [matrix[:, :3] @ rays.T for _, matrix in cameras]

    def pixels(number: int, strip: slice) -> np.ndarray:
        """Returns the whole columns and rows of some points, through a pinhole like the lens with this number."""
        own_lens, matrix = cameras[number]
        points = directions[number][:, strip] * readings[strip].astype(np.float32)
        points += matrix[:, 3:]
        with np.errstate(all="ignore"):
            places = np.rint(points[:2] / points[2]).astype(np.int32)
        for each, side in zip(places, (own_lens.width, own_lens.height), strict=True):
            each.clip(np.int32(0), np.int32(side - 1), out=each)
        return places

    def colors() -> None:
        for strip in strips(depth.size, pixels=2 * CACHED_PIXELS):
            colors_at(color, *pixels(0, strip))

    def colors_and_depth_buffer() -> None:
        colors()
        nearest = np.zeros(depth.size, np.uint16)
        for strip in strips(depth.size, pixels=2 * CACHED_PIXELS):
            columns, rows = pixels(1, strip)
            cells = (rows * depth.shape[1] + columns).astype(np.intp)
            np.minimum.at(nearest, cells, readings[strip])
            nearest.take(cells)

    def through_the_lens() -> np.ndarray:
        points = rays * readings[:, None]
        places, _ = cv2.projectPoints(points, pose[:3, :3], pose[:3, 3], matrix_of(lens), terms_of(lens))
        return cv2.remap(rgb, places.reshape(*depth.shape, 2), None, cv2.INTER_NEAREST)

    yield "NumPy's bare pinhole and fetch", colors
    if baseline_of(calibration) is not None:
        yield "The same, and the barest depth buffer", colors_and_depth_buffer
        yield "Our occlusion alone", lambda: hidden_from_color(depth, calibration)
    yield "OpenCV's projectPoints, with our lens", through_the_lens


def export_floors(take: kinectviz.Source) -> Iterator[tuple[str, Call]]:
    """Yields (a name, a call) for what `export --register` must do with a take's set besides registering depth."""
    frames, numbers = through_one_pinhole(take[0]), cycle(range(len(take)))
    if frames.color.jpeg:  # Color that needs no change is copied, and not written as PNG.
        return
    lens = take[0].calibration.color.resized(frames.color.width, frames.color.height)
    images = [frames.color.rgb(), frames.depth.millimeters, frames.infrared, frames.body_index]

    def decode_and_write() -> np.ndarray:
        for image in images:
            if image is not None:
                png_bytes(image)
        return take[next(numbers)].color.rgb()

    yield "Only decoding color, and PNG files", decode_and_write
    if terms_of(lens).any():
        yield "The same, and straightening color", lambda: _blended(decode_and_write(), *_blending(lens))


FLOORS = {"color.rgb()": rgb_floors, "point_colors()": point_color_floors}


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Keeps this thread, and those that it starts, to this many cores inside the block, where the system allows."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def recorded(sets: list[FrameSet], count: int, path: Path, compact: bool) -> Path:
    """Writes a take of `count` frame sets, which are `sets` over and over at 30 a second, and returns its path."""
    with kinectviz.Recorder(path, compact=compact) as recorder:
        for number, frames in enumerate(islice(cycle(sets), count)):
            time_ns = number * NOMINAL_PERIOD_NS
            parts = {stream: replace(frame, time_ns=time_ns) for stream, frame in frames.parts.items()}
            recorder.write(replace(frames, time_ns=time_ns, parts=parts))
    return path


def time_export(path: Path, count: int) -> None:
    """Prints the time that the whole `export --register` command takes for each of a take's `count` sets, on one
    core and on more, and the time of the parts that are not registration.
    """

    def export(cores: int) -> tuple[float, float]:
        """Returns (the CPU time, the wall time) for each set, in milliseconds."""
        with (
            TemporaryDirectory() as folder,
            redirect_stdout(StringIO()),
            redirect_stderr(StringIO()),
            on_cores(cores),
        ):
            cpu, wall = time.process_time(), time.perf_counter()
            assert run_command(["export", str(path), "-o", f"{folder}/images", "--register"]) == 0
            return 1000 * (time.process_time() - cpu) / count, 1000 * (time.perf_counter() - wall) / count

    cpu, alone = export(1)
    print_row("export --register, a frame, 1 core", "target", cpu, EXPORT_TARGET_MS)
    with kinectviz.open(path) as take:
        for name, call in export_floors(take):
            print_row(f"  {name}", "target", *milliseconds(call), EXPORT_TARGET_MS)
    for cores in (2**power for power in range(1, usable_cores().bit_length())):
        print_row(f"export --register, wall, {cores} cores", "1 core", export(cores)[1], alone)


def time_reading(sets: list[FrameSet], path: Path, only: str) -> None:
    """Prints the times of reading a take of these frame sets, beside those of reading them from PNG and JPEG files.

    The rows are named after the take's file.
    """
    stems = [path.with_name(str(number)) for number in range(len(sets))]
    for stem, frames in zip(stems, sets, strict=True):
        cv2.imwrite(f"{stem}.png", frames.depth.millimeters)
        cv2.imwrite(f"{stem}.jpg", frames.color.rgb(), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    next_stem = cycle(stems).__next__

    def read_png() -> np.ndarray:
        return cv2.imread(f"{next_stem()}.png", cv2.IMREAD_UNCHANGED)

    def read_files() -> None:
        for stem in islice(cycle(stems), len(take)):
            cv2.imread(f"{stem}.png", cv2.IMREAD_UNCHANGED)
            cv2.imread(f"{stem}.jpg")

    def read_take(with_rgb: bool) -> None:
        for frames in take:
            if with_rgb:
                frames.color.rgb()

    with kinectviz.open(path) as take, on_cores(2):
        for order, step in (("scattered", JUMP), ("in order", 1)):
            if only in (name := f"take[n].depth, {order}, {path.stem}"):
                numbers = cycle(np.arange(len(take)) * step % len(take))
                ours = milliseconds(
                    lambda numbers=numbers: take[next(numbers)].depth, read_png, repeats=SOURCE_SETS
                )
                print_row(name, "PNG", *ours)
        for with_rgb in (False, True):
            if only in (name := f"loop{' with rgb()' * with_rgb}, wall, {path.stem}"):
                loop = partial(read_take, with_rgb)
                ours, peers = milliseconds(loop, read_files, repeats=PASSES, clock=time.perf_counter)
                print_row(name, "PNG and JPEG", ours / len(take), peers / len(take))
                ours, peers = milliseconds(loop, read_files, repeats=1)
                print_row("  Half its CPU time", "PNG and JPEG", ours / 2 / len(take), peers / len(take))


def time_conversions(frames: FrameSet, only: str) -> None:
    """Prints the times of the calls that turn a frame set into arrays, each with its floors."""
    for name, ours, peer, peers in conversions(frames):
        if only in name:
            print_row(name, peer, *milliseconds(ours, peers))
            floors = FLOORS.get(name.partition(",")[0])
            for floor, call in floors(frames) if floors else ():
                print_row(f"  {floor}", peer, *milliseconds(call, peers))


def time_takes(sets: list[FrameSet], count: int, only: str) -> None:
    """Records `count` of the frame sets as a take and as a compact one, and prints the times of using those."""
    if not any(only in row or row in only for row in TAKE_ROWS):
        return
    with TemporaryDirectory() as folder:
        take = recorded(sets, count, Path(folder, "take.mcap"), compact=False)
        if only in "export --register":
            time_export(take, count)
        time_reading(sets, take, only)
        # A picture or two over and over would say nothing of H.264.
        if len(sets) > PICTURES_OF_A_STILL:
            time_reading(sets, recorded(sets, count, Path(folder, "compact take.mcap"), compact=True), only)


def print_row(name: str, peer: str, ours: float, peers: float) -> None:
    print(f"  {name:44}{ours:7.2f} ms   {peer:18}{peers:7.2f} ms {ours / peers:6.2f} times", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="*", metavar="SOURCE")
    parser.add_argument("--only", default="", metavar="TEXT", help="time only the rows whose names have this text")
    parser.add_argument("--sets", type=int, default=TAKE_SETS, metavar="COUNT", help="the length of each take")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for name in ("demo", *arguments.sources):
        with kinectviz.open(name) as source:
            sets = [frames for frames in source[:SOURCE_SETS] if frames.depth and frames.color]
        print(name, sets[-1].calibration)
        time_conversions(sets[-1], arguments.only)
        time_takes(sets, arguments.sets, arguments.only)


if __name__ == "__main__":
    main()
