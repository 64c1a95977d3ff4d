"""Works out the drawing settings at any point of a fade from one scene to another."""

from typing import Any

from kinectviz.render.easing import ease_in_out
from kinectviz.settings.cues import CueOptions
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.kinds import Choice, Color, Number, Numbers, Switch
from kinectviz.settings.stack import Values
from kinectviz.show.modulation import between

_NEVER_FADED = {"look", "gpu_path", "particles", "resolution", "corner_pin"}
"""These settings change at once, as having both values would cost more than the fade, or make no picture at all."""
_FADED_TYPES = Switch | Choice | Color | Number | Numbers


def fading_settings(
    old: RenderSettings, new: RenderSettings, share: float
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns two dicts of the settings that differ at `share` (0 to 1) of a fade from `old` to `new`.

    The first has the in-between values of those that can be interpolated. The second has the old values of those
    that cannot, such as switches.
    """
    gliding, switched = {}, {}
    for name, declared in RenderSettings.declarations().items():
        start, end = getattr(old, name), getattr(new, name)
        if start == end or name in _NEVER_FADED or not isinstance(declared.kind, _FADED_TYPES):
            continue
        if isinstance(start, float | tuple) and type(start) is type(end):
            gliding[name] = between(start, end, share)
        else:
            switched[name] = start
    return gliding, switched


def share_after(seconds: float, fade_seconds: float) -> float:
    """Returns how much of a fade's time has passed after this many seconds, from 0 to 1."""
    return seconds / fade_seconds if 0 <= seconds < fade_seconds else 1.0


def values_in_fade(start: RenderSettings, target: Values, seconds: float) -> dict[str, Any]:
    """Returns the settings by name, this many seconds into a fade from `start` to `target`.

    Those that cannot be interpolated have the target's values. The target's `fade` is the fade's length.
    """
    share = ease_in_out(share_after(seconds, CueOptions.of(target).fade))
    gliding, _ = fading_settings(start, start.frozen_with(target), share) if share < 1 else ({}, {})
    return {**target, **gliding}
