"""Implements the commands that add, remove, move, mute and solo the layers of a show's picture.

A layer is named as its parameters address it, such as "sparks", "logo" or "text2".
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.render.effects.parameters import MUTED
from kinectviz.settings.cues import PARAM
from kinectviz.settings.layers import MAX_LAYERS, Value, effect_names, is_image, is_video, layer_names
from kinectviz.settings.looks import LOOK, LOOK_SETTINGS, LOOKS
from kinectviz.show.show import Show
from kinectviz.show.table_edits import put_in_force, without_unused_parameters


@dataclass(frozen=True)
class _Listed:
    """One layer of a list that is being rearranged."""

    source: str
    name: str | None
    """The layer's name before the change, or None for a new layer."""
    values: dict[str, Value]
    """The parameter values that were chosen for the layer, by NAME."""


def add(show: Show, source: str) -> None:
    """Adds an effect, text, a silhouette, a cut-out, an image or a video in front. The look stays."""
    layers = _layers_of(show)
    if len(layers) >= MAX_LAYERS:
        raise KinectVizError(f"A picture may have up to {MAX_LAYERS} layers. Remove one first.")
    _arrange(show, [*layers, _Listed(str(source), None, {})])


def remove(show: Show, name: str) -> None:
    """Removes a layer, with the keyframes and `follow` rules that no other layer uses."""
    layers = _layers_of(show)
    del layers[_place_of(layers, name)]
    _arrange(show, layers)


def move(show: Show, name: str, place: int) -> None:
    """Moves a layer to a place in the list, where 0 is the back."""
    layers = _layers_of(show)
    layer = layers.pop(_place_of(layers, name))
    layers.insert(max(int(place), 0), layer)
    _arrange(show, layers)


def reset(show: Show, name: str) -> None:
    """Gives a layer's parameters the values of the look, or else their defaults."""
    layers = _layers_of(show)
    layers[_place_of(layers, name)].values.clear()
    _arrange(show, layers)


def mute(show: Show, name: str) -> None:
    """Mutes a layer, or shows it again if it is muted."""
    _place_of(_layers_of(show), name)
    _mute_only(show, muted_layers(show) ^ {name})


def solo(show: Show, name: str) -> None:
    """Mutes every other layer. If the layer is alone already, those come back that its solo muted."""
    layers = _layers_of(show)
    _place_of(layers, name)
    muted, others = muted_layers(show), {str(each.name) for each in layers} - {name}
    if muted == others:
        _mute_only(show, show.effects.muted_before_solo & others)
        show.effects.muted_before_solo = set()
        return
    if len(muted) != len(others) or len(layers) == 1:  # a solo that moves on to another layer is still one solo
        show.effects.muted_before_solo = muted
    _mute_only(show, others)


def muted_layers(show: Show) -> set[str]:
    """Returns the names of a show's muted layers."""
    return {str(each.name) for each in _layers_of(show) if each.values.get(MUTED)}


def change_look(show: Show, look: str) -> None:
    """Switches to a look, and keeps the images, videos and texts. Those at the very back stay behind the look."""
    look, layers = LOOK.checked(look, "--look"), _layers_of(show)
    kept = [each for each in layers if each.source == "text" or is_image(each.source) or is_video(each.source)]
    behind = next((place for place, each in enumerate(layers) if each not in kept), 0)
    effects = [_Listed(source, None, {}) for source in effect_names(LOOKS.get(look, {}).get("effect"))]
    changes = {**dict.fromkeys((*LOOK_SETTINGS, "param")), "look": look}
    _arrange(show, [*kept[:behind], *effects, *kept[behind:]], changes if kept else changes | {"effect": None})


def _layers_of(show: Show) -> list[_Listed]:
    """Returns a show's layers from the back to the front, each with the chosen values that it can take."""
    sources, given, parameters = show.effects.layers, show.settings.param, show.mixer.parameters()
    layers = []
    for source, layer in zip(sources, layer_names(sources), strict=True):
        values = {}
        for key in sorted(given, key=lambda key: "." in key):  # LAYER.NAME wins over NAME
            owner, _, name = key.rpartition(".")
            parameter = parameters.get(f"{layer}.{name}")
            if owner in ("", layer) and parameter is not None and parameter.fitted(given[key]) is not None:
                values[name] = given[key]
        layers.append(_Listed(source, layer, values))
    return layers


def _place_of(layers: Sequence[_Listed], name: str) -> int:
    names = [str(each.name) for each in layers]
    if name not in names:
        raise KinectVizError(f"There is no layer '{name}'. {suggestion(name, names)}")
    return names.index(name)


def _mute_only(show: Show, muted: set[str]) -> None:
    """Mutes the named layers, and shows all others."""
    others = {key: value for key, value in show.settings.param.items() if key.rpartition(".")[2] != MUTED}
    show.stack.change({"param": others | {f"{name}.{MUTED}": True for name in sorted(muted)} or None})


def _arrange(show: Show, layers: Sequence[_Listed], other_changes: dict[str, Any] | None = None) -> None:
    """Makes these the show's layers. Parameters, keyframes and `follow` rules stay with a layer that is renumbered.

    `other_changes` are made in the same step. If they reset `effect`, the layers are left to the look.
    """
    sources = tuple(each.source for each in layers)
    named = dict(zip(layer_names(sources), layers, strict=True))
    parameters = {f"{layer}.{name}": value for layer, each in named.items() for name, value in each.values.items()}
    changes = {**(other_changes or {}), "param": parameters or None}
    if other_changes is None or any(each.name for each in layers):
        changes["effect"] = sources
    renamed = {each.name: name for name, each in named.items() if each.name and each.name != name}
    for setting in ("follow", "animate") if renamed else ():
        if rules := show.stack.value_of(setting):
            changes[setting] = _with_layers_renamed(rules, renamed)
    earlier = set(show.mixer.parameters())
    show.stack.change(changes)
    scene, edits = show.mixer.scenes.current, show.stack.scene_edit_layer
    put_in_force(show, without_unused_parameters(show.piece_values(), scene, edits, earlier), scene, edits)


def _with_layers_renamed(rules: dict[str, Any], renamed: dict[str, str]) -> dict[str, Any]:
    """Returns a table whose keys may be `param.LAYER.NAME`, with the layers' new names in its keys."""
    result = {}
    for target, rule in rules.items():
        layer, _, name = target.removeprefix(PARAM).rpartition(".")
        if layer in renamed:
            result[f"{PARAM}{renamed[layer]}.{name}"] = rule
        elif layer not in renamed.values():  # or else the rule was that of a layer which has gone
            result[target] = rule
    return result


LAYER_COMMANDS: dict[str, Callable[..., object]] = {
    "add-layer": add,
    "remove-layer": remove,
    "move-layer": move,
    "reset-layer": reset,
    "mute-layer": mute,
    "solo-layer": solo,
    "change-look": change_look,
}
"""The commands that change a show's layers, each a function of a show, by name."""
