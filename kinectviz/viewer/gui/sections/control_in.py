"""OSC and MIDI in, and teaching a knob its job."""

from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.declared import flag_name
from kinectviz.settings.kinds import Choice, Switch
from kinectviz.show.commands import HARMLESS
from kinectviz.show.remote import SETTABLE
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.controls import chosen, controls, number_targets
from kinectviz.viewer.gui.layout import button_row, removable, wrapped
from kinectviz.viewer.state import ViewerState


def draw(state: ViewerState) -> None:
    options, osc, midi = state.show.patch_options, state.patchbay.osc.plug, state.patchbay.midi.plug
    controls(state.change, options, ["osc_in"])
    if osc is not None:
        wrapped(osc.inbox.summary)
    controls(state.change, options, ["midi_in"])
    for control, target in options.midi.items():
        if removable(f"{control}: {target}"):
            state.change({"midi": {name: each for name, each in options.midi.items() if name != control}})
    if midi is None:
        return
    wrapped(midi.inbox.summary)
    target = chosen(state.drafts, "Job", _jobs(state))
    if button_row(("Cancel" if midi.learning else "Learn",), "Cancel"):
        midi.learning = None if midi.learning else target
    if midi.learning:
        wrapped(f"Move the knob, or play the note, for {midi.learning}.", theme.WARNING)


def _jobs(state: ViewerState) -> list[str]:
    director = state.show.director
    return [
        *number_targets(director, "param/"),
        *(flag_name(name) for name in SETTABLE if isinstance(PLAYABLE[name].kind, Switch | Choice)),
        *(f"scene/{name}" for name in director.scenes.table),
        *(f"command/{name}" for name in HARMLESS if name != "camera"),
    ]
