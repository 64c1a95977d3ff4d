"""A pane is one view's place in the picture, with the projection into it. Pixels count from the bottom left."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from pyglm import glm

from kinectviz.model.arrays import F64Array
from kinectviz.model.calibration import Calibration
from kinectviz.model.frames import Stream
from kinectviz.model.lens import Lens
from kinectviz.render.fixed_views import FixedView
from kinectviz.render.gl.gpu import Size
from kinectviz.render.gl.program import Inputs
from kinectviz.settings.drawing import IMAGE_VIEWS

Rect = tuple[int, int, int, int]

_DEFINES = {"cloud": "CLOUD_PANE", "depth": "DEPTH_PANE", "infrared": "DEPTH_PANE", "color": "COLOR_PANE"}
_WIDEST_RAY = 3.0
"""The tangent of the widest angle from its axis at which a sensor is taken to see."""
_NEAREST_METERS = 0.05


@dataclass(frozen=True)
class Pane:
    """One view (cloud, depth, infrared or color), with its rectangle in the rendered output and its projection."""

    view: str
    cell: Rect
    """The rectangle of the picture that is given to this view."""
    image_size: Size
    calibration: Calibration
    eye_from_camera: glm.mat4
    mirror: bool
    fov: float | None = None
    """The cloud's vertical field of view in degrees, or None for the sensor's own."""
    fixed: FixedView | None = None
    """The cloud's projection if it is seen from above or from a projector, in place of the virtual camera's."""
    shift: float | None = None
    """None if the sensor's whole image fits in the cell. Otherwise the image fills the cell's height, and the cell
    shows the part that lies this many heights to the right of its middle.
    """

    @property
    def define(self) -> str:
        """The GLSL define that selects this pane's projection in shaders/lib/pane.glsl."""
        return _DEFINES[self.view]

    @cached_property
    def scale(self) -> float:
        """The factor by which the sensor's image is magnified in the rendered output."""
        by_height = self.cell[3] / self.image_size[1]
        return min(self.cell[2] / self.image_size[0], by_height) if self.shift is None else by_height

    @property
    def depth_scale(self) -> float:
        """About how many output pixels one depth pixel spans, when viewed from the sensor's position."""
        return self.eye_lens[0] / self.calibration.depth.fy

    @cached_property
    def rect(self) -> Rect:
        """The (x, y, width, height) that this pane draws in.

        The point cloud, or a cropped image, fills all the space given to the pane. Any other image is centered in
        it, and keeps its aspect ratio.
        """
        if self.view == "cloud" or self.shift is not None:
            return self.cell
        x, y, width, height = self.cell
        across, down = (max(1, round(side * self.scale)) for side in self.image_size)
        return x + (width - across) // 2, y + (height - down) // 2, across, down

    @cached_property
    def image_rect(self) -> tuple[float, float, float, float]:
        """The (x, y, width, height) of an image view's whole image. It is `rect`, unless the image is cropped."""
        if self.shift is None:
            return self.rect
        x, y, width, height = self.cell
        across = max(self.image_size[0] * self.scale, width)
        return x + (width - across) / 2 - self.shift * height, y, across, height

    @property
    def flat_distance(self) -> float:
        """The meters from the eye to the surface in a view without perspective, or 0 in any other view."""
        return self.fixed.flat_distance if self.fixed else 0.0

    @property
    def is_mirror_image(self) -> bool:
        """Whether the pane shows the room as a mirror would, so that triangles wind the other way."""
        if self.fixed is None:
            return (self._lens.column_sign > 0) != self.mirror
        return bool(glm.determinant(self.eye_from_camera) * np.linalg.det(self._lens_from_ray) > 0)

    @cached_property
    def eye_lens(self) -> tuple[float, float, float]:
        """The virtual camera's (focal length, center x, center y), in pixels of the rendered output.

        Outside a fixed view, they are chosen so that the cloud, seen from the sensor, lies exactly where the depth
        image would.
        """
        if self.fixed:
            matrix = self._pixel_from_ray(self.fixed)
            center = matrix[:2, 2]
            slopes = matrix[:2, :2] - np.outer(center, matrix[2, :2])
            return float(np.linalg.norm(slopes, axis=1).max()), float(center[0]), float(center[1])
        lens = self._lens
        scale = self.scale * self.image_size[0] / lens.width
        x, y, width, height = self.cell
        right = (lens.cx + 0.5 - lens.width / 2) * (-1 if self.mirror else 1)
        return (
            height / 2 / math.tan(math.radians(self.fov) / 2)
            if self.fov and self.view == "cloud"
            else lens.fy * scale,
            x + width / 2 + right * scale - (self.shift or 0) * height,
            y + height / 2 - (lens.cy + 0.5 - lens.height / 2) * scale,
        )

    @cached_property
    def inputs(self) -> Inputs:
        """The uniforms that give shaders this pane's rectangle, mirroring and projection.

        They are declared in shaders/lib/pane.glsl.
        """
        return {
            "pane_rect": self.rect,
            "image_rect": self.image_rect,
            "pane_mirrored": self.mirror,
            "eye_lens": self.eye_lens,
            "eye_from_camera": self.eye_from_camera.to_bytes(),
            "lens_from_camera": self._lens_from_camera.T.astype(np.float32).tobytes(),
            "ray_from_lens": np.linalg.inv(self._lens_from_ray).T.astype(np.float32).tobytes(),
            "flat_distance": self.flat_distance,
        }

    def project(self, points: ArrayLike) -> F64Array:
        """Projects (..., 3) camera-space points to (..., 2) pixel positions in the rendered picture, and returns
        those.

        A point behind the virtual camera gives NaN. This is the NumPy form of `to_pane` in shaders/lib/pane.glsl.
        """
        if self.view == "cloud":
            seen = np.asarray(points) @ self._lens_from_camera[:, :3].T + self._lens_from_camera[:, 3]
            ahead = np.where(seen[..., 3:] > 0, seen[..., 3:], np.nan)
            return np.asarray(seen[..., :2] / ahead * self.eye_lens[0] + self.eye_lens[1:])
        if self.view == "color":
            lens = self.calibration.color
            pixels = self.calibration.project_to_color(points)
        else:
            lens = self.calibration.depth
            pixels = self.calibration.project_to_depth(points)
        fractions = (pixels + 0.5) / np.array([lens.width, lens.height])
        return np.asarray(self._flipped(fractions) * self.image_rect[2:] + self.image_rect[:2])

    @cached_property
    def bounding_planes(self) -> F64Array:
        """The (n, 4) planes in camera space on whose positive side lies all that the pane shows.

        Lines that are cut at these planes can be projected, even if they pass behind the eye.
        """
        if self.view == "cloud":
            x, y, _, divisor = self._lens_from_camera
            left, bottom, width, height = self.rect
            ends = np.array([(left - 1, bottom - 1), (left + width + 1, bottom + height + 1)])
            low, high = (ends - self.eye_lens[1:]) / self.eye_lens[0]
        else:
            x, y, divisor, _ = np.eye(4)
            high = np.full(2, _WIDEST_RAY)
            low = -high
        sides = [x - low[0] * divisor, high[0] * divisor - x, y - low[1] * divisor, high[1] * divisor - y]
        return np.array([*sides, divisor - (0, 0, 0, _NEAREST_METERS)])

    def image_pixel(self, x: float, y: float) -> tuple[int, int]:
        """Returns the (column, row) of the sensor's image that is shown at pixel (x, y) of the rendered output."""
        fractions = (np.array([x, y]) - self.image_rect[:2]) / self.image_rect[2:]
        column, row = self._flipped(fractions) * self.image_size
        return min(int(column), self.image_size[0] - 1), min(int(row), self.image_size[1] - 1)

    def holds(self, x: float, y: float) -> bool:
        """Returns whether pixel (x, y) of the rendered output lies inside this pane."""
        left, bottom, width, height = self.rect
        return left <= x < left + width and bottom <= y < bottom + height

    @property
    def _lens(self) -> Lens:
        return self.calibration.color if self.view == "color" else self.calibration.depth

    def _pixel_from_ray(self, fixed: FixedView) -> F64Array:
        """Returns the 3x3 homography from the image plane of a projector or a top-down view to pixels of the
        rendered output.

        Its input is a point's (x/z, y/z) in eye space, with `flat_distance` in place of z if the view has no
        perspective.
        """
        x, y, width, height = self.cell
        across = min(width, height * fixed.aspect) if fixed.aspect else width
        up = across / fixed.aspect if fixed.aspect else height
        pixel_from_place = [(across, 0, x + (width - across) / 2), (0, up, y + (height - up) / 2), (0, 0, 1)]
        return np.asarray(pixel_from_place @ fixed.place_from_ray / fixed.place_from_ray[2, 2])

    @cached_property
    def _lens_from_ray(self) -> F64Array:
        """The 3x3 homography that a ray goes through before `eye_lens`. Only a fixed view's is not the identity."""
        if self.fixed is None:
            return np.eye(3)
        focal, x, y = self.eye_lens
        return np.asarray(
            np.linalg.solve([(focal, 0, x), (0, focal, y), (0, 0, 1)], self._pixel_from_ray(self.fixed)), np.float64
        )

    @cached_property
    def _lens_from_camera(self) -> F64Array:
        """The cloud's 4x4 projection. It gives x and y, the depth from the eye, and the divisor of x and y."""
        eye = np.array(self.eye_from_camera, np.float64)
        divisor = eye[3] * self.flat_distance if self.flat_distance else eye[2]
        x, y, divisor = self._lens_from_ray @ np.array([eye[0], eye[1], divisor])
        return np.array([x, y, eye[2], divisor])

    def _flipped(self, fractions: F64Array) -> F64Array:
        """Converts (x, y) fractions of the pane to fractions of its image, or back.

        It flips y, because the image's first row is at the top, and flips x if the pane is mirrored.
        """
        return np.where([self.mirror, True], 1 - fractions, fractions)


def picture_size(panes: Sequence[Pane]) -> Size:
    """Returns the (width, height) of the picture that these panes fill."""
    cells = [pane.cell for pane in panes] or [(0, 0, 1, 1)]
    return max(x + width for x, _, width, _ in cells), max(y + height for _, y, _, height in cells)


def places_in_picture(points: F64Array, panes: Sequence[Pane]) -> F64Array:
    """Returns where (..., 3) camera-space points appear in the first pane, as (..., 2) fractions of the whole
    picture from its top left. A point that the pane cannot show gives NaN.
    """
    if not panes or not points.size:
        return np.full((*points.shape[:-1], 2), np.nan)
    return np.asarray(panes[0].project(points) / picture_size(panes) * (1, -1) + (0, 1))


def fitted_into(panes: Sequence[Pane], size: Size, rect: Rect) -> list[Pane]:
    """Returns copies of panes that were laid out for an output of `size`, moved and scaled to fill `rect`."""

    def corner(x: int, y: int) -> tuple[int, int]:
        return rect[0] + round(x * rect[2] / size[0]), rect[1] + round(y * rect[3] / size[1])

    def stretched(x: int, y: int, width: int, height: int) -> Rect:
        (left, bottom) = corner(x, y)
        (right, top) = corner(x + width, y + height)
        return left, bottom, max(right - left, 1), max(top - bottom, 1)

    return [replace(pane, cell=stretched(*pane.cell)) for pane in panes]


def cells(view: str, streams: Collection[Stream], size: Size) -> dict[str, Rect]:
    """Returns a dict from view name to its (x, y, width, height) in an output of this size.

    A single view fills the output. The "split" view has the point cloud, with the source's images in a column
    beside it, or in a row under it if the output is a portrait.
    """
    width, height = size
    if view != "split":
        return {view: (0, 0, width, height)}
    images = [name for name, stream in IMAGE_VIEWS.items() if stream in streams]
    if not images or (images == ["color"] and Stream.BODIES not in streams):
        return {images[0] if images else "cloud": (0, 0, width, height)}
    if width < height:
        bottom = height // (len(images) + 2)
        edges = [width * column // len(images) for column in range(len(images) + 1)]
        in_row = {name: (edges[at], 0, edges[at + 1] - edges[at], bottom) for at, name in enumerate(images)}
        return {"cloud": (0, bottom, width, height - bottom), **in_row}
    left = width // 2 if len(images) == 1 else width * 3 // 5
    edges = [height - height * row // len(images) for row in range(len(images) + 1)]
    column = {
        name: (left, edges[row + 1], width - left, edges[row] - edges[row + 1]) for row, name in enumerate(images)
    }
    return {"cloud": (0, 0, left, height), **column}
