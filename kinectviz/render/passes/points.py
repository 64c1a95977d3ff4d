"""Back-projection turns depth pixels into colored points in camera space, once for each frame set.

shaders/points.frag multiplies each pixel's ray by its R16UI depth (`back_project` in
shaders/lib/back_projection.glsl), and looks up its color. The points stay in two textures, so there is no vertex
buffer.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import moderngl
import numpy as np

from kinectviz.model.arrays import F32Array, F64Array, U16Array
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.limits import MAX_SENSORS
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, Size, switched_on
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import RGBA8, RGBA32F, Canvas
from kinectviz.render.gl.uploads import offering
from kinectviz.render.passes.filters import DepthFilters
from kinectviz.render.passes.occluders import Occluders
from kinectviz.render.sensor_images import ROW_STEPS, SensorImages
from kinectviz.render.skeleton_buffer import PARENTS_DEFINE

MAX_POINTS = 2**21
"""The most points that are made, since a point's number shares 32 bits with its depth.

Of a larger image, every second or third pixel is drawn.
"""
_MOST_HURRIED_STEP = 3
_SPARE_ROWS = 0.3
"""How far the step between uploaded rows of color may be rounded up."""


@dataclass(frozen=True)
class SensorPoints:
    """One sensor's rectangle of the point textures, with what later passes need to know of that sensor."""

    context: FrameContext
    first_row: int
    grid: Size
    """The points across and down."""
    step: float
    """The depth pixels from one point to the next."""
    color: tuple[Inputs, tuple[str, ...]] | None
    """The (uniforms, defines) of shaders/lib/color_camera.glsl, or None if the color image does not tint the
    points.
    """


class Points:
    """The pass that turns depth pixels into 3D points, which it stores in textures of positions and colors.

    Each sensor of a rig has its own rectangle of the textures. The first sensor's starts at texel 0, and the others
    lie above it.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.canvas = Canvas(gpu, RGBA32F, RGBA8)
        self.inputs: Inputs = {}
        """The uniforms of shaders/lib/points.glsl and other_sensors.glsl."""
        self.is_empty = True
        self.sensors: list[SensorPoints] = []
        """Each sensor that has depth. It is a new list whenever the points are made anew."""
        self._color_rows = 1.0
        self._first_grid = (1, 1)
        self._step = 1.0
        self._others: dict[str, tuple[SensorImages, DepthFilters]] = {}
        self._occluders: dict[SensorImages, Occluders] = {}
        self._tiles: Inputs = {}
        self._made_from: object = None

    def offer(self, frames: FrameSet) -> None:
        """Starts copying the images of a rig's other sensors toward the GPU. Any thread may call this."""
        for offer in self._offers(frames):
            offer()

    def update(
        self, context: FrameContext, depth: moderngl.Texture | None, least_step: float = 1, color_rows: float = 1
    ) -> None:
        """Turns `depth`, and the depth of a rig's other sensors, into 3D points, unless they are already up to
        date.

        `least_step` makes one point for every so many depth pixels, for an output that is too small to show them
        all. `color_rows` is how many rows of color the picture can show for each row of depth.
        """
        made_from = (context.frames, context.settings.revision, context.depth_range, least_step, color_rows)
        if made_from != self._made_from:
            self._made_from = made_from
            self._color_rows = color_rows
            with offering(self._gpu, self._offers(context.frames)):
                views = ([] if depth is None else [(context, depth)]) + self._other_views(context)
                self._back_project_all(views, depth is not None, min(least_step, _MOST_HURRIED_STEP))
        positions, colors = self.canvas.textures
        # The remembered room's cells are numbered after the points.
        index_bits = (self.canvas.size[0] * self.canvas.size[1]).bit_length() + context.settings.remember_room
        self.inputs = {
            **self._tiles,
            "point_positions": positions,
            "point_colors": colors,
            "first_grid": self._first_grid,
            "index_bits": max(index_bits, 12),
        }

    def position(self, column: int, row: int) -> F32Array | None:
        """Reads one point's position back from the GPU, or returns None if that texel has no point."""
        point = np.frombuffer(self.canvas.framebuffer.read((column, row, 1, 1), components=4, dtype="f4"), "f4")
        return point[:3] if point[3] > 0 else None

    def read_depth(self, size: Size) -> U16Array:
        """Reads the first sensor's points back from the GPU, as a depth image of this size in millimeters.

        A pixel is 0 where it has no point, as when a filter removed it.
        """
        (across, down) = self._first_grid
        step = int(self._step)
        data = self.canvas.framebuffer.read((0, 0, across, down), components=4, dtype="f4")
        depth = np.zeros(size[::-1], np.uint16)
        depth[::step, ::step][:down, :across] = np.rint(
            np.frombuffer(data, "f4")[2::4].reshape(down, across) * 1000
        )
        return depth

    def _offers(self, frames: FrameSet) -> list[Callable[[], None]]:
        """Returns a function for each of a rig's other sensors, which copies its images toward the GPU."""
        others = self._others
        return [partial(others[name][0].offer, view) for name, view in frames.views.items() if name in others]

    def _other_views(self, context: FrameContext) -> list[tuple[FrameContext, moderngl.Texture]]:
        """Returns (frame context, filtered depth texture) for each sensor of a multi-sensor rig after the first."""
        views = []
        for name, frames in context.frames.views.items():
            if frames.depth is None or frames.depth is context.frames.depth:
                continue
            if name not in self._others:
                self._others[name] = SensorImages(self._gpu), DepthFilters(self._gpu)
            images, filters = self._others[name]
            images.calibrate(frames.calibration)
            inputs = {**context.inputs, **images.calibration_inputs}
            defines = (*images.calibration_defines, PARENTS_DEFINE, "OTHER_SENSOR")
            own = replace(context, frames=frames, images=images, inputs=inputs, defines=defines)
            views.append((own, filters.clean(frames.depth, own)))
        return views

    def _back_project_all(
        self, views: list[tuple[FrameContext, moderngl.Texture]], has_first: bool, least_step: float
    ) -> None:
        """Turns each sensor's depth in `views` into 3D points, and stores them in the position and color textures.

        Each sensor gets its own rectangle of those textures.
        """
        widest = max((depth.width for _, depth in views), default=1)
        rows = sum(depth.height for _, depth in views)
        self._step = step = max(1, least_step, math.ceil(math.sqrt(widest * rows / MAX_POINTS)))
        grids = [(max(int(depth.width / step), 1), max(int(depth.height / step), 1)) for _, depth in views]
        self.is_empty = not views
        self._first_grid = grids[0] if has_first else (1, 1)
        row = 0 if has_first else 1  # a first sensor without depth keeps an empty row
        self.canvas.fit((max(int(widest / step), 1), row + sum(down for _, down in grids)))
        if not has_first or len({across for across, _ in grids}) > 1:
            self.canvas.clear()
        projections = np.zeros((MAX_SENSORS - 1, 4, 4), "f4")
        tiles = np.zeros((MAX_SENSORS - 1, 4), "f4")
        count = 0
        self.sensors = []
        for (context, depth), grid in zip(views, grids, strict=True):
            if row:
                projections[count] = _texel_from_first(context.frames, step).T
                tiles[count] = (0, row, grid[0] - 1, row + grid[1] - 1)
                count = count + 1
            self.sensors.append(self._back_project(context, depth, (0, row, *grid)))
            row += grid[1]
        self._tiles = {
            "other_count": count,
            "texel_from_first": projections.tobytes(),
            "other_tiles": tiles.tobytes(),
        }

    def _back_project(
        self, context: FrameContext, depth: moderngl.Texture, tile: tuple[int, int, int, int]
    ) -> SensorPoints:
        """Turns one sensor's depth into colored 3D points, and writes them to the rectangle `tile` of the point
        textures.

        It returns a description of that rectangle. The shader is shaders/points.frag.
        """
        frames, settings, images = context.frames, context.settings, context.images
        coloring = coloring_for(settings.coloring, frames)
        inputs: dict[str, Any] = {
            "depth": depth,
            "rays": images.rays.send(frames.calibration.rays),
            "point_step": self._step,
            "tile_size": tile[2:],
            "first_from_camera": frames.first_from_camera.T.astype(np.float32).tobytes(),
        }
        defines = context.defines + switched_on(
            PEOPLE_ONLY=settings.people_only,
            CLIP_BOX=settings.clip_box,
            RESAMPLED=self._step % 1,
            BODY_INDEX=frames.body_index is not None,
        )
        if frames.body_index is not None and (settings.people_only or coloring == "person"):
            inputs["body_index"] = images.body_index.send(frames.body_index)
        if settings.clip_box:
            ends = settings.clip_box[0::2], settings.clip_box[1::2]
            inputs |= {"clip_low": tuple(map(min, *ends)), "clip_high": tuple(map(max, *ends))}
        if coloring == "infrared" and frames.infrared is not None:
            inputs["infrared"] = images.infrared.send(frames.infrared)
        color = None
        if coloring == "color" and frames.color is not None:
            # These passes come first, so that software GL runs them while the color is uploaded.
            if settings.remove_bleed and (occlusion := self._occluders_of(images).update(context)):
                inputs |= occlusion
                defines += ("REMOVE_BLEED",)
            color_inputs, color_defines = images.color(frames.color, settings, self._color_row_step(frames))
            color = {**images.calibration_inputs, **color_inputs}, (*images.calibration_defines, *color_defines)
            inputs |= color_inputs
            defines += color_defines
        program = self._gpu.program("points.vert", "points.frag", defines=(*defines, f"BY_{coloring.upper()}"))
        program.set(context.inputs, inputs)
        self.canvas.use(tile)
        self._gpu.opaque()
        program.fill()
        self._gpu.start_pass()
        return SensorPoints(context, tile[1], tile[2:], self._step, color)

    def _occluders_of(self, images: SensorImages) -> Occluders:
        if images not in self._occluders:
            self._occluders[images] = Occluders(self._gpu)
        return self._occluders[images]

    def _color_row_step(self, frames: FrameSet) -> int:
        """Returns N such that only every Nth row of the color image needs to be uploaded.

        Uploading color takes most of a GPU's frame time, so rows that the picture cannot show are left out.
        """
        calibration, color = frames.calibration, frames.color
        if color is None or self._gpu.info.is_software:
            return 1
        rows_for_each = calibration.color.fy * color.height / calibration.color.height / calibration.depth.fy
        most = rows_for_each / self._color_rows + _SPARE_ROWS
        return max((step for step in ROW_STEPS if step <= min(most, color.height / 2)), default=1)


def _texel_from_first(frames: FrameSet, step: float) -> F64Array:
    """Returns a 4x4 pinhole projection from the camera space of a rig's first sensor to another sensor's grid of
    points.

    `frames` is from that other sensor, and its grid has one point for every `step` depth pixels.
    """
    lens = frames.calibration.depth
    pinhole = np.eye(4)
    pinhole[:2, :3] = np.array([[lens.column_sign * lens.fx, 0, lens.cx], [0, -lens.fy, lens.cy]]) / step
    return np.asarray(pinhole @ np.linalg.inv(frames.first_from_camera), np.float64)


def coloring_for(wanted: str, frames: FrameSet) -> str:
    """Returns what the cloud's points are colored by, given the `coloring` setting and a frame set.

    "auto" becomes "color", or "depth" if there is no color image. The result is "nothing" if the wanted color or
    infrared image is missing.
    """
    if wanted == "auto":
        return "depth" if frames.color is None else "color"
    lacking = (wanted == "color" and frames.color is None) or (wanted == "infrared" and frames.infrared is None)
    return "nothing" if lacking else wanted
