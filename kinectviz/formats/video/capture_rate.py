"""Recovers when a phone really captured the frames of slow motion or a time lapse, which it stamps for playback."""

import re
from collections.abc import Mapping

import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.formats.stamps import stretched
from kinectviz.model.arrays import Timestamps
from kinectviz.model.clock import SECOND
from kinectviz.model.stamps import period_of

_ANDROID_TAG = "com.android.capture.fps"
_APPLE_TAGS = "com.apple.quicktime."
_LEAST_SLOW_MOTION_FPS = 90
"""The lowest capture rate that counts as slow motion. Phones tag ordinary video with 30 or 60 too, and then take
fewer frames in dim light.
"""
_LEAST_FACTOR = 1.9
_LEAST_RUN = 8


def as_captured(take: Recording, stamps: Timestamps, tags: Mapping[str, str]) -> Timestamps:
    """Returns a video's timestamps, rescaled to the real capture times if its tags show phone slow motion or a time
    lapse, and otherwise unchanged. Any change or doubt is noted on `take`, for the user.
    """
    if len(stamps) < 2:
        return stamps
    steps, period_ns = np.diff(stamps), period_of(stamps, 0.25)
    # A mean, since the container may have rounded each step to a millisecond.
    played = SECOND / steps[np.abs(steps - period_ns) < period_ns / 2].mean() if steps.any() else 0.0
    text = next((value for key, value in tags.items() if key.lower() == _ANDROID_TAG), "").strip()
    captured = float(text) if re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", text) else 0.0
    is_slowed = captured >= max(_LEAST_SLOW_MOTION_FPS, _LEAST_FACTOR * played)
    if played and (is_slowed or 0 < captured * _LEAST_FACTOR <= played):
        take.details["capture_fps"] = captured
        take.note(
            f"{take.name} was captured at {captured:g} fps and is stamped to play at {played:.4g}. Its frames get "
            f"the times at which they were captured; --fps {played:.4g} plays it as the phone does."
        )
        return stretched(stamps, int(stamps[0]), played / captured)
    if captured >= _LEAST_FACTOR * played > 0:
        take.assume(
            "rate",
            f"The video is tagged as captured at {captured:g} fps, and its own times give {played:.4g}, which are "
            f"used. If it is slow motion, give --fps {captured:g}.",
        )
    elif any(key.startswith(_APPLE_TAGS) for key in tags) and (fastest := _rate_beside_slowed_part(steps)):
        doubt = (
            f"Part of the video runs at {fastest:.0f} fps and part far slower, as in edited slow motion, and its "
            f"own times are used. If every frame was captured at that rate, give --fps {fastest:.0f}."
        )
        take.doubt("rate", doubt)
    return stamps


def _rate_beside_slowed_part(steps: Timestamps) -> float | None:
    """Detects edited slow motion from the intervals between frames (`steps`), and returns the frame rate of the
    fastest part.

    Returns None unless that part runs at 90 fps or more, and another part runs at a third of its rate or less.
    """
    if len(steps) < 2 * _LEAST_RUN:
        return None
    runs = np.lib.stride_tricks.sliding_window_view(steps, _LEAST_RUN)
    shortest, longest = max(1, runs.max(axis=1).min()), runs.min(axis=1).max()
    if SECOND / shortest < _LEAST_SLOW_MOTION_FPS or longest < 3 * shortest:
        return None
    return float(SECOND / steps[steps < 1.5 * shortest].mean())
