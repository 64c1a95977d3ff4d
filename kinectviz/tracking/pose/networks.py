"""Runs BlazePose's three networks, and turns their raw outputs into detections and landmarks."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array, U8Array
from kinectviz.tracking.pose.files import ModelFiles
from kinectviz.tracking.pose.hand_networks import HandNetwork
from kinectviz.tracking.pose.pictures import Crop, Picture
from kinectviz.tracking.pose.runtime import Network, anchors

_CROP_MARGIN = 1.18
_ROWS = 39
"""The number of landmarks that the body network gives."""
_HEAT_SIDE = 64
"""The width and height of the body network's heat maps, in cells."""
_BODY_SIDE = 256
"""The width and height of the body network's input, in pixels."""
_BODY_OUTPUTS = (_ROWS * 5, 1, _HEAT_SIDE**2 * _ROWS, _ROWS * 3)
_HEAT_REACH = np.arange(-3, 4)
_ANCHORS = anchors((28, 2), (14, 2), (7, 6))


class Mark(IntEnum):
    """The row number of each body landmark in the body network's output. For a left and right pair, such as the
    elbows, the value is the left one's row, and the right one is in the next row.
    """

    NOSE = 0
    EAR = 7
    SHOULDER = 11
    ELBOW = 13
    WRIST = 15
    PINKY = 17
    INDEX = 19
    THUMB = 21
    HIP = 23
    KNEE = 25
    ANKLE = 27
    HEEL = 29
    TOE = 31
    MIDDLE = 33
    """The body's middle. With the next landmark, which lies above the head, it frames the person."""

    @property
    def pair(self) -> slice:
        """A slice of two rows of the network's output: this landmark and the next, such as both elbows."""
        return slice(self, self + 2)


_TELLING = np.r_[Mark.NOSE, Mark.EAR.pair, Mark.SHOULDER.pair], np.r_[Mark.SHOULDER : Mark.MIDDLE]


@dataclass(frozen=True)
class Landmarks:
    """The body network's output for one crop."""

    crop: Crop
    presence: float
    pixels: F64Array
    """The (39, 2) landmarks, in the picture's pixels."""
    shape: F64Array
    """(39, 3) meters from the hips, for someone of usual size: along the picture's columns, its rows, and away."""
    visibility: F64Array
    heat: F64Array
    """How well the heat maps bear out each landmark, from 0 to 1.

    The network makes them apart from the landmarks.
    """
    mask: U8Array | None
    """The person's mask over the crop, if it was asked for, from 0 to 255 for surely this person."""

    def confidence(self, in_view: NDArray[np.bool_]) -> float:
        """Returns a score for whether the landmarks are of a real person: about 0.8 for a person, and 0.4 for
        clutter, which the network's own `presence` score often mistakes for a person. Only the landmarks that are
        `in_view` count.
        """
        if not self.presence > 0.5:
            return 0.0
        return float(
            np.mean([self.heat[rows][in_view[rows]].mean() for rows in _TELLING if in_view[rows].any()] or 0)
        )

    @property
    def next_crop(self) -> Crop:
        """The square image region around this person, on which to run the body network in the next frame."""
        middle, top = self.pixels[Mark.MIDDLE.pair]
        return _framing(middle, top, self.crop.mirrored)


@dataclass(frozen=True)
class Detection:
    """A person whom the detector found: the crop that frames their body, and the pixel of their face."""

    crop: Crop
    face: F64Array


class Networks:
    """The detector, body and hand networks, loaded and ready to run."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._detector = Network(files.detector, 224, (len(_ANCHORS) * 12, len(_ANCHORS)), black=-1.0)
        self._body = Network(files.body, _BODY_SIDE, _BODY_OUTPUTS)
        self.hand = HandNetwork(files.hand) if files.hand else None

    @cached_property
    def _masking(self) -> Network:
        """The body network with its mask output, loaded late because only a source without depth needs it."""
        return Network(self._files.body, _BODY_SIDE, (*_BODY_OUTPUTS, _BODY_SIDE**2))

    def detect(self, picture: Picture, crop: Crop) -> list[Detection]:
        """Returns the people whose faces show in a crop, the surest first."""
        boxes, scores = self._detector.run(picture.cut(crop, self._detector.side))
        pairs = boxes.reshape(-1, 6, 2)[scores > 0] / self._detector.side
        places = pairs + _ANCHORS[scores > 0, None]
        weights = _sigmoid(scores[scores > 0])
        found = []
        while weights.any():
            best = weights.argmax()
            same = weights * (np.abs(places[:, 0] - places[best, 0]) <= np.abs(pairs[best, 1]) * 0.7).all(axis=1)
            same[best] = weights[best]
            face, _, middle, top, *_ = crop.to_image(np.average(places, axis=0, weights=same))
            found.append(Detection(_framing(middle, top, crop.mirrored), face))
            weights = weights - same
        return found

    def landmarks(self, picture: Picture, crop: Crop, with_mask: bool = False) -> Landmarks:
        """Returns the landmarks of the person whom a crop frames."""
        network = self._masking if with_mask else self._body
        rows, presence, heat_maps, shape, *mask = network.run(picture.cut(crop, _BODY_SIDE))
        rows, shape = rows.reshape(_ROWS, 5), shape.reshape(_ROWS, 3)
        places, heat = _refined(rows[:, :2] / _BODY_SIDE, heat_maps.reshape(_HEAT_SIDE, _HEAT_SIDE, _ROWS))
        return Landmarks(
            crop,
            float(presence[0]),
            crop.to_image(places),
            np.column_stack([shape[:, :2] @ crop.axes / crop.side, shape[:, 2]]),
            _sigmoid(rows[:, 3]),
            heat,
            (mask[0] * 32 + 128).clip(0, 255).astype(np.uint8).reshape(_BODY_SIDE, -1) if mask else None,
        )


def _framing(middle: F64Array, top: F64Array, mirrored: bool) -> Crop:
    """Returns the crop that frames a person, given their middle and a point above their head."""
    up = (top - middle) * _CROP_MARGIN
    return Crop(middle, up if np.abs(up).max() >= 1 else np.array([0.0, -1.0]), mirrored)


def _refined(places: NDArray[Any], heat_maps: F32Array) -> tuple[F64Array, F64Array]:
    """Returns (positions, confidences) of the landmarks. Each is moved to the centroid of its heat map around it,
    which jitters less, and its confidence is the map's peak there. A landmark with a weak peak is not moved.
    """
    cells = (places * _HEAT_SIDE).clip(0, _HEAT_SIDE - 1).astype(int)[:, :, None] + _HEAT_REACH
    columns, rows = cells[:, 0, None, :], cells[:, 1, :, None]
    inside = (columns >= 0) & (columns < _HEAT_SIDE) & (rows >= 0) & (rows < _HEAT_SIDE)
    heat = _sigmoid(heat_maps[rows % _HEAT_SIDE, columns % _HEAT_SIDE, np.arange(_ROWS)[:, None, None]]) * inside
    sums = np.stack([(heat * each).sum(axis=(1, 2)) for each in (columns, rows)], axis=1)
    middles = sums / heat.sum(axis=(1, 2))[:, None] / _HEAT_SIDE
    is_sure = (heat.max(axis=(1, 2)) > 0.5) & ((places > 0) & (places < 1)).all(axis=1)
    return np.where(is_sure[:, None], middles, places), heat.max(axis=(1, 2))


def _sigmoid(logits: NDArray[Any]) -> F64Array:
    return np.asarray(1 / (1 + np.exp(-logits.astype(np.float64).clip(-30, 30))))
