"""Turns what was set into what is drawn at this moment: scenes, their fades, and numbers that follow.

It goes by the seconds that it is told, so that a render repeats.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.players import Event
from kinectviz.render.compositor import Compositor
from kinectviz.render.effects.parameters import Parameter
from kinectviz.render.effects.sound import Sound
from kinectviz.render.passes.dissolve import Dissolve
from kinectviz.settings.cues import PARAM, PLAYABLE, CueOptions, Rule
from kinectviz.settings.drawing import RenderSettings, has_something_for
from kinectviz.settings.kinds import Choice, Color, Number, Numbers, Switch
from kinectviz.settings.layers import effect_names
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.show.inputs.analysis import SILENCE
from kinectviz.show.modulation import Modulation, between
from kinectviz.show.scenes import Scenes
from kinectviz.show.validation import by_key, check_piece, declared_by, follows_sound

log = logging.getLogger(__name__)

_NEVER_FADED = {"look", "gpu_path", "particles", "resolution", "corner_pin"}
"""They change at once, as having both would cost more than the fade, or make no picture at all."""


class SceneMixer:
    def __init__(self, settings: RenderSettings, tracking: TrackingOptions, values: Mapping[str, Any]) -> None:
        self.settings, self.cues = settings, CueOptions.of(values)
        self.scenes = Scenes((settings, tracking, self.cues), values.get("scenes", {}))
        self.sound: Sequence[float] = SILENCE
        """The level, the beat and the bands."""
        self.streams: Callable[[], Collection[Stream]] = lambda: self._compositor.framing.streams | self._parts
        """Returns what the source gives. Unless its owner knows better, that is what has been seen of it."""
        self._parts: set[Stream] = set()
        self._missed_views: set[tuple[str | None, str]] = set()
        self._tracking, self._following = tracking, Modulation()
        self._followed: dict[str, Any] = {}
        self._faded_from: RenderSettings | None = None
        self._fade_began: float | None = None
        self._share, self._has_complained = 1.0, False
        if self.scenes.table or self.cues.follow or self.cues.scene:
            check_piece(values)
        self.scenes.enter(self.cues.scene or next(iter(self.scenes.table), None))
        if self.cues.audio is None and follows_sound(values):
            log.info("Something follows sound, and there is none. Give --audio default, or --audio FILE.")

    def attach(self, compositor: Compositor) -> None:
        """From now on its settings are ours to write."""
        self._compositor, self._dissolve = compositor, Dissolve(compositor.gpu, compositor.finishing)

    @property
    def is_fading(self) -> bool:
        return self._faded_from is not None

    @property
    def state(self) -> object:
        """Differs whenever the picture would, for the same frame set."""
        return self.settings.revision, self._followed, self.is_fading and self._share

    def go(self, name: str | None, base: Mapping[str, Any] | None = None) -> None:
        """Fades to a scene; with a `base`, over other settings than before."""
        if name is not None:
            self.scenes.check(name)
        if base is not None or name != self.scenes.current:
            self._faded_from, self._fade_began, self._share = (
                RenderSettings(**self._compositor.settings.given()),
                None,
                0.0,
            )
            self._compositor.layers.begin_fade()
        self.scenes.enter(name, base)

    def advance(self, frames: FrameSet, people: int, events: Iterable[Event], seconds: float) -> None:
        self._parts = set(frames.parts)
        if name := self.scenes.called_for(people, events, seconds):
            self.go(name)
        if self.is_fading:
            self._fade_began = seconds if self._fade_began is None else self._fade_began
            elapsed = seconds - self._fade_began
            self._share = elapsed / self.cues.fade if 0 <= elapsed < self.cues.fade else 1.0
        shares = self._following.shares(self.cues.follow, frames, self.sound, seconds)
        self._followed = {
            target: value
            for target, share in shares.items()
            if (value := self._value(target, self.cues.follow[target], round(share, 4))) is not None
        }
        self._tracking.update(
            {name: self._followed[name] for name in self._followed.keys() & self._tracking.declarations()}
        )

    def draw(self, draw: Callable[[], object]) -> None:
        """`draw` has the compositor draw. It is called twice while the scenes differ in what cannot glide."""
        try:
            self._draw(draw)
        except KinectVizError as error:
            if not (self.is_fading or self._followed):
                raise
            self.write(self.settings.given())
            draw()
            if not self._has_complained:
                self._has_complained = True
                log.warning(
                    "A fade or `follow` has led to settings that do not work, and is passed over: %s", error
                )

    def _draw(self, draw: Callable[[], object]) -> None:
        compositor, old = self._compositor, self._faded_from
        wanted, (level, beat, *bands) = self.wanted(), self.sound
        compositor.layers.sound = Sound(level, tuple(bands), beat)
        share = self._share**2 * (3 - 2 * self._share)
        compositor.layers.fade = share
        if old is None or share >= 1:
            self._faded_from = None
            self.write(wanted)
            draw()
            return
        gliding, switched = _differences(old, RenderSettings(**wanted), share)
        if switched:
            self.write(wanted | gliding | switched)
            draw()
            self._dissolve.keep()
        self.write(wanted | gliding)
        draw()
        if switched:
            self._dissolve.mix(share)

    def check(self) -> None:
        """Raises if the settings cannot be drawn."""
        self.write(self.settings.given())
        self._compositor.apply_settings()

    def wanted(self) -> dict[str, Any]:
        """The settings, with what is followed in place, and with a view that the source has something for."""
        values = self.settings.given()
        for target, value in self._followed.items():
            if target.startswith(PARAM) and self._parameter(target) is not None:
                values["param"] = values.get("param", {}) | {target.removeprefix(PARAM): value}
            elif target in self.settings.declarations():
                values[target] = value
        if "view" in values and (streams := self.streams()) and not has_something_for(values["view"], streams):
            self._replace_view(values, streams)
        return values

    def _replace_view(self, values: dict[str, Any], streams: Collection[Stream]) -> None:
        """Takes out a view that would be black, for the one beneath the scene or else the default."""
        scene, missing, beneath = self.scenes.current, values.pop("view"), self.scenes.beneath().get("view")
        if beneath is not None and has_something_for(beneath, streams):
            values["view"] = beneath
        if (scene, missing) not in self._missed_views:
            self._missed_views.add((scene, missing))
            log.warning(
                "The source has nothing for the %s view%s, so %s is shown in its place.",
                missing,
                "" if beneath == missing or scene is None else f" of the scene {scene}",
                f"the {beneath} view" if "view" in values else "its usual view",
            )

    def write(self, values: Mapping[str, Any]) -> None:
        """Gives the compositor these settings, touching only those that differ. None stands for a default."""
        drawn = self._compositor.settings
        given = drawn.given()
        for name in given.keys() | values.keys():
            if (value := values.get(name)) is None:
                if name in given:
                    drawn.forget(name)
            elif value != given.get(name):
                setattr(drawn, name, value)

    def _value(self, target: str, rule: Rule, share: float) -> Any:
        if not target.startswith(PARAM):
            kind: Any = PLAYABLE[target].kind
            return between(*rule.get("to") or (kind.low, kind.high), share, kind)
        if (parameter := self._parameter(target)) is None:
            return None
        value = between(*rule["to"], share) if "to" in rule else parameter.between(share)
        return value if parameter.fitted(value) is not None else None

    def _parameter(self, target: str) -> Parameter | None:
        return self.parameters().get(target.removeprefix(PARAM))

    def parameters(self) -> Mapping[str, Parameter]:
        """Of the effects that are set, by NAME and by LAYER.NAME."""
        loaded = self._compositor.layers.chosen
        if tuple(layer.source for layer in loaded) == effect_names(self.settings.effect):
            return by_key({layer.name: layer.parameters for layer in loaded})
        with suppress(KinectVizError):  # raised again when they are drawn
            return by_key(declared_by(self.settings))
        return {}


def _differences(old: RenderSettings, new: RenderSettings, share: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values on their way, and the old ones of those that can only switch."""
    gliding, switched = {}, {}
    for name, declared in RenderSettings.declarations().items():
        start, end = getattr(old, name), getattr(new, name)
        if (
            start == end
            or name in _NEVER_FADED
            or not isinstance(declared.kind, Switch | Choice | Color | Number | Numbers)
        ):
            continue
        if isinstance(start, float | tuple) and type(start) is type(end):
            gliding[name] = between(start, end, share)
        else:
            switched[name] = start
    return gliding, switched
