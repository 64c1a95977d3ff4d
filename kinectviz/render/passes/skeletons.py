"""Bones, joints and hand states, as anti-aliased capsules over any pane."""

import moderngl
import numpy as np

from kinectviz.model.bodies import JOINT_COUNT, NO_PARENT, PARENTS
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Program
from kinectviz.render.gl.textures import Surface
from kinectviz.render.panes import Pane

_BONES = [(child, parent) for child, parent in enumerate(PARENTS) if parent != NO_PARENT]
_JOINTS = [(joint, joint) for joint in range(JOINT_COUNT)]
_LINES = (
    np.array(_BONES + _JOINTS, np.uint32) + JOINT_COUNT * np.arange(MAX_PLAYERS, dtype=np.uint32)[:, None, None]
)

_BONE_RADIUS = 1 / 330
"""Of the pane's shorter side."""


class Skeletons:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._indices = gpu.own(gpu.ctx.buffer(_LINES.tobytes()))
        self._lines: dict[Program, moderngl.VertexArray] = {}

    def draw(self, scene: FrameContext, pane: Pane, surface: Surface) -> None:
        gpu = self._gpu
        program = gpu.program(
            "skeleton.vert", "skeleton.geom", "skeleton.frag", defines=(*scene.defines, pane.define)
        )
        if program not in self._lines:
            self._lines[program] = gpu.own(gpu.ctx.vertex_array(program.linked, [], self._indices))
        surface.use(pane.rect)
        gpu.blend_over()
        program.set(scene.inputs, pane.inputs, bone_radius=max(1.0, min(pane.rect[2:]) * _BONE_RADIUS))
        program.draw(moderngl.LINES, _LINES.size, self._lines[program])
