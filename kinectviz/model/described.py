"""`Described`, what a source says about itself apart from its frames."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace

from kinectviz.model.errors import KinectVizError
from kinectviz.model.provenance import Marker, Provenance

log = logging.getLogger(__name__)


class Described:
    """The base class of recordings, devices and rigs, which holds what a source says about itself.

    That is its name, its provenance, notes for the user, and further details for `kinectviz info`.
    """

    def __init__(self, name: str, *, simulated: bool = False) -> None:
        self.name = name
        self.provenance = Provenance(simulated)
        self.notes: list[str] = []
        self.details: dict[str, object] = {}
        """Further facts for `kinectviz info`, as JSON values."""
        self.sensor_details: dict[str, dict[str, object]] = {}
        """For a rig of several sensors, further facts about each sensor by its name, in the same form."""

    @property
    def simulated(self) -> bool:
        return self.provenance.simulated

    def note(self, message: str) -> None:
        """Tells the user, in one line, about something that was assumed or inferred, and keeps that in `notes`.

        A message that is already in `notes` is not repeated.
        """
        if message not in self.notes:
            self.notes.append(message)
            log.info("%s", message)

    def assume(self, what: str, message: str) -> None:
        """Tells the user that `what` ("lens", "rate", ...) had to be assumed, in the words of `message`.

        The message is also stored in the source's provenance, from which recordings, summaries and reports copy it.
        """
        self.provenance = replace(self.provenance, assumed={**self.provenance.assumed, what: message})
        self.note(message)

    def doubt(self, what: str, message: str, remedy: str = "") -> None:
        """Logs a warning that an assumption about `what` may well be wrong, made of `message` and then `remedy`.

        As with `assume`, it is also kept in the notes and in the provenance.
        """
        self.provenance = replace(self.provenance, assumed={**self.provenance.assumed, what: message})
        self.notes.append(warning := f"{self.name}: {message} {remedy}".strip())
        log.warning("%s", warning)

    def save_notes(self, metadata: Mapping[str, str], markers: Iterable[Marker]) -> None:
        """Stores edited metadata and markers with the source's file, and updates `provenance` to what is stored.
        Only kinectviz's own recordings can store them, and any other source raises KinectVizError.
        """
        raise KinectVizError(f"{self.name} cannot keep notes. Make a take of it with `kinectviz record`.")

    def close(self) -> None:
        """Releases the source's files and handles."""
