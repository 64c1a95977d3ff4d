"""The estimator finds bodies, a body index and the floor in frame sets.

The same sets in the same order give the same results.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from kinectviz.model.arrays import F32Array, U8Array
from kinectviz.model.bodies import Joint
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BACKGROUND, BodyFrame, BodyIndexFrame
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.tracking.depth_floor import FloorFinder
from kinectviz.tracking.pose.frame_images import FAIR_CONFIDENCE, FrameImages, Sighting
from kinectviz.tracking.pose.hands import read_hands
from kinectviz.tracking.pose.networks import Networks
from kinectviz.tracking.pose.person import Person
from kinectviz.tracking.pose.pictures import warped
from kinectviz.tracking.pose.search import Search, is_same_person
from kinectviz.tracking.pose.steadying import Measurement

Mapper = Callable[..., Iterator[Any]]

_FOLLOWED_SECONDS = 0.5
"""For how long someone who was lost is still looked for where they should be."""
_BRIDGED_SECONDS = 0.11
"""How long someone is still shown after the network misses them, so that a missed frame leaves no hole in a
movement.
"""
_GUESSED_SECONDS = 1.5
"""The longest time for which a person's pose is guessed after the network last saw them."""
_REMEMBERED_SECONDS = 3.0
"""How long a person is remembered after they were last seen."""
_IMPOSSIBLE = 1e6


class Estimate(NamedTuple):
    """The pose model's result for one frame set: a body frame and a body index frame."""

    bodies: BodyFrame
    body_index: BodyIndexFrame


class Observation(NamedTuple):
    """The people, floor and body index that one frame set shows, before the joints are steadied."""

    people: tuple[Measurement, ...]
    floor: F32Array | None
    body_index: BodyIndexFrame


class Estimator:
    """Finds and follows people in the frame sets of one source, using the pose model's neural networks. The frame
    sets must be given in order.
    """

    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._floor_finder = FloorFinder()
        self._search = Search()
        self._people: list[Person] = []
        self._shown: list[Person] = []
        self._ids = count(1)
        self._last_ns: int | None = None

    def estimate(self, frames: FrameSet, mapper: Mapper = map) -> Estimate:
        """Returns a frame set's body frame and body index, with the joints smoothed using earlier frame sets.
        `mapper` works like `map`, and may process the people on several threads.
        """
        people, floor, index = self.observe(frames, mapper)
        bodies = tuple(one.filter.steadied(each) for one, each in zip(self._shown, people, strict=True))
        return Estimate(BodyFrame(frames.time_ns, frames.time_ns, bodies, floor), index)

    def observe(self, frames: FrameSet, mapper: Mapper = map) -> Observation:
        """Returns a frame set's people, floor and body index, without smoothing the joints. Call it in place of
        `estimate` to smooth them yourself with later frames too, as when reading a file.
        """
        lens = frames.calibration.depth
        if frames.depth and frames.depth.size != (lens.width, lens.height):
            frames = replace(frames, parts={})  # the last of a camera that has come back in another mode
        time_ns = frames.time_ns
        floor = self._floor_finder.floor(frames.depth, frames.calibration)
        images = FrameImages(frames, floor, self._networks)
        self._people = [
            each
            for each in self._people
            if each.seen_ns == self._last_ns or 0 <= each.unseen_for(time_ns) < _REMEMBERED_SECONDS
        ]
        sightings = self._follow(images, mapper)
        sightings += self._search.newcomers(images, sightings, is_urgent=len(sightings) < len(self._people))
        self._recognize(images, sightings)
        self._people = [each for each in self._people if not each.is_doubtful]
        seen = [each for each in self._people if each.seen_ns == time_ns]
        list(mapper(partial(read_hands, images, len(seen)), seen))
        self._last_ns = time_ns
        self._shown = []
        for each in self._people:
            if 0 <= each.unseen_for(time_ns) < _BRIDGED_SECONDS or _is_hidden(each, images, seen):
                self._shown.append(each)
            elif _has_bulk(each, images, seen):
                each.move_with(images.bulk_of(each.pixels), time_ns)
                self._shown.append(each)
        people = tuple(each.measurement(time_ns, images.scan is not None) for each in self._shown)
        return Observation(people, floor, BodyIndexFrame(time_ns, time_ns, _body_index(images, self._shown)))

    def _follow(self, images: FrameImages, mapper: Mapper) -> list[Sighting]:
        """Runs the body network where each known person is expected, and returns the skeletons found, without
        duplicates.
        """
        time_ns = images.time_ns
        followed = [
            each for each in self._people if each in self._shown or each.unseen_for(time_ns) < _FOLLOWED_SECONDS
        ]
        for each in self._people:
            each.pixels = each.pixels[:0]
        if images.scan and followed:
            shares = images.scan.share_out([each.joints_at(time_ns) for each in followed])
            for each, pixels in zip(followed, shares, strict=True):
                each.pixels = pixels
        leads = [each.lead(time_ns) for each in followed]
        distinct: list[Sighting] = []
        for each in sorted(filter(None, mapper(images.look, leads)), key=lambda each: -each.quality):
            if not any(is_same_person(each, other) for other in distinct):
                distinct.append(each)
        return distinct

    def _recognize(self, images: FrameImages, sightings: list[Sighting]) -> None:
        """Updates each known person with the detected skeleton that matches them, and adds a new person for each
        skeleton that is left over.

        Matching ignores whose expected position a skeleton was found at, since where two people cross, a search for
        one may find the other.
        """
        time_ns = images.time_ns
        costs = np.array([[one.match_cost(each, time_ns) for one in self._people] for each in sightings])
        costs = costs.reshape(len(sightings), len(self._people)).clip(max=_IMPOSSIBLE)
        matches = {
            row: column
            for row, column in zip(*linear_sum_assignment(costs), strict=True)
            if costs[row, column] < _IMPOSSIBLE
        }
        for row, column in matches.items():
            self._people[column].update(sightings[row], time_ns)
            if sightings[row].confidence >= FAIR_CONFIDENCE or images.shows_a_person(sightings[row]):
                self._people[column].sure_ns = time_ns
        for row in sorted(set(range(len(sightings))) - matches.keys()):
            if len(self._people) == MAX_PLAYERS:
                self._people.remove(min(self._people, key=lambda each: each.seen_ns))
            index = min(set(range(MAX_PLAYERS)) - {each.index for each in self._people})
            self._people.append(Person(next(self._ids), index, sightings[row], time_ns))


def _is_hidden(person: Person, images: FrameImages, seen: list[Person]) -> bool:
    """Returns whether `person`, who was not found in this frame, is probably hidden behind one of the people in
    `seen`.
    """
    own = person.joints_at(images.time_ns)[Joint.SPINE_MID]
    for other in seen:
        place = other.sighting.skeleton.joints[Joint.SPINE_MID]
        is_in_front = not (person.sighting.is_measured and other.sighting.is_measured) or place[2] < own[2] - 0.25
        if is_in_front and np.abs(own[:2] * place[2] / max(own[2], 0.1) - place[:2]).max() < 0.5:
            return True
    return False


def _has_bulk(person: Person, images: FrameImages, seen: list[Person]) -> bool:
    """Returns whether the depth image still shows a free-standing object where `person` should be, although the
    network did not find them. It is false if they have been lost too long, or if the object is one of the people in
    `seen`.
    """
    if not images.stands_free(person.pixels) or person.unseen_for(images.time_ns) > _GUESSED_SECONDS:
        return False
    return not any(np.isin(person.pixels, other.pixels).mean() > 0.5 for other in seen)


def _body_index(images: FrameImages, people: list[Person]) -> U8Array:
    """Returns an image that gives each pixel the index of the person it belongs to, or 255 for background.

    It is made from each person's depth pixels. Without depth, it is made from the network's segmentation masks.
    """
    if images.scan:
        return images.scan.body_index([(each.index, each.pixels) for each in people])
    width, height = images.depth_view.lens.width, images.depth_view.lens.height
    indices = np.full((height, width), BACKGROUND, np.uint8)
    scale = images.color_view.size / (width, height)
    for person in sorted(people, key=lambda each: -each.sighting.center[2]):
        if person.seen_ns == images.time_ns and (masked := person.mask()):
            mask, crop = masked
            corner, right, down = crop.from_image(np.array([(0, 0), (1, 0), (0, 1)]) * scale - 0.5) * len(mask)
            axes = np.array([right - corner, down - corner])
            indices[warped(mask, (width, height), axes, corner, 0, blend=False) > 127] = person.index
    return indices
