"""`HandEvents`, which reports when hands pinch, let go and point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kinectviz.model.arrays import F32Array
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import INDEX_TIP, NO_PLAYER, THUMB_TIP, Hand
from kinectviz.model.players import Event, EventKind
from kinectviz.tracking.fingers.shapes import REMEMBERED_NS
from kinectviz.tracking.gestures.player_space import Point
from kinectviz.tracking.tracker import is_inside

_POINTING_NS = 90 * MILLISECOND
"""How long a hand must point for the event, since a closing hand passes through that shape."""


@dataclass
class _State:
    """What has been reported of one hand."""

    hand: Hand
    seen_ns: int
    pinch: Event | None = None
    """The `pinch` event that has had no `unpinch` yet."""
    was_pinching: bool = False
    pointing_since_ns: int | None = None
    has_pointed: bool = False


class HandEvents:
    """Adds `pinch`, `unpinch` and `point` events to frame sets that have their hands and their players.

    Every `pinch` gets its `unpinch`, with the same slot and id, also if the hand is lost or its player leaves. A
    hand that comes into view already pinching causes neither, since a resting hand often looks like that.
    `zone` returns the box of `--zone`, if any, outside of which a hand with no body causes no events.
    """

    def __init__(self, zone: Callable[[], Sequence[float] | None]) -> None:
        self._zone = zone
        self._states: dict[int, _State] = {}

    def added(self, frames: FrameSet) -> FrameSet:
        """Returns the frame set with its hands' events among the others."""
        if not (self._states or frames.found_hands):
            return frames
        leaving = {(each.slot, each.id) for each in frames.events if each.kind is EventKind.LEAVE}
        first: list[Event] = []  # so that a player lets go before leaving
        for id, state in list(self._states.items()):
            is_lost = not 0 <= frames.time_ns - state.seen_ns <= REMEMBERED_NS
            if state.pinch and (is_lost or (state.pinch.slot, state.pinch.id) in leaving):
                first.append(_unpinch(state, frames))
            if is_lost:
                del self._states[id]
        last = [event for hand in frames.found_hands for event in self._events_of(hand, frames)]
        return replace(frames, events=(*first, *frames.events, *last)) if first or last else frames

    def _events_of(self, hand: Hand, frames: FrameSet) -> list[Event]:
        """Returns the events that one hand causes in this frame set."""
        state = self._states.setdefault(hand.id, _State(hand, frames.time_ns, was_pinching=hand.is_pinching))
        state.hand, state.seen_ns = hand, frames.time_ns
        events: list[Event | None] = []
        if hand.is_pinching and not state.was_pinching:
            state.pinch = self._event(EventKind.PINCH, hand, _between_tips(hand), frames)
            events.append(state.pinch)
        elif state.pinch and not hand.is_pinching:
            events.append(_unpinch(state, frames))
        state.was_pinching = hand.is_pinching
        if not hand.is_pointing:
            state.pointing_since_ns, state.has_pointed = None, False
        elif state.pointing_since_ns is None:
            state.pointing_since_ns = frames.time_ns
        elif not state.has_pointed and frames.time_ns - state.pointing_since_ns >= _POINTING_NS:
            state.has_pointed = True
            events.append(self._event(EventKind.POINT, hand, _as_point(hand.points[INDEX_TIP]), frames))
        return [event for event in events if event]

    def _event(self, kind: EventKind, hand: Hand, position: Point, frames: FrameSet) -> Event | None:
        """Returns a hand's event, or None if the hand is a bystander's: someone who is not a player."""
        if hand.body is None:
            is_allowed = (zone := self._zone()) is None or is_inside(position, zone, 0.0)
            return Event(kind, frames.time, NO_PLAYER, hand.id, position, hand.side) if is_allowed else None
        player = next((each for each in frames.players if each.id == hand.body), None)
        return None if player is None else Event(kind, frames.time, player.slot, player.id, position, hand.side)


def _unpinch(state: _State, frames: FrameSet) -> Event:
    """Ends a hand's pinch, and returns the event that says so."""
    pinch, state.pinch = state.pinch, None
    assert pinch is not None
    return replace(pinch, kind=EventKind.UNPINCH, time=frames.time, position=_between_tips(state.hand))


def _between_tips(hand: Hand) -> Point:
    return _as_point((hand.points[THUMB_TIP] + hand.points[INDEX_TIP]) / 2)


def _as_point(row: F32Array) -> Point:
    x, y, z = row.tolist()
    return x, y, z
