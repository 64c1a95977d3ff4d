"""Tells tests and benchmarks what is really in the demo's frames."""

from dataclasses import dataclass
from typing import Any

from kinectviz.drivers.builtin import DemoOptions
from kinectviz.drivers.demo.crowd_figures import head_tops
from kinectviz.drivers.demo.fingers import hands_of
from kinectviz.drivers.demo.mounting import Mounting, is_in_view
from kinectviz.drivers.demo.scenes import Crowd, scene_for
from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.hands import SeenHand


@dataclass(frozen=True, eq=False)
class TrueHead:
    """The top of one person's head in the demo's crowd."""

    id: int
    """The person's number. Someone who walks out of the hall comes back with a new one."""
    top: F64Array
    """The (3,) top of the head, in meters in camera space."""
    height: float
    """How far `top` is above the floor, in meters."""
    is_in_view: bool
    """Whether `top` lies within the depth image. Someone else may still hide it."""


class Truth:
    """The true contents of the demo that is opened with the same options, such as `demo_scene` and `demo_pose`.

    Times are those of the demo's frame sets, in seconds, and points are in the depth camera's space.
    """

    def __init__(self, **options: Any) -> None:
        own = DemoOptions(**options)
        self._scene = scene_for(own)
        self._mounting = Mounting(own.demo_pose, self._scene.scenery)

    @property
    def floor(self) -> F32Array:
        """The (4,) floor plane: its unit normal, then the sensor's height above it."""
        return self._mounting.floor

    def heads(self, time: float) -> list[TrueHead]:
        """Returns the head of everyone in the crowd at a time, in view or not. Other scenes have none."""
        if not isinstance(self._scene, Crowd):
            return []
        walkers = self._scene.walkers(time)
        in_room = head_tops(walkers)
        tops = self._mounting.to_camera(in_room)
        return list(map(TrueHead, walkers.ids.tolist(), tops, in_room[:, 1].tolist(), is_in_view(tops).tolist()))

    def hands(self, time: float) -> list[SeenHand]:
        """Returns the performers' hands that are in view at a time, with exact points."""
        return hands_of(self._mounting, self._scene.performers(time))
