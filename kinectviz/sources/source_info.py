"""Gathers the facts about a source that `kinectviz info` prints, as JSON values."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

from kinectviz.model.arrays import Timestamps
from kinectviz.model.body_table import BodyTable
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.frame_set import FrameSet, body_frames_of
from kinectviz.model.frames import ColorFrame, DepthCameraFrame, Frame, Stream, anchor_of
from kinectviz.model.stamps import gaps_in, period_of
from kinectviz.sources.pairing import UNPAIRED, pair_index
from kinectviz.sources.pipeline import Pipeline
from kinectviz.util.progress import with_progress

_WATCH_SECONDS = 3.0
_ATTEMPTS = 10
_MOST_FRAMES_AT_ONCE = 120_000
"""The most body frames that are read as one table. That is ten times as quick, but takes 750 bytes a body."""


class _Tally:
    """What a pass over frame sets has seen: an example frame and the timestamps of each stream, and the people."""

    def __init__(self) -> None:
        self.examples: dict[Stream, Frame] = {}
        self.stamps: dict[Stream, set[int]] = defaultdict(set)
        self.ids: set[int] = set()
        self.most_at_once = self.frames_with_bodies = 0

    def count_bodies(self, frames: FrameSet) -> None:
        for bodies in (frame.bodies for frame in body_frames_of(frames)):
            self.ids.update(body.id for body in bodies)
            self.most_at_once = max(self.most_at_once, len(bodies))
            self.frames_with_bodies += bool(bodies)

    def count_table(self, table: BodyTable) -> None:
        """Counts all the bodies of a recording at once, in place of a `count_bodies` for each frame set."""
        counts = np.bincount(table.frames)
        self.ids = set(table.ids.tolist())
        self.most_at_once = int(counts.max(initial=0))
        self.frames_with_bodies = int(np.count_nonzero(counts))


def survey(pipeline: Pipeline) -> dict[str, Any]:
    """Examines a source, and returns a JSON-ready dict of facts about it, such as its duration, streams, bodies and
    calibration. For a file, it reads the index, the first frames and all the bodies. A live source is watched for a
    few seconds.
    """
    tally = _Tally()
    if pipeline.has_random_access:
        index = pipeline.stored()
        numbers = index.span()
        stamps = {
            stream: own[: index.positions_during(stream, numbers).stop] for stream, own in index.stamps.items()
        }
        anchors = index.times_ns[: numbers.stop]
        pairs = {stream: positions[: numbers.stop] for stream, positions in index.pairs.items()}
        frames = next(index.readable(numbers))
        for stream, positions in index.pairs.items():
            for number in np.flatnonzero(positions != UNPAIRED)[:_ATTEMPTS].tolist():
                if stream not in tally.examples:
                    tally.examples |= frames.parts if stream in frames.parts else index.load(number, [stream]).parts
        if (
            0 < len(stamps.get(Stream.BODIES, ())) <= _MOST_FRAMES_AT_ONCE
            and (table := index.body_table()) is not None
        ):
            tally.count_table(table)
        elif Stream.BODIES in stamps:
            for number in with_progress(numbers, "Reading bodies", len(numbers)):
                tally.count_bodies(index.bodies_only(number))
    else:
        for frames in pipeline.sets(0, _WATCH_SECONDS):
            tally.count_bodies(frames)
            tally.examples |= frames.parts
            for stream, frame in frames.parts.items():
                tally.stamps[stream].add(frame.time_ns)
            for frame in frames.unpaired_bodies:
                tally.stamps[Stream.BODIES].add(frame.time_ns)
        stamps = {stream: np.array(sorted(tally.stamps[stream])) for stream in Stream if stream in tally.stamps}
        anchors, pairs = stamps[anchor_of(stamps)], pair_index(stamps)
    lenses = {Stream.DEPTH: frames.calibration.depth, Stream.COLOR: frames.calibration.color}
    return {
        "source": pipeline.name,
        "simulated": pipeline.simulated,
        "live": not pipeline.has_random_access,
        "frames": len(anchors),
        "duration_s": (int(anchors[-1] - anchors[0]) + period_of(anchors)) / SECOND,
        "streams": {
            stream.value: _shape(tally.examples.get(stream)) | _timing(own, anchors, pairs[stream])
            for stream, own in stamps.items()
        },
        "bodies": {
            "ids": sorted(tally.ids),
            "most_at_once": tally.most_at_once,
            "frames_with_bodies": tally.frames_with_bodies,
        },
        "calibration": {
            stream.value: asdict(lens)
            for stream, lens in lenses.items()
            if stream in stamps and Stream.DEPTH in stamps
        },
        "details": pipeline.details,
        "notes": pipeline.notes,
    } | _provenance_facts(pipeline)


def _provenance_facts(pipeline: Pipeline) -> dict[str, Any]:
    """Returns what is recorded about the source's origin, as JSON values under the keys "bodies_from", "assumed",
    "metadata", "markers" and "sensors". Marker times count from the first frame set, as --start does.
    """
    provenance = pipeline.provenance
    zero = (pipeline.first_time_ns or 0) / SECOND
    details = pipeline.origin.sensor_details
    sensors = {name: {"pose": list(pose), **details.get(name, {})} for name, pose in provenance.sensors.items()}
    return {
        "bodies_from": provenance.bodies_from,
        "assumed": dict(provenance.assumed),
        "metadata": dict(provenance.metadata),
        "markers": [
            {"label": each.label, "at_s": round(each.time - zero, 6)}
            | ({} if each.end is None else {"until_s": round(each.end - zero, 6)})
            for each in provenance.markers
        ],
        "sensors": sensors,
    }


def _shape(frame: Frame | None) -> dict[str, Any]:
    """Returns a dict of an image frame's "width" and "height", and for color its "pixel_format". The dict is empty
    for any other frame.
    """
    if isinstance(frame, ColorFrame):
        return {"width": frame.width, "height": frame.height, "pixel_format": frame.pixel_format.name}
    if isinstance(frame, DepthCameraFrame):
        return dict(zip(("width", "height"), frame.size, strict=True))
    return {}


def _timing(stamps: Timestamps, anchors: Timestamps, positions: Timestamps) -> dict[str, Any]:
    """Returns one stream's timing as a dict: its number of "frames", its "fps", its "gaps", how many frame sets it
    is "paired" into, and its mean time difference from those, "skew_ms".

    `anchors` are the frame sets' timestamps, and `positions` gives the index of the stream's frame in each.
    """
    paired, gaps = positions != UNPAIRED, gaps_in(stamps)
    steps = np.delete(np.diff(stamps), [position for position, _ in gaps])
    skews = np.abs(stamps[positions[paired]] - anchors[paired])
    return {
        "frames": len(stamps),
        "fps": round(SECOND / (float(steps.mean()) if steps.any() else period_of(stamps)), 3),
        "paired": int(paired.sum()),
        "skew_ms": round(float(skews.mean()) / MILLISECOND, 3) if len(skews) else None,
        "gaps": [
            {"at_s": int(stamps[position] - anchors[0]) / SECOND, "missing": missing} for position, missing in gaps
        ],
    }
