"""Decides which scene is on, from the triggers and timers that a settings file gives its scenes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.players import Event
from kinectviz.settings.scenes import BACK, Scene

_ARRIVAL_SECONDS = 0.2
"""How long a larger number of people must last before it counts."""
_DEPARTURE_SECONDS = 1.0
"""How long a smaller number of people must last before it counts."""


@dataclass(frozen=True, slots=True)
class Moment:
    """The time, people count and events of one frame set, which is all that is needed to trigger scenes."""

    seconds: float
    """The time since the source's first set."""
    people: int
    events: Sequence[Event] = ()


class SceneSequence:
    """Decides which scene is on, from the time, people count and events of each frame set.

    It reads no clock, so the same input always gives the same scenes.
    """

    def __init__(self, table: Mapping[str, Scene], first: str | None = None) -> None:
        """Begins with the scene `first`, or else with the first in the table."""
        self.table = dict(table)
        self.current = first if first in self.table else next(iter(self.table), None)
        self.previous: str | None = None
        self.changed_at: float | None = None
        """The time at which a trigger or a timer last led to another scene."""
        self._held_since: float | None = None
        self._settled_people: int | None = None
        self._people = 0
        self._people_since = 0.0

    def values_of(self, name: str | None) -> Mapping[str, Any]:
        """Returns the settings that a scene gives, which are none if there is no such scene."""
        return self.table[name].values if name in self.table else {}

    def next_name(self) -> str:
        """Returns the scene after the current one in the file. The first follows the last."""
        if not self.table:
            raise KinectVizError("There are no scenes. Add tables such as [scenes.calm] to the settings file.")
        return self._in_turn()[0]

    def check(self, name: str) -> None:
        """Raises KinectVizError if there is no scene of this name."""
        if name not in self.table:
            raise KinectVizError(f"There is no scene '{name}'. {suggestion(name, self.table)}")

    def enter(self, name: str | None) -> None:
        """Makes a scene the current one, and restarts the timer that ends it after its `hold` seconds."""
        self._held_since = None
        if name != self.current:
            self.previous = self.current
            self.current = name

    def on(self, *triggers: str) -> str | None:
        """Returns the name of the scene that any of these key presses or gestures would start, or None.

        Scenes that share a trigger take turns.
        """
        return next((name for name in self._in_turn() if set(triggers) & set(self.table[name].triggers)), None)

    def advance(self, moment: Moment) -> bool:
        """Enters the scene that a frame set's time, people count or events trigger, and returns whether there was
        one.

        The current scene can be triggered too, which restarts its timer.
        """
        if (name := self._called_for(moment)) is None:
            return False
        if name != self.current:
            self.changed_at = moment.seconds
        self.enter(name)
        return True

    def _called_for(self, moment: Moment) -> str | None:
        """Returns the scene to enter now. A gesture wins over the number of people, which wins over the timer."""
        if self.current is None:
            return None
        if self._held_since is None or moment.seconds < self._held_since:
            self._held_since = moment.seconds
        by_people = self._called_for_by_people(moment)
        for event in moment.events:
            if name := self.on(event.kind, f"{event.kind} {event.direction or event.hand}"):
                return name
        scene = self.table[self.current]
        if by_people or scene.hold is None or moment.seconds - self._held_since < scene.hold:
            return by_people
        if scene.then == BACK:
            earlier = [name for name in (self.previous, self.current) if name in self.table]
            fitting = self._fitting(self._settled_people)
            return next((name for name in earlier if name in fitting), (fitting or earlier)[0])
        return scene.then or self.next_name()

    def _called_for_by_people(self, moment: Moment) -> str | None:
        """Returns the scene that a change in the number of people triggers, or None.

        The new number must first stay the same for a while.
        """
        people, before = moment.people, self._settled_people
        if people != self._people or moment.seconds < self._people_since:
            self._people = people
            self._people_since = moment.seconds
        needed = _ARRIVAL_SECONDS if before is None or people > before else _DEPARTURE_SECONDS
        if people == before or moment.seconds - self._people_since < needed:
            return None
        self._settled_people = people
        fitting = self._fitting(people)
        is_news = fitting and fitting != self._fitting(before) and self.current not in fitting
        # At the start, a scene that does not go by people is left to play.
        may_yield = before is not None or (self.current is not None and self.table[self.current].crowds)
        return fitting[0] if is_news and may_yield else None

    def _fitting(self, people: int | None) -> list[str]:
        """Returns the scenes that this number of people triggers."""
        return [name for name, scene in self.table.items() if people in scene.crowds]

    def _in_turn(self) -> list[str]:
        """Returns all the scenes' names, beginning after the current one."""
        names = list(self.table)
        after = names.index(self.current) + 1 if self.current in names else 0
        return names[after:] + names[:after]
