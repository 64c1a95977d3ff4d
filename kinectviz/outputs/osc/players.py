"""Makes the OSC messages with kinectviz's own addresses: the `players` dialect, and the extras for any dialect."""

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.bodies import JOINT_NAMES, Joint
from kinectviz.model.frame_set import FrameSet

Message = tuple[str, tuple[float | int | str, ...]]
"""An OSC address and its arguments."""
Placing = Callable[[FrameSet, F32Array], F64Array]
"""A function from (N, 3) points in camera space to (N, 2) fractions of a picture, from its top left.

It gives NaN for a point that has no place in the picture.
"""


class Players:
    """The dialect that sends smoothed joints, hands and events by player number."""

    def __init__(self, joints: Sequence[Joint]) -> None:
        self._joints = joints

    def messages(self, frames: FrameSet) -> Iterator[Message]:
        for event in frames.events:
            details = (word for word in (event.hand, event.direction) if word)
            yield f"/players/{event.slot + 1}/{event.kind}", (*map(float, event.position), *details)
        for player in frames.players:
            yield from _per_joint(player.slot, "position", player.positions, player.tracking, self._joints)
            yield (
                f"/players/{player.slot + 1}/hands",
                (player.left_hand.name.lower(), player.right_hand.name.lower()),
            )


def on_depth_image(frames: FrameSet, points: F32Array) -> F64Array:
    """Returns where points lie in the depth image, as fractions of its size. This is the default `Placing`."""
    lens = frames.calibration.depth
    return np.asarray((frames.calibration.project_to_depth(points) + 0.5) / (lens.width, lens.height))


def joint_extras(
    frames: FrameSet, extras: Collection[str], joints: Sequence[Joint], placing: Placing
) -> Iterator[Message]:
    """Yields the messages of the chosen extras: each joint's velocity, and its place in the picture."""
    for player in frames.players:
        if "velocity" in extras:
            yield from _per_joint(player.slot, "velocity", player.velocities, player.tracking, joints)
        if "picture" in extras:
            places = placing(frames, player.positions).clip(0, 1)
            yield from _per_joint(
                player.slot, "picture", places, np.isfinite(places[:, 0]) * player.tracking, joints
            )


def _per_joint(
    slot: int, what: str, rows: F32Array | F64Array, is_known: np.ndarray, joints: Sequence[Joint]
) -> Iterator[Message]:
    """Returns a message for each known joint of one player, with that joint's row as its arguments."""
    values = rows.tolist()
    return (
        (f"/players/{slot + 1}/{JOINT_NAMES[each]}/{what}", tuple(values[each]))
        for each in joints
        if is_known[each]
    )
