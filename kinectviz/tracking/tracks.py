"""A track is one person's joints over time, as one sensor saw them. Tracks let two sensors' clocks be lined up."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import OTHER_SIDE, Joint, Tracking
from kinectviz.model.clock import SECOND
from kinectviz.model.frames import BodyFrame

_LONGEST_TRACKS = 12
_LONGEST_GAP = 0.12
_RATE = 30
_LEAST_OVERLAP = 3 * _RATE
_LEAST_LIKENESS = 0.5
_ENDS = [Joint.WRIST_LEFT, Joint.ELBOW_LEFT, Joint.ANKLE_LEFT, Joint.KNEE_LEFT]


@dataclass(frozen=True)
class Track:
    """One body id's joints over time."""

    times: F64Array
    """The (T,) times in seconds, in rising order."""
    joints: F64Array
    """The (T, 25, 3) joint positions, with NaN for those that were not tracked."""

    def at(self, times: F64Array) -> F64Array:
        """Returns the joints interpolated to these times, with NaN where the track has no frame nearby."""
        later = np.searchsorted(self.times, times).clip(1, len(self.times) - 1)
        gap = self.times[later] - self.times[later - 1]
        part = (times - self.times[later - 1]) / np.maximum(gap, 1e-9)
        part[(gap > _LONGEST_GAP) | (part < 0) | (part > 1)] = np.nan
        return np.asarray(
            self.joints[later - 1] + (self.joints[later] - self.joints[later - 1]) * part[:, None, None]
        )


def tracks_of(frames: Iterable[BodyFrame], origin_ns: int = 0) -> list[Track]:
    """Groups the frames' bodies by id, and returns each id's joint positions over time, for the ids seen longest.

    The times are seconds since `origin_ns`.
    """
    rows: dict[int, dict[int, F64Array]] = defaultdict(dict)
    for frame in frames:
        for body in frame.bodies:
            rows[body.id][frame.time_ns] = np.where(
                body.tracking[:, None] == Tracking.TRACKED, body.positions, np.nan
            )
    longest = sorted((own for own in rows.values() if len(own) > 1), key=len, reverse=True)[:_LONGEST_TRACKS]
    return [
        Track(
            (np.array(sorted(own)) - origin_ns) / SECOND, np.array([own[time] for time in sorted(own)], np.float64)
        )
        for own in longest
    ]


def sideless(joints: F64Array) -> F64Array:
    """Returns the joints with each left and right pair replaced by its midpoint, so that the result is the same if
    a sensor has swapped the sides.
    """
    return np.asarray((joints + joints[..., OTHER_SIDE, :]) / 2)


def offset_by_motion(tracks: list[Track], others: list[Track]) -> float | None:
    """Returns the offset between two sensors' clocks, as the seconds to add to the times of `others`.

    It finds the offset at which a person in `others` best matches the movement of one in `tracks`. It returns None
    if no two match well enough.
    """
    best_score = 0.0
    best_offset = None
    for (start, one), (other_start, other) in product(map(_signature, tracks), list(map(_signature, others))):
        known, other_known = ~np.isnan(one), ~np.isnan(other)
        products, energy, other_energy, overlap = (
            _correlate(np.nan_to_num(a), np.nan_to_num(b))
            for a, b in (
                (one, other),
                (one**2, other_known),
                (known, other**2),
                (known, other_known),
            )
        )
        likeness = products / np.sqrt(np.maximum(energy, 1e-9) * np.maximum(other_energy, 1e-9))
        overlap /= one.shape[1]
        scores = np.where(
            (overlap >= _LEAST_OVERLAP) & (likeness > _LEAST_LIKENESS), likeness * np.abs(overlap) ** 0.25, 0
        )
        if scores[peak := int(scores.argmax())] > best_score:
            before, at, after = likeness.take([peak - 1, peak, peak + 1], mode="clip")
            between = np.clip((before - after) / (2 * min(before - 2 * at + after, -1e-9)), -0.5, 0.5)
            best_score = scores[peak]
            best_offset = start - other_start + (peak + between - len(other) + 1) / _RATE
    return best_offset


def _signature(track: Track) -> tuple[float, F64Array]:
    """Returns (the start time, a (T, channels) array of motion signals) for one body's joints over time.

    The signals are the same from any viewpoint, so they can be compared between sensors. They are the limb joints'
    distances from the spine, the distances between left and right joints, and the trunk's speed.
    """
    joints = track.at(np.arange(track.times[0], track.times[-1] + 1e-6, 1 / _RATE))
    reach = np.linalg.norm(joints - joints[:, Joint.SPINE_MID, None], axis=-1)
    spread = np.linalg.norm(joints - joints[:, OTHER_SIDE], axis=-1)
    middle = joints[:, Joint.SPINE_MID]
    later, earlier = (middle.take(np.arange(len(middle)) + step, axis=0, mode="clip") for step in (4, -4))
    speed = np.linalg.norm(later - earlier, axis=-1)
    channels = np.ma.masked_invalid(
        np.column_stack([(reach + reach[:, OTHER_SIDE])[:, _ENDS] / 2, spread[:, _ENDS], 3 * speed])
    )
    return float(track.times[0]), np.asarray((channels - channels.mean(axis=0)).filled(np.nan))


def _correlate(one: F64Array, other: F64Array) -> F64Array:
    """Returns the cross-correlation summed over the channels, for each lag from 1 - len(other) to len(one) - 1."""
    length = len(one) + len(other) - 1
    spectra = np.fft.rfft(one, length, axis=0) * np.fft.rfft(other[::-1], length, axis=0)
    return np.fft.irfft(spectra.sum(axis=1), length)
