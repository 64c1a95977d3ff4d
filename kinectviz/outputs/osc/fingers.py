"""What the dialects share for sending fingers: which player each hand is sent under."""

from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import NO_PLAYER, Hand
from kinectviz.model.players import Side


def numbered_hands(frames: FrameSet) -> list[tuple[int, Hand]]:
    """Returns (player number, hand) for each hand that is sent. A hand with no body has the number 0.

    The hands of people who are not players are left out, as their bodies are.
    """
    slots = {None: NO_PLAYER} | {player.id: player.slot for player in frames.players}
    return [(slots[hand.body] + 1, hand) for hand in frames.found_hands if hand.body in slots]


def hands_by_address(frames: FrameSet) -> dict[tuple[int, Side], Hand]:
    """Returns the hands by (player number, side). Of several with no body and the same side, the oldest is kept."""
    return {(number, hand.side): hand for number, hand in reversed(numbered_hands(frames))}
