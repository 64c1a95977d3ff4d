"""The depth, infrared and color panes."""

import math

import moderngl

from kinectviz.model.frames import ColorFrame
from kinectviz.render.gpu import Gpu
from kinectviz.render.panes import Pane
from kinectviz.render.scene import Scene
from kinectviz.render.textures import RGBA8, Canvas

_MAX_TAPS = 32


class ImageViews:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._rgb = Canvas(gpu, RGBA8, smooth=True)
        self._converted: object = None

    def draw(self, scene: Scene, pane: Pane, canvas: Canvas, depth: moderngl.Texture | None) -> None:
        """A pane whose frame is missing keeps the background."""
        frames = scene.frames
        self._gpu.opaque()
        if pane.view == "depth" and depth is not None:
            program = self._gpu.program("view_words.frag", defines=("DEPTH",)).set(image=depth)
        elif pane.view == "infrared" and frames.infrared is not None:
            program = self._gpu.program("view_words.frag").set(image=scene.images.infrared.send(frames.infrared))
        elif pane.view == "color" and frames.color is not None:
            rgb = self._as_rgb(frames.color, scene)
            taps = min(max(math.ceil(1 / pane.scale - 0.2), 1), _MAX_TAPS)
            program = self._gpu.program("view_color.frag").set(
                image=rgb, taps=taps, spread=2 * max(1 - pane.scale, 0.0)
            )
        else:
            return
        canvas.use(pane.rect)
        program.set(scene.inputs, pane.inputs).fill()

    def _as_rgb(self, frame: ColorFrame, scene: Scene) -> moderngl.Texture:
        """Unpacked first, since filtering packed texels would mix luma with chroma."""
        if (frame, scene.settings.revision) != self._converted:
            self._converted = frame, scene.settings.revision
            inputs, defines = scene.images.color(frame, scene.settings)
            self._rgb.fit((frame.width, frame.height))
            self._rgb.use()
            self._gpu.program("color_to_rgb.frag", defines=defines).set(inputs).fill()
        return self._rgb.texture
