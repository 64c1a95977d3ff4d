"""Keeps a receiver's enters and leaves in pairs, through seeks, dropped sets and a late start."""

from dataclasses import replace

from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import NO_PLAYER
from kinectviz.model.players import Event, EventKind, Player

_FORGOTTEN_SECONDS = 0.6
"""How long a missing player stays entered. It is longer than a tracker keeps a missing person's slot."""


class Roster:
    """Remembers which tracked players an OSC receiver has been told of, and supplies any missing "enter" and
    "leave" events so that they always come in pairs.
    """

    def __init__(self) -> None:
        self._leaves: dict[int, Event] = {}
        """For each slot that the receiver takes to be filled, the leave that would be true of its last sighting."""

    def __copy__(self) -> "Roster":
        copied = Roster()
        copied._leaves = dict(self._leaves)
        return copied

    def __len__(self) -> int:
        return len(self._leaves)

    def completed(self, frames: FrameSet) -> FrameSet:
        """Returns a copy of the frame set with the "enter" and "leave" events added that the OSC receiver would
        otherwise miss, as after a seek.
        """
        events: list[Event] = []
        for event in frames.events:
            events += self._events_for(event)
        for player in frames.players:
            sighting = Event(EventKind.ENTER, frames.time, player.slot, player.id, _place_of(player))
            events += self._note_sighting(sighting)
        for slot, leave in list(self._leaves.items()):
            if not 0 <= frames.time - leave.time <= _FORGOTTEN_SECONDS:
                events.append(self._leaves.pop(slot))
        return replace(frames, events=tuple(events))

    def dismiss(self) -> tuple[Event, ...]:
        """Returns a "leave" event for each tracked player that the receiver thinks is present, and forgets them."""
        leaves, self._leaves = self._leaves, {}
        return tuple(leaves.values())

    def _events_for(self, event: Event) -> list[Event]:
        """Returns the events to send over OSC in place of one tracked player's event, so that "enter" and "leave"
        stay in pairs. A player who is new to the receiver gets an "enter" first. A "leave" is dropped if the
        receiver knows of nobody with that player number. A hand with no body is no player.
        """
        if event.slot == NO_PLAYER:
            return [event]
        if event.kind is EventKind.UNPINCH:  # which may come after its player was dismissed
            return [event] if event.slot in self._leaves else []
        if event.kind is EventKind.LEAVE:
            known = self._leaves.pop(event.slot, None)
            return [event if known.id == event.id else known] if known else []
        return self._note_sighting(event) + ([] if event.kind is EventKind.ENTER else [event])

    def _note_sighting(self, sighting: Event) -> list[Event]:
        """Records that a tracked player was seen, and returns the events that announce them to the OSC receiver. A
        known player needs none. A new one gets an "enter", after a "leave" for whoever had their player number
        before.
        """
        enter = Event(EventKind.ENTER, sighting.time, sighting.slot, sighting.id, sighting.position)
        known = self._leaves.get(enter.slot)
        self._leaves[enter.slot] = replace(enter, kind=EventKind.LEAVE)
        if known is None:
            return [enter]
        return [] if known.id == enter.id else [known, enter]


def _place_of(player: Player) -> tuple[float, float, float]:
    """Returns the position of the player's first tracked joint, which in a whole skeleton is the spine's base."""
    x, y, z = player.positions[player.tracking.astype(bool).argmax()].tolist()
    return x, y, z
