"""Reads the `[scenes.NAME]` tables of a settings file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.model.players import EventKind
from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.declared import flag_name
from kinectviz.settings.kinds import Number

MAX_SCENES = 256
BACK = "back"

_PEOPLE = re.compile(r"people (\d{1,2})(?:(\+)|-(\d{1,2}))?")
_TRIGGER = re.compile(
    rf"key (ctrl\+)?\w+|key \S|{'|'.join(EventKind)}|(grab|release) (left|right)|swipe (left|right|up|down)"
)
_MOST_PEOPLE = 100


@dataclass(frozen=True)
class Scene:
    """One scene of a settings file: the settings that it overrides, what triggers it, and when it ends."""

    values: Mapping[str, Any]
    """The settings that the scene overrides."""
    triggers: tuple[str, ...] = ()
    """The keys and gestures that begin the scene."""
    crowds: frozenset[int] = frozenset()
    """The numbers of people that begin the scene."""
    hold: float | None = None
    """The seconds after which the scene gives way."""
    then: str | None = None
    """The scene that it gives way to. None stands for the next in the file."""

    @property
    def goes_by_people(self) -> bool:
        """Whether a gesture or a number of people triggers the scene."""
        return bool(self.crowds) or any(not trigger.startswith("key ") for trigger in self.triggers)


def parse_scenes(tables: Any, read: Callable[[dict[str, Any]], dict[str, Any]]) -> dict[str, Scene]:
    """Returns the checked scenes by name, in the file's order. `read` checks one table of settings."""
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise KinectVizError("each scene needs a table of its own, as in [scenes.calm].")
    if len(tables) > MAX_SCENES:
        raise KinectVizError(f"a file may have up to {MAX_SCENES} scenes, not {len(tables)}.")
    scenes = {}
    for name, table in tables.items():
        try:
            if not re.fullmatch(r"[\w-]+( [\w-]+)*", name) or name == BACK:
                raise KinectVizError(f"needs a name of letters, digits, spaces, _ and -, other than '{BACK}'.")
            scenes[name] = _scene(dict(table), [*tables, BACK], read)
        except KinectVizError as error:
            raise KinectVizError(f"[scenes.{name}] {error}") from None
    return scenes


def _scene(table: dict[str, Any], names: list[str], read: Callable[[dict[str, Any]], dict[str, Any]]) -> Scene:
    """Parses one `[scenes.NAME]` table, and returns the scene. `read` checks the settings in the table.

    `names` are the allowed values of its `then` key, which says what scene comes next.
    """
    on, hold, then = table.pop("on", []), table.pop("hold", None), table.pop("then", None)
    triggers: list[str] = []
    crowds: set[int] = set()
    for given in on if isinstance(on, list) else [on]:
        trigger = " ".join(str(given).lower().split())
        if counts := _PEOPLE.fullmatch(trigger):
            crowds.update(range(int(counts[1]), _MOST_PEOPLE if counts[2] else int(counts[3] or counts[1]) + 1))
        elif _TRIGGER.fullmatch(trigger):
            triggers.append(trigger)
        else:
            raise KinectVizError(
                f"cannot begin on {given!r}. Give a gesture ({', '.join(EventKind)}), "
                "or one such as 'swipe left', 'key f2', 'people 0' or 'people 2+'."
            )
    hold = None if hold is None else Number(0.1, MAX_SECONDS).checked(hold, "hold")
    if then is not None and hold is None:
        raise KinectVizError("says what comes then, but not when. Add the seconds, as in hold = 20.")
    if then is not None and then not in names:
        raise KinectVizError(f"cannot be followed by {then!r}. {suggestion(str(then), names)}")
    allowed = [*PLAYABLE, "follow", "fade"]
    for key in table:
        if key.replace("-", "_") not in allowed:
            known = ["on", "hold", "then", *map(flag_name, allowed)]
            raise KinectVizError(f"cannot set '{key}'. {suggestion(key, known)}")
    return Scene(read(table), tuple(triggers), frozenset(crowds), hold, then)
