"""Reads the `[scenes.NAME]` tables of a settings file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.settings.conditions import Conditions, parse_conditions
from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.declared import flag_name
from kinectviz.settings.kinds import Number
from kinectviz.settings.named_tables import check_keys, parse_named_tables

BACK = "back"


@dataclass(frozen=True)
class Scene:
    """One scene of a settings file: the settings that it overrides, what triggers it, and when it ends."""

    values: Mapping[str, Any]
    """The settings that the scene overrides."""
    on: Conditions
    """The conditions that begin the scene."""
    hold: float | None = None
    """The seconds after which the scene gives way."""
    then: str | None = None
    """The scene that it gives way to. None stands for the next in the file."""


def parse_scenes(tables: Any, read: Callable[[dict[str, Any]], dict[str, Any]]) -> dict[str, Scene]:
    """Returns the checked scenes by name, in the file's order. `read` checks one table of settings."""
    scenes = parse_named_tables(tables, "scene", lambda table: _scene(table, [*tables, BACK], read))
    if BACK in scenes:
        raise KinectVizError(f"[scenes.{BACK}] needs a name other than '{BACK}', which `then` uses.")
    return scenes


def _scene(table: dict[str, Any], names: list[str], read: Callable[[dict[str, Any]], dict[str, Any]]) -> Scene:
    """Parses one `[scenes.NAME]` table, and returns the scene. `read` checks the settings in the table.

    `names` are the allowed values of its `then` key, which says what scene comes next.
    """
    check_keys(table, ["on", "hold", "then", *map(flag_name, PLAYABLE), "follow", "fade"])
    on = parse_conditions(table.pop("on", []))
    hold, then = table.pop("hold", None), table.pop("then", None)
    hold = None if hold is None else Number(0.1, MAX_SECONDS).checked(hold, "hold")
    if then is not None and hold is None:
        raise KinectVizError("says what comes then, but not when. Add the seconds, as in hold = 20.")
    if then is not None and then not in names:
        raise KinectVizError(f"cannot be followed by {then!r}. {suggestion(str(then), names)}")
    return Scene(read(table), on, hold, then)
