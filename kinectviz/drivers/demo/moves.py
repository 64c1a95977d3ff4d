"""The arm movements of the demo's people.

A move takes the seconds since it began, and returns the leading arm and the other.
"""

from collections.abc import Callable
from math import cos, pi, sin
from typing import NamedTuple

import numpy as np

from kinectviz.render.easing import ease_in_out

MOVE_SECONDS = 3.6


class Arm(NamedTuple):
    """One arm's pose: the wrist's offset from the shoulder in meters, and the hand's twist and how far it is
    closed.
    """

    out: float
    up: float
    forward: float
    twist: float = 0.0
    """The hand's twist in radians.

    With the forearm raised, 0 faces the palm inward and a quarter turn faces it forward.
    """
    fist: float = 0.0
    point: float = 0.0
    """How far the index finger is straightened out of a fist, from 0 to 1."""
    pinch: float = 0.0
    """How far the tips of the thumb and the index finger are brought together, from 0 to 1."""


Move = Callable[[float], tuple[Arm, Arm]]

AT_REST = Arm(0.06, -0.52, 0.07, 0.3, 0.5)


def ease(time: float, start: float, end: float) -> float:
    """Returns a value that rises smoothly from 0 at the time `start` to 1 at the time `end`."""
    return ease_in_out(min(max((time - start) / (end - start), 0.0), 1.0))


def mixed(one: Arm, other: Arm, part: float) -> Arm:
    """Returns the arm that is `part` of the way from one pose to another."""
    arm = Arm(*(a + (b - a) * part for a, b in zip(one, other, strict=True)))
    # A hand that rises or falls swings out in front, and not through the shoulder.
    swing = part * (1 - part) * abs(one.up - other.up)
    return arm._replace(out=arm.out + 0.3 * swing, forward=arm.forward + 0.7 * swing)


def through(time: float, *keys: tuple[float, Arm]) -> Arm:
    """Returns the arm at a time, eased between keyframes that are given as (time, arm)."""
    after = min(max(int(np.searchsorted([at for at, _ in keys], time)), 1), len(keys) - 1)
    (start, one), (end, other) = keys[after - 1], keys[after]
    return mixed(one, other, ease(time, start, end))


def wave(time: float) -> tuple[Arm, Arm]:
    """Returns the poses (leading arm, other arm) at a time, for waving one raised hand."""
    angle = 0.2 + 0.55 * sin(2 * pi * 1.3 * time)
    return Arm(0.2 + 0.26 * sin(angle), 0.03 + 0.26 * cos(angle), 0.17, 0.7), AT_REST


def circles(time: float) -> tuple[Arm, Arm]:
    """Returns the poses (leading arm, other arm) at a time, for drawing circles with one hand."""
    angle = 2 * pi * time / 1.8
    return Arm(0.24 + 0.25 * sin(angle), 0.04 + 0.33 * cos(angle), 0.27, 0.8), AT_REST


def wings(time: float) -> tuple[Arm, Arm]:
    """Returns the poses (leading arm, other arm) at a time, for flapping both arms like wings."""

    def arm(delay: float) -> Arm:
        angle = 1.65 - 1.05 * cos(2 * pi * (time - delay) / 2.1)
        return Arm(0.49 * sin(angle), -0.49 * cos(angle), 0.18, 0.5)

    return arm(0.25), arm(0.37)


def figure_eights(time: float) -> tuple[Arm, Arm]:
    """Returns the poses (leading arm, other arm) at a time, for drawing a figure eight with both hands."""
    angle = 2 * pi * time / 2.4
    sway, rise = 0.19 * sin(angle), 0.22 * sin(2 * angle)
    return Arm(0.26 + sway, 0.03 + rise, 0.28, 0.8), Arm(0.26 - sway, -0.03 + 0.8 * rise, 0.28, 0.8)


def gather_and_throw(time: float) -> tuple[Arm, Arm]:
    """Returns the poses (leading arm, other arm) at a time, for closing both fists, drawing them in, and opening
    them in a throw.
    """
    arm = through(
        time,
        (0.8, Arm(0.44, 0.05, 0.22, 0.4)),
        (1.1, Arm(0.43, 0.1, 0.24, 0.4, 1)),
        (1.8, Arm(0.02, -0.16, 0.27, 0.4, 1)),
        (2.15, Arm(0.1, 0.05, 0.27, 0.7, 1)),
        (2.65, Arm(0.3, 0.41, 0.17, 0.8)),
        (3.6, Arm(0.48, 0.1, 0.18, 0.5)),
    )
    return arm, arm


def clap(time: float) -> tuple[Arm, Arm]:
    """Returns the poses (leading arm, other arm) at a time, for clapping twice."""
    apart = Arm(0.14, -0.1, 0.33)
    together = Arm(-0.14, -0.08, 0.34)
    keys = (0.9, apart), (1.2, together), (1.3, together), (1.7, apart), (1.98, together), (2.1, together)
    arm = through(time, *keys, (2.9, Arm(0.36, 0.2, 0.25, 0.7)))
    return arm, arm


def swipe(time: float) -> tuple[Arm, Arm]:
    """Returns the poses (leading arm, other arm) at a time, for a swipe. The hand is raised, swept across and
    lowered in one arc, as people do it.
    """
    lift = ease(time, 1.0, 1.8) - ease(time, 2.05, 3.0)
    out = 0.3 * ease(time, 1.0, 1.6) - 0.6 * ease(time, 1.55, 2.2) + 0.3 * ease(time, 2.3, 3.1)
    arm = Arm(AT_REST.out + out, AT_REST.up + 0.57 * lift, AT_REST.forward + 0.3 * lift, 0.3, 0.5 * (1 - lift))
    return arm._replace(forward=arm.forward + 0.5 * lift * (1 - lift)), AT_REST


MOVES: tuple[Move, ...] = (wings, gather_and_throw, circles, clap, figure_eights, swipe, wave)
