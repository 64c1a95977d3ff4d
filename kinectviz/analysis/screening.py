"""Finds the frames that a statistic must not rest on: impossible poses, glitches and inferred joints."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinectviz.analysis import signals
from kinectviz.analysis.angles import ANGLE_KINDS, between, dot
from kinectviz.analysis.signals import Flags, Places
from kinectviz.model.arrays import F64Array, U8Array
from kinectviz.model.bodies import HIPS, SHOULDERS, Joint, Tracking
from kinectviz.model.stamps import neighbors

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
_BONES: dict[str, tuple[str, ...]] = {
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
_MOST_STRETCH = 2.0
"""The factor by which a bone may differ from its usual length."""
_MOST_THIGH_STRETCH = 3.0
"""The factor by which a thigh may differ from its usual length. A Kinect v1 can halve a seated person's thigh."""
_TUMBLE_DEGREES = 15.0
"""The least turn of the trunk from one frame to the next that can count as a tracking error."""
_TUMBLE_SPEED = 600.0
"""The speed, in degrees a second, above which no real trunk tips over."""

_SPIKE_SECONDS = 0.1
"""The time to either side of a frame from which the median is taken, when looking for spikes in an angle."""
_LEAST_SPIKE_DEGREES = 8.0
"""The least difference between an angle and its local median that counts as a spike."""
_SPIKE_DEVIATIONS = 4.5
"""A spike differs from the local median by more than this many times the local spread."""
_JOLT_DEGREES = 3.0
"""How far an angle must go out and back within one frame to be a glitch."""
_JOLT_METERS = 0.06
"""How far one end of a bone must go out and back within one frame to be a glitch."""
_LEAP_DEGREES = 25.0
"""The least change of an angle between two frames that counts as a leap."""
_LEAP_RATIO = 3.0
"""A leap is more than this many times as large as the changes just before and after it."""
_LONGEST_LEAP_SECONDS = 0.5
"""An angle that leaps away and leaps back within this time was wrong in between."""
_BREAKDOWN_SECONDS = 0.5
"""The time to either side of a frame in which wrong frames are counted, to tell if tracking has broken down."""
_BREAKDOWN_SHARE = 0.4
"""Tracking has broken down where more than this share of the frames are wrong."""
_RECOVERY_SECONDS = 1.0
"""How long tracking must hold between two breakdowns to be believed."""
_SMEAR_DEGREES = 1.0


@dataclass(frozen=True)
class Doubts:
    """The frames in which one angle cannot be trusted, as (T,) booleans."""

    wrong: Flags
    """Whether the pose is impossible, or a glitch."""
    left_out: Flags
    """Whether the frame is wrong, or the angle rests on an inferred joint."""


class Screening:
    """Finds the doubtful frames of each angle of one person.

    It judges the frames as they were read, since a filter spreads a glitch until it looks like movement.
    """

    def __init__(
        self, time: F64Array, positions: F64Array, degrees: dict[str, F64Array], states: dict[str, U8Array]
    ) -> None:
        self._time, self._positions, self._degrees, self._states = time, positions, degrees, states
        self._found: dict[tuple[str, tuple[float, ...]], Doubts] = {}
        self._bones: dict[tuple[str, str], tuple[F64Array, Flags, Flags]] = {}
        self._last_asked: tuple[F64Array, Places, Places] | None = None
        """The times that `doubts` was last given, with the frames before and after them. Each angle asks alike."""

    def doubts(self, angle: str, time: F64Array, lowpasses: tuple[float, ...]) -> Doubts:
        """Returns flags for whether an angle is untrustworthy at each of these times.

        `lowpasses` are the frequencies of the low-pass filters applied to the motion, which spread a bad frame's
        error to its neighbors.
        """
        if (asked := self._last_asked) is None or asked[0] is not time:
            asked = self._last_asked = time, *neighbors(self._time, time)
        own, (_, before, after) = self._judged(angle, lowpasses), asked
        wrong = own.wrong[before] | own.wrong[after]
        return Doubts(wrong, wrong | own.left_out[before] | own.left_out[after])

    def unsmeared(self, angle: str, start: float, end: float, lowpasses: tuple[float, ...]) -> F64Array:
        """Returns corrected degrees of a joint angle for the good frames that low-pass filtering has spoiled. A
        filter spreads a bad frame's error to its neighbors, so this interpolates over the bad frames first, and
        then filters. Only frames from `start` to `end` are included. Without these values, one bad frame beside a
        peak would remove the peak from the range of motion.
        """
        time, degrees, doubtful = self._time, self._degrees[angle], self._judged(angle, ()).left_out
        sound = ~np.isnan(degrees) & ~doubtful
        if not (rows := self._judged(angle, lowpasses).left_out & sound & (time >= start) & (time <= end)).any():
            return np.empty(0)
        bridged = np.where(np.isnan(degrees), np.nan, np.interp(time, time[sound], degrees[sound]))
        return np.asarray(self._filtered(bridged[:, None], lowpasses)[rows, 0])

    def _judged(self, angle: str, lowpasses: tuple[float, ...]) -> Doubts:
        """Returns flags for the original frames in which an angle is untrustworthy. They include the neighbors to
        which low-pass filters of these frequencies would spread the error.
        """
        if (key := (angle, lowpasses)) not in self._found:
            if lowpasses:
                own = self._judged(angle, ())
                flags = [self._smeared(angle, each, lowpasses) for each in (own.wrong, own.left_out)]
            else:
                flags = [wrong := self._wrong(angle), wrong | (self._states[angle] == Tracking.INFERRED)]
            self._found[key] = Doubts(*flags)
        return self._found[key]

    def _filtered(self, curves: F64Array, lowpasses: tuple[float, ...]) -> F64Array:
        """Returns (T, N) curves after low-pass filters at each of these frequencies."""
        rate = (len(self._time) - 1) / (self._time[-1] - self._time[0])
        for hertz in lowpasses:
            curves = signals.lowpassed(curves[:, None], rate, hertz)[:, 0] if hertz < rate / 2 - 1e-3 else curves
        return curves

    def _wrong(self, angle: str) -> Flags:
        """Returns flags for the frames in which a joint angle is physically impossible or a tracking glitch.
        Periods with so many impossible poses that the tracker must have lost the person are flagged entirely.
        """
        degrees, wrong = self._degrees[angle], self._impossible(angle)
        known = np.flatnonzero(~np.isnan(degrees))
        if len(known) < 3:
            return wrong
        # Where many poses are impossible the tracker is lost, and the possible ones among them are luck.
        rate = 1 / float(np.median(np.diff(self._time[known])))
        is_lost = signals.running_mean(wrong[known], round(_BREAKDOWN_SECONDS * rate)) > _BREAKDOWN_SHARE
        begins, ends = signals.runs_of(is_lost)
        for found, lost_again in zip(ends, begins[1:], strict=False):
            is_lost[found:lost_again] = lost_again - found < _RECOVERY_SECONDS * rate
        wrong[known] |= is_lost
        for _, _, jolts in self._bones_of(angle):
            wrong[known] |= jolts[known]
        if len(rest := known[~wrong[known]]) > 4:
            wrong[rest] = _spikes(degrees[rest], rate) | _leaps(self._time[rest], degrees[rest])
        return wrong | _jolts(degrees[:, None], _JOLT_DEGREES)

    def _impossible(self, angle: str) -> Flags:
        """Returns a flag for each frame whose pose is physically impossible for this angle.

        That is when one of the angle's bones has an implausible length or the trunk suddenly tips over, or when
        this angle or a related one is past human limits.
        """
        kind, side = _KINDS[angle]
        joint = kind.partition("_")[0]
        # The joint's other angles, and those of the part that it hangs from, rest on the same points.
        related = {angle}
        if joint in ("knee", "hip"):
            related |= {f"hip_flexion_{side}", f"hip_abduction_{side}"}
        if "trunk" in _BONES[joint]:
            related.add("trunk_rotation")
        flags = [misshapen for _, misshapen, _ in self._bones_of(angle)]
        for name in related:
            low, high = LIMITS.get(_KINDS[name][0], (-180, 180))
            flags.append((self._degrees[name] < low) | (self._degrees[name] > high))
        return np.asarray(np.logical_or.reduce(flags) & ~np.isnan(self._degrees[angle]))

    def _bones_of(self, angle: str) -> list[tuple[F64Array, Flags, Flags]]:
        """Returns a tuple for each bone that the angle is computed from: its (T, 3) vectors, flags for the frames
        in which it is physically impossible, and flags for its one-frame glitches.
        """
        kind, side = _KINDS[angle]
        bones = _BONES[kind.partition("_")[0]]
        if kind == "trunk_rotation":
            bones += ("shoulders",)
        return [self._bone(bone, side if bone in _LIMB_BONES else "") for bone in bones]

    def _bone(self, bone: str, side: str) -> tuple[F64Array, Flags, Flags]:
        """Returns a tuple for one bone: its (T, 3) vectors, flags for the frames in which it is physically
        impossible, and flags for those in which it jumps away and straight back.
        """
        if (bone, side) not in self._bones:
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
            misshapen = (lengths > usual * most) | (lengths < usual / most)
            vectors = end - start
            if bone == "trunk":
                turns = np.degrees(between(vectors[:-1], vectors[1:]))
                tumbles = np.pad(turns > np.maximum(_TUMBLE_DEGREES, _TUMBLE_SPEED * np.diff(self._time)), 1)
                misshapen |= tumbles[:-1] | tumbles[1:]
            self._bones[bone, side] = vectors, misshapen, _jolts(vectors, _JOLT_METERS)
        return self._bones[bone, side]

    def _smeared(self, angle: str, flags: Flags, lowpasses: tuple[float, ...]) -> Flags:
        """Returns `flags` widened to the frames to which low-pass filtering spreads the flagged frames' error.

        A frame is added if the angle, or one of its bones, moves by more than a degree as a result.
        """
        time, degrees = self._time, self._degrees[angle]
        known = ~np.isnan(degrees)
        if not flags.any() or not (sound := known & ~flags).any():
            return flags
        # The filter works on joints, so a bone that is far off moves its neighbors even if the angle looks right.
        bones = np.stack([vectors for vectors, _, _ in self._bones_of(angle)], axis=1)
        curves = np.column_stack([degrees, bones.reshape(len(time), -1)])
        errors = np.zeros_like(curves)
        for error, curve in zip(errors.T, curves.T, strict=True):
            error[flags] = np.nan_to_num(curve[flags] - np.interp(time[flags], time[sound], curve[sound]))
        errors = self._filtered(errors, lowpasses)
        turns = np.degrees(between(bones, bones + errors[:, 1:].reshape(bones.shape)))
        return np.asarray(flags | (np.abs(errors[:, 0]) > _SMEAR_DEGREES) | (turns > _SMEAR_DEGREES).any(axis=1))


def _spikes(degrees: F64Array, rate: float) -> Flags:
    """Returns the rows that stray far more from their neighbors than those do from each other (Hampel's test)."""
    windows = signals.windows(degrees, max(2, round(_SPIKE_SECONDS * rate)), "reflect")
    middle = np.median(windows, axis=1)
    spread = np.median(np.abs(windows - middle[:, None]), axis=1)
    return np.asarray(np.abs(degrees - middle) > np.maximum(_LEAST_SPIKE_DEGREES, _SPIKE_DEVIATIONS * spread))


def _jolts(values: F64Array, least: float) -> Flags:
    """Flags one-frame glitches: rows at which (T, N) values jump by over `least` and come straight back.

    It finds them even amid fast movement. A real turning point is not flagged, because the rows around it already
    curve toward it.
    """
    padded = np.pad(values, [(2, 2), (0, 0)], "reflect")
    earlier, before, own, after, later = (padded[first : first + len(values)] for first in range(5))
    bulge, lead_up = own - (before + after) / 2, (before + after - earlier - later) / 2
    size = np.sqrt(dot(bulge, bulge))
    stands_out = np.minimum(dot(own - before, bulge), dot(own - after, bulge)) > least * size
    # The rows beside a glitch stand out too, the other way and half as far.
    around = np.pad(np.nan_to_num(size), 1)
    return np.asarray(
        stands_out & (dot(lead_up, bulge) < size**2 / 2) & (size >= np.maximum(around[:-2], around[2:]))
    )


def _leaps(time: F64Array, degrees: F64Array) -> Flags:
    """Flags the rows between a sudden jump of an angle and its jump back shortly after.

    Those are tracking errors, since no limb starts and stops within one frame.
    """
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
