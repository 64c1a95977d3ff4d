"""The sound that is heard, and the numbers that follow it or a joint."""

import numpy as np
from slimgui import imgui

from kinectviz.settings.cues import JOINT_RANGES, PARAM, SOUNDS
from kinectviz.viewer.gui.controls import chosen, controls, number_targets
from kinectviz.viewer.gui.layout import button_row, em, label, removable
from kinectviz.viewer.state import ViewerState

_JOINTS = ("hand_left", "hand_right", "head", "spine_base")
_SIGNALS = (*SOUNDS, "people", *(f"{joint}.{measure}" for joint in _JOINTS for measure in JOINT_RANGES))


def draw(state: ViewerState) -> None:
    director, cues = state.show.director, state.show.director.cues
    controls(state.change, cues, ["audio", "audio_gain"])
    if cues.audio is not None:
        level, beat, *bands = director.sound
        meters = np.array([level, beat, 0, *bands], np.float32)
        imgui.plot_histogram(
            label("Heard", "the level, the beat, and eight bands"),
            meters,
            scale_min=0,
            scale_max=1,
            graph_size=(0, em(2)),
        )
    for target, rule in cues.follow.items():
        if removable(f"{target} follows {rule['from']}"):
            state.change({"follow": {name: each for name, each in cues.follow.items() if name != target}})
    target = chosen(state.drafts, "Number", number_targets(director, PARAM))
    signal = chosen(state.drafts, "Follows", _SIGNALS)
    if button_row(("Follow",)):
        state.change({"follow": cues.follow | {target: {"from": signal}}})
