"""Works out where each person of the demo's crowd is at any time.

Two minutes of walking are simulated once. At their end everyone stops, turns round and retraces their steps, and so
on without end, which lets any time be looked up.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import pi, sqrt

import numpy as np

from kinectviz.drivers.demo.meshes import lengths_of
from kinectviz.drivers.demo.moves import ease
from kinectviz.drivers.demo.raster import Integers
from kinectviz.model.arrays import F64Array

_HEAD_HEIGHT = 1.8
_LOWEST_CEILING = 3.6
_SQUARE_METERS_EACH = 0.75
_HALF_VIEW = np.array([0.7, 0.58])
"""How far the depth camera sees to each side, across and along its image, for each meter of distance."""
_STEP_SECONDS = 0.1
_STEPS = 1200
_PASS_SECONDS = _STEPS * _STEP_SECONDS
_TURN_SECONDS = 1.5
"""How long the crowd takes to come to a stop at the end of a pass, and to get going again."""
_CLOSEST_METERS = 0.56
"""The distance between two people's centers at which their shoulders nearly brush."""
_WARY_METERS = 0.95
"""The distance within which people steer round each other."""
_ARRIVED_METERS = 0.4
_PATIENCE_SECONDS = 9.0
"""How long a person tries to reach a spot before choosing another."""
_STOPPING_SHARE = 0.4
_LEAVING_SHARE = 0.15
_CHILD_SHARE = 0.15


@dataclass(frozen=True)
class Walkers:
    """The state of everyone in the crowd at one time. Each array has a row for each person."""

    ids: Integers
    """Each person's number. Someone who leaves comes back with a new one."""
    places: F64Array
    """The (n, 2) X and Z on the floor."""
    headings: F64Array
    """The angle about Y in radians, where 0 faces toward -Z."""
    speeds: F64Array
    walked: F64Array
    """The meters walked, which set the phase of the legs."""
    heights: F64Array


def ceiling_for(count: int) -> float:
    """Returns the height in meters from which a sensor sees the heads of `count` people who have room to walk."""
    needed = _HEAD_HEIGHT + sqrt(count * _SQUARE_METERS_EACH / (4 * _HALF_VIEW.prod()))
    return round(max(needed, _LOWEST_CEILING), 1)


def half_area_for(count: int) -> F64Array:
    """Returns half the width and half the length, in meters, of the floor on which `count` people roam."""
    return np.asarray(0.92 * _HALF_VIEW * (ceiling_for(count) - _HEAD_HEIGHT))


def walkers_at(seed: int, count: int, time: float) -> Walkers:
    """Returns the state of a crowd of `count` people at a time in seconds, with those who are out of view."""
    track, visits = _simulated(seed, count)
    # The first pass begins under way.
    passes, since = divmod(time + _TURN_SECONDS, _PASS_SECONDS + _TURN_SECONDS)
    starting = min(since, _TURN_SECONDS)
    stopping = max(since - _PASS_SECONDS, 0)
    played = since - starting + (starting**2 - stopping**2) / (2 * _TURN_SECONDS)
    is_backward = passes % 2 == 1
    position = (_PASS_SECONDS - played if is_backward else played) / _STEP_SECONDS
    step = min(int(position), _STEPS - 1)
    x, z, headings, speeds, walked = track[step] + (track[step + 1] - track[step]) * (position - step)
    returns = visits[step]
    ids = (
        1
        + np.arange(count)
        + count * (int(passes) * visits[-1] + (visits[-1] - returns if is_backward else returns))
    )
    turned = pi * (passes - 1 + ease(since, 0, _TURN_SECONDS)) if passes else 0
    pace = (starting - stopping) / _TURN_SECONDS
    return Walkers(
        ids,
        np.column_stack([x, z]),
        headings + turned,
        speeds * pace,
        -walked if is_backward else walked,
        _heights(seed, count),
    )


def walker_on_a_round(stops: F64Array, time: float, seconds_each: float) -> Walkers:
    """Returns the state of one person who walks in from the side at time 0, and then goes round (n, 2) places on
    the floor without end. Each place takes `seconds_each`: half to walk there, and half to stand on it.
    """
    leg, since = divmod(max(time, 0), seconds_each)
    places = {number: stops[number % len(stops)] for number in range(int(leg) - 2, int(leg) + 1)}
    outside = stops[0] + (np.copysign(_LOWEST_CEILING * _HALF_VIEW[0], stops[0, 0]), 0)
    before, start, end = (place if number >= 0 else outside for number, place in places.items())
    walking_seconds = seconds_each / 2
    part = ease(since, 0, walking_seconds)
    elapsed = min(since / walking_seconds, 1)
    length = float(np.linalg.norm(end - start))
    speed = 6 * elapsed * (1 - elapsed) * length / walking_seconds
    old, new = np.arctan2(*(before - start)), np.arctan2(*(start - end))
    heading = old + ((new - old + pi) % (2 * pi) - pi) * ease(since, 0, 0.8)
    state = (1, start + (end - start) * part, heading, speed, length * part, 1.75)
    return Walkers(*(np.array([value]) for value in state))


@lru_cache(maxsize=8)
def _heights(seed: int, count: int) -> F64Array:
    """Returns each person's height in meters. Most are adults, and the first always is."""
    rng = np.random.default_rng([seed, count, 1])
    is_child = (rng.random(count) < _CHILD_SHARE) & (np.arange(count) > 0)
    return np.where(is_child, rng.uniform(1.15, 1.4, count), rng.uniform(1.52, 1.95, count))


@lru_cache(maxsize=8)
def _simulated(seed: int, count: int) -> tuple[F64Array, Integers]:
    """Simulates one pass of the crowd, and returns (track, visits). For each step, `track` has five rows with a
    column for each person: X, Z, heading, speed and meters walked. `visits` counts how often each one has left.
    """
    rng = np.random.default_rng([seed, count])
    half_area = half_area_for(count)
    exit_x = _HALF_VIEW[0] * ceiling_for(count) + 1.0
    places = rng.uniform(-half_area, half_area, (count, 2))
    for _ in range(40):
        places = _kept_apart(places.clip(-half_area, half_area))
    goals = rng.uniform(-half_area, half_area, (count, 2))
    paces = rng.uniform(0.7, 1.3, (count, 1))
    sets_off = np.where(np.arange(count) % 4 == 1, rng.uniform(3, 8, count), 0)
    velocities = np.zeros((count, 2))
    headings = np.arctan2(*(places - goals).T)
    walked = rng.random(count)
    left = np.zeros(count, np.int64)
    track, visits = [], []
    for step in range(_STEPS + 1):
        time = step * _STEP_SECONDS
        distances = lengths_of(goals - places)
        is_done = (distances[:, 0] < _ARRIVED_METERS) | (time > sets_off + _PATIENCE_SECONDS)
        for person in np.flatnonzero(is_done):
            is_outside = abs(places[person, 0]) > exit_x - _ARRIVED_METERS
            left[person] += is_outside
            sets_off[person] = time + (rng.uniform(1, 6) if rng.random() < _STOPPING_SHARE else 0)
            goals[person] = rng.uniform(-half_area, half_area)
            if not is_outside and rng.random() < _LEAVING_SHARE:
                goals[person, 0] = np.copysign(exit_x, places[person, 0])
        is_walking = (time >= sets_off)[:, None]
        wanted = (paces * (goals - places) / lengths_of(goals - places) + _steering(places)) * is_walking
        wanted /= np.maximum(lengths_of(wanted) / paces, 1)
        velocities += 0.3 * (wanted - velocities)
        moved = _kept_apart(_kept_apart(places + velocities * _STEP_SECONDS))
        velocities, places = (moved - places) / _STEP_SECONDS, moved
        speeds = lengths_of(velocities)[:, 0]
        to_turn = (np.arctan2(*-velocities.T) - headings + pi) % (2 * pi) - pi
        headings = headings + to_turn * np.minimum(0.5 * speeds, 0.3)
        walked = walked + speeds * _STEP_SECONDS
        track.append([*places.T, headings, speeds, walked])
        visits.append(left.copy())
    return np.array(track), np.array(visits)


def _away_from_others(places: F64Array, within: float) -> F64Array:
    """Returns an (n, 2) vector for each person that leads away from everyone nearer than `within` meters. Each such
    neighbor adds the distance by which they are too near.
    """
    across, along = (axis[:, None] - axis for axis in places.T)
    weights = np.maximum(within / (np.sqrt(across * across + along * along) + 1e-9) - 1, 0)
    return np.column_stack([(across * weights).sum(axis=1), (along * weights).sum(axis=1)])


def _steering(places: F64Array) -> F64Array:
    """Returns the (n, 2) velocity with which each person gives way. All swerve to the same side."""
    away = _away_from_others(places, _WARY_METERS)
    return 1.6 * away + 1.4 * away[:, ::-1] * (1, -1)


def _kept_apart(places: F64Array) -> F64Array:
    """Returns (n, 2) places after each two people who are too close have both stepped back."""
    return places + _away_from_others(places, _CLOSEST_METERS) / 2
