"""Converts between the window's pixels and camera space, for the point under the cursor, the ruler and angles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.analysis.angles import ANGLES, measure
from kinectviz.model.arrays import F32Array, F64Array, U16Array
from kinectviz.model.bodies import JOINT_NAMES, Joint, Tracking, known_positions
from kinectviz.model.calibration import back_project
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.players import Player
from kinectviz.render.compositor import Compositor
from kinectviz.render.gl.gpu import Size
from kinectviz.render.panes import Pane, Rect
from kinectviz.render.passes.projector import picture_from_screen

Position = tuple[float, float]
"""A position in pixels, counted from the bottom left unless its user says otherwise."""

JOINT_LABELS = [name.replace("_", " ") for name in JOINT_NAMES]

_ANGLE_WORDS = {"flexion": "flex", "abduction": "abd", "lean": "trunk lean", "side": "side", "rotation": "turn"}
_COLOR_SEARCH_DEPTHS = 1 / np.linspace(1 / 0.15, 1 / 20, 400)
_SAME_SURFACE = 1.03
"""A point is on the nearest surface if its depth is less than this many times the nearest point's."""
_COLOR_TOLERANCE = 2.0
"""How near to the cursor a point must fall in the color image, in depth pixels."""


@dataclass(frozen=True)
class Placement:
    """The rectangle of a window in which the rendered image is shown. It converts between the window's pixels and
    the image's.
    """

    rect: Rect
    picture_size: Size

    @classmethod
    def fitted(cls, picture_size: Size, area: Rect) -> "Placement":
        """Returns the placement that centers the rendered image in `area`, as large as fits without distortion."""
        left, bottom, across, up = area
        scale = min(across / picture_size[0], up / picture_size[1])
        width, height = (max(round(side * scale), 1) for side in picture_size)
        return cls((left + (across - width) // 2, bottom + (up - height) // 2, width, height), picture_size)

    def to_picture(self, place: Position) -> Position:
        """Converts a position from the window's pixels to the rendered image's pixels."""
        left, bottom, width, height = self.rect
        return (place[0] - left) * self.picture_size[0] / width, (place[1] - bottom) * self.picture_size[1] / height

    def to_window(self, places: ArrayLike) -> F64Array:
        """Converts (..., 2) positions from the rendered image's pixels to the window's pixels."""
        return np.asarray(np.multiply(places, self.rect[2:]) / self.picture_size + self.rect[:2])


class Measuring:
    """The state of the measuring tools (ruler, joint names, joint angles), and the picking and projection that they
    need.
    """

    def __init__(self, compositor: Compositor) -> None:
        self.is_ruler_on = False
        self.shows_names = False
        self.shows_angles = False
        self.ends: list[F32Array] = []
        """The ruler's ends so far, in camera space: none, one or two."""
        self.placement = Placement((0, 0, 1, 1), (1, 1))
        """Where the picture was last drawn in the window that has the panel."""
        self._compositor = compositor

    @property
    def length(self) -> float | None:
        """The distance between the ruler's ends in meters, or None until both are placed."""
        return math.dist(*self.ends) if len(self.ends) == 2 else None

    @property
    def people(self) -> list[Player]:
        """The tracked players in the image that was last rendered."""
        return self._compositor.people

    @property
    def up(self) -> F64Array:
        """The world's upward direction, as a unit vector in camera space."""
        return np.array(self._compositor.framing.world_from_camera(self._compositor.settings), np.float64)[1, :3]

    def toggle_ruler(self) -> None:
        """Turns the ruler on or off, and forgets its ends."""
        self.is_ruler_on = not self.is_ruler_on
        self.ends = []

    def toggle_names(self) -> None:
        self.shows_names = not self.shows_names

    def toggle_angles(self) -> None:
        self.shows_angles = not self.shows_angles

    def mark(self, frames: FrameSet, place: Position) -> None:
        """Puts an end of the ruler on the point under this window position. A third click starts over."""
        if (point := self.point_at(frames, place)) is not None:
            self.ends = [*self.ends, point] if len(self.ends) == 1 else [point]

    def among_panes(self, place: Position) -> Position:
        """Converts a window position to the pixels in which the panes lie, before flips, turn and corner pin."""
        x, y = self._through_corner_pin(np.array(self.placement.to_picture(place)), to_picture=True).tolist()
        return x, y

    def from_panes(self, places: F64Array) -> F64Array:
        """Converts (..., 2) positions from the pixels in which the panes lie to the window's."""
        return self.placement.to_window(self._through_corner_pin(places, to_picture=False))

    def point_at(self, frames: FrameSet, place: Position) -> F32Array | None:
        """Returns the camera-space point that is shown at this window position, or None where there is no depth."""
        x, y = self.among_panes(place)
        pane = next((pane for pane in self._compositor.panes if pane.holds(x, y)), None)
        if pane is None or frames.depth is None:
            return None
        if pane.view == "cloud":
            point = self._compositor.pick_in_cloud(x, y)
        elif pane.view == "color":
            point = _point_at_color_pixel(frames, frames.depth.millimeters, pane, (x, y))
        else:
            column, row = pane.image_pixel(x, y)
            z = frames.depth.millimeters[row, column] / 1000
            point = np.array([*frames.calibration.rays[row, column] * z, z], np.float32) if z else None
        return None if point is None else _moved_under_cursor(point, pane, (x, y))

    def project_to_window(self, points: F32Array) -> Iterator[list[Position | None]]:
        """Yields a list of the window positions of these camera-space points for each pane (one view within the
        rendered image). A point that falls outside the pane is None.
        """
        for places in self.project_to_picture(points):
            yield [place and tuple(self.placement.to_window(place).tolist()) for place in places]

    def project_to_picture(self, points: F32Array) -> Iterator[list[Position | None]]:
        """Yields a list of the pixel positions of these camera-space points for each pane (one view within the
        rendered image). The positions are in the whole image, after any projector warp. A point that falls outside
        the pane is None.
        """
        for pane in self._compositor.panes:
            in_picture = pane.project(points)
            pinned = self._through_corner_pin(in_picture, to_picture=False).tolist()
            yield [(x, y) if pane.holds(*own) else None for own, (x, y) in zip(in_picture, pinned, strict=True)]

    def _through_corner_pin(self, places: F64Array, to_picture: bool) -> F64Array:
        """Maps pixel positions through the flips, turn and corner pin that fit the output to a projection surface.

        With `to_picture`, it maps from the warped output back to the rendered picture, and otherwise the other way.
        """
        warp = picture_from_screen(self._compositor.settings)
        if warp is None:
            return places
        turned, upright = self._compositor.finishing.size, self._compositor.finishing.upright_size
        matrix, start, end = (warp, turned, upright) if to_picture else (np.linalg.inv(warp), upright, turned)
        projected = (places / start) @ matrix[:, :2].T + matrix[:, 2]
        return np.asarray(projected[..., :2] / projected[..., 2:] * end)


class AngleLabel(NamedTuple):
    """The text that gives one joint's angles, and whether any of them depends on an inferred joint."""

    text: str
    is_inferred: bool


def angle_labels(person: Player, up: F64Array) -> dict[Joint, AngleLabel]:
    """Returns a dict from joint to a short text that gives the joint's clinical angles, such as flexion, in
    degrees.

    An angle that depends on an inferred joint is written with "~" before its number.
    """
    positions = known_positions(person.positions, person.tracking).astype(np.float64)
    degrees, states = measure(positions[None], person.tracking[None], up)
    words: dict[Joint, list[str]] = {}
    inferred: set[Joint] = set()
    for name, joint in ANGLES.items():
        if (word := _ANGLE_WORDS.get(name.split("_")[1])) and states[name][0] != Tracking.NOT_TRACKED:
            doubt = ""
            if states[name][0] == Tracking.INFERRED:
                doubt = "~"
                inferred.add(joint)
            words.setdefault(joint, []).append(f"{word} {doubt}{degrees[name][0]:z.0f}\N{DEGREE SIGN}")
    return {joint: AngleLabel(" ".join(own), joint in inferred) for joint, own in words.items()}


def _moved_under_cursor(point: F32Array, pane: Pane, place: Position) -> F32Array:
    """Returns the point, moved sideways to lie exactly under the cursor.

    A depth pixel can be over a centimeter wide.
    """
    sideways = 0.001 * (np.array(pane.eye_from_camera)[:2, :3] if pane.view == "cloud" else np.eye(2, 3))
    here, *nudged = pane.project([point, *(point + sideways)])
    amounts = np.linalg.solve((np.array(nudged) - here).T, np.subtract(place, here))
    return np.array(point + amounts @ sideways, np.float32)


def _point_at_color_pixel(frames: FrameSet, depth: U16Array, pane: Pane, place: Position) -> F32Array | None:
    """Returns the camera-space point that the color image shows at this position, if depth has one.

    The search follows the color pixel's ray through the depth image, and takes the nearest point that lies on the
    ray.
    """
    calibration = frames.calibration
    pixel = (np.array(pane.image_pixel(*place)) + 0.5) * calibration.color.width / pane.image_size[0] - 0.5
    ray = np.append(calibration.color.unproject(pixel[:1], pixel[1:])[0], 1)
    depth_from_color = np.linalg.inv(calibration.color_from_depth)
    along = (_COLOR_SEARCH_DEPTHS[:, None] * ray) @ depth_from_color[:3, :3].T + depth_from_color[:3, 3]
    pixels = np.rint(calibration.project_to_depth(along))
    columns, rows = pixels[((pixels >= 0) & (pixels < depth.shape[::-1])).all(axis=1)].astype(np.intp).T
    points = back_project(calibration.rays[rows, columns], depth[rows, columns])
    misses = np.linalg.norm(calibration.project_to_color(points) - pixel, axis=1)
    misses *= calibration.depth.fx / calibration.color.fx
    hits = np.flatnonzero(misses < _COLOR_TOLERANCE)
    if not len(hits):
        return None
    on_nearest_surface = hits[points[hits, 2] < points[hits, 2].min() * _SAME_SURFACE]
    return np.array(points[on_nearest_surface[np.argmin(misses[on_nearest_surface])]])
