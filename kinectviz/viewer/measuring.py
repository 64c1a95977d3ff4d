"""Between the window's pixels and camera space: the point under the cursor, the ruler and joint angles."""

import math
from collections.abc import Iterator

import numpy as np

from kinectviz.analysis.angles import ANGLES, measure
from kinectviz.model.arrays import F32Array, F64Array, U16Array
from kinectviz.model.bodies import JOINT_NAMES, Joint, Tracking, known_positions
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.players import Player
from kinectviz.render.compositor import Compositor
from kinectviz.render.panes import Pane
from kinectviz.render.passes.projector import picture_from_screen

Place = tuple[float, float]

JOINT_LABELS = [name.replace("_", " ") for name in JOINT_NAMES]

_ANGLE_WORDS = {"flexion": "flex", "abduction": "abd", "lean": "trunk lean", "side": "side", "rotation": "turn"}
_COLOR_SEARCH_DEPTHS = 1 / np.linspace(1 / 0.15, 1 / 20, 400)
_COLOR_TOLERANCE = 2.0
"""In depth pixels: how near a point must fall to the cursor in the color image."""


class Measuring:
    def __init__(self, compositor: Compositor) -> None:
        self.ruler_is_out = False
        self.shows_names = False
        self.shows_angles = False
        self.ends: list[F32Array] = []
        self._compositor = compositor

    @property
    def length(self) -> float | None:
        return math.dist(*self.ends) if len(self.ends) == 2 else None

    @property
    def people(self) -> list[Player]:
        return self._compositor.people

    @property
    def up(self) -> F64Array:
        return np.array(self._compositor.framing.world_from_camera(self._compositor.settings), np.float64)[1, :3]

    def toggle_ruler(self) -> None:
        self.ruler_is_out, self.ends = not self.ruler_is_out, []

    def toggle_names(self) -> None:
        self.shows_names = not self.shows_names

    def toggle_angles(self) -> None:
        self.shows_angles = not self.shows_angles

    def mark(self, frames: FrameSet, place: Place) -> None:
        """A third click begins a new measurement."""
        if (point := self.point_at(frames, place)) is not None:
            self.ends = [*self.ends, point] if len(self.ends) == 1 else [point]

    def point_at(self, frames: FrameSet, place: Place) -> F32Array | None:
        x, y = self._warped(np.array(place), to_picture=True).tolist()
        pane = next((pane for pane in self._compositor.panes if pane.holds(x, y)), None)
        if pane is None or frames.depth is None:
            return None
        if pane.view == "cloud":
            point = self._compositor.pick_in_cloud(x, y)
        elif pane.view == "color":
            point = _seen_by_color(frames, frames.depth.millimeters, pane, (x, y))
        else:
            column, row = pane.image_pixel(x, y)
            z = frames.depth.millimeters[row, column] / 1000
            point = np.array([*frames.calibration.rays[row, column] * z, z], np.float32) if z else None
        return None if point is None else _slid_under(point, pane, (x, y))

    def places_of(self, points: F32Array) -> Iterator[list[Place | None]]:
        """For each pane, where these points show in the window; None for those outside it."""
        for pane in self._compositor.panes:
            in_picture = pane.project(points)
            in_window = self._warped(in_picture, to_picture=False).tolist()
            yield [(x, y) if pane.holds(*own) else None for own, (x, y) in zip(in_picture, in_window, strict=True)]

    def _warped(self, places: F64Array, to_picture: bool) -> F64Array:
        warp, size = picture_from_screen(self._compositor.settings), self._compositor.finishing.size
        if warp is None:
            return places
        matrix = warp if to_picture else np.linalg.inv(warp)
        projected = (places / size) @ matrix[:, :2].T + matrix[:, 2]
        return np.asarray(projected[..., :2] / projected[..., 2:] * size)


def angle_labels(person: Player, up: F64Array) -> dict[Joint, str]:
    """By joint, its clinical angles in a few words. One that rests on an inferred joint has a ~."""
    positions = known_positions(person.positions, person.tracking).astype(np.float64)
    degrees, states = measure(positions[None], person.tracking[None], up)
    words: dict[Joint, list[str]] = {}
    for name, joint in ANGLES.items():
        if (word := _ANGLE_WORDS.get(name.split("_")[1])) and states[name][0] != Tracking.NOT_TRACKED:
            doubt = "~" if states[name][0] == Tracking.INFERRED else ""
            words.setdefault(joint, []).append(f"{word} {doubt}{degrees[name][0]:z.0f}\N{DEGREE SIGN}")
    return {joint: " ".join(own) for joint, own in words.items()}


def _slid_under(point: F32Array, pane: Pane, place: Place) -> F32Array:
    """Moves a point sideways to exactly under the cursor, as a depth pixel can be over a centimeter wide."""
    sideways = 0.001 * (np.array(pane.eye_from_camera)[:2, :3] if pane.view == "cloud" else np.eye(2, 3))
    here, *nudged = pane.project([point, *(point + sideways)])
    amounts = np.linalg.solve((np.array(nudged) - here).T, np.subtract(place, here))
    return np.array(point + amounts @ sideways, np.float32)


def _seen_by_color(frames: FrameSet, depth: U16Array, pane: Pane, place: Place) -> F32Array | None:
    """Follows the color pixel's ray through the depth image, and takes the nearest point that lies on it."""
    calibration = frames.calibration
    pixel = (np.array(pane.image_pixel(*place)) + 0.5) * calibration.color.width / pane.image_size[0] - 0.5
    ray = np.append(calibration.color.unproject(pixel[:1], pixel[1:])[0], 1)
    depth_from_color = np.linalg.inv(calibration.color_from_depth)
    along = (_COLOR_SEARCH_DEPTHS[:, None] * ray) @ depth_from_color[:3, :3].T + depth_from_color[:3, 3]
    pixels = np.rint(calibration.project_to_depth(along))
    columns, rows = pixels[((pixels >= 0) & (pixels < depth.shape[::-1])).all(axis=1)].astype(np.intp).T
    z = depth[rows, columns, None] / np.float32(1000)
    points: F32Array = np.hstack([calibration.rays[rows, columns] * z, z])
    misses = np.linalg.norm(calibration.project_to_color(points) - pixel, axis=1)
    misses *= calibration.depth.fx / calibration.color.fx
    hits = np.flatnonzero((misses < _COLOR_TOLERANCE) & (z[:, 0] > 0))
    if not len(hits):
        return None
    on_nearest_surface = hits[z[hits, 0] < z[hits, 0].min() * 1.03]
    return np.array(points[on_nearest_surface[np.argmin(misses[on_nearest_surface])]])
