"""Frame sets of a rig of demo sensors, for the benchmarks that draw one."""

from dataclasses import replace
from functools import cache

import numpy as np

import kinectviz
from kinectviz import FrameSet
from kinectviz.model.poses import matrix_of


def around(number):
    """Eight places on a circle about the demo's people, the first being the usual one."""
    angle = np.radians(45 * number)
    return tuple(
        np.round(
            [
                2.4 * np.sin(angle),
                0,
                2.4 - 2.4 * np.cos(angle) * (1 if np.cos(angle) > 0 else 0.6),
                -45 * number,
                0,
                0,
            ],
            3,
        )
        + 0.0
    )


@cache
def shots_from(number: int) -> list[FrameSet]:
    """Returns three sets of the sensor at this place."""
    with kinectviz.open("demo", demo_pose=around(number)) as demo:
        return [replace(each, first_from_camera=matrix_of(around(number))) for each in demo[240:243]]


def rig_sets(count: int) -> list[FrameSet]:
    """Returns three sets of a rig of so many sensors."""
    instants = zip(*map(shots_from, range(count)), strict=True)
    return [replace(views[0], views={str(number): view for number, view in enumerate(views)}) for views in instants]
