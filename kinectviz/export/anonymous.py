"""Makes a copy of a take that may be shared: the joints and headless depth of chosen people, and nothing else."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from kinectviz.analysis.body_tracks import BodyTracks
from kinectviz.formats.recording import Recording
from kinectviz.model.arrays import Timestamps
from kinectviz.model.calibration import Calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import BACKGROUND, BodyFrame, BodyIndexFrame, DepthFrame, Frame, Stream
from kinectviz.model.provenance import Provenance
from kinectviz.model.silhouettes import headless_pixels
from kinectviz.sources.pairing import UNPAIRED
from kinectviz.tracking.identities import Person, plain_subject

log = logging.getLogger(__name__)

_IMAGES = (Stream.DEPTH, Stream.BODY_INDEX)
_SAMPLED_FRAMES = 24


class AnonymousTake(Recording):
    """An anonymized copy of a recording, with only the chosen people's joints and their depth pixels, minus the
    head. Only data that is known to be safe is copied, so anything else in the recording is left out. `bodies`
    chooses the people by body id or short number. If it is empty, the recording must have one obvious main subject.
    """

    def __init__(self, people: BodyTracks, bodies: Sequence[int]) -> None:
        super().__init__(people.name)
        self._index = index = people.excerpt.index
        persons = _chosen(people, bodies)
        self._new_ids = {id: number for number, person in enumerate(persons, 1) for id in person.ids}
        self._dropped: set[int] = set()
        self._images_of = lru_cache(2)(self._masked)
        numbers = people.excerpt.numbers
        during = index.positions_during(Stream.BODIES, numbers)
        self._places = {Stream.BODIES: list(during)}
        own = index.stamps[Stream.BODIES][during.start : during.stop]
        stamps = {Stream.BODIES: people.excerpt.times_ns if index.is_endless else own}
        if Stream.DEPTH in index.stamps:
            with_depth = [n for n in numbers if index.is_endless or index.pairs[Stream.DEPTH][n] != UNPAIRED]
            for stream in filter(index.stamps.__contains__, _IMAGES):
                self._places[stream] = with_depth
                stamps[stream] = np.array(list(map(index.time_of, with_depth)), np.int64)
        self._zero_ns = min(int(own[0]) for own in stamps.values() if len(own))  # a clock may tell the date
        self.stamps = {stream: own - self._zero_ns for stream, own in stamps.items()}
        self.calibration = self.calibration_at(0)

        source, markers = index.take.provenance, people.markers(self._zero_ns)
        labels = {label: f"label {n}" for n, label in enumerate(dict.fromkeys(each.label for each in markers), 1)}
        self.provenance = Provenance(
            simulated=source.simulated,
            undated=True,
            bodies_from=source.bodies_from,
            # The original's sentences name its file, which may name the person.
            assumed={what: f"The original did not state its {what}." for what in source.assumed if "/" not in what},
            markers=tuple(replace(each, label=labels[each.label]) for each in markers),
        )
        if Stream.DEPTH in self.stamps:
            self._check_fit(np.concatenate([people.sightings(person.id)[0] for person in persons]))

    def close(self) -> None:
        """Warns the user of how many depth frames were blanked because the head could not be located in them."""
        if self._dropped:
            log.warning(
                "%d of %d frames have no depth in the copy, as it is not certain where the head is in them.",
                len(self._dropped),
                len(self.stamps[Stream.DEPTH]),
            )
            self._dropped.clear()

    def load(self, stream: Stream, position: int) -> Frame:
        time_ns, place = int(self.stamps[stream][position]), self._places[stream][position]
        if stream is not Stream.BODIES:
            return replace(self._images_of(place)[stream], time_ns=time_ns, arrival_ns=time_ns)
        frame = self._index.frame(stream, place)
        assert isinstance(frame, BodyFrame)
        # One person may be there twice for a frame or two, as their id changes.
        kept = {self._new_ids[body.id]: body for body in frame.bodies if body.id in self._new_ids}
        return BodyFrame(time_ns, time_ns, tuple(replace(body, id=id) for id, body in kept.items()), frame.floor)

    def calibration_at(self, time_ns: int) -> Calibration:
        return self._index.take.calibration_at(time_ns + self._zero_ns)

    def _check_fit(self, seen_ns: Timestamps) -> None:
        """Raises KinectVizError if the head cannot be removed from most of the frames at the times `seen_ns`.

        In that case the joints do not line up with the depth image, so even the few frames that pass would do so
        only by chance.
        """
        numbers = np.array(self._places[Stream.DEPTH])[np.isin(self.stamps[Stream.DEPTH] + self._zero_ns, seen_ns)]
        sample = numbers[:: len(numbers) // _SAMPLED_FRAMES + 1].tolist()
        sets = (self._index.load_what_is_sound(number, (*_IMAGES, Stream.BODIES)) for number in sample)
        misses = [headless_pixels(frames, self._new_ids) is None for frames in sets if frames.depth]
        if 2 * sum(misses) > len(misses):
            raise KinectVizError(
                f"The head cannot be removed from the depth of {self.name}: in {sum(misses)} of {len(misses)} "
                "frames tried, the joints lack a head or do not lie where the depth shows the person. If the lens "
                "is wrong, correct it with --intrinsics or --mirrored. To share the joints alone, add "
                "--streams bodies."
            )

    def _masked(self, number: int) -> dict[Stream, Frame]:
        """Returns the depth and body index frames of frame set `number`, by stream, with everything erased but the
        chosen people. Their heads are erased too. If a head cannot be located for certain, both images are blank.
        """
        frames = self._index.load(number, (*_IMAGES, Stream.BODIES))
        if frames.depth is None:
            raise KinectVizError(f"Frame {number} of {self.name} has no depth.")
        kept, indices = headless_pixels(frames, self._new_ids), frames.body_index
        if kept is None:
            self._dropped.add(number)
            kept = np.zeros(frames.depth.millimeters.shape, bool)
        indices = np.full(kept.shape, BACKGROUND) if indices is None or indices.shape != kept.shape else indices
        return {
            Stream.DEPTH: DepthFrame(0, 0, frames.depth.millimeters * kept),
            Stream.BODY_INDEX: BodyIndexFrame(0, 0, np.where(kept, indices, BACKGROUND).astype(np.uint8)),
        }


def _chosen(people: BodyTracks, bodies: Sequence[int]) -> list[Person]:
    """Returns the people who were asked for, or else the one whom the recording is plainly about."""
    if not bodies and people.persons and plain_subject(list(people.persons.values())) is None:
        raise KinectVizError(
            f"It is not clear whom {people.name} is about, and the wrong person must not be shared. "
            f"Name them with --body, once for each: {people.listed()}."
        )
    ids = [people.choose(body) for body in bodies] or [people.choose(None)]
    return [people.persons[id] for id in dict.fromkeys(ids)]
