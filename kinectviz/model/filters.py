"""Defines `Filters`, the drawing filters as they apply to a frame set's arrays."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from kinectviz.model import depth_filters
from kinectviz.model.arrays import F32Array, U8Array, U16Array, as_numbers, check_type
from kinectviz.model.bodies import Body, known_positions
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.frames import BACKGROUND

log = logging.getLogger(__name__)

Mask = NDArray[np.bool_]

BODY_MARGIN = 0.2
"""The meters by which a person reaches past the box around their joints."""
MOST_MEMORY = 0.95
"""The largest value of `smooth_time`."""
_ONLY_DRAWN = {"remove_bleed": True, "remember_room": False}
"""The filters that only the picture can change, each with the value that always holds for arrays."""


class FilterArguments(TypedDict, total=False):
    """The filters that `FrameSet.filtered` and `kinectviz.export` take."""

    remove_flying: bool
    fill_holes: bool
    smooth_surface: bool
    smooth_time: float
    people_only: bool
    clip_box: Sequence[float] | NDArray[Any] | str | None


@dataclass(frozen=True)
class Filters:
    """A checked choice of depth filters. Each field is the drawing setting of the same name."""

    remove_flying: bool = False
    fill_holes: bool = False
    smooth_surface: bool = False
    smooth_time: float = 0.0
    people_only: bool = False
    clip_box: tuple[float, ...] | None = None

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        """Returns the filters that a caller's arguments choose. Raises KinectVizError for a wrong name or value."""
        values: dict[str, Any] = {}
        for name, value in given.items():
            if name in _ONLY_DRAWN:
                if value != _ONLY_DRAWN[name]:
                    raise KinectVizError(f"{name}={value!r} changes only the picture. Give it to a Renderer.")
            elif name not in FILTER_NAMES:
                raise KinectVizError(f"There is no filter '{name}'. {suggestion(name, FILTER_NAMES)}")
            elif name == "clip_box":
                values[name] = None if value is None else _checked_box(value)
            elif name == "smooth_time":
                values[name] = float(as_numbers(value, name, ()))
                if not 0 <= values[name] <= MOST_MEMORY:
                    raise KinectVizError(f"smooth_time must be a number from 0 to {MOST_MEMORY}, not {value!r}.")
            else:
                check_type(value, bool | np.bool_, name, "True or False")
                values[name] = bool(value)
        return cls(**values)

    def cleaned(self, millimeters: U16Array, focal: float, earlier: U16Array | None) -> U16Array:
        """Returns a depth image after the filters that mend it, which are all but `people_only` and `clip_box`.

        `focal` is the lens's focal length in pixels. `earlier` is this method's result for the frame before, if
        any.
        """
        for name, run in depth_filters.SPATIAL_FILTERS.items():
            if getattr(self, name):
                millimeters = run(millimeters, focal)
        if self.smooth_time and earlier is not None and earlier.shape == millimeters.shape:
            return depth_filters.smooth_time(millimeters, earlier, self.smooth_time)
        return millimeters


FILTER_NAMES = tuple(each.name for each in fields(Filters))


def in_box(points: F32Array, box: Sequence[float]) -> Mask:
    """Returns whether each of (..., 3) points lies in the box (x0, x1, y0, y1, z0, z1), whose ends have any
    order.
    """
    inside = np.ones(points.shape[:-1], bool)
    for axis in range(3):
        low, high = sorted(box[2 * axis : 2 * axis + 2])
        inside &= (points[..., axis] >= low) & (points[..., axis] <= high)
    return inside


def near_bodies(points: F32Array, chosen: Sequence[Body], others: Sequence[Body] = ()) -> Mask:
    """Returns whether each of (..., 3) points lies in the box around one of the `chosen` bodies.

    A point that also lies in the box of one of the `others` belongs to whoever has the nearest joint.
    """
    inside = np.zeros(points.shape[:-1], bool)
    for joints in filter(len, map(_joints_of, chosen)):
        ends = np.stack([joints.min(axis=0) - BODY_MARGIN, joints.max(axis=0) + BODY_MARGIN], axis=1)
        inside |= in_box(points, ends.ravel().tolist())
    if others and (shared := inside & near_bodies(points, others)).any():
        inside[shared] = _to_nearest_joint(points[shared], chosen) <= _to_nearest_joint(points[shared], others)
    return inside


def indexed_as(body_index: U8Array, chosen: Sequence[Body] | None) -> Mask | None:
    """Returns the mask of the pixels that a body index image gives to the `chosen` bodies, or to anybody for None.

    It returns None if one of those bodies has no index.
    """
    if chosen is None:
        return np.asarray(body_index != BACKGROUND)
    indices = [body.index for body in chosen if body.index is not None]
    return np.isin(body_index, indices) if len(indices) == len(chosen) else None


@cache  # so that a loop over frames is told once
def warn_that_nobody_is_known() -> None:
    """Warns that `people_only` drops everything from a frame set that has no skeletons and no body index."""
    log.warning("--people-only keeps nothing of a frame that has no bodies or body index. Try --skeletons model.")


def _checked_box(value: Any) -> tuple[float, ...]:
    """Returns a caller's clip box, which is six numbers or their text, as a tuple."""
    name = "clip_box (x0, x1, y0, y1, z0, z1)"
    box = as_numbers(value.replace(",", " ").split() if isinstance(value, str) else value, name, (6,))
    if np.isnan(box).any():
        raise KinectVizError(f"{name} must be six numbers in meters, not {value!r}.")
    return tuple(box.tolist())


def _joints_of(body: Body) -> F32Array:
    """Returns the (N, 3) positions of those of a body's joints that are tracked or inferred."""
    joints = known_positions(body.positions, body.tracking)
    return np.asarray(joints[np.isfinite(joints).all(axis=1)], np.float32)


def _to_nearest_joint(points: F32Array, bodies: Sequence[Body]) -> F32Array:
    """Returns the squared distance from each of (N, 3) points to the nearest joint of these bodies."""
    joints = np.concatenate([_joints_of(body) for body in bodies])
    apart = (joints**2).sum(axis=1) - 2 * points @ joints.T
    return np.asarray(apart.min(axis=1) + (points**2).sum(axis=1))
