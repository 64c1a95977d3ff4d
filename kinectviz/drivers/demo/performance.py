"""The demo's script: who is where and does what, as a function of only the seed and the time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from math import pi

import numpy as np

from kinectviz.drivers.demo.moves import (
    AT_REST,
    MOVE_SECONDS,
    MOVES,
    Arm,
    Move,
    clap,
    ease,
    gather_and_throw,
    mixed,
    wave,
    wings,
)
from kinectviz.drivers.demo.posing import Place, Pose, pose_at

HOST, GUEST = 0, 1
SCALES = (1.0, 0.94)

FIRST_ID = 72057594037928000
"""The host's first body id, which is of the size of a real Kinect's tracking ids."""
_NEW_ID_PERIOD = 75.0
"""The seconds after which the host gets a new id, as when a real sensor loses someone and finds them again."""
_BLEND_SECONDS = 1.0
_HEAD_START = 1.0
"""The seconds that the host's first move has already run in the first frame."""
_OPENING = (wave, gather_and_throw, clap, wings)
"""The host's first moves, which show what hands can do whatever the seed is."""
_VISIT_PERIOD = 28.0
_WALK_SECONDS = 3.3
_DOOR_X = -3.15
"""The X coordinate, in meters, at which the guest enters and leaves."""
_GUEST_X = -1.05
"""The X coordinate, in meters, at which the guest stands."""
_GUEST_Z = 2.9
"""The Z coordinate, in meters, along which the guest walks."""


@dataclass(frozen=True)
class Person:
    """One of the demo's two simulated people, posed for one point in time. `role` is HOST, who is always in the
    room, or GUEST, who comes and goes.
    """

    role: int
    id: int
    pose: Pose


def people_at(seed: int, time: float) -> list[Person]:
    """Returns the simulated people in the demo's room at a time in seconds: the host, who is always there, and then
    the guest, if that person is visiting.
    """
    arms = _arms(partial(_host_move, seed), time + _HEAD_START)
    host_id = FIRST_ID - int(time // _NEW_ID_PERIOD)
    people = [Person(HOST, host_id, pose_at(time, partial(_host_place, seed), arms, SCALES[HOST]))]
    visit = int(time // _VISIT_PERIOD)
    since = time % _VISIT_PERIOD
    delay, stay, _ = _random_numbers(seed, GUEST, visit)
    since, moves = since - 1.5 - 1.5 * delay, 3 + int(2 * stay)
    leaving = _WALK_SECONDS + moves * MOVE_SECONDS
    if 0 <= since < leaving + _WALK_SECONDS:
        arms = _arms(partial(_guest_move, seed, visit, moves), since - _WALK_SECONDS + _BLEND_SECONDS)
        pose = pose_at(since, partial(_guest_place, leaving), arms, SCALES[GUEST])
        people.append(Person(GUEST, FIRST_ID + 1 + visit, pose))
    return people


def _arms(move_of: Callable[[int], tuple[Move, bool]], time: float) -> tuple[Arm, Arm]:
    """Returns a demo person's arm poses (left, right) at a time, with each arm movement blending into the next.
    `move_of` gives (movement, whether the right arm leads) for each numbered step of their routine.
    """

    def arms_in(number: int) -> tuple[Arm, Arm]:
        move, right_leads = move_of(number)
        leading, other = move(time - number * MOVE_SECONDS)
        return (other, leading) if right_leads else (leading, other)

    number = int(time // MOVE_SECONDS)
    part = ease(time - number * MOVE_SECONDS, 0, _BLEND_SECONDS)
    (old_left, old_right) = arms_in(number - 1)
    (left, right) = arms_in(number)
    return mixed(old_left, left, part), mixed(old_right, right, part)


def _host_move(seed: int, number: int) -> tuple[Move, bool]:
    """Returns (arm movement, whether the right arm leads) for step `number` in the routine of the demo's main
    person. The routine has a fixed opening, and is shuffled after that.
    """
    return (
        (_OPENING[max(number, 0)], True)
        if number < len(_OPENING)
        else _shuffled_move(seed, HOST, number - len(_OPENING))
    )


def _guest_move(seed: int, visit: int, count: int, number: int) -> tuple[Move, bool]:
    """Returns (arm movement, whether the right arm leads) for step `number` of a visit by the demo's second person.
    A visit has `count` steps and begins with a wave; before and after them the arms rest.
    """
    if not 0 <= number < count:
        return lambda _: (AT_REST, AT_REST), True
    return _shuffled_move(seed, GUEST, 3 * visit + number - 1) if number else (wave, False)


@lru_cache(maxsize=16)
def _shuffled_move(seed: int, role: int, number: int) -> tuple[Move, bool]:
    """Returns (arm movement, whether the right arm leads) for step `number` of a demo person's shuffled routine.

    Every movement is used once before any is repeated.
    """
    deck, card = divmod(number, len(MOVES))
    rng = np.random.default_rng([seed, role, deck, 1])
    return MOVES[rng.permutation(len(MOVES))[card]], bool(rng.random(len(MOVES))[card] < 0.6)


def _host_place(seed: int, time: float) -> Place:
    """Returns where the demo's main person stands at a time. They take a step or two to a new spot with each new
    arm movement.
    """
    number, since = divmod(time + _HEAD_START + MOVE_SECONDS, MOVE_SECONDS)
    part = ease(since, 0.1, 2.0)
    spots = zip(_random_numbers(seed, HOST, int(number)), _random_numbers(seed, HOST, int(number) + 1), strict=True)
    x, z, turn = (old + (new - old) * part for old, new in spots)
    return Place(0.4 * x, 2.35 + 0.25 * z, 0.45 * (turn - 0.4))


def _guest_place(leaving: float, time: float) -> Place:
    """Returns where the demo's second person is, `time` seconds into a visit. They walk in, and start to walk out
    at the time `leaving`.
    """
    inside = _walked(time / _WALK_SECONDS) - 1 + _walked(1 - (time - leaving) / _WALK_SECONDS)
    turned_in = ease(time, _WALK_SECONDS - 1.1, _WALK_SECONDS + 0.2)
    turned_out = ease(time - leaving, -0.5, 0.8)
    heading = -pi / 2 + (pi / 2 - 0.25) * turned_in + (pi / 2 + 0.25) * turned_out
    return Place(_DOOR_X + (_GUEST_X - _DOOR_X) * inside, _GUEST_Z, heading)


def _walked(part: float) -> float:
    """Returns the share of a walk's distance covered in `part` of its time: at an even pace, then slowing over the
    last third.
    """
    part = min(part, 1.0)
    return 1.2 * (part - 1.5 * max(part - 2 / 3, 0) ** 2)


@lru_cache(maxsize=16)
def _random_numbers(seed: int, role: int, number: int) -> tuple[float, ...]:
    """Returns three random numbers from 0 to 1, which are always the same for these arguments."""
    return tuple(np.random.default_rng([seed, role, number]).random(3).tolist())
