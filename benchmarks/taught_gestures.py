"""How often named gestures fire for real people, and what they cost. It needs ../shared/data/utd-actions.

Each of UTD-MHAD's 27 actions is taught with `kinectviz teach`, and tried on all the clips of a person who was left
out. The matching was tuned on all four subjects, so a new person's figures may be lower.
"""

import csv
import io
import time
from argparse import ArgumentParser
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import kinectviz
from kinectviz.cli.main import main as run_command

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "utd-actions"
SUBJECTS = (1, 3, 5, 7)
ACTIONS = range(1, 28)
WAVE = 3
Clip = dict[str, str]


def path_of(clip: Clip) -> Path:
    return DATA / "skeletons" / f"{clip['clip']}_skeleton.mat"


def all_clips() -> list[Clip]:
    with (DATA / "clips.csv").open(encoding="utf-8") as file:
        return [clip for clip in csv.DictReader(file) if path_of(clip).exists()]


def teach(action: int, clips: list[Clip], path: Path, speed: float | None) -> bool:
    """Teaches one action, and returns whether its examples were accepted. A `speed` of None is the true rate."""
    words = ["teach", str(action), "-o", str(path)]
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        if speed is not None:
            return run_command([*words, *(str(path_of(clip)) for clip in clips)]) == 0
        with TemporaryDirectory() as folder:  # --fps is one rate for all sources, so each first becomes a take
            takes = [f"{folder}/{clip['clip']}.mcap" for clip in clips]
            for clip, take in zip(clips, takes, strict=True):
                run_command(["record", str(path_of(clip)), "--fps", clip["fps"], "-o", take])
            return run_command([*words, *takes]) == 0


def fired(clip: Clip, gestures: Path | None, speed: float | None) -> Counter[str]:
    fps = float(clip["fps"]) if speed is None else 19 * speed
    with kinectviz.open(path_of(clip), fps=fps, gestures=gestures) as source:
        return Counter(event.name for frames in source for event in frames.events if event.name)


def examples_of(action: int, left_out: int, count: int) -> list[Clip]:
    """Returns `count` clips of an action: three from one other person, or more from all the others in turn."""
    clips = [clip for clip in all_clips() if clip["action"] == str(action) and clip["subject"] != str(left_out)]
    if count <= 3:
        return sorted(clips, key=lambda clip: (int(clip["subject"]) - left_out) % 8)[:count]
    return sorted(clips, key=lambda clip: clip["trial"])[:count]


def print_accuracy(left_out: int, count: int, speed: float | None, folder: Path, is_alone: bool) -> None:
    paths = {action: folder / (f"{action}.gestures" if is_alone else "all.gestures") for action in ACTIONS}
    refused = [each for each in ACTIONS if not teach(each, examples_of(each, left_out, count), paths[each], speed)]
    clips = [clip for clip in all_clips() if clip["subject"] == str(left_out)]
    counts = [Counter[str]() for _ in clips]
    for path in filter(Path.exists, set(paths.values())):
        counts = [so_far + fired(clip, path, speed) for so_far, clip in zip(counts, clips, strict=True)]
    own, others = [], []
    for clip, by_name in zip(clips, counts, strict=True):
        own.append(by_name[clip["action"]])
        others += [by_name[str(action)] for action in ACTIONS if str(action) != clip["action"]]
    found, twice, false = np.greater(own, 0).mean(), np.greater(own, 1).mean(), np.greater(others, 0).mean()
    print(f"| {left_out} | {found:.1%} | {twice:.1%} | {false:.1%} | {refused or 'none'} |", flush=True)


def print_built_in() -> None:
    counts = [(int(clip["action"]), fired(clip, None, None)) for clip in all_clips()]
    waves = [own["wave"] for action, own in counts if action == WAVE]
    print(f"wave fires once in {waves.count(1)} of {len(waves)} clips of waving.")
    for name in ("wave", "hands up"):
        others = Counter(action for action, own in counts if own[name] and action != WAVE)
        print(
            f"{name} fires in {others.total()} of {len(counts) - len(waves)} other clips, by action {dict(others)}."
        )


def print_cost(folder: Path) -> None:
    for action in range(8, 18):
        teach(action, examples_of(action, 7, 8), folder / "ten.gestures", 1)
    with kinectviz.open(DATA / "skeletons" / "a9_s7_t1_skeleton.mat") as source:
        bodies = [frames.bodies[0] for frames in source]
    crowds = [
        [replace(body, id=id, positions=np.add(body.positions, (id, 0, 0))) for id in range(6)] for body in bodies
    ]
    for rate in (30, 15):
        sets = [kinectviz.FrameSet.from_arrays(bodies=each, time=at / rate) for at, each in enumerate(crowds * 5)]
        seconds = []
        for tracker in [kinectviz.Tracker(), kinectviz.Tracker(gestures=folder / "ten.gestures")] * 3:
            began = time.process_time()
            for frames in sets:
                tracker.track(frames)
            seconds.append((time.process_time() - began) / len(sets))
        plain, taught = min(seconds[0::2]) * 1000, min(seconds[1::2]) * 1000
        print(
            f"At {rate} fps, ten gestures for six people add {taught - plain:.2f} ms to tracking's {plain:.2f} ms."
        )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("taught", "built-in", "cost"))
    parser.add_argument("--left-out", type=int, nargs="+", default=SUBJECTS, help="the people to try it on")
    parser.add_argument("--examples", type=int, default=8, help="up to 3 come from one person")
    parser.add_argument("--speed", type=float, default=1, help="play the tried clips at this multiple of 19 fps")
    parser.add_argument("--true-rate", action="store_true", help="teach and try at each clip's own rate")
    parser.add_argument("--alone", action="store_true", help="give each action its own file, which is slow")
    arguments = parser.parse_args()
    if arguments.part == "built-in":
        print_built_in()
    elif arguments.part == "cost":
        with TemporaryDirectory() as folder:
            print_cost(Path(folder))
    else:
        print("| Left out | Found | Fired twice or more | Fired in other clips | Refused |\n|---|---|---|---|---|")
        speed = None if arguments.true_rate else arguments.speed
        for left_out in arguments.left_out:
            with TemporaryDirectory() as folder:
                print_accuracy(left_out, arguments.examples, speed, Path(folder), arguments.alone)


if __name__ == "__main__":
    main()
