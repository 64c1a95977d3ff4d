"""Puts tracking's smoothed joints in the place of the raw ones, for export."""

from dataclasses import replace

from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, Stream


def smoothed(frames: FrameSet) -> FrameSet:
    """A body that is not a player has no smoothed joints, and stays as it is."""
    seen = frames.parts.get(Stream.BODIES)
    if not isinstance(seen, BodyFrame):
        return frames
    positions = {player.id: player.positions for player in frames.players}
    bodies = tuple(replace(body, positions=positions.get(body.id, body.positions)) for body in seen.bodies)
    return replace(frames, parts={**frames.parts, Stream.BODIES: replace(seen, bodies=bodies)})
