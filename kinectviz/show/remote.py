"""Translates OSC messages and MIDI controls into commands. None of them opens, writes or names a file, or quits."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.render.effects.parameters import Parameter
from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.declared import flag_name
from kinectviz.settings.keyframes import Keyframes
from kinectviz.settings.kinds import Choice, Choices, Color, Number, Numbers, Size, Switch, ValueType
from kinectviz.settings.layers import BUILT_IN_CONTENT, MAX_LAYERS, Parameters, effect_names, names_a_file
from kinectviz.show.commands import Commands
from kinectviz.show.inputs.inbox import UnknownError
from kinectviz.show.modulation import between
from kinectviz.show.show import Show

_SAFE_KINDS = Switch | Number | Numbers | Size | Choice | Choices | Color | Keyframes
SETTABLE = [
    name for name, declared in PLAYABLE.items() if isinstance(declared.kind, _SAFE_KINDS) or name == "effect"
]

_COSTLY = {"effect", "look", "particles", "size", "gpu_path", "scene"}
_SWITCH_WORDS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


class Remote:
    """Carries out OSC and MIDI messages on a show, and limits what they may change.

    In its methods, a path is an OSC address without the leading /kinectviz/.
    """

    def __init__(self, show: Show, commands: Commands) -> None:
        self._show, self._commands = show, commands
        self._paths: Collection[str] = ()
        self._listed: object = None

    def paths(self) -> Collection[str]:
        """Returns every OSC address that the show answers to, without the leading /kinectviz/.

        It returns the same object until the addresses change.
        """
        mixer = self._show.mixer
        if (listed := (list(mixer.scenes.table), list(mixer.parameters()))) != self._listed:
            self._listed = scenes, parameters = listed
            self._paths = dict.fromkeys(
                [
                    *map(flag_name, PLAYABLE),
                    *PLAYABLE,
                    "fade",
                    "scene",
                    "command",
                    *(f"scene/{name}" for name in scenes),
                    *(f"command/{name}" for name in self._commands.actions),
                    *(f"param/{name}" for name in parameters),
                    *(f"param/{name.replace('.', '/')}" for name in parameters),
                ]
            )
        return self._paths

    def is_recording(self) -> bool:
        """Returns whether a take is being recorded. If so, a message that adds a marker may be handled on any
        thread.
        """
        return (job := self._show.recording) is not None and job.newest_ns is not None

    def is_costly(self, path: str) -> bool:
        """Returns whether a message to this path may compile shaders or allocate, and so must be rationed."""
        return path.partition("/")[0].replace("-", "_") in _COSTLY or path.startswith("command/next-")

    def handle_message(self, path: str, values: Sequence[Any]) -> None:
        """Carries out one OSC message. Raises KinectVizError, and changes nothing, if the message is bad."""
        word, _, rest = path.partition("/")
        if word in ("scene", "command"):
            if rest and all(isinstance(each, int | float) for each in values):  # a button sends 1, then 0
                if values and not values[0]:
                    return
                values = []
            self._run(word, [*filter(None, rest.split("/")), *map(str, values)])
        elif not values:
            raise KinectVizError(f"{path} needs a value.")
        elif word == "param" and rest:
            self._set_parameter(rest.replace("/", "."), values)
        else:
            self._set(path.replace("-", "_"), values)

    def handle_control(self, path: str, share: float, is_press: bool, is_knob: bool) -> None:
        """Applies a MIDI control to the setting, parameter, scene or command at `path`. `share` is its value, from
        0 to 1.

        A knob sweeps the setting's whole range. A note sets a numeric setting by its velocity, toggles a switch, or
        moves a choice on to its next value.
        """
        word, _, rest = path.partition("/")
        name = word.replace("-", "_")
        if word == "param":
            self._set_parameter(rest, [self._parameter(rest).between(share)])
        elif word in ("scene", "command"):
            if is_press:
                self.handle_message(path, [])
        elif rest:
            if is_press:
                self._set(name, [rest])
        elif isinstance(kind := self._type_of(name), Number):
            self._set(name, [between(kind.low, kind.high, share, kind)])
        elif is_knob and isinstance(kind, Switch | Choice):
            names = kind.names if isinstance(kind, Choice) else (False, True)
            self._set(name, [names[min(int(share * len(names)), len(names) - 1)]])
        elif not isinstance(kind, Switch | Choice) and name != "effect":
            raise KinectVizError(f"{word} needs a value after it, as in background/ff0000.")
        elif is_press:
            self._commands.run("toggle" if isinstance(kind, Switch) else "next", name)

    def assign_midi(self, control: str, target: str) -> None:
        """Maps a MIDI control to the setting or command `target`, replacing its old entry in the `midi` table."""
        with self._show.history.unattended(False):  # the operator asked for it, with the Learn button
            self._commands.run("set", "midi", self._show.show_options.midi | {control: target})

    def _run(self, word: str, words: list[str]) -> None:
        """Switches to the scene that `words` name if `word` is "scene". Otherwise it runs `words` as a command."""
        if not words:
            raise KinectVizError(f"{word} needs a name.")
        if word == "scene":
            self._commands.run("scene", " ".join(words))
        else:
            self._commands.run_remote(*words)

    def _type_of(self, name: str) -> ValueType:
        """Returns a setting's type. Raises KinectVizError if a message may not set that setting."""
        if name == "fade":
            return self._show.cues.declarations()[name].kind
        if name not in PLAYABLE:
            raise UnknownError(f"there is no setting '{name}'. {suggestion(name, map(flag_name, SETTABLE))}")
        if name not in SETTABLE:
            raise KinectVizError(f"a message cannot set {flag_name(name)}. Put it in a scene, and call that.")
        return PLAYABLE[name].kind

    def _set(self, name: str, values: Sequence[Any]) -> None:
        kind = self._type_of(name)
        if list(values) == ["default"]:
            value = None
        else:
            value = kind.checked(self._as_in_a_file(name, kind, values), flag_name(name))
        self._commands.run("set", name, value)

    def _as_in_a_file(self, name: str, kind: ValueType, values: Sequence[Any]) -> Any:
        """Returns a message's arguments as the value that a settings file would have for the setting."""
        value = values[0] if len(values) == 1 else list(values)
        if name == "effect":
            return [self._known_effect(each) for each in values][:MAX_LAYERS]
        if isinstance(kind, Switch):
            return _as_switch(value)
        if isinstance(kind, Choice) and isinstance(value, int | float) and value in range(len(kind.names)):
            return kind.names[int(value)]
        return value

    def _known_effect(self, given: object) -> str:
        """Returns the full name or path of the effect that a message names by its stem.

        Raises KinectVizError unless the effect is built in, has been shown before, or is used in a scene.
        """
        scenes = self._show.mixer.scenes.table.values()
        in_scenes = [name for scene in scenes for name in effect_names(scene.values.get("effect"))]
        known = {
            Path(name).stem: name for name in reversed([*self._show.effects.names, *BUILT_IN_CONTENT, *in_scenes])
        }
        if given not in known:
            raise KinectVizError(
                f"a message can choose only an effect that is listed. {suggestion(str(given), known)}"
            )
        return known[str(given)]

    def _parameter(self, name: str) -> Parameter:
        if name not in (parameters := self._show.mixer.parameters()):
            raise UnknownError(f"no effect that is on has a parameter '{name}'.")
        return parameters[name]

    def _set_parameter(self, name: str, values: Sequence[Any]) -> None:
        parameter = self._parameter(name)
        if parameter.kind == "text" and len(values) > 1:  # Max and Pure Data send a sentence word by word
            values = [
                " ".join(str(parameter.fitted(each)) for each in values if isinstance(each, str | float | int))
            ]
        try:
            value = Parameters().parse({name: values[0] if len(values) == 1 else values})[name]
        except ValueError as error:
            raise KinectVizError(f"param {error}") from None
        reached = (
            each for key, each in self._show.mixer.parameters().items() if name in (key, key.rpartition(".")[2])
        )
        if names_a_file(name, value) or any(each.is_file for each in reached):
            raise KinectVizError(
                f"a message cannot name an image or a font for {name}. Put it in a scene, and call that."
            )
        if parameter.kind == "bool" and isinstance(value, float):
            value = _as_switch(value)
        self._commands.run("set-parameters", {name: value})


def _as_switch(value: Any) -> Any:
    """Returns True or False for a switch's number or word. Any other value is returned as it is, to be refused."""
    if isinstance(value, int | float):
        return value >= 0.5 if math.isfinite(value) else value
    return _SWITCH_WORDS.get(str(value).lower(), value)
