"""Changes a show's effects and its look. An effect comes back with the parameters that it was left with."""

from collections.abc import Mapping
from typing import Any

from kinectviz.render.effects.effect_file import built_in_effects
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import Value, effect_names
from kinectviz.settings.looks import LOOK_SETTINGS
from kinectviz.settings.stack import SettingsStack, with_changes


class EffectChoice:
    """Lists the effects to choose from, and remembers the parameters of those that have been shown."""

    def __init__(self, stack: SettingsStack) -> None:
        self._stack = stack
        self._left_with: dict[tuple[str, ...], Any] = {}
        self.muted_before_solo: set[str] = set()
        """The names of the layers that were muted when one was soloed, and stay so when that solo ends."""

    @property
    def layers(self) -> tuple[str, ...]:
        """The names of the active effects, from the back layer to the front."""
        return effect_names(self._stack.settings.effect)

    @property
    def current(self) -> str:
        """The effect of the front layer, or "none"."""
        return self.layers[-1] if self.layers else "none"

    @property
    def names(self) -> list[str]:
        """The effects to choose from: the built-in ones, then the user's effect files that have been shown, then
        "none".
        """
        built_in = built_in_effects()
        shown = {name for layers in (self.layers, *self._left_with) for name in layers}
        return [*built_in, *sorted(shown - {*built_in}), "none"]

    def choose(self, effect: str | tuple[str, ...]) -> None:
        """Replaces all the active effects with this one or these, and restores the parameters that they were last
        shown with.
        """
        self._left_with[self.layers] = self._stack.settings.param
        # Removed first, so that a file or a parameter that has since gone is not offered again and again.
        parameters = self._left_with.pop(effect_names(RenderSettings.checked("effect", effect)), {})
        self._stack.change({"effect": effect, "param": parameters})

    def choose_look(self, name: str) -> None:
        """Switches to a look (a named preset), and resets every setting that a look controls so that none overrides
        it.
        """
        self._stack.change({**dict.fromkeys((*LOOK_SETTINGS, "param")), "look": name})

    def set_parameters(self, values: Mapping[str, Value | None]) -> None:
        """Changes these parameters, each called NAME or LAYER.NAME, and leaves the others. None resets one."""
        # A layer's own value would win over one for all layers.
        given = self._stack.settings.param
        others = {key: each for key, each in given.items() if key.rpartition(".")[2] not in values}
        self._stack.change({"param": with_changes(others, values)})
