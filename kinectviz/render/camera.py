"""The eye that the cloud is seen from."""

import math
from typing import Any

import numpy as np
from pyglm import glm

from kinectviz.model.arrays import as_numbers, check_type
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.render.camera_path import Pose, fov_at, pose_at
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.keyframes import CAMERA_PRESETS

_NEAREST, _FARTHEST = 0.05, 100.0
_LONGEST_ORBIT_STEP_NS = SECOND // 2
_SHAPES = {"yaw": (), "pitch": (), "distance": (), "target": (3,), "pose": (6,)}
_PRESETS = {"top": (0.0, 90.0, 1.8), "side": (90.0, 5.0, 1.5)}
"""Yaw, pitch, and distance as a multiple of the sensor's."""


class Camera:
    """Looks at `target`, in world meters, from `distance` away. `yaw` and `pitch` are degrees.

    At yaw 0 it faces the way the sensor does, and a positive pitch looks down. As the floor and the scene become
    known it moves with them, but for what was assigned outright.
    """

    def __init__(self) -> None:
        self.yaw = 0.0
        self.pitch = 0.0
        self.distance = 2.5
        self.target = (0.0, 0.0, 2.5)
        self._home = self.pose
        self._preset = "sensor"
        self._preset_pose = self.pose
        self._carried: tuple[float | None, ...] = self.pose
        """The parts of the pose that came from a preset and relative moves."""
        self._handedness = 1.0
        self._drift = 0.0
        self._time_ns = 0
        self._fov: float | None = None
        self._directed: dict[str, object] = {}
        """What the settings last asked for. Only a change is applied, so a paused camera can be moved by hand."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, _finite(value, name, _SHAPES[name]) if name in _SHAPES else value)

    @property
    def pose(self) -> tuple[float, ...]:
        """Yaw, pitch, distance and target, as the `camera` setting takes them."""
        return (self.yaw, self.pitch, self.distance, *self.target)

    @pose.setter
    def pose(self, pose: tuple[float, ...]) -> None:
        self.yaw, self.pitch, distance, x, y, z = pose
        self.distance, self.target = min(max(distance, _NEAREST), _FARTHEST), (x, y, z)

    def orbit(self, right: float, down: float) -> None:
        """Turn the scene as a drag would, by degrees."""
        right, down = _finite(right, "right"), _finite(down, "down")
        yaw = math.remainder(self.yaw + right * self._handedness, 360)
        self._move((yaw, min(max(self.pitch + down, -90.0), 90.0), *self.pose[2:]))

    def pan(self, right: float, up: float) -> None:
        """Slide the scene as a drag would, by fractions of the distance."""
        right, up = _finite(right, "right"), _finite(up, "up")
        slide = glm.transpose(glm.mat3(self._turn())) * glm.vec3(right * self._handedness, up, 0)
        self._move((*self.pose[:3], *(glm.vec3(self.target) - slide * self.distance)))

    def zoom(self, factor: float) -> None:
        """Above 1 moves closer."""
        self._move((self.yaw, self.pitch, self.distance / max(_finite(factor, "factor"), 1e-6), *self.target))

    def reset(self, preset: str = "sensor") -> None:
        """Go to "sensor", "top" or "side"."""
        check_type(preset, str, "preset", f"one of {', '.join(CAMERA_PRESETS)}")
        if preset not in CAMERA_PRESETS:
            raise KinectVizError(f"There is no camera preset '{preset}'. {suggestion(preset, CAMERA_PRESETS)}")
        self.go_to(preset)

    def go_to(self, setting: str | tuple[float, ...]) -> None:
        """Take a value of the `camera` setting."""
        self._drift = 0.0
        if isinstance(setting, str):
            self._take_preset(setting)
        else:
            self._place(setting)

    def _rejoin_path(self) -> None:
        """Back to where the keyframes have it, at the next picture."""
        self._directed = {}

    def as_setting(self) -> str | tuple[float, ...]:
        return self._preset if self.pose == self._preset_pose else tuple(round(value, 4) for value in self.pose)

    def _place(self, pose: Pose) -> None:
        self.pose, self._carried, self._preset_pose = pose, (None,) * len(pose), ()

    def _pose_of(self, setting: str | Pose) -> Pose:
        if not isinstance(setting, str):
            return (*setting[:2], max(setting[2], _NEAREST), *setting[3:])
        if setting == "sensor":
            return self._home
        (home_yaw, _, home_distance, *target), (yaw, pitch, farther) = self._home, _PRESETS[setting]
        return (home_yaw + yaw, pitch, home_distance * farther, *target)

    def _take_preset(self, preset: str) -> None:
        self.pose = self._pose_of(preset)
        self._preset, self._preset_pose, self._carried = preset, self.pose, self.pose

    def _move(self, pose: tuple[float, ...]) -> None:
        was_carried = [part == carried for part, carried in zip(self.pose, self._carried, strict=True)]
        self.pose = pose
        self._carried = tuple(
            part if carried else None for part, carried in zip(self.pose, was_carried, strict=True)
        )

    def _follow(self, home: tuple[float, ...]) -> None:
        old_home, self._home = self._home, home
        if self.pose == self._preset_pose:
            self._take_preset(self._preset)
            return
        moved = [part + new - old for part, new, old in zip(self.pose, home, old_home, strict=True)]
        moved[2] = self.distance * home[2] / old_home[2]
        parts = zip(self.pose, moved, self._carried, strict=True)
        self._move(tuple(new if part == carried else part for part, new, carried in parts))

    def _turn(self) -> glm.mat4:
        tilt = glm.rotate(math.radians(-self.pitch), glm.vec3(1, 0, 0))
        return tilt * glm.rotate(math.radians(-self.yaw - self._drift), glm.vec3(0, 1, 0))

    def _direct(self, settings: RenderSettings, seconds: float) -> None:
        wanted: dict[str, Any] = {"fov": settings.fov, "keyed fov": None, "pose": None}
        if keyframes := settings.keyframes:
            wanted |= {"keyed fov": fov_at(keyframes, seconds), "pose": pose_at(keyframes, seconds, self._pose_of)}
        changed = {name for name, value in wanted.items() if value != self._directed.get(name)}
        if "pose" in changed and wanted["pose"] is not None:
            self._place(wanted["pose"])
        if changed & {"keyed fov", "pose"}:
            self._fov = wanted["keyed fov"] or settings.fov
        elif "fov" in changed:
            self._fov = settings.fov
        self._directed = wanted

    def _eye(
        self, world_from_camera: glm.mat4, focus: float, handedness: float, settings: RenderSettings, time_ns: int
    ) -> tuple[glm.mat4, float | None]:
        """For the renderer: eye from camera space, and the field of view. `time_ns` counts from the first set.

        The eye has x to the picture's right, y up and z forward.
        """
        forward = world_from_camera[2].xyz
        yaw = math.degrees(math.atan2(forward.x, forward.z))
        pitch = math.degrees(math.asin(min(max(-forward.y, -1), 1)))
        home = (yaw, pitch, focus, *(world_from_camera[3].xyz + forward * focus))
        if home != self._home:
            self._follow(home)
        self._direct(settings, time_ns / SECOND)
        elapsed_ns, self._time_ns, self._handedness = time_ns - self._time_ns, time_ns, handedness
        if 0 < elapsed_ns < _LONGEST_ORBIT_STEP_NS:
            self._drift = (self._drift + settings.orbit * elapsed_ns / SECOND) % 360
        back = glm.translate(glm.vec3(0, 0, self.distance)) * glm.scale(glm.vec3(handedness, 1, 1))
        return back * self._turn() * glm.translate(-glm.vec3(self.target)) * world_from_camera, self._fov


def _finite(value: object, name: str, shape: tuple[int, ...] = ()) -> Any:
    """A float, or a tuple of them."""
    numbers = as_numbers(value, f"The camera's {name}", shape)
    if not np.isfinite(numbers).all():
        raise KinectVizError(
            f"The camera's {name} must be {'finite numbers' if shape else 'a finite number'}, not {value}."
        )
    return tuple(numbers.tolist()) if shape else float(numbers)
