"""The one vocabulary: whatever works a show, be it a key or the panel, runs a command by its name."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.render.framing import depth_span
from kinectviz.settings.declared import SettingsGroup
from kinectviz.settings.kinds import Choice
from kinectviz.settings.source import SourceOptions
from kinectviz.show import keyframes, rigging, saving
from kinectviz.show.marking import recording_notebook
from kinectviz.show.show import Show
from kinectviz.show.transport import TRANSPORT


class Commands:
    """For the thread that draws."""

    def __init__(self, show: Show) -> None:
        self.actions: dict[str, Callable[..., object]] = {
            name: partial(each, show) for name, each in _COMMANDS.items()
        }
        """A window adds its own."""
        self.actions |= {name: partial(_work_replay, show, name) for name in TRANSPORT}

    def run(self, name: str, *arguments: Any) -> None:
        if name not in self.actions:
            raise KinectVizError(f"There is no command '{name}'. {suggestion(name, self.actions)}")
        self.actions[name](*arguments)

    def run_harmless(self, name: str, *words: str) -> None:
        """For whatever comes from outside."""
        if name not in HARMLESS:
            advice = suggestion(name, HARMLESS)
            raise KinectVizError(f"'{name}' is not one of the commands that are open to messages. {advice}")
        try:
            signature(self.actions[name]).bind(*words)
        except TypeError as error:
            raise KinectVizError(f"The command {name} cannot run: {error}.") from None
        self.run(name, *words)


def _group_of(show: Show, name: str) -> SettingsGroup:
    return next((group for group in show.groups if name in group.declarations()), show.settings)


def _set(show: Show, name: str, value: Any) -> None:
    if name == "effect":
        show.effects.choose(value)
    elif name == "look":
        show.effects.choose_look(value)
    elif name == "view" and not show.can_show(value):
        raise KinectVizError(f"{show.source.name} has nothing for the {value} view.")
    else:
        setattr(_group_of(show, name), name, value)


def _try(show: Show, name: str, value: Any) -> None:
    """Sets it only if the result can be drawn. None is the default."""
    group = _group_of(show, name)
    before = group.given()
    try:
        if value is None:
            group.forget(name)
        else:
            _set(show, name, value)
        show.director.check()
    except KinectVizError:
        group.restore(before)
        raise


def _toggle(show: Show, name: str) -> None:
    _set(show, name, not getattr(_group_of(show, name), name))


def _next(show: Show, name: str) -> None:
    group = _group_of(show, name)
    kind = group.declarations()[name].kind
    names, now = (
        (kind.names, getattr(group, name))
        if isinstance(kind, Choice)
        else (show.effects.names, show.effects.current)
    )
    _set(show, name, names[(names.index(now) + 1) % len(names)])


def _fit_depth(show: Show) -> None:
    if show.shown.frames is not None and (span := depth_span(show.shown.frames)):
        show.settings.update({"near": span[0], "far": span[2]})


def _open(show: Show, name: str, options: SourceOptions | None = None) -> None:
    """A source, an effect or a settings file."""
    _OPENERS.get(Path(name).suffix.lower(), partial(Show.open, options=options))(show, name)


def _work_replay(show: Show, name: str) -> None:
    if show.source.playback is not None:
        TRANSPORT[name](show.source.playback)


_OPENERS: dict[str, Callable[[Show, str], object]] = {
    ".glsl": lambda show, name: show.effects.choose(name),
    **dict.fromkeys((".glb", ".gltf", ".vrm"), lambda show, name: _set(show, "character", name)),
    ".toml": saving.load_settings,
}
_HARMLESS: dict[str, Callable[..., object]] = {
    "camera": lambda show, preset: show.camera.reset(preset),
    "fit-depth": _fit_depth,
    "mark": lambda show, *words: recording_notebook(show).mark(" ".join(words)),
    "stretch": lambda show, *words: recording_notebook(show).stretch(" ".join(words)),
    "next-effect": lambda show: _next(show, "effect"),
    "next-scene": lambda show: show.director.go(show.director.scenes.following),
    "next-keyframe": lambda show: keyframes.go_on(show, 1),
    "previous-keyframe": lambda show: keyframes.go_on(show, -1),
}
"""Open to messages, whose arguments are text and numbers from anyone: none may open or write a file, or quit."""
_COMMANDS: dict[str, Callable[..., object]] = {
    **_HARMLESS,
    "set": _set,
    "try": _try,
    "scene": lambda show, name: show.director.go(name),
    "add-keyframe": keyframes.add,
    "remove-keyframe": keyframes.remove,
    "toggle": _toggle,
    "next": _next,
    "open": _open,
    "record": Show.toggle_recording,
    "send-osc": lambda show, address: show.osc.connect(address),
    "calibrate": rigging.start_calibration,
    "place-sensor": rigging.place_sensor,
    "save-rig": rigging.save_rig,
    "save-picture": saving.save_picture,
    "save-cloud": saving.save_cloud,
    "save-settings": saving.save_settings,
    "load-settings": saving.load_settings,
}
HARMLESS = (*_HARMLESS, *TRANSPORT)
