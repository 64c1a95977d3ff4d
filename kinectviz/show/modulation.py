"""Reads the signals that `follow` rules name: sound, joints, fingers, blobs, touches and the number of people."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from kinectviz.model.blobs import Blob, Touch
from kinectviz.model.bodies import Joint
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import HAND_POINT_NAMES
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.model.people import people_count
from kinectviz.settings.cues import FINGERTIPS, MEASURE_RANGES, PINCHES, SOUNDS, Rule
from kinectviz.settings.kinds import Number

_Found = TypeVar("_Found", Blob, Touch)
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

        A rule whose input is not in view is left out. Inputs from people are smoothed on the source's clock,
        `seconds`. Sound is smoothed on `sound_seconds`, because a microphone goes on while the source is paused.
        """
        source_elapsed, self._seconds = seconds - self._seconds, seconds
        sound_elapsed, self._sound_seconds = sound_seconds - self._sound_seconds, sound_seconds
        before, self._shares = self._shares, {}
        for target, rule in rules.items():
            if (reading := _read(rule, frames, sound)) is not None:
                low, high = rule.get("range", _usual_range(rule["from"]))
                share = min(max((reading - low) / (high - low), 0.0), 1.0)
                elapsed = sound_elapsed if rule["from"] in SOUNDS else source_elapsed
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
    name, _, measure = signal.partition(".")
    return MEASURE_RANGES[name][measure] if measure else (0.0, MAX_PLAYERS if signal == "people" else 1.0)


def _read(rule: Rule, frames: FrameSet, sound: Sequence[float]) -> float | None:
    """Returns the current value of a `follow` rule's input, or None if what it measures is not in view."""
    name, _, measure = rule["from"].partition(".")
    if name in SOUNDS:
        return _read_sound(name, sound)
    if name == "people":
        return people_count(frames)
    if name in PINCHES or name in FINGERTIPS:
        return _read_fingers(name, measure, rule.get("player"), frames)
    if name == "blob":
        return _read_blob(measure, rule.get("player", 1), frames)
    if name == "touch":
        touch = _by_age(frames.touches, rule.get("player", 1))
        return None if touch is None else float(touch.position["xy".index(measure)])
    return _read_joint(Joint[name.upper()], measure, rule.get("player"), frames)


def _read_sound(name: str, sound: Sequence[float]) -> float:
    level, beat, *bands = sound
    if name in _BANDS_OF:
        return max(bands[_BANDS_OF[name]])
    if name.startswith("band"):
        return bands[int(name.removeprefix("band")) - 1]
    return level if name == "level" else beat


def _read_joint(joint: Joint, measure: str, number: int | None, frames: FrameSet) -> float | None:
    """Returns a measure of a joint of the player `number` (by default the first), or None if it is untracked."""
    fitting = (each for each in frames.players if number in (None, each.slot + 1))
    player = min(fitting, key=lambda each: each.slot, default=None)
    if player is None or not player.tracking[joint]:
        return None
    if measure == "speed":
        return float(np.linalg.norm(player.velocities[joint]))
    return float(player.positions[joint]["xyz".index(measure)])


def _read_fingers(name: str, measure: str, number: int | None, frames: FrameSet) -> float | None:
    """Returns the strongest pinch, or a coordinate of a fingertip of the hand that has been in view longest.

    Only hands on the side that `name` ends in count, and only those of the player `number` if that is given. It
    returns None if there is no such hand.
    """
    point = name.removesuffix("_left").removesuffix("_right")
    side = name.removeprefix(point).lstrip("_")
    bodies: set[int | None] = {player.id for player in frames.players if number in (None, player.slot + 1)}
    if number is None:
        bodies.add(None)
    hands = [hand for hand in frames.hands if side in ("", hand.side) and hand.body in bodies]
    if not hands:
        return None
    if not measure:
        return max(hand.pinch for hand in hands)
    first = min(hands, key=lambda hand: hand.id)
    return float(first.points[HAND_POINT_NAMES.index(point), "xyz".index(measure)])


def _read_blob(measure: str, rank: int, frames: FrameSet) -> float | None:
    """Returns the height, speed or place on the surface of a blob, or None without one. Rank 1 is the oldest."""
    if (blob := _by_age(frames.blobs, rank)) is None:
        return None
    if measure == "height":
        return blob.height
    if measure == "speed":
        return float(np.linalg.norm(blob.velocity))
    return None if frames.surface is None else float(frames.surface.place_of(blob.top)["xy".index(measure)])


def _by_age(found: Sequence[_Found], rank: int) -> _Found | None:
    """Returns the blob or touch of this rank, where 1 has been in view longest, or None if there are too few."""
    return sorted(found, key=lambda each: (-each.age, each.id))[rank - 1] if rank <= len(found) else None
