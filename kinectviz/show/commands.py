"""Defines the commands of a show. Keys, the panel, OSC, MIDI and triggers change a show by running them."""

import logging
import threading
from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.limits import MAX_SPEED, MIN_SPEED
from kinectviz.recording.annotations import Annotations
from kinectviz.render.framing import depth_span
from kinectviz.settings.groups import GROUP_OF
from kinectviz.settings.kinds import Choice
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.stack import with_changes
from kinectviz.settings.triggers import OscMessage
from kinectviz.show import keyframes, rigging, saving, settings_file, undo
from kinectviz.show.empty_room import capture_empty_room
from kinectviz.show.layer_edits import LAYER_COMMANDS
from kinectviz.show.show import Show
from kinectviz.show.table_edits import TABLE_COMMANDS
from kinectviz.show.timeline_edits import TIMELINE_COMMANDS
from kinectviz.sources.transport import Transport

log = logging.getLogger(__name__)

_SPEEDS = (MIN_SPEED, 0.25, 0.5, 1.0, 2.0, 4.0, MAX_SPEED)
_ON_ANY_THREAD = ("mark", "stretch")
"""A mark must get the time at which it came, so an input's thread runs these. They touch only the recording."""
_WITHOUT_REAL_TIME = {
    "set",
    "set-many",
    "set-parameters",
    "count",
    "reset-count",
    "play-sound",
    "toggle",
    "next",
    "next-effect",
    *LAYER_COMMANDS,
    "scene",
    "next-scene",
    "camera",
    "fit-depth",
    "save-picture",
    "save-cloud",
}
"""The commands that also work while rendering to a file. The others need playback, a connection or an operator."""


class Commands:
    """Runs a show's commands by name, on the thread that draws, which must be the one that made this object.

    A command that cannot be carried out raises KinectVizError. One that changes settings has then changed none.
    While rendering to a file, a command that needs real time, such as `pause`, does nothing and warns once.
    """

    def __init__(self, show: Show) -> None:
        self.actions: dict[str, Callable[..., object]] = {
            name: partial(command, show) for name, command in _COMMANDS.items()
        }
        """The function of each command. A window adds its own."""
        self._show = show
        self._thread = threading.current_thread()
        self._passed_over: set[str] = set()

    def run(self, name: str, *arguments: Any) -> None:
        """Runs the named command with these arguments. Unlike `run_remote`, it allows every command."""
        if name not in self.actions:
            raise KinectVizError(f"There is no command '{name}'. {suggestion(name, self.actions)}")
        if name not in _ON_ANY_THREAD:
            if threading.current_thread() is not self._thread:
                raise RuntimeError(f"The command {name} must run on the thread that draws.")
            self._show.mixer.accept_assignments()
            self._show.history.record()  # so that each command is a step of its own
        if self._show.is_real_time or name in _WITHOUT_REAL_TIME:
            self.actions[name](*arguments)
        elif name not in self._passed_over:
            self._passed_over.add(name)
            log.warning("The command %s has no effect while rendering to a file.", name)

    def run_remote(self, name: str, *words: str) -> None:
        """Runs a command that came in a message from outside. Only the `REMOTE_COMMANDS` are allowed."""
        if name not in REMOTE_COMMANDS:
            advice = suggestion(name, REMOTE_COMMANDS)
            raise KinectVizError(f"'{name}' is not one of the commands that are open to messages. {advice}")
        try:
            signature(self.actions[name]).bind(*words)
        except TypeError as error:
            raise KinectVizError(f"The command {name} cannot run: {error}.") from None
        self.run(name, *words)


# Settings


def _set(show: Show, name: str, value: Any) -> None:
    """Changes one setting of any group. None asks for its default."""
    if name == "effect" and value is not None:
        show.effects.choose(value)
    elif name == "look" and value is not None:
        show.effects.choose_look(value)
    elif name in SourceOptions.declarations():
        show.source_options.restore(with_changes(show.source_options.given(), {name: value}))
    else:
        _set_many(show, {name: value})


def _set_many(show: Show, changes: Mapping[str, Any]) -> None:
    """Changes several settings in one step, so that they are checked together."""
    if (view := changes.get("view")) is not None and not show.can_show(show.settings.checked("view", view)):
        raise KinectVizError(f"{show.source.name} has nothing for the {view} view.")
    show.stack.change(changes)
    for name in changes.keys() & show.cues.animate.keys():
        show.outlets.warn(f"Changing {name} has no effect while it has keyframes.")


def _toggle(show: Show, name: str) -> None:
    """Flips the true-or-false setting `name`."""
    _set(show, name, not show.stack.value_of(name))


def _next(show: Show, name: str) -> None:
    """Advances a multiple-choice setting, or the `effect` setting, to its next value, wrapping around after the
    last.
    """
    if isinstance(kind := GROUP_OF[name].declarations()[name].kind, Choice):
        names, current = list(kind.names), show.stack.value_of(name)
    else:
        names, current = show.effects.names, show.effects.current
    _set(show, name, names[(names.index(current) + 1) % len(names)])


def _go_to_preset(show: Show, preset: str) -> None:
    with show.moving_camera() as camera:
        camera.reset(preset)


def _fit_depth(show: Show) -> None:
    """Sets `near` and `far` to the range of the depth that is on screen."""
    if show.shown.frames is not None and (span := depth_span(show.shown.frames)):
        show.stack.change({"near": span[0], "far": span[2]})


# Sounds and messages


def _play_sound(show: Show, path: str) -> None:
    """Plays a sound file aloud, or while rendering to a file, lists it for the soundtrack."""
    seconds = show.mixer.acting_at
    show.outlets.play(path, show.source.seconds if seconds is None else seconds)


def _send_message(show: Show, message: OscMessage, address: str | None = None) -> None:
    """Sends one OSC message to HOST:PORT, or by default to where the `osc` setting sends bodies."""
    if (address := address or show.osc_options.osc) is None:
        raise KinectVizError("has nowhere to send its OSC message. Add osc-to = '127.0.0.1:9000'.")
    show.outlets.send(message, address.strip())


# Sources and recording


def _open(show: Show, name: str, options: SourceOptions | None = None) -> None:
    """Opens an effect, a character, a settings file or a source, as the name's suffix says."""
    suffix = Path(name).suffix.lower()
    if suffix == ".glsl":
        _set(show, "effect", name)
    elif suffix in (".glb", ".gltf", ".vrm"):
        _set(show, "character", name)
    elif suffix == ".toml":
        settings_file.load_settings(show, name)
    else:
        show.sources.open(name, options)


def _calibrate(show: Show) -> None:
    if show.calibration is None:
        show.calibration = rigging.RigCalibration(show.pipeline)


def _recording_annotations(show: Show) -> Annotations:
    """Returns the markers and metadata of the recording that is being made, or raises KinectVizError if there is
    none. OSC and MIDI messages add their markers through this, so that they can never change a finished recording.
    """
    if (job := show.recording) is None:  # read once, as this may run on the thread of an input
        raise KinectVizError("Nothing is being recorded, so there is nothing to mark.")
    return Annotations(show.pipeline, job)


# Replay


def _on_transport(action: Callable[[Transport], object]) -> Callable[[Show], object]:
    """Returns a command that calls `action` on a show's playback controls. A live source ignores it."""
    return lambda show: action(show.source.transport)


def _pause(transport: Transport) -> None:
    transport.paused = not transport.paused


def _slower(transport: Transport) -> None:
    transport.speed = max((speed for speed in _SPEEDS if speed < transport.speed), default=_SPEEDS[0])


def _faster(transport: Transport) -> None:
    transport.speed = min((speed for speed in _SPEEDS if speed > transport.speed), default=_SPEEDS[-1])


def _loop_from_here(transport: Transport) -> None:
    stop = transport.loop_range.stop
    transport.loop_range = range(transport.position, stop if stop > transport.position else transport.length)


def _loop_to_here(transport: Transport) -> None:
    start = transport.loop_range.start
    transport.loop_range = range(start if start <= transport.position else 0, transport.position + 1)


def _loop_all(transport: Transport) -> None:
    transport.loop_range = range(transport.length)


REMOTE_COMMANDS: dict[str, Callable[..., object]] = {
    "camera": _go_to_preset,
    "fit-depth": _fit_depth,
    "mark": lambda show, *words: _recording_annotations(show).mark(" ".join(words)),
    "stretch": lambda show, *words: _recording_annotations(show).stretch(" ".join(words)),
    "next-effect": lambda show: _next(show, "effect"),
    "next-scene": lambda show: show.mixer.choose_scene(show.mixer.scenes.next_name()),
    "next-keyframe": lambda show: keyframes.step(show, 1),
    "previous-keyframe": lambda show: keyframes.step(show, -1),
    "pause": _on_transport(_pause),
    "step-back": _on_transport(lambda transport: transport.step(-1)),
    "step-forward": _on_transport(lambda transport: transport.step(1)),
    "rewind": _on_transport(lambda transport: transport.seek(transport.loop_range.start)),
    "slower": _on_transport(_slower),
    "faster": _on_transport(_faster),
    "loop-from-here": _on_transport(_loop_from_here),
    "loop-to-here": _on_transport(_loop_to_here),
    "loop-all": _on_transport(_loop_all),
}
"""The commands that OSC and MIDI may run. Anyone may send them, so none opens or writes a file, or quits."""
_COMMANDS: dict[str, Callable[..., object]] = {
    **REMOTE_COMMANDS,
    **TIMELINE_COMMANDS,
    **TABLE_COMMANDS,
    **LAYER_COMMANDS,
    "undo": undo.undo,
    "redo": undo.redo,
    "set": _set,
    "set-many": _set_many,
    "set-parameters": lambda show, values: show.effects.set_parameters(values),
    "toggle": _toggle,
    "next": _next,
    "scene": lambda show, name: show.mixer.choose_scene(name),
    "add-keyframe": keyframes.add,
    "remove-keyframe": keyframes.remove,
    "go-to-keyframe": keyframes.go_to,
    "seek": lambda show, number: show.source.transport.seek(number),
    "open": _open,
    "cancel-open": lambda show: show.sources.cancel_opening(),
    "record": lambda show: show.recorder.toggle(),
    "send-osc": Show.send_osc,
    "calibrate": _calibrate,
    "capture-empty-room": capture_empty_room,
    "place-sensor": lambda show, name, pose: show.pipeline.place({name: pose}),
    "save-rig": lambda show: rigging.save_rig(show.pipeline),
    "save-picture": saving.save_picture,
    "save-cloud": saving.save_cloud,
    "save-photo": lambda show, trigger, saving: show.outlets.booth.ask_for_photo(trigger, saving),
    "save-clip": lambda show, trigger, saving, seconds: show.outlets.booth.ask_for_clip(trigger, saving, seconds),
    "count": lambda show, counter, step=1: show.mixer.cue_sheet.board.add(counter, step),
    "reset-count": lambda show, counter: show.mixer.cue_sheet.board.reset(counter),
    "key": lambda show, key: show.mixer.cue_sheet.signal(f"key {key}"),
    "play-sound": _play_sound,
    "send-message": _send_message,
    "save-settings": settings_file.save_settings,
    "load-settings": settings_file.load_settings,
}
