"""`Painter` fills canvases in whichever way is quicker on the GPU: by compute shaders, or by fragment shaders."""

from typing import Any

import moderngl

from kinectviz.render.effects.texel_pass import prefers_compute
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import Canvas
from kinectviz.render.panes import Rect

_BLEND_FACTORS = {"over": moderngl.ONE_MINUS_SRC_ALPHA, "add": moderngl.ONE, "screen": moderngl.ONE_MINUS_SRC_COLOR}
_HIDING = {"over": (1.0, 0.0), "add": (0.0, 0.0), "screen": (0.0, 1.0)}
"""Each blend mode as the uniform `hiding` of shaders/layers/paint.comp."""
_BLENDING = {"f1": ("BLENDS", "TARGET_FORMAT rgba8"), "f2": ("BLENDS", "TARGET_FORMAT rgba16f")}
"""The defines with which that shader blends onto a texture, by moderngl's name for the type of its channels."""
_INTEGER_TEXELS = ("IMAGE uimage2D", "TEXEL uvec4")
_FLOAT_TEXELS = ("IMAGE image2D", "TEXEL vec4")


class Painter:
    """Paints and clears canvases of one texture, with compute shaders wherever `prefers_compute` says so.

    A data-center GPU runs fragment shaders, blending and clearing on a small part of its chip.
    """

    def __init__(self, gpu: Gpu, context: FrameContext) -> None:
        self.is_compute = prefers_compute(gpu, context)
        self._gpu = gpu

    def paint(
        self,
        body: str,
        target: Canvas,
        *inputs: Inputs,
        defines: tuple[str, ...] = (),
        rect: Rect | None = None,
        blend: str | None = None,
        vertex_shader: str = "fill.vert",
    ) -> None:
        """Runs `vec4 result(vec2 pixel)` of the shader file `body` for each pixel of `target`, or of its `rect`.

        The results replace what is there, unless `blend` names a mode of `start_blending`. A compute shader has no
        `vertex_shader`, and has IS_COMPUTE defined.
        """
        gpu = self._gpu
        if self.is_compute:
            rect = rect or (0, 0, *target.size)
            defines += _BLENDING[target.texture.dtype] if blend else ()
            program = gpu.program("layers/paint.comp", defines=defines, body=body)
            target.texture.bind_to_image(0)
            program.set(*inputs, painted_rect=rect, hiding=_HIDING[blend or "over"]).dispatch_over(rect[2:])
            return
        target.use(rect)
        if blend:
            start_blending(gpu, blend)
        else:
            gpu.opaque()
        gpu.program(vertex_shader, "layers/pass.frag", defines=defines, body=body).set(*inputs).fill()

    def clear(self, target: Canvas, value: tuple[float, ...] = (0, 0, 0, 0)) -> None:
        """Fills the texture of a canvas with `value`. It need not clear a depth buffer, or use the canvas."""
        if not self.is_compute:
            target.clear(value)
            return
        types = _INTEGER_TEXELS if target.texture.dtype.startswith("u") else _FLOAT_TEXELS
        target.texture.bind_to_image(0, read=False)
        self._gpu.program("layers/clear.comp", defines=types).set(clear_value=value).dispatch_over(target.size)


def start_blending(gpu: Gpu, blend: str) -> None:
    """Sets GL's blending for a layer's blend mode: "over", "add" or "screen"."""
    gpu.ctx.enable_only(moderngl.BLEND)
    # For colors, and then for alpha.
    factors: Any = moderngl.ONE, _BLEND_FACTORS[blend], moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA
    gpu.ctx.blend_func = factors
