"""Defines `Provenance`, the record of where frames came from, which copies and exports of them carry along."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from kinectviz.model.clock import SECOND
from kinectviz.model.poses import Pose


@dataclass(frozen=True)
class Marker:
    """A labeled instant or interval in a recording. Its times are seconds on the source's own clock."""

    time: float
    """The instant, or the start of the interval."""
    label: str
    """The text that the user gave it."""
    end: float | None = None
    """The end of the interval, or None for an instant."""


@dataclass(frozen=True)
class Provenance:
    """What is known about the origin of frames: their date, what was assumed, and what users wrote about them."""

    simulated: bool = False
    """Whether the frames come from the demo, and not from a real sensor."""
    started: datetime | None = None
    """The date of the frame stamped `started_ns`, for a take that keeps one."""
    started_ns: int = 0
    """The stamp of the frame whose date is `started`."""
    undated: bool = False
    """Whether a take of these frames must tell no date, not even that of its own writing."""
    shed: Mapping[str, int] = field(default_factory=dict)
    """For each stream, how many frames were dropped because the take's recorder could not keep up."""
    interrupted: bool = False
    """Whether the take is a copy that was stopped before its end."""
    bodies_from: str = "sensor"
    """Where the bodies come from: "sensor", or "model" if they are a pose model's estimates."""
    assumed: Mapping[str, str] = field(default_factory=dict)
    """What the source did not state and had to be assumed, such as its "lens" or "rate", each with a sentence."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    """The keys and values that the user stored with the take."""
    markers: tuple[Marker, ...] = ()
    """The instants and intervals that the user labeled."""
    sensors: Mapping[str, Pose] = field(default_factory=dict)
    """The pose of each sensor of a rig, by name, in the space of the first. It is empty for a lone sensor."""

    def date_of(self, time_ns: int) -> datetime | None:
        """Returns the date and time of the frame with this timestamp, or None if the recording stores no date."""
        if self.started is None:
            return None
        return self.started + timedelta(seconds=(time_ns - self.started_ns) / SECOND)

    def __repr__(self) -> str:
        origin = "simulated" if self.simulated else "real"
        return f"<Provenance: {origin}, {len(self.markers)} markers, {len(self.assumed)} assumptions>"
