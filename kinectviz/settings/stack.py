"""Decides which value each setting has, when several sources give it one.

A layer is a sparse table of values by setting name. From the lowest to the highest, the layers are:

    default < look < demo < file with flags < edits < scene < scene's edits < keyframes < follow, fade

A `SettingsGroup` supplies the default and the look. `with_flags` lays the flags over the file once, as a program
starts, and the result is one layer: a later edit to a line of the file replaces that setting's flag too.
`SettingsStack` holds that layer and those that change while a show runs, and the show's `SceneMixer` adds the last
three for each picture. A layer never writes into another one, so removing a layer undoes it.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.settings.cues import CueOptions
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.groups import GROUP_OF
from kinectviz.settings.layers import effect_names, layer_names
from kinectviz.settings.looks import LOOK_SETTINGS
from kinectviz.settings.osc import OscOptions
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.settings.viewer import ViewerOptions

Values = Mapping[str, Any]
"""Values by setting name. In a table of changes, None asks for the default."""

MERGED_TABLES = frozenset({"param", "follow", "animate", "midi"})
"""The settings that are tables to which a flag adds entries. Any other flag replaces the file's value."""


def with_flags(file: Values, flags: Values) -> dict[str, Any]:
    """Returns a settings file's values, overridden by the command-line flags.

    If the flags choose a look (a named preset), the file's values for everything that a look controls are dropped.
    If they choose another effect, the file's effect parameters are dropped, as those were meant for the file's
    effect.
    """
    hidden: set[str] = set()
    if "look" in flags:
        hidden = {*LOOK_SETTINGS, "param"}
    elif "effect" in flags and _effect_of(file) not in (None, _effect_of(flags)):
        hidden = {"param"}
    values = _without(file, hidden)
    tables = {name: values.get(name, {}) | _parsed(name, flags[name]) for name in MERGED_TABLES & flags.keys()}
    return {**values, **flags, **tables}


def with_scene(beneath: Values, scene: Values) -> dict[str, Any]:
    """Returns the settings `beneath`, overridden by a scene's values.

    If the scene chooses a look (a named preset), the look's effects replace those in `beneath`. If the effects
    change, the only effect parameters inherited from `beneath` are those written as LAYER.NAME for one of the
    scene's layers.
    """
    values = {**_without(beneath, ["effect"] if "look" in scene else []), **scene}
    inherited = beneath.get("param", {})
    if inherited and (effect := _effect_of(values)) != _effect_of(beneath):
        layers = layer_names(effect_names(effect))
        inherited = {key: value for key, value in inherited.items() if key.rpartition(".")[0] in layers}
    values["param"] = inherited | scene.get("param", {})
    values["follow"] = beneath.get("follow", {}) | scene.get("follow", {})
    return {name: value for name, value in values.items() if value != {}}


def with_changes(values: Values, changes: Values) -> dict[str, Any]:
    """Returns the values with these changes made. A change to None removes the value."""
    return {name: value for name, value in {**values, **changes}.items() if value is not None}


def resolved(beneath: Values, scene: Values, scene_edits: Values) -> dict[str, Any]:
    """Returns the settings in force: those `beneath` a scene, then the scene's, and then the edits to the scene."""
    return with_changes(with_scene(beneath, scene), scene_edits)


@dataclass(frozen=True)
class _Layers:
    """An immutable snapshot of a show's settings, with one table for each origin, such as the file, the user or the
    scene.

    A change makes a new snapshot, which replaces this one only if its combined values are valid.
    """

    start: Values
    """The settings file with the flags over it."""
    demo: Values = field(default_factory=dict)
    edits: Values = field(default_factory=dict)
    """Changes by hand, OSC or script to settings that the scene left alone. They outlast the scene."""
    scene: Values = field(default_factory=dict)
    scene_edits: Values = field(default_factory=dict)
    """Changes to settings that the scene decides. They end with the scene. None hides the scene's value."""

    def beneath_scene(self) -> dict[str, Any]:
        return {**self.demo, **self.start, **self.edits}

    def resolved(self) -> dict[str, Any]:
        return resolved(self.beneath_scene(), self.scene, self.scene_edits)

    def decided_by_scene(self) -> set[str]:
        """Returns the names of the settings that the current scene controls.

        Those are the ones that it sets, plus `effect` if it chooses a look (a named preset), and `param` if it
        chooses a look or an effect.
        """
        names = set(self.scene)
        if "look" in names:
            names.add("effect")
        if "effect" in names:
            names.add("param")
        return names

    def edited(self, changes: Values) -> "_Layers":
        """Returns a copy with the user's changes applied. None resets a setting.

        A change to a setting that the current scene controls ends with that scene. Any other change outlasts it.
        """
        lasting = _without(changes, self.decided_by_scene())
        reset = [name for name, value in lasting.items() if value is None]
        return replace(
            self,
            demo=_without(self.demo, reset),
            start=_without(self.start, reset),
            edits=with_changes(self.edits, lasting),
            scene_edits={**self.scene_edits, **_without(changes, lasting)},
        )


class SettingsStack:
    """Combines a running show's settings from the file, the flags, the user's edits and the scene.

    The result is exposed as one object for each group of settings. Every change is checked before it is kept, so a
    refused change leaves nothing to undo. A program may also assign to the groups, as in `stack.settings.near = 1`.
    Such assignments are checked together by the next `accept_assignments`, so two settings that depend on each
    other may be assigned in either order.
    """

    def __init__(self, start: Values, check: Callable[[Values], None] = lambda values: None) -> None:
        """Begins with the values in `start`, ignoring keys that are not the stack's settings.

        `check` is called with the combined values before a change is kept, and raises to refuse the change.
        """
        self.settings = RenderSettings()
        self.tracking = TrackingOptions()
        self.cues = CueOptions()
        self.options = ViewerOptions()
        self.osc_options = OscOptions()
        self.show_options = ShowOptions()
        self._groups = (self.settings, self.tracking, self.cues, self.options, self.osc_options, self.show_options)
        self.names = frozenset(name for group in self._groups for name in group.declarations())
        """The settings that the stack holds. Source options belong to the source, which reads them as it opens."""
        self.values: Values = {}
        """The resolved values of the settings that any layer gives. It is a new object after every change."""
        self._check = check
        self._keep(_Layers(with_changes({}, self._parsed_changes(_only(start, self.names)))))

    def value_of(self, name: str) -> Any:
        """Returns the value in force of any setting that the stack holds, which may be its default."""
        return next(getattr(group, name) for group in self._groups if name in group.declarations())

    def beneath_scene(self) -> dict[str, Any]:
        """Returns the settings by name as they would be without the current scene's overrides."""
        return self._layers.beneath_scene()

    @property
    def scene_edit_layer(self) -> Values:
        """The user's edits to settings that the current scene controls. None stands for a hidden value."""
        return self._layers.scene_edits

    def restore(self, beneath: Values, scene: Values, scene_edits: Values) -> None:
        """Replaces the settings beneath the scene, the scene's values and the edits to them, all in one step.

        Keys that are not the stack's settings are ignored. Raises KinectVizError, and changes nothing, if the
        result cannot work.
        """
        old, wanted = self._layers, _only(beneath, self.names)
        demo, start = _only(old.demo, wanted), _only(old.start, wanted)
        edits = {name: value for name, value in wanted.items() if value != start.get(name, demo.get(name))}
        if (layers := _Layers(start, demo, edits, scene, scene_edits)) != old:
            self._keep_if_valid(layers)

    def change(self, changes: Values) -> None:
        """Applies the user's changes together. If they cannot work, it raises KinectVizError and applies none."""
        self._keep_if_valid(self._layers.edited(self._parsed_changes({**self._assignments(), **changes})))

    def accept_assignments(self) -> None:
        """Checks and keeps the values that a program has assigned directly, as in `stack.settings.near = 1`.

        If they are invalid, it raises KinectVizError, and the assignments stay pending.
        """
        if self._assignments():
            self.change({})

    def discard_assignments(self) -> None:
        """Undoes direct assignments, such as `stack.settings.near = 1`, that have not been accepted yet."""
        self.settings.forget("param")  # it may have been filled in place
        self._keep(self._layers)

    def enter_scene(self, scene: Values) -> None:
        """Applies a new scene's values in place of the old scene's, and drops the user's edits to the old scene."""
        self._keep(replace(self._layers, scene=scene, scene_edits={}))

    def load(self, changes: Values, scene: Values | None = None) -> None:
        """Applies changes from a settings file, which replace earlier flags and edits of the same settings.

        If `scene` is given, it replaces the current scene's values in the same step. Raises KinectVizError, and
        changes nothing, if the result cannot work.
        """
        old = self._layers
        self._keep_if_valid(
            _Layers(
                start=with_changes(old.start, self._parsed_changes(_only(changes, self.names))),
                demo=_without(old.demo, changes),
                edits=_without(old.edits, changes),
                scene=old.scene if scene is None else scene,
                scene_edits=_without(old.scene_edits, changes) if scene is None else {},
            )
        )

    def set_demo_layer(self, values: Values) -> None:
        """Replaces the fallback settings, such as the demo's effect or the viewer's opening look.

        They apply only if the user has chosen no effect or look, except that a fallback look which is showing stays
        beneath the user's effects. If the fallback's own effect was showing, its parameters are reset too.
        """
        layers = self._layers
        if "effect" in layers.demo and layers.beneath_scene()["effect"] == layers.demo["effect"]:
            layers = layers.edited({"param": None})
        stays = "look" in layers.demo and "look" in values
        is_chosen = ({"look"} if stays else {"effect", "look"}) & {*layers.start, *layers.edits}
        self._keep_if_valid(replace(layers, demo={} if is_chosen else values))

    def _parsed_changes(self, changes: Values) -> dict[str, Any]:
        for name in changes:
            if name not in self.names:
                raise KinectVizError(f"There is no setting '{name}'. {suggestion(name, sorted(self.names))}")
        return {name: None if value is None else _parsed(name, value) for name, value in changes.items()}

    def _assignments(self) -> dict[str, Any]:
        """Returns the changes that a program has made to the groups since the stack last wrote to them."""
        shown = {name: value for group in self._groups for name, value in group.given().items()}
        if self.settings.param:  # the default table may have been filled in place
            shown["param"] = self.settings.param
        if shown == self.values:
            return {}
        return {
            name: shown.get(name) for name in {*shown, *self.values} if shown.get(name) != self.values.get(name)
        }

    def _keep_if_valid(self, layers: _Layers) -> None:
        self._check(layers.resolved())
        self._keep(layers)

    def _keep(self, layers: _Layers) -> None:
        self._layers = layers
        self.values = layers.resolved()
        for group in self._groups:
            group.restore(_only(self.values, group.declarations()))


def _parsed(name: str, value: Any) -> Any:
    """Returns a setting's value in its stored form. Raises KinectVizError if the setting cannot have it."""
    return GROUP_OF[name].checked(name, value)


def _effect_of(values: Values) -> str | tuple[str, ...] | None:
    return RenderSettings(**_only(values, ("look", "effect"))).effect


def _only(values: Values, names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def _without(values: Values, names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}
