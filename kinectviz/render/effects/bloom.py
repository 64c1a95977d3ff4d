"""Makes the glow around bright light, and blends a layer onto the picture."""

from itertools import pairwise

from kinectviz.render.effects.painter import Painter
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import RGBA16F, Canvas
from kinectviz.render.panes import Rect

SCALE = 4
"""The number of picture pixels across each pixel of the glow."""

_WIDEST_GLOW = 1 / 40
"""The size of a texel in the coarsest level, as a share of the picture's height."""
_MOST_LEVELS = 8
_WIDER_SHARE = 0.65
"""The share of each level's light that comes from the coarser levels."""


class Bloom:
    """Blurs bright light through a pyramid of ever smaller textures, into the canvas `glow`."""

    def __init__(self, gpu: Gpu) -> None:
        self._levels = [Canvas(gpu, RGBA16F, smooth=True) for _ in range(_MOST_LEVELS)]
        self._far, self.glow = (Canvas(gpu, RGBA16F, smooth=True) for _ in range(2))

    def spread(
        self, painter: Painter, size: Size, inputs: Inputs, strength: float, defines: tuple[str, ...] = ()
    ) -> None:
        """Blurs the bright parts of the texture `inputs["atlas"]`, and writes the result to the canvas `self.glow`.

        `size` is that of the rendered output.
        """
        scales = [SCALE << level for level in range(_MOST_LEVELS)]
        scales = [scale for scale in scales if scale <= max(size[1] * _WIDEST_GLOW, 2 * SCALE)]
        levels = self._levels[: len(scales)]
        for level, scale in zip(levels, scales, strict=True):
            level.fit(shrunk(size, scale))
        self.glow.fit(levels[0].size)
        self._far.fit(levels[1].size)

        def blur(image: Canvas, target: Canvas, zoom: float, opacity: float, blend: str | None = None) -> None:
            uniforms = {"image": image.texture, "zoom": zoom, "opacity": opacity}
            painter.paint("layers/blur.glsl", target, uniforms, blend=blend)

        painter.paint("layers/shrink.glsl", levels[0], inputs, defines=defines)
        for finer, coarser in pairwise(levels):
            blur(finer, coarser, 2.0, 1.0)
        for coarser, finer in pairwise(reversed(levels[1:])):
            blur(coarser, finer, 0.5, _WIDER_SHARE, "over")
        # The last step up would cost more than all the others, so it is blurred small and then stretched.
        blur(levels[1], self._far, 1.0, 1.0)
        strengths = 0.4 * strength * (1 - _WIDER_SHARE), 0.4 * strength * _WIDER_SHARE
        blooms = {"near_bloom": levels[0].texture, "far_bloom": self._far.texture, "strengths": strengths}
        painter.paint("layers/glow.glsl", self.glow, inputs, blooms, defines=defines)

    def release(self) -> None:
        for canvas in (*self._levels, self._far, self.glow):
            canvas.release()


def shrunk(size: Size, scale: int) -> Size:
    """Returns a size divided by `scale`, rounded up."""
    return -(-size[0] // scale), -(-size[1] // scale)


class LayerBlender:
    """Blends an effect layer's premultiplied colors, and their bloom, onto the rendered picture.

    The colors may be brighter than white.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._bloom = Bloom(gpu)
        self._inputs: Inputs = {}
        self._defines: tuple[str, ...] = ()

    def prepare(self, painter: Painter, colors: Canvas, glow: float, origin: tuple[int, int] = (0, 0)) -> None:
        """Stores a layer's colors for the next `blend`, and computes their bloom with the strength `glow`.

        `origin` is the position of their bottom left corner in the rendered output.
        """
        self._inputs = {"atlas": colors.texture, "atlas_size": colors.size, "picture_size": colors.size}
        self._defines = ("GLOW",) if glow else ()
        if glow:
            self._bloom.spread(painter, colors.size, self._inputs, glow)
            self._inputs = {**self._inputs, "glow": self._bloom.glow.texture}
        self._inputs = {**self._inputs, "origin": origin}

    def blend(self, painter: Painter, target: Canvas, rect: Rect, mode: str, inputs: Inputs) -> None:
        """Blends the prepared colors onto a rectangle of `target`, in the blend mode `mode`."""
        painter.paint(
            "layers/blend.glsl", target, self._inputs, inputs, defines=self._defines, rect=rect, blend=mode
        )

    def release(self) -> None:
        self._bloom.release()
