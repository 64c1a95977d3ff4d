"""Decides when each trigger acts, from its conditions, its countdown and its cooldown, and keeps the counters."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from kinectviz.render.passes.prompts import Countdown
from kinectviz.settings.triggers import MAX_COUNT, Trigger
from kinectviz.show.head_count import HeadCount
from kinectviz.show.moments import Moment

_FLASH_SECONDS = 0.4
_ROUNDING_SECONDS = 1e-4


@dataclass
class _Run:
    """One firing of a trigger, from the start of its countdown."""

    trigger: Trigger
    acts_at: float
    has_acted: bool = False

    @property
    def ends_at(self) -> float:
        """The time at which the actions are over, which for a clip is its end."""
        return self.acts_at + self.trigger.clip_seconds


class TriggerBoard:
    """Holds a show's triggers and counters, and says which triggers are due to act at each moment.

    It reads no clock and carries out no action, so the same moments always make the same triggers due.
    """

    def __init__(self, table: Mapping[str, Trigger]) -> None:
        self.table: dict[str, Trigger] = {}
        self.counters: dict[str, int] = {}
        """The value of each counter that a trigger names."""
        self.may_fire: Callable[[str, Trigger], bool] = lambda name, trigger: True
        """Returns whether the named trigger may begin. A show refuses one whose folder is full."""
        self._runs: dict[str, _Run] = {}
        self._people = HeadCount(0)
        self._seconds = 0.0
        self.load(table)

    def load(self, table: Mapping[str, Trigger]) -> None:
        """Replaces the triggers. The counters keep their values, and an unchanged trigger keeps its timing."""
        self.table = dict(table)
        self._runs = {name: run for name, run in self._runs.items() if run.trigger == table.get(name)}
        names = [name for trigger in table.values() for name in (*trigger.count, *trigger.reset)]
        self.counters = dict.fromkeys(names, 0) | self.counters

    def add(self, counter: str, step: int) -> None:
        """Adds `step` to a counter, which stops at a billion either way."""
        self.counters[counter] = min(max(self.counters.get(counter, 0) + step, -MAX_COUNT), MAX_COUNT)

    def reset(self, counter: str) -> None:
        """Sets a counter to zero."""
        self.counters[counter] = 0

    def working_in(self, scene: str | None) -> dict[str, Trigger]:
        """Returns the triggers that work while this scene is on, by name."""
        return {name: each for name, each in self.table.items() if not each.during or scene in each.during}

    def waits_for(self, condition: str, scene: str | None) -> bool:
        """Returns whether any trigger that works in this scene has this condition, such as "key z"."""
        return any(condition in trigger.on.names for trigger in self.working_in(scene).values())

    def restart_at(self, moment: Moment) -> None:
        """Ends every countdown and cooldown, and takes this moment's number of people as nothing new."""
        self._runs = {}
        self._people = HeadCount(moment.people)

    def continue_from(self, other: "TriggerBoard") -> None:
        """Takes over the countdowns and cooldowns of a board that has seen every moment up to the present."""
        self._runs |= {name: run for name, run in other._runs.items() if run.trigger == self.table.get(name)}
        if other._people.latest == self._people.latest:
            self._people = other._people

    def advance(self, moment: Moment, met: Sequence[Collection[str]], scene: str | None) -> Iterator[str]:
        """Fires the triggers that a moment calls for, and yields the name of each that is to act now.

        `met` has the conditions of each thing that happened. A trigger without a cooldown fires for every one.
        """
        self._seconds = now = moment.seconds
        before = self._people.settled
        self._people.see(moment.people, now)
        working = self.working_in(scene)
        for name, trigger in self.table.items():
            if self._is_due(name):
                yield name
            firings = sum(not trigger.on.names.isdisjoint(conditions) for conditions in met)
            firings += self._people.settled in trigger.on.crowds and before not in trigger.on.crowds
            for _ in range(firings if name in working else 0):
                run = self._runs.get(name)
                is_over = run is None or (
                    run.has_acted and now + _ROUNDING_SECONDS >= run.ends_at + trigger.cooldown
                )
                if is_over and self.may_fire(name, trigger):
                    self._runs[name] = _Run(trigger, now + trigger.countdown)
                    if self._is_due(name):
                        yield name

    def countdown(self) -> Countdown | None:
        """Returns the countdown that ends soonest, or else the progress of a clip, or None if there is neither."""
        now = self._seconds
        if waiting := [run.acts_at - now for run in self._runs.values() if not run.has_acted]:
            number = math.ceil(min(waiting) - _ROUNDING_SECONDS)
            return Countdown(number, min(number - min(waiting), 1.0))
        for run in self._runs.values():
            if run.acts_at <= now < run.ends_at:
                return Countdown(None, (now - run.acts_at) / run.trigger.clip_seconds)
        return None

    def flash(self) -> float:
        """Returns the strength, from 0 to 1, of the flash that follows a photo."""
        ages = [self._seconds - run.acts_at for run in self._runs.values() if run.has_acted and run.trigger.photo]
        return min(max(1 - min(ages, default=math.inf) / _FLASH_SECONDS, 0.0), 1.0)

    def _is_due(self, name: str) -> bool:
        """Returns whether a trigger's countdown has just ended, and notes that it has acted."""
        run = self._runs.get(name)
        if run is None or run.has_acted or self._seconds + _ROUNDING_SECONDS < run.acts_at:
            return False
        run.has_acted = True
        return True
