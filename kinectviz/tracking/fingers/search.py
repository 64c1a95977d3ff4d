"""Looks for hands that are not yet followed: at the ends of arms, and anywhere in the image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil, cos, radians, sin

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.players import Side
from kinectviz.tracking.fingers.lifting import length_in_pixels
from kinectviz.tracking.pose.camera_view import CameraView
from kinectviz.tracking.pose.hand_networks import HandLandmarks, HandNetwork, PalmDetector
from kinectviz.tracking.pose.pictures import ColorPicture, Crop

LEAST_PIXELS = 40
"""The least length, from the wrist to the fingertips, at which a hand begins to be read."""
LEAST_PRESENCE = 0.5
"""The least likelihood at which the hand network is believed to see a hand that is followed already."""

_LEAST_EXTENT = 24
"""The least side, in pixels, of the box around a new hand, which may be a fist or point at the camera."""
_FAIR_PRESENCE = 0.8
"""The least mean likelihood, over several looks, of a new hand that is on an arm, or is large and alone."""
_SURE_PRESENCE = 0.92
"""The same for any other new hand. Bare feet reach about 0.88."""
_CLEAR_PRESENCE = 0.98
"""The likelihood under which a first look is repeated with a wider crop, since the detector gives many small hands
too tight a one.
"""
_WIDER_CROP = 1.6
_LARGE_SHARE = 0.1
"""A hand is large if its crop has this share of the image's longer side."""
_MOST_DISAGREEMENT = 0.06
"""The most that several looks at a new hand may differ from their mean, in lengths of that hand."""
_LOOKS = ((0, False), (0, True), (-15, False), (15, True), (15, False), (-15, True))
"""The looks that confirm a new hand: the degrees by which its crop is turned, and whether it is flipped."""
_LEAST_PALM_SCORE = 0.25
_MOST_PALMS = 4
"""How many of the palms that one region shows are tried."""
_SMALLEST_TILE = 240
"""The least side of a part of the image that is searched. In it, the shortest readable hand is easily found."""
_MOST_TILES = 64
_TILE_STEP = 0.75
"""The most that neighboring tiles are apart, as a share of their side."""
_PAUSE_NS = 190 * MILLISECOND
"""The time between tries at the same arm."""
_SEARCH_PAUSES_NS = (0, 60 * MILLISECOND, 390 * MILLISECOND)
"""The time between searches of the image with no hand in view, with one, and with more or with a body."""
_ARMS_AT_ONCE = 1
_SMALLER_THAN_SEEN = 0.8
"""An arm is tried if a usual hand there has this share of the least length, since its own may be larger."""
_SAME_HAND = 0.15
"""Two sets of points are of one hand if they are this near on average, in lengths of that hand."""
_SAME_PLACE = 0.25
"""A hand is already found at a place if its middle is this near, in lengths of that hand."""


@dataclass(frozen=True)
class Arm:
    """One arm of a body, as the color camera sees it."""

    body: int
    side: Side
    wrist: F64Array
    """The wrist's pixel."""
    distance: float
    """The wrist's distance along Z, in meters."""
    length: float
    """How many pixels long an adult's usual hand looks there."""
    crop: Crop
    """A roomy square around where the hand should be."""


class HandSearch:
    """Finds new hands in one camera's images. It searches the first image all over, and later ones a part at a
    time, so that each costs little.
    """

    def __init__(self, network: HandNetwork, detector: PalmDetector) -> None:
        self._network = network
        self._detector = detector
        self._searched_ns: int | None = None
        self._searches = 0
        self._tried_ns: dict[tuple[int, Side], int] = {}

    def newcomers(
        self,
        picture: ColorPicture,
        view: CameraView,
        time_ns: int,
        known: Sequence[HandLandmarks],
        bare_arms: Sequence[Arm],
        has_bodies: bool,
        has_lost_one: bool,
    ) -> list[HandLandmarks]:
        """Returns the hands in a camera's picture that are not among the `known` ones.

        `bare_arms` are the arms that have no hand yet, and `has_lost_one` says that a followed hand has just gone.
        """
        size = view.lens.width, view.lens.height
        whole = Crop(view.size / 2, np.array([0, -max(size) / 2]), view.lens.mirrored)
        found = list(known)
        is_first = self._searched_ns is None
        for arm in self._due(bare_arms, time_ns, is_first):
            region = Crop(arm.crop.center, np.array([0, -arm.crop.side]), whole.mirrored)
            if not picture.is_dark(arm.crop):
                crops = [*self._detector.detect(picture, region, _LEAST_PALM_SCORE)[:_MOST_PALMS], arm.crop]
                self._add(picture, crops, _FAIR_PRESENCE, found)
        pause_ns = _SEARCH_PAUSES_NS[-1 if has_bodies else min(len(known), len(_SEARCH_PAUSES_NS) - 1)]
        if is_first or has_lost_one or abs(time_ns - (self._searched_ns or 0)) >= pause_ns:
            self._searched_ns = time_ns
            tiles = () if has_bodies else _tiles(size, whole.mirrored)  # small hands are found by their arms
            self._searches += 1
            if is_first:
                regions = [whole, *tiles]
            elif tiles and self._searches % 2 and not has_lost_one:
                regions = [tiles[self._searches // 2 % len(tiles)]]
            else:
                regions = [whole]
            for region in regions:
                for crop in self._detector.detect(picture, region, _LEAST_PALM_SCORE)[:_MOST_PALMS]:
                    is_large = crop.side > _LARGE_SHARE * whole.side and not has_bodies
                    self._add(picture, [crop], _FAIR_PRESENCE if is_large else _SURE_PRESENCE, found)
        if is_first and not found:  # the detector misses some hands that fill a photograph
            ups = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)]) * min(size) / 2
            self._add(picture, [replace(whole, up=up) for up in ups], _SURE_PRESENCE, found)
        return found[len(known) :]

    def _due(self, arms: Sequence[Arm], time_ns: int, is_first: bool) -> list[Arm]:
        """Returns the arms at which to look for a hand now: those tried longest ago, if their hands are large
        enough to read.
        """
        never_ns = time_ns - 2 * _PAUSE_NS
        self._tried_ns = {(arm.body, arm.side): self._tried_ns.get((arm.body, arm.side), never_ns) for arm in arms}
        waits = [(abs(time_ns - self._tried_ns[arm.body, arm.side]), arm) for arm in arms]
        waits.sort(key=lambda each: -each[0])
        due = [
            arm
            for wait_ns, arm in waits
            if wait_ns >= _PAUSE_NS and arm.length >= LEAST_PIXELS * _SMALLER_THAN_SEEN
        ]
        due = due if is_first else due[:_ARMS_AT_ONCE]
        self._tried_ns |= {(arm.body, arm.side): time_ns for arm in due}
        return due

    def _add(self, picture: ColorPicture, crops: Sequence[Crop], least: float, found: list[HandLandmarks]) -> None:
        """Appends to `found` the hand in each of these crops, if there is one that it lacks and whose
        likelihood is at least `least`.
        """
        for crop in crops:
            if any(_is_at(each, crop.center) for each in found):
                continue
            marks = self._confirmed(picture, crop, least)
            if marks is not None and not any(is_same_hand(marks, each) for each in found):
                found.append(marks)

    def _confirmed(self, picture: ColorPicture, rough: Crop, least: float) -> HandLandmarks | None:
        """Returns the mean of several looks at the hand in a rough crop, or None unless they agree that there is
        one with a likelihood of `least`, and that it is large enough. Clutter can pass one look, but its points
        then differ from look to look.
        """
        marks = self._network.landmarks(picture, rough)
        if marks.presence < _CLEAR_PRESENCE:
            wider = self._network.landmarks(picture, replace(rough, up=rough.up * _WIDER_CROP))
            marks = max(marks, wider, key=lambda each: each.presence)
        if not marks.presence > LEAST_PRESENCE:
            return None
        # A palm's crop is rough, and the first points from it often frame the hand badly.
        closer = self._network.landmarks(picture, marks.crop(rough.mirrored))
        crop = (closer if closer.presence > LEAST_PRESENCE else marks).crop(rough.mirrored)
        looks = []
        for look in self._looks(picture, crop):
            looks.append(look)
            if sum(each.presence for each in looks) + len(_LOOKS) - len(looks) < least * len(_LOOKS):
                return None
        pixels = np.array([each.pixels for each in looks])
        mean = HandLandmarks(
            float(np.mean([each.presence for each in looks])),
            float(np.mean([each.rightness for each in looks])),
            pixels.mean(axis=0),
            np.mean([each.shape for each in looks], axis=0),
        )
        length = length_in_pixels(mean)
        disagreement = np.linalg.norm((pixels - mean.pixels)[..., :2], axis=2).mean() / length
        is_large = length >= LEAST_PIXELS and np.ptp(mean.pixels[:, :2], axis=0).max() >= _LEAST_EXTENT
        return mean if is_large and disagreement <= _MOST_DISAGREEMENT else None

    def _looks(self, picture: ColorPicture, crop: Crop) -> Iterator[HandLandmarks]:
        """Yields what the hand network sees in each turned and flipped version of a crop."""
        for degrees, is_flipped in _LOOKS:
            c, s = cos(radians(degrees)), sin(radians(degrees))
            turned = Crop(crop.center, crop.up @ np.array([(c, s), (-s, c)]), crop.mirrored != is_flipped)
            marks = self._network.landmarks(picture, turned)
            yield replace(marks, rightness=1 - marks.rightness) if is_flipped else marks


def is_same_hand(one: HandLandmarks, other: HandLandmarks) -> bool:
    """Returns whether two sets of points lie on the same hand."""
    apart = np.linalg.norm((one.pixels - other.pixels)[:, :2], axis=1).mean()
    return bool(apart < _SAME_HAND * max(length_in_pixels(one), length_in_pixels(other)))


def _is_at(marks: HandLandmarks, pixel: F64Array) -> bool:
    """Returns whether a hand's middle is so near to a pixel that a hand found there would be the same one."""
    return bool(np.hypot(*marks.pixels[:, :2].mean(axis=0) - pixel) < _SAME_PLACE * length_in_pixels(marks))


@lru_cache(maxsize=8)
def _tiles(size: tuple[int, int], mirrored: bool) -> tuple[Crop, ...]:
    """Returns overlapping squares that cover an image of this (width, height), at half its longer side, then a
    quarter, and so on.
    """
    tiles: list[Crop] = []
    side = max(size) / 2
    while side >= _SMALLEST_TILE:
        columns, rows = (
            np.linspace(side / 2, length - side / 2, ceil((length - side) / (side * _TILE_STEP)) + 1)
            if length > side
            else np.array([length / 2])
            for length in size
        )
        if len(tiles) + len(columns) * len(rows) > _MOST_TILES:
            break
        tiles += [Crop(np.array([x, y]), np.array([0, -side / 2]), mirrored) for y in rows for x in columns]
        side /= 2
    return tuple(tiles)
