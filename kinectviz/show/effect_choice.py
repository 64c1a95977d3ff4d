"""The effects and looks to choose from. An effect comes back with the parameters that it was left with."""

from collections.abc import Sequence
from typing import Any

from kinectviz.render.effects.choices import layer_names
from kinectviz.render.effects.effect_file import built_in_effects
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import Value, effect_names
from kinectviz.settings.looks import LOOK_SETTINGS


class EffectChoice:
    def __init__(self, settings: RenderSettings) -> None:
        self._settings = settings
        self._left_with: dict[tuple[str, ...], Any] = {}

    @property
    def layers(self) -> tuple[str, ...]:
        return effect_names(self._settings.effect)

    @property
    def current(self) -> str:
        """That of the front layer."""
        return self.layers[-1] if self.layers else "none"

    @property
    def names(self) -> list[str]:
        """Ours, the user's own that have been shown, and none."""
        ours = built_in_effects()
        shown = {name for layers in (self.layers, *self._left_with) for name in layers}
        return [*ours, *sorted(shown - {*ours}), "none"]

    def choose(self, effect: str | tuple[str, ...]) -> None:
        """In place of all the layers."""
        old, values = self.layers, self._settings.param
        self._settings.effect = effect
        self._left_with[old] = values
        # Taken out, so that a file or a parameter that has since gone is not offered again and again.
        self._settings.param = self._left_with.pop(self.layers, {})

    def choose_look(self, name: str) -> None:
        """Whatever was set that looks decide gives way."""
        self._settings.look = name
        for setting in (*LOOK_SETTINGS, "param"):
            self._settings.forget(setting)

    def rearrange(self, layers: Sequence[tuple[str, dict[str, Value]]]) -> None:
        """Each is an effect, and its parameters by their own names."""
        sources = tuple(source for source, _ in layers)
        prefixes = [f"{name}." if layers[1:] else "" for name in layer_names(sources)]
        self._left_with.setdefault(self.layers, self._settings.param)
        self._settings.effect = sources
        self._settings.param = {
            prefix + name: value
            for prefix, (_, values) in zip(prefixes, layers, strict=True)
            for name, value in values.items()
        }
