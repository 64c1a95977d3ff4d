"""`Layer` is the base of all that the `effect` setting can name: an effect, an image, a video, text or the
people.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

from kinectviz.model.errors import KinectVizError
from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.parameters import MUTED, Parameter
from kinectviz.render.effects.pictures import Pictures
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.textures import Canvas
from kinectviz.settings.layers import Value

Values = Mapping[str, Value]
"""One layer's parameter values by name."""


@dataclass
class LayerHost:
    """What a stack of layers provides to each of its layers."""

    gpu: Gpu
    is_interactive: bool
    """Whether the picture is live, so that a layer must not make it wait."""
    live_values: Callable[[], Mapping[str, object]]
    """Returns the values that text can show, by name."""
    may_compile: Callable[[str], bool]
    """Returns whether the effect of this name or path may be compiled now. Until it may, it is not drawn."""
    has_drawn: bool = False
    """Whether there has been a picture, which a layer that is slow to load would now hold still."""
    source_ns: int = 0
    """The time of the picture that is being drawn, counted from the source's first frame set."""


@dataclass(frozen=True)
class Stacking:
    """How a layer joins the layers behind it, from its parameters `opacity`, `blend` and `clip`."""

    opacity: float
    blend: str
    clip: str


class Layer(ABC):
    """One layer of the picture, with its parameter values and the images that they name."""

    is_sharp: ClassVar[bool] = False
    """Whether the layer is drawn at the output's full size, even while the cloud and the effects are coarser."""

    def __init__(self, host: LayerHost, name: str, source: str, use_compute: bool) -> None:
        self.name = name
        """The name that addresses the layer's parameters."""
        self.source = source
        """What the `effect` setting calls the layer."""
        self.use_compute = use_compute
        self.values: dict[str, Value] = {}
        """The value of each parameter, as it is set."""
        self.pictures = Pictures(host.gpu)
        self._host = host
        self._gpu = host.gpu
        self._rendered_revision = self.pictures.revision

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Parameter]:
        """The layer's parameters by name."""

    @property
    def is_running(self) -> bool:
        """Whether the layer has anything to draw."""
        return True

    @property
    def is_muted(self) -> bool:
        """Whether the layer is switched off, so that it is neither run nor drawn."""
        return self.values.get(MUTED) is True

    @property
    def is_stale(self) -> bool:
        """Whether the layer would now look different from when it was last drawn, even with the same settings."""
        return self.pictures.revision != self._rendered_revision

    @property
    def error(self) -> KinectVizError | None:
        """The reason why the layer does not show its files as they were last saved, or None if it does."""
        return self.pictures.error

    @property
    def has_own_count(self) -> bool:
        """Whether the layer sets its particle count by a parameter, and so ignores the `particles` setting."""
        return "particles" in self.parameters and self.parameters["particles"].kind == "int"

    @property
    def count(self) -> int | None:
        """The number of the layer's particles, or None if it has none."""
        return None

    @property
    def needs_people(self) -> bool:
        """Whether the layer is made of the people's outlines, or is clipped to them."""
        return self.stacking(self.values).clip in ("people", "not-people")

    @property
    def needs_motion(self) -> bool:
        """Whether the layer may use the paths of hands or the velocities of joints."""
        return self.needs_people or self.stacking(self.values).clip != "none"

    def reads(self, uniform: str) -> bool:
        """Returns whether an effect's own GLSL in this layer reads the uniform of this name."""
        return False

    def set_values(self, values: dict[str, Value], count: int | None) -> None:
        """Sets the parameter values, and loads the files that they name. `count` is the `particles` setting."""
        images = [name for name, parameter in self.parameters.items() if parameter.kind == "image"]
        self.pictures.load({name: str(values[name]) for name in images})
        self.values = values

    def reload_if_saved(self) -> bool:
        """Reads the layer's files that were saved, and returns whether the layer or `error` is now different."""
        return self.pictures.reload_if_saved()

    def resume(self, values: dict[str, Value], count: int | None) -> None:
        """Sets the parameter values after a file was saved, as the file may now declare other parameters."""
        self.set_values(values, count)

    def restart(self) -> None:  # noqa: B027
        """Makes the layer drop whatever it keeps from picture to picture, as when time has gone back."""

    def stacking(self, values: Values) -> Stacking:
        """Returns how the layer joins the layers behind it, given its parameter values."""
        return Stacking(number_in(values, "opacity"), str(values["blend"]), str(values["clip"]))

    def render(self, effect_context: EffectContext, values: Values) -> None:
        """Does the layer's off-screen work for this picture. In a fade, `values` differ from the layer's own."""
        self._rendered_revision = self.pictures.revision

    @abstractmethod
    def paint(
        self, effect_context: EffectContext, values: Values, target: Canvas, blend: str, opacity: float
    ) -> None:
        """Blends the layer onto `target`, after `render`.

        `target` has the size of the context's canvas, but may be larger for a layer that `is_sharp`.
        """

    def release(self) -> None:
        self.pictures.release()


def number_in(values: Values, name: str) -> float:
    """Returns the value of a parameter that holds one number."""
    value = values[name]
    assert isinstance(value, int | float), f"{name} is declared as a number"
    return value
