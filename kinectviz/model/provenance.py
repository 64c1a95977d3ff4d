"""Where frames came from, as far as a copy of them should still say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from kinectviz.model.clock import SECOND
from kinectviz.model.poses import Pose


@dataclass(frozen=True)
class Marker:
    """A labeled instant or stretch, in seconds on the source's own clock."""

    time: float
    label: str
    end: float | None = None


@dataclass(frozen=True)
class Provenance:
    simulated: bool = False
    started: datetime | None = None
    """The date of the frame stamped `started_ns`, for a take that keeps one."""
    started_ns: int = 0
    undated: bool = False
    """Whether a take of these frames must tell no date, not even that of its own writing."""
    shed: Mapping[str, int] = field(default_factory=dict)
    """By stream, the frames that came while the take's recorder could not keep up."""
    interrupted: bool = False
    """Whether the take is a copy that was stopped before its end."""
    bodies_from: str = "sensor"
    """Or "model", where they are a pose model's estimates."""
    assumed: Mapping[str, str] = field(default_factory=dict)
    """What the source did not state and had to be assumed, such as its "lens" or "rate", each with a sentence."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    markers: tuple[Marker, ...] = ()
    sensors: Mapping[str, Pose] = field(default_factory=dict)
    """A rig's, by name, each with its pose in the space of the first. Empty for a lone sensor."""

    def date_of(self, time_ns: int) -> datetime | None:
        return self.started and self.started + timedelta(seconds=(time_ns - self.started_ns) / SECOND)
