"""Decides which scene is on, from the triggers and timers that a settings file gives its scenes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.settings.scenes import BACK, Scene
from kinectviz.show.head_count import HeadCount
from kinectviz.show.moments import Moment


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
        self.held_since: float | None = None
        """The time from which the current scene's `hold` counts, once it has seen a frame set."""
        self._people = HeadCount()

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
        self.held_since = None
        if name != self.current:
            self.previous = self.current
            self.current = name

    def on(self, *conditions: str) -> str | None:
        """Returns the name of the scene that any of these conditions would start, or None.

        Scenes that share a condition take turns.
        """
        return next((name for name in self._in_turn() if self.table[name].on.names.intersection(conditions)), None)

    def advance(self, moment: Moment, met: Sequence[Collection[str]]) -> bool:
        """Enters the scene that a frame set's time, people count or events trigger, and returns whether there was
        one.

        `met` has the conditions of each thing that happened. The current scene can be triggered too, which restarts
        its timer.
        """
        if (name := self._called_for(moment, met)) is None:
            return False
        if name != self.current:
            self.changed_at = moment.seconds
        self.enter(name)
        return True

    def _called_for(self, moment: Moment, met: Sequence[Collection[str]]) -> str | None:
        """Returns the scene to enter now. A gesture wins over the number of people, which wins over the timer."""
        if self.current is None:
            return None
        if self.held_since is None or moment.seconds < self.held_since:
            self.held_since = moment.seconds
        by_people = self._called_for_by_people(moment)
        for conditions in met:
            # A key's scene is chosen as the key is pressed, so that its fade also runs in a paused replay.
            if name := self.on(*(each for each in conditions if not each.startswith("key "))):
                return name
        scene = self.table[self.current]
        if by_people or scene.hold is None or moment.seconds - self.held_since < scene.hold:
            return by_people
        if scene.then == BACK:
            earlier = [name for name in (self.previous, self.current) if name in self.table]
            fitting = self._fitting(self._people.settled)
            return next((name for name in earlier if name in fitting), (fitting or earlier)[0])
        return scene.then or self.next_name()

    def _called_for_by_people(self, moment: Moment) -> str | None:
        """Returns the scene that a change in the number of people triggers, or None.

        The new number must first stay the same for a while.
        """
        before = self._people.settled
        if not self._people.see(moment.people, moment.seconds):
            return None
        fitting = self._fitting(moment.people)
        is_news = fitting and fitting != self._fitting(before) and self.current not in fitting
        # At the start, a scene that does not go by people is left to play.
        may_yield = before is not None or (self.current is not None and self.table[self.current].on.crowds)
        return fitting[0] if is_news and may_yield else None

    def _fitting(self, people: int | None) -> list[str]:
        """Returns the scenes that this number of people triggers."""
        return [name for name, scene in self.table.items() if people in scene.on.crowds]

    def _in_turn(self) -> list[str]:
        """Returns all the scenes' names, beginning after the current one."""
        names = list(self.table)
        after = names.index(self.current) + 1 if self.current in names else 0
        return names[after:] + names[:after]
