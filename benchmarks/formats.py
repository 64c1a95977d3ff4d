"""What opening a file costs: as it grows, against NumPy for an hour of joints, and against PyAV for video."""

import json
import random
import sys
import tempfile
import time
import tracemalloc
from contextlib import closing
from functools import partial
from pathlib import Path

import av
import numpy as np

import kinectviz
from kinectviz.formats.readers import open_take
from kinectviz.settings.source import SourceOptions

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.formats.sample_files import CAMEL, SNAKE, cells, header, walk, write_table, write_video
from tests.formats.test_json_and_ntu import ntu_text, sdk_body

SHORT, LONG = 1000, 10_000
HOUR = 108_000
VIDEO_FRAMES = 120


def named(path, motion):
    write_table(path, [["time", *header()], *([at * 33, *cells(pose)] for at, pose in enumerate(motion))])


def bare(path, motion):
    rows = ([at * 333_333, *(cell.replace(".", ",") for cell in cells(pose))] for at, pose in enumerate(motion))
    write_table(path, rows, ";")


def by_joint(path, motion):
    rows = (
        [at, name, *cells(xyz)] for at, pose in enumerate(motion) for name, xyz in zip(CAMEL, pose, strict=True)
    )
    write_table(path, [["frame", "joint", *"xyz"], *rows])


def json_lines(path, motion):
    path.write_text("\n".join(json.dumps(sdk_body(pose)) for pose in motion), encoding="utf-8")


def ntu(path, motion):
    path.write_bytes(ntu_text([[(1, pose)] for pose in motion]).encode())


def best_of_three(work, clock=time.perf_counter):
    def once():
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(3))


def open_and_close(path):
    kinectviz.open(path).close()


def skeleton_files(folder):
    print(f"{'Seconds to open':24}{SHORT:>9} frames{LONG:>9} frames    ratio")
    for name, write in {
        "named.csv": named,
        "no-header.csv": bare,
        "row-per-joint.csv": by_joint,
        "bodies.jsonl": json_lines,
        "ntu.skeleton": ntu,
    }.items():
        seconds = []
        for count in (SHORT, LONG):
            write(folder / name, walk(count))
            seconds.append(best_of_three(partial(open_and_close, folder / name)))
        print(f"{name:24}{seconds[0]:16.3f}{seconds[1]:16.3f}{seconds[1] / seconds[0]:9.1f}")


def an_hour(path, is_export):
    """Two people, as positions alone or with all the columns that `export` writes."""
    names = ["time_s", "frame", "body_id", *header()]
    rest = ""
    if is_export:
        names += [f"{joint}_state" for joint in SNAKE] + [f"{joint}_q{axis}" for joint in SNAKE for axis in "xyzw"]
        names += ["hand_left_pose", "hand_right_pose", "body_index"]
        rest = ",2" * 25 + ",0.0888892,0.963545,-0.1906347,-0.1653425" * 18 + ",,,," * 7 + ",open,closed,0"
    poses = [[",".join(cells(pose + 0.000123)) + rest for pose in walk(251, x)] for x in (0, 1.1)]
    with path.open("w") as file:
        print(*names, sep=",", file=file)
        file.writelines(
            f"{at / 30:.9f},{at},{who + 1},{poses[who][at % 251]}\n" for at in range(HOUR) for who in (0, 1)
        )


def long_tables(folder):
    print(f"\n{'An hour of two people':24}    MB  CPU s  loadtxt  ratio  peak MB  to arrays")
    for name in ("positions.csv", "export.csv"):
        an_hour(path := folder / name, name == "export.csv")
        numeric = range(78 if name == "positions.csv" else 175)
        plain = best_of_three(
            partial(np.loadtxt, path, delimiter=",", skiprows=1, usecols=numeric), time.process_time
        )
        ours = best_of_three(partial(open_and_close, path), time.process_time)
        tracemalloc.start()
        arrays = open_take(str(path), SourceOptions()).body_table().rows.nbytes
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        size = path.stat().st_size / 1e6
        print(
            f"{name:24}{size:6.0f}{ours:7.2f}{plain:9.2f}{ours / plain:7.1f}{peak / 1e6:9.0f}{peak / arrays:11.1f}"
        )


def video(folder):
    options = {"preset": "ultrafast", "x264-params": "keyint=30:bframes=2"}
    path = write_video(folder / "clip.mp4", range(VIDEO_FRAMES), size=(1920, 1080), options=options)

    def with_pyav():
        with av.open(str(path)) as container:
            container.streams.video[0].thread_type = "AUTO"
            sum(1 for _ in container.decode(video=0))

    with kinectviz.open(path) as source:
        plain, in_order = best_of_three(with_pyav), best_of_three(lambda: sum(1 for _ in source))
        numbers = random.Random(0).sample(range(VIDEO_FRAMES), 20)
        seek = best_of_three(lambda: [source[number].time for number in numbers]) / len(numbers)
    with closing(open_take(str(path), SourceOptions())) as take:
        print(f"\n1080p H.264, decoder: {take.details['decoder']}")
    print(
        f"in order {1000 * in_order / VIDEO_FRAMES:.2f} ms a frame, {in_order / plain:.2f} times PyAV in software"
    )
    print(f"at random {1000 * seek:.1f} ms a frame, with a keyframe every 30")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        skeleton_files(Path(scratch))
        long_tables(Path(scratch))
        video(Path(scratch))
