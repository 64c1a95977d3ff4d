"""Measures the floor, steps, chair rises, squats and range of motion on real people, under default settings.

    python benchmarks/real_motion.py

It reads the recordings in ../shared/data. docs/performance.md gives the method and the figures.
"""

import csv
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import kinectviz
from kinectviz import Joint, Motion, Tracking
from kinectviz.analysis.angles import ANGLES
from kinectviz.model.floor import find_floor

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

Row = tuple[str, str, str, bool]
"""The measure, the result, the target, and whether it is met."""

JOG, WALK, SIT_TO_STAND, STAND_TO_SIT, SQUAT = 22, 23, 24, 25, 27
"""UTD-MHAD's numbers for these actions."""
INERTIAL_CADENCE = 93.0
NOBODY_WALKS = (
    "kimore-exercises/squats-a.csv",
    "kimore-exercises/squats-noisy.csv",
    "kimore-exercises/trunk-rotation.csv",
    "walk-with-imu/squatting.csv",
)
KNEE = "knee_flexion_right"
LIMB_JOINTS = "SHOULDER", "ELBOW", "WRIST", "HIP", "KNEE", "ANKLE"


@cache
def clips() -> dict[tuple[int, int, int], tuple[Motion, np.ndarray]]:
    """Returns each UTD-MHAD clip at its true rate, with its floor, by action, person and trial."""
    found = {}
    with (DATA / "utd-actions" / "clips.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            path = DATA / "utd-actions" / "skeletons" / f"{row['clip']}_skeleton.mat"
            with kinectviz.open(path, fps=float(row["fps"])) as source:
                key = int(row["action"]), int(row["subject"]), int(row["trial"])
                found[key] = Motion.read(source), find_floor(source, path.name).plane
    return found


def motions_of(*actions: int) -> list[Motion]:
    return [motion for (action, _, _), (motion, _) in clips().items() if action in actions]


def share(flags: Iterable[bool]) -> tuple[str, float]:
    """Returns how many of the flags are true, as "3 of 4" and as a fraction."""
    flags = list(flags)
    return f"{sum(flags)} of {len(flags)}", sum(flags) / len(flags)


def floor_rows() -> Iterator[Row]:
    planes = {key: plane for key, (_, plane) in clips().items()}
    usual = np.median(list(planes.values()), axis=0)
    up = usual[:3] / np.linalg.norm(usual[:3])
    errors = {key: (abs(own[3] - usual[3]), np.degrees(np.arccos(own[:3] @ up))) for key, own in planes.items()}
    for name, actions in (("all clips", range(28)), ("sitting down or getting up", (SIT_TO_STAND, STAND_TO_SIT))):
        own = np.array([error for key, error in errors.items() if key[0] in actions])
        text, right = share((own <= (0.15, 4)).all(axis=1).tolist())
        meters, degrees = own.max(axis=0)
        yield (
            f"Floor within 15 cm and 4 degrees of the usual one: {name}",
            f"{text}; at worst {meters * 100:.0f} cm and {degrees:.1f} degrees",
            "95 %",
            right >= 0.95,
        )


def step_rows() -> Iterator[Row]:
    gait = Motion.read(DATA / "walk-with-imu" / "walking.csv").gait()
    yield (
        "Cadence on a walk with turns",
        f"{gait.cadence:.1f} a minute, from {gait.steps} steps",
        "within 5 % of 93",
        abs(gait.cadence / INERTIAL_CADENCE - 1) <= 0.05,
    )
    counts = [Motion.read(DATA / name).gait().steps for name in NOBODY_WALKS]
    yield "Steps in four exercises where nobody walks", ", ".join(map(str, counts)), "0", not any(counts)
    others = motions_of(*set(range(28)) - {JOG, WALK})
    text, false = share(motion.gait().steps > 0 for motion in others)
    yield "Clips of other actions with a step", text, "none", not false
    text, found = share(motion.gait().steps >= 3 for motion in motions_of(JOG, WALK))
    yield "Clips of walking or jogging in place with three steps or more", text, "all", found == 1


def five_rises(person: int, trial: int) -> Motion:
    """Returns a person's real clips of getting up and sitting down, joined so that five rises end upright."""
    up, down = (clips()[action, person, trial][0] for action in (SIT_TO_STAND, STAND_TO_SIT))
    parts = [*[up, down] * 4, up]
    positions, tracking = (
        np.concatenate([getattr(each, name) for each in parts]) for name in ("positions", "tracking")
    )
    return replace(up, time=np.arange(len(positions)) / up.rate, positions=positions, tracking=tracking)


def chair_rows() -> Iterator[Row]:
    tests = [five_rises(person, trial) for action, person, trial in clips() if action == SIT_TO_STAND]
    text, right = share(len(test.repetitions(KNEE)) == 5 for test in tests)
    yield "Five chair rises that end upright: five repetitions of the knee", text, "all", right == 1
    rises = [test.chair_rises() for test in tests]
    text, right = share(len(own) == 5 for own in rises)
    seconds = [rise.end - rise.start for own in rises for rise in own] or [np.nan]
    result = f"{text}, of {min(seconds):.1f} to {max(seconds):.1f} s each"
    yield "Five chair rises that end upright: five timed rises", result, "all", right == 1
    text, false = share(bool(motion.chair_rises()) for motion in motions_of(*set(range(28)) - {SIT_TO_STAND}))
    yield "Clips of other actions with a chair rise, squats among them", text, "none", not false


def squat_rows() -> Iterator[Row]:
    with kinectviz.open(DATA / "kimore-exercises" / "squats-a.csv") as source:
        # The first squat is deepest at frame 20.
        found = [Motion.read(source[first:]).repetitions(KNEE) for first in range(21)]
    counts, peaks = sorted({len(own) for own in found}), [each.peak_degrees for own in found for each in own]
    yield (
        "Squats, with 0 to 0.7 s trimmed from the start",
        f"{' or '.join(map(str, counts))}, that peak at {min(peaks):.0f} to {max(peaks):.0f} degrees",
        "4, at 117 to 125",
        counts == [4] and 116.5 <= min(peaks) <= max(peaks) <= 125.5,
    )
    text, right = share(len(motion.repetitions(KNEE)) == 1 for motion in motions_of(SQUAT))
    yield "Clips of one squat with one repetition", text, "all", right == 1


def with_glitch(motion: Motion, row: int, state: Tracking) -> Motion:
    """Returns the motion with the right ankle thrown 40 cm back and 30 cm up for one frame."""
    positions, tracking = motion.positions.copy(), motion.tracking.copy()
    positions[row, Joint.ANKLE_RIGHT] += 0, 0.3, 0.4
    tracking[row, Joint.ANKLE_RIGHT] = state
    return replace(motion, positions=positions, tracking=tracking)


def widenings() -> Iterator[float]:
    """Yields by how much any angle's range grows when any joint is thrown 30 cm for one frame, in every action."""
    random = np.random.default_rng(0)
    joints = [Joint[f"{name}_{side}"] for name in LIMB_JOINTS for side in ("LEFT", "RIGHT")]
    for motion in [motion for (_, _, trial), (motion, _) in clips().items() if trial == 1]:
        positions, way = motion.positions.copy(), random.normal(size=3)
        positions[random.integers(len(motion)), random.choice(joints)] += 0.3 * way / np.linalg.norm(way)
        pair = motion, replace(motion, positions=positions)
        for both in (pair, [own.lowpass(6) for own in pair]):
            clean, wrong = (np.array([own.range_of_motion(name) for name in ANGLES]) for own in both)
            yield float(np.nanmax((wrong - clean) * (-1, 1)))


def range_rows() -> Iterator[Row]:
    grown = list(widenings())
    text, right = share(degrees <= 2 for degrees in grown)
    measure = "No range grows by over 2 degrees from one wrong frame of any joint, in any action"
    yield measure, f"{text}; at worst {max(grown):.0f} degrees", "95 %", right >= 0.95
    changes = [
        abs(np.ptp(step(with_glitch(motion, len(motion) // 3, state)).range_of_motion(KNEE)) - clean)
        for motion in motions_of(1, 3, 4)  # in which people stand, and move their arms
        for step in (lambda own: own, lambda own: own.lowpass(6))
        for clean in [np.ptp(step(motion).range_of_motion(KNEE))]
        for state in (Tracking.INFERRED, Tracking.TRACKED)
    ]
    yield (
        "Change in a knee's range from one wrong frame, inferred or not, filtered or not",
        f"at most {max(changes):.1f} degrees, in {len(changes)} trials",
        "2 degrees",
        max(changes) <= 2,
    )
    noisy = Motion.read(DATA / "kimore-exercises" / "squats-noisy.csv")
    turn = max(np.ptp(own.range_of_motion("trunk_rotation")) for own in (noisy, noisy.fill_gaps(0.3).lowpass(6)))
    yield (
        "Range of trunk rotation in squats where tracking breaks down",
        f"{turn:.0f} degrees",
        "under 60",
        turn < 60,
    )


def rows() -> list[Row]:
    logging.disable(logging.WARNING)  # every clip has notes on its rate and its floor
    try:
        return [row for part in (floor_rows, step_rows, chair_rows, squat_rows, range_rows) for row in part()]
    finally:
        logging.disable(logging.NOTSET)


if __name__ == "__main__":
    for measure, result, target, is_met in rows():
        print(f"{'met   ' if is_met else 'MISSED'} {measure}: {result} (target: {target})")
