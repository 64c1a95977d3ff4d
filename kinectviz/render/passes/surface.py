"""Draws the points as closed surfaces, in which each depth pixel is a cell that shares corners with its
neighbors.
"""

from collections import defaultdict

import moderngl
import numpy as np
from pyglm import glm

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.calibration import Calibration
from kinectviz.model.mesh import joined_share
from kinectviz.render.effects.painter import Painter
from kinectviz.render.effects.texel_pass import pass_shaders, prefers_compute, run_pass
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, Size, switched_on
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import RG32F, RGBA16F, Canvas
from kinectviz.render.gl.uploads import Upload
from kinectviz.render.panes import Pane
from kinectviz.render.passes.points import Points, SensorPoints
from kinectviz.render.sensor_images import SensorImages


class Surfaces:
    """The passes that turn every sensor's points into the keys of closed surfaces, and blend a rig's colors."""

    def __init__(self, gpu: Gpu, points: Points) -> None:
        self._gpu = gpu
        self._points = points
        self._cells: dict[SensorImages, Cells] = defaultdict(lambda: Cells(gpu))
        self._mended: list[SensorPoints] = []
        self._blended = Canvas(gpu, RGBA16F)

    def draw(self, context: FrameContext, pane: Pane, nearest: Canvas) -> None:
        """Writes the key of the nearest surface at each pixel of the pane into `nearest`.

        That canvas must have been cleared, and on the raster path it must have a depth buffer.
        """
        if self._mended is not self._points.sensors:
            self._mended = self._points.sensors
            for sensor in self._mended:
                self._cells[sensor.context.images].update(sensor, self._points.inputs)
        for sensor in self._mended:
            self._cells[sensor.context.images].draw(sensor, pane, self._points.inputs, nearest)

    def blend_colors(self, context: FrameContext, pane: Pane, nearest: Canvas) -> moderngl.Texture:
        """Returns a texture with the weighted sum of the colors that a rig's sensors see at each pixel of
        `nearest`.

        Its alpha is the sum of the weights.
        """
        gpu = self._gpu
        self._blended.fit(nearest.size)
        Painter(gpu, context).clear(self._blended)
        first_from_eye = np.array(glm.inverse(pane.eye_from_camera), np.float64)
        for sensor in self._mended:
            if sensor.color is None:
                continue
            color_inputs, defines = sensor.color
            inputs = {
                **pane.inputs,
                **color_inputs,
                **self._points.inputs,
                **self._cells[sensor.context.images].inputs,
                "nearest": nearest.texture,
                "camera_from_eye": _as_uniform(np.linalg.inv(_first_from_own(sensor)) @ first_from_eye),
            }
            if prefers_compute(gpu, context):
                self._blended.texture.bind_to_image(0)
                gpu.program("surface_paint.comp", defines=defines).set(inputs).dispatch_over(nearest.size)
            else:
                self._blended.use(pane.rect)
                gpu.opaque(moderngl.BLEND)
                gpu.ctx.blend_func = moderngl.ONE, moderngl.ONE
                gpu.program("surface_paint.vert", "surface_paint.frag", defines=defines).set(inputs).fill()
        return self._blended.texture


class Cells:
    """The textures of one sensor's cells: the depth of each cell, and the ray through each corner."""

    def __init__(self, gpu: Gpu) -> None:
        self.inputs: Inputs = {}
        """The uniforms of shaders/lib/surface_cell.glsl."""
        self.canvas = Canvas(gpu, RG32F)
        """The depth of each cell, and the number of its point."""
        self._gpu = gpu
        self._corner_rays = Upload(gpu)
        self._made_for: tuple[Calibration, float] | None = None

    def fit(self, sensor: SensorPoints, stride: int = 1) -> None:
        """Makes room for one cell for every `stride` of a sensor's points, across and down."""
        calibration, step = sensor.context.frames.calibration, sensor.step * stride
        if self._made_for is None or self._made_for[0] is not calibration or self._made_for[1] != step:
            self._made_for = calibration, step
            self.canvas.fit((sensor.grid[0] // stride, sensor.grid[1] // stride))
            self.inputs = {
                "cells": self.canvas.texture,
                "corner_rays": self._corner_rays.send(_corner_rays(calibration.rays, self.canvas.size, step)),
                "point_step": step,
                "joined_share": joined_share(calibration.depth, step),
            }

    def draw(self, sensor: SensorPoints, pane: Pane, points: Inputs, nearest: Canvas) -> None:
        """Writes each cell's key into `nearest`, at the pixels of the pane where nothing is nearer.

        `points` has the uniforms of shaders/lib/points.glsl.
        """
        gpu, (across, down) = self._gpu, self.canvas.size
        inputs = {**pane.inputs, **points, **self.inputs}
        if sensor.first_row:
            lens_from_first = np.frombuffer(inputs["lens_from_camera"], np.float32).reshape(4, 4).T
            inputs["lens_from_camera"] = _as_uniform(lens_from_first @ _first_from_own(sensor))
        if sensor.context.use_compute:
            nearest.texture.bind_to_image(0)
            gpu.program("surface_cells.comp").set(inputs).dispatch_over((across, down))
        else:
            nearest.use(pane.rect)
            gpu.opaque(moderngl.DEPTH_TEST | moderngl.PROGRAM_POINT_SIZE)
            program = gpu.program("surface_cells.vert", "surface_cells.frag")
            program.set(inputs).draw(moderngl.POINTS, across * down)

    def update(self, sensor: SensorPoints, points: Inputs) -> None:
        """Writes the depth of each cell, with flying pixels put back and cracks at edges closed.

        `points` has the uniforms of shaders/lib/points.glsl.
        """
        self.fit(sensor)
        shaders = pass_shaders(prefers_compute(self._gpu, sensor.context))
        defines = switched_on(OTHER_SENSOR=sensor.first_row)
        program = self._gpu.program(*shaders, defines=defines, body="surface_edges.glsl").set(points, self.inputs)
        if sensor.first_row:
            program.set(first_row=sensor.first_row, depth_from_first=depth_from_first(sensor))
        run_pass(self._gpu, program, self.canvas)


def depth_from_first(sensor: SensorPoints) -> tuple[float, ...]:
    """Returns the four factors that give a sensor's own depth of a point in the first sensor's camera space."""
    return tuple(np.linalg.inv(_first_from_own(sensor))[2].tolist()) if sensor.first_row else (0.0, 0.0, 1.0, 0.0)


def _corner_rays(rays: F32Array, grid: Size, step: float) -> F32Array:
    """Returns the (down + 1, across + 1, 2) rays through the corners of a grid of cells `step` depth pixels
    wide.
    """
    # As in shaders/points.frag, a whole step takes each cell's first pixel, and any other its middle one.
    start = -0.5 if step % 1 else -step / 2
    for axis, cells in enumerate(grid[::-1]):
        places = start + step * np.arange(cells + 1)
        before = places.astype(int).clip(0, max(rays.shape[axis] - 2, 0))
        share = np.expand_dims(places - before, (1 - axis, 2)).astype(np.float32)
        rays = (1 - share) * rays.take(before, axis) + share * rays.take(before + 1, axis, mode="clip")
    return rays


def _first_from_own(sensor: SensorPoints) -> F64Array:
    """Returns the 4x4 matrix from a sensor's own camera space to that of the rig's first sensor."""
    return sensor.context.frames.first_from_camera if sensor.first_row else np.eye(4)


def _as_uniform(matrix: F64Array) -> bytes:
    return matrix.T.astype(np.float32).tobytes()
