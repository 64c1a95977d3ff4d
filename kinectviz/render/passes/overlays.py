"""The overlays are drawn on top of a pane at full resolution: the skeletons, and the legend of depth colors."""

from functools import lru_cache

import moderngl
import numpy as np

from kinectviz.model.arrays import U8Array
from kinectviz.model.bodies import JOINT_COUNT, NO_PARENT, PARENTS
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.render.colormaps import colormap
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Inputs, Program
from kinectviz.render.gl.textures import Surface
from kinectviz.render.gl.uploads import Upload
from kinectviz.render.markers import marker_strokes
from kinectviz.render.panes import Pane

_BONES = [(child, parent) for child, parent in enumerate(PARENTS) if parent != NO_PARENT]
_JOINTS = [(joint, joint) for joint in range(JOINT_COUNT)]
_LINES = (
    np.array(_BONES + _JOINTS, np.uint32) + JOINT_COUNT * np.arange(MAX_PLAYERS, dtype=np.uint32)[:, None, None]
)

_BONE_RADIUS = 1 / 330
"""A bone's radius, as a share of the pane's shorter side."""
_WIDTH, _HEIGHT = 20, 3
"""The legend's size, in heights of its text."""
_LABELS = 5


class SkeletonOverlay:
    """Draws bones, joints and hand states as anti-aliased capsules, straight from the joints' uniform buffer.

    It also draws fingers, and a marker for each blob and touch.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._indices = gpu.own(gpu.ctx.buffer(_LINES.tobytes()))
        self._strokes = gpu.own(gpu.ctx.buffer(reserve=1, dynamic=True))
        self._stroke_count = 0
        self._marked: FrameSet | None = None
        self._vertices: dict[Program, moderngl.VertexArray] = {}

    def draw(self, context: FrameContext, pane: Pane, surface: Surface) -> None:
        """Draws everybody's skeleton and fingers, and the markers of blobs and touches, over one pane."""
        self._upload_strokes(context.frames)
        if not context.has_people and not self._stroke_count:
            return
        gpu = self._gpu
        defines = (*context.defines, pane.define)
        inputs = {**context.inputs, **pane.inputs, "bone_radius": max(1.0, min(pane.rect[2:]) * _BONE_RADIUS)}
        surface.use(pane.rect)
        gpu.blend_over()
        if context.has_people:
            program = gpu.program("skeleton.vert", "skeleton.geom", "skeleton.frag", defines=defines)
            if program not in self._vertices:
                self._vertices[program] = gpu.own(gpu.ctx.vertex_array(program.linked, [], self._indices))
            program.set(inputs).draw(moderngl.LINES, _LINES.size, self._vertices[program])
        if self._stroke_count:
            # The second pass covers the dark edges that short strokes have laid over their neighbors.
            self._draw_strokes(defines, inputs)
            self._draw_strokes((*defines, "NO_EDGE"), inputs)

    def _upload_strokes(self, frames: FrameSet) -> None:
        """Fills the vertex buffer with the strokes of a frame set's markers, unless it already has them."""
        if frames is not self._marked:
            strokes = marker_strokes(frames)
            self._marked = frames
            self._stroke_count = len(strokes)
            if len(strokes):
                self._strokes.orphan(strokes.nbytes)
                self._strokes.write(strokes.data)

    def _draw_strokes(self, defines: tuple[str, ...], inputs: Inputs) -> None:
        gpu = self._gpu
        program = gpu.program("markers.vert", "markers.geom", "skeleton.frag", defines=defines)
        if program not in self._vertices:
            content = [(self._strokes, "3f 3f 3f 3f", "start", "end", "color", "size")]
            self._vertices[program] = gpu.own(gpu.ctx.vertex_array(program.linked, content))
        program.set(inputs).draw(moderngl.POINTS, self._stroke_count, self._vertices[program])


class Legend:
    """Draws the bar that says which color is how many meters."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._image = Upload(gpu, smooth=True)

    def draw(self, context: FrameContext, pane: Pane, surface: Surface) -> None:
        """Draws the legend in the pane's top right corner, if there is room."""
        text_height = max(11, surface.size[1] // 55)
        width = _WIDTH * text_height
        height = _HEIGHT * text_height
        margin = text_height // 2
        x, y, pane_width, pane_height = pane.cell
        if width + 2 * margin > pane_width or 4 * height > pane_height:
            return
        image = self._image.send(_legend_image(context.settings.colormap, *context.depth_range, text_height))
        surface.use((x + pane_width - width - margin, y + pane_height - height - margin, width, height))
        self._gpu.blend_over()
        self._gpu.program("copy.frag").set(image=image).fill()


@lru_cache(maxsize=4)
def _legend_image(name: str, near: float, far: float, unit: int) -> U8Array:
    """Returns the legend as premultiplied RGBA, bottom row first. `unit` is the text's height in pixels."""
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
