"""Joins what was assumed about each sensor of a rig into one `Provenance.assumed`, and splits it again.

The first sensor's entries are as a lone sensor's. Another's have keys such as "side/lens", and their sentences
begin with its name.
"""

from collections.abc import Mapping, Sequence


def assumed_in_rig(by_sensor: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Merges what was assumed about each sensor of a rig into one dict, from a topic such as "lens" to a sentence.

    The first sensor in `by_sensor` keeps its entries as they are. The others get keys such as "side/lens", and
    their sentences begin with the sensor's name.
    """
    (_, first), *others = by_sensor.items()
    return dict(first) | {
        f"{name}/{what}": _sentence_prefix(name) + sentence
        for name, own in others
        for what, sentence in own.items()
    }


def assumed_by_sensor(assumed: Mapping[str, str], names: Sequence[str]) -> dict[str, dict[str, str]]:
    """Splits a rig's merged assumptions into {sensor: {topic: sentence}}, undoing `assumed_in_rig`."""
    by_sensor: dict[str, dict[str, str]] = {name: {} for name in names}
    for key, sentence in assumed.items():
        name, _, what = key.partition("/")
        if what and name in names[1:]:
            by_sensor[name][what] = sentence.removeprefix(_sentence_prefix(name))
        else:
            by_sensor[names[0]][key] = sentence
    return by_sensor


def _sentence_prefix(name: str) -> str:
    return f"Sensor {name}: "
