"""What stored and live rigs share: their provenance, and moving a sensor's frames onto the rig's clock."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from kinectviz.model.assumptions import assumed_in_rig
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame
from kinectviz.model.poses import Pose
from kinectviz.model.provenance import Provenance

VIEW_REACH_NS = 100 * MILLISECOND
"""How far from a set's time another sensor's frames may be, and still join it."""

_Frame = TypeVar("_Frame", bound=Frame)


def rig_provenance(members: Mapping[str, Provenance], poses: Mapping[str, Pose]) -> Provenance:
    """Returns a rig's provenance (the record of where its data came from): the first sensor's, with all the poses.

    It is marked as simulated, or as having estimated bodies, if any sensor's is, and has all their assumptions.
    """
    first, *_ = each = list(members.values())
    return replace(
        first,
        simulated=any(own.simulated for own in each),
        bodies_from="model" if any(own.bodies_from == "model" for own in each) else first.bodies_from,
        assumed=assumed_in_rig({name: own.assumed for name, own in members.items()}),
        sensors=dict(poses),
    )


def shifted(frame: _Frame, shift_ns: int) -> _Frame:
    """Returns the frame with `shift_ns` added to its timestamp."""
    return replace(frame, time_ns=frame.time_ns + shift_ns) if shift_ns else frame


def shifted_set(frames: FrameSet, shift_ns: int) -> FrameSet:
    """Returns the frame set with `shift_ns` added to its timestamp and to those of all its frames."""
    parts = {stream: shifted(frame, shift_ns) for stream, frame in frames.parts.items()}
    unpaired = tuple(shifted(frame, shift_ns) for frame in frames.unpaired_bodies)
    return replace(frames, time_ns=frames.time_ns + shift_ns, parts=parts, unpaired_bodies=unpaired)
