"""Lists to pick a camera, an audio input, a MIDI input or a destination for the picture from."""

from collections.abc import Callable, Sequence
from pathlib import Path

from slimgui import imgui

from kinectviz.model.urls import without_secrets
from kinectviz.settings.cues import is_sound_file
from kinectviz.settings.plugins import OutputPlugin, installed
from kinectviz.viewer.devices import DeviceSearch
from kinectviz.viewer.gui.fields import side_by_side
from kinectviz.viewer.gui.widgets import (
    button,
    dropdown,
    dropdown_list,
    em,
    list_row,
    own_ids,
    removable_line,
    to_fields,
    wrapped_text,
)
from kinectviz.viewer.opening import SOUND_SUFFIXES
from kinectviz.viewer.state import ViewerState

_NONE = "none"
_URL = "URL"
_NOTE_EMS = 18


def pick_camera(state: ViewerState) -> str | None:
    """Lists the attached cameras, and returns the source name of the one that was clicked, if any."""
    search = state.devices.cameras
    pressed = None
    for camera in search.found():
        title = f"{camera.model or camera.source} ({camera.serial or camera.source})"
        if list_row(
            title, "camera", title, f"kinectviz {camera.source}", camera.source == state.show.pipeline.name
        ):
            pressed = camera.source
    if search.is_running:
        wrapped_text("Looking for cameras")
        return pressed
    if not search.found():
        wrapped_text(search.problem or "No camera is attached. `kinectviz devices` says what each make needs.")
    if list_row("Look for cameras again", "redo", "Look for cameras again"):
        search.restart()
    return pressed


def pick_audio(state: ViewerState, widget_id: str, value: str | None, store: Callable[[str | None], None]) -> None:
    """Draws a dropdown of the audio inputs that also offers a sound file, and calls `store` with the choice."""
    shown = Path(value).name if value and is_sound_file(value) else value
    with dropdown_list(widget_id, shown or _NONE) as is_open:
        if is_open:
            if imgui.selectable("A sound file\N{HORIZONTAL ELLIPSIS}")[0]:
                state.browser.ask("Sound", store, SOUND_SUFFIXES)
            _list_devices(state.devices.audio_inputs, "default", value, store)


def pick_midi(state: ViewerState, widget_id: str, value: str | None, store: Callable[[str | None], None]) -> None:
    """Draws a dropdown of the MIDI inputs, and calls `store` with the choice."""
    with dropdown_list(widget_id, value or _NONE) as is_open:
        if is_open:
            _list_devices(state.devices.midi_inputs, "all", value, store)


def _list_devices(
    search: DeviceSearch[str], catch_all: str, value: str | None, store: Callable[[str | None], None]
) -> None:
    """Fills an open dropdown with "none", `catch_all` and the devices, which are looked for whenever it opens."""
    if imgui.is_window_appearing():
        search.restart()
    for name in (None, catch_all, *search.found()):
        if imgui.selectable(name or _NONE, name == value)[0]:
            store(name)
    if not search.found():
        note = "Looking for devices" if search.is_running else search.problem or "No device is attached."
        wrapped_text(note, width=em(_NOTE_EMS))


def edit_routes(state: ViewerState, routes: Sequence[str], store: Callable[[tuple[str, ...]], None]) -> None:
    """Draws fields that add a destination for the rendered video, and the present ones, which can be removed.

    `store` is called with all the destinations when they change. A URL's password is never shown.
    """
    drafts = state.drafts
    kinds = [name for name, plugin in installed(OutputPlugin).working.items() if not plugin.schemes]
    kind = drafts.get("route kind", "ndi" if "ndi" in kinds else _URL)
    name = drafts.get("route name", "")
    for column in side_by_side(2):
        if column:
            hint = "address" if kind == _URL else "kinectviz"
            drafts["route name"] = imgui.input_text_with_hint("##route name", hint, name)[1]
        else:
            drafts["route kind"] = dropdown("##route kind", kind, [*kinds, _URL]) or kind
    to_fields()
    if button("Send there"):
        store((*routes, name.strip() if kind == _URL else f"{kind}:{name.strip() or 'kinectviz'}"))
        del drafts["route name"]
    for number, route in enumerate(routes):
        with own_ids(number):
            if removable_line(without_secrets(route)):
                store(tuple(each for each in routes if each != route))
