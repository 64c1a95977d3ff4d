"""Declares the settings for a show's connections and for running it unattended."""

import re
from collections.abc import Mapping
from typing import Any

from kinectviz.model.urls import without_secrets
from kinectviz.settings.declared import setting
from kinectviz.settings.kinds import Number, Size, Switch, Text, ValueType
from kinectviz.settings.plugins import ExtensibleGroup, OutputPlugin, output_for, route_forms

MAX_ROUTES = 8

_CONTROL = re.compile(r"(cc|note|program) (12[0-7]|1[01]\d|[1-9]?\d)( channel (1[0-6]|[1-9]))?")


class Routes(ValueType):
    """The value type of `--send`: the destinations of the rendered video, such as `ndi:NAME` or a URL."""

    metavar = "spout:NAME|syphon:NAME|ndi:NAME|URL"
    is_repeatable = True

    def parse(self, value: Any) -> tuple[str, ...]:
        given = value if isinstance(value, list | tuple) else str(value).split(";")
        routes = tuple(dict.fromkeys(Text(self.metavar).parse(each).strip() for each in given))
        for route in routes:
            if output_for(route) is None:
                raise ValueError(f"must be {route_forms()}, not {without_secrets(route)!r}.")
        if len(routes) > MAX_ROUTES:
            raise ValueError(f"may name up to {MAX_ROUTES} routes, not {len(routes)}.")
        return routes


class Port(Text):
    """The type of an address to listen on, as [HOST:]PORT. A settings file may give a bare port as a number."""

    def parse(self, value: Any) -> str:
        return super().parse(str(value) if isinstance(value, int) else value).strip()


class MidiMap(ValueType):
    """The value type of the `midi` setting, a table that maps a MIDI control such as "cc 21" to what it operates.

    Each target is written as an OSC address without the leading /kinectviz/.
    """

    metavar = "CONTROL=TARGET;..."

    def parse(self, value: Any) -> dict[str, str]:
        if not isinstance(value, Mapping):
            value = dict(each.partition("=")[::2] for each in str(value).split(";") if each)
        table = {}
        for given, target in value.items():
            control = " ".join(str(given).lower().split())
            if not _CONTROL.fullmatch(control):
                raise ValueError(
                    f"has no control {given!r}. Name one as 'cc 21', 'note 60 channel 2' or 'program 0'."
                )
            table[control] = Text(f"what '{control}' works").parse(target).strip().removeprefix("/kinectviz/")
        return table


class ShowOptions(ExtensibleGroup):
    """The settings for the picture going out, for OSC and MIDI coming in, and for the kiosk."""

    plugin_kinds = (OutputPlugin,)

    window: bool = setting(True, Switch(), "open a window")
    kiosk: bool = setting(
        False, Switch(), "run unattended: ignore keys but Ctrl+Shift+Q, and restart after a fault"
    )
    record: bool = setting(False, Switch(), "begin a take at the start")
    send: tuple[str, ...] = setting((), Routes(), "send the picture there; may be given again")
    send_size: tuple[int, int] | None = setting(None, Size(16), "the size of the picture sent (default: --size)")
    send_fps: int = setting(30, Number(1, 120, whole=True), "pictures sent a second")
    mute: bool = setting(False, Switch(), "do not play the --audio file aloud with a take")
    osc_in: str | None = setting(None, Port("[HOST:]PORT"), "take OSC messages there; a bare port is loopback")
    midi_in: str | None = setting(None, Text("NAME|all"), "take MIDI from the inputs with this in their names")
    midi: dict[str, str] = setting({}, MidiMap(), "what each knob and note works, as in 'cc 21=dim'")
