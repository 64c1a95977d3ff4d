"""`Recorder`, the public class that writes a user's frame sets to a take."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import TracebackType
from typing import Self

from kinectviz.formats.mcap.writer import TakeWriter
from kinectviz.model.clock import NOMINAL_PERIOD_NS, SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.markers import check_markers, markers_during, markers_moved
from kinectviz.model.provenance import Marker, Provenance
from kinectviz.model.wording import keep_verbatim
from kinectviz.sources.unpacking import Unpacker

_LONGEST_STEP_NS = SECOND
"""When sets are left out for longer than this, the markers among them are left out too."""


@dataclass
class _Run:
    """An unbroken sequence of recorded frame sets from one source, with that source's markers."""

    markers: tuple[Marker, ...] = ()
    shift_ns: int = 0
    first_ns: int = 0
    last_ns: int = 0
    last_index: int = 0
    period_ns: int = NOMINAL_PERIOD_NS

    def kept_markers(self) -> tuple[Marker, ...]:
        """Returns the source's markers that fall within these frame sets, timed on the new recording's clock."""
        within = markers_during(self.markers, self.first_ns, self.last_ns, self.period_ns)
        return markers_moved(within, self.shift_ns / SECOND)


class Recorder:
    """Writes frame sets to an .mcap file, which `kinectviz.open` reads. `compact` stores color as H.264. Frame sets
    that come from another recording bring along its date, its notes on what was assumed, its metadata and the
    markers that fall among them. `metadata` adds to that metadata. A frame set whose time is not later than the
    previous one's is placed 1/30 s after it, and those that follow move with it. With `overwrite`, an existing file
    is replaced only on closing, and not at all if an error ends the `with` block.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        metadata: Mapping[str, str] | None = None,
        compact: bool = False,
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise KinectVizError(f"A recorder needs a path, such as 'take.mcap', not {path!r}.")
        if not isinstance(metadata, Mapping | None):
            raise KinectVizError(f"Metadata is a dict of texts, such as {{'trial': '3'}}, not {metadata!r}.")
        keep_verbatim(path)
        self._count = 0
        self._metadata = dict(metadata or {})
        self._writer = TakeWriter(
            Path(path), overwrite=overwrite, provenance=Provenance(metadata=self._metadata), compact=compact
        )
        self._writer.has_images = False
        self._unpacker = Unpacker(str(path))
        self._run = _Run()
        self._settled_markers: tuple[Marker, ...] = ()
        """The user's own markers, and those of earlier runs."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        if not isinstance(error, Exception):  # Ctrl-C is a usual way to end a recording
            self.close()
            return
        self._writer.close(is_abandoned=True)
        if self._writer.failure not in (None, error):
            error.add_note(str(self._writer.failure))

    def __repr__(self) -> str:
        return f"<Recorder {self._writer.path}: {self._count} sets>"

    def write(self, frames: FrameSet) -> None:
        """Adds one frame set to the recording. It waits if the encoders are behind, so nothing is dropped."""
        writer = self._writer
        unpacked = self._unpacker.unpack_raw(frames)
        before, own = writer.provenance, frames.provenance
        self._follow(frames)
        writer.provenance = replace(
            own,
            simulated=before.simulated or own.simulated,
            undated=before.undated or own.undated,
            shed={},
            interrupted=False,
            bodies_from="model" if before.bodies_from == "model" else own.bodies_from,
            assumed={**before.assumed, **own.assumed},
            metadata={**before.metadata, **own.metadata, **self._metadata},
            markers=self._settled_markers + self._run.kept_markers(),
            sensors=own.sensors if frames.views else before.sensors,
        )
        writer.has_images |= bool(frames.parts.keys() - {Stream.BODIES, Stream.HANDS})
        for frame, calibration in unpacked:
            writer.add_waiting(frame, calibration)
        self._count += 1

    def mark(self, label: str, time: float | None = None, end: float | None = None) -> None:
        """Adds a marker to the recording at `time`, or with `end` a marker that spans that interval. Times are in
        seconds, on the frame sets' clock. The default is the time of the last frame set written.
        """
        if self._writer.is_closed:
            raise KinectVizError(f"{self._writer.path} is closed. Mark it inside its `with` block.")
        if self._unpacker.time_ns is None and time is None:
            raise KinectVizError(f"The marker {label!r} has no time. Give one, or write a set first.")
        marker = Marker(self._run.last_ns / SECOND if time is None else time, label, end)
        check_markers([marker])
        settled = self._settled_markers + markers_moved([marker], self._run.shift_ns / SECOND)
        self._writer.provenance = replace(self._writer.provenance, markers=settled + self._run.kept_markers())
        self._settled_markers = settled

    def close(self) -> None:
        """Finishes the file, and raises KinectVizError if any of it could not be written."""
        self._writer.close()
        if self._writer.failure:
            raise self._writer.failure

    def _follow(self, frames: FrameSet) -> None:
        """Keeps track of which spans of the source have been recorded, so that only their markers are kept.

        The frame set extends the current span if it continues it, and otherwise begins a new one.
        """
        assert self._unpacker.time_ns is not None
        run, markers, shift_ns = self._run, frames.provenance.markers, self._unpacker.shift_ns
        time_ns = self._unpacker.time_ns - shift_ns
        step_ns = time_ns - run.last_ns
        runs_on = step_ns <= _LONGEST_STEP_NS or frames.index == run.last_index + 1
        if runs_on and (markers, shift_ns) == (run.markers, run.shift_ns):
            run.last_ns, run.last_index, run.period_ns = time_ns, frames.index, step_ns
        else:
            self._settled_markers += run.kept_markers()
            self._run = _Run(markers, shift_ns, time_ns, time_ns, frames.index)
