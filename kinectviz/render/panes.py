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
from kinectviz.render.gl.gpu import Size
from kinectviz.render.gl.program import Inputs
from kinectviz.settings.drawing import IMAGE_VIEWS

Rect = tuple[int, int, int, int]

_DEFINES = {"cloud": "CLOUD_PANE", "depth": "DEPTH_PANE", "infrared": "DEPTH_PANE", "color": "COLOR_PANE"}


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

    @property
    def define(self) -> str:
        """The GLSL define that selects this pane's projection in shaders/lib/pane.glsl."""
        return _DEFINES[self.view]

    @cached_property
    def scale(self) -> float:
        """The factor by which the sensor's image is magnified in the rendered output."""
        return min(self.cell[2] / self.image_size[0], self.cell[3] / self.image_size[1])

    @property
    def depth_scale(self) -> float:
        """About how many output pixels one depth pixel spans, when viewed from the sensor's position."""
        return self.eye_lens[0] / self.calibration.depth.fy

    @cached_property
    def rect(self) -> Rect:
        """The (x, y, width, height) that this pane draws in.

        The point cloud fills all the space given to the pane. An image is centered in it, and keeps its aspect
        ratio.
        """
        if self.view == "cloud":
            return self.cell
        x, y, width, height = self.cell
        across, down = (max(1, round(side * self.scale)) for side in self.image_size)
        return x + (width - across) // 2, y + (height - down) // 2, across, down

    @cached_property
    def eye_lens(self) -> tuple[float, float, float]:
        """The virtual camera's (focal length, center x, center y), in pixels of the rendered output.

        They are chosen so that the cloud, seen from the sensor, lies exactly where the depth image would.
        """
        lens = self.calibration.color if self.view == "color" else self.calibration.depth
        scale = self.scale * self.image_size[0] / lens.width
        x, y, width, height = self.cell
        right = (lens.cx + 0.5 - lens.width / 2) * (-1 if self.mirror else 1)
        return (
            height / 2 / math.tan(math.radians(self.fov) / 2)
            if self.fov and self.view == "cloud"
            else lens.fy * scale,
            x + width / 2 + right * scale,
            y + height / 2 - (lens.cy + 0.5 - lens.height / 2) * scale,
        )

    @cached_property
    def inputs(self) -> Inputs:
        """The uniforms that give shaders this pane's rectangle, mirroring and projection.

        They are declared in shaders/lib/pane.glsl.
        """
        return {
            "pane_rect": self.rect,
            "pane_mirrored": self.mirror,
            "eye_lens": self.eye_lens,
            "eye_from_camera": self.eye_from_camera.to_bytes(),
        }

    def project(self, points: ArrayLike) -> F64Array:
        """Projects (..., 3) camera-space points to (..., 2) pixel positions in the rendered picture, and returns
        those.

        A point behind the virtual camera gives NaN. This is the NumPy form of `to_pane` in shaders/lib/pane.glsl.
        """
        if self.view == "cloud":
            matrix = np.array(self.eye_from_camera, np.float64)
            eye = np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]
            ahead = np.where(eye[..., 2:] > 0, eye[..., 2:], np.nan)
            return np.asarray(eye[..., :2] / ahead * self.eye_lens[0] + self.eye_lens[1:])
        if self.view == "color":
            lens = self.calibration.color
            pixels = self.calibration.project_to_color(points)
        else:
            lens = self.calibration.depth
            pixels = self.calibration.project_to_depth(points)
        fractions = (pixels + 0.5) / np.array([lens.width, lens.height])
        return np.asarray(self._flipped(fractions) * self.rect[2:] + self.rect[:2])

    def image_pixel(self, x: float, y: float) -> tuple[int, int]:
        """Returns the (column, row) of the sensor's image that is shown at pixel (x, y) of the rendered output."""
        column, row = self._flipped((np.array([x, y]) - self.rect[:2]) / self.rect[2:]) * self.image_size
        return min(int(column), self.image_size[0] - 1), min(int(row), self.image_size[1] - 1)

    def holds(self, x: float, y: float) -> bool:
        """Returns whether pixel (x, y) of the rendered output lies inside this pane."""
        left, bottom, width, height = self.rect
        return left <= x < left + width and bottom <= y < bottom + height

    def _flipped(self, fractions: F64Array) -> F64Array:
        """Converts (x, y) fractions of the pane to fractions of its image, or back.

        It flips y, because the image's first row is at the top, and flips x if the pane is mirrored.
        """
        return np.where([self.mirror, True], 1 - fractions, fractions)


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
    beside it.
    """
    width, height = size
    if view != "split":
        return {view: (0, 0, width, height)}
    images = [name for name, stream in IMAGE_VIEWS.items() if stream in streams]
    if not images or (images == ["color"] and Stream.BODIES not in streams):
        return {images[0] if images else "cloud": (0, 0, width, height)}
    left = width // 2 if len(images) == 1 else width * 3 // 5
    edges = [height - height * row // len(images) for row in range(len(images) + 1)]
    column = {
        name: (left, edges[row + 1], width - left, edges[row] - edges[row + 1]) for row, name in enumerate(images)
    }
    return {"cloud": (0, 0, left, height), **column}
