"""Measures of the pose model on real people, for benchmarks/real_pose.py and for the tests that sample it."""

from dataclasses import dataclass, replace
from xml.etree import ElementTree

import numpy as np

import kinectviz
from kinectviz import Joint, Tracking
from kinectviz.model.bodies import HANDS, JOINT_COUNT, PARENTS
from kinectviz.model.clock import SECOND
from kinectviz.model.frames import Stream
from kinectviz.model.lens import Lens
from kinectviz.sources.skeletons.inputs import seen_in_color
from kinectviz.tracking.pose.lifting import joint_pixels
from kinectviz.tracking.pose.pictures import ColorPicture, Crop
from tests.tracking.pose.staging import LIMBS

WRISTS = [Joint.WRIST_LEFT, Joint.WRIST_RIGHT]
LIMB_ENDS = [joint for joint in LIMBS if joint.name.startswith(("ELBOW", "WRIST", "KNEE", "ANKLE"))]
FAR = 0.2
KINECT_LEAD = 1.5
"""In UTD-MHAD's files, the skeleton is this many frames ahead of the depth image that has its number."""


def distance(one, other=0):
    return np.linalg.norm(one - other, axis=-1)


@dataclass
class Track:
    """One person through a clip: (frames, 25, 3) positions, NaN where they were not found."""

    positions: np.ndarray
    tracked: np.ndarray

    @classmethod
    def of(cls, bodies):
        """Takes each frame's bodies, and follows the nearest."""
        nearest = [min(each, key=lambda body: body.positions[0, 2], default=None) for each in bodies]
        return cls(
            np.array([body.positions if body else np.full((JOINT_COUNT, 3), np.nan) for body in nearest]),
            np.array([body.tracking if body else np.zeros(JOINT_COUNT) for body in nearest]) == Tracking.TRACKED,
        )

    def delayed(self, frames):
        numbers = (np.arange(len(self.positions)) - frames).clip(0, len(self.positions) - 1)
        before, after = self.positions[np.floor(numbers).astype(int)], self.positions[np.ceil(numbers).astype(int)]
        return replace(self, positions=before + (after - before) * (numbers % 1)[:, None, None])

    def errors(self, reference):
        return distance(self.positions, reference.positions)[:, LIMBS]

    @property
    def jitters(self):
        """The second differences of the limbs' joints, which are zero for a steady movement."""
        return distance(np.diff(self.positions[:, LIMBS], 2, axis=0))

    @property
    def limb_variation(self):
        """The standard deviation of a limb's length over its mean, averaged over the eight limbs."""
        lengths = distance(self.positions[:, LIMB_ENDS], self.positions[:, np.take(PARENTS, LIMB_ENDS)])
        return float(np.mean(np.nanstd(lengths, axis=0) / np.nanmean(lengths, axis=0)))


def far_share(tracks, references):
    """Returns the share of the tracked joints that are over 20 cm from the reference."""
    errors = np.concatenate([one.errors(other) for one, other in zip(tracks, references, strict=True)])
    return float((errors[np.concatenate([each.tracked[:, LIMBS] for each in tracks])] > FAR).mean())


def _is_fast(reference):
    return distance(np.gradient(reference.positions[:, WRISTS], axis=0)) > 0.05


def lag(track, raw, reference):
    """Returns by how many frames the wrists follow the raw ones, where the reference's move over 5 cm a frame."""
    delays = np.arange(-30, 40) / 10
    gaps = [
        distance(track.positions, raw.delayed(each).positions)[:, WRISTS][_is_fast(reference)] for each in delays
    ]
    return float(delays[np.nanmean(np.minimum(gaps, FAR), axis=1).argmin()])


def speed_kept(track, raw, reference):
    """Returns the wrists' median speed over the raw ones', where the reference's move over 5 cm a frame."""
    ours, theirs = (distance(np.gradient(each.positions[:, WRISTS], axis=0)) for each in (track, raw))
    return float(np.nanmedian((ours / theirs)[_is_fast(reference)]))


def joined(tracks):
    return Track(
        np.concatenate([each.positions for each in tracks]), np.concatenate([each.tracked for each in tracks])
    )


def claps(track, rate):
    tracker, count = kinectviz.Tracker(), 0
    for number, (positions, tracked) in enumerate(zip(track.positions, track.tracked, strict=True)):
        body = kinectviz.Body(1, positions, tracking=np.where(tracked, Tracking.TRACKED, Tracking.INFERRED))
        frames = tracker.track(kinectviz.FrameSet.from_arrays(bodies=[body], time=number / rate))
        count += sum(event.kind == "clap" for event in frames.events)
    return count


def hands_on_the_body(sets, frames_later):
    """Returns whether each fast hand of the source's own skeleton lies on the person in a later depth image."""
    positions, hits = Track.of(each.bodies for each in sets).positions[:, list(HANDS)], []
    for number, side in np.argwhere(distance(np.gradient(positions, axis=0))[:-4] > 0.05):
        frames, hand = sets[number + frames_later], positions[number, side]
        column, row = np.rint(frames.calibration.depth.project(hand)).astype(int).clip(min=2)
        meters = frames.depth.millimeters[row - 2 : row + 3, column - 2 : column + 3] / 1000
        hits.append((np.abs(meters - hand[2]) < 0.08).any())
    return hits


def unsteadied(networks, sets):
    from kinectviz.tracking.pose.estimator import Estimator

    estimator = Estimator(networks)
    return Track.of([each.body for each in estimator.observe(frames).people] for frames in sets)


def from_file(path, **options):
    with kinectviz.open(path, **options) as source:
        return Track.of(frames.bodies for frames in source)


def as_if_live(networks, sets):
    """Yields each set's bodies as a live source gets them, from that set and the ones before it."""
    from kinectviz.tracking.pose.estimator import Estimator

    estimator = Estimator(networks)
    for frames in sets:
        if frames.depth is None:
            frames = replace(frames, calibration=seen_in_color(frames.calibration, False))
        yield estimator.estimate(frames).bodies.bodies


def four_people(data, streams):
    """Returns the one set of four-people-rgbd with only these streams."""
    with kinectviz.open(data / "four-people-rgbd") as source:
        frames = source[0]
    return replace(frames, parts={Stream(name): frames.parts[name] for name in streams.split(",")})


def without_columns(frames, first, last):
    """Returns the set with no depth, and plain gray for color, between two shares of its width."""
    parts = {}
    if frames.depth:
        depth = frames.depth.millimeters.copy()
        depth[:, round(first * depth.shape[1]) : round(last * depth.shape[1])] = 0
        parts[Stream.DEPTH] = replace(frames.depth, millimeters=depth)
    if frames.color:
        color = frames.color.rgb().copy()
        color[:, round(first * color.shape[1]) : round(last * color.shape[1])] = 110
        parts[Stream.COLOR] = kinectviz.FrameSet.from_arrays(color=color).color
    return replace(frames, parts=parts)


def at_frame(frames, number):
    time_ns = number * SECOND // 30
    parts = {stream: replace(part, time_ns=time_ns) for stream, part in frames.parts.items()}
    return replace(frames, time_ns=time_ns, parts=parts)


def newcomer_seconds(networks, frames, first, last, arrival):
    """Returns how long someone between two shares of the width goes unfound, if they appear at frame `arrival`."""
    before = without_columns(frames, first, last)
    sets = (at_frame(before if number < arrival else frames, number) for number in range(arrival + 90))
    lens = frames.calibration.color
    for number, bodies in enumerate(as_if_live(networks, sets)):
        places = (lens.project(body.positions[Joint.SPINE_MID])[0] / lens.width for body in bodies)
        if number >= arrival and any(first < place < last for place in places):
            return (number - arrival) / 30
    return np.inf


def lab_cameras(folder):
    """Returns each camera of four-views as its lens, its turn from the lab's axes, and its place in meters."""
    cameras = []
    for camera in ElementTree.parse(folder / "Calib.qca.txt").iter("camera"):
        pose, optics = (
            {name: float(value) for name, value in camera.find(part).items()} for part in ("transform", "intrinsic")
        )
        # Qualisys counts in 64ths of a pixel, and its cameras look along -Z with X to their right.
        numbers = (optics[name] / 64 for name in ("focalLengthU", "focalLengthV", "centerPointU", "centerPointV"))
        lens = Lens(1088, 1920, *numbers, radial=(optics["radialDistortion1"], optics["radialDistortion2"]))
        turn = np.diag([-1, 1, -1]) @ [[pose[f"r{row}{column}"] for column in "123"] for row in "123"]
        cameras.append((lens, turn, np.array([pose[axis] for axis in "xyz"]) / 1000))
    return cameras


def _landmarks_of_the_nearest(networks, path, count):
    """Returns (frames, 25, 2) pixels straight from the network, with none of the estimator's steadying."""
    pixels, crop = [], None
    with kinectviz.open(path) as source:
        for frames in source[:count]:
            picture = ColorPicture(frames.color)
            if crop is None:
                middle = Crop(np.array([540.0, 800]), np.array([0, -600.0]), mirrored=False)
                crop = max((each.crop for each in networks.detect(picture, middle)), key=lambda each: each.side)
                crop = networks.landmarks(picture, crop).next_crop
            marks = networks.landmarks(picture, crop)
            crop = marks.next_crop
            pixels.append(joint_pixels(marks))
    return np.array(pixels)


def triangulated(networks, folder, count=100):
    """Returns the model-labelled reference in each camera's space, and its rays' median miss in meters."""
    cameras, across = lab_cameras(folder), []
    for number, (lens, turn, _) in enumerate(cameras, 1):
        pixels = _landmarks_of_the_nearest(networks, folder / f"cam0{number}.mp4", count)
        rays = np.append(lens.unproject(pixels[..., 0], pixels[..., 1]), np.ones_like(pixels[..., :1]), -1) @ turn
        rays /= distance(rays)[..., None]
        across.append(np.eye(3) - rays[..., :, None] * rays[..., None, :])
    across, places = np.array(across), np.array([place for *_, place in cameras])[:, None, None, :, None]
    misses = np.ones(across.shape[:3])
    for _ in range(10):  # a view that disagrees with the others counts for less each time
        weighted = across / np.maximum(misses, 0.02)[..., None, None]
        points = np.linalg.solve(weighted.sum(axis=0), (weighted @ places).sum(axis=0))
        misses = distance((across @ (points - places))[..., 0])
    tracked = np.ones(points.shape[:2], bool)
    views = [Track((points[..., 0] - place) @ turn.T, tracked) for _, turn, place in cameras]
    return views, float(np.median(misses[..., LIMBS]))


def shape_errors(track, reference):
    """Returns the limbs' errors once each frame is centered, and the clip scaled, to the reference."""
    ours, theirs = (each.positions[:, LIMBS] for each in (track, reference))
    ours, theirs = (each - each.mean(axis=1, keepdims=True) for each in (ours, theirs))
    return distance(ours * np.nanmedian(distance(theirs).sum(axis=1) / distance(ours).sum(axis=1)), theirs)


def bend_errors(track, reference):
    """Returns the errors of the angles at the elbows and knees, in degrees."""
    ends = [joint for joint in LIMB_ENDS if PARENTS[joint] in LIMB_ENDS]
    middles = np.take(PARENTS, ends)

    def bends(positions):
        upper, lower = (positions[:, each] - positions[:, middles] for each in (np.take(PARENTS, middles), ends))
        return np.degrees(np.arctan2(distance(np.cross(upper, lower)), (upper * lower).sum(axis=-1)))

    return np.abs(bends(track.positions) - bends(reference.positions))
