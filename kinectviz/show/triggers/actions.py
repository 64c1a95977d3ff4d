"""Turns a trigger's actions into a show's commands."""

from collections.abc import Collection, Iterator
from typing import Any

from kinectviz.settings.triggers import NEXT_SCENE, Trigger

Command = tuple[str, tuple[Any, ...]]
"""A command's name and its arguments."""


def commands_of(name: str, trigger: Trigger, scenes: Collection[str]) -> Iterator[Command]:
    """Yields (command, arguments) for each action of the trigger called `name`, in the order in which they run.

    The scene comes first, so that the trigger's settings lie over it. `scenes` names the show's scenes.
    """
    if trigger.scene == NEXT_SCENE and NEXT_SCENE not in scenes:
        yield "next-scene", ()
    elif trigger.scene is not None:
        yield "scene", (trigger.scene,)
    values = dict(trigger.values)
    parameters = values.pop("param", None)
    for setting in ("look", "effect"):  # each of these resets other settings
        if setting in values:
            yield "set", (setting, values.pop(setting))
    if values:
        yield "set-many", (values,)
    if parameters:
        yield "set-parameters", (parameters,)
    for switch in trigger.toggle:
        yield "toggle", (switch,)
    for counter in trigger.reset:
        yield "reset-count", (counter,)
    for counter, step in trigger.count.items():
        yield "count", (counter, step)
    if trigger.sound is not None:
        yield "play-sound", (trigger.sound,)
    if trigger.osc is not None:
        yield "send-message", (trigger.osc, trigger.osc_to)
    if trigger.photo is not None:
        yield "save-photo", (name, trigger.photo)
    if trigger.clip is not None:
        yield "save-clip", (name, trigger.clip, trigger.clip_seconds)
