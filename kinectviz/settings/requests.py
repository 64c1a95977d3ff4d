"""Finds what a settings file asks for that a stranger's file may not have: code, other machines, other folders.

Values are judged as they are written, before their paths are joined to the file's folder. No name is looked up on
the network, and no file on another machine is touched, in order to judge them.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from kinectviz.model.errors import printable
from kinectviz.model.urls import is_url, origin, without_secrets
from kinectviz.settings.declared import flag_name
from kinectviz.settings.groups import GROUP_OF
from kinectviz.settings.kinds import Choice, Choices, Color, Number, Numbers, Size, Switch
from kinectviz.settings.plugins import is_harmless
from kinectviz.settings.projector import ProjectorTable
from kinectviz.settings.toml_files import shortened
from kinectviz.settings.triggers import Trigger
from kinectviz.util.addresses import is_loopback, is_network_path

TAKES_FOLDER, KIOSK_LOG = Path("recordings"), Path("kinectviz-kiosk.log")
"""The places where a show writes, relative to the current folder."""

_NAMED_TABLES = ("scenes", "sensors", "triggers", "regions", "zones")
_PLAIN_KINDS = Switch | Number | Numbers | Size | Choice | Choices | Color | ProjectorTable
_LOCAL_URL = re.compile(r"\w+://(?P<address>[^/?#@]+)/?(\?pkt_size=\d+)?")
_LONGEST_SHOWN = 300


@dataclass(frozen=True)
class Request:
    """A risky action that a settings file asks for, such as running code, using the network or writing files.

    Two requests are equal if they give the same setting the same value.
    """

    name: str
    value: str
    """The value as it is written. For a list, this is the one item that makes the request."""
    action: str = field(compare=False)
    """What it would do, in words that follow "asks to"."""
    needs_trust: bool = field(compare=False)
    """False while it writes only inside the file's folder. That depends on the folder that the program runs in."""
    top: str = field(compare=False)
    """The top-level setting that holds it, which may be `scenes`, `triggers` or `sensors`."""
    table: str = field(compare=False)
    """The heading of the scene, trigger or sensor that holds it, if any."""

    def __str__(self) -> str:
        return f"{self.action} ({self.table}{flag_name(self.name)})"


_Finding = tuple[str, str, bool]
"""A request's value, its action, and whether it needs trust."""
_Judge = Callable[[Any, Path], Iterator[_Finding]]


def requests_of(written: Mapping[str, Any], folder: Path) -> tuple[Request, ...]:
    """Returns a `Request` for each risky action that a settings file asks for, including in its named tables.

    Those that would run code come first.
    """
    tables = [("", "", {name: value for name, value in written.items() if name not in _NAMED_TABLES})]
    for name, scene in written.get("scenes", {}).items():
        tables.append(("scenes", f"[scenes.{name}] ", dict(scene.values)))
    for name, trigger in written.get("triggers", {}).items():
        tables.append(("triggers", f"[triggers.{name}] ", dict(trigger.values)))
    for name, sensor in written.get("sensors", {}).items():
        tables.append(("sensors", f"[sensors.{name}] ", {"source": sensor.source, **sensor.options}))
    requests = [
        Request(name, *finding, top or name, table)
        for top, table, values in tables
        for name, value in values.items()
        if not (top == "sensors" and name == "key")  # a client's key lets nobody in
        for finding in judge_of(name)(value, folder)
    ]
    requests += [
        Request(key, *finding, "triggers", f"[triggers.{name}] ")
        for name, trigger in written.get("triggers", {}).items()
        for key, finding in _risky_actions(trigger, folder)
    ]
    return tuple(sorted(requests, key=lambda each: each.name not in _CODE))


def judge_of(name: str) -> _Judge:
    """Returns the function that finds the risky actions, such as network access, in a value of the named setting.

    A setting that holds text and is not in `JUDGES` always needs the user's trust, unless its plug-in lists it as
    harmless.
    """
    if name in JUDGES:
        return JUDGES[name]
    if is_harmless(name):
        return _files_read
    return _nothing if isinstance(GROUP_OF[name].declarations()[name].kind, _PLAIN_KINDS) else _always("use {}")


def texts_in(value: Any) -> Iterator[str]:
    """Yields each text in a setting's value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | tuple | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(each)


def _nothing(value: Any, folder: Path) -> Iterator[_Finding]:
    """Yields nothing. It is the trust check of a setting that is harmless whatever its value."""
    yield from ()


def _always(action: str) -> _Judge:
    """Returns a trust check for a setting whose every value the user must trust.

    The check yields (value, what it would do, True). The second item is `action`, with the value in place of {}.
    """

    def judge(value: Any, folder: Path) -> Iterator[_Finding]:
        yield str(value), action.format(_quoted(str(value))), True

    return judge


def _files_read(value: Any, folder: Path) -> Iterator[_Finding]:
    """Yields (path, what it would do, True) for each network path in a setting's value.

    True means that the user must trust it.
    """
    for text in filter(is_network_path, texts_in(value)):
        yield text, f"open {_quoted(text)} on another machine", True


def _source(source: str, folder: Path) -> Iterator[_Finding]:
    """Yields (source, what it would do, True) if opening the source could reach the network.

    True means that the user must trust it. Even a local address can count: a video server on this machine can
    redirect FFmpeg to any other, and a udp:// source receives from every machine.
    """
    if is_url(source):
        if not _stays_here(source, "zenoh"):
            yield source, f"take frames from {_destination(source)}", True
    elif any(is_network_path(each) for each in (source, source.partition(":")[2])):  # or MAKE:FILE
        yield source, f"open {_quoted(source)} on another machine", True


def _routes(routes: tuple[str, ...], folder: Path) -> Iterator[_Finding]:
    """Yields (destination, what it would do, True) for each --send value by which video could leave this machine.

    True means that the user must trust it. A media server on this machine counts too, as it passes the video on to
    whoever asks.
    """
    for route in routes:
        if route.startswith("ndi:"):
            yield route, f"offer the picture to the whole network as {_quoted(route)}", True
        elif not (route.startswith(("spout:", "syphon:", "demo:")) or _stays_here(route, "udp")):
            yield route, f"send the picture to {_destination(route)}", True


def _osc_out(address: str, folder: Path) -> Iterator[_Finding]:
    """Yields (address, what it would do, True) if OSC would go to another machine, which the user must trust."""
    if not _is_local(address):
        yield address, f"send people's movements to {_quoted(address)}", True


def _osc_in(address: str, folder: Path) -> Iterator[_Finding]:
    """Yields (address, what it would do, True) if other machines could reach this OSC input.

    True means that the user must trust it.
    """
    if not _is_local(address):
        yield address, f"take commands from any machine that reaches {_quoted(address)}", True


def _risky_actions(trigger: Trigger, folder: Path) -> Iterator[tuple[str, _Finding]]:
    """Yields (key, (value, what it would do, whether the user must trust it)) for each of a trigger's actions that
    reaches another machine or writes files.
    """
    for finding in _files_read(trigger.sound, folder):
        yield "sound", finding
    if trigger.osc_to is not None and not _is_local(trigger.osc_to):
        yield "osc_to", (trigger.osc_to, f"send OSC messages to {_quoted(trigger.osc_to)}", True)
    for key, saving in (("photo", trigger.photo), ("clip", trigger.clip)):
        if saving is None:
            continue
        if is_network_path(saving.folder):
            yield key, (saving.folder, f"save {key}s in {_quoted(saving.folder)} on another machine", True)
        else:
            place = _real(folder / saving.folder)
            is_outside = not place.is_relative_to(_real(folder))
            yield key, (saving.folder, f"save {key}s in {_quoted(str(place))}", is_outside)


def _writes(path: Path, action: str) -> _Judge:
    """Returns the trust check for an on/off setting that makes the program write to `path`.

    If the setting is on, the check yields ("true", what it would do, whether the user must trust it). Trust is
    needed if `path` lies outside the settings file's folder.
    """

    def judge(is_on: bool, folder: Path) -> Iterator[_Finding]:
        if is_on:
            yield "true", f"{action} {_quoted(str(_real(path)))}", not _real(path).is_relative_to(_real(folder))

    return judge


def _take_name(pattern: str, folder: Path) -> Iterator[_Finding]:
    """Yields (pattern, what it would do, whether the user must trust it) for a pattern that names new recordings'
    files.

    Trust is needed if the pattern can lead out of the recordings folder. A {placeholder} is assumed to match any
    name in its folder, including that of a symbolic link.
    """
    windows = PureWindowsPath(pattern)  # which splits at both kinds of slash
    leaves = bool(windows.anchor) or any(re.fullmatch(r"\.\.[. ]*", part) for part in windows.parts)
    homes = _real(Path()) / TAKES_FOLDER, _real(folder)
    places = {_real(TAKES_FOLDER)}

    def is_outside(place: Path) -> bool:
        return not any(map(place.is_relative_to, homes))

    for part in Path(pattern).parts[:-1]:
        if leaves or any(map(is_outside, places)):
            break
        places = {_real(place / name) for place in places for name in _names_in(place, part)}
    leaves = leaves or any(map(is_outside, places))
    where = f", which leads out of the folder {TAKES_FOLDER}" if leaves else ""
    yield pattern, f"write takes as {_quoted(pattern)}{where}", leaves


def _names_in(folder: Path, part: str) -> list[str]:
    """Returns the existing names in `folder` that one component of a path pattern could match.

    A component with a {placeholder} matches them all. The caller looks for symbolic links, so only existing names
    matter.
    """
    if "{" not in part:
        return [part] if os.path.lexists(folder / part) else []
    return next((folders + files for _, folders, files in os.walk(folder)), [])


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links


def _is_local(address: str) -> bool:
    """Returns whether [HOST:]PORT is on this machine."""
    host, _, port = address.rpartition(":")
    return port.isdecimal() and (host == "" or is_loopback(host))


def _stays_here(url: str, scheme: str) -> bool:
    """Returns whether a URL has this scheme, names this machine, and has no options that could lead elsewhere."""
    found = _LOCAL_URL.fullmatch(url)
    return found is not None and url.lower().startswith(f"{scheme}://") and _is_local(found["address"])


def _destination(url: str) -> str:
    """Returns a URL's scheme and host, quoted for a message and without any password.

    If the host cannot be told from the password, it returns a phrase that says so.
    """
    if re.search(r"[/?#\\]", url.partition("://")[2].rpartition("@")[0]):
        return "a URL whose host cannot be told from its password; read it in the file"
    return _quoted(origin(url))


def _quoted(text: str) -> str:
    """Returns untrusted text for a message: quoted, shortened, without secrets, and with control characters
    escaped.
    """
    visible = printable(without_secrets(text))
    return f"'{shortened(visible, _LONGEST_SHOWN)}'"


_CODE = {
    "driver_library": _always("run the code in the library {}"),
    "script": _always("run the Python in {}"),
    "pose_model": _always("run the model {}"),  # a network is a program, and its runtime is no sandbox
}
JUDGES: dict[str, _Judge] = {
    **_CODE,
    "source": _source,
    "send": _routes,
    "osc": _osc_out,
    "osc_in": _osc_in,
    "key": _always("let whoever holds the key {} watch what is served"),
    "record": _writes(TAKES_FOLDER, "record the camera into"),
    "kiosk": _writes(KIOSK_LOG, "run as a kiosk, and keep a log in"),
    "take_name": _take_name,
    "gestures": _files_read,
    "empty_room": _files_read,
    **dict.fromkeys(("audio", "character", "compare", "effect", "floor_from", "idle_take", "param"), _files_read),
    # Knobs and rules reach only numbers, choices, scenes and the commands that are open to any message.
    **dict.fromkeys(("animate", "follow", "midi", "midi_in", "scene"), _nothing),
    **dict.fromkeys(("bones", "floor", "keyframes", "meta"), _nothing),
}
"""The judge of each setting that can hold text, or that does something outside the program."""
