"""Draws the cloud pane: finds the nearest point at each pixel, lights it, and draws the floor grid under it."""

import math

import moderngl
import numpy as np
from pyglm import glm

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.calibration import Calibration, cached_with_calibration
from kinectviz.render.effects.painter import Painter
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, Size, switched_on
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import R32UI, RGBA8, Canvas
from kinectviz.render.panes import Pane
from kinectviz.render.passes.points import Points, SensorPoints
from kinectviz.render.passes.room import Room, uses_room
from kinectviz.render.passes.surface import Surfaces
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import premultiplied

_EMPTY = 0xFFFFFFFF
_PICK_RADIUS = 3
_DOME_RADIUS = 1.8
"""The radius of eye-dome lighting in depth pixels.

With less, the lighting shows moiré against the picture's pixels.
"""
_OUTLINE_REACH = 2.0
"""The depth pixels to each side over which an outline is smoothed."""
_WIDEST_POINT = 16
_AT_SENSOR = 1e-4
"""The meters within which the eye counts as being at the sensor."""
_FILTERED_FROM = 1.1
"""The picture pixels for each color pixel from which software GL filters the color image."""
_PROBES = 12
"""How many points across and down are sampled to tell how much the color image is enlarged."""


def draws_surfaces(settings: RenderSettings) -> bool:
    """Returns whether these settings draw the cloud as closed surfaces, and not as squares."""
    return settings.cloud and (settings.mesh or not settings.point_size)


def color_rows_shown(settings: RenderSettings, pane: Pane) -> float:
    """Returns how many rows of color a pane's cloud can show for each row of depth.

    It is infinite if the eye has left the sensor, since any part of the cloud may then be close.
    """
    if pane.view != "cloud" or not draws_surfaces(settings):
        return 1.0
    return max(pane.depth_scale, 1.0) if _is_at_sensor(pane) else math.inf


def _is_at_sensor(pane: Pane) -> bool:
    """Returns whether a pane shows the cloud from the first sensor's own place, in any direction."""
    return not pane.flat_distance and glm.length(glm.vec3(pane.eye_from_camera[3])) < _AT_SENSOR


@cached_with_calibration
def _view_corners(calibration: Calibration) -> F64Array:
    """Returns the (4, 3) corners of the smallest rectangle at one meter that holds all of the depth camera's
    rays.
    """
    x, y = calibration.rays[..., 0], calibration.rays[..., 1]
    return np.array([(across, up, 1) for across in (x.min(), x.max()) for up in (y.min(), y.max())], np.float64)


def _color_scale(sensor: SensorPoints, pane: Pane) -> float:
    """Returns about how many picture pixels a pixel of a sensor's color image spans, on most of the cloud in
    view.
    """
    frames = sensor.context.frames
    assert frames.depth is not None
    assert frames.color is not None
    calibration = frames.calibration
    focal = calibration.color.fy * frames.color.height / calibration.color.height
    if _is_at_sensor(pane):
        return pane.eye_lens[0] / focal
    probes = np.s_[:: frames.depth.size[1] // _PROBES + 1, :: frames.depth.size[0] // _PROBES + 1]
    meters = frames.depth.millimeters[probes].reshape(-1, 1) / 1000
    points = np.hstack([calibration.rays[probes].reshape(-1, 2) * meters, meters])[meters[:, 0] > 0]
    places = pane.project(points)
    beside = pane.project(points + points[:, 2:] / focal * np.eye(3)[:2, None])
    spans = np.linalg.norm(beside - places, axis=2).max(axis=0)
    offsets = places - pane.rect[:2]
    spans = spans[((offsets >= 0) & (offsets < pane.rect[2:])).all(axis=1)]
    return float(np.median(spans)) if len(spans) else math.inf


class Cloud:
    """The pass that draws the back-projected points, as closed surfaces or as squares."""

    def __init__(self, gpu: Gpu, points: Points) -> None:
        self._gpu = gpu
        self._points = points
        self._surfaces = Surfaces(gpu, points)
        self._splatted = Canvas(gpu, R32UI)
        self._rasterized = Canvas(gpu, R32UI, depth=True)
        self._nearest = self._splatted
        self._shaded = Canvas(gpu, RGBA8, smooth=True)
        self.room = Room(gpu, points)
        self.is_showing = False

    @property
    def inputs(self) -> Inputs:
        """The uniform `nearest`, a texture that says which point of the cloud is nearest at each pixel.

        Each texel packs the point's depth and index, as shaders/lib/keys.glsl describes. The dict is empty while no
        cloud is shown.
        """
        return {"nearest": self._nearest.texture} if self.is_showing else {}

    def draw(self, context: FrameContext, pane: Pane, canvas: Canvas, magnified: float) -> None:
        """Draws the point cloud and the floor grid into the pane's part of `canvas`.

        `magnified` is how much larger than the canvas the final output will be.
        """
        settings = context.settings
        self.is_showing = settings.cloud and not self._points.is_empty
        start, end = self._columns_reached(pane)  # first, while software GL is still making the points
        if self.is_showing:
            self._find_nearest(context, pane, canvas.size, settings.point_size / magnified)
        color_inputs, color_defines = self._colors(context, pane)
        if self.is_showing and uses_room(settings):
            color_inputs = {**color_inputs, **self.room.update(context)}
            color_defines += ("ROOM",)
            if settings.remember_room:
                self.room.draw(pane, self._nearest)
        backdrop = switched_on(NO_PERSPECTIVE=pane.flat_distance, GRID=settings.grid and context.has_floor)
        cloud = color_defines + switched_on(POINTS=self.is_showing, LIGHTING=settings.lighting, MESH=settings.mesh)
        own = {
            "world_from_eye": (context.world_from_camera * glm.inverse(pane.eye_from_camera)).to_bytes(),
            "neighbor_distance": max(1, round(_DOME_RADIUS * pane.scale)),
        }
        left, bottom, width, height = pane.rect
        # A canvas that is enlarged afterward is smoothed by that.
        smooths = settings.antialias and self.is_showing and magnified == 1
        if smooths:
            self._shaded.fit(canvas.size)
        painter = Painter(self._gpu, context)
        inputs = {**pane.inputs, **self._points.inputs, **self.inputs}
        target = self._shaded if smooths else canvas
        parts = [(left, start, ()), (end, left + width, ()), (start, end, cloud)]
        if "GRID" not in backdrop and end - start < width and pane.rect[2:] == canvas.size:
            # The sides are plain, and clearing is quicker than any shader.
            target.clear(premultiplied(settings.background))
            parts = parts[-1:]
        for first, last, defines in parts:
            if first < last:
                part = first, bottom, last - first, height
                painter.paint(
                    "cloud_shade.glsl",
                    target,
                    context.inputs,
                    {**inputs, **own, **color_inputs, "pane_rect": part},
                    defines=defines + backdrop,
                    rect=part,
                    vertex_shader="cloud_shade.vert",
                )
        if smooths:
            outlines = {"shaded": self._shaded.texture, "reach": max(_OUTLINE_REACH * pane.scale, 2.0)}
            painter.paint("cloud_outlines.glsl", canvas, inputs, outlines, rect=pane.rect)

    def pick(self, x: int, y: int) -> F32Array | None:
        """Returns the point in camera space that is drawn at a pixel or closest beside it, or None."""
        if not self.is_showing:
            return None
        (width, height) = self._nearest.size
        radius = _PICK_RADIUS
        left, bottom = max(x - radius, 0), max(y - radius, 0)
        across, down = min(x + radius + 1, width) - left, min(y + radius + 1, height) - bottom
        data = self._nearest.framebuffer.read((left, bottom, across, down), components=1, dtype="u4")
        keys = np.frombuffer(data, np.uint32).reshape(down, across)
        numbers = keys % (1 << self._points.inputs["index_bits"])
        # The numbers past the points' are the remembered room's, which is no measurement.
        rows, columns = np.nonzero((keys != _EMPTY) & (numbers < math.prod(self._points.canvas.size)))
        if not len(rows):
            return None
        closest = np.argmin(np.hypot(columns + left - x, rows + bottom - y))
        row, column = divmod(int(numbers[rows[closest], columns[closest]]), self._points.canvas.size[0])
        return self._points.position(column, row)

    def _columns_reached(self, pane: Pane) -> tuple[int, int]:
        """Returns (the first column, one past the last) of the part of the pane that the cloud may cover.

        Software GL pays as much for an empty pixel as for a full one, so the rest gets a simpler shader.
        """
        left, right = pane.rect[0], pane.rect[0] + pane.rect[2]
        sensors = self._points.sensors
        is_alone = self.is_showing and sensors[-1].first_row == 0
        if not (self._gpu.info.is_software and is_alone and _is_at_sensor(pane)):
            return left, right
        columns = pane.project(_view_corners(sensors[0].context.frames.calibration))[:, 0]
        if np.isnan(columns).any():
            return left, right
        margin = _WIDEST_POINT + sensors[0].step * pane.depth_scale
        start, end = np.clip((columns.min() - margin, columns.max() + margin), left, right)
        return int(start), int(end)

    def _colors(self, context: FrameContext, pane: Pane) -> tuple[Inputs, tuple[str, ...]]:
        """Returns the (uniforms, defines) that give shaders/cloud_shade.glsl a color for each pixel.

        Both are empty where each pixel takes the color of its point.
        """
        sensors = self._points.sensors
        if not draws_surfaces(context.settings) or not any(sensor.color for sensor in sensors):
            return {}, ()
        if sensors[-1].first_row == 0 and sensors[0].color:
            inputs, defines = sensors[0].color
            camera_from_eye = glm.inverse(pane.eye_from_camera).to_bytes()
            # Filtering takes software GL an eighth of the frame, and shows only where the image is enlarged.
            is_unfiltered = self._gpu.info.is_software and _color_scale(sensors[0], pane) < _FILTERED_FROM
            defines += switched_on(COLOR_IMAGE=True, UNFILTERED=is_unfiltered)
            return {**inputs, "camera_from_eye": camera_from_eye}, defines
        return {"blended_colors": self._surfaces.blend_colors(context, pane, self._nearest)}, ("BLENDED",)

    def _find_nearest(self, context: FrameContext, pane: Pane, size: Size, point_size: float) -> None:
        """Fills a texture with the depth and index of the nearest point of the cloud at each pixel.

        The points are drawn as surfaces, or as squares by a compute shader or `GL_POINTS`.
        """
        gpu = self._gpu
        (across, down) = self._points.canvas.size
        self._nearest = self._splatted if context.use_compute else self._rasterized
        self._nearest.fit(size)
        Painter(gpu, context).clear(self._nearest, (_EMPTY,) * 4)
        if self._nearest is not self._splatted:
            self._nearest.use(pane.rect)
        inputs = {**pane.inputs, **self._points.inputs, "point_size": point_size}
        if draws_surfaces(context.settings):
            self._surfaces.draw(context, pane, self._nearest)
        elif context.use_compute:
            self._nearest.texture.bind_to_image(0)
            gpu.program("cloud_splat.comp").set(inputs).dispatch_over((across, down))
        else:
            gpu.opaque(moderngl.DEPTH_TEST | moderngl.PROGRAM_POINT_SIZE)
            gpu.program("cloud_points.vert", "cloud_points.frag").set(inputs).draw(moderngl.POINTS, across * down)
