"""Measures how well and how fast blobs are found: under a real ceiling sensor, and in the demo's crowds.

Usage: python benchmarks/blobs.py [overhead] [crowd] [slant] [cost] [--data FOLDER] [--seconds S]
Times are the CPU time of the stages alone, without reading or simulating the depth.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import kinectviz
from kinectviz.drivers.demo.truth import Truth
from kinectviz.model.frames import Stream
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.ground_stages import GroundStages

MATCH_METERS = 0.3
"""How near to a true head, on the floor plan, a blob must be to count as that person."""
STRAY_METERS = 0.8
"""How far from every true head a blob must be to count as false. Someone half in view has their top elsewhere."""


def staged(sets):
    """Returns the frame sets with their blobs, as a live sensor would give them, and the milliseconds of each."""
    options = TrackingOptions(blobs=True)
    stage = GroundStages(None, is_floor_given=False).new_stage(lambda: options)
    results, times = [], []
    for frames in sets:
        began = time.thread_time()
        result = stage(frames)
        times.append(1000 * (time.thread_time() - began))
        results.append(replace(result, parts={}))
    return results, np.array(times)


def cropped(frames, rows, columns):
    """Returns a frame set with only these slices of its depth image."""
    lens, depth = frames.calibration.depth, frames.parts[Stream.DEPTH].millimeters
    intrinsics = lens.fx, lens.fy, lens.cx - columns.start, lens.cy - rows.start
    return kinectviz.FrameSet.from_arrays(depth[rows, columns], intrinsics=intrinsics, mirrored=False)


def overhead(arguments):
    folder = arguments.data / "overhead-walk"
    labels = np.loadtxt(folder / "heads.csv", delimiter=",", skiprows=1)[:, 1:]
    with kinectviz.open(folder, skeletons="none") as source:
        originals = list(source)
    lens = originals[0].calibration.depth
    views = {
        "whole": np.s_[0:424, 0:512],
        "top cut": np.s_[130:424, 0:512],
        "bottom cut": np.s_[0:215, 0:512],
        "left cut": np.s_[0:424, 300:512],
        "right cut": np.s_[0:424, 0:365],
    }
    print("view        order     in view  one blob  ids  median cm  90% cm  mean ms")
    for name, (rows, columns) in views.items():
        crops = [cropped(frames, rows, columns) for frames in originals]
        crops = [replace(frames, calibration=crops[0].calibration) for frames in crops]
        for order, numbers in {"forward": range(120), "backward": range(119, -1, -1)}.items():
            timed = (replace(crops[number], time_ns=originals[step].time_ns) for step, number in enumerate(numbers))
            results, times = staged(timed)
            counts, misses = [], []
            for frames, (column, row) in zip(results, labels[numbers], strict=True):
                if rows.start <= row < rows.stop and columns.start <= column < columns.stop:
                    counts.append(len(frames.blobs))
                    ray = lens.unproject(column, row)
                    misses += [100 * np.hypot(*(blob.top[:2] - ray * blob.top[2])) for blob in frames.blobs]
            ids = {blob.id for frames in results for blob in frames.blobs}
            median, most = np.percentile(misses, [50, 90])
            print(
                f"{name:11} {order:9} {len(counts):7} {counts.count(1):9} {len(ids):4} "
                f"{median:10.1f} {most:7.1f} {times.mean():8.2f}"
            )


def run_crowd(scene, people, seconds):
    options = {"demo_scene": scene, "demo_people": people}
    truth = Truth(**options)
    with kinectviz.open("demo", streams="depth", **options) as source:
        results, times = staged(source[number] for number in range(round(30 * seconds)))
    up = np.asarray(results[0].floor[:3])
    in_view = switches = strays = 0
    misses, last_ids = [], {}
    for frames in results:
        heads = truth.heads(frames.time)
        offsets = np.array([head.top for head in heads])[:, None] - np.reshape(
            [b.top for b in frames.blobs], (-1, 3)
        )
        distances = np.linalg.norm(np.cross(offsets, up), axis=-1)
        strays += (distances.min(axis=0) > STRAY_METERS).sum()
        strays += (np.bincount(distances.argmin(axis=0), minlength=1) - 1).clip(0).sum()
        for head, own in zip(heads, distances, strict=True):
            if not head.is_in_view:
                last_ids.pop(head.id, None)
                continue
            in_view += 1
            if own.min(initial=np.inf) < MATCH_METERS:
                misses.append(own.min())
                id = frames.blobs[own.argmin()].id
                switches += last_ids.get(head.id, id) != id
                last_ids[head.id] = id
    minutes = in_view / 30 / 60
    print(
        f"{scene}, {people} people, {in_view / len(results):.1f} in view: {len(misses) / in_view:.1%} found, "
        f"a median {100 * np.median(misses):.1f} cm off; {switches} id switches ({switches / minutes:.2f} a person "
        f"a minute); {strays / len(results):.3f} extra blobs a frame; {times.mean():.2f} ms a frame"
    )


def crowd(arguments):
    run_crowd("crowd", 20, arguments.seconds)


def slant(arguments):
    run_crowd("crowd-slant", 20, arguments.seconds)


def cost(arguments):
    for people in (1, 5, 10, 20, 50):
        run_crowd("crowd", people, arguments.seconds / 6)


def main():
    parts = {part.__name__: part for part in (overhead, crowd, slant, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
