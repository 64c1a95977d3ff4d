"""What the layers share. Each part is made only if some shader reads it, and once for a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pyglm import glm

from kinectviz.model.frames import Stream
from kinectviz.render.effects.joints import Joints
from kinectviz.render.effects.person_points import PersonPoints
from kinectviz.render.effects.scene_textures import SceneTextures
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.program import Inputs, Program
from kinectviz.render.gl.textures import Canvas
from kinectviz.render.panes import Pane
from kinectviz.render.particles.schedule import Clock, Step
from kinectviz.render.passes.points import Points


@dataclass(frozen=True)
class EffectContext:
    scene: FrameContext
    panes: Sequence[Pane]
    canvas: Canvas
    points: Points
    cloud: Inputs
    """The keys of what is drawn in the cloud pane, if anything is."""
    streams: set[Stream]
    shared: Inputs
    clock: Clock
    steps: Sequence[Step]
    """Those that are due since the last picture."""
    must_hurry: bool
    """The picture is live, and the renderer slow."""
    joints: Joints
    person_points: PersonPoints
    sight: SceneTextures

    def inputs_for(self, *programs: Program) -> Inputs:
        """This may run passes, so ask before a canvas is put in use."""

        def is_read(*names: str) -> bool:
            return any(program.reads(name) for program in programs for name in names)

        inputs: dict[str, Any] = {**self.scene.inputs, **self.shared, **self.points.inputs}
        if is_read("point_people"):
            inputs |= self._people
        if is_read("sight_colors", "sight_field", "sight_people", "past_newest"):
            inputs |= self.sight.now(self.scene, self.panes[0], self._people, Stream.BODIES in self.streams)
        if is_read("past_newest"):
            inputs |= self._past
        return inputs

    @cached_property
    def _people(self) -> Inputs:
        return self.person_points.inputs(self.scene, self.points, self.shared, self.streams)

    @cached_property
    def _past(self) -> Inputs:
        return self.sight.past(self.scene, self.clock.running_ns)


def eye_inputs(pane: Pane) -> Inputs:
    """The pane's own, and the way back from its eye."""
    if pane.view == "cloud":
        camera_from_eye = glm.inverse(pane.eye_from_camera)
    else:
        camera_from_eye = glm.scale(glm.vec3(pane.calibration.depth.column_sign * (-1 if pane.mirror else 1), 1, 1))
    return {**pane.inputs, "camera_from_eye": camera_from_eye.to_bytes()}
