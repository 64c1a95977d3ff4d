"""Defines `Demand`, which lets a live source leave out the costly results that nothing reads."""

import logging
from typing import Literal

log = logging.getLogger(__name__)

Result = Literal["fingers", "blobs", "touches"]
"""A result that a source works out only when it is wanted. Each has a switch of the same name."""
_ALTERNATIVES: set[Result] = {"blobs", "touches"}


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
        else:
            self._left_out.discard(result)
        return self._is_live and result in self._read if switch is None else switch

    def note_read(self, *results: Result) -> None:
        """Notes that something has read these results. If a file is not giving one, this warns the user once.

        Whatever reads both blobs and touches works with either, so one of the two is enough.
        """
        has_either = _ALTERNATIVES.issubset(results) and not _ALTERNATIVES.issubset(self._left_out)
        for result in results:
            if result in self._left_out - self._read and not (has_either and result in _ALTERNATIVES):
                log.warning("In a file, %s are found only if you ask. Give --%s.", result, result)
        self._read.update(results)
