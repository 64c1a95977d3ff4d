"""Which scene is on, and what it lays over the settings."""

from collections.abc import Iterable, Mapping
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.players import Event
from kinectviz.render.effects.choices import layer_names
from kinectviz.settings.declared import SettingsGroup
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import effect_names
from kinectviz.settings.scenes import BACK, Scene

_SETTLE_SECONDS = {True: 0.2, False: 1.0}
"""How long a number of people must last to count, by whether it is more than before."""


class Scenes:
    """A change by hand outlasts a scene, unless it was to something that the scene sets."""

    def __init__(self, groups: Iterable[SettingsGroup], scenes: Mapping[str, Scene]) -> None:
        self.table = dict(scenes)
        self.current: str | None = None
        self._groups = tuple(groups)
        self._previous: str | None = None
        self._covered: dict[str, Any] = {}
        """What lies under the scene's values; None for a default."""
        self._entered: dict[str, Any] = {}
        self._entered_at: float | None = None
        self._people: int | None = None
        self._counted, self._counted_at = 0, 0.0

    @property
    def following(self) -> str:
        """The next in the file."""
        if not self.table:
            raise KinectVizError("There are no scenes. Add tables such as [scenes.calm] to the settings file.")
        return self._in_turn()[0]

    def check(self, name: str) -> None:
        if name not in self.table:
            raise KinectVizError(f"There is no scene '{name}'. {suggestion(name, self.table)}")

    def beneath(self) -> dict[str, Any]:
        """The settings as they would be without a scene."""
        return {name: value for name, value in (self._given() | self._covered).items() if value is not None}

    def own_part(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the values that a scene could lie over."""
        return {name: values[name] for group in self._groups for name in group.declarations() if name in values}

    def own(self) -> dict[str, Any]:
        """The changes by hand to what the scene sets."""
        return {
            name: value
            for name, value in self._given().items()
            if name in self._covered and value != self._entered.get(name)
        }

    def enter(self, name: str | None, base: Mapping[str, Any] | None = None) -> None:
        """A `base` replaces what lies beneath, and is no new beginning for the scene that is on."""
        if base is None or name != self.current:
            self._entered_at = None
        if name != self.current:
            self._previous, self.current = self.current, name
        base = self.beneath() if base is None else base
        own = self.table[name].values if name else {}
        self._entered = values = overlaid(base, own)
        covered = {*own, *(base.keys() - values.keys()), *(["param"] if {"effect", "look"} & own.keys() else [])}
        self._covered = {key: base.get(key) for key in covered}
        for group in self._groups:
            group.restore({key: value for key, value in values.items() if key in group.declarations()})

    def on(self, *triggers: str) -> str | None:
        """Scenes that share a trigger take turns."""
        return next((name for name in self._in_turn() if set(triggers) & set(self.table[name].triggers)), None)

    def called_for(self, people: int, events: Iterable[Event], seconds: float) -> str | None:
        """The scene to change to now, if any."""
        if self.current is None:
            return None
        if self._entered_at is None or seconds < self._entered_at:
            self._entered_at = seconds
        by_people = self._count(people, seconds)
        for event in events:
            if name := self.on(event.kind, f"{event.kind} {event.direction or event.hand}"):
                return name
        scene = self.table[self.current]
        if by_people or scene.hold is None or seconds - self._entered_at < scene.hold:
            return by_people
        if scene.then == BACK:
            earlier = [name for name in (self._previous, self.current) if name in self.table]
            fitting = self._fitting(self._people)
            return next((name for name in earlier if name in fitting), (fitting or earlier)[0])
        return scene.then or self.following

    def _count(self, people: int, seconds: float) -> str | None:
        if people != self._counted or seconds < self._counted_at:
            self._counted, self._counted_at = people, seconds
        before = self._people
        if people == before or seconds - self._counted_at < _SETTLE_SECONDS[before is None or people > before]:
            return None
        self._people, fitting = people, self._fitting(people)
        is_news = fitting and fitting != self._fitting(before) and self.current not in fitting
        # At the start, a scene that does not go by people is left to play.
        may_yield = before is not None or (self.current is not None and self.table[self.current].crowds)
        return fitting[0] if is_news and may_yield else None

    def _fitting(self, people: int | None) -> list[str]:
        return [name for name, scene in self.table.items() if people in scene.crowds]

    def _in_turn(self) -> list[str]:
        names = list(self.table)
        after = names.index(self.current) + 1 if self.current in names else 0
        return names[after:] + names[:after]

    def _given(self) -> dict[str, Any]:
        return {name: value for group in self._groups for name, value in group.given().items()}


def overlaid(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """A scene's values over the file's. With other effects, only the parameters of layers that it has go along."""
    values = {name: value for name, value in base.items() if "look" not in own or name != "effect"} | dict(own)
    inherited, effect = base.get("param", {}), _effect_of(values)
    if effect != _effect_of(base):
        layers = layer_names(effect_names(effect))
        inherited = {key: value for key, value in inherited.items() if key.rpartition(".")[0] in layers}
    tables = {"param": inherited | own.get("param", {}), "follow": base.get("follow", {}) | own.get("follow", {})}
    return {name: value for name, value in (values | tables).items() if value != {}}


def _effect_of(values: Mapping[str, Any]) -> str | tuple[str, ...] | None:
    return RenderSettings(**{name: values[name] for name in ("look", "effect") if name in values}).effect
