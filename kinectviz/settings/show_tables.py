"""Turns a show's scenes, triggers, regions and zones back into the tables that a settings file has for them."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from kinectviz.settings.areas import Region, Zone
from kinectviz.settings.conditions import condition_texts
from kinectviz.settings.config import with_paths
from kinectviz.settings.declared import flag_name
from kinectviz.settings.scenes import Scene
from kinectviz.settings.triggers import USUAL_CLIP_SECONDS, Saving, Trigger, usual_timing

Entry = Scene | Trigger | Region | Zone
"""What one named table of a settings file describes."""


def table_of(entry: Entry, path_as: Callable[[str], str] = str) -> dict[str, Any]:
    """Returns the TOML table that describes a scene, a trigger, a region or a zone, without the keys that have
    their defaults. Each path in it is passed through `path_as`.
    """
    defaults = defaults_of(entry)
    table = _every_key(entry, path_as)
    return {key: as_toml(value) for key, value in table.items() if value is not None and value != defaults.get(key)}


def defaults_of(entry: Entry) -> dict[str, Any]:
    """Returns, by key, the values that the table of a scene, a trigger, a region or a zone need not state."""
    if isinstance(entry, Scene):
        return {"on": []}
    if isinstance(entry, Zone):
        return asdict(Zone())
    if isinstance(entry, Region):
        return {key: value for key, value in asdict(Region(entry.place)).items() if key != "place"}
    saves = bool(entry.photo or entry.clip)
    countdown, cooldown = usual_timing(entry.on, saves)
    return {
        "countdown": countdown,
        "cooldown": cooldown,
        **(_limits(Saving("")) if saves else {}),
        **({"seconds": USUAL_CLIP_SECONDS} if entry.clip else {}),
    }


def as_toml(value: Any) -> Any:
    """Returns a value as a TOML parser would give it, with a list in place of each tuple."""
    if isinstance(value, Mapping):
        return {key: as_toml(each) for key, each in value.items()}
    return [as_toml(each) for each in value] if isinstance(value, tuple | list) else value


def _every_key(entry: Entry, path_as: Callable[[str], str]) -> dict[str, Any]:
    """Returns an entry's table with every key that it can have. A key that it lacks has the value None."""
    if isinstance(entry, Region | Zone):
        return asdict(entry)
    settings = {flag_name(name): with_paths(name, value, path_as) for name, value in entry.values.items()}
    on = _one_or_list(condition_texts(entry.on))
    if isinstance(entry, Scene):
        return {"on": on, "hold": entry.hold, "then": entry.then, **settings}
    trigger = entry.with_paths(path_as)
    saving = trigger.photo or trigger.clip
    counts_by_one = set(trigger.count.values()) <= {1}
    return {
        "on": on,
        "during": _one_or_list(list(trigger.during)),
        "countdown": trigger.countdown,
        "cooldown": trigger.cooldown,
        "scene": trigger.scene,
        "set": settings or None,
        "toggle": _one_or_list([flag_name(name) for name in trigger.toggle]),
        "reset": _one_or_list(list(trigger.reset)),
        "count": _one_or_list(list(trigger.count)) if counts_by_one else trigger.count,
        "sound": trigger.sound,
        "osc": trigger.osc and _one_or_list([trigger.osc[0], *trigger.osc[1]]),
        "osc-to": trigger.osc_to,
        "photo": trigger.photo and trigger.photo.folder,
        "clip": trigger.clip and trigger.clip.folder,
        "seconds": trigger.clip_seconds or None,
        **(_limits(saving) if saving else {}),
    }


def _limits(saving: Saving) -> dict[str, Any]:
    return {flag_name(name): value for name, value in asdict(saving).items() if name != "folder"}


def _one_or_list(items: list[Any]) -> Any:
    """Returns None for an empty list, the only item of a list of one, and otherwise the list."""
    return items if items[1:] else next(iter(items), None)
