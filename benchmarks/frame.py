"""The frame: new depth, 1080p YUY2 color and bodies each time, drawn at 1280x720 and ending in glFinish.

python benchmarks/frame.py [NAME ...]

Names, such as "default look", choose among our ways of drawing. Open3D is compared where it is installed and there
is a display. The ways of drawing take turns, so that a machine whose speed wanders affects them all alike.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from itertools import count, cycle

import numpy as np
from frame_peers import numpy_recipe, open3d_recipe

import kinectviz
from kinectviz import FrameSet, Renderer

BARE = {"lighting": False, "grid": False, "skeleton": False, "point_size": 2}
SPARKS = {"effect": "sparks", "particles": 20_000}
LOOKS = {
    "bare": BARE,
    "bare, with ghost colors left in": {**BARE, "remove_bleed": False},
    "default look": {},
    "default look with 20,000 sparks": SPARKS,
    "bare, raster path": {**BARE, "gpu_path": "raster"},
    "default look, raster path": {"gpu_path": "raster"},
    "with 20,000 sparks, raster path": {**SPARKS, "gpu_path": "raster"},
}
PEERS = {"NumPy and GL_POINTS": numpy_recipe} | ({"Open3D": open3d_recipe} if find_spec("open3d") else {})
TURNS, TURN_SECONDS = 20, 0.15

Draw = Callable[[FrameSet], tuple[float, ...]]
"""Gives its seconds: in all, until everything was issued, and from the arrival of the set."""


def demo_sets() -> list[FrameSet]:
    with kinectviz.open("demo") as source:
        return list(source.clip(0.5, 1))


def endless(sets: list[FrameSet]) -> Iterator[FrameSet]:
    """Forward and back, so that the hands never jump."""
    there_and_back = cycle(sets + sets[-2:0:-1])
    return (replace(each, time_ns=n * 10**9 // 30) for n, each in zip(count(), there_and_back, strict=False))


def ours(renderer: Renderer, early: bool = False) -> Draw:
    """If `early`, the images are first copied as the viewer's source thread copies them."""

    def draw(frames: FrameSet) -> tuple[float, ...]:
        ctx, arrived = renderer.ctx, time.perf_counter()
        if early:
            renderer._compositor.offer(frames)
        began = time.perf_counter()
        renderer.draw(frames)
        issued = time.perf_counter()
        ctx.finish()
        finished = time.perf_counter()
        return finished - began, issued - began, finished - arrived

    return draw


def theirs(peer: Callable[[FrameSet], None]) -> Draw:
    def draw(frames: FrameSet) -> tuple[float, ...]:
        began = time.perf_counter()
        peer(frames)
        return (time.perf_counter() - began,) * 3

    return draw


def samples(draw: Draw, frames: Iterator[FrameSet], seconds: float, warm_up: int = 1) -> list[tuple[float, ...]]:
    for _ in range(warm_up):
        draw(next(frames))
    taken, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end or len(taken) < 3:
        taken.append(draw(next(frames)))
    return taken


def main() -> None:
    sets, draws, times = demo_sets(), {}, {}
    with ExitStack() as parts:
        for name, settings in LOOKS.items():
            if sys.argv[1:] and name not in sys.argv[1:]:
                continue
            renderer = parts.enter_context(Renderer(**settings))
            draws[name] = ours(renderer), endless(sets)
            if not (gpu := renderer._gpu.info).is_software and "gpu_path" not in settings:
                draws[f"{name}, copied on arrival"] = ours(renderer, early=True), draws[name][1]
            samples(*draws[name], 0, 70 if "effect" in settings else 3)
            print(f"{name}: {renderer.read().any(axis=2).mean():.0%} lit")
        for _ in range(TURNS):
            for name, (draw, frames) in draws.items():
                times.setdefault(name, []).extend(samples(draw, frames, TURN_SECONDS))
            for name, recipe in PEERS.items():
                with recipe(sets) as (draw, read):
                    times.setdefault(name, []).extend(samples(theirs(draw), endless(sets), TURN_SECONDS, 3))
                    assert 0.6 < read().any(axis=2).mean() < 0.7
    print(f"{gpu.renderer} {gpu.version}\nms: the frame; until all is issued; from arrival")
    medians = {name: np.median(taken, axis=0) * 1000 for name, taken in times.items()}
    for name, (frame, issued, from_arrival) in medians.items():
        ratios = ", ".join(f"{peer} takes {medians[peer][0] / frame:.2f} times as long" for peer in PEERS)
        print(f"{name}: {frame:.2f}; {issued:.2f}; {from_arrival:.2f}. {ratios}")


if __name__ == "__main__":
    main()
