"""Draws decals with compute shaders, which paint each pixel from the top decal down and stop at an opaque one."""

import moderngl

from kinectviz.render.effects.effect_file import EffectFile
from kinectviz.render.effects.painter import Painter
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import IMAGE_GROUP, Inputs
from kinectviz.render.gl.textures import R32UI, Canvas
from kinectviz.render.panes import Rect

_DECAL_BYTES = 64
"""The size of `struct Decal` in shaders/particles/decal.glsl."""
_BITS_IN_A_TEXEL = 32


class DecalTiles:
    """The buffers with which shaders/particles/decal.comp sorts decals into tiles of the picture."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._reached = Canvas(gpu, R32UI)
        self._decals: moderngl.Buffer | None = None

    def can_draw(self, file: EffectFile, count: int) -> bool:
        """Returns whether `count` decals of this effect can be drawn by compute shaders.

        An effect's images need a fragment shader, which alone knows the mipmap to read.
        """
        has_images = any(parameter.kind == "image" for parameter in file.parameters.values())
        return not has_images and count <= _BITS_IN_A_TEXEL * self._gpu.max_texture_side

    def begin(self, painter: Painter, count: int, rect: Rect) -> Inputs:
        """Empties the tiles of a pane for `count` decals, and returns the uniforms for placing the decals."""
        gpu = self._gpu
        columns, rows = (-(-side // tile) for side, tile in zip(rect[2:], IMAGE_GROUP, strict=True))
        if self._decals is None or self._decals.size != count * _DECAL_BYTES:
            gpu.free(self._decals)
            self._decals = gpu.own(gpu.ctx.buffer(reserve=count * _DECAL_BYTES))
        self._reached.fit((-(-count // _BITS_IN_A_TEXEL), columns + rows))
        painter.clear(self._reached)
        self._decals.bind_to_storage_buffer(1)
        self._reached.texture.bind_to_image(1)
        return {"tile_columns": columns}

    def release(self) -> None:
        self._reached.release()
        self._gpu.free(self._decals)
