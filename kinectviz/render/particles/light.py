"""Gathers the particles' light in HDR, lets it trail and bloom, and lays it over the picture.

One atlas holds two layers: the sharp one at full size, and above it a quarter-size one for large, soft particles.
Compute shaders note which of its tiles they light, and the passes after them leave the dark ones out.
"""

import math

import moderngl

from kinectviz.render.effects.bloom import SCALE, Bloom, shrunk
from kinectviz.render.effects.painter import Painter, start_blending
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import R32UI, RGBA16F, RGBA32F, Canvas
from kinectviz.render.panes import Rect

_GUTTER = 2
_TILE = 32
_FADING_STEPS = 64
"""The steps that fading is counted in, for each time that light falls to 1/e."""
_FADING_TO_DARK = 11 * _FADING_STEPS
"""The steps that the brightest light takes to fade to a quarter of the faintest that shows."""


class Light:
    """The HDR buffers into which particles are drawn additively, as streaks of light.

    It also keeps a fading trail of earlier frames' light, and computes the bloom.
    """

    def __init__(self, gpu: Gpu, use_compute: bool) -> None:
        self._gpu = gpu
        self._use_compute = use_compute
        self._fresh = Canvas(gpu, R32UI, R32UI, R32UI) if use_compute else Canvas(gpu, RGBA32F)
        self._lit_at = Canvas(gpu, R32UI)
        self._trail = Canvas(gpu, RGBA16F, smooth=True)
        self._bloom = Bloom(gpu)
        self._fading = 2.0 * _FADING_TO_DARK
        self._inputs: Inputs = {}

    def begin(self, size: Size, kept: float) -> Inputs:
        """Prepares the HDR buffers for particles to be drawn into, and returns the uniforms for drawing them.

        `kept` is the fraction of the previous frame's light that stays as a trail.
        """
        atlas_size = size[0], size[1] + _GUTTER + shrunk(size, SCALE)[1]
        fading = min(-math.log(kept) * _FADING_STEPS, _FADING_TO_DARK + 2) if kept else _FADING_TO_DARK + 2
        self._fading += fading
        self._fresh.fit(atlas_size)
        self._trail.fit(atlas_size)
        self._lit_at.fit(shrunk(atlas_size, _TILE))
        self._inputs = {
            "atlas": self._trail.texture,
            "atlas_size": atlas_size,
            "picture_size": size,
            "soft_row": size[1] + _GUTTER,
            "kept": kept,
            "lit_at": self._lit_at.texture,
            "fading": int(self._fading) % 2**32,
            "fading_to_dark": _FADING_TO_DARK + math.ceil(fading),
        }
        if self._use_compute:
            for unit, texture in enumerate((*self._fresh.textures, self._lit_at.texture, self._trail.texture)):
                texture.bind_to_image(unit)
        else:
            self._fresh.clear()
            self._gpu.ctx.enable_only(moderngl.BLEND)
            self._gpu.ctx.blend_func = moderngl.ONE, moderngl.ONE
        return self._inputs

    def gather(self, painter: Painter, glow: float) -> None:
        """Adds the newly drawn light to the trail, and makes its bloom with the strength `glow`."""
        gpu, inputs = self._gpu, self._inputs
        if self._use_compute:
            gpu.program("particles/trail.comp").set(inputs).dispatch(*self._lit_at.size)
        else:
            self._trail.use()
            gpu.blend_over()
            gpu.program("particles/trail.frag").set(inputs, blended=self._fresh.texture).fill()
        self._bloom.spread(painter, inputs["picture_size"], inputs, glow, ("SOFT_LAYER",))

    def blend(self, painter: Painter, target: Canvas, rect: Rect, mode: str, inputs: Inputs) -> None:
        """Tone-maps the light, and blends it onto a rectangle of `target`, in the blend mode `mode`."""
        gpu = self._gpu
        inputs = {**self._inputs, **inputs, "glow": self._bloom.glow.texture}
        if self._use_compute and not painter.is_compute:
            target.use(rect)
            start_blending(gpu, mode)
            shaders = "particles/tiles.vert", "particles/tiles.geom", "layers/pass.frag"
            program = gpu.program(*shaders, body="particles/tone.glsl")
            program.set(inputs, viewport=rect).draw(moderngl.POINTS, math.prod(self._lit_at.size))
        else:
            painter.paint("particles/tone.glsl", target, inputs, rect=rect, blend=mode)

    def release(self) -> None:
        for part in (self._fresh, self._lit_at, self._trail, self._bloom):
            part.release()
