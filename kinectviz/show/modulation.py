"""Reads the signals that `follow` rules name: sound, a joint, or the number of people."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kinectviz.model.bodies import Joint
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.settings.cues import JOINT_RANGES, Rule
from kinectviz.settings.kinds import Number

_BANDS_OF = {"bass": slice(0, 2), "mid": slice(2, 6), "treble": slice(6, None)}


class Modulation:
    """Evaluates `follow` rules, by which sound or people drive settings, and smooths their results over time."""

    def __init__(self) -> None:
        self._shares: dict[str, float] = {}
        self._seconds = self._sound_seconds = 0.0

    def shares(
        self,
        rules: Mapping[str, Rule],
        frames: FrameSet,
        sound: Sequence[float],
        seconds: float,
        sound_seconds: float,
    ) -> dict[str, float]:
        """Returns, by driven setting, where the input of each `follow` rule lies in its range, from 0 to 1.

        A rule whose joint is not tracked is left out. Inputs from people are smoothed on the source's clock,
        `seconds`. Sound is smoothed on `sound_seconds`, because a microphone goes on while the source is paused.
        """
        source_elapsed, self._seconds = seconds - self._seconds, seconds
        sound_elapsed, self._sound_seconds = sound_seconds - self._sound_seconds, sound_seconds
        before, self._shares = self._shares, {}
        for target, rule in rules.items():
            if (reading := _read(rule, frames, sound)) is not None:
                low, high = rule.get("range", _usual_range(rule["from"]))
                share = min(max((reading - low) / (high - low), 0.0), 1.0)
                is_of_people = rule["from"] == "people" or "." in rule["from"]
                elapsed = source_elapsed if is_of_people else sound_elapsed
                if rule.get("smooth") and target in before and elapsed >= 0:
                    share += (before[target] - share) * math.exp(-elapsed / rule["smooth"])
                self._shares[target] = share
        return self._shares


def between(start: Any, end: Any, share: float, kind: object = None) -> Any:
    """Returns the value at `share` of the way from `start` to `end`, which are numbers or tuples of numbers.

    Rounding never takes the result outside them, where a setting would refuse it.
    """
    if isinstance(start, tuple):
        return tuple(between(one, other, share) for one, other in zip(start, end, strict=True))
    value = min(max(start + (end - start) * share, min(start, end)), max(start, end))
    return round(value) if isinstance(kind, Number) and kind.whole else value


def _usual_range(signal: str) -> tuple[float, float]:
    """Returns the default (low, high) of a `follow` rule's input, such as `bass` or `hand_right.y`."""
    return JOINT_RANGES.get(signal.partition(".")[2], (0.0, MAX_PLAYERS if signal == "people" else 1.0))


def _read(rule: Rule, frames: FrameSet, sound: Sequence[float]) -> float | None:
    """Returns the current value of a `follow` rule's input: a measure of sound, the number of people, or a joint's
    measure.

    It returns None if the joint is not tracked.
    """
    name, _, measure = rule["from"].partition(".")
    level, beat, *bands = sound
    if name in _BANDS_OF:
        return max(bands[_BANDS_OF[name]])
    if name.startswith("band"):
        return bands[int(name.removeprefix("band")) - 1]
    if not measure:
        return {"level": level, "beat": beat, "people": len(frames.players)}[name]
    joint = Joint[name.upper()]
    fitting = (each for each in frames.players if rule.get("player") in (None, each.slot + 1))
    player = min(fitting, key=lambda each: each.slot, default=None)
    if player is None or not player.tracking[joint]:
        return None
    if measure == "speed":
        return float(np.linalg.norm(player.velocities[joint]))
    return float(player.positions[joint]["xyz".index(measure)])
