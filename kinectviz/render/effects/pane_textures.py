"""Makes the textures that image effects read: a pane's color, depth, motion and distance to people, now and
earlier.
"""

import math
from dataclasses import replace

import moderngl

from kinectviz.model.clock import SECOND
from kinectviz.render.effects.bloom import shrunk
from kinectviz.render.effects.painter import Painter
from kinectviz.render.effects.texel_pass import engine_pass, run_pass
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, Size, switched_on
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import R16F, R32UI, RG32F, RGBA8, RGBA32F, Canvas, PingPong
from kinectviz.render.panes import Pane
from kinectviz.render.passes.image_views import draw_image

_NO_POINT = 0xFFFFFFFF
_MOST_PIXELS = 768 * 432
"""The textures' largest size, which is about what a depth camera resolves.

Edges stay sharp at any picture size, because they are kept as distances.
"""
_SMOOTHING = 1.5
"""The radius by which the people's mask is blurred, in depth pixels."""
_LONGEST_STEP_NS = SECOND // 4
_PAST_RATE = 30
_PAST_TILES = 10
"""The number of past frames along each side of their atlas, which makes a little over three seconds in all."""


def fitted(size: Size, most_pixels: int, longest_side: float = math.inf) -> Size:
    """Returns a size scaled down, keeping its shape, to fit both limits."""
    scale = min(1.0, math.sqrt(most_pixels / (size[0] * size[1])), longest_side / max(size))
    return max(1, int(size[0] * scale)), max(1, int(size[1] * scale))


class PaneTextures:
    """The textures that let effects sample the first pane, which is the main view within the rendered picture.

    They hold its color, depth, motion and distance to the nearest person, as the virtual camera sees them. Shaders
    read them through shaders/lib/image.glsl.
    """

    def __init__(self, gpu: Gpu, is_interactive: bool) -> None:
        self._gpu = gpu
        self._is_interactive = is_interactive
        self._splatted = Canvas(gpu, RGBA32F, RGBA8, smooth=True)
        self._nearest = Canvas(gpu, R32UI, depth=True)
        self._video = Canvas(gpu, RGBA8, smooth=True)
        self._blurred, self._field = (PingPong(gpu, RGBA32F, smooth=True) for _ in range(2))
        self._edges = PingPong(gpu, RG32F)
        self._past = Canvas(gpu, RGBA8, R16F, smooth=True)
        self._inputs: Inputs = {}
        self._made_from: object = None
        self._seen_ns: int | None = None
        self._step_ns = 0
        self._first_tick = self._tick = -1

    def forget(self) -> None:
        self._made_from = None
        self._seen_ns = None
        self._tick = -1

    def drop_past(self) -> None:
        """Frees the atlas of past frames, which is large."""
        self._past.release()

    def now(self, context: FrameContext, pane: Pane, points: Inputs, has_skeletons: bool) -> Inputs:
        """Renders the pane's color, depth, motion and distance-to-people textures, and returns them as uniforms.

        They are rendered again only if the frame set, the settings or the pane has changed.
        """
        if (made_from := (context.frames, context.settings.revision, pane)) != self._made_from:
            self._made_from = made_from
            size = fitted(pane.rect[2:], _MOST_PIXELS, self._gpu.max_texture_side // _PAST_TILES)
            size = replace(pane, cell=(0, 0, *size)).rect[2:]
            small = replace(pane, cell=(0, 0, *size))
            colors = self._splat(context, small, points)
            self._build_distance_field(
                context, size, max(_SMOOTHING * size[1] / _depth_rows(small), 1.0), has_skeletons
            )
            self._inputs = {
                "sight_colors": colors,
                "sight_field": self._field.newest.texture,
                "sight_people": self._splatted.texture,
            }
        return self._inputs

    def past(self, context: FrameContext, running_ns: int) -> Inputs:
        """Adds the pane's current textures to an atlas of recent frames, and returns the uniforms for sampling that
        atlas.

        The atlas gets one tile for each 1/30 second of `running_ns` that has passed since the last call.
        """
        width, height = self._splatted.size
        tick = (running_ns * _PAST_RATE + SECOND // 4) // SECOND
        # A GPU takes 30 ms to allocate the atlas, so a live show does that a picture after the rest of a new look.
        is_put_off = self._is_interactive and not self._gpu.info.is_software and self._past.size == (0, 0)
        tiles = 1 if is_put_off else _PAST_TILES
        if self._past.size != (size := (width * tiles, height * tiles)):
            self.drop_past()  # first, so that there are never two
            self._past.fit(size)
            self._tick = -1
        if not 0 <= self._tick <= tick:
            self._first_tick = self._tick = tick
        self._gpu.opaque()
        program = self._gpu.program("layers/keep.frag").set(self._inputs)
        for each in range(max(min(self._tick + 1, tick), tick - tiles**2 + 1), tick + 1):
            row, column = divmod(each % tiles**2, tiles)
            self._past.use((column * width, row * height, width, height))
            program.fill()
        self._tick = tick
        return {
            "past_colors": self._past.textures[0],
            "past_distances": self._past.textures[1],
            "past_tiles": tiles,
            "past_newest": tick % tiles**2,
            "past_kept": min(tick - self._first_tick, tiles**2 - 1),
            "past_lag": running_ns * _PAST_RATE / SECOND - tick,
        }

    def _splat(self, context: FrameContext, pane: Pane, points: Inputs) -> moderngl.Texture:
        """Renders the point cloud off screen, recording which person, depth and motion each pixel shows.

        It returns a texture of the pane's colors.
        """
        gpu = self._gpu
        grid = points["point_positions"].size
        defines = (*context.defines, pane.define)
        inputs = {**context.inputs, **pane.inputs, **points, "point_size": 0.0}
        for canvas in (self._splatted, self._nearest):
            canvas.fit(pane.cell[2:])
        Painter(gpu, context).clear(self._nearest, (_NO_POINT,) * 4)
        if context.use_compute:
            self._nearest.texture.bind_to_image(0)
            gpu.program("cloud_splat.comp", defines=defines).set(inputs).dispatch_over(grid)
        else:
            gpu.opaque(moderngl.DEPTH_TEST | moderngl.PROGRAM_POINT_SIZE)
            program = gpu.program("cloud_points.vert", "cloud_points.frag", defines=defines)
            program.set(inputs).draw(moderngl.POINTS, grid[0] * grid[1])
        self._splatted.use()
        gpu.opaque()
        gpu.program("layers/sight.frag", defines=defines).set(inputs, nearest=self._nearest.texture).fill()
        if pane.view != "color":
            return self._splatted.textures[1]
        self._video.fit(pane.cell[2:])
        draw_image(gpu, replace(context, inputs={**context.inputs, "dim_gain": 1.0}), pane, self._video, None)
        return self._video.texture

    def _build_distance_field(self, context: FrameContext, size: Size, sigma: float, has_skeletons: bool) -> None:
        """Computes a texture of each pixel's distance to the nearest outline of a person.

        It blurs the people's mask by `sigma`, and then uses jump flooding (Rong and Tan 2006).
        """
        gpu = self._gpu
        image = self._splatted.texture
        self._blurred.fit(size)
        for axis in ((1, 0), (0, 1)):
            self._blurred.swap()
            program = engine_pass(gpu, context, "soften").set(image=image, axis=axis, sigma=sigma)
            run_pass(gpu, program, self._blurred.newest)
            image = self._blurred.newest.texture
        self._edges.fit(half := shrunk(size, 2))
        run_pass(gpu, engine_pass(gpu, context, "edges").set(image=image), self._edges.newest)
        for power in reversed(range(max(half).bit_length() - 1)):
            self._edges.swap()
            program = engine_pass(gpu, context, "flood").set(edges=self._edges.older.texture, jump=1 << power)
            run_pass(gpu, program, self._edges.newest)
        # One set may be seen many times, as while the eye moves. Each time builds on the set before.
        if (time_ns := context.frames.time_ns) != self._seen_ns:
            self._step_ns = 0 if self._seen_ns is None else time_ns - self._seen_ns
            self._seen_ns = time_ns
            self._field.swap()
        if self._field.older.size != size:
            self._step_ns = 0
        self._field.fit(size)
        rate = SECOND / self._step_ns if 0 < self._step_ns < _LONGEST_STEP_NS else 0.0
        program = engine_pass(gpu, context, "field", switched_on(NO_SKELETONS=not has_skeletons))
        program.set(image=image, edges=self._edges.newest.texture, earlier=self._field.older.texture)
        run_pass(gpu, program.set(sigma=sigma, rate=rate), self._field.newest)


def _depth_rows(pane: Pane) -> float:
    """Returns the pane's height measured in rows of the depth image, at the scale at which the pane shows that
    image.
    """
    return pane.rect[3] * pane.calibration.depth.fy / pane.eye_lens[0]
