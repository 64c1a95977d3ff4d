"""The bar that says which color is how many meters."""

from functools import lru_cache

import numpy as np

from kinectviz.model.arrays import U8Array
from kinectviz.render.colormaps import colormap
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.textures import Surface
from kinectviz.render.gl.uploads import Upload
from kinectviz.render.panes import Pane

_WIDTH, _HEIGHT = 20, 3
"""In heights of its text."""
_LABELS = 5


class Legend:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._image = Upload(gpu, smooth=True)

    def draw(self, scene: FrameContext, pane: Pane, surface: Surface) -> None:
        """In the pane's top right corner, if there is room."""
        text_height = max(11, surface.size[1] // 55)
        width, height, margin = _WIDTH * text_height, _HEIGHT * text_height, text_height // 2
        x, y, pane_width, pane_height = pane.cell
        if width + 2 * margin > pane_width or 4 * height > pane_height:
            return
        image = self._image.send(_legend_image(scene.settings.colormap, *scene.depth_range, text_height))
        surface.use((x + pane_width - width - margin, y + pane_height - height - margin, width, height))
        self._gpu.blend_over()
        self._gpu.program("copy.frag").set(image=image).fill()


@lru_cache(maxsize=4)
def _legend_image(name: str, near: float, far: float, unit: int) -> U8Array:
    """Premultiplied RGBA, bottom row first."""
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("RGBA", (_WIDTH * unit, _HEIGHT * unit))
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((0, 0, image.width - 1, image.height - 1), unit // 2, fill=(14, 16, 21, 200))
    left, length = 2 * unit, (_WIDTH - 4) * unit
    image.paste(Image.fromarray(colormap(name)).resize((length, unit * 3 // 4)), (left, unit // 2))
    font = ImageFont.load_default(unit)
    for number, meters in enumerate(np.linspace(near, far, _LABELS)):
        text = f"{round(meters, 2):g}{' m' if number == _LABELS - 1 else ''}"
        pen.text((left + length * number / (_LABELS - 1), unit * 1.5), text, "white", font, "ma")
    return np.asarray(image.convert("RGBa"))[::-1].copy()
