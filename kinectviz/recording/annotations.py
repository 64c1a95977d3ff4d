"""`Annotations`, which edits the metadata and markers of a take, while it is being recorded or afterward."""

import logging
from bisect import insort
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import TYPE_CHECKING

from kinectviz.formats.users_text import one_line
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.provenance import Marker, Provenance
from kinectviz.sources.pipeline import Pipeline

if TYPE_CHECKING:
    from kinectviz.recording.jobs import RecordJob

log = logging.getLogger(__name__)

_TIME = attrgetter("time")
_SHORTEST_STRETCH = 0.001


@dataclass(frozen=True)
class Annotations:
    """Edits the metadata and the markers of a recording. Given a `job`, it edits the recording that the job is
    writing. Otherwise it edits the one that `pipeline` plays.
    """

    pipeline: Pipeline
    job: "RecordJob | None" = None
    """The recording under way, if any. Edits then go to the take that it writes, and any thread may make them."""
    on_edit: Callable[[str, Provenance, Provenance], object] | None = None
    """A function that is called after each edit, with the take's name and its notes before and after the edit."""

    @property
    def take(self) -> str:
        """The name of the recording that is edited."""
        return self.pipeline.name if self.job is None else str(self.job.path)

    @property
    def provenance(self) -> Provenance:
        return (self.job or self.pipeline).provenance

    @property
    def now(self) -> float:
        """The time for a new marker, in seconds on the source's clock: at the playhead or the newest frame."""
        if self.pipeline.transport.can_seek:
            return self.pipeline.stored().time_of(self.pipeline.transport.position) / SECOND
        if self.job is None or self.job.newest_ns is None:
            raise KinectVizError("Nothing is being recorded yet, so there is nothing to mark.")
        return self.job.newest_ns / SECOND

    def mark(self, label: str = "") -> None:
        """Adds a marker to the recording at the current time. Without a label, it is named "marker 1", "marker 2"
        and so on.
        """
        now = self.now

        def with_marker(notes: Provenance) -> Provenance:
            nonlocal label
            label = label or f"marker {sum(each.end is None for each in notes.markers) + 1}"
            return _swapped(notes, None, Marker(now, label))

        self._edit(with_marker)
        log.info("Marked '%s'.", one_line(label))

    def stretch(self, label: str = "") -> None:
        """Begins or ends a stretch, which is a marker that spans a time interval, at the current time.

        It ends the unfinished stretch with this label, or without a label the latest unfinished one. If there is no
        such stretch, it begins one, which has no length until it is ended.
        """
        now, ends = self.now, False

        def with_stretch(notes: Provenance) -> Provenance:
            nonlocal label, ends
            markers = notes.markers
            begun = next(
                (each for each in markers[::-1] if each.end == each.time and label in ("", each.label)), None
            )
            if begun is None:
                label = label or f"stretch {sum(each.end is not None for each in markers) + 1}"
                return _swapped(notes, None, Marker(now, label, now))
            label, ends = begun.label, True
            # One that ends within the frame of its beginning must not look open still.
            end = now + _SHORTEST_STRETCH if now == begun.time else max(begun.time, now)
            return _swapped(notes, begun, Marker(min(begun.time, now), label, end))

        self._edit(with_stretch)
        log.info("'%s' %s.", one_line(label), "ends" if ends else "begins")

    def replace(self, old: Marker | None, new: Marker | None) -> None:
        """Replaces one marker with another. With no `old` it only adds, and with no `new` it only removes."""
        self._edit(lambda notes: _swapped(notes, old, new))

    def save(self, metadata: Mapping[str, str], markers: Iterable[Marker] | None = None) -> None:
        """Replaces the recording's metadata, and its markers too if `markers` is given. Otherwise the markers are
        left alone, so one that was added while the metadata was being edited is kept.
        """

        def saved(notes: Provenance) -> Provenance:
            in_order = notes.markers if markers is None else tuple(sorted(markers, key=_TIME))
            return replace(notes, metadata=dict(metadata), markers=in_order)

        self._edit(saved)

    def _edit(self, edit: Callable[[Provenance], Provenance]) -> None:
        """Applies `edit` to the metadata and markers of the recording that is being written, or else of the one
        being played.

        An edit to the one being played is saved at once. That raises KinectVizError unless kinectviz recorded it.
        """
        before = self.provenance
        if self.job is not None:
            self.job.edit_notes(edit)
        else:
            edited = edit(before)
            self.pipeline.origin.save_notes(edited.metadata, edited.markers)
        if self.on_edit is not None:
            self.on_edit(self.take, before, self.provenance)


def _swapped(notes: Provenance, old: Marker | None, new: Marker | None) -> Provenance:
    """Returns the provenance without the marker `old` and with the marker `new`, in order of time."""
    markers = list(notes.markers)
    if old is not None and old in markers:
        markers.remove(old)
    if new is not None:
        insort(markers, new, key=_TIME)
    return replace(notes, markers=tuple(markers))
