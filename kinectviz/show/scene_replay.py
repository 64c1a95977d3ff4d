"""Plays a take's scenes without drawing, to find the scene at a playhead and to lay the scenes out in time."""

import math
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.conditions import BEAT, Conditions
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.stack import SettingsStack, Values, resolved
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.settings.triggers import Trigger
from kinectviz.show.fades import values_in_fade
from kinectviz.show.moments import Moment
from kinectviz.show.scene_mixer import SceneMixer
from kinectviz.show.scenes import SceneSequence
from kinectviz.show.take_moments import TakeMoments
from kinectviz.show.trigger_changes import TriggerChanges, setting_commands
from kinectviz.show.triggers.actions import commands_of
from kinectviz.show.triggers.board import TriggerBoard

_EARLY_SECONDS = 0.001
"""How far before a condition's time the replay stops, so that rounding cannot carry it past the right frame set."""
_MOST_FADES = 16
"""How many fades are followed back where each began during the one before."""


@dataclass(frozen=True)
class SceneStart:
    """The beginning of one scene in a take, and what caused it. People and triggers leave both causes None."""

    name: str
    seconds: float
    """The time since the source's first set."""
    after: float | None = None
    """The seconds of the scene's own `after` condition, if that began it."""
    held_since: float | None = None
    """The time from which the previous scene's `hold` counted, if the end of that began this scene."""


@dataclass(frozen=True)
class _LeftScene:
    """A scene as it was when it ended, with the settings `beneath` it and the `edits` that triggers made to it."""

    name: str | None
    beneath: Values
    edits: Values
    last_seconds: float
    """The time of its last frame set."""
    ended_at: float
    """The time of the next scene's first frame set."""


def tracking_values(mixer: SceneMixer) -> dict[str, Any]:
    """Returns the tracking settings that were chosen for a whole show, by name. They decide who is found."""
    values = mixer.trigger_changes.beneath_scene()
    return {name: values[name] for name in TrackingOptions.declarations() if name in values}


def triggers_of_the_picture(mixer: SceneMixer) -> dict[str, Trigger]:
    """Returns, by name, those of a mixer's triggers that change a scene, a setting or a counter."""
    return {
        name: each
        for name, each in mixer.cue_sheet.board.table.items()
        if each.scene or each.values or each.toggle or each.count or each.reset
    }


class SceneReplay:
    """Plays the scenes, and the triggers that change scenes, settings or counters, from a take's first set on.

    Where they go by time alone, it visits only the frame sets at which something can happen.
    """

    def __init__(self, mixer: SceneMixer, take: TakeMoments) -> None:
        self.scenes = SceneSequence(mixer.scenes.table, mixer.stack.cues.scene)
        self.board = TriggerBoard(triggers_of_the_picture(mixer))
        self._stack = SettingsStack(mixer.trigger_changes.beneath_scene())
        """A copy of the show's settings, for the triggers to change."""
        self._changes = TriggerChanges(self._stack)
        self._commands: dict[str, Callable[..., object]] = {
            **setting_commands(self._stack),
            "scene": self._choose,
            "next-scene": lambda: self._choose(self.scenes.next_name()),
            "count": self.board.add,
            "reset-count": self.board.reset,
        }
        self._stack_scene: int | None = None
        """The value of `_entries` when `_stack` last entered a scene."""
        self._entries = 0
        """How many times a scene has been entered, each of which ends the edits to the one before."""
        self._left: deque[_LeftScene] = deque(maxlen=_MOST_FADES)
        """The last few scenes that have ended, in the order of time."""
        self._seconds = 0.0
        """The time of the frame set that was last played."""
        self.starts = [] if self.scenes.current is None else [SceneStart(self.scenes.current, 0.0)]
        """The beginning of each scene so far, in the order of time."""
        self.played = 0
        """How many frame sets have been played or passed over."""
        self._mixer = mixer
        self._take = take
        self._watcher = mixer.cue_sheet.new_watcher()
        listened = [scene.on for scene in self.scenes.table.values()]
        listened += [trigger.on for trigger in self.board.table.values()]
        conditions = Conditions(frozenset(name for each in listened for name in each.names))
        self._goes_by_people = any(each.goes_by_people for each in listened)
        self._sound = mixer.sound_file if BEAT in conditions.names else None
        counts_down = any(each.countdown for each in self.board.table.values())
        self._may_skip = not (self._goes_by_people or self._sound or counts_down)
        self._regions = conditions.regions
        self._delays = [float(each) for each in conditions.after_word("after")]
        self._periods = [float(each) for each in conditions.after_word("every")]

    def play_until(self, count: int, most_seconds: float) -> bool:
        """Plays on until `count` frame sets are done, and returns whether it got there within `most_seconds`."""
        deadline = time.perf_counter() + most_seconds
        while self.played < count:
            take, place = self._take, self.played
            moment = take.moment_at(place) if self._goes_by_people else Moment(take.seconds_at(place))
            if moment is None or time.perf_counter() > deadline:
                return False
            earlier, self._seconds = self._seconds, moment.seconds
            self._play(moment, self._watcher.see(moment, self._regions, self._mixer.compositor.panes))
            offset = self._mixer.stack.cues.audio_offset
            if self._sound is not None and self._sound.has_beat_between(earlier - offset, moment.seconds - offset):
                self._play(moment, [{BEAT}])
            self.played += 1
            if self._may_skip and self.played < count:
                due = min(self._next_due(moment.seconds), take.seconds_at(count - 1))
                self.played = max(self.played, take.count_until(due - _EARLY_SECONDS))
        return True

    def apply(self, seconds: float) -> None:
        """Gives the mixer the scene, the counters and the settings that the replay has reached at `seconds`."""
        mixer = self._mixer
        mixer.jump_to(self.scenes, seconds, self._start_of_last_fade())
        mixer.cue_sheet.board.counters.update(self.board.counters)
        self._follow_scene()
        with suppress(KinectVizError):  # a trigger whose settings cannot be drawn is reported when it is played
            mixer.trigger_changes.replace_with(self._changes, self.scenes.values_of(self.scenes.current))

    def hand_over(self) -> None:
        """Tells the mixer what is under way: countdowns, cooldowns, and who is about to enter or leave a zone.

        Call it once the mixer has seen the playhead.
        """
        self._mixer.cue_sheet.continue_from(self._watcher)
        self._mixer.cue_sheet.board.continue_from(self.board)

    def _start_of_last_fade(self) -> Values:
        """Returns the settings from which the last change of scene faded, which may lie within earlier fades."""
        values: Values = {}
        began: float | None = None
        for left in self._left:
            own = resolved(left.beneath, self.scenes.values_of(left.name), left.edits)
            if began is None:
                values = own
            else:
                values = values_in_fade(RenderSettings.of(values), own, left.last_seconds - began)
            began = left.ended_at
        return values

    def _play(self, moment: Moment, met: Sequence[Collection[str]]) -> None:
        """Advances the scenes and the triggers by a moment, in which the conditions `met` are met."""
        scenes, board = self.scenes, self.board
        before, held_since = scenes.current, scenes.held_since
        settings = (
            self._stack.beneath_scene(),
            self._stack.scene_edit_layer if self._stack_scene == self._entries else {},
        )
        if scenes.advance(moment, met):
            self._entries += 1
            if scenes.current != before:
                self.starts.append(self._start_of_current(moment, met, held_since))
        for name in board.advance(moment, met, before):
            with self._changes.noting():
                for command, arguments in commands_of(name, board.table[name], scenes.table):
                    if command in self._commands:
                        self._follow_scene()
                        self._commands[command](*arguments)
        if scenes.current != before:
            last_seconds = self._take.seconds_at(max(self.played - 1, 0))
            self._left.append(_LeftScene(before, *settings, last_seconds, moment.seconds))

    def _follow_scene(self) -> None:
        """Puts the copy of the settings into the current scene. That is slow, so it waits until it matters."""
        if self._stack_scene != self._entries:
            self._stack_scene = self._entries
            self._stack.enter_scene(self.scenes.values_of(self.scenes.current))

    def _choose(self, name: str) -> None:
        """Enters the scene that a trigger asks for."""
        if name != self.scenes.current:
            self.scenes.changed_at = self._seconds
            self.starts.append(SceneStart(name, self._seconds))
        self.scenes.enter(name)
        self._entries += 1

    def _start_of_current(
        self, moment: Moment, met: Sequence[Collection[str]], held_since: float | None
    ) -> SceneStart:
        """Returns the start of the scene that this moment has just begun. `held_since` is the previous scene's."""
        name, table = str(self.scenes.current), self.scenes.table
        own = Conditions(table[name].on.names.intersection(each for conditions in met for each in conditions))
        if delays := own.after_word("after"):
            return SceneStart(name, moment.seconds, after=float(delays[0]))
        hold = table[str(self.scenes.previous)].hold
        is_held_out = hold is not None and held_since is not None and moment.seconds - held_since >= hold
        return SceneStart(name, moment.seconds, held_since=held_since if is_held_out and not own.names else None)

    def _next_due(self, seconds: float) -> float:
        """Returns the first time after `seconds` at which a timer or a condition of time can change anything."""
        times = [delay for delay in self._delays if delay > seconds]
        times += [(math.floor(seconds / period) + 1) * period for period in self._periods]
        if self.scenes.current is not None and (hold := self.scenes.table[self.scenes.current].hold) is not None:
            held_since = self.scenes.held_since
            times.append(seconds if held_since is None else held_since + hold)
        return min(times, default=math.inf)
