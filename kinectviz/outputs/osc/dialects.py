"""Turns a frame set into the OSC messages of each dialect. docs/osc.md lists the addresses."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from kinectviz.model.bodies import Body, HandState, Joint, Tracking
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import HAND_POINT_NAMES
from kinectviz.model.players import Event, EventKind
from kinectviz.outputs.osc.augmenta import Augmenta, AugmentaV1
from kinectviz.outputs.osc.fingers import hands_by_address, numbered_hands
from kinectviz.outputs.osc.packets import Bundle, Message
from kinectviz.outputs.osc.players import Placing, Players
from kinectviz.outputs.osc.tuio import Tuio
from kinectviz.outputs.osc.vmc import Vmc


class Dialect(Protocol):
    """A set of OSC addresses that some receiving program expects."""

    def messages(self, frames: FrameSet) -> Iterator[Message | Bundle]:
        """Yields the OSC messages for one frame set, each as (address, arguments), or bundles of them.

        Frame sets come in order, so a dialect may remember earlier ones.
        """


def _sdk_name(member: Joint | Tracking | HandState) -> str:
    """Returns a member's name as the Kinect SDK spells it, such as "HandLeft"."""
    return member.name.title().replace("_", "")


class KinectV2:
    """The OSC addresses of the KinectV2-OSC program. It sends each tracked player's joints and hands unsmoothed."""

    _JOINTS = tuple(map(_sdk_name, Joint))
    _TRACKING = tuple(map(_sdk_name, Tracking))

    def __init__(self, joints: Sequence[Joint]) -> None:
        self._joints = joints

    def messages(self, frames: FrameSet) -> Iterator[Message]:
        yield from map(self._event, frames.events)
        for player in frames.players:
            if player.body is not None:
                yield from self._body(player.body)
        for number, hand in numbered_hands(frames):
            yield f"/fingers/{hand.id}", (number, hand.side, hand.pinch, *hand.points.ravel().tolist())

    def _event(self, event: Event) -> Message:
        """Returns the OSC message for a tracked player's event, such as entering or a gesture. The address is
        /events/KIND, and the arguments are the player's number, id and position, and then any name, hand and
        direction.
        """
        details = (word for word in (event.name, event.hand, event.direction) if word)
        return f"/events/{event.kind}", (event.slot + 1, str(event.id), *map(float, event.position), *details)

    def _body(self, body: Body) -> Iterator[Message]:
        """Yields the messages for one body's joints and hands."""
        positions, states = np.nan_to_num(body.positions).tolist(), body.tracking.tolist()
        for joint in self._joints:
            yield (
                f"/bodies/{body.id}/joints/{self._JOINTS[joint]}",
                (*positions[joint], self._TRACKING[states[joint]]),
            )
        for side, hand, confident in (
            ("Left", body.left_hand, body.left_hand_confident),
            ("Right", body.right_hand, body.right_hand_confident),
        ):
            yield f"/bodies/{body.id}/hands/{side}", (_sdk_name(hand), "High" if confident else "Low")


def _channel_name(joint: Joint) -> str:
    """Returns a joint's name in TouchDesigner's Kinect CHOP, such as "hand_l"."""
    on_the_spine = {Joint.SPINE_BASE: "hip", Joint.SPINE_MID: "spine", Joint.SPINE_SHOULDER: "shoulder_c"}
    name = joint.name.lower().replace("_left", "_l").replace("_right", "_r").replace("hand_tip", "handtip")
    return on_the_spine.get(joint, name)


def _as_channel(name: str) -> str:
    """Returns a gesture's name as part of an address: a space becomes "_", and any other character that is not an
    ASCII letter or digit becomes its UTF-8 bytes in hexadecimal, so that names in other scripts stay distinct.
    """
    return re.sub(r"\W", lambda match: match[0].encode().hex(), name.replace(" ", "_"), flags=re.ASCII)


class TouchDesigner:
    """The OSC addresses that match the channels of TouchDesigner's Kinect CHOP.

    Joints are smoothed, and each address carries one float. An event's channel is 1 for one frame, and then 0.
    """

    _JOINTS = tuple(map(_channel_name, Joint))

    def __init__(self, joints: Sequence[Joint]) -> None:
        self._joints = joints
        self._raised: list[str] = []
        self._read_hands: list[str] = []
        """How the addresses begin of the hands whose fingers were sent with the last frame set."""

    def messages(self, frames: FrameSet) -> Iterator[Message]:
        lowered, self._raised = self._raised, [self._pulse(event) for event in frames.events]
        yield from ((address, (0.0,)) for address in lowered)
        for event, address in zip(frames.events, self._raised, strict=True):
            yield address, (1.0,)
            if event.kind is EventKind.LEAVE:
                yield from self._status(event.slot, 0, HandState.UNKNOWN, HandState.UNKNOWN)
        for player in frames.players:
            yield from self._status(player.slot, player.slot + 1, player.left_hand, player.right_hand)
            for joint in self._joints:
                if player.tracking[joint]:
                    for axis, value in zip("xyz", player.positions[joint].tolist(), strict=True):
                        yield f"/p{player.slot + 1}/{self._JOINTS[joint]}:t{axis}", (value,)
        yield from self._fingers(frames)

    def _fingers(self, frames: FrameSet) -> Iterator[Message]:
        """Yields each hand's points and pinch, and zeros for a hand whose fingers can no longer be read."""
        hands = {f"/p{number}/hand_{side[0]}": hand for (number, side), hand in hands_by_address(frames).items()}
        gone, self._read_hands = [start for start in self._read_hands if start not in hands], list(hands)
        for start in gone:
            yield f"{start}_fingers", (0.0,)
            yield f"{start}_pinch_amount", (0.0,)
        for start, hand in hands.items():
            yield f"{start}_fingers", (1.0,)
            yield f"{start}_pinch_amount", (hand.pinch,)
            for name, point in zip(HAND_POINT_NAMES, hand.points.tolist(), strict=True):
                yield from ((f"{start}_{name}:t{axis}", (value,)) for axis, value in zip("xyz", point, strict=True))

    def _status(self, slot: int, id: int, left: HandState, right: HandState) -> Iterator[Message]:
        """Yields three OSC messages about one tracked player: their id, and whether each hand is closed. `slot` is
        the player's number, counted from 0.
        """
        yield f"/p{slot + 1}/id", (float(id),)
        yield f"/p{slot + 1}/hand_l_closed", (float(left == HandState.CLOSED),)
        yield f"/p{slot + 1}/hand_r_closed", (float(right == HandState.CLOSED),)

    def _pulse(self, event: Event) -> str:
        """Returns the OSC address that is set to 1 for one frame when this event happens."""
        if event.name is not None:
            return f"/p{event.slot + 1}/{event.kind}_{_as_channel(event.name)}"
        hand = f"hand_{event.hand[0]}_" if event.hand else ""
        return f"/p{event.slot + 1}/{hand}{event.kind}{f'_{event.direction}' if event.direction else ''}"


BODY_DIALECTS: dict[str, Callable[[Sequence[Joint]], Dialect]] = {
    "kinectv2": KinectV2,
    "touchdesigner": TouchDesigner,
    "players": Players,
    "vmc": Vmc,
}
"""By its name, the class of each dialect that sends skeletons. It is made with the joints to send."""
OBJECT_DIALECTS: dict[str, Callable[[str, Placing], Dialect]] = {
    "tuio": Tuio,
    "augmenta": Augmenta,
    "augmenta-v1": AugmentaV1,
}
"""By its name, the class of each dialect that sends places from 0 to 1.

It is made with what to send ("blobs", "touches" or "hands"), and the function that places a hand in the picture.
"""
