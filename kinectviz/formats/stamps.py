"""Makes timestamps for files that store no times, or that store them without naming the unit."""

from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import Timestamps
from kinectviz.model.clock import SECOND
from kinectviz.model.described import Described

DEFAULT_FPS = 30.0
MAX_FRAMES = 20_000_000
MAX_STAMP_NS = 2**62


def stamps_at_rate(counts: ArrayLike, fps: float | None) -> Timestamps:
    """Returns the timestamps in nanoseconds of the frame numbers in `counts`, at `fps` or else 30 fps."""
    stamps = np.rint(np.asarray(counts, np.float64) * (SECOND / (fps or DEFAULT_FPS)))
    return stamps.clip(-MAX_STAMP_NS, MAX_STAMP_NS).astype(np.int64)


def stretched(stamps: Timestamps, start_ns: int, factor: float) -> Timestamps:
    """Returns the stamps with the time since `start_ns` multiplied by `factor`."""
    return np.asarray(start_ns + np.rint((stamps - start_ns) * factor).clip(-(2**61), 2**61).astype(np.int64))


def rate_note(fps: float | None) -> str:
    """Returns the clause that tells the user at what rate a file without times is played."""
    return f"no times, so {fps:g} fps" if fps else f"no times, so {DEFAULT_FPS:g} fps is assumed (--fps)"


def tell_rate(take: Described, fps: float | None) -> None:
    """Adds a note for the user to a recording that has no timestamps, saying at what frame rate it is played.

    If `fps` is None, the default rate is also listed among the recording's assumptions.
    """
    if fps:
        take.note(f"{take.name} has {rate_note(fps)}.")
    else:
        take.assume("rate", f"The source has {rate_note(None)}.")


def unix_unit_ns(value: Decimal) -> int | None:
    """Guesses the unit of a Unix time, and returns that unit's length in nanoseconds.

    It is whichever of s, ms, us and ns puts `value` in this century. Returns None if none does.
    """
    return next((unit for unit in (SECOND, 10**6, 10**3, 1) if 10**18 <= value * unit < 4 * 10**18), None)
