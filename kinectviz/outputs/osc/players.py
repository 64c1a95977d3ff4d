"""Makes the OSC messages with kinectviz's own addresses: the `players` dialect, and the extras for any dialect."""

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.bodies import JOINT_NAMES, Joint
from kinectviz.model.frame_set import FrameSet
from kinectviz.outputs.osc.fingers import hands_by_address
from kinectviz.outputs.osc.packets import Message

Placing = Callable[[FrameSet, F32Array], F64Array]
"""A function from (N, 3) points in camera space to (N, 2) fractions of a picture, from its top left.

It gives NaN for a point that has no place in the picture.
"""


class Players:
    """The OSC addresses under /players/N, which carry each tracked player's smoothed joints, hands and events."""

    def __init__(self, joints: Sequence[Joint]) -> None:
        self._joints = joints

    def messages(self, frames: FrameSet) -> Iterator[Message]:
        for event in frames.events:
            details = (word for word in (event.name, event.hand, event.direction) if word)
            yield f"/players/{event.slot + 1}/{event.kind}", (*map(float, event.position), *details)
        for player in frames.players:
            yield from _per_joint(player.slot, "position", player.positions, player.tracking, self._joints)
            yield (
                f"/players/{player.slot + 1}/hands",
                (player.left_hand.name.lower(), player.right_hand.name.lower()),
            )
        for (number, side), hand in hands_by_address(frames).items():
            yield f"/players/{number}/fingers/{side}/points", tuple(hand.points.ravel().tolist())
            yield f"/players/{number}/fingers/{side}/pinch", (hand.pinch,)


def on_depth_image(frames: FrameSet, points: F32Array) -> F64Array:
    """Returns where camera-space points lie in the depth image, as (x, y) fractions of its size.

    This is the default way to find a joint's 2D position for OSC.
    """
    lens = frames.calibration.depth
    return np.asarray((frames.calibration.project_to_depth(points) + 0.5) / (lens.width, lens.height))


def joint_extras(
    frames: FrameSet, extras: Collection[str], joints: Sequence[Joint], placing: Placing
) -> Iterator[Message]:
    """Yields the optional OSC messages that `extras` asks for, for the joints of each tracked player.

    "velocity" gives a joint's velocity. "picture" gives its 2D position from 0 to 1, which `placing` computes.
    """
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
    """Returns an OSC message for each of one tracked player's `joints` for which `is_known` is true.

    The address is /players/N/JOINT/`what`, and the arguments are that joint's row of `rows`.
    """
    values = rows.tolist()
    return (
        (f"/players/{slot + 1}/{JOINT_NAMES[each]}/{what}", tuple(values[each]))
        for each in joints
        if is_known[each]
    )
