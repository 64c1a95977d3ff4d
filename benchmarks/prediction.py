"""Measures how near `--predict` brings real joints to where the sensor later finds them.

Run `python benchmarks/prediction.py`. It needs the real data beside the checkout.
"""

import csv
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kinectviz
from kinectviz.model.arrays import F64Array
from kinectviz.tracking.prediction import Predictor

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
DELAYS = (0.05, 0.1, 0.2)
MOVING_SPEED = 0.5
STILL_SPEED = 0.05
FLUNG_METERS = 0.1
KINECT_V2_FILES = (
    "kimore-exercises/trunk-rotation.csv",
    "skeleton-csv-labanotation/Ges06_chickenwing.csv",
    "skeleton-csv-semicolon/2019_04_16_16_43_29.csv",
)
"""These files, and every person of UTD-MHAD but the first, were not used to choose the predictor's constants."""

Clips = list[list[kinectviz.FrameSet]]


def sets_of(path: Path, fps: float | None = None) -> list[kinectviz.FrameSet]:
    with kinectviz.open(path, fps=fps, max_players=1) as source:
        return [frames for frames in source if frames.players]


def groups() -> Iterator[tuple[str, Clips]]:
    """Yields (a name, its clips) for each kind of real data."""
    with (DATA / "utd-actions" / "clips.csv").open(encoding="utf-8") as file:
        rates = {row["clip"]: row["fps"] for row in csv.DictReader(file) if row["subject"] != "1"}
    paths = {clip: DATA / f"utd-actions/skeletons/{clip}_skeleton.mat" for clip in rates if clip.endswith("t1")}
    yield "UTD-MHAD", [sets_of(path, float(rates[clip])) for clip, path in paths.items() if path.exists()]
    yield "Kinect v2", [sets_of(DATA / name) for name in KINECT_V2_FILES]
    yield "Kinect v2, tracking breaks down", [sets_of(DATA / "kimore-exercises/squats-noisy.csv")]


def errors_of(sets: list[kinectviz.FrameSet], delay: float) -> F64Array:
    """Returns the (3, N) meters from raw, smoothed and predicted joints to the raw joints `delay` seconds later."""
    predictor = Predictor()
    times = np.array([frames.time for frames in sets])
    raw = np.array([body.positions for frames in sets if (body := frames.players[0].body)])
    smooth = np.array([frames.players[0].positions for frames in sets])
    predicted = np.array([predictor.moved_ahead(frames, delay).players[0].positions for frames in sets])
    columns = [np.interp(times + delay, times, each, right=np.nan) for each in raw.reshape(len(raw), -1).T]
    later = np.transpose(columns).reshape(raw.shape)
    errors = np.linalg.norm([raw, smooth, predicted] - later, axis=-1).reshape(3, -1)
    return np.asarray(errors[:, np.isfinite(errors).all(axis=0)])


def main() -> None:
    logging.disable(logging.WARNING)
    print("Mean mm from the later position: raw / smoothed (the default) / predicted")
    print("| Data | Delay | All joints | Moving | Still | Over 10 cm worse than smoothed |")
    for name, clips in groups():
        for delay in DELAYS:
            errors = np.concatenate([errors_of(sets, delay) for sets in clips], axis=1)
            speeds = errors[0] / delay
            parts = (errors, errors[:, speeds > MOVING_SPEED], errors[:, speeds < STILL_SPEED])
            cells = " | ".join(" / ".join(f"{1000 * mean:.1f}" for mean in part.mean(axis=1)) for part in parts)
            flung = np.mean(errors[2] > errors[1] + FLUNG_METERS)
            print(f"| {name}, {len(clips)} clips | {delay:g} s | {cells} | {flung:.2%} |")


if __name__ == "__main__":
    main()
