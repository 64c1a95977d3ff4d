"""Declares the settings of the viewer's window, its playback and the takes that it records."""

from collections.abc import Mapping
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import MAX_SPEED, MIN_SPEED
from kinectviz.model.markers import check_metadata
from kinectviz.settings.declared import SettingsGroup, setting
from kinectviz.settings.kinds import Number, Switch, Text, ValueType


class Metadata(ValueType):
    """The value type of a recording's metadata: a dict of strings, which a flag gives as KEY=VALUE."""

    metavar = "KEY=VALUE"
    is_repeatable = True

    def parse(self, value: Any) -> dict[str, str]:
        if not isinstance(value, Mapping):
            pairs = [str(each).partition("=") for each in (value if isinstance(value, list | tuple) else [value])]
            if wrong := [key for key, sign, _ in pairs if not sign]:
                raise ValueError(f"must be KEY=VALUE, as in participant=P07, not {wrong[0]!r}.")
            value = {key: text for key, _, text in pairs}
        table = {str(key).strip(): str(text) for key, text in value.items()}
        if "" in table:
            raise ValueError("needs a key before each =, as in participant=P07.")
        try:
            check_metadata(table)
        except KinectVizError as error:
            raise ValueError(f"is too large. {error}") from None
        return table


class ViewerOptions(SettingsGroup):
    """The settings of the window, of playback, and of the takes that are recorded."""

    fullscreen: bool = setting(False, Switch(), "fill the screen, with no panel or cursor")
    screen: int = setting(0, Number(0, 63, whole=True), "which screen to open on, from 0")
    panel: bool = setting(True, Switch(), "show the panel, timeline and status line")
    panel_window: bool = setting(False, Switch(), "put them in a window of their own, and keep the picture clean")
    vsync: bool = setting(True, Switch(), "draw in step with the display")
    speed: float = setting(1.0, Number(MIN_SPEED, MAX_SPEED), "how fast a file plays")
    idle_take: str | None = setting(None, Text("FILE", is_path=True), "a take to play while nobody is in view")
    idle_after: float = setting(5.0, Number(0, 3600, "SECONDS"), "how long nobody is in view before it plays")
    meta: dict[str, str] = setting({}, Metadata(), "metadata for the takes that are recorded; may be given again")
    take_name: str | None = setting(
        None, Text("PATTERN"), "their names, as in {participant}_{trial} (default: {date})"
    )
    compare: str | None = setting(
        None, Text("FILE", is_path=True), "a second take, to show with the one that plays"
    )
