"""`Described`, what a source says about itself apart from its frames."""

import logging
from dataclasses import replace

from kinectviz.model.provenance import Provenance

log = logging.getLogger(__name__)


class Described:
    """A name, a provenance, notes for the user and further details. Recordings, devices and rigs all have these."""

    def __init__(self, name: str, *, simulated: bool = False) -> None:
        self.name = name
        self.provenance = Provenance(simulated)
        self.notes: list[str] = []
        self.details: dict[str, object] = {}
        """Further facts for `kinectviz info`, as JSON values."""

    @property
    def simulated(self) -> bool:
        return self.provenance.simulated

    def note(self, message: str) -> None:
        """Tells the user, in one line, about something that was assumed or inferred, and keeps that in `notes`."""
        self.notes.append(message)
        log.info("%s", message)

    def assume(self, what: str, message: str) -> None:
        """Notes that `what` ("lens", "rate", ...) was assumed, and keeps that for takes, summaries and reports."""
        self.provenance = replace(self.provenance, assumed={**self.provenance.assumed, what: message})
        self.note(message)

    def doubt(self, what: str, message: str, remedy: str = "") -> None:
        """Keeps an assumption that may well be wrong, as `assume` does, and warns the user with the remedy."""
        self.provenance = replace(self.provenance, assumed={**self.provenance.assumed, what: message})
        self.notes.append(warning := f"{self.name}: {message} {remedy}".strip())
        log.warning("%s", warning)

    def close(self) -> None:
        """Releases the source's files and handles."""
