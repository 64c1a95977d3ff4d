"""The uniform buffer that gives effects a frame set's fingers, blobs and touches, and the uniforms of its surface.

`BLOCK` is the buffer's layout, and must match the `Found` block in shaders/lib/found.glsl.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import moderngl
import numpy as np

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.blobs import MAX_BLOBS, MAX_TOUCHES
from kinectviz.model.clock import SECOND
from kinectviz.model.demand import Result
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import HAND_POINT_COUNT, WRIST, Hand
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.model.poses import moved, rigid
from kinectviz.model.surface import Surface
from kinectviz.render.colormaps import PERSON_COLORS
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Inputs
from kinectviz.render.surface_finder import SurfaceFinder

MAX_FINGERED_HANDS = 2 * MAX_PLAYERS

BLOCK = np.dtype(
    [
        ("hands", "f4", (MAX_FINGERED_HANDS, 4)),
        ("points", "f4", (MAX_FINGERED_HANDS, HAND_POINT_COUNT, 2, 4)),
        ("blobs", "f4", (MAX_BLOBS, 4, 4)),
        ("touches", "f4", (MAX_TOUCHES, 3, 4)),
    ]
)

_MIDDLE_FINGER = [WRIST, 9, 10, 11, 12]
_LONGEST_STEP_NS = SECOND // 4
_FASTEST = 12.0
"""A hand or a touch that seems faster than this, in meters a second, has jumped."""
_EXACT_IDS = 2**24
"""Ids wrap here on the GPU, where larger whole numbers do not fit a float exactly."""
_RESULT_OF_UNIFORM: dict[str, Result] = {
    "fingered_hand_count": "fingers",
    "blob_count": "blobs",
    "touch_count": "touches",
}
_SURFACE_UNIFORMS = (
    "has_surface",
    "surface_size",
    "surface_plane",
    "surface_from_camera",
    "camera_from_surface",
    "surface_extent",
    "spot_from_camera",
    "camera_from_spot",
    "cell_count",
    "cell_meters",
)
_NO_SURFACE = Surface([(-2, 1.5, 4), (2, 1.5, 4), (2, -1.5, 4), (-2, -1.5, 4)])
"""The wall that effects get when there is no surface, so that their sums stay finite."""


class FoundBuffer:
    """The uniform buffer with the fingers, blobs and touches of the frame set that is being drawn."""

    def __init__(self, gpu: Gpu) -> None:
        self._buffer = gpu.own(gpu.ctx.buffer(reserve=BLOCK.itemsize, dynamic=True))
        self._block = np.zeros(1, BLOCK)
        self._frames: FrameSet | None = None
        self._earlier: FrameSet | None = None
        self._is_sent = False
        self._surfaces = SurfaceFinder()

    def forget(self) -> None:
        """Discards the floor that was found, because the source is changing."""
        self._surfaces = SurfaceFinder()

    def inputs(self, frames: FrameSet, is_read: Callable[[str], bool]) -> Inputs:
        """Returns the uniforms of shaders/lib/found.glsl for a frame set, and asks its source for what effects use.

        `is_read` says whether some effect reads the uniform of a name. Velocities are measured from the frame set
        of the call before.
        """
        frames.demand.note_read(*(result for uniform, result in _RESULT_OF_UNIFORM.items() if is_read(uniform)))
        surface = self._surfaces.surface(frames) if any(map(is_read, _SURFACE_UNIFORMS)) else frames.surface
        if frames is not self._frames:
            last = self._frames
            self._earlier = last if last and 0 < frames.time_ns - last.time_ns <= _LONGEST_STEP_NS else None
            self._frames = frames
            self._is_sent = False
        return {
            "Found": self._filled,
            "fingered_hand_count": len(fingered_hands(frames)),
            "blob_count": min(len(frames.found_blobs), MAX_BLOBS),
            "touch_count": min(len(frames.found_touches), MAX_TOUCHES),
            "has_surface": surface is not None,
            **_surface_inputs(surface or _NO_SURFACE),
        }

    def _filled(self) -> moderngl.Buffer:
        """Returns the buffer, after filling and uploading it if that has not been done for this frame set."""
        if not self._is_sent and (frames := self._frames) is not None:
            earlier = self._earlier or frames
            seconds = max(frames.time_ns - earlier.time_ns, 1) / SECOND
            self._write_hands(frames, earlier, seconds)
            self._write_blobs(frames)
            self._write_touches(frames, earlier, seconds)
            self._buffer.write(self._block.data)
            self._is_sent = True
        return self._buffer

    def _write_hands(self, frames: FrameSet, earlier: FrameSet, seconds: float) -> None:
        """Writes each hand's pinch, and its points with their velocities over the `seconds` since `earlier`."""
        before = {hand.id: hand for hand in fingered_hands(earlier)}
        for index, hand in enumerate(fingered_hands(frames)):
            last = before.get(hand.id, hand)
            pinching_sets = 1 + last.is_pinching if hand.is_pinching else 0
            self._block["hands"][0, index] = hand.pinch, pinching_sets, hand.is_pointing, hand_length(hand)
            rows = self._block["points"][0, index]
            rows[:, 0, :3] = hand.points
            rows[:, 1, :3] = _velocity(last.points, hand.points, seconds)

    def _write_blobs(self, frames: FrameSet) -> None:
        if not frames.found_blobs:
            return
        across, up, forward = floor_axes(frames)
        for rows, blob in zip(self._block["blobs"][0], frames.found_blobs, strict=False):
            rows[:3, :3] = blob.top, blob.top - up * blob.height, blob.velocity @ (across, forward)
            rows[3, :3] = color_of_id(blob.id)
            rows[:, 3] = blob.height, disk_radius(blob.area), blob.age, blob.id % _EXACT_IDS

    def _write_touches(self, frames: FrameSet, earlier: FrameSet, seconds: float) -> None:
        """Writes each touch, with its velocity over the `seconds` since `earlier`."""
        before = {touch.id: touch.point for touch in earlier.found_touches}
        for rows, touch in zip(self._block["touches"][0], frames.found_touches, strict=False):
            rows[0] = *touch.point, disk_radius(touch.area)
            rows[1] = *_velocity(before.get(touch.id, touch.point), touch.point, seconds), touch.age
            rows[2, :3] = *touch.position, touch.id % _EXACT_IDS


def fingered_hands(frames: FrameSet) -> list[Hand]:
    """Returns the hands of a frame set whose fingers are drawn, in the order that they have in the buffer."""
    return [hand for hand in frames.found_hands if np.isfinite(hand.points).all()][:MAX_FINGERED_HANDS]


def hands_of_body(frames: FrameSet, body: int) -> list[Hand]:
    """Returns those of `fingered_hands` that belong to the body with this id."""
    return [hand for hand in fingered_hands(frames) if hand.body == body]


def hand_length(hand: Hand) -> float:
    """Returns the meters along a hand from its wrist to the tip of its middle finger, however that is bent."""
    return float(np.linalg.norm(np.diff(hand.points[_MIDDLE_FINGER], axis=0), axis=1).sum())


def floor_axes(frames: FrameSet) -> F64Array:
    """Returns floor space's X, Y and Z axes in camera space, as rows. Without a floor they are the sensor's own."""
    return np.eye(3) if frames.floor is None else FloorSpace(frames.floor.astype(np.float64)).floor_from_camera


def color_of_id(id: int) -> tuple[float, float, float]:
    """Returns the RGB color of the blob, touch or bodiless hand that has this id."""
    return PERSON_COLORS[id % len(PERSON_COLORS)]


def disk_radius(area: float) -> float:
    """Returns the radius of a disk that has this area."""
    return math.sqrt(max(area, 0) / math.pi)


def _velocity(start: F32Array, end: F32Array, seconds: float) -> F32Array:
    """Returns the velocities of (..., 3) points that moved from `start` to `end`, or zeros if they jumped."""
    velocity = (end - start) / np.float32(seconds)
    return velocity if np.linalg.norm(velocity, axis=-1).max() < _FASTEST else np.zeros_like(end)


def spot_from_camera(surface: Surface) -> F64Array:
    """Returns the 4x4 rigid map from camera space to meters to the right, up and above a surface.

    They count from the bottom left corner of the smallest such rectangle around the surface.
    """
    axes = np.array([*surface.axes, surface.plane[:3]])
    left, bottom, _ = (surface.corners @ axes.T).min(axis=0)
    return rigid(axes, (-left, -bottom, surface.plane[3]))


@lru_cache(maxsize=1)
def _surface_inputs(surface: Surface) -> Inputs:
    """Returns the uniforms that give a surface's size and plane, and map positions to its places and spots."""
    surface_from_camera = np.vstack([surface.place_from_camera, surface.plane])
    to_spot = spot_from_camera(surface)
    return {
        "surface_extent": tuple(moved(surface.corners, to_spot)[:, :2].max(axis=0).tolist()),
        "spot_from_camera": to_spot.T.astype(np.float32).tobytes(),
        "camera_from_spot": np.linalg.inv(to_spot).T.astype(np.float32).tobytes(),
        "surface_size": surface.size,
        "surface_plane": tuple(surface.plane.tolist()),
        "surface_from_camera": surface_from_camera.T.astype(np.float32).tobytes(),
        "camera_from_surface": np.linalg.inv(surface_from_camera).T.astype(np.float32).tobytes(),
    }
