"""Times `kinectviz render` and `kinectviz export`, beside the encoder alone as the floor.

python benchmarks/render.py [CASE ...] [--source SOURCE] [--frames N] [--look NAME] [--scale FACTOR] [--cores N ...]

Each command runs in this process for a few frames and then for all of them. "whole" is the rate of the long run
with its start-up, and "steady" leaves the start-up out. The floor is the same encoder with the same threads, on
frames that are already converted and in memory. Without --source, a take of the demo is recorded first.
"""

import argparse
import contextlib
import io
import os
import shutil
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

import kinectviz
from kinectviz.cli.main import main as command

RATE = 30
FEW_FRAMES = 15
FLOOR_PICTURES = 30
FULL_HD = (1920, 1080)
RENDERS = {
    "mp4": ("out.mp4", FULL_HD),
    "prores": ("out.mov", FULL_HD),
    "png": ("out_%04d.png", FULL_HD),
    "4k": ("out.mp4", (3840, 2160)),
}
EXPORTS = {"export": [], "register": ["--register"]}


def seconds_of(*words: object) -> float:
    """Runs a kinectviz command, and returns how long it took."""
    began = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        if command([str(word) for word in words]):
            raise SystemExit(errors.getvalue())
    return time.perf_counter() - began


def rates_of(words: list[object], output: Path, frames: int) -> str:
    """Returns a command's whole and steady rates as text. Its output's folder is removed after each run."""
    seconds = []
    for count in (1, FEW_FRAMES, frames):  # the first run fills the caches
        seconds.append(seconds_of(*words, "-o", output, "--seconds", count / RATE))
        shutil.rmtree(output.parent)
    _, short, long = seconds
    return f"whole {frames / long:6.1f} fps, steady {(frames - FEW_FRAMES) / (long - short):6.1f} fps"


def drawn(source: str, look: str, size: tuple[int, int]) -> list[np.ndarray]:
    """Returns consecutive rendered pictures, from when the look is under way."""
    pictures = []
    with kinectviz.open(source) as opened, kinectviz.Renderer(size=size, look=look) as renderer:
        for number in range(2 * FLOOR_PICTURES):
            renderer.draw(opened[number])
            if number >= FLOOR_PICTURES:
                pictures.append(renderer.read())
    return pictures


def floor_of(suffix: str, pictures: list[np.ndarray], frames: int) -> float:
    """Returns how many frames a second the encoder of this kind of file manages by itself."""
    from av.video.reformatter import VideoReformatter

    from kinectviz.formats.png import png_bytes
    from kinectviz.formats.video.encoders import CODINGS, set_up, yuv_frame
    from kinectviz.util.parallel import in_parallel, usable_cores

    # Forward and then backward, so that the pictures loop without a cut.
    order = np.resize([*range(len(pictures)), *reversed(range(1, len(pictures) - 1))], frames)
    if suffix == ".png":
        began = time.perf_counter()
        list(in_parallel(lambda number: len(png_bytes(pictures[number])), order, usable_cores(), "floor"))
        return frames / (time.perf_counter() - began)
    coding, size = CODINGS[suffix], pictures[0].shape[1::-1]
    converted = [yuv_frame(picture, size, coding.pixels, VideoReformatter()) for picture in pictures]
    codec = av.CodecContext.create(coding.encoder.name, "w")
    set_up(codec, size, coding.pixels, Fraction(1, RATE))
    codec.options = dict(coding.encoder.options)
    began = time.perf_counter()
    for tick, number in enumerate(order):
        converted[number].pts = tick
        codec.encode(converted[number])
    codec.encode(None)
    return frames / (time.perf_counter() - began)


def run_case(case: str, source: str, folder: Path, options: argparse.Namespace) -> str:
    """Times one case, and returns its figures as text."""
    if case in EXPORTS:
        return rates_of(["export", source, *EXPORTS[case]], folder / "out" / "images", options.frames)
    name, full_size = RENDERS[case]
    size = tuple(2 * round(side * options.scale / 2) for side in full_size)
    words = ["render", source, "--look", options.look, "--size", f"{size[0]}x{size[1]}"]
    figures = rates_of(words, folder / "out" / name, options.frames)
    if options.no_floor:
        return figures
    floor = floor_of(Path(name).suffix, drawn(source, options.look, size), options.frames)
    return f"{figures}, encoder alone {floor:6.1f} fps"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*RENDERS, *EXPORTS])
    parser.add_argument("--source")
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--look", default="light-on-black")
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the pictures, for software GL")
    parser.add_argument("--cores", type=int, nargs="+", default=[None], help="numbers of cores to try (Linux)")
    parser.add_argument("--no-floor", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = options.source or str(folder / "take.mcap")
        if options.source is None:
            seconds_of("record", "demo", "-o", source, "--seconds", max(options.frames, 2 * FLOOR_PICTURES) / RATE)
        allowed = sorted(os.sched_getaffinity(0)) if any(options.cores) else []
        for cores in options.cores:
            if cores:
                os.sched_setaffinity(0, allowed[:cores])
            for case in options.cases:
                label = f"{case}, {cores} cores" if cores else case
                print(f"{label:20} {run_case(case, source, folder, options)}", flush=True)


if __name__ == "__main__":
    main()
