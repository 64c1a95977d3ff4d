"""Moves joints, fingers and blobs ahead in time, to make up for the delay between the sensor and the light."""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array, read_only
from kinectviz.model.blobs import Blob
from kinectviz.model.bodies import Tracking
from kinectviz.model.clock import SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import Hand
from kinectviz.model.players import Player

_MEMORY_SECONDS = 0.1
"""The time over which a movement's steadiness is judged."""
_STILL_SPEED = 0.03
"""The meters a second below which a point is not predicted at all."""
_MOVING_SPEED = 0.15
"""The meters a second above which a steady point is predicted in full."""
_MOST_SPEEDUP = 1.5
"""How many times faster than in the frame before a point is believed to move."""
_LONGEST_STEP_NS = SECOND // 2
_TINY = 1e-9


class Trend:
    """Follows a few points from frame to frame, and says where each will be after a delay.

    A point is moved along its velocity as far as its steps have lately agreed with each other. The steps of noise
    and of a tracker's leaps do not agree, so those are left alone.
    """

    def __init__(self, points: F32Array, time_ns: int) -> None:
        self.time_ns = time_ns
        """The time at which the points were last measured."""
        self._points = points.astype(np.float64)
        self._velocities = np.zeros(points.shape)
        self._believed = np.zeros(points.shape)
        self._agreement = np.zeros(len(points))
        self._energy = np.zeros(len(points))

    def advance(self, points: F32Array, time_ns: int) -> None:
        """Takes the (N, 3) points of a later frame. A NaN point is unknown, and the last frame again is ignored."""
        if time_ns <= self.time_ns or np.array_equal(points, self._points, equal_nan=True):
            return
        seconds = (time_ns - self.time_ns) / SECOND
        before = self._velocities
        velocities = np.nan_to_num((points - self._points) / seconds, posinf=0, neginf=0)
        speeds, speeds_before = np.linalg.norm([velocities, before], axis=2)
        share = 1 - math.exp(-seconds / _MEMORY_SECONDS)
        self._agreement += ((velocities * before).sum(axis=1) - self._agreement) * share
        self._energy += ((speeds**2 + speeds_before**2) / 2 - self._energy) * share
        self._believed = velocities * np.minimum(_MOST_SPEEDUP * speeds_before / (speeds + _TINY), 1)[:, None]
        self._velocities = velocities
        self._points = points.astype(np.float64)
        self.time_ns = time_ns

    def shifts(self, shown: F32Array, seconds: float) -> F64Array:
        """Returns the (N, 3) meters by which to move the points from `shown`, which may be a smoothed form of them,
        to where they will be `seconds` after they were measured.
        """
        speeds = np.linalg.norm(self._believed, axis=1)
        moving = np.interp(speeds, (_STILL_SPEED, _MOVING_SPEED), (0, 1))
        steady = np.clip(self._agreement / (self._energy + _TINY), 0, 1)
        ahead = self._points + self._believed * seconds
        return np.asarray(np.nan_to_num((ahead - shown) * (moving * steady)[:, None]))


class Predictor:
    """Moves each frame set's players, hands and blobs ahead, along the way that they have lately moved.

    It runs last, so that gestures and events come from what was measured.
    """

    def __init__(self) -> None:
        self._trends: dict[Hashable, Trend] = {}
        self._earlier: dict[Hashable, Trend] = {}
        self._time_ns = 0
        self._delay = 0.0

    def moved_ahead(self, frames: FrameSet, seconds: float) -> FrameSet:
        """Returns the frame set with its players, hands and blobs where they are expected `seconds` later."""
        self._delay = seconds
        self._time_ns = frames.time_ns
        self._earlier, self._trends = self._trends, {}
        if not self._delay:
            return frames
        return replace(
            frames,
            players=tuple(map(self._player, frames.players)),
            found_hands=tuple(map(self._hand, frames.found_hands)),
            found_blobs=tuple(map(self._blob, frames.found_blobs)),
        )

    def _player(self, player: Player) -> Player:
        measured = player.positions if player.body is None else player.body.positions
        # An inferred joint is the tracker's guess, whose movement says little.
        known = np.where((player.tracking == Tracking.TRACKED.value)[:, None], measured, np.float32(np.nan))
        shifts = self._shifts((Player, player.id), known, player.positions)
        return replace(player, positions=_shifted(player.positions, shifts), is_predicted=True)

    def _hand(self, hand: Hand) -> Hand:
        """Returns the hand moved as a whole, so that its shape and its pinch stay as they were seen."""
        middle = hand.points.mean(axis=0, keepdims=True)
        return replace(hand, points=_shifted(hand.points, self._shifts((Hand, hand.id), middle, middle)))

    def _blob(self, blob: Blob) -> Blob:
        places = np.array([blob.top, (*blob.floor_position, 0)], np.float32)
        top, on_floor = _shifted(places, self._shifts((Blob, blob.id), places, places))
        return replace(blob, top=top, floor_position=on_floor[:2])

    def _shifts(self, key: Hashable, measured: F32Array, shown: F32Array) -> F64Array:
        """Advances the trend of one player, hand or blob, and returns the (N, 3) meters by which to move
        `shown`.
        """
        trend = self._earlier.get(key)
        if trend is None or not 0 <= self._time_ns - trend.time_ns <= _LONGEST_STEP_NS:
            trend = Trend(measured, self._time_ns)
        trend.advance(measured, self._time_ns)
        self._trends[key] = trend
        return trend.shifts(shown, self._delay)


def _shifted(points: F32Array, shifts: F64Array) -> F32Array:
    return read_only((points + shifts).astype(np.float32))
