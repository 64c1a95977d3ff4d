"""Gathers the particles' light in HDR, lets it trail and bloom, and lays it over the picture.

One atlas holds two layers: the sharp one at full size, and above it a quarter-size one for large, soft particles.
Compute shaders note which of its tiles they light, and the passes after them leave the dark ones out.
"""

import math

import moderngl

from kinectviz.render.effects.bloom import SCALE, Bloom, shrunk
from kinectviz.render.gpu import Gpu, Size, switched_on
from kinectviz.render.program import Inputs
from kinectviz.render.textures import R32UI, RGBA16F, RGBA32F, Canvas

_GUTTER = 2
_TILE = 32
_FADING_STEPS = 64
"""For each time that light falls to 1/e."""
_FADING_TO_DARK = 11 * _FADING_STEPS
"""From the brightest light to a quarter of the faintest that shows."""
_COUNTS = ("red_counts", "green_counts", "blue_counts")


class Light:
    def __init__(self, gpu: Gpu, use_compute: bool) -> None:
        self._gpu, self._use_compute = gpu, use_compute
        self._fresh = Canvas(gpu, R32UI, R32UI, R32UI) if use_compute else Canvas(gpu, RGBA32F)
        self._lit_at, self._trail = Canvas(gpu, R32UI), Canvas(gpu, RGBA16F, smooth=True)
        self._bloom = Bloom(gpu)
        self._fading = 2.0 * _FADING_TO_DARK
        self._inputs: Inputs = {}

    def begin(self, size: Size, kept: float) -> Inputs:
        """Ready for particles to be drawn, with these inputs. `kept` is the share of earlier pictures' light."""
        atlas_size = size[0], size[1] + _GUTTER + shrunk(size, SCALE)[1]
        fading = min(-math.log(kept) * _FADING_STEPS, _FADING_TO_DARK + 2) if kept else _FADING_TO_DARK + 2
        self._fading += fading
        self._inputs = {
            "atlas_size": atlas_size,
            "picture_size": size,
            "soft_row": size[1] + _GUTTER,
            "kept": kept,
            "fading": int(self._fading) % 2**32,
            "fading_to_dark": _FADING_TO_DARK + math.ceil(fading),
        }
        self._trail.fit(atlas_size)
        self._lit_at.fit(shrunk(atlas_size, _TILE))
        self._fresh.fit(atlas_size)
        if self._use_compute:
            for unit, texture in enumerate((*self._fresh.textures, self._lit_at.texture)):
                texture.bind_to_image(unit)
        else:
            self._fresh.clear()
            self._gpu.ctx.enable_only(moderngl.BLEND)
            self._gpu.ctx.blend_func = moderngl.ONE, moderngl.ONE
        return self._inputs

    def gather(self, glow: float) -> None:
        self._trail.use()
        self._gpu.blend_over()
        fresh = dict(zip(_COUNTS if self._use_compute else ("blended",), self._fresh.textures, strict=True))
        self._cover("particles/trail.frag", fresh, switched_on(COUNTED=self._use_compute))
        if self._use_compute:
            self._fresh.use()
            self._gpu.opaque()
            self._cover("particles/wipe.frag", {"fading_to_dark": 0})
        self._bloom.spread(
            self._inputs["picture_size"], {**self._inputs, "atlas": self._trail.texture}, glow, ("SOFT_LAYER",)
        )

    def lay(self, laying: Inputs) -> None:
        """Over the viewport in use."""
        textures = {"atlas": self._trail.texture, "glow": self._bloom.glow.texture}
        self._cover("particles/tone.frag", {**laying, **textures}, ("WITH_GLOW",))

    def release(self) -> None:
        for part in (self._fresh, self._lit_at, self._trail, self._bloom):
            part.release()

    def _cover(self, shader: str, inputs: Inputs, defines: tuple[str, ...] = ()) -> None:
        """Runs a fragment shader over the viewport in use, or over those of its tiles that have light."""
        if not self._use_compute:
            self._gpu.program(shader, defines=defines).set(self._inputs, inputs).fill()
            return
        program = self._gpu.program("particles/tiles.vert", "particles/tiles.geom", shader, defines=defines)
        program.set(self._inputs, inputs, lit_at=self._lit_at.texture, viewport=self._gpu.ctx.viewport)
        program.draw(moderngl.POINTS, math.prod(self._lit_at.size))
