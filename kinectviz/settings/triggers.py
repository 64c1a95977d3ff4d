"""Reads the `[triggers.NAME]` tables of a settings file, each of which says when to act and what to do."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.settings.conditions import BEAT, Conditions, parse_conditions
from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.declared import flag_name
from kinectviz.settings.kinds import Choice, Number, Switch, Text
from kinectviz.settings.named_tables import check_keys, parse_named_tables
from kinectviz.util.addresses import split_address

NEXT_SCENE = "next"
PEOPLE = "people"
"""The live value that holds the number of people, and so is no counter's name."""
MAX_COUNT = 10**9
MAX_LIST_LENGTH = 64
MAX_NAME_LENGTH = 1000
MAX_OSC_LENGTH = 512
USUAL_CLIP_SECONDS = 5.0

_USUAL_COUNTDOWN = 3.0
_USUAL_COOLDOWN = 1.0
_MAX_SAVING_NAME_BYTES = 100
ACTIONS = ("scene", "set", "toggle", "count", "reset", "sound", "osc", "photo", "clip")
NEEDED_BY = {
    "osc-to": ("osc",),
    "seconds": ("clip",),
    "max-files": ("photo", "clip"),
    "max-megabytes": ("photo", "clip"),
    "when-full": ("photo", "clip"),
}
"""The keys that only qualify an action, each with the actions that it can qualify."""
_SAVING_KINDS = {
    "max-files": Number(1, 100_000, whole=True),
    "max-megabytes": Number(0.01, 100_000),
    "when-full": Choice(("stop", "replace")),
}
_COUNTER = re.compile(r"[^\W\d]\w{0,63}")
_OSC_ADDRESS = re.compile(r"(/[!-.0-~]+)+")
_INT32 = range(-(2**31), 2**31)
_FLOAT32 = Number(-3e38, 3e38)

OscMessage = tuple[str, tuple[float | int | str, ...]]
"""An OSC address and its arguments."""


@dataclass(frozen=True)
class Saving:
    """The folder into which a trigger saves its photos or clips, and the limits on what it keeps there."""

    folder: str
    max_files: int = 1000
    max_megabytes: float = 1000.0
    when_full: str = "stop"
    """What happens at a limit: "stop" saves no more, and "replace" deletes the trigger's own oldest files."""


@dataclass(frozen=True)
class Trigger:
    """One trigger of a settings file: its conditions, its timing and its actions."""

    on: Conditions
    during: tuple[str, ...] = ()
    """The scenes in which the trigger works. If there are none, it always works."""
    countdown: float = 0.0
    """The seconds that are counted down in the picture before the actions run."""
    cooldown: float = 0.0
    """The seconds after the actions for which the trigger does not fire again."""
    scene: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    """The settings that the trigger changes."""
    toggle: tuple[str, ...] = ()
    """The switches that the trigger flips."""
    count: Mapping[str, int] = field(default_factory=dict)
    """What the trigger adds to each counter."""
    reset: tuple[str, ...] = ()
    """The counters that the trigger sets to zero."""
    sound: str | None = None
    osc: OscMessage | None = None
    osc_to: str | None = None
    """The HOST:PORT that gets the message. None stands for the show's `osc` setting."""
    photo: Saving | None = None
    clip: Saving | None = None
    clip_seconds: float = 0.0

    def with_paths(self, change: Callable[[str], str]) -> "Trigger":
        """Returns a copy with `change` applied to the paths of the sound file and of the folders."""
        photo, clip = (each and replace(each, folder=change(each.folder)) for each in (self.photo, self.clip))
        return replace(self, sound=self.sound and change(self.sound), photo=photo, clip=clip)


def parse_triggers(tables: Any, read: Callable[[dict[str, Any]], dict[str, Any]]) -> dict[str, Trigger]:
    """Returns the checked triggers by name, in the file's order. `read` checks one table of settings."""
    triggers = parse_named_tables(tables, "trigger", partial(_trigger, read=read))
    for name, trigger in triggers.items():
        if (trigger.photo or trigger.clip) and len(name.encode()) > _MAX_SAVING_NAME_BYTES:
            raise KinectVizError(
                f"[triggers.{name}] gives its name to files, so that may have up to {_MAX_SAVING_NAME_BYTES} bytes."
            )
    return triggers


def usual_timing(on: Conditions, saves: bool) -> tuple[float, float]:
    """Returns the default (countdown, cooldown) of a trigger, in seconds. `saves` says whether it saves a photo or
    a clip.
    """
    is_rhythmic = not on.crowds and all(name == BEAT or name.startswith(("key ", "every ")) for name in on.names)
    return _USUAL_COUNTDOWN if saves else 0.0, 0.0 if is_rhythmic else _USUAL_COOLDOWN


def _trigger(given: dict[str, Any], read: Callable[[dict[str, Any]], dict[str, Any]]) -> Trigger:
    for key in given:
        if key.replace("-", "_") in PLAYABLE and key not in (*ACTIONS, *NEEDED_BY):
            raise KinectVizError(f"cannot set '{key}' by itself. Write it as set.{key}.")
    check_keys(given, ["on", "during", "countdown", "cooldown", *ACTIONS, *NEEDED_BY])
    table = {flag_name(key): value for key, value in given.items()}
    on = parse_conditions(table.get("on", []))
    if on == Conditions():
        raise KinectVizError("needs to say when it fires, as in on = 'hands up'.")
    if not table.keys() & ACTIONS:
        raise KinectVizError(f"does nothing. Give it one of: {', '.join(ACTIONS)}.")
    for key, actions in NEEDED_BY.items():
        if key in table and not table.keys() & actions:
            raise KinectVizError(f"has {key}, which has no effect without {' or '.join(actions)}.")
    countdown, cooldown = usual_timing(on, saves="photo" in table or "clip" in table)
    clip_seconds = table.get("seconds", USUAL_CLIP_SECONDS)
    return Trigger(
        on=on,
        during=_names(table, "during"),
        countdown=Number(0, 60).checked(table.get("countdown", countdown), "countdown"),
        cooldown=Number(0, MAX_SECONDS).checked(table.get("cooldown", cooldown), "cooldown"),
        scene=_line(table["scene"], "scene", "a scene's name") if "scene" in table else None,
        values=_values(table.get("set", {}), read),
        toggle=tuple(map(_switch, _names(table, "toggle"))),
        count=_count(table),
        reset=tuple(map(_counter, _names(table, "reset"))),
        sound=_line(table["sound"], "sound", "a sound file") if "sound" in table else None,
        osc=_message(table["osc"]) if "osc" in table else None,
        osc_to=_address(table["osc-to"]) if "osc-to" in table else None,
        photo=_saving(table, "photo"),
        clip=_saving(table, "clip"),
        clip_seconds=Number(0.1, 60).checked(clip_seconds, "seconds") if "clip" in table else 0.0,
    )


def _line(value: Any, key: str, label: str) -> str:
    """Returns the value of a key that holds a name or a path. `label` says which, for an error's message."""
    if not isinstance(value, str) or not value.isprintable() or not 0 < len(value) <= MAX_NAME_LENGTH:
        raise KinectVizError(f"{key} must be {label}, as one line of up to {MAX_NAME_LENGTH} characters.")
    return value


def _names(table: Mapping[str, Any], key: str) -> tuple[str, ...]:
    """Returns the names under a key that holds one name or a list of them. A missing key gives none."""
    value = table.get(key, [])
    names = value if isinstance(value, list) else [value]
    if len(names) > MAX_LIST_LENGTH:
        raise KinectVizError(f"{key} may have up to {MAX_LIST_LENGTH} names, not {len(names)}.")
    return tuple(_line(name, key, "a name") for name in names)


def _values(table: Any, read: Callable[[dict[str, Any]], dict[str, Any]]) -> dict[str, Any]:
    """Returns the checked settings in a trigger's `set` table."""
    if not isinstance(table, dict):
        raise KinectVizError("set needs a setting and its value, as in set.dim = 0.5.")
    check_keys(table, [*map(flag_name, PLAYABLE), "fade"])
    return read(table)


def _switch(name: str) -> str:
    """Returns a switch's Python name. Raises KinectVizError if no drawing or tracking switch has this name."""
    switches = [flag_name(key) for key, declared in PLAYABLE.items() if isinstance(declared.kind, Switch)]
    if flag_name(name) not in switches:
        raise KinectVizError(f"cannot toggle '{name}'. {suggestion(name, switches)}")
    return name.replace("-", "_")


def _counter(name: str) -> str:
    if not _COUNTER.fullmatch(name) or name == PEOPLE:
        raise KinectVizError(f"cannot count '{name}'. Name a counter with one word, other than '{PEOPLE}'.")
    return name


def _count(table: Mapping[str, Any]) -> dict[str, int]:
    """Returns what a trigger's `count` key adds to each counter: 1 for a bare name, or else the given number."""
    steps = table.get("count")
    if not isinstance(steps, dict):
        steps = dict.fromkeys(_names(table, "count"), 1)
    if len(steps) > MAX_LIST_LENGTH:
        raise KinectVizError(f"count may have up to {MAX_LIST_LENGTH} names, not {len(steps)}.")
    kind = Number(-MAX_COUNT, MAX_COUNT, whole=True)
    return {_counter(name): kind.checked(step, f"count.{name}") for name, step in steps.items()}


def _message(value: Any) -> OscMessage:
    """Returns the OSC message in an `osc` key, which is an address or a list of an address and its arguments."""
    address, *arguments = value if isinstance(value, list) and value else [value]
    if not isinstance(address, str) or not _OSC_ADDRESS.fullmatch(address):
        raise KinectVizError("osc must be an address such as '/go', or a list such as ['/dimmer', 3, 0.5].")
    if len(str(value)) > MAX_OSC_LENGTH:
        raise KinectVizError(f"osc may have up to {MAX_OSC_LENGTH} characters.")
    for argument in arguments:
        if isinstance(argument, float):
            _FLOAT32.checked(argument, "each number in osc")
        elif isinstance(argument, str):
            Text("a word").checked(argument, "each word in osc")
        elif not isinstance(argument, int) or argument not in _INT32:
            raise KinectVizError(f"osc cannot send {argument!r}. Give words, true, false or 32-bit numbers.")
    return address, tuple(arguments)


def _address(value: Any) -> str:
    """Returns the checked HOST:PORT in an `osc-to` key. A bare port is on this machine."""
    address = _line(str(value) if isinstance(value, int) else value, "osc-to", "[HOST:]PORT").strip()
    address = f"127.0.0.1:{address}" if address.isdecimal() else address
    split_address(address, "osc-to")
    return address


def _saving(table: Mapping[str, Any], key: str) -> Saving | None:
    """Returns the folder and the limits of a trigger's `photo` or `clip`, or None if it has no such key."""
    if key not in table:
        return None
    limits = {
        name.replace("-", "_"): kind.checked(table[name], name)
        for name, kind in _SAVING_KINDS.items()
        if name in table
    }
    folder = _line(table[key], key, "the name of a folder")
    return Saving(os.path.expanduser(folder), **limits)  # noqa: PTH111 - pathlib's may raise
