"""Defines `ShowControls`, the `show` that a user's `on_frame(show, frames)` is given."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import F64Array, U8Array, as_numbers, check_type
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.render.camera import Camera
from kinectviz.render.effects.parameters import Parameter
from kinectviz.render.panes import places_in_picture
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import Value, effect_names, layer_names
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.show.show import Show

_TAKE_ONE_NAME = ("scene", "open", "play-sound")
"""The commands whose one argument is a name or a path, which may have spaces."""


class LayerParameters(Mapping[str, Any]):
    """The parameters of a show's effect layers, by NAME or LAYER.NAME. Assigning to one changes it.

    An image parameter also takes an array, which is shown in place of its file until None is assigned.
    """

    def __init__(self, show: Show, run: Callable[..., object]) -> None:
        self._show = show
        self._run = run
        self._changes: dict[str, Value] = {}
        """The values that have been assigned, and wait to be applied together."""

    def __repr__(self) -> str:
        return f"<parameters of {', '.join(self._show.effects.layers) or 'no layers'}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self._show.mixer.parameters())

    def __len__(self) -> int:
        return len(self._show.mixer.parameters())

    def __contains__(self, key: object) -> bool:
        return key in self._show.mixer.parameters()

    def __getitem__(self, key: str) -> Any:
        self._declared(key)
        self.apply_changes()
        layer_name, _, name = key.rpartition(".")
        layers = self._show.compositor.layers.chosen
        return next(each.values[name] for each in layers if layer_name in ("", each.name) and name in each.values)

    def __setitem__(self, key: str, value: Any) -> None:
        parameter = self._declared(key)
        if parameter.kind == "image" and (value is None or np.ndim(value) > 0):
            self._show.compositor.layers.give_image(key, value)
            return
        [checked] = RenderSettings.checked("param", {key: value}).values()
        if parameter.fitted(checked) is None:
            raise KinectVizError(f"The parameter {key} must be {parameter.wanted}, not {value!r}.")
        self._changes.pop(key, None)
        self._changes[key] = checked

    def update(self, values: Mapping[str, Any]) -> None:
        """Assigns several parameters."""
        for key, value in values.items():
            self[key] = value

    def get(self, key: str, default: Any = None) -> Any:
        """Returns a parameter's value, or `default` if no layer has that parameter."""
        if key not in self:
            return default
        return self[key]

    def apply_changes(self) -> None:
        """Checks and keeps all that has been assigned to the settings and the parameters since the last call."""
        changes, self._changes = self._changes, {}
        stack = self._show.stack
        try:
            stack.accept_assignments()
        except KinectVizError:
            stack.discard_assignments()
            raise
        if any(stack.settings.param.get(key) != value for key, value in changes.items()):
            self._run("set-parameters", changes)

    def _declared(self, key: str) -> Parameter:
        """Returns the parameter that a key names, and raises KinectVizError if no layer has it."""
        show = self._show
        loaded = [layer.name for layer in show.compositor.layers.chosen]
        if loaded != list(layer_names(effect_names(show.settings.effect))):
            self.apply_changes()  # loads the effects that the script has just chosen
        if key not in (parameters := show.mixer.parameters()):
            raise KinectVizError(f"No layer has a parameter {key!r}. {suggestion(str(key), parameters)}")
        return parameters[key]


class ShowControls:
    """What a script may read and change of a running show. Use it only inside `on_frame`."""

    __slots__ = ("_param", "_run", "_show", "wants_pictures")

    def __init__(self, show: Show, run: Callable[..., object]) -> None:
        self._show = show
        self._run = run
        self._param = LayerParameters(show, run)
        self.wants_pictures = False
        """Whether `picture` has been called, so that a show without a window must draw."""

    def __repr__(self) -> str:
        return f"<ShowControls of {self._show.source.name}>"

    @property
    def param(self) -> LayerParameters:
        """The layers' parameters by NAME or LAYER.NAME, to read and to assign. An image takes an array.

        Assigning a whole dict changes the parameters that it names, and leaves the others.
        """
        return self._param

    @param.setter
    def param(self, values: Mapping[str, Any]) -> None:
        check_type(values, Mapping, "show.param", "a dict")
        self._param.update(values)

    @property
    def values(self) -> dict[str, object]:
        """What text layers show as {name}, such as a score. It keeps its contents when the script is reloaded."""
        return self._show.compositor.layers.live_values

    @values.setter
    def values(self, values: Mapping[str, object]) -> None:
        check_type(values, Mapping, "show.values", "a dict")
        new = dict(values)  # a copy, since `show.values |= ...` assigns the dict to itself
        self.values.clear()
        self.values.update(new)

    @property
    def settings(self) -> RenderSettings:
        """The drawing settings. Assign to one to change it, as in `show.settings.dim = 0.5`."""
        return self._show.settings

    @property
    def tracking(self) -> TrackingOptions:
        """The tracking options, which can be assigned like the settings."""
        return self._show.tracking

    @property
    def camera(self) -> Camera:
        """The virtual camera that the point cloud is seen through."""
        return self._show.camera

    @property
    def time(self) -> float:
        """The seconds that the source has played. It keeps growing when a recording loops."""
        return self._show.source.scene_clock.seconds

    @property
    def sound(self) -> tuple[float, ...]:
        """The sound of the `audio` setting, each from 0 to 1: its level, its beat, then eight bands from the
        bass.
        """
        return tuple(self._show.mixer.sound)

    @property
    def scene(self) -> str | None:
        """The current scene of the settings file, or None if it has none. Assign a name to fade to that scene."""
        return self._show.mixer.scenes.current

    @scene.setter
    def scene(self, name: str) -> None:
        if name != self.scene:
            self.run("scene", name)

    def run(self, command: str, *arguments: Any) -> None:
        """Runs one of the show's commands, as in `run("next-scene")`, `run("camera top")` or `run("camera",
        "top")`.
        """
        check_type(command, str, "command", "a command's name")
        name, *words = command.split() or [""]
        if name in _TAKE_ONE_NAME and words:
            words = [command.strip().removeprefix(name).strip()]
        self.apply_changes()
        self._run(name, *words, *arguments)

    def picture(self) -> U8Array:
        """Returns the last picture that was drawn as (height, width, 3) RGB, upright. Before the first it is
        black.
        """
        self.wants_pictures = True
        compositor = self._show.compositor
        if not compositor.panes:
            return np.zeros((*self.settings.size[::-1], 3), np.uint8)
        return self._show.mixer.prompt_pass.read_upright(compositor.settings, compositor.finishing.upright_size)

    def place_of(self, points: ArrayLike) -> F64Array:
        """Returns where (..., 3) camera-space points are in the last picture, as (..., 2) fractions from its top
        left.

        A point that has no place there gives NaN, as all do before the first picture.
        """
        points = as_numbers(points, "points")
        if points.shape[-1:] != (3,):
            raise KinectVizError(f"points must have shape (..., 3), not {points.shape}.")
        return places_in_picture(points, self._show.compositor.panes)

    def apply_changes(self) -> None:
        """Checks and keeps what has been assigned so far. It happens by itself when `on_frame` returns."""
        self.param.apply_changes()
