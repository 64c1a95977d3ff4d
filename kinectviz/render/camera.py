"""The virtual camera that the point cloud is seen through, and the path that keyframes move it along."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pyglm import glm

from kinectviz.model.arrays import as_numbers, check_type
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.floor import STEEPEST_FORWARD
from kinectviz.render.easing import value_at
from kinectviz.render.framing import Framing
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.keyframes import CAMERA_PRESETS, FIXED_CAMERAS, Keyframe

log = logging.getLogger(__name__)

_NEAREST, _FARTHEST = 0.05, 100.0
_LONGEST_ORBIT_STEP_NS = SECOND // 2
_SHAPES = {"yaw": (), "pitch": (), "distance": (), "target": (3,), "pose": (6,)}
_PRESETS = {"top": (0.0, 90.0, 1.8), "side": (90.0, 5.0, 1.5), "above": (0.0, 90.0, 1.8)}
"""Each preset's yaw, its pitch, and its distance as a multiple of the sensor's.

For "above", that is only where an orbit starts from.
"""
_ANGLED_YAW = 16.0
_ANGLED_PITCH = 7.0
"""The degrees that the preset "angled" adds to the sensor's yaw and pitch."""
_ANGLED_PIVOT = 2.0
"""The farthest that the preset "angled" turns about, as a multiple of the depth of the nearest things.

They would swing out of the picture if it turned about a far wall.
"""
Pose = tuple[float, ...]


class Camera:
    """The virtual camera that views the point cloud. It orbits the point `target` at `distance`, both in world
    meters.

    `yaw` and `pitch` are in degrees. At yaw 0 the camera faces the way the sensor does, and a positive pitch looks
    down. The camera adjusts itself when the floor and the subject's distance are detected, but values that were
    assigned directly stay as they are.
    """

    def __init__(self) -> None:
        self.yaw = 0.0
        """The degrees that the camera has orbited sideways. At 0 it faces the way the sensor does."""
        self.pitch = 0.0
        """The degrees that the camera looks down, or up if negative."""
        self.distance = 2.5
        """The meters from the camera to its target."""
        self.target = (0.0, 0.0, 2.5)
        """The point that the camera looks at, in world meters."""
        self._home = self.pose
        self._pivot = self.pose[2:]
        """The distance and the target of the preset "angled"."""
        self._preset = "sensor"
        self._preset_pose = self.pose
        self._carried: tuple[float | None, ...] = self.pose
        """The parts of the pose that came from a preset and relative moves."""
        self._handedness = 1.0
        self._drift = 0.0
        self._time_ns = 0
        self._fov: float | None = None
        self._applied: dict[str, object] = {}
        """The pose and field of view that the settings last asked for.

        Only a change is applied, so a paused camera can be moved by hand.
        """

    def __repr__(self) -> str:
        return f"<Camera: yaw {self.yaw:.4g}, pitch {self.pitch:.4g}, distance {self.distance:.4g} m>"

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, _finite(value, name, _SHAPES[name]) if name in _SHAPES else value)

    @property
    def pose(self) -> tuple[float, ...]:
        """The yaw, pitch, distance and target as six numbers, which is how the `camera` setting takes them."""
        return (self.yaw, self.pitch, self.distance, *self.target)

    @pose.setter
    def pose(self, pose: tuple[float, ...]) -> None:
        self.yaw, self.pitch, distance, x, y, z = pose
        self.distance = min(max(distance, _NEAREST), _FARTHEST)
        self.target = (x, y, z)

    @property
    def fixed_preset(self) -> str | None:
        """The preset "above" or "projector" while the camera is there and has not been moved, or else None."""
        return self._preset if self._preset in FIXED_CAMERAS and self.pose == self._preset_pose else None

    def orbit(self, right: float, down: float) -> None:
        """Turns the view around the target by these degrees, as a mouse drag would."""
        right, down = _finite(right, "right"), _finite(down, "down")
        yaw = math.remainder(self.yaw + right * self._handedness, 360)
        self._move((yaw, min(max(self.pitch + down, -90.0), 90.0), *self.pose[2:]))

    def pan(self, right: float, up: float) -> None:
        """Slides the view sideways and up by these fractions of the distance, as a mouse drag would."""
        right, up = _finite(right, "right"), _finite(up, "up")
        slide = glm.transpose(glm.mat3(self._turn())) * glm.vec3(right * self._handedness, up, 0)
        self._move((*self.pose[:3], *(glm.vec3(self.target) - slide * self.distance)))

    def zoom(self, factor: float) -> None:
        """Divides the distance to the target by `factor`, so a factor above 1 moves closer."""
        self._move((self.yaw, self.pitch, self.distance / max(_finite(factor, "factor"), 1e-6), *self.target))

    def reset(self, preset: str = "sensor") -> None:
        """Moves the camera to a preset: "sensor", "angled", "top", "side", "above" or "projector"."""
        check_type(preset, str, "preset", f"one of {', '.join(CAMERA_PRESETS)}")
        if preset not in CAMERA_PRESETS:
            raise KinectVizError(f"There is no camera preset '{preset}'. {suggestion(preset, CAMERA_PRESETS)}")
        self.go_to(preset)

    def go_to(self, setting: str | tuple[float, ...]) -> None:
        """Moves the camera to a value of the `camera` setting, which is a preset's name or a pose."""
        self._drift = 0.0
        if isinstance(setting, str):
            self._take_preset(setting)
        else:
            self._place(setting)

    def rejoin_path(self) -> None:
        """Puts the camera back on its keyframed path at the next draw, undoing any move that the user made."""
        self._applied = {}

    def as_setting(self) -> str | tuple[float, ...]:
        """Returns the value of the `camera` setting that gives this view: a preset's name, or else the pose."""
        return self._preset if self.pose == self._preset_pose else tuple(round(value, 4) for value in self.pose)

    def _place(self, pose: Pose) -> None:
        """Sets a fixed pose, which is not adjusted when the floor or the subject's distance is detected later."""
        self.pose = pose
        self._carried = (None,) * len(pose)
        self._preset_pose = ()

    def _pose_of(self, setting: str | Pose) -> Pose:
        """Returns the pose that a preset's name, or a pose from the settings, stands for."""
        if not isinstance(setting, str):
            return (*setting[:2], max(setting[2], _NEAREST), *setting[3:])
        if setting in ("sensor", "projector"):
            return self._home
        (home_yaw, home_pitch, home_distance, *target) = self._home
        if setting == "angled":
            return (home_yaw + _ANGLED_YAW, min(home_pitch + _ANGLED_PITCH, 90.0), *self._pivot)
        (yaw, pitch, farther) = _PRESETS[setting]
        return (home_yaw + yaw, pitch, home_distance * farther, *target)

    def _take_preset(self, preset: str) -> None:
        self.pose = self._pose_of(preset)
        self._preset, self._preset_pose, self._carried = preset, self.pose, self.pose

    def _move(self, pose: tuple[float, ...]) -> None:
        """Sets the camera's pose after an orbit, pan or zoom, without turning off its automatic adjustment.

        Each of the pose's six numbers follows changes in the sensor's pose until it is assigned directly. This move
        does not count as such an assignment.
        """
        if (preset := self.fixed_preset) and pose != self.pose:
            log.warning("The picture no longer lines up with the room. Choose the camera '%s' to go back.", preset)
        was_carried = [part == carried for part, carried in zip(self.pose, self._carried, strict=True)]
        self.pose = pose
        self._carried = tuple(
            part if carried else None for part, carried in zip(self.pose, was_carried, strict=True)
        )

    def _follow(self, home: tuple[float, ...]) -> None:
        """Stores `home` as the new pose of the sensor's own viewpoint, and moves the camera by the same change.

        Values of the camera's pose that were assigned directly stay as they are.
        """
        old_home = self._home
        self._home = home
        if self.pose == self._preset_pose:
            self._take_preset(self._preset)
            return
        moved = [part + new - old for part, new, old in zip(self.pose, home, old_home, strict=True)]
        moved[2] = self.distance * home[2] / old_home[2]
        parts = zip(self.pose, moved, self._carried, strict=True)
        self._move(tuple(new if part == carried else part for part, new, carried in parts))

    def _turn(self) -> glm.mat4:
        """Returns the rotation from world space to eye space, including the automatic orbit."""
        tilt = glm.rotate(math.radians(-self.pitch), glm.vec3(1, 0, 0))
        return tilt * glm.rotate(math.radians(-self.yaw - self._drift), glm.vec3(0, 1, 0))

    def _apply_keyframes_and_fov(self, settings: RenderSettings, seconds: float) -> None:
        """Sets the camera's pose and field of view to what the settings and keyframes give for this time, if that
        has changed since the last call.
        """
        wanted: dict[str, Any] = {"fov": settings.fov, "keyed fov": None, "pose": None}
        if keyframes := settings.keyframes:
            wanted |= {"keyed fov": fov_at(keyframes, seconds), "pose": pose_at(keyframes, seconds, self._pose_of)}
        changed = {name for name, value in wanted.items() if value != self._applied.get(name)}
        if "pose" in changed and wanted["pose"] is not None:
            self._place(wanted["pose"])
        if changed & {"keyed fov", "pose"}:
            self._fov = wanted["keyed fov"] or settings.fov
        elif "fov" in changed:
            self._fov = settings.fov
        self._applied = wanted

    def view_from(
        self,
        world_from_camera: glm.mat4,
        framing: Framing,
        handedness: float,
        settings: RenderSettings,
        time_ns: int,
    ) -> tuple[glm.mat4, float | None]:
        """Advances the camera to `time_ns`, and returns (the view matrix, the field of view in degrees or None for
        the sensor's own).

        The matrix maps the sensor's camera space to eye space, which has x to the right, y up and z forward. The
        compositor calls this once for each draw. `time_ns` counts from the first frame set, and `framing` has the
        subject's depth.
        """
        forward = world_from_camera[2].xyz
        is_steep = abs(forward.y) > STEEPEST_FORWARD
        ahead = glm.cross(world_from_camera[0].xyz, glm.vec3(0, 1, 0)) if is_steep else forward
        ahead = glm.normalize(glm.vec3(ahead.x, 0, ahead.z))
        yaw = math.degrees(math.atan2(ahead.x, ahead.z))
        pitch = math.degrees(math.atan2(-forward.y, glm.dot(forward, ahead)))
        focus = framing.focus
        home = (yaw, pitch, focus, *(world_from_camera[3].xyz + forward * focus))
        if home != self._home:
            depth = min(focus, _ANGLED_PIVOT * framing.nearest)
            self._pivot = (depth, *(world_from_camera[3].xyz + forward * depth))
            self._follow(home)
        self._apply_keyframes_and_fov(settings, time_ns / SECOND)
        elapsed_ns = time_ns - self._time_ns
        self._time_ns = time_ns
        self._handedness = handedness
        if 0 < elapsed_ns < _LONGEST_ORBIT_STEP_NS and not self.fixed_preset:
            self._drift = (self._drift + settings.orbit * elapsed_ns / SECOND) % 360
        back = glm.translate(glm.vec3(0, 0, self.distance)) * glm.scale(glm.vec3(handedness, 1, 1))
        return back * self._turn() * glm.translate(-glm.vec3(self.target)) * world_from_camera, self._fov


def _finite(value: object, name: str, shape: tuple[int, ...] = ()) -> Any:
    """Returns the value as a float, or a tuple of floats, and raises if any is not a finite number."""
    numbers = as_numbers(value, f"The camera's {name}", shape)
    if not np.isfinite(numbers).all():
        raise KinectVizError(
            f"The camera's {name} must be {'finite numbers' if shape else 'a finite number'}, not {value}."
        )
    return tuple(numbers.tolist()) if shape else float(numbers)


def pose_at(keyframes: Sequence[Keyframe], seconds: float, pose_of: Callable[[str | Pose], Pose]) -> Pose:
    """Returns the camera's pose at a time, interpolated between keyframes.

    The distance is interpolated logarithmically, which makes a zoom look steady.
    """

    def channels(keyframe: Keyframe) -> Pose:
        yaw, pitch, distance, *target = pose_of(keyframe["camera"])
        return yaw, pitch, np.log(distance), *target

    yaw, pitch, log_distance, *target = value_at(keyframes, seconds, channels).tolist()
    return yaw, pitch, float(np.exp(log_distance)), *target


def fov_at(keyframes: Sequence[Keyframe], seconds: float) -> float | None:
    """Returns the field of view at a time, from the keyframes that have one, or None if none has."""
    with_fov = [keyframe for keyframe in keyframes if "fov" in keyframe]
    return float(value_at(with_fov, seconds, lambda keyframe: keyframe["fov"])) if with_fov else None
