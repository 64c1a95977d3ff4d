"""The layers that show the people: as a plain silhouette, or cut out of the color image."""

from abc import abstractmethod

from kinectviz.render.content.content_layer import WHITE, ContentLayer, box_parameters, first_pane, placed
from kinectviz.render.effects.effect_context import EffectContext, eye_inputs
from kinectviz.render.effects.layer import Values
from kinectviz.render.effects.parameters import Parameter, stacking_parameters
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import Canvas


class _PeopleLayer(ContentLayer):
    """A layer whose content is the main view's people. At the default place and size, it lies exactly over them."""

    @property
    def needs_people(self) -> bool:
        return True

    @abstractmethod
    def _coloring(self, effect_context: EffectContext, values: Values) -> tuple[Inputs, tuple[str, ...]]:
        """Returns (uniforms, defines) that say how shaders/content/people.frag colors the people."""

    def paint(
        self, effect_context: EffectContext, values: Values, target: Canvas, blend: str, opacity: float
    ) -> None:
        inputs, defines = self._coloring(effect_context, values)
        pane = effect_context.panes[0]
        defines = (*effect_context.frame_context.defines, pane.define, *defines)
        program = self._gpu.program("content/people.frag", defines=defines)
        shared = effect_context.inputs_for(program)
        program.set(shared, eye_inputs(pane), inputs, grow=values["grow"], feather=values["feather"])
        enlarged = first_pane(effect_context, target)
        self._fill(program, target, *placed(enlarged.rect[2:], values, enlarged.cell), blend, opacity)


class SilhouetteLayer(_PeopleLayer):
    """Fills the people's outlines with one color."""

    @classmethod
    def declared(cls, source: str) -> dict[str, Parameter]:
        return {"color": Parameter("vec3", WHITE, help="of the people"), **_shared_parameters(grow=0.0)}

    def _coloring(self, effect_context: EffectContext, values: Values) -> tuple[Inputs, tuple[str, ...]]:
        return {"tint": values["color"]}, ("PLAIN",)


class CutoutLayer(_PeopleLayer):
    """Shows the people in the color camera's full detail, without the room around them."""

    @classmethod
    def declared(cls, source: str) -> dict[str, Parameter]:
        # The outline is drawn in a little, as the color beside it is already the room's.
        return _shared_parameters(grow=-0.002)

    def _coloring(self, effect_context: EffectContext, values: Values) -> tuple[Inputs, tuple[str, ...]]:
        context = effect_context.frame_context
        # A rig's cloud has sides of people that the first sensor's color camera does not see.
        is_rig = context.frames.views and effect_context.panes[0].view == "cloud"
        if context.frames.color is None or is_rig:
            return {}, ()
        return context.images.color(context.frames.color, context.settings)


def _shared_parameters(grow: float) -> dict[str, Parameter]:
    """Returns, by name, the parameters that both layers have, with this default for `grow`."""
    return {
        "grow": Parameter("float", grow, -0.05, 0.2, "moves the outline outward, in heights of the picture"),
        "feather": Parameter("float", 0.0, 0, 0.2, "softens the outline, in heights of the picture"),
        **box_parameters(1.0, "contain"),
        **stacking_parameters(),
    }
