"""Makes the glow around bright light, and blends a layer onto the picture."""

from itertools import pairwise
from typing import Any

import moderngl

from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import RGBA16F, Canvas

SCALE = 4
"""The number of picture pixels across each pixel of the glow."""

_WIDEST_GLOW = 1 / 40
"""The size of a texel in the coarsest level, as a share of the picture's height."""
_MOST_LEVELS = 8
_WIDER_SHARE = 0.65
"""The share of each level's light that comes from the coarser levels."""
_HIDING = {"over": moderngl.ONE_MINUS_SRC_ALPHA, "add": moderngl.ONE, "screen": moderngl.ONE_MINUS_SRC_COLOR}


class Bloom:
    """Blurs bright light through a pyramid of ever smaller textures, into the canvas `glow`."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._levels = [Canvas(gpu, RGBA16F, smooth=True) for _ in range(_MOST_LEVELS)]
        self._far, self.glow = (Canvas(gpu, RGBA16F, smooth=True) for _ in range(2))

    def spread(self, size: Size, inputs: Inputs, strength: float, defines: tuple[str, ...] = ()) -> None:
        """Blurs the bright parts of the texture `inputs["atlas"]`, and writes the result to the canvas `self.glow`.

        `size` is that of the rendered output.
        """
        gpu = self._gpu
        scales = [SCALE << level for level in range(_MOST_LEVELS)]
        scales = [scale for scale in scales if scale <= max(size[1] * _WIDEST_GLOW, 2 * SCALE)]
        levels = self._levels[: len(scales)]
        for level, scale in zip(levels, scales, strict=True):
            level.fit(shrunk(size, scale))
        self.glow.fit(levels[0].size)
        self._far.fit(levels[1].size)
        gpu.opaque()
        levels[0].use()
        gpu.program("layers/shrink.frag", defines=defines).set(inputs).fill()
        blur = gpu.program("layers/blur.frag")
        for finer, coarser in pairwise(levels):
            coarser.use()
            blur.set(image=finer.texture, zoom=2.0, opacity=1.0).fill()
        gpu.blend_over()
        for coarser, finer in pairwise(reversed(levels[1:])):
            finer.use()
            blur.set(image=coarser.texture, zoom=0.5, opacity=_WIDER_SHARE).fill()
        # The last step up would cost more than all the others, so it is blurred small and then stretched.
        gpu.opaque()
        self._far.use()
        blur.set(image=levels[1].texture, zoom=1.0, opacity=1.0).fill()
        self.glow.use()
        strengths = 0.4 * strength * (1 - _WIDER_SHARE), 0.4 * strength * _WIDER_SHARE
        program = gpu.program("layers/glow.frag", defines=defines)
        program.set(inputs, near_bloom=levels[0].texture, far_bloom=self._far.texture, strengths=strengths).fill()

    def release(self) -> None:
        for canvas in (*self._levels, self._far, self.glow):
            canvas.release()


def shrunk(size: Size, scale: int) -> Size:
    """Returns a size divided by `scale`, rounded up."""
    return -(-size[0] // scale), -(-size[1] // scale)


def start_blending(gpu: Gpu, blend: str) -> None:
    """Sets GL's blending for a layer's blend mode: "over", "add" or "screen"."""
    gpu.ctx.enable_only(moderngl.BLEND)
    factors: Any = moderngl.ONE, _HIDING[blend], moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA  # colors, then alpha
    gpu.ctx.blend_func = factors


class LayerBlender:
    """Blends an effect layer's premultiplied colors, and their bloom, onto the rendered picture.

    The colors may be brighter than white.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._bloom = Bloom(gpu)
        self._inputs: Inputs = {}
        self._defines: tuple[str, ...] = ()

    def prepare(self, colors: Canvas, glow: float, origin: tuple[int, int] = (0, 0)) -> None:
        """Stores a layer's colors for the next `blend`, and computes their bloom with the strength `glow`.

        `origin` is the position of their bottom left corner in the rendered output.
        """
        self._inputs = {"atlas": colors.texture, "atlas_size": colors.size, "picture_size": colors.size}
        self._defines = ("GLOW",) if glow else ()
        if glow:
            self._bloom.spread(colors.size, self._inputs, glow)
            self._inputs = {**self._inputs, "glow": self._bloom.glow.texture}
        self._inputs = {**self._inputs, "origin": origin}

    def blend(self, blend_inputs: Inputs) -> None:
        """Blends the prepared colors over the viewport in use."""
        self._gpu.program("layers/blend.frag", defines=self._defines).set(self._inputs, blend_inputs).fill()

    def release(self) -> None:
        self._bloom.release()
