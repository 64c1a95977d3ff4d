"""Looks for people who have just come into view, a little in each frame: at blobs of a person's size, at changes,
and for faces.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import ceil

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array, U8Array
from kinectviz.model.bodies import Joint
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.tracking.pose.camera_view import CameraView
from kinectviz.tracking.pose.changes import Change, Changes
from kinectviz.tracking.pose.frame_images import FAIR_CONFIDENCE, FrameImages, Lead, Sighting
from kinectviz.tracking.pose.lifting import TRUNK
from kinectviz.tracking.pose.networks import Detection
from kinectviz.tracking.pose.pictures import Crop, Picture
from kinectviz.tracking.pose.scan import Blob, Flags, Scan
from kinectviz.tracking.pose.shaded_depth import ShadedDepthImage

_BLOB_PAUSE_NS = 125 * MILLISECOND
"""The pause between searches for people among the depth image's blobs."""
_CHANGE_PAUSE_NS = 90 * MILLISECOND
"""The pause between searches for people where the color image has changed."""
_FACE_PAUSE_NS = 390 * MILLISECOND
"""The pause between searches for faces. It is shorter in an empty room, and while somebody is lost."""
_FACE_PAUSE_WITH_DEPTH_NS = 790 * MILLISECOND
"""The pause that replaces `_FACE_PAUSE_NS` if the source has depth."""
_RETRY_NS, _LONGEST_RETRY_NS = 60 * MILLISECOND, 60 * SECOND
"""The first and the longest wait before an unchanged blob is tried again.

Each try makes the wait four times as long, but a blob that moves is tried at once.
"""
_TRIES = 2
"""How many tries the network gets in one search of the blobs."""
_FIRST_TRIES = 2 * MAX_PLAYERS
"""How many tries the network gets in the very first search of the blobs."""
_SQUARE_METERS = 0.15, 4.0
_HEIGHTS = (0.5, 2.6)
"""The least and the greatest height, in meters, of a blob that may be a person."""
_WIDEST_PERSON = 2.2
"""The most meters that one person's blob may measure across, or in depth."""
_ELBOW_ROOM = 0.38
"""The meters to either side of a head that belong to that person, when a blob is split into several people."""
_CLOSER_LOOKS = 3
_MOST_REJECTIONS = 64
_MOST_TILES_IN_A_ROW = 8
_SOME_DISTANCE = 2.0
"""The depth given to an aim that only the color camera will follow, for which any distance is the same."""


@dataclass
class _Rejection:
    """A record of a surface in the depth image that was checked and was not a person, with the time before which it
    is not checked again.
    """

    center: F32Array
    size: int
    count: int = 0
    until_ns: int = 0


class Search:
    """Searches frames for people who are not tracked yet.

    It remembers what has been tried, and when each kind of search (by depth surface, color change or face) is next
    due.
    """

    def __init__(self) -> None:
        self._farthest: F32Array | None = None
        self._rejections: list[_Rejection] = []
        self._blobs_ns: int | None = None
        self._faces_ns: int | None = None
        self._changes_ns: int | None = None
        self._changes = Changes()
        self._turn = 0

    def newcomers(self, images: FrameImages, known: Sequence[Sighting], is_urgent: bool) -> list[Sighting]:
        """Searches a frame set for people other than the `known`, and returns those that it finds.

        Each kind of search runs only at intervals, some of which are shorter if `is_urgent`. The first frame is
        searched all over, so that a file has its people from the start.
        """
        found = list(known)
        haste = 4 if is_urgent or not known else 1
        if images.scan and _is_due(self._blobs_ns, images, _BLOB_PAUSE_NS // haste):
            tries = _FIRST_TRIES if self._blobs_ns is None else _TRIES
            self._blobs_ns = images.time_ns
            self._try_blobs(images, images.scan, found, tries)
        if images.color and _is_due(self._changes_ns, images, _CHANGE_PAUSE_NS):
            self._changes_ns = images.time_ns
            self._changes.watch(images.color, images.color_view, images.time_ns)
            self._try_changes(images, images.color, found)
        pause_ns = (_FACE_PAUSE_NS if images.scan is None else _FACE_PAUSE_WITH_DEPTH_NS) // haste
        if _is_due(self._faces_ns, images, pause_ns):
            is_first = self._faces_ns is None
            self._faces_ns = images.time_ns
            self._try_faces(images, found, is_first)
        return found[len(known) :]

    def _try_blobs(self, images: FrameImages, scan: Scan, found: list[Sighting], tries: int) -> None:
        """Checks up to `tries` person-sized surfaces in the depth image that belong to nobody yet, and adds any
        people among them to `found`. Surfaces that have moved are checked first.
        """
        if self._farthest is None or self._farthest.shape != scan.meters.shape:
            self._farthest = scan.meters
        self._farthest = np.maximum(self._farthest, scan.meters)
        # Someone who leans on the furniture is one thing with it, but stands out from the room as it was.
        moved = scan.meters < self._farthest - 0.2
        for among in (moved, scan.standing):
            for blob in sorted(scan.blobs(_unclaimed(scan, found) & among, *_SQUARE_METERS), key=_distance):
                rejection = self._rejection_of(blob)
                if not tries or len(found) >= MAX_PLAYERS or rejection.until_ns > images.time_ns:
                    continue
                leads = _leads_in(blob, images.up)
                count = len(found)
                if leads:
                    tries -= 1
                for lead in leads:
                    if len(found) < MAX_PLAYERS and _unclaimed(scan, found).ravel()[lead.pixels].mean() > 0.6:
                        _admit(images, lead, found)
                if leads and len(found) == count:
                    rejection.until_ns = images.time_ns + min(
                        _RETRY_NS << min(2 * rejection.count, 12), _LONGEST_RETRY_NS
                    )
                    rejection.count += 1
                    others = (each for each in self._rejections if each is not rejection)
                    self._rejections = [*others, rejection][-_MOST_REJECTIONS:]

    def _rejection_of(self, blob: Blob) -> _Rejection:
        """Returns the record of earlier failures to find a person in a depth surface of this position and size, or
        a new record if there is none.
        """
        center = blob.points.mean(axis=0)
        size = len(blob.pixels)
        same = (
            each
            for each in self._rejections
            if abs(each.size - size) < 0.2 * size and np.abs(each.center - center).max() < 0.1
        )
        return next(same, _Rejection(center, size))

    def _try_changes(self, images: FrameImages, picture: Picture, found: list[Sighting]) -> None:
        """Searches a changed region of the color image for new people, and adds them to `found`. It goes on to
        further regions until one has nobody new.
        """
        view = images.color_view
        count = -1
        while count < len(found) < MAX_PLAYERS:
            if (change := self._changes.next_to_search(view, [each.skeleton.joints for each in found])) is None:
                return
            count = len(found)
            _try_tiles(images, picture, view, _tiles_on(change, view), found)
            width, height = change.size
            if len(found) == count and height > 1.5 * width:  # perhaps someone whose face does not show
                crop = Crop(change.center, np.array([0, -0.65 * height]), view.lens.mirrored)
                _admit(images, Lead(view.aim(crop, _SOME_DISTANCE)), found)

    def _try_faces(self, images: FrameImages, found: list[Sighting], is_first: bool) -> None:
        """Runs the face detector on one square tile of the camera image, taking the tiles in turn, and adds any new
        people to `found`. On the first frame it covers the whole image.
        """
        picture: Picture
        coarse, fine = _tiles(images.color_view)
        if images.color and not (images.scan and images.color.is_dark(coarse[-1])):
            picture, view = images.color, images.color_view
        elif images.scan:
            picture = ShadedDepthImage(images.scan, np.flatnonzero(_unclaimed(images.scan, found)))
            view = images.depth_view
            coarse, fine = _tiles(view)
        else:
            return
        self._turn += 1
        tiles = fine if self._turn % 3 == 0 else coarse
        turn = self._turn // 3 if tiles is fine else self._turn - self._turn // 3
        everywhere = coarse + fine if picture is images.color else coarse
        _try_tiles(images, picture, view, everywhere if is_first else [tiles[turn % len(tiles)]], found)


def _try_tiles(
    images: FrameImages, picture: Picture, view: CameraView, tiles: Sequence[Crop], found: list[Sighting]
) -> None:
    """Runs the face detector on these tiles, and adds any new people to `found`."""
    for tile in tiles:
        if len(found) >= MAX_PLAYERS:
            return
        for detection in images.networks.detect(_MaskedFaces(picture, list(_heads(view, found))), tile):
            is_known = any(np.abs(detection.face - head).max() < 1.5 * size for head, size in _heads(view, found))
            if not is_known and len(found) < MAX_PLAYERS and (lead := _lead_to(detection, images, view, found)):
                _admit(images, lead, found)


def is_same_person(one: Sighting, other: Sighting) -> bool:
    """Returns whether two sightings are so close together that they must be of one person."""
    a, b = one.skeleton.joints, other.skeleton.joints
    if one.is_measured and other.is_measured:
        return bool(np.linalg.norm(one.center - other.center) < 0.25)
    spine = [Joint.HEAD, Joint.SPINE_SHOULDER, Joint.SPINE_BASE]
    gaps = np.linalg.norm(a[spine] / a[spine, 2:] - b[spine] / b[spine, 2:], axis=1) * a[TRUNK, 2].mean()
    return bool(np.median(gaps) < 0.15)


def _admit(images: FrameImages, lead: Lead, found: list[Sighting]) -> None:
    """Runs the body network a few times on the region that `lead` gives, and adds the result to `found` if it is
    convincingly a person and is not there already.

    The network sees people in clutter too, so a new person needs stronger evidence than a known one.
    """
    sighting = images.look(lead)
    for _ in range(_CLOSER_LOOKS):
        if sighting is None or (sighting := images.look_again(sighting)) is None:
            return
        if any(is_same_person(sighting, other) for other in found):
            return
        if images.shows_a_person(sighting):
            found.append(sighting)
            return
        if sighting.confidence < FAIR_CONFIDENCE:
            return


def _is_due(last_ns: int | None, images: FrameImages, pause_ns: int) -> bool:
    return last_ns is None or not 0 <= images.time_ns - last_ns < pause_ns


def _unclaimed(scan: Scan, found: Sequence[Sighting]) -> Flags:
    """Returns a mask of the pixels above the floor that belong to nobody who has been found."""
    free = scan.standing.copy()
    for each in found:
        free.ravel()[each.pixels] = False
    return free


def _distance(blob: Blob) -> float:
    return float(blob.points[:, 2].mean())


def _leads_in(blob: Blob, up: F64Array) -> list[Lead]:
    """Returns the regions of a depth surface in which to look for a person, or none if it has the wrong size.

    One region is the whole surface. If it is wide enough for several people, there is one under each high point,
    which may be a head.
    """
    heights = (blob.points * up).sum(axis=1)
    across = blob.points[:, 0]
    low, high = heights.min(), heights.max()
    if not _HEIGHTS[0] < high - low < _HEIGHTS[1] or np.ptp(blob.points[:, 2]) > _WIDEST_PERSON:
        return []
    parts = [np.ones(len(across), bool)] if np.ptp(across) < _WIDEST_PERSON else []
    rest = (heights > low + 0.7 * (high - low)) & (np.ptp(across) > 2 * _ELBOW_ROOM)
    while rest.any() and len(parts) <= MAX_PLAYERS:
        peak = across[rest][heights[rest].argmax()]
        parts.append(np.abs(across - peak) < 0.8 * _ELBOW_ROOM)
        rest &= np.abs(across - peak) > _ELBOW_ROOM
    leads = []
    for part in parts:
        middle = np.median(blob.points[part], axis=0)
        top = heights[part].max()
        reach = np.clip(0.48 * (top - low), 0.65, 1.1)
        hips = middle + up * (top - reach - middle @ up)
        leads.append(Lead(np.array([hips, hips + up * 1.3 * reach]), blob.pixels[part]))
    return leads


def _lead_to(detection: Detection, images: FrameImages, view: CameraView, found: Sequence[Sighting]) -> Lead | None:
    """Returns the region in which to look for the body of a detected face. It returns None if the face was detected
    in the depth image, but not on a surface that still belongs to nobody.
    """
    if images.scan is None or view is images.color_view:
        return Lead(view.aim(detection.crop, _SOME_DISTANCE))
    free = np.flatnonzero(_unclaimed(images.scan, found))
    points = images.scan.points(free)
    on_face = np.abs(view.project(points[::3]) - detection.face).max(axis=1) < detection.crop.side / 25
    if not on_face.any():
        return None
    aim = view.aim(detection.crop, float(np.quantile(points[::3][on_face, 2], 0.3)) + 0.1)
    near = (np.abs(points[:, 2] - aim[0, 2]) < 0.6) & (np.linalg.norm(points - aim[0], axis=1) < 1.2)
    return Lead(aim, free[near])


def _tiles(view: CameraView) -> tuple[list[Crop], list[Crop]]:
    """Returns (coarse, fine), two lists of square crops that cover the camera image, for the face detector.

    The coarse ones are the whole image and squares as large as its shorter side. The fine ones are about half that
    size, because the detector misses small faces.
    """

    def squares(side: float) -> list[Crop]:
        counts = [min(ceil((length - side) / (0.75 * side)) + 1, _MOST_TILES_IN_A_ROW) for length in view.size]
        rows = (
            np.linspace(side / 2, length - side / 2, count) if count > 1 else [length / 2]
            for length, count in zip(view.size, counts, strict=True)
        )
        return [Crop(np.array(center), np.array([0, -side / 2]), view.lens.mirrored) for center in product(*rows)]

    return squares(view.size.max()) + squares(view.size.min()), squares(view.size.min() * 0.6)


def _tiles_on(change: Change, view: CameraView) -> list[Crop]:
    """Returns the crops in which to look for faces after a region of the color image has changed.

    Usually that is one square around the region, whose size differs at each try. If nearly the whole image has
    changed, it is tiles that cover all of it.
    """
    if change.searches < 0.5 and (change.size > 0.8 * view.size).all():
        coarse, fine = _tiles(view)
        return coarse + fine
    side = np.clip(
        change.size.max() * (1.3, 1.8, 1.0)[round(change.searches) % 3], *view.size.max() * np.array([0.25, 1])
    )
    return [Crop(change.center, np.array([0, -side / 2]), view.lens.mirrored)]


def _heads(view: CameraView, found: Sequence[Sighting]) -> Iterator[tuple[F64Array, float]]:
    """Yields the pixel and the radius of each found person's head."""
    for each in found:
        head = each.skeleton.joints[Joint.HEAD]
        yield view.project(head[None])[0], 0.13 * view.lens.fy / head[2]


@dataclass(frozen=True)
class _MaskedFaces:
    """A camera image with the known people's faces blacked out, because the detector tends to find only the
    clearest face.
    """

    picture: Picture
    heads: Sequence[tuple[F64Array, float]]

    def cut(self, crop: Crop, side: int) -> U8Array:
        image = self.picture.cut(crop, side)
        for head, radius in self.heads:
            reach = np.array([[-radius], [radius]]) / crop.side
            (left, top), (right, bottom) = ((crop.from_image(head) + reach).clip(0, 1) * side).astype(int)
            image[top:bottom, left:right] = 0
        return image
