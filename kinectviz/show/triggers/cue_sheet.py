"""Joins a show's scenes and triggers to what they watch for, so that both go by the same conditions."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from kinectviz.model.frame_set import FrameSet
from kinectviz.render.panes import Pane
from kinectviz.render.passes.prompts import Button, Prompts
from kinectviz.settings.conditions import Conditions
from kinectviz.settings.config import SHOW_TABLES
from kinectviz.show.moments import Moment
from kinectviz.show.scenes import SceneSequence
from kinectviz.show.triggers.board import TriggerBoard
from kinectviz.show.triggers.watcher import Watcher

log = logging.getLogger(__name__)

_MAX_SIGNALS = 64


class CueSheet:
    """Holds the triggers, regions and zones of a settings file, and finds which conditions are met.

    The conditions are those of the triggers and of the scenes alike.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        """`values` holds a settings file's named tables, under "scenes", "triggers", "regions" and "zones"."""
        self.board = TriggerBoard({})
        self.tables: dict[str, Any] = {}
        """The triggers, the regions and the zones, each by name, under their headings."""
        self.listened: list[Conditions] = []
        """The conditions of every scene and trigger."""
        self._signals: list[str] = []
        self._last: Moment | None = None
        self._has_jumped = False
        self.load(values)

    def load(self, values: Mapping[str, Any]) -> None:
        """Replaces the named tables with those in `values`. Nothing fires for the change itself."""
        tables = {heading: values.get(heading, {}) for heading in SHOW_TABLES if heading != "scenes"}
        listened = [each.on for heading in ("scenes", "triggers") for each in values.get(heading, {}).values()]
        if (tables, listened) == (self.tables, self.listened):
            return
        self.tables = tables
        self.listened = listened
        self.board.load(tables["triggers"])
        self._watcher = self.new_watcher()
        if self._last is not None:
            self._watcher.restart_at(self._last)

    def new_watcher(self) -> Watcher:
        """Returns a watcher of the file's conditions that has seen nothing yet."""
        return Watcher(self.listened, self.tables["regions"], self.tables["zones"])

    @property
    def needs_pictures(self) -> bool:
        """Whether the show must draw even while nobody looks, to place hands in the picture or to save it."""
        saves = any(trigger.photo or trigger.clip for trigger in self.board.table.values())
        return saves or any(each.regions for each in self.listened)

    def ask_for_fingers(self, frames: FrameSet) -> None:
        """Makes the source of this frame set read fingers, if a scene or a trigger waits for a pinch or a point."""
        if any(each.needs_fingers for each in self.listened):
            frames.demand.note_read("fingers")

    def warn_of_real_time(self, where: str) -> None:
        """Warns that triggers on keys and times of day never fire in `where`, such as "a Renderer", if there are
        any.
        """
        for name, trigger in self.board.table.items():
            if all(each.startswith(("key ", "at ")) for each in trigger.on.names) and not trigger.on.crowds:
                log.warning("[triggers.%s] never fires in %s, which has no keys and no time of day.", name, where)

    def signal(self, condition: str) -> None:
        """Notes a condition that no frame set carries, such as "key z", "beat" or "at 18:00", for the next
        moment.
        """
        if len(self._signals) < _MAX_SIGNALS and any(condition in each.names for each in self.listened):
            self._signals.append(condition)

    def restart(self) -> None:
        """Makes the next moment a fresh start, as after a seek: nothing fires for it or for what was skipped."""
        self._has_jumped = True

    def continue_from(self, watcher: Watcher) -> None:
        """Takes over what is under way in the zones, from a watcher that has seen every moment up to the
        present.
        """
        self._watcher.continue_from(watcher)

    def see(
        self, moments: Sequence[Moment], scenes: SceneSequence, panes: Sequence[Pane]
    ) -> Iterator[tuple[Moment, list[set[str]]]]:
        """Yields (moment, the conditions of each thing that happened in it) for each of these moments.

        Signals join the last moment. If there is none, as in a paused replay, the one before is given again.
        """
        for moment in moments:
            if self._has_jumped or (self._last is not None and moment.seconds < self._last.seconds):
                self._has_jumped = False
                moment = Moment(moment.seconds, moment.people, (), moment.places, moment.pointers)
                self._watcher.restart_at(moment)
                self.board.restart_at(moment)
            self._last = moment
            yield moment, self._watcher.see(moment, self._regions_in_use(scenes), panes)
        if self._signals and self._last is not None:
            signals, self._signals = self._signals, []
            yield self._last, [{signal} for signal in signals]

    def prompts(self, scenes: SceneSequence) -> Prompts:
        """Returns what is to be drawn over the picture for its audience: buttons, cursors and any countdown."""
        watcher = self._watcher
        buttons = tuple(
            Button(watcher.regions[name], watcher.progress(name)) for name in self._regions_in_use(scenes)
        )
        cursors = tuple(watcher.cursors) if buttons else ()
        return Prompts(buttons, cursors, self.board.countdown(), self.board.flash())

    def _regions_in_use(self, scenes: SceneSequence) -> Collection[str]:
        """Returns the names of the regions that a scene listens to, or a trigger that works in the current one."""
        if not self.tables["regions"]:
            return ()
        listened = [scene.on for scene in scenes.table.values()]
        listened += [trigger.on for trigger in self.board.working_in(scenes.current).values()]
        return dict.fromkeys(name for each in listened for name in each.regions)
