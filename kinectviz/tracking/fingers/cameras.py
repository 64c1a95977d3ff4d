"""`CameraHands`, which reads hands with every color camera of a source, and keeps the best view of each."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from kinectviz.model.arrays import read_only
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import SeenHand
from kinectviz.model.poses import IDENTITY, moved
from kinectviz.tracking.fingers.owners import skeletons_in
from kinectviz.tracking.fingers.reader import HandReader
from kinectviz.tracking.pose.hand_networks import HandNetwork, PalmDetector

_SAME_PLACE = 0.15
"""Two sensors see the same hand if they put its middle within this many meters."""


class CameraHands:
    """Reads the hands in one source's frame sets, which must be given in order. The source may be a rig."""

    def __init__(self, network: HandNetwork, detector: PalmDetector) -> None:
        self._readers: dict[str, HandReader] = defaultdict(lambda: HandReader(network, detector))

    def read(self, frames: FrameSet) -> list[SeenHand]:
        """Returns the hands in a frame set, in its camera space. A hand that several sensors see comes from the
        first that has its depth, so that it does not jump between their slightly different views.
        """
        skeletons = skeletons_in(frames)
        sightings: list[tuple[str, SeenHand]] = []
        for name, view in (frames.views or {"": frames}).items():
            if view.color is None:
                continue
            pose = view.first_from_camera if frames.views else IDENTITY
            inverse = np.asarray(np.linalg.inv(pose), np.float64)
            own = {id: moved(joints, inverse) for id, joints in skeletons.items()}
            for hand in self._readers[name].read(view, own):
                points = read_only(moved(hand.points, pose).astype(np.float32))
                sightings.append((name, replace(hand, points=points)))
        kept: list[tuple[str, SeenHand]] = []
        for name, hand in sorted(sightings, key=lambda each: each[1].is_distance_assumed):
            if not any(sensor != name and _is_same(hand, other) for sensor, other in kept):
                kept.append((name, hand))
        return [hand for _, hand in kept]


def _is_same(one: SeenHand, other: SeenHand) -> bool:
    """Returns whether two sensors' hands are the same one."""
    if one.body is not None and other.body is not None:
        return (one.body, one.side) == (other.body, other.side)
    apart = np.linalg.norm((one.points - other.points).mean(axis=0))
    return bool(one.side == other.side and apart < _SAME_PLACE)
