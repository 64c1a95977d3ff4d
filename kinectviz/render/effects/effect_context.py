"""The effect context is what all layers share for one picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pyglm import glm

from kinectviz.model.frames import Stream
from kinectviz.render.effects.painter import Painter
from kinectviz.render.effects.pane_textures import PaneTextures
from kinectviz.render.effects.person_points import PersonPoints
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.program import Inputs, Program
from kinectviz.render.gl.textures import Canvas
from kinectviz.render.panes import Pane
from kinectviz.render.particles.schedule import Clock, Step
from kinectviz.render.passes.points import Points
from kinectviz.render.skeleton_buffer import JointMotion


@dataclass(frozen=True)
class EffectContext:
    """The shader inputs that all effects share while one frame is rendered.

    A costly input is made once, and only if some shader reads it.
    """

    frame_context: FrameContext
    panes: Sequence[Pane]
    canvas: Canvas
    points: Points
    cloud: Inputs
    """The texture of the nearest points in the cloud pane, if anything is drawn there."""
    streams: set[Stream]
    shared: Inputs
    clock: Clock
    steps: Sequence[Step]
    """The simulation steps that have become due since the last picture."""
    must_hurry: bool
    """Whether the picture is live on a slow renderer, so that effects should take fewer steps."""
    joints: JointMotion
    person_points: PersonPoints
    pane_textures: PaneTextures
    painter: Painter

    def inputs_for(self, *programs: Program) -> Inputs:
        """Returns the uniforms that these shader programs need.

        It may render textures that they read, which changes the bound framebuffer. So call it before binding your
        own.
        """

        def is_read(*names: str) -> bool:
            return any(program.reads(name) for program in programs for name in names)

        inputs: dict[str, Any] = {**self.frame_context.inputs, **self.shared, **self.points.inputs}
        if is_read("point_people"):
            inputs |= self._people
        if is_read("sight_colors", "sight_field", "sight_people", "past_newest"):
            inputs |= self.pane_textures.now(
                self.frame_context, self.panes[0], self._people, Stream.BODIES in self.streams
            )
        if is_read("past_newest"):
            inputs |= self._past
        return inputs

    @cached_property
    def _people(self) -> Inputs:
        return self.person_points.inputs(self.frame_context, self.points, self.shared, self.streams)

    @cached_property
    def _past(self) -> Inputs:
        return self.pane_textures.past(self.frame_context, self.clock.running_ns)


def eye_inputs(pane: Pane) -> Inputs:
    """Returns a pane's uniforms, together with the transform from its eye space back to camera space."""
    if pane.view == "cloud":
        camera_from_eye = glm.inverse(pane.eye_from_camera)
    else:
        camera_from_eye = glm.scale(glm.vec3(pane.calibration.depth.column_sign * (-1 if pane.mirror else 1), 1, 1))
    return {**pane.inputs, "camera_from_eye": camera_from_eye.to_bytes()}
