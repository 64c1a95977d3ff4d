"""Measures how well and how fast touches are found, on rendered tables with a real sensor's noise, and in the demo.

Usage: python benchmarks/touches.py [palms] [idle] [thinnest] [noise] [demo] [feet] [--data FOLDER]
Times are the CPU time of the stages alone, without reading or rendering the depth.
"""

import argparse
import sys
import time
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

import kinectviz
from kinectviz.drivers.demo.truth import Truth

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.tracking.touches.tables import RATE, Table, hand, live_stage, real_noise, with_flying_pixels

NEAR_METERS = 0.02
KINECT = {"size": (512, 424), "focal": 365}
FRAMES_DOWN = 10
FRAMES_UP = 4


@cache
def noise_of(data):
    return real_noise(data / "overhead-walk")


def staged(sets):
    """Returns each frame set's touches, as a live sensor would give them, and the mean milliseconds of a frame."""
    stage, touches, seconds = live_stage(), [], 0.0
    for frames in sets:
        began = time.thread_time()
        touches.append(stage(frames).touches)
        seconds += time.thread_time() - began
    return touches, 1000 * seconds / len(touches)


def error_of(touches, point):
    """Returns the meters from a point to the nearest touch, or infinity if there is none."""
    return min((np.linalg.norm(touch.point - point) for touch in touches), default=np.inf)


def tapped(table, shapes, noise):
    """Lays a hand of each shape on a random spot. It returns (the (hands, frames) errors, extra touches, ms)."""
    rng = np.random.default_rng(0)
    scenes, starts, points = [[]] * RATE, [], []
    for shape in shapes:
        x, y = table.distance * rng.uniform((-0.4, -0.25), (0.4, 0.3))
        starts.append(len(scenes))
        points.append(table.point(x, y))
        scenes += [hand(x, y, gap=table.level(x, y), heading=rng.uniform(-1, 1), **shape)] * FRAMES_DOWN
        scenes += [[]] * FRAMES_UP
    touches, cost = staged(table.frames(scenes, noise))
    errors = [
        [error_of(each, point) for each in touches[start : start + FRAMES_DOWN]]
        for start, point in zip(starts, points, strict=True)
    ]
    return np.array(errors), sum(max(len(each) - 1, 0) for each in touches), cost


def palms(data):
    kinds = product((0.015, 0.02, 0.03, 0.04), (None, 10, 25, 40), (False, True))
    shapes = [{"thickness": thickness, "arm": arm, "is_round": is_round} for thickness, arm, is_round in kinds] * 3
    print("meters  tilt  palms found  frames within 2 cm  median mm  extra touches  ms a frame")
    for distance, tilt in ((1.2, 20), (1.2, 45), (2, 30), (3.3, 20)):
        table = Table(distance, tilt, unevenness=0.01, half_top=(0.6 * distance, 0.45 * distance), **KINECT)
        errors, extra, cost = tapped(table, shapes, with_flying_pixels(noise_of(data)))
        found, near = np.sum(np.median(errors, axis=1) < NEAR_METERS), np.mean(errors < NEAR_METERS)
        print(f"{distance:6} {tilt:5} {found:6} of {len(shapes)} {near:19.1%}", end="")
        print(f" {1000 * np.median(errors):10.1f} {extra:14} {cost:11.1f}")


def idle(data):
    for name, table in (
        ("a table", Table(1.2, 20, unevenness=0.01, **KINECT)),
        ("a wall that fills the picture", Table(2, 20, half_top=(9, 9), **KINECT)),
    ):
        touches, cost = staged(table.frames([[]] * 61 * RATE, noise_of(data)))
        print(f"{name}, idle for a minute: {sum(map(bool, touches))} frames with a touch, {cost:.1f} ms a frame")


def thinnest(data):
    shapes = {f"palm {mm} mm": {"thickness": mm / 1000} for mm in (8, 10, 15, 20)}
    shapes["finger"] = {"thickness": 0.015, "size": (0.017, 0.08), "arm": None}
    for distance in (0.8, 1.2, 2, 3.3, 4.5):
        table = Table(distance, 20, half_top=(9, 9), **KINECT)
        shares = {
            name: tapped(table, [shape] * 12, noise_of(data))[0] < NEAR_METERS for name, shape in shapes.items()
        }
        print(f"{distance} m:", ", ".join(f"{name} {near.mean():.0%}" for name, near in shares.items()))


def noise(data):
    strays = np.array([noise_of(data)(0, number) for number in range(120)])
    rows, columns = np.indices(strays.shape[1:])
    radii = np.hypot(rows - 212, columns - 256)
    for inner in range(0, 250, 50):
        ring = strays[:, (radii >= inner) & (radii < inner + 50)]
        spread = np.median(np.nanstd(ring[:, np.isfinite(ring).sum(axis=0) > 1], axis=0))
        print(f"{inner} to {inner + 50} pixels from the center: {spread:.1f} mm, {np.isnan(ring).mean():.1%} lost")


def demo(data):
    truth = Truth(demo_scene="table")
    with kinectviz.open("demo", demo_scene="table", streams="depth", touches=False) as source:
        touches, cost = staged(source[number] for number in range(30 * RATE))
    errors, gaps = [], []
    for number, found in enumerate(touches):
        errors += [error_of(found, palm.point) for palm in truth.touches(number / RATE)]
        hands = truth.palms(number / RATE)
        gaps += [min(hands, key=lambda palm: error_of([touch], palm.point)).gap for touch in found]
    near = np.mean(np.array(errors) < NEAR_METERS)
    ids = {touch.id for found in touches for touch in found}
    reaches = {palm.id for number in range(len(touches)) for palm in truth.touches(number / RATE)}
    print(f"demo: {near:.1%} within 2 cm, median {1000 * np.median(errors):.1f} mm,")
    print(f"  {len(ids)} ids for {len(reaches)} touches, highest {1000 * max(gaps):.0f} mm, {cost:.1f} ms a frame")


def feet(data):
    with kinectviz.open(data / "overhead-walk", skeletons="none", touches=False) as source:
        touches, cost = staged(source)
    ids = {touch.id for found in touches for touch in found}
    print(
        f"real walker: a foot in {sum(map(bool, touches))} of {len(touches)} frames, {len(ids)} ids, {cost:.1f} ms"
    )


def main():
    parts = {part.__name__: part for part in (palms, idle, thinnest, noise, demo, feet)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
