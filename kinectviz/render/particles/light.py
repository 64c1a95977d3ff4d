"""Gathers the particles' light in HDR, lets it trail and bloom, and lays it over the picture.

One atlas holds two layers: the sharp one at full size, and above it a quarter-size one for large, soft particles.
"""

from collections.abc import Sequence
from itertools import pairwise

import moderngl

from kinectviz.render.gpu import Gpu, Size
from kinectviz.render.panes import Pane
from kinectviz.render.program import Inputs
from kinectviz.render.textures import R32UI, RGBA16F, RGBA32F, Canvas, PingPong

_SOFT_SCALE = 4
_GUTTER = 2
_WIDEST_GLOW = 1 / 24
"""Of the picture's height: the size of a texel in the bloom's coarsest level."""
_MOST_LEVELS = 8


class Light:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._counted = [Canvas(gpu, R32UI) for _ in "rgb"]
        self._blended = Canvas(gpu, RGBA32F)
        self._trail = PingPong(gpu, RGBA16F, smooth=True)
        self._levels = [Canvas(gpu, RGBA16F, smooth=True) for _ in range(_MOST_LEVELS)]
        self._glow = Canvas(gpu, RGBA16F, smooth=True)
        self._size: Size = (0, 0)
        self._atlas: Inputs = {}

    def begin(self, size: Size, use_compute: bool) -> Inputs:
        """Ready for particles to be drawn; returns the inputs of shaders/particles/atlas.glsl."""
        self._size = width, height = size
        atlas_size = width, height + _GUTTER + _shrunk(size, _SOFT_SCALE)[1]
        self._atlas = {"atlas_size": atlas_size, "picture_size": size, "soft_row": height + _GUTTER}
        if use_compute:
            for unit, canvas in enumerate(self._counted):
                canvas.fit(atlas_size)
                canvas.texture.bind_to_image(unit)
        else:
            self._blended.fit(atlas_size)
            self._blended.clear()
            self._gpu.ctx.enable_only(moderngl.BLEND)
            self._gpu.ctx.blend_func = moderngl.ONE, moderngl.ONE
        return self._atlas

    def gather(self, use_compute: bool, kept: float, glow: float) -> None:
        """`kept` is the share of the light that comes from earlier pictures."""
        gpu = self._gpu
        gpu.opaque()
        self._trail.turn(self._atlas["atlas_size"])
        inputs = {"earlier": self._trail.older.texture, "kept": kept}
        if use_compute:
            self._trail.newest.texture.bind_to_image(len(self._counted))
            gpu.program("particles/trail.comp").set(inputs).dispatch_over(self._trail.newest.size)
        else:
            gpu.program("particles/trail.frag").set(inputs, blended=self._blended.texture).fill()
        self._bloom(glow)

    def lay_over(self, canvas: Canvas, panes: Sequence[Pane]) -> None:
        self._gpu.blend_over()
        program = self._gpu.program("particles/tone.frag")
        program.set(self._atlas, atlas=self._trail.newest.texture, glow=self._glow.texture)
        for pane in panes:
            canvas.use(pane.rect)
            program.fill()

    def _bloom(self, strength: float) -> None:
        gpu, atlas = self._gpu, self._trail.newest.texture
        scales = [_SOFT_SCALE << level for level in range(_MOST_LEVELS)]
        scales = [scale for scale in scales if scale <= max(self._size[1] * _WIDEST_GLOW, 2 * _SOFT_SCALE)]
        levels = self._levels[: len(scales)]
        for level, scale in zip(levels, scales, strict=True):
            level.fit(_shrunk(self._size, scale))
        self._glow.fit(levels[0].size)
        levels[0].use()
        gpu.program("particles/shrink.frag").set(self._atlas, atlas=atlas).fill()
        blur = gpu.program("particles/blur.frag")
        for finer, coarser in pairwise(levels):
            coarser.use()
            blur.set(image=finer.texture, opacity=1.0).fill()
        gpu.blend_over()
        for coarser, finer in pairwise(reversed(levels)):
            finer.use()
            blur.set(image=coarser.texture, opacity=0.65).fill()
        gpu.opaque()
        self._glow.use()
        gpu.program("particles/glow.frag").set(
            self._atlas, atlas=atlas, bloom=levels[0].texture, strength=strength
        ).fill()


def _shrunk(size: Size, scale: int) -> Size:
    return -(-size[0] // scale), -(-size[1] // scale)
