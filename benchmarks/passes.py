"""Each look at 3840x2160, and four sensors with 16 million live sparks, pass by pass. It needs a large GPU.

python benchmarks/passes.py [NAME ...]

"Picture" runs from `draw` to the end of glFinish, and "issued" until `draw` returns. "On arrival" is the picture
with its images copied first, as the viewer's source thread copies them. "In a row" is the time from one picture to
the next when none waits for the GPU to finish. "GPU" sums a timer query around each pass, and the slowest passes
follow.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any
from unittest.mock import patch

import numpy as np
from frame import endless, ours, samples
from looks import clip_for
from rig_places import rig_sets

from kinectviz import FrameSet, Renderer
from kinectviz.render.gl.program import Program
from kinectviz.settings.looks import LOOKS

SIZE = 3840, 2160
RIG = "four sensors"
SPARKS = {"effect": "sparks", "particles": 32_200_000}
"""Half of this pool is alive at once."""
CLIP_SECONDS = 0.3
WARM_UP = 130
TIMED_SECONDS = 0.4
PICTURES = 40
SLOWEST = 3


def in_a_row(renderer: Renderer, sets: Iterator[FrameSet]) -> float:
    """Returns the milliseconds for each picture, when none waits for the GPU to finish the one before."""
    began = time.perf_counter()
    for frames in islice(sets, PICTURES):
        renderer.draw(frames)
    renderer.ctx.finish()
    return 1000 * (time.perf_counter() - began) / PICTURES


def by_pass(renderer: Renderer, sets: Iterator[FrameSet]) -> Counter[str]:
    """Returns the GPU's milliseconds in each picture, by the file of the shader that took them."""
    times: Counter[str] = Counter()
    query, gpu = renderer.ctx.query(time=True), renderer._gpu
    bodies = {program: body for (_, _, body), program in gpu._programs.items()}

    def timing(run: Callable[..., None]) -> Callable[..., None]:
        def timed(program: Program, *arguments: Any) -> None:
            gpu.gl.finish()
            with query:
                run(program, *arguments)
            times[bodies.get(program) or program._files[-1]] += query.elapsed / 1e6 / PICTURES

        return timed

    with patch.multiple(Program, draw=timing(Program.draw), dispatch=timing(Program.dispatch)):
        for frames in islice(sets, PICTURES):
            renderer.draw(frames)
    return times


def main() -> None:
    with Renderer() as renderer:
        print(renderer.ctx.info["GL_RENDERER"])
    print("| ms | Picture | Issued | On arrival | In a row | GPU | Slowest passes |")
    for name in sys.argv[1:] or (*LOOKS, RIG):
        sets = endless(rig_sets(4) if name == RIG else clip_for(name, CLIP_SECONDS))
        with Renderer(size=SIZE, **(SPARKS if name == RIG else {"look": name})) as renderer:
            picture, issued, _ = 1000 * np.median(samples(ours(renderer), sets, TIMED_SECONDS, WARM_UP), axis=0)
            early = 1000 * np.median(samples(ours(renderer, early=True), sets, TIMED_SECONDS), axis=0)[0]
            period, passes = in_a_row(renderer, sets), by_pass(renderer, sets)
        figures = " | ".join(f"{each:.1f}" for each in (picture, issued, early, period, passes.total()))
        slowest = ", ".join(f"{file} {each:.1f}" for file, each in passes.most_common(SLOWEST))
        print(f"| {name} | {figures} | {slowest} |", flush=True)


if __name__ == "__main__":
    main()
