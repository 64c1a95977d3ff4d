"""What stored takes and live devices have in common."""

import logging
from dataclasses import replace

from kinectviz.model.provenance import Provenance

log = logging.getLogger(__name__)


class Provider:
    """Whatever provides frames: a `Recording` at will, or a `Device` as they come."""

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
        """Tell the user, in a line, about something that was assumed or inferred."""
        self.notes.append(message)
        log.info("%s", message)

    def assume(self, what: str, message: str) -> None:
        """Notes that `what` ("lens", "rate", ...) was assumed, and keeps that for takes, summaries and reports."""
        self.provenance = replace(self.provenance, assumed={**self.provenance.assumed, what: message})
        self.note(message)

    def doubt(self, what: str, message: str, remedy: str = "") -> None:
        """Like `assume`, for what may well be wrong: the user gets a warning, which ends with the remedy."""
        self.provenance = replace(self.provenance, assumed={**self.provenance.assumed, what: message})
        self.notes.append(warning := f"{self.name}: {message} {remedy}".strip())
        log.warning("%s", warning)

    def close(self) -> None:
        """Let go of files and handles."""
