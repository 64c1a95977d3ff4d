"""Draws the cloud pane: finds the nearest point at each pixel, lights it, and draws the floor grid under it."""

import moderngl
import numpy as np
from pyglm import glm

from kinectviz.model.arrays import F32Array
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, Size, switched_on
from kinectviz.render.gl.program import Inputs, Program
from kinectviz.render.gl.textures import R32UI, RGBA8, Canvas
from kinectviz.render.panes import Pane
from kinectviz.render.passes.points import Points

_EMPTY = 0xFFFFFFFF
_PICK_RADIUS = 3
_DOME_RADIUS = 1.8
"""The radius of eye-dome lighting in depth pixels.

With less, the lighting shows moiré against the picture's pixels.
"""


class Cloud:
    """The pass that draws the back-projected points, as squares or as a mesh."""

    def __init__(self, gpu: Gpu, points: Points) -> None:
        self._gpu = gpu
        self._points = points
        self._splatted = Canvas(gpu, R32UI)
        self._rasterized = Canvas(gpu, R32UI, depth=True)
        self._meshed = Canvas(gpu, R32UI, RGBA8, depth=True)
        self._nearest = self._splatted
        self._mesh: tuple[Size, Program, moderngl.VertexArray] | None = None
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
        if self.is_showing:
            self._find_nearest(context, pane, canvas.size, settings.point_size / magnified)
        is_mesh = self.is_showing and settings.mesh
        defines = switched_on(
            POINTS=self.is_showing,
            MESH=is_mesh,
            LIGHTING=settings.lighting and not is_mesh,
            NO_PERSPECTIVE=pane.flat_distance,
            GRID=settings.grid and context.has_floor,
        )
        world_from_eye = context.world_from_camera * glm.inverse(pane.eye_from_camera)
        canvas.use(pane.rect)
        self._gpu.opaque()
        program = self._gpu.program("cloud_shade.vert", "cloud_shade.frag", defines=defines)
        program.set(context.inputs, pane.inputs, self._points.inputs, self.inputs)
        if is_mesh:
            program.set(mesh_colors=self._meshed.textures[1])
        program.set(
            world_from_eye=world_from_eye.to_bytes(), neighbor_distance=max(1, round(_DOME_RADIUS * pane.scale))
        ).fill()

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
        rows, columns = np.nonzero(keys != _EMPTY)
        if not len(rows):
            return None
        closest = np.argmin(np.hypot(columns + left - x, rows + bottom - y))
        number = int(keys[rows[closest], columns[closest]]) % (1 << self._points.inputs["index_bits"])
        row, column = divmod(number, self._points.canvas.size[0])
        return self._points.position(column, row)

    def _find_nearest(self, context: FrameContext, pane: Pane, size: Size, point_size: float) -> None:
        """Fills a texture with the depth and index of the nearest point of the cloud at each pixel.

        The points are drawn as a mesh, by a compute shader or as `GL_POINTS`.
        """
        gpu = self._gpu
        (across, down) = self._points.canvas.size
        if context.settings.mesh:
            self._nearest = self._meshed
        else:
            self._nearest = self._splatted if context.use_compute else self._rasterized
        self._nearest.fit(size)
        self._nearest.clear((_EMPTY,) * 4)
        if self._nearest is not self._splatted:
            self._nearest.use(pane.rect)
        inputs = {**pane.inputs, **self._points.inputs, "point_size": point_size}
        if context.settings.mesh:
            program, triangles = self._triangles((across, down))
            gpu.opaque(moderngl.DEPTH_TEST)
            program.set(inputs, lit=context.settings.lighting)
            program.draw(moderngl.TRIANGLES, 6 * (across - 1) * (down - 1), triangles)
        elif context.use_compute:
            self._nearest.texture.bind_to_image(0)
            gpu.program("cloud_splat.comp").set(inputs).dispatch_over((across, down))
        else:
            gpu.opaque(moderngl.DEPTH_TEST | moderngl.PROGRAM_POINT_SIZE)
            gpu.program("cloud_points.vert", "cloud_points.frag").set(inputs).draw(moderngl.POINTS, across * down)

    def _triangles(self, size: Size) -> tuple[Program, moderngl.VertexArray]:
        """Returns (the shader program that draws the cloud as a mesh, a vertex array of the mesh's triangles).

        The triangles join a grid of points of this size.
        """
        gpu = self._gpu
        if self._mesh is None or self._mesh[0] != size:
            if self._mesh is not None:
                gpu.free(self._mesh[2], self._mesh[2].index_buffer)
            across, down = size
            corners = np.arange(across * down, dtype=np.uint32).reshape(down, across)[:-1, :-1, None]
            numbers = corners + np.array([0, 1, across, across, 1, across + 1], np.uint32)
            indices = gpu.own(gpu.ctx.buffer(numbers.tobytes() or bytes(4)))
            program = gpu.program("mesh.vert", "mesh.geom", "mesh.frag")
            self._mesh = size, program, gpu.own(gpu.ctx.vertex_array(program.linked, [], indices))
        return self._mesh[1:]
