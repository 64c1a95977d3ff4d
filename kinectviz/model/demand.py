"""Defines `Demand`, which lets a live source leave out the costly results that nothing reads."""

import logging
from typing import Literal

log = logging.getLogger(__name__)

Result = Literal["fingers", "blobs", "touches"]
"""A result that a source works out only when it is wanted. Each has a switch of the same name."""


class Demand:
    """Remembers which optional results have been read from one source's frame sets.

    A live source begins to work a result out once it has been read. A file does so only if the user asks, so that
    its frame sets do not depend on what was read before them.
    """

    def __init__(self, is_live: bool) -> None:
        self._is_live = is_live
        self._read: set[Result] = set()
        self._left_out: set[Result] = set()
        """The results of a file that the user has neither asked for nor turned off."""

    def should_run(self, result: Result, switch: bool | None) -> bool:
        """Returns whether a result is to be worked out, given the user's switch for it, which may be unset."""
        if switch is None and not self._is_live:
            self._left_out.add(result)
        return self._is_live and result in self._read if switch is None else switch

    def note_read(self, result: Result) -> None:
        """Notes that something has read a result. If a file is not giving it, this warns the user once."""
        if result in self._left_out and result not in self._read:
            log.warning("In a file, %s are found only if you ask. Give --%s.", result, result)
        self._read.add(result)
