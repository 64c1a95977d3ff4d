"""Finds the frames that a figure must not rest on: impossible poses, glitches and inferred joints."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinectviz.model.arrays import Bytes, Doubles
from kinectviz.model.bodies import HIPS, SHOULDERS, Joint, Tracking
from kinectviz.motion import signals
from kinectviz.motion.angles import ANGLE_KINDS
from kinectviz.motion.signals import Flags

LIMITS = {
    "elbow_flexion": (0, 170),
    "knee_flexion": (0, 170),
    "shoulder_flexion": (-120, 180),
    "hip_flexion": (-90, 155),
    "hip_abduction": (-60, 90),
    "trunk_rotation": (-90, 90),
}
"""The degrees that a supple person can reach, with room for a tracker's error."""

_KINDS = {name: (kind, side) for kind, sides in ANGLE_KINDS.items() for side, name in sides.items()}
_BONES = {
    "elbow": ("upper arm", "forearm"),
    "knee": ("thigh", "shin"),
    "shoulder": ("upper arm", "trunk", "shoulders"),
    "hip": ("thigh", "trunk", "hips"),
    "trunk": ("trunk", "hips"),
}
_LIMB_BONES = {
    "upper arm": ("SHOULDER", "ELBOW"),
    "forearm": ("ELBOW", "WRIST"),
    "thigh": ("HIP", "KNEE"),
    "shin": ("KNEE", "ANKLE"),
}
_MOST_STRETCH, _MOST_THIGH_STRETCH = 2.0, 3.0
"""By what factor a bone may differ from its usual length. A Kinect v1 can halve a seated person's thigh."""

_SPIKE_SECONDS, _LEAST_SPIKE_DEGREES, _SPIKE_DEVIATIONS = 0.1, 8.0, 4.5
_LEAP_DEGREES, _LEAP_RATIO, _LONGEST_LEAP_SECONDS = 25.0, 3.0, 0.5
_BREAKDOWN_SECONDS, _BREAKDOWN_SHARE = 0.5, 0.4
_SMEAR_DEGREES = 1.0


@dataclass(frozen=True)
class Doubts:
    """For one angle, (T,) booleans."""

    wrong: Flags
    """The pose is impossible, or a glitch."""
    left_out: Flags
    """It is wrong, or rests on an inferred joint."""


class Screening:
    """Judges a person's frames as they were read, since a filter spreads a glitch until it looks like movement."""

    def __init__(
        self, time: Doubles, positions: Doubles, degrees: dict[str, Doubles], states: dict[str, Bytes]
    ) -> None:
        self._time, self._positions, self._degrees, self._states = time, positions, degrees, states
        self._found: dict[tuple[str, tuple[float, ...]], Doubts] = {}
        self._misshapen: dict[tuple[str, str], Flags] = {}

    def doubts(self, angle: str, time: Doubles, lowpasses: tuple[float, ...]) -> Doubts:
        """Returns the doubts at these times, once the frames have been through filters of these frequencies."""
        if (key := (angle, lowpasses)) not in self._found:
            wrong = self._wrong(angle)
            left_out = wrong | (self._states[angle] == Tracking.INFERRED)
            self._found[key] = Doubts(*(self._smeared(angle, flags, lowpasses) for flags in (wrong, left_out)))
        own, (before, after) = self._found[key], signals.neighbors(self._time, time)
        wrong = own.wrong[before] | own.wrong[after]
        return Doubts(wrong, wrong | own.left_out[before] | own.left_out[after])

    def _wrong(self, angle: str) -> Flags:
        degrees, wrong = self._degrees[angle], self._impossible(angle)
        known = np.flatnonzero(~np.isnan(degrees))
        if len(known) < 3:
            return wrong
        # Where many poses are impossible the tracker is lost, and the possible ones among them are luck.
        rate = 1 / float(np.median(np.diff(self._time[known])))
        wrong[known] |= signals.running_mean(wrong[known], round(_BREAKDOWN_SECONDS * rate)) > _BREAKDOWN_SHARE
        if len(rest := known[~wrong[known]]) > 4:
            wrong[rest] = _spikes(degrees[rest], rate) | _leaps(self._time[rest], degrees[rest])
        return wrong

    def _impossible(self, angle: str) -> Flags:
        kind, side = _KINDS[angle]
        joint = kind.partition("_")[0]
        bones = _BONES[joint] + ("shoulders",) * (kind == "trunk_rotation")
        # The joint's other angles, and those of the part that it hangs from, rest on the same points.
        related = {angle}
        if joint in ("knee", "hip"):
            related |= {f"hip_flexion_{side}", f"hip_abduction_{side}"}
        if "trunk" in bones:
            related.add("trunk_rotation")
        flags = [self._is_misshapen(bone, side if bone in _LIMB_BONES else "") for bone in bones]
        for name in related:
            low, high = LIMITS.get(_KINDS[name][0], (-180, 180))
            flags.append((self._degrees[name] < low) | (self._degrees[name] > high))
        return np.asarray(np.logical_or.reduce(flags) & ~np.isnan(self._degrees[angle]))

    def _is_misshapen(self, bone: str, side: str) -> Flags:
        if (bone, side) not in self._misshapen:
            if bone == "trunk":
                start, end = (self._positions[:, pair].mean(axis=1) for pair in (HIPS, SHOULDERS))
            else:
                names = _LIMB_BONES.get(bone, ())
                joints = [Joint[f"{name}_{side.upper()}"] for name in names] or (
                    HIPS if bone == "hips" else SHOULDERS
                )
                start, end = (self._positions[:, joint] for joint in joints)
            lengths = np.linalg.norm(end - start, axis=1)
            usual = 0.0 if np.isnan(lengths).all() else np.nanmedian(lengths)
            most = _MOST_THIGH_STRETCH if bone == "thigh" else _MOST_STRETCH
            self._misshapen[bone, side] = (lengths > usual * most) | (lengths < usual / most)
        return self._misshapen[bone, side]

    def _smeared(self, angle: str, flags: Flags, lowpasses: tuple[float, ...]) -> Flags:
        """Returns the flagged frames, and those that the filters move by a degree on account of them."""
        time, degrees = self._time, self._degrees[angle]
        known = ~np.isnan(degrees)
        if not lowpasses or not flags.any() or not (sound := known & ~flags).any():
            return flags
        errors = degrees[known] - np.interp(time[known], time[sound], degrees[sound])
        error, rate = np.interp(time, time[known], errors)[:, None, None], (len(time) - 1) / (time[-1] - time[0])
        for hertz in lowpasses:
            error = signals.lowpassed(error, rate, hertz) if hertz < rate / 2 - 1e-3 else error
        return np.asarray(flags | (np.abs(error[:, 0, 0]) > _SMEAR_DEGREES))


def _spikes(degrees: Doubles, rate: float) -> Flags:
    """Returns the rows that stray far more from their neighbors than those do from each other (Hampel's test)."""
    windows = signals.windows(degrees, max(2, round(_SPIKE_SECONDS * rate)), "reflect")
    middle = np.median(windows, axis=1)
    spread = np.median(np.abs(windows - middle[:, None]), axis=1)
    return np.asarray(np.abs(degrees - middle) > np.maximum(_LEAST_SPIKE_DEGREES, _SPIKE_DEVIATIONS * spread))


def _leaps(time: Doubles, degrees: Doubles) -> Flags:
    """Returns the rows between a leap and the leap back. No limb starts and stops within one frame."""
    changes = np.diff(degrees)
    around = np.pad(np.abs(changes), 1)
    leaps = np.flatnonzero(
        np.abs(changes) > np.maximum(_LEAP_DEGREES, _LEAP_RATIO * (around[:-2] + around[2:]) / 2)
    )
    flags, landed = np.zeros(len(time), bool), -1
    for out, back in pairwise(leaps.tolist()):
        if out > landed and changes[out] * changes[back] < 0 and time[back] - time[out] <= _LONGEST_LEAP_SECONDS:
            flags[out + 1 : back + 1], landed = True, back
    return flags
