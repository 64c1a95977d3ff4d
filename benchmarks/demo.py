"""How long the demo takes to give its first frame, and each frame after that, in each of its scenes."""

import subprocess
import sys
import time
from collections import defaultdict
from statistics import median

import numpy as np

import kinectviz
from kinectviz.drivers.builtin import DEMO_SCENES
from kinectviz.drivers.demo.beam import show_picture

SCENE_SECONDS = 12
FIRST_FRAME = """
import time
start = time.perf_counter()
import kinectviz
next(iter(kinectviz.open("demo")))
print(time.perf_counter() - start)
"""


def milliseconds_a_frame(**options: object) -> float:
    """Returns the mean CPU time of a frame set, over a clip that is long enough to have the sand reshaped."""
    with kinectviz.open("demo", **options) as source:
        times = [time.process_time() for _ in source.clip(0, SCENE_SECONDS)]
    return float(np.diff(times).mean() * 1000)


def time_scenes() -> None:
    cases = [{"demo_scene": scene} for scene in DEMO_SCENES] + [{"demo_scene": "crowd", "demo_people": 50}]
    picture = np.random.default_rng(0).integers(0, 256, (720, 1280, 3), np.uint8)
    for options in cases:
        show_picture(None)
        unlit = milliseconds_a_frame(**options)
        show_picture(picture)
        print(
            f"{options}: {unlit:.1f} ms of one core; with the projector on, {milliseconds_a_frame(**options):.1f}"
        )


def main() -> None:
    starts = [float(subprocess.check_output([sys.executable, "-c", FIRST_FRAME])) for _ in range(3)]
    print(f"from import to the first frame: {median(starts):.2f} s")
    costs = defaultdict(list)
    with kinectviz.open("demo") as source:
        before = time.process_time()
        for frames in source.clip(0, 28):
            now = time.process_time()
            costs[len(frames.bodies)].append(now - before)
            before = now
    for people, seconds in sorted(costs.items()):
        print(f"a frame with {people} in view: {median(seconds) * 1000:.1f} ms of one core")
    time_scenes()


if __name__ == "__main__":
    main()
