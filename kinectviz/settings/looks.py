"""Defines the looks: finished combinations of effects and settings.

A look stands in for the defaults, so any value that is given wins over the look.
"""

from collections.abc import Collection
from typing import Any

from kinectviz.model.frames import Stream
from kinectviz.settings.kinds import Choice

_BARE = {"cloud": False, "skeleton": False, "grid": False, "legend": False, "remove_flying": True}
_FROM_ABOVE = {**_BARE, "camera": "above"}
_FAINT_BODY = {
    "aura.flames": 0.0,
    "aura.rim": 0.4,
    "aura.body": 0.8,
    "aura.reach": 0.14,
    "aura.low_color": (0.04, 0.08, 0.35),
    "aura.middle_color": (0.08, 0.16, 0.55),
    "aura.high_color": (0.12, 0.3, 0.7),
}

OPENING_LOOK = "spotlight"
"""The look that the viewer opens with when the command line chooses no picture."""
LOOKS: dict[str, dict[str, Any]] = {
    OPENING_LOOK: {
        "effect": "sparks",
        "camera": "angled",
        "remember_room": True,
        "antialias": True,
        "dim_room": 0.6,
        "skeleton": False,
        "background": (0.02, 0.025, 0.045),
    },
    "light-on-black": {**_BARE, "effect": ("aura", "sparks")},
    "ink-on-paper": {
        **_BARE,
        "effect": "fluid",
        "background": (0.96, 0.94, 0.9),
        "param": {
            "fluid.paper": True,
            "fluid.glow": 0.0,
            "fluid.first_color": (0.08, 0.22, 0.55),
            "fluid.second_color": (0.9, 0.18, 0.1),
            "fluid.third_color": (0.1, 0.12, 0.16),
        },
    },
    "liquid-light": {**_BARE, "effect": "fluid"},
    "winter": {
        **_BARE,
        "effect": ("aura", "snow"),
        "background": (0.01, 0.02, 0.06),
        "param": {
            "aura.flames": 0.0,
            "aura.rim": 0.1,
            "aura.body": 0.9,
            "aura.reach": 0.3,
            "aura.low_color": (0.04, 0.1, 0.3),
            "aura.middle_color": (0.08, 0.2, 0.42),
            "aura.high_color": (0.15, 0.32, 0.5),
        },
    },
    "chorus": {**_BARE, "effect": "echo"},
    "hologram": {**_BARE, "effect": ("lines", "swarm"), "background": (0.0, 0.015, 0.03)},
    "constellation": {
        **_BARE,
        "effect": ("smoke", "web"),
        "background": (0.015, 0.01, 0.04),
        "param": {"smoke.glow": 1.5},
    },
    "toy-box": {**_BARE, "effect": "voxels", "background": (0.03, 0.03, 0.05)},
    "taffy": {**_BARE, "effect": "slitscan"},
    "air-ink": {
        **_BARE,
        "effect": ("aura", "fingers", "ink"),
        "background": (0.01, 0.01, 0.035),
        "param": _FAINT_BODY,
    },
    "plasma": {
        **_BARE,
        "effect": ("aura", "fingers", "lightning"),
        "background": (0.015, 0.005, 0.035),
        "param": {**_FAINT_BODY, "fingers.wrist_color": (0.35, 0.15, 1.0), "fingers.tip_color": (0.4, 0.6, 1.0)},
    },
    "pond": {**_FROM_ABOVE, "effect": "water"},
    "autumn": {**_FROM_ABOVE, "effect": ("lawn", "leaves")},
    "sandbox": {**_FROM_ABOVE, "effect": "sand"},
}
"""Each look's settings, in their stored form. The user's own `param` entries replace a look's one by one."""

LOOK_SETTINGS = {name for look in LOOKS.values() for name in look} - {"param", "camera"}
"""The settings that choosing a look resets. The camera is not one, as it may be lined up with a projector."""
LOOK = Choice((*LOOKS, "none"), {name.replace("-", gap): name for name in LOOKS for gap in " _"})

_VIDEO_DIM = 0.35


def opening_settings(streams: Collection[Stream]) -> dict[str, Any]:
    """Returns the settings that the viewer opens with on a source that has these streams.

    Without depth there is no cloud, so skeletons stand in for it, and video is dimmed for the sparks.
    """
    values: dict[str, Any] = {"look": OPENING_LOOK}
    if Stream.DEPTH not in streams:
        values["skeleton"] = True
        if Stream.COLOR in streams and Stream.BODIES in streams:
            values["dim"] = _VIDEO_DIM
    return values
