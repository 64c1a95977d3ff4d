"""Follows bodies from set to set."""

from dataclasses import replace
from typing import Any

from kinectviz.model.frame_set import FrameSet
from kinectviz.model.options import TrackingOptions
from kinectviz.model.players import untracked_player


class Tracker:
    """Gives frame sets their players and events. Sources do this themselves; use it on sets of your own."""

    def __init__(self, **options: Any) -> None:
        self.options = TrackingOptions(**options)
        self._slots: dict[int, int] = {}

    def reset(self) -> None:
        """Forget everyone, as after a seek."""
        self._slots = {}

    def track(self, frames: FrameSet) -> FrameSet:
        present = {body.id: body for body in frames.bodies}
        self._slots = {id: slot for id, slot in self._slots.items() if id in present}
        for id in present:
            free = sorted(set(range(self.options.max_players)) - set(self._slots.values()))
            if id not in self._slots and free:
                self._slots[id] = free[0]
        return replace(
            frames, players=tuple(untracked_player(present[id], slot) for id, slot in self._slots.items())
        )
