"""Turns depth pixels into colored points in camera space, once for each frame set."""

import math
from typing import Any

import moderngl
import numpy as np

from kinectviz.model.arrays import Floats, Words
from kinectviz.model.calibration import Calibration
from kinectviz.model.frame_set import FrameSet
from kinectviz.render.gpu import Gpu, Size, switched_on
from kinectviz.render.program import Inputs
from kinectviz.render.scene import Scene
from kinectviz.render.textures import RGBA8, RGBA32F, Canvas

MAX_POINTS = 2**21
"""A point's number shares 32 bits with its depth. Of a larger image, every second or third pixel is drawn."""


class Points:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.canvas = Canvas(gpu, RGBA32F, RGBA8)
        self.inputs: Inputs = {}
        """For shaders/lib/points.glsl."""
        self._made_from: object = None

    def update(self, scene: Scene, depth: moderngl.Texture | None) -> None:
        if depth is None:
            self.canvas.fit((1, 1))
            self.canvas.clear()
            self._made_from = None
        elif (made_from := (scene.frames, scene.settings.revision, scene.depth_range)) != self._made_from:
            self._compute(scene, depth)
            self._made_from = made_from
        positions, colors = self.canvas.textures
        index_bits = (self.canvas.size[0] * self.canvas.size[1]).bit_length()
        self.inputs = {"point_positions": positions, "point_colors": colors, "index_bits": max(index_bits, 12)}

    def position(self, column: int, row: int) -> Floats | None:
        """Reads one point back."""
        data = self.canvas.framebuffer.read((column, row, 1, 1), components=4, dtype="f4")
        point = np.frombuffer(data, np.float32)[:3]
        return point if point[2] > 0 else None

    def read_depth(self, size: Size) -> Words:
        """The points that were kept, as a depth image of the frame's size."""
        (across, down), step = self.canvas.size, _step(size)
        z = np.frombuffer(self.canvas.texture.read(), np.float32).reshape(down, across, 4)[..., 2]
        depth = np.zeros(size[::-1], np.uint16)
        depth[::step, ::step][:down, :across] = np.rint(z * 1000)
        return depth

    def _compute(self, scene: Scene, depth: moderngl.Texture) -> None:
        frames, settings, images = scene.frames, scene.settings, scene.images
        step = _step(depth.size)
        coloring = coloring_for(settings.coloring, frames)
        inputs: dict[str, Any] = {
            "depth": depth,
            "rays": images.rays.send(frames.calibration.rays),
            "point_step": step,
        }
        defines = scene.defines + switched_on(
            PEOPLE_ONLY=settings.people_only,
            CLIP_BOX=settings.clip_box,
            BODY_INDEX=frames.body_index is not None,
        )
        if frames.body_index is not None and (settings.people_only or coloring == "person"):
            inputs["body_index"] = images.body_index.send(frames.body_index)
        if settings.clip_box:
            ends = settings.clip_box[0::2], settings.clip_box[1::2]
            inputs |= {"clip_low": tuple(map(min, *ends)), "clip_high": tuple(map(max, *ends))}
        if coloring == "infrared" and frames.infrared is not None:
            inputs["infrared"] = images.infrared.send(frames.infrared)
        if coloring == "color" and frames.color is not None:
            color_inputs, color_defines = images.color(frames.color, settings)
            inputs |= color_inputs
            defines += color_defines
            if settings.remove_bleed:
                inputs["parallax"] = _parallax(frames.calibration)
                defines += ("REMOVE_BLEED",)
        self.canvas.fit((depth.width // step, depth.height // step))
        self.canvas.use()
        self._gpu.opaque()
        program = self._gpu.program("points.frag", defines=(*defines, f"BY_{coloring.upper()}"))
        program.set(scene.inputs, inputs).fill()
        self._gpu.gl.flush()  # the GPU starts on the uploads while Python issues the rest


def _step(size: Size) -> int:
    return math.ceil(math.sqrt(size[0] * size[1] / MAX_POINTS))


def coloring_for(wanted: str, frames: FrameSet) -> str:
    if wanted == "auto":
        return "depth" if frames.color is None else "color"
    lacking = (wanted == "color" and frames.color is None) or (wanted == "infrared" and frames.infrared is None)
    return "nothing" if lacking else wanted


def _parallax(calibration: Calibration) -> tuple[float, float]:
    """Depth pixels from a far point to what hides it from the color camera, for each unit of inverse depth."""
    x, y, _ = np.linalg.inv(calibration.color_from_depth)[:3, 3].tolist()
    lens = calibration.depth
    return lens.column_sign * lens.fx * x, -lens.fy * y
