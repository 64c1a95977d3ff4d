"""Holds one frame set's images, and looks for a person at a given place in them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.bodies import ANKLES, SHOULDERS, Joint
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.tracking.pose.camera_view import CameraView
from kinectviz.tracking.pose.lifting import TRUNK, Skeleton, joint_pixels, lifted, placed_by_size, trunk_length
from kinectviz.tracking.pose.networks import Landmarks, Networks
from kinectviz.tracking.pose.pictures import ColorPicture, Crop, Picture
from kinectviz.tracking.pose.scan import Pixels, Scan, along_bones, distances_to_bones
from kinectviz.tracking.pose.shaded_depth import ShadedDepthImage

FAIR_CONFIDENCE = 0.5
"""The confidence from which a sighting of a person is good enough to use."""
_SURE_CONFIDENCE = 0.66
"""The confidence from which a sighting is surely of a person."""

_LONGEST_SKEW_NS = 40 * MILLISECOND
"""The largest time between color and depth at which color is used.

Beyond it, they show a moving hand in different places.
"""
_LEAST_CONFIDENCE = 0.35
_LEAST_SQUARE_METERS = 0.08
_GOOD_FIT = 0.75
_LEAST_OUTLINE = 0.45
"""The least `outline_share` of a person seen in depth, where a patch of wall can look like someone."""
_LEAST_OUTLINE_IN_COLOR = 0.1
"""The least `outline_share` of a person seen in color, where only a poster can look like someone."""
_TRUNK_METERS = (0.2, 0.8)
"""The shortest and the longest trunk that a person can have."""
_WIDEST_SHOULDERS = 0.65
"""The most meters between a person's shoulders."""
_MOST_SURFACE_POINTS = 1500
_LEAST_READINGS = 4
"""How many of the points along someone's bones need a depth reading to place that person."""
_TELLING_SHARE_READ = 0.6
"""The share of the points along someone's bones that need a depth reading to reject them as a picture."""
_LEAST_EXPLAINED = 0.85
_FIGURE_CONFIDENCE = 0.45
"""The least confidence at which a clear human shape in the depth image is accepted as a person."""
_FIGURE_OUTLINE = 0.85
"""The least `outline_share` of a clear human shape."""
_FIGURE_EXPLAINED = 0.95
"""The least share of a clear human shape that its skeleton must account for."""
_FIGURE_METERS = (1.0, 2.0)
"""The least and the greatest height of a clear human shape."""
_FIGURE_SQUARE_METERS = (0.25, 1.2)
"""The least and the greatest area of a clear human shape."""


@dataclass(frozen=True)
class Lead:
    """A region of the camera images in which to look for a person, with whatever is already known of them."""

    aim: F64Array
    """The crop to look in, as `CameraView.crop` takes it."""
    pixels: Pixels = field(default_factory=lambda: np.zeros(0, np.intp))
    """The person's pixels in the depth scan, if there is a scan."""
    joints: F64Array | None = None
    tries_color: bool = True
    wants_mask: bool = False
    lengths: F64Array | None = None
    """The lengths of the person's bones, if they are known."""


@dataclass(frozen=True)
class Sighting:
    """A person's skeleton as the body network found it in one frame set, with measures of how reliable it is."""

    skeleton: Skeleton
    marks: Landmarks
    aim: F64Array
    fit: float
    """The share of the joints in view that were seen."""
    confidence: float
    in_color: bool
    pixels: Pixels
    bulk: F32Array | None
    """The middle of the person's surface in depth, or None if depth does not show them."""
    clothes: F64Array | None = None
    """The RGB of the chest and of the hips."""

    @property
    def is_measured(self) -> bool:
        """Whether depth gave the person's distance. If it did not, the distance is a guess from their size."""
        return self.bulk is not None

    @property
    def is_sure(self) -> bool:
        return self.confidence >= _SURE_CONFIDENCE

    @property
    def quality(self) -> float:
        return self.fit * self.confidence

    @cached_property
    def center(self) -> F64Array:
        return np.asarray(self.skeleton.joints[TRUNK].mean(axis=0))


class FrameImages:
    """One frame set's color image and downsampled depth image, with methods that run the pose networks on them to
    find people.
    """

    def __init__(self, frames: FrameSet, floor: F32Array | None, networks: Networks) -> None:
        self.time_ns = frames.time_ns
        self.networks = networks
        self.scan = Scan(frames.depth, frames.calibration, floor) if frames.depth else None
        self.up = np.array([0.0, 1, 0]) if floor is None else floor[:3].astype(np.float64)
        self.depth_view = CameraView.of_depth(frames.calibration, self.scan.step if self.scan else 1)
        color = frames.color
        is_timely = color and (not self.scan or abs(color.time_ns - frames.time_ns) <= _LONGEST_SKEW_NS)
        self.color = ColorPicture(color) if color and is_timely else None
        self.color_view = CameraView.of_color(frames.calibration, color) if color else self.depth_view

    def look(self, lead: Lead) -> Sighting | None:
        """Runs the body network on the region that `lead` gives, and returns the person found there, or None. It
        uses the color image if that shows the person well, and otherwise also tries the depth image.
        """
        if self.scan is None:
            return self._look_in(self.color, lead) if self.color else None
        in_color = None
        outline = self._outline_of(lead.pixels)
        is_flat = 0 <= outline < _LEAST_OUTLINE_IN_COLOR
        if self.color and lead.tries_color and not is_flat and self._is_lit(lead.aim):
            in_color = self._look_in(self.color, lead if outline >= 0 else replace(lead, pixels=lead.pixels[:0]))
        is_good = in_color and in_color.fit >= _GOOD_FIT and in_color.confidence >= FAIR_CONFIDENCE
        if is_good or outline < _LEAST_OUTLINE:
            return in_color
        head = None if lead.joints is None else lead.joints[[Joint.SPINE_SHOULDER, Joint.HEAD]]
        in_depth = self._look_in(ShadedDepthImage(self.scan, lead.pixels, head), lead)
        return max(filter(None, (in_color, in_depth)), key=lambda each: (each.is_sure, each.quality), default=None)

    def shows_a_person(self, sighting: Sighting) -> bool:
        """Returns whether a detected skeleton is convincingly a real person, judged from this frame alone.

        The check is needed because the network also finds skeletons in clutter.
        """
        if sighting.is_sure and sighting.in_color:
            return True
        if self.scan is None or not sighting.is_measured:
            return False
        joints = sighting.skeleton.joints
        pixels = sighting.pixels
        explained = (distances_to_bones(self.scan.points(pixels), joints) < 0.22).mean()
        if sighting.is_sure and sighting.fit >= _GOOD_FIT and explained >= _LEAST_EXPLAINED:
            return True
        # The network doubts someone who is seen from behind, but furniture has no such outline from head to feet.
        return bool(
            sighting.confidence >= _FIGURE_CONFIDENCE
            and sighting.marks.presence > 0.9
            and explained >= _FIGURE_EXPLAINED
            and sighting.skeleton.seen[ANKLES].all()
            and _FIGURE_METERS[0] < (joints[Joint.HEAD] - joints[ANKLES].mean(axis=0)) @ self.up < _FIGURE_METERS[1]
            and _FIGURE_SQUARE_METERS[0] < self.scan.area(pixels) < _FIGURE_SQUARE_METERS[1]
            and self.scan.outline_share(pixels) > _FIGURE_OUTLINE
        )

    def stands_free(self, pixels: Pixels) -> bool:
        """Returns whether these depth pixels form a separate object that is big enough to be much of a person, and
        not a patch of something larger, such as a wall.
        """
        scan = self.scan
        return bool(scan and scan.area(pixels) > 2 * _LEAST_SQUARE_METERS and scan.outline_share(pixels) > 0.8)

    def bulk_of(self, pixels: Pixels) -> F32Array | None:
        """Returns the mean camera-space position of these pixels of the downsampled depth image, or None if there
        are none.
        """
        return self.scan.points(pixels[::4]).mean(axis=0) if self.scan and len(pixels) else None

    def look_again(self, sighting: Sighting) -> Sighting | None:
        """Runs the body network again, on a crop fitted to the skeleton that it has just found, for a better
        result. It returns the new sighting, or None if nobody is found.
        """
        joints = sighting.skeleton.joints
        pixels = self.scan.share_out([joints])[0] if self.scan and sighting.is_measured else sighting.pixels
        return self.look(Lead(sighting.aim, pixels, joints, sighting.in_color, wants_mask=True))

    def _outline_of(self, pixels: Pixels) -> float:
        """Returns the fraction of these depth pixels' outline that is a real edge in depth, or -1 if their area is
        too small for a person.
        """
        scan = self.scan
        return scan.outline_share(pixels) if scan and scan.area(pixels) >= _LEAST_SQUARE_METERS else -1.0

    def _is_lit(self, aim: F64Array) -> bool:
        """Returns whether the chest of a person in the region `aim` would be inside the color image, and bright
        enough there to be seen.
        """
        if self.color is None:
            return False
        crop = self.color_view.crop(aim)
        chest = replace(crop, center=crop.center + crop.up / 4, up=crop.up / 2)
        return bool(self.color_view.sees(chest.center)) and not self.color.is_dark(chest)

    def _look_in(self, picture: Picture, lead: Lead) -> Sighting | None:
        """Runs the body network on the region that `lead` gives, in one image (either color or shaded depth).

        It returns the person found there, with their skeleton in camera space, or None.
        """
        in_color = picture is self.color
        view = self.color_view if in_color else self.depth_view
        marks = self.networks.landmarks(picture, view.crop(lead.aim), lead.wants_mask and not self.scan)
        confidence = marks.confidence(view.sees(marks.pixels))
        pixels = joint_pixels(marks)
        if not confidence > _LEAST_CONFIDENCE:
            return None
        own = lead.pixels
        skeleton = self._lifted(marks, view, lead.pixels, lead.lengths)
        if skeleton is None and in_color:
            own, skeleton = self._placed_anew(marks)
        if skeleton is None:
            return None
        in_view = view.sees(pixels)
        clothes = None
        if isinstance(picture, ColorPicture):
            chest, hips = pixels[[Joint.SPINE_MID, Joint.SPINE_BASE]]
            samples = picture.samples(Crop((chest + hips) / 2, chest - hips, False))
            clothes = samples[:, 3:5].reshape(2, -1, 3).mean(axis=1)
            if len(own) and not skeleton.seen.all():
                in_view &= self.depth_view.sees(self.depth_view.project(skeleton.joints))
        fit = float((skeleton.seen & in_view).sum() / max(in_view.sum(), 1))
        aim = view.aim(marks.next_crop, float(skeleton.joints[TRUNK, 2].mean()))
        return Sighting(skeleton, marks, aim, fit, confidence, in_color, own, self.bulk_of(own), clothes)

    def _lifted(
        self, marks: Landmarks, view: CameraView, pixels: Pixels, lengths: F64Array | None = None
    ) -> Skeleton | None:
        """Returns the 3D skeleton made from the network's 2D landmarks and a person's depth pixels. It returns None
        if the landmarks miss those pixels, or if the skeleton is not of human size.
        """
        if self.scan is None or not len(pixels):
            return None
        skeleton = lifted(
            marks, view, self.scan.points(pixels[:: len(pixels) // _MOST_SURFACE_POINTS + 1]), lengths
        )
        return skeleton if skeleton and _is_human(skeleton.joints) else None

    def _placed_anew(self, marks: Landmarks) -> tuple[Pixels, Skeleton | None]:
        """Searches the depth image for a person who was found in the color image, and returns (their depth pixels,
        their 3D skeleton).

        Depth misses someone in black, in sunlight or out of range. They get no pixels, and their distance is
        guessed from their apparent size. The skeleton is None if depth shows a flat surface, such as a poster, or a
        figure that is not of human size.
        """
        none = np.zeros(0, np.intp)
        guess = placed_by_size(marks, self.color_view)
        if guess is None or self.scan is None:
            return none, guess
        samples = along_bones(guess.joints)
        samples = samples[self.color_view.sees(self.color_view.project(samples))]
        readings = self.scan.readings_at(self.depth_view.project(samples))
        scales = (readings / samples[:, 2])[readings > 0]
        if len(scales) < _LEAST_READINGS:
            return none, guess
        joints = guess.joints * np.median(scales)
        (pixels,) = self.scan.share_out([joints])
        outline = self._outline_of(pixels)
        if outline >= _LEAST_OUTLINE_IN_COLOR and (skeleton := self._lifted(marks, self.color_view, pixels)):
            return pixels, skeleton
        is_picture = 0 <= outline < _LEAST_OUTLINE_IN_COLOR or not _is_human(joints)
        return none, None if is_picture and len(scales) > _TELLING_SHARE_READ * len(samples) else guess


def _is_human(joints: F64Array) -> bool:
    """Returns whether a skeleton's trunk and shoulders are of a size that people have."""
    shoulders = np.linalg.norm(np.subtract(*joints[SHOULDERS]))
    return bool(_TRUNK_METERS[0] < trunk_length(joints) < _TRUNK_METERS[1] and shoulders < _WIDEST_SHOULDERS)
