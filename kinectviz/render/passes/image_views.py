"""Draws the depth, infrared and color panes."""

import math

import moderngl

from kinectviz.model.frames import ColorFrame
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, switched_on
from kinectviz.render.gl.program import Program
from kinectviz.render.gl.textures import Canvas
from kinectviz.render.panes import Pane

_TAP_COUNTS = (1, 2, 3, 4, 6, 8, 16, 32)


def draw_image(gpu: Gpu, context: FrameContext, pane: Pane, canvas: Canvas, depth: moderngl.Texture | None) -> None:
    """Draws a pane's image into `canvas`. A pane whose frame is missing keeps the background."""
    frames = context.frames
    if pane.view == "depth" and depth is not None:
        program = gpu.program("view_16_bit.frag", defines=("DEPTH",)).set(image=depth)
    elif pane.view == "infrared" and frames.infrared is not None:
        program = gpu.program("view_16_bit.frag").set(image=context.images.infrared.send(frames.infrared))
    elif pane.view == "color" and frames.color is not None:
        program = _color_program(gpu, context, pane, frames.color)
    else:
        return
    canvas.use(pane.rect)
    gpu.opaque()
    program.set(context.inputs, pane.inputs).fill()


def _color_program(gpu: Gpu, context: FrameContext, pane: Pane, frame: ColorFrame) -> Program:
    """Uploads a color frame, and returns the program variant that draws it at the pane's scale."""
    inputs, defines = context.images.color(frame, context.settings)
    # One bilinear tap reaches every source pixel down to two thirds of the size.
    wanted = 1 if pane.scale > 0.66 else math.ceil(1 / pane.scale - 0.2)
    taps = next((count for count in _TAP_COUNTS if count >= wanted), _TAP_COUNTS[-1])
    defines += (f"TAPS {taps}", *switched_on(OWN_SIZE=pane.rect[2:] == pane.image_size, SHRUNK=pane.scale < 1))
    if (
        context.settings.people_only
        and context.frames.depth is None
        and (mask := context.frames.body_index) is not None
    ):
        inputs = {**inputs, "body_index": context.images.body_index.send(mask)}
        defines = (*defines, "PEOPLE_ONLY")
    return gpu.program("view_color.frag", defines=defines).set(inputs, spread=2 * max(1 - pane.scale, 0.0))
