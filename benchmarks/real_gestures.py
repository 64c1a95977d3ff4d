"""Swipes and claps on the people of UTD-MHAD, for real_people.py. Each does 27 actions before a Kinect v1."""

import csv
from pathlib import Path

import kinectviz

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SWIPES, WAVE, CLAP = {1: "left", 2: "right"}, 3, 4
RUNS = {"s1_t1": 3, "s1_t2": 3, "s1_t3": 3, "s1_t4": 5, "s5_t1": 2, "s5_t2": 2, "s5_t3": 3, "s5_t4": 2}
"""The claps in each clip whose skeleton shows a run. Model-labelled, from the curve of the hands' distance."""


def events_of(clip: str, fps: float | None) -> list[kinectviz.Event]:
    options = {"fps": fps} if fps else {}
    with kinectviz.open(DATA / "utd-actions" / "skeletons" / f"{clip}_skeleton.mat", **options) as source:
        return [event for frames in source for event in frames.events]


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.1%})"


def rows_at(is_true_rate: bool) -> list[tuple[str, str, str, bool]]:
    with (DATA / "utd-actions" / "clips.csv").open(encoding="utf-8") as file:
        clips = [row for row in csv.DictReader(file) if any(DATA.glob(f"utd-actions/skeletons/{row['clip']}_*"))]
    action = {row["clip"]: int(row["action"]) for row in clips}
    events = {row["clip"]: events_of(row["clip"], float(row["fps"]) if is_true_rate else None) for row in clips}
    swipes = {clip: [each.direction for each in own if each.kind == "swipe"] for clip, own in events.items()}
    claps = {clip: sum(each.kind == "clap" for each in own) for clip, own in events.items()}

    fired = [swipes[clip] == [SWIPES[number]] for clip, number in action.items() if number in SWIPES]
    false_swipes = [bool(swipes[clip]) for clip, number in action.items() if number not in SWIPES]
    waves = [bool(swipes[clip]) for clip, number in action.items() if number == WAVE]
    found = [claps[clip] > 0 for clip, number in action.items() if number == CLAP]
    false_claps = [claps[clip] > 0 for clip, number in action.items() if number != CLAP]
    runs = [claps[f"a{CLAP}_{clip}"] == count for clip, count in RUNS.items()]
    table = [
        ("Swipes that fire once, in the right direction", fired, "90%", sum(fired) >= 0.9 * len(fired)),
        ("Other clips with a swipe", false_swipes, "5%", sum(false_swipes) <= 0.05 * len(false_swipes)),
        ("Waves with a swipe", waves, "none", not any(waves)),
        ("Clips of claps with a clap", found, "all", all(found)),
        ("Runs with each clap counted", runs, "all", all(runs)),
        ("Other clips with a clap", false_claps, "4%", sum(false_claps) <= 0.04 * len(false_claps)),
    ]
    ending = ", at each clip's true rate" if is_true_rate else ""
    return [(name + ending, share(sum(own), len(own)), target, is_met) for name, own, target, is_met in table]


def rows() -> list[tuple[str, str, str, bool]]:
    """Returns each measure's name, result and target, and whether that is met."""
    return rows_at(False) + rows_at(True)
