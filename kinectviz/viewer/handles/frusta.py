"""The gizmos of a rig's sensors and of the projector, each drawn as the pyramid of what its lens takes in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.lens import Lens
from kinectviz.model.poses import Pose, matrix_of, moved, rotation
from kinectviz.model.projector import Projector
from kinectviz.model.surface import UNIT_SQUARE
from kinectviz.settings.kinds import POSE
from kinectviz.show.show import Show
from kinectviz.viewer.handles.gizmo import METER_DIGITS, Command, Gizmo, Handle, rounded, toward
from kinectviz.viewer.handles.spaces import sides

_LENGTH_METERS = 0.5
_LEVER_METERS = 0.8
_SHORT_LEVER_METERS = 0.45
_STRETCHES = np.array([1.0, 1.5, 2.0, 2.5, 3.0, 0.6])[:, None]
"""The lengths that a lever may take to bring its knob into view and clear of others, as multiples of its own."""
_DEGREE_DIGITS = 2
_YAW = 3
_PITCH = 4
_ROLL = 5


@dataclass(frozen=True, eq=False)
class _Frustum(Gizmo):
    """A lens with a pose in camera space. Each lever turns it by one of the pose's three angles."""

    name: str
    pose: Pose
    lens: Lens
    room_axes: F64Array
    """The room's left, up and forward, as (3, 3) unit vectors in camera space."""

    def corners(self) -> F64Array:
        lens = self.lens
        columns, rows = (UNIT_SQUARE * (lens.width, lens.height) - 0.5).T
        rays = np.column_stack([lens.unproject(columns, rows), np.ones(4)])
        return moved(rays * _LENGTH_METERS, matrix_of(self.pose))

    def outline(self) -> F64Array:
        corners = self.corners()
        return np.concatenate([sides(corners), [(self.pose[:3], corner) for corner in corners]])

    def handles(self) -> list[Handle]:
        place, room = np.array(self.pose[:3]), self.room_axes
        left, up, forward = matrix_of(self.pose)[:3, :3].T
        level_left, vertical, heading = rotation(math.radians(self.pose[_YAW])).T
        above = place + _STRETCHES * _SHORT_LEVER_METERS * room[1]
        planes = room[[0, 2]], room[[0, 1]], room[[2, 1]]
        return [
            Handle("move", toward(place, place + _LEVER_METERS * forward), planes, self._shifted, is_main=True),
            Handle("raise or lower", above, [room[[1]]], self._shifted, anchor=place),
            self._lever("tilt", _PITCH, _LEVER_METERS, forward, np.cross(forward, level_left)),
            self._lever("turn", _YAW, _SHORT_LEVER_METERS, -heading, np.cross(heading, vertical)),
            self._lever("roll", _ROLL, _SHORT_LEVER_METERS, left, up),
        ]

    def caption(self) -> str:
        x, y, z, yaw, pitch, roll = self.pose
        return f"at {x:z.2f}, {y:z.2f}, {z:z.2f} m; yaw {yaw:z.1f}°, pitch {pitch:z.1f}°, roll {roll:z.1f}°"

    def is_possible(self) -> bool:
        return max(map(abs, self.pose)) <= POSE.high

    def _lever(self, name: str, angle: int, length: float, arm: F64Array, onward: F64Array) -> Handle:
        """Returns the handle that changes the pose's number `angle`. It stands `length` along the unit vector
        `arm`, and moves toward `onward` as the angle grows.
        """
        place, plane = np.array(self.pose[:3]), np.array([arm, onward])
        spots, turned = place + _STRETCHES * length * arm, partial(self._turned, angle, plane)
        return Handle(name, spots, [plane, plane[1:]], turned, anchor=place, is_lever=True)

    def _shifted(self, shift: F64Array) -> Self:
        return replace(self, pose=rounded(self.pose[:3] + shift, METER_DIGITS) + self.pose[3:])

    def _turned(self, angle: int, plane: F64Array, lever: F64Array) -> Self:
        along, onward = plane @ lever
        pose = list(self.pose)
        degrees = pose[angle] + math.degrees(math.atan2(onward, along))
        pose[angle] = round(math.remainder(degrees, 360), _DEGREE_DIGITS)
        return replace(self, pose=tuple(pose))


class _Sensor(_Frustum):
    color = (0.55, 0.65, 1.0)

    def command(self) -> Command:
        return "place-sensor", self.name, self.pose


class _FirstSensor(_Sensor):
    """A rig's first sensor, which cannot move because the others' poses count from it."""

    def handles(self) -> list[Handle]:
        return []


class _Projector(_Frustum):
    color = (1.0, 0.9, 0.45)

    def command(self) -> Command:
        return "set", "projector", Projector(self.lens, self.pose).as_setting()


def sensors(show: Show) -> Iterator[Gizmo]:
    """Yields a gizmo for each sensor, if the source is a rig."""
    if (frames := show.source.frames) is not None:
        for number, (name, pose) in enumerate(show.pipeline.provenance.sensors.items()):
            lens = frames.views.get(name, frames).calibration.depth
            yield (_Sensor if number else _FirstSensor)(name, tuple(pose), lens, _room_axes(show))


def projector(show: Show) -> Iterator[Gizmo]:
    """Yields the gizmo of the `projector` setting, if that is set and the picture is not drawn from its lens."""
    if (table := show.settings.projector) and not (show.shows_cloud and show.camera.fixed_preset == "projector"):
        own = Projector.from_setting(table)
        yield _Projector("projector", tuple(own.pose), own.lens, _room_axes(show))


def _room_axes(show: Show) -> F64Array:
    """Returns the room's left, up and forward, as (3, 3) unit vectors in camera space."""
    compositor = show.compositor
    return np.array(compositor.framing.world_from_camera(compositor.settings), np.float64)[:3, :3]
