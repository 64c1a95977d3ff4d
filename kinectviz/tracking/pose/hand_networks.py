"""Runs MediaPipe's two networks for hands: one finds palms, and the other places a hand's 21 points."""

from dataclasses import dataclass

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.hands import HAND_POINT_COUNT, KNUCKLES, MIDDLE_KNUCKLE, WRIST
from kinectviz.tracking.pose.files import ModelFile
from kinectviz.tracking.pose.pictures import Crop, Picture
from kinectviz.tracking.pose.runtime import Network, anchors

_HAND_SIDE = 224
"""The width and height of the hand network's input, in pixels."""
_PALM_SIDE = 192
"""The width and height of the palm detector's input, in pixels."""
_PALM_ANCHORS = anchors((24, 2), (12, 6))
_PALM_PAIRS = 9
"""How many pairs of numbers describe a palm: its box's center and size, and then seven points."""
_PALM_CROP = 2.6
"""The side of the crop around a hand, as a multiple of its palm's box."""
_STEADY_POINTS = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
"""The points that frame a hand. The fingertips are left out, since they move most."""
_HAND_CROP = 2.0
"""The side of the crop around a hand, as a multiple of the box around the points that frame it."""
_FINGER_ROOM = 0.1
"""The share of that box by which the crop is moved toward the fingertips."""


@dataclass(frozen=True)
class HandLandmarks:
    """The hand network's output for one crop."""

    presence: float
    """The likelihood that the crop shows a hand."""
    rightness: float
    """The likelihood that the hand is a right hand."""
    pixels: F64Array
    """The (21, 3) points in the image's pixels: column, row, and how far behind the wrist."""
    shape: F64Array
    """The (21, 3) points in meters from the hand's middle, along the image's columns, its rows, and away."""

    def crop(self, mirrored: bool) -> Crop:
        """Returns the upright square around this hand, on which to run the hand network next."""
        pixels = self.pixels[:, :2]
        up = _direction(pixels[[*KNUCKLES[:3], MIDDLE_KNUCKLE]].mean(axis=0) - pixels[WRIST])
        axes = np.array([(-up[1], up[0]), up])
        turned = pixels[_STEADY_POINTS] @ axes.T
        low, high = turned.min(axis=0), turned.max(axis=0)
        center = (low + high) / 2 + (0, _FINGER_ROOM * (high - low)[1])
        return Crop(center @ axes, up * max((high - low).max() * _HAND_CROP / 2, 1), mirrored)


class HandNetwork:
    """The network that places the 21 points of the hand in a crop."""

    def __init__(self, file: ModelFile) -> None:
        self._network = Network(file, _HAND_SIDE, (HAND_POINT_COUNT * 3, 1, 1, HAND_POINT_COUNT * 3))

    def landmarks(self, picture: Picture, crop: Crop) -> HandLandmarks:
        """Returns the points of the hand in a crop."""
        rows, presence, rightness, shape = self._network.run(picture.cut(crop, _HAND_SIDE))
        places, shape = rows.reshape(-1, 3) / _HAND_SIDE, shape.reshape(-1, 3)
        return HandLandmarks(
            float(presence[0]),
            float(rightness[0]),
            np.column_stack([crop.to_image(places[:, :2]), places[:, 2] * crop.side]),
            np.column_stack([shape[:, :2] @ crop.axes / crop.side, shape[:, 2]]),
        )


class PalmDetector:
    """The network that finds hands in a part of an image, with or without their bodies."""

    def __init__(self, file: ModelFile) -> None:
        count = len(_PALM_ANCHORS)
        self._network = Network(file, _PALM_SIDE, (count * _PALM_PAIRS * 2, count))

    def detect(self, picture: Picture, region: Crop, least_score: float) -> list[Crop]:
        """Returns a crop around each hand in a region whose likelihood is over `least_score`, the surest first."""
        rows, logits = self._network.run(picture.cut(region, _PALM_SIDE))
        is_likely = logits > np.log(least_score / (1 - least_score))
        pairs = rows.reshape(-1, _PALM_PAIRS, 2)[is_likely] / _PALM_SIDE
        places, sizes = pairs + _PALM_ANCHORS[is_likely, None], np.abs(pairs[:, 1]).max(axis=1)
        weights = 1 / (1 + np.exp(-logits[is_likely].astype(np.float64)))
        crops = []
        while weights.any():
            best = weights.argmax()
            same = weights * (np.abs(places[:, 0] - places[best, 0]).max(axis=1) <= sizes[best] / 2)
            center, _, wrist, _, knuckle, *_ = region.to_image(np.average(places, axis=0, weights=same))
            up = _direction(knuckle - wrist) * max(np.average(sizes, weights=same) * region.side, 1)
            crops.append(Crop(center + up / 2, up * _PALM_CROP / 2, region.mirrored))
            weights = weights - same
        return crops


def _direction(vector: F64Array) -> F64Array:
    """Returns a 2D vector scaled to length 1, or the image's upward direction if it has no length."""
    length = np.hypot(*vector)
    return vector / length if length > 0 else np.array([0.0, -1.0])
