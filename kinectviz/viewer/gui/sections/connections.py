"""The panel's sections for running a show: sound, OSC and MIDI in, and the picture and OSC out."""

import numpy as np
from slimgui import imgui

from kinectviz.settings.cues import MEASURE_RANGES, PARAM, PINCHES, PLAYABLE, SOUNDS
from kinectviz.settings.declared import flag_name
from kinectviz.settings.kinds import Choice, Switch
from kinectviz.show.commands import REMOTE_COMMANDS
from kinectviz.show.remote import SETTABLE
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.controls import controls, draft_dropdown, number_targets
from kinectviz.viewer.gui.fields import edit_address
from kinectviz.viewer.gui.titles import midi_control_title, midi_job_title, signal_title, title_of
from kinectviz.viewer.gui.widgets import button, em, label, removable_line, wrapped_text
from kinectviz.viewer.state import ViewerState

_THIS_COMPUTER = "127.0.0.1"
_USUAL_PORT = 12345
_USUAL_ADDRESS = f"{_THIS_COMPUTER}:{_USUAL_PORT}"
_MEASURED = ("hand_left", "hand_right", "head", "spine_base", "index_tip", "blob", "touch")
_SIGNALS = (
    *SOUNDS,
    "people",
    *PINCHES,
    *(f"{thing}.{measure}" for thing in _MEASURED for measure in MEASURE_RANGES[thing]),
)


def draw_following(state: ViewerState) -> None:
    """Draws the panel's "Sound and following" section: the sound input, and the rules that make a numeric setting
    or effect parameter follow the sound or a joint.
    """
    mixer = state.show.mixer
    cues = state.show.cues
    controls(state, cues, ["audio", "audio_gain"])
    if cues.audio is not None:
        level, beat, *bands = mixer.sound
        meters = np.array([level, beat, 0, *bands], np.float32)
        imgui.plot_histogram(
            label("Heard", "the level, the beat, and eight bands"),
            meters,
            scale_min=0,
            scale_max=1,
            graph_size=(0, em(2)),
        )
    for target, rule in cues.follow.items():
        if removable_line(f"{title_of(target)} follows {signal_title(rule['from']).lower()}"):
            state.change("follow", {name: each for name, each in cues.follow.items() if name != target})
    target = draft_dropdown(state.drafts, "Number", number_targets(mixer, PARAM), title_of)
    signal = draft_dropdown(state.drafts, "Follows", _SIGNALS, signal_title)
    if button("Follow"):
        state.change("follow", cues.follow | {target: {"from": signal}})


def draw_script(state: ViewerState) -> None:
    """Draws the panel's Script section, which chooses a Python file to run before each rendered picture."""
    controls(state, state.show.cues, ["script"])


def draw_osc_and_midi_in(state: ViewerState) -> None:
    """Draws the panel's "OSC and MIDI in" section: the two inputs, and a Learn button that assigns the next MIDI
    knob or note to a chosen setting, scene or command.
    """
    options = state.show.show_options
    osc = state.loop.connections.osc.current
    midi = state.loop.connections.midi.current
    controls(state, options, ["osc_in"])
    if osc is not None:
        wrapped_text(osc.inbox.summary)
    controls(state, options, ["midi_in"])
    for control, target in options.midi.items():
        if removable_line(f"{midi_control_title(control)}: {midi_job_title(target)}"):
            state.change("midi", {name: each for name, each in options.midi.items() if name != control})
    if midi is None:
        return
    wrapped_text(midi.inbox.summary)
    target = draft_dropdown(state.drafts, "Job", _midi_targets(state), midi_job_title)
    if button("Cancel" if midi.learning else "Learn", is_lit=bool(midi.learning)):
        midi.learning = None if midi.learning else target
    if midi.learning:
        wrapped_text(f"Move the knob, or play the note, for: {midi_job_title(midi.learning)}", theme.WARNING)


def _midi_targets(state: ViewerState) -> list[str]:
    """Returns the names of everything that a MIDI control can be assigned to.

    Those are effect parameters, settings that are numbers, switches or choices, scenes (named groups of settings),
    and commands.
    """
    mixer = state.show.mixer
    return [
        *number_targets(mixer, "param/"),
        *(flag_name(name) for name in SETTABLE if isinstance(PLAYABLE[name].kind, Switch | Choice)),
        *(f"scene/{name}" for name in mixer.scenes.table),
        *(f"command/{name}" for name in REMOTE_COMMANDS if name != "camera"),
    ]


def draw_picture_out(state: ViewerState) -> None:
    """Draws the panel's "Picture out" section: the destinations that the rendered video is sent to, and the status
    of each.
    """
    controls(state, state.show.show_options, ["send", "send_size", "send_fps", "send_mbps"])
    sender = state.loop.connections.picture.current
    if sender is None:
        return
    for text, is_good in sender.statuses():
        wrapped_text(text, theme.GOOD if is_good else theme.WARNING)


def draw_osc_out(state: ViewerState) -> None:
    """Draws the OSC out section: where bodies and events are sent. Its options are locked while it is sending."""
    sender = state.show.osc.sender
    options = state.show.osc_options
    imgui.begin_disabled(sender is not None)
    address = edit_address(
        state.drafts, state.drafts.get("OSC address") or options.osc or _USUAL_ADDRESS, _USUAL_PORT
    )
    state.drafts["OSC address"] = address = address if ":" in address else f"{_THIS_COMPUTER}:{address}"
    controls(state, options, [name for name in options.declarations() if name != "osc"])
    imgui.end_disabled()
    if sender is not None:
        wrapped_text(f"{sender.sent} frames sent, {sender.dropped} dropped", theme.GOOD)
    if button("Stop sending" if sender else "Start sending", is_lit=sender is not None):
        state.commands.run("send-osc", None if sender else address)
