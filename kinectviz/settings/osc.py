"""Declares the settings for sending bodies and events over OSC."""

from kinectviz.model.bodies import JOINT_NAMES
from kinectviz.settings.declared import SettingsGroup, setting
from kinectviz.settings.kinds import Choice, Choices, Switch, Text

JOINT = Choice(JOINT_NAMES, {name.replace("_", gap): name for name in JOINT_NAMES for gap in ("-", "")})
DIALECTS = ("kinectv2", "touchdesigner", "players", "vmc", "tuio", "augmenta", "augmenta-v1")
EXTRAS = ("velocity", "picture", "count", "heartbeat")


class OscOptions(SettingsGroup):
    """The settings that say where bodies and events are sent, and in which form."""

    osc: str | None = setting(None, Text("HOST:PORT"), "send bodies and events there")
    osc_dialect: str = setting("kinectv2", Choice(DIALECTS), "whose addresses to use")
    osc_objects: str | None = setting(
        None,
        Choice(("blobs", "touches", "hands")),
        "what tuio and augmenta send (default: whichever is switched on, else blobs)",
    )
    osc_bundles: bool = setting(False, Switch(), "send each frame's messages in bundles")
    osc_joints: tuple[str, ...] | None = setting(
        None, Choices(JOINT), "send only these joints, as in head,hand_left"
    )
    osc_extras: tuple[str, ...] | None = setting(
        None, Choices(Choice(EXTRAS)), f"also send these: {', '.join(EXTRAS)} (default: all in the players dialect)"
    )
