"""Smooths the pose model's joints over time.

Live it uses only past frames, and in a file the following ones too.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solveh_banded

from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import HANDS, JOINT_COUNT, Body, Joint, Tracking
from kinectviz.model.clock import SECOND
from kinectviz.tracking.pose.bones import with_lengths
from kinectviz.tracking.pose.lifting import CARRIERS

_LONGEST_STEP_SECONDS = 0.3
"""Across a longer gap, nothing is known of how a joint moved."""
_MEASURED_DEPTH_DOUBT = 1.0
"""The `depth_doubt` that `with_lengths` is given where a person's distance is measured."""
_GUESSED_DEPTH_DOUBT = 6.0
"""The `depth_doubt` that `with_lengths` is given where a person's distance is a guess."""
_MOST_CORRECTION = 0.1
"""A joint that had to be moved this far from where it was seen counts as inferred."""
_LONGEST_SURE_STEP = 0.09
"""A joint that travels farther than this in a frame is smeared in depth, and counts as inferred. On real people one
in seven of those is over 20 cm off, against one in 300 of the others."""
_IN_HANDS = np.isin(CARRIERS, [Joint.WRIST_LEFT, Joint.WRIST_RIGHT])
_CLAPPING_METERS = (0.2, 0.35)
"""The gaps between the hands at which they get the first and the second of `_HAND_AGILITIES`."""
_HAND_AGILITIES = (8.0, 1.0)
"""How quickly the live filter follows the hands when they are close together, and when they are apart."""

_RESTING_SECONDS = 0.15
"""How long the live filter takes to follow a joint at rest."""
_SURPRISE_SECONDS = 0.03
"""The time over which the live filter averages its error."""
_SURPRISE_METERS = 0.025
"""An average error of this size makes the live filter twice as quick."""
_MOMENTUM = 0.15
"""The gain with which the live filter's error corrects a joint's velocity."""
_COASTING_SECONDS = 2.0
"""The time constant with which a joint's velocity dies away in the live filter."""
_SHORTEST_PACE_SECONDS = 1 / 30
"""A faster camera gets the gains of this one, so that it too lags by no more than one of its own frames."""
_LEAST_LIVE_TRUST = 0.4

_ROUNDS = 4
_STIFFNESS = 1e-5
"""The cost of a joint's squared acceleration, in s⁴."""
_BRISK = 2.0
"""The acceleration, in m/s², above which the cost grows only in proportion."""
_STRAY_METERS = 0.06
"""A measurement that is further from the path than this counts for ever less."""
_LEAST_TRUST = 0.05


@dataclass(frozen=True, eq=False)
class Measurement:
    """One person's body as estimated from a single frame, before it is smoothed over time."""

    time_ns: int
    body: Body
    trust: F64Array
    """A weight for each joint, from 0 for a guess to 1 for a joint in clear view."""
    lengths: F64Array
    """The lengths of the person's bones, as far as they are known by this frame."""
    is_measured: bool
    """Whether depth gave the distance."""

    @cached_property
    def agility(self) -> F64Array:
        """A factor for each joint that weakens its smoothing: 1 is normal, and higher follows the measurements
        faster.

        It is high for hands that are close together, since repeated claps move them hardly more than the noise
        does.
        """
        gap = math.dist(*self.body.positions[list(HANDS)])
        return np.where(_IN_HANDS, np.interp(gap, _CLAPPING_METERS, _HAND_AGILITIES), 1.0)

    def finished(self, joints: F64Array, lengths: F64Array, steps: F64Array | None = None) -> Body:
        """Returns the final `Body`, made from the smoothed `joints` with the limbs adjusted to these bone lengths.

        A joint is marked as inferred if it ends up far from where it was measured, or moves too fast for depth to
        be reliable. `steps` (25, 3) is how far each joint travels in a frame, if that is known.
        """
        depth_doubt = _MEASURED_DEPTH_DOUBT if self.is_measured else _GUESSED_DEPTH_DOUBT
        joints = with_lengths(joints, lengths, self.trust, depth_doubt)
        shifts = (joints - self.body.positions)[:, : 3 if self.is_measured else 2]
        is_doubted = np.linalg.norm(shifts, axis=1) > _MOST_CORRECTION
        if self.is_measured and steps is not None:
            is_doubted |= np.linalg.norm(steps, axis=1) > _LONGEST_SURE_STEP
        return replace(
            self.body,
            positions=joints.astype(np.float32),
            tracking=np.where(is_doubted, Tracking.INFERRED, self.body.tracking),
        )


class LiveFilter:
    """Smooths one person's joints frame by frame, with an alpha-beta filter for each joint.

    The gain rises while a joint's prediction keeps missing in the same direction. The filter thus lags little in a
    steady movement, and catches up quickly when a movement starts or turns.
    """

    def __init__(self) -> None:
        self._time_ns: int | None = None
        self._joints, self._velocities, self._surprise = np.zeros((3, JOINT_COUNT, 3))

    def steadied(self, new: Measurement) -> Body:
        """Takes a person's next measurement, and returns their smoothed body."""
        seconds = math.inf if self._time_ns is None else (new.time_ns - self._time_ns) / SECOND
        self._time_ns = new.time_ns
        measured = new.body.positions.astype(np.float64)
        if not 0 < seconds <= _LONGEST_STEP_SECONDS:
            self._joints = measured
            (self._velocities, self._surprise) = np.zeros((2, JOINT_COUNT, 3))
            return new.finished(measured, new.lengths)
        velocities = self._velocities * math.exp(-seconds / _COASTING_SECONDS)
        expected = self._joints + velocities * seconds
        errors = measured - expected
        pace = max(seconds, _SHORTEST_PACE_SECONDS)
        self._surprise = errors + (self._surprise - errors) * math.exp(-pace / _SURPRISE_SECONDS)
        urgency = new.agility + np.square(self._surprise).sum(axis=1) / _SURPRISE_METERS**2
        gains = -np.expm1(-pace / _RESTING_SECONDS * urgency)[:, None]
        trust = new.trust.clip(min=_LEAST_LIVE_TRUST)[:, None]
        before = self._joints
        self._joints = expected + trust * gains * errors
        self._velocities = velocities + _MOMENTUM * np.square(trust) * gains * errors / pace
        return new.finished(self._joints, new.lengths, measured - before)


def in_hindsight(now: Measurement, around: Sequence[Measurement]) -> Body:
    """Returns the body of the measurement `now`, smoothed using the same person's earlier and later measurements.
    `around` has everybody's measurements from the surrounding frames, in order of time.

    Large accelerations are penalized linearly and not by their square, so that a clap stays sharp. Outliers get
    little weight.
    """
    own = [each for each in around if each.body.id == now.body.id]
    place = own.index(now)
    past = _unbroken(now, own[:place][::-1], -1)
    future = _unbroken(now, own[place + 1 :], 1)
    run = [*past[::-1], now, *future]
    if len(run) < 3:
        return now.finished(now.body.positions.astype(np.float64), run[-1].lengths)
    measured = np.stack([each.body.positions for each in run], axis=1).astype(np.float64)
    trust = np.stack([each.trust for each in run], axis=1).clip(min=_LEAST_TRUST)
    weights = trust * np.stack([each.agility for each in run], axis=1)
    steps = np.diff([each.time_ns for each in run]) / SECOND
    path = _smoothest(measured, weights, steps)
    return now.finished(path[:, len(past)], run[-1].lengths, np.gradient(path, axis=1)[:, len(past)])


def _unbroken(start: Measurement, others: Sequence[Measurement], direction: int) -> list[Measurement]:
    """Returns the measurements in `others` that follow on from `start`, stopping at a long gap or a repeated
    timestamp. `direction` is 1 for forward in time, and -1 for backward.
    """
    run = [start]
    for each in others:
        if not 1e-3 < direction * (each.time_ns - run[-1].time_ns) / SECOND <= _LONGEST_STEP_SECONDS:
            break
        run.append(each)
    return run[1:]


def _smoothest(measured: F64Array, trust: F64Array, steps: F64Array) -> F64Array:
    """Returns a smoothed copy of `measured`, the (25, N, 3) positions of the joints over N frames.

    `trust` weights each measurement, and `steps` has the times between frames. It uses iteratively reweighted least
    squares, solved as one banded system.
    """
    count = measured.shape[1]
    first, last = 2 / (steps[:-1] + steps[1:]) / np.array([steps[:-1], steps[1:]])
    taps = np.array([first, -first - last, last])
    weights = trust
    stiffness = np.full((JOINT_COUNT, count - 2), _STIFFNESS / 10)
    for _ in range(_ROUNDS):
        bands = np.zeros((3, JOINT_COUNT, count))
        bands[0] = weights
        for band in range(3):
            for tap in range(3 - band):
                bands[band, :, tap : count - 2 + tap] += stiffness * (taps[tap] * taps[tap + band])
        pulls = (weights[..., None] * measured).reshape(-1, 3)
        path = solveh_banded(bands.reshape(3, -1), pulls, lower=True, check_finite=False).reshape(measured.shape)
        accelerations = sum(taps[tap, :, None] * path[:, tap : count - 2 + tap] for tap in range(3))
        stiffness = _STIFFNESS / np.sqrt(1 + np.square(accelerations).sum(axis=2) / _BRISK**2)
        weights = trust / np.sqrt(1 + np.square(path - measured).sum(axis=2) / _STRAY_METERS**2)
    return np.asarray(path)
