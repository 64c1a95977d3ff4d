"""Opens and seeks in a long take of all five streams, with small images.

The targets for 30 minutes: open in under a second, seek in under 100 ms. The file is in the system's cache.
"""

import logging
import os
import tempfile
import time
import tracemalloc
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import numpy as np

import kinectviz
from kinectviz.model.clock import NOMINAL_PERIOD_NS
from kinectviz.model.frames import Stream


def write_take(path, count):
    random = np.random.default_rng(0)
    size = (24, 32)
    frames = kinectviz.FrameSet.from_arrays(
        random.integers(1000, 1020, size),
        random.integers(100, 120, (*size, 3)),
        bodies=random.normal((0, 0, 3), 0.3, (2, 25, 3)),
        body_index=np.full(size, 255),
        infrared=random.integers(0, 999, size),
    )
    with kinectviz.Recorder(path) as recorder:
        for number in range(count):
            recorder.write(replace(frames, time_ns=number * NOMINAL_PERIOD_NS))


def timed(action, *arguments):
    began = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - began, result


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    count = round(parser.parse_args().minutes * 60 * 30)
    logging.basicConfig(level=logging.INFO, format="  %(message)s")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "take.mcap")
        seconds, _ = timed(write_take, path, count)
        print(f"wrote {count} sets, {path.stat().st_size / 1e6:.0f} MB, in {seconds:.1f} s")
        seconds, source = timed(kinectviz.open, path)
        print(f"open: {seconds * 1000:.0f} ms")
        with source:
            numbers = np.random.default_rng(1).integers(0, count, 100)
            seeks = np.array([timed(source.__getitem__, number)[0] for number in numbers]) * 1000
            print(f"seek, with a second of tracking: median {np.median(seeks):.0f} ms, worst {seeks.max():.0f} ms")
            seconds, _ = timed(sum, (1 for _ in source._pipeline.stored().readable(range(count), [Stream.BODIES])))
            print(f"a pass over all bodies: {seconds:.1f} s")
            began = time.process_time()
            rows = len(source._pipeline.origin.body_table().rows)
            print(f"all {rows} bodies as arrays: {time.process_time() - began:.1f} s of one core")
        tracemalloc.start()
        with kinectviz.open(path):
            print(f"memory held while open: {tracemalloc.get_traced_memory()[0] / count:.0f} bytes a set")
        tracemalloc.stop()
        os.truncate(path, path.stat().st_size - 1)
        seconds, source = timed(kinectviz.open, path)
        with source:
            print(f"open by a scan, as if never closed: {seconds:.1f} s for {len(source)} sets")


if __name__ == "__main__":
    main()
