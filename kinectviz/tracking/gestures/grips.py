"""Recognizes a hand that closes or opens."""

from kinectviz.model.bodies import HandState
from kinectviz.model.players import EventKind

_SETTLE_SECONDS = 0.06
_SETTLE_UNSURE_SECONDS = 0.15
_HOLD_UNSEEN_SECONDS = 0.4
_UNSEEN = (HandState.UNKNOWN, HandState.NOT_TRACKED)


class Grip:
    """One hand's state, which changes only once the sensor has kept to the new one for a moment."""

    def __init__(self, state: HandState) -> None:
        self.state = self._candidate = self._last_seen = state
        self._candidate_since = 0.0

    def advance(self, state: HandState, confident: bool, time: float) -> EventKind | None:
        if state != self._candidate:
            if not (state in _UNSEEN and self._candidate in _UNSEEN):
                self._candidate_since = time
            self._candidate = state
        wait = (
            _HOLD_UNSEEN_SECONDS if state in _UNSEEN else _SETTLE_SECONDS if confident else _SETTLE_UNSURE_SECONDS
        )
        if state == self.state or time - self._candidate_since < wait:
            return None
        self.state = state
        if state in _UNSEEN:
            return None
        before, self._last_seen = self._last_seen, state
        if before in _UNSEEN or (before == HandState.CLOSED) == (state == HandState.CLOSED):
            return None
        return EventKind.GRAB if state == HandState.CLOSED else EventKind.RELEASE
