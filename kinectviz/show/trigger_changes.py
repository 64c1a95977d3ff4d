"""Runs the commands by which triggers change settings, and remembers those changes so that a seek can undo them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from kinectviz.settings.merging import changed_keys
from kinectviz.settings.stack import SettingsStack, Values, with_changes
from kinectviz.show.effect_choice import EffectChoice


def setting_commands(stack: SettingsStack) -> dict[str, Callable[..., object]]:
    """Returns, by name, the functions with which a trigger changes the settings of a stack that has no show."""
    effects = EffectChoice(stack)
    return {
        "set": lambda name, value: effects.choose(value) if name == "effect" else effects.choose_look(value),
        "set-many": stack.change,
        "set-parameters": effects.set_parameters,
        "toggle": lambda name: stack.change({name: not stack.value_of(name)}),
    }


class TriggerChanges:
    """Remembers which settings of a stack triggers have changed, and what those settings were before."""

    def __init__(self, stack: SettingsStack) -> None:
        self._stack = stack
        self._beneath: dict[str, tuple[Any, Any]] = {}
        """For each changed setting beneath the scene, (its value before any trigger, the last trigger's value)."""
        self._in_scene: dict[str, Any] = {}
        """The last value that a trigger gave each setting that the scene decides."""

    @contextmanager
    def noting(self) -> Iterator[None]:
        """A context in which every change to the stack counts as a trigger's."""
        stack = self._stack
        before, edits_before = self.beneath_scene(), stack.scene_edit_layer
        try:
            yield
        finally:
            after, edits = stack.beneath_scene(), stack.scene_edit_layer
            self._beneath = {name: (before.get(name), after.get(name)) for name in changed_keys(before, after)}
            self._in_scene |= {name: edits.get(name) for name in changed_keys(edits_before, edits)}

    def beneath_scene(self) -> dict[str, Any]:
        """Returns the settings beneath the scene, as they would be if no trigger had acted."""
        values = self._stack.beneath_scene()
        return with_changes(
            values, {name: old for name, (old, new) in self._beneath.items() if values.get(name) == new}
        )

    def scene_edits(self) -> dict[str, Any]:
        """Returns the edits to the settings that the current scene decides, without those of triggers."""
        edits = self._stack.scene_edit_layer.items()
        return {name: each for name, each in edits if name not in self._in_scene or each != self._in_scene[name]}

    def in_force(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns what triggers have changed, as (the changes beneath the scene, the edits to the scene)."""
        values, edits, others = self._stack.beneath_scene(), self._stack.scene_edit_layer, self.scene_edits()
        beneath = {name: new for name, (_, new) in self._beneath.items() if values.get(name) == new}
        return beneath, {name: value for name, value in edits.items() if name not in others}

    def forget_replaced(self) -> None:
        """Forgets the changes that something else has replaced, so that setting the same value again is kept."""
        if self._beneath or self._in_scene:
            beneath, self._in_scene = self.in_force()
            self._beneath = {name: self._beneath[name] for name in beneath}

    def replace_with(self, other: "TriggerChanges", scene: Values) -> None:
        """Takes back what triggers have changed, and makes the changes that they made to another stack instead.

        `scene` holds the values of the scene that both stacks are in.
        """
        beneath = with_changes(self.beneath_scene(), {name: new for name, (_, new) in other._beneath.items()})
        with self.noting():
            self._stack.restore(beneath, scene, {**self.scene_edits(), **other._stack.scene_edit_layer})
