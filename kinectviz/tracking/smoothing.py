"""Steadies one skeleton's joints with the One Euro filter (Casiez, Roussel and Vogel, 2012), by its timestamps."""

from dataclasses import replace
from math import tau

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array, U8Array, read_only
from kinectviz.model.bodies import JOINT_COUNT, Body, Tracking
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, Stream
from kinectviz.settings.tracking import TrackingOptions

_SPEED_CUTOFF_HZ = 1.0
_FASTEST_JOINT = 15.0
"""The fastest that a joint can move, in meters a second. Anything faster is the sensor changing its mind."""
_SHORTEST_LEAP = 0.3
"""The shortest step, in meters, that counts as a jump.

Without it, stamps close together would make every step too fast.
"""
_FASTEST_GUESS = 1.5
_FASTEST_RECOVERY = 3.0
_RECOVERY_SECONDS = 0.2
"""For this long after it was inferred, a joint is still on its way back from the guess."""
_SWING_SPEED = 0.8
"""An inferred joint is believed if it keeps up a movement that was faster than this, in meters a second."""
_SWING_SECONDS = 0.5
"""The longest time for which an inferred joint in a quick movement is believed."""
_SWING_SWERVE = 0.8
"""The share of its step by which an inferred joint may stray from a quick movement and still be believed."""


class JointFilter:
    """Smooths one body's joints, and gives their velocities. It limits how fast inferred joints may move."""

    def __init__(self, body: Body) -> None:
        self.positions: F32Array = body.positions
        self.velocities: F32Array = read_only(np.zeros((JOINT_COUNT, 3), np.float32))
        self.tracking = body.tracking
        """The body's states, but with the inferred joints that are believed counted as tracked."""
        self._steps = np.zeros((JOINT_COUNT, 3))
        self._believed_for = np.zeros(JOINT_COUNT)
        self._seen = body.tracking != Tracking.NOT_TRACKED.value
        self._points = self._measured = _finite(body)
        self._trend = np.zeros((JOINT_COUNT, 3))
        self._doubt = (body.tracking == Tracking.INFERRED.value) * _RECOVERY_SECONDS

    def advance(self, body: Body, seconds: float, options: TrackingOptions) -> None:
        """Updates `positions`, `velocities` and `tracking` from a new frame's body, `seconds` after the last."""
        measured = _finite(body)
        self.tracking = self._believed(body.tracking, measured - self._measured, seconds)
        seen = self.tracking != Tracking.NOT_TRACKED.value
        inferred = self.tracking == Tracking.INFERRED.value
        self._doubt = np.where(inferred, _RECOVERY_SECONDS, self._doubt - seconds)
        doubted = self._doubt > 0
        plausible = _lengths(measured - self._measured) < max(_FASTEST_JOINT * seconds, _SHORTEST_LEAP)
        follows = (seen & self._seen & (plausible | doubted))[:, None]

        # A joint that does not follow on from the last frame starts afresh where it is, at rest.
        pull = (measured - self._points) * follows
        self._trend += (pull / seconds - self._trend) * _share(_SPEED_CUTOFF_HZ, seconds)
        self._trend *= follows
        step = pull
        if options.smoothing:
            cutoff = options.smoothing_cutoff + options.smoothing_beta * _lengths(self._trend)
            step = pull * _share(cutoff, seconds)[:, None]
        if doubted.any():
            longest = np.where(inferred, _FASTEST_GUESS, _FASTEST_RECOVERY) * seconds
            step = step * np.where(doubted, longest / np.maximum(_lengths(step), longest), 1)[:, None]
        self._points = measured - pull + step if options.smoothing else measured
        self._measured = measured
        self._seen = seen

        self.positions = read_only(np.where(seen[:, None], self._points.astype(np.float32), body.positions))
        slowed = np.maximum(_lengths(step) / _FASTEST_JOINT, seconds)
        self.velocities = read_only((step / slowed[:, None]).astype(np.float32))

    def _believed(self, states: U8Array, steps: F64Array, seconds: float) -> U8Array:
        """Returns the joints' tracking states, with an inferred joint briefly counted as tracked while it continues
        a quick, steady movement. A tracker may mark a joint as inferred only because it is fast.
        """
        before = self._steps
        self._steps = steps
        if not (inferred := states == Tracking.INFERRED.value).any():
            self._believed_for[:] = 0
            return states
        self._believed_for = (self._believed_for + seconds) * inferred
        was_swinging = (self.tracking == Tracking.TRACKED.value) & (_lengths(before) > _SWING_SPEED * seconds)
        keeps_on = _lengths(steps - before) < _SWING_SWERVE * np.maximum(_lengths(steps), _lengths(before))
        believed = inferred & was_swinging & keeps_on & (self._believed_for < _SWING_SECONDS)
        return read_only(np.where(believed, Tracking.TRACKED.value, states).astype(np.uint8))


def _share(cutoff_hz: F64Array | float, seconds: float) -> F64Array:
    """Returns the share of the way to a new value that a low-pass filter goes in one step."""
    turn = cutoff_hz * (tau * seconds)
    return np.asarray(turn / (1 + turn))


def _finite(body: Body) -> F64Array:
    return np.where(np.isnan(body.positions), 0, body.positions.astype(np.float64))


def _lengths(vectors: F64Array) -> F64Array:
    return np.asarray(np.sqrt((vectors * vectors).sum(axis=1)))


def smoothed(frames: FrameSet) -> FrameSet:
    """Returns the frame set with the raw joint positions of each tracked person's body replaced by the smoothed
    ones.

    Bodies that tracking does not follow stay as they are.
    """
    seen = frames.parts.get(Stream.BODIES)
    if not isinstance(seen, BodyFrame):
        return frames
    positions = {player.id: player.positions for player in frames.players}
    bodies = tuple(replace(body, positions=positions.get(body.id, body.positions)) for body in seen.bodies)
    return replace(frames, parts={**frames.parts, Stream.BODIES: replace(seen, bodies=bodies)})
