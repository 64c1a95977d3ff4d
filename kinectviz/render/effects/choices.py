"""Turns the `param` setting into each layer's parameter values."""

from collections.abc import Mapping

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.render.effects.parameters import Parameter
from kinectviz.settings.layers import Value

Declarations = Mapping[str, Mapping[str, Parameter]]
"""The parameters of some layers, by layer and then by name. A layer whose file has never compiled declares none."""


def addressed(key: str, declared: Declarations) -> dict[str, Parameter]:
    """Returns a dict from layer name to the effect parameter that `key` refers to in that layer.

    A key of the form NAME matches every layer that has such a parameter, and LAYER.NAME matches only that layer.
    """
    layer, _, name = key.rpartition(".")
    return {each: own[name] for each, own in declared.items() if layer in ("", each) and name in own}


def check(key: str, value: Value | None, declared: Declarations) -> None:
    """Raises KinectVizError unless `key` (NAME or LAYER.NAME) names an effect parameter for which `value` is valid.

    `declared` has each effect layer's parameters. With a `value` of None, only the key is checked.
    """
    layer, _, name = key.rpartition(".")
    if layer and layer not in declared:
        raise KinectVizError(f"--param {key}: there is no layer '{layer}'. {suggestion(layer, declared)}")
    searched = {each: own for each, own in declared.items() if layer in ("", each)}
    found = addressed(key, declared)
    if not found and all(searched.values()):
        known = dict.fromkeys(each for own in searched.values() for each in own)
        owners = f"{' or '.join(searched)} has no" if len(searched) == 1 else "No layer has a"
        raise KinectVizError(f"{owners} parameter '{name}'. {suggestion(name, known)}")
    for each, parameter in found.items():
        if value is not None and parameter.fitted(value) is None:
            raise KinectVizError(
                f"--param {f'{each}.{name}' if len(declared) > 1 else key} must be {parameter.wanted}."
            )


def values_of(declared: Declarations, *tables: Mapping[str, Value]) -> dict[str, dict[str, Value]]:
    """Returns a dict from layer name to that layer's parameter values by name.

    The defaults are overridden by each of `tables` in turn, which map NAME or LAYER.NAME to a value. Within a
    table, LAYER.NAME wins over NAME. A value that is invalid for its parameter is skipped.
    """
    defaults = {layer: {name: each.default for name, each in own.items()} for layer, own in declared.items()}
    for table in tables:
        for key in sorted(table, key=lambda key: "." in key):
            for layer, parameter in addressed(key, declared).items():
                if (value := parameter.fitted(table[key])) is not None:
                    defaults[layer][key.rpartition(".")[2]] = value
    return defaults
