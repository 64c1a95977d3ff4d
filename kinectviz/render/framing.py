"""Framing is what the renderer learns from a source's first sets and then holds steady, such as where to look."""

import math

import numpy as np
from pyglm import glm

from kinectviz.model.arrays import F64Array
from kinectviz.model.floor import FloorFollower
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.poses import matrix_of, rigid
from kinectviz.settings.drawing import RenderSettings

_USUAL_FOCUS = 2.5
_USUAL_RANGE = RenderSettings().near, RenderSettings().far
_LEAST_DEPTH = 0.1
_SAMPLE_STEP = 8


class Framing:
    """Learns a source's streams, subject distance, depth range, infrared level and floor from its frame sets."""

    def __init__(self) -> None:
        self.streams: set[Stream] = set()
        """Every stream that has been seen, so that a missing frame does not rearrange the picture."""
        self.focus = _USUAL_FOCUS
        """The depth in meters of the subject: the first body, or else the middle of the depth image's range."""
        self.nearest = math.inf
        """The depth in meters of the nearest things in the depth image, unless the subject is a body."""
        self.infrared_white = 0.0
        self.start_ns = 0
        """The first set's time."""
        self._has_focus = False
        self._fitted_range: tuple[float, float] | None = None
        self._floors = FloorFollower()
        self._on_floor = glm.mat4()

    def see(self, frames: FrameSet) -> None:
        """Learns the streams, subject distance, depth range, infrared brightness and floor from a frame set."""
        if not self.streams:
            self.start_ns = frames.time_ns
        self.streams.update(frames.parts)
        if not self._has_focus:
            self._find_focus(frames)
        if not self.infrared_white and frames.infrared is not None:
            self.infrared_white = float(np.quantile(frames.infrared[::_SAMPLE_STEP, ::_SAMPLE_STEP], 0.99))
        before = self._floors.floor
        self._floors.see(frames)
        if (floor := self._floors.floor) is not None and floor is not before:
            self._on_floor = as_mat4(rigid(floor.floor_from_camera, (0, floor.plane[3], 0)))

    def depth_range(self, settings: RenderSettings) -> tuple[float, float]:
        """Returns the near and far ends of the depth color map, in meters.

        An end that the user has not set keeps its default. If the defaults would leave most of the depth image one
        color, that end is fitted to the image instead.
        """
        near, far = self._fitted_range or (settings.near, settings.far)
        near = settings.near if settings.is_given("near") else near
        far = settings.far if settings.is_given("far") else far
        if near < far:
            return near, far
        return (near, near + 1) if settings.is_given("near") else (0.0, max(far, 0.01))

    def has_floor(self, settings: RenderSettings) -> bool:
        return self._floors.floor is not None or settings.sensor_pose is not None

    def world_from_camera(self, settings: RenderSettings) -> glm.mat4:
        """Returns the transform to world space, which has the floor at y = 0.

        The world's origin is under the sensor, unless the `sensor_pose` setting places the sensor.
        """
        return self._on_floor if settings.sensor_pose is None else as_mat4(matrix_of(settings.sensor_pose))

    def _find_focus(self, frames: FrameSet) -> None:
        """Sets `focus` to the median depth of the first body, or else of the depth image.

        If the image's median depth is outside the default range of the color map, it also fits that range to the
        image.
        """
        joints = [z for body in frames.bodies[:1] for z in body.positions[:, 2].tolist() if z > 0.3]
        span = depth_span(frames)
        if span is not None and not _USUAL_RANGE[0] <= span[1] <= _USUAL_RANGE[1]:
            self._fitted_range = span[0], span[2]
        if joints or span:
            self.focus = float(np.median(joints)) if joints or not span else span[1]
            self.nearest = math.inf if joints or not span else max(span[0], _LEAST_DEPTH)
            self._has_focus = True


def as_mat4(matrix: F64Array) -> glm.mat4:
    return glm.mat4(*matrix.T.ravel().tolist())


def depth_span(frames: FrameSet) -> tuple[float, float, float] | None:
    """Returns the near end, median and far end of a frame set's depth in meters, or None without any reading.

    The ends are rounded outward to 5 cm.
    """
    if frames.depth is None:
        return None
    sample = frames.depth.millimeters[::_SAMPLE_STEP, ::_SAMPLE_STEP]
    if not sample.any():
        return None
    near, middle, far = (np.quantile(sample[sample > 0], (0.02, 0.5, 0.98)) / 1000).tolist()
    return math.floor(near * 20) / 20, middle, min(65, math.floor(far * 20 + 1) / 20)
