"""`HandReader`, which follows hands through one camera's color images, and gives their points in space."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import tau

import numpy as np

from kinectviz.model.arrays import F64Array, read_only
from kinectviz.model.bodies import HANDS, PARENTS
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import MAX_HANDS, SIDES, WRIST, SeenHand
from kinectviz.tracking.fingers.lifting import (
    HAND_METERS,
    distance_by_size,
    distance_in_depth,
    length_in_pixels,
    relief,
)
from kinectviz.tracking.fingers.search import LEAST_PRESENCE, Arm, HandSearch, is_same_hand
from kinectviz.tracking.pose.camera_view import CameraView
from kinectviz.tracking.pose.hand_networks import HandLandmarks, HandNetwork, PalmDetector
from kinectviz.tracking.pose.hands import crop_at_wrist
from kinectviz.tracking.pose.pictures import ColorPicture, Crop

_FEWEST_PIXELS = 34
"""The length at which a hand stops being read. It is under the length at which it begins, so it cannot flicker."""
_SAME_FRAME_NS = 3 * MILLISECOND
"""Color frames this near in time are one. Slow color serves several sets, and a live rig shifts each set's
stamps.
"""
_FORGOTTEN_NS = 500 * MILLISECOND
"""After a longer gap between images, the hands are searched for anew."""
_LONGEST_SKEW_NS = 40 * MILLISECOND
"""The largest time between color and depth at which both show a moving hand in about the same place."""
_LASTING_PRESENCE = 0.7
"""The least likelihood of a hand over several images, so that the points do not stay behind on something else."""
_PRESENCE_HERTZ = 1.5
_WIDER_CROP = 1.4
_REST_HERTZ = 1.5
"""The cutoff of the One Euro filter for a hand at rest."""
_HERTZ_PER_SPEED = 12.0
"""How much that cutoff rises for each hand's length a second of speed."""
_TREND_HERTZ = 2.0
"""The cutoff for the speed itself."""
_SIZE_HERTZ = 2.0
"""The cutoff for a hand's apparent length and for a distance that is guessed, which waver most."""
_DEPTH_HERTZ = 10.0
"""The cutoff for a distance that is measured."""
_SIDE_HERTZ = 0.3
"""The cutoff for the network's opinion of which hand it is, so that a few wrong frames do not change it."""
_WRIST_REACH = 0.9
"""How far a hand's wrist may be from its body's in the image, in lengths of the hand."""
_WRONG_SIDE_COST = 0.5
"""How many lengths farther away an arm counts if the hand surely looks like the other side's."""
_ARM_SIZES = (0.4, 2.5)
"""The least and the most length of a hand, against what is usual at the distance of its arm."""


class _Track:
    """One hand that is followed from image to image, with its steadied points."""

    def __init__(self, marks: HandLandmarks) -> None:
        self.marks = marks
        """The newest points, as the network gave them."""
        self.presence = marks.presence
        self.rightness = marks.rightness
        self.length = length_in_pixels(marks)
        self._velocity = np.zeros(2)
        self._points = self._measured()
        """The (21, 3) steadied points: column, row, and pixels behind their mean."""
        self._trend = np.zeros_like(self._points)
        self._distance: float | None = None
        self._scale = 1.0
        """The hand's size against an adult's usual one, as depth last showed it."""

    def crops(self, seconds: float, mirrored: bool) -> Iterator[Crop]:
        """Yields the crops in which to look for the hand `seconds` later: where it is heading, and then a wider one
        where it was.
        """
        crop = self.marks.crop(mirrored)
        yield replace(crop, center=crop.center + self._velocity * seconds)
        yield replace(crop, up=crop.up * _WIDER_CROP)

    def advance(self, marks: HandLandmarks, seconds: float) -> None:
        """Takes in the hand's points in the next image, `seconds` after the last."""
        velocity = (marks.pixels - self.marks.pixels)[:, :2].mean(axis=0) / seconds
        self._velocity = (self._velocity + velocity) / 2
        self.marks = marks
        self.presence += (marks.presence - self.presence) * _share(_PRESENCE_HERTZ, seconds)
        self.rightness += (marks.rightness - self.rightness) * _share(_SIDE_HERTZ, seconds)
        self.length += (length_in_pixels(marks) - self.length) * _share(_SIZE_HERTZ, seconds)
        pull = self._measured() - self._points
        self._trend += (pull / seconds - self._trend) * _share(_TREND_HERTZ, seconds)
        speeds = np.linalg.norm(self._trend[:, :2], axis=1, keepdims=True) / self.length
        turns = (_REST_HERTZ + _HERTZ_PER_SPEED * speeds) * tau * seconds
        self._points += pull * turns / (1 + turns)

    def placed(self, view: CameraView, measured: float | None, arm: Arm | None, seconds: float) -> SeenHand:
        """Returns the hand in camera space: at the `measured` distance, or else at its arm's, or else at the one
        that its size suggests.
        """
        behind = 1 + self._points[:, 2] / view.lens.fy
        by_size = distance_by_size(self.length, view)
        if measured is not None:
            distance, self._scale = measured, measured / by_size
        else:
            distance = by_size * self._scale if arm is None else arm.distance / behind[WRIST]
        if self._distance is not None:
            hertz = _SIZE_HERTZ if measured is None and arm is None else _DEPTH_HERTZ
            distance = self._distance + (distance - self._distance) * _share(hertz, seconds)
        self._distance = distance
        points = read_only(view.points(self._points[:, :2], distance * behind).astype(np.float32))
        if arm is None:
            return SeenHand(
                points, "right" if self.rightness > 0.5 else "left", None, measured is None, self.presence
            )
        return SeenHand(points, arm.side, arm.body, measured is None, self.presence)

    def _measured(self) -> F64Array:
        """Returns the newest (21, 3) points: column, row, and pixels behind their mean."""
        return np.column_stack([self.marks.pixels[:, :2], relief(self.marks) * self.length])


class HandReader:
    """Reads the hands in one camera's frame sets, which must be given in order."""

    def __init__(self, network: HandNetwork, detector: PalmDetector) -> None:
        self._network = network
        self._detector = detector
        self._search = HandSearch(network, detector)
        self._tracks: list[_Track] = []
        self._color_ns: int | None = None
        self._hands: list[SeenHand] = []

    def read(self, frames: FrameSet, skeletons: Mapping[int, F64Array]) -> list[SeenHand]:
        """Returns the hands that can be read in a frame set's color image, in that sensor's camera space.

        `skeletons` has each body's (25, 3) joints in the same space by its id, with NaN for a missing joint.
        """
        color = frames.color
        assert color is not None
        if self._color_ns is not None and abs(color.time_ns - self._color_ns) < _SAME_FRAME_NS:
            return self._hands
        if self._color_ns is not None and not 0 < color.time_ns - self._color_ns <= _FORGOTTEN_NS:
            self._tracks, self._search = [], HandSearch(self._network, self._detector)
        seconds = abs(color.time_ns - (self._color_ns or 0)) / SECOND
        self._color_ns = color.time_ns
        picture, view = ColorPicture(color), CameraView.of_color(frames.calibration, color)
        followed = len(self._tracks)
        self._follow(picture, view, seconds)
        arms = list(_arms(skeletons, view))
        taken = [id(arm) for arm in _owners(self._tracks, arms).values()]
        newcomers = self._search.newcomers(
            picture,
            view,
            color.time_ns,
            known=[track.marks for track in self._tracks],
            bare_arms=[arm for arm in arms if id(arm) not in taken],
            has_bodies=bool(arms),
            has_lost_one=len(self._tracks) < followed,
        )
        self._tracks = [*self._tracks, *map(_Track, newcomers)][:MAX_HANDS]
        owners = _owners(self._tracks, arms)
        is_timely = abs(color.time_ns - frames.time_ns) <= _LONGEST_SKEW_NS
        self._hands = [
            track.placed(
                view,
                distance_in_depth(track.marks, view, frames) if is_timely else None,
                owners.get(track),
                seconds,
            )
            for track in self._tracks
        ]
        return self._hands

    def _follow(self, picture: ColorPicture, view: CameraView, seconds: float) -> None:
        """Moves each followed hand on to this picture, and drops those that are gone, too small or duplicates."""
        kept: list[_Track] = []
        for track in self._tracks:
            looks = (self._network.landmarks(picture, crop) for crop in track.crops(seconds, view.lens.mirrored))
            marks = next((each for each in looks if each.presence > LEAST_PRESENCE), None)
            if marks is not None and not any(is_same_hand(marks, other.marks) for other in kept):
                track.advance(marks, seconds)
                is_readable = track.length >= _FEWEST_PIXELS and track.presence >= _LASTING_PRESENCE
                if is_readable and view.sees(marks.pixels[:, :2]).mean() > 0.5:
                    kept.append(track)
        self._tracks = kept


def _arms(skeletons: Mapping[int, F64Array], view: CameraView) -> Iterator[Arm]:
    """Yields each arm of these skeletons whose hand is in the camera's image."""
    for body, joints in skeletons.items():
        for side, hand in zip(SIDES, HANDS, strict=True):
            wrist = PARENTS[hand]
            own = joints[[PARENTS[wrist], wrist, hand]]
            for missing, stand_in in ((1, 2), (2, 1), (0, 1)):  # some skeletons have no wrists, or end at them
                if np.isnan(own[missing]).any():
                    own[missing] = own[stand_in]
            if own[1, 2] > 0 and view.sees(pixels := view.project(own))[2]:
                length = HAND_METERS * view.lens.fy / own[1, 2]
                crop = crop_at_wrist(pixels, length, view.lens.mirrored)
                yield Arm(body, side, pixels[1], float(own[1, 2]), length, crop)


def _owners(tracks: Sequence[_Track], arms: Sequence[Arm]) -> dict[_Track, Arm]:
    """Returns the arm of each hand that has one. The nearest pairs are made first."""
    pairs = []
    for track in tracks:
        for number, arm in enumerate(arms):
            apart = np.hypot(*track.marks.pixels[WRIST, :2] - arm.wrist) / max(track.length, arm.length)
            if apart < _WRIST_REACH and _ARM_SIZES[0] < track.length / arm.length < _ARM_SIZES[1]:
                wrongness = abs(track.rightness - (arm.side == "right"))
                pairs.append((apart + _WRONG_SIDE_COST * wrongness, number, track))
    numbers: dict[_Track, int] = {}
    for _, number, track in sorted(pairs, key=lambda pair: pair[0]):
        if track not in numbers and number not in numbers.values():
            numbers[track] = number
    return {track: arms[number] for track, number in numbers.items()}


def _share(cutoff_hertz: float, seconds: float) -> float:
    """Returns the share of the way to a new value that a low-pass filter goes in one step."""
    turn = cutoff_hertz * tau * seconds
    return turn / (1 + turn)
