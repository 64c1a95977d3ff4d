"""Reads the `on` key of a scene or a trigger, whose conditions say when the scene begins or the trigger fires."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.model.players import Event, EventKind
from kinectviz.settings.kinds import Number

MAX_CONDITIONS = 64
MAX_CONDITION_LENGTH = 200
BEAT = "beat"

_MOST_PEOPLE = 100
_SECONDS = Number(0.1, MAX_SECONDS)
_PEOPLE = re.compile(r"people (\d{1,2})(?:(\+)|-(\d{1,2}))?")
_KEY = re.compile(r"key ((ctrl\+)?\w+|\S)")
_TIME_OF_DAY = re.compile(r"at ([01]?[0-9]|2[0-3]):([0-5][0-9])")
_OF_FINGERS = (EventKind.PINCH, EventKind.UNPINCH, EventKind.POINT)
_ONE_HANDED = (EventKind.GRAB, EventKind.RELEASE, *_OF_FINGERS)
EVENTS = (
    *EventKind,
    *(f"{kind} {side}" for kind in _ONE_HANDED for side in ("left", "right")),
    *(f"{EventKind.SWIPE} {direction}" for direction in ("left", "right", "up", "down")),
)
_EXAMPLES = {
    "people": "'people 0', 'people 2-3' or 'people 4+'",
    "key": "'key z', 'key f2' or 'key ctrl+b'",
    "at": "'at 18:30'",
    "dwell": "'dwell button', with a table [regions.button]",
}
"""How to write the conditions that begin with each of these words."""


@dataclass(frozen=True)
class Conditions:
    """The conditions in one `on` key. Any one of them is enough."""

    names: frozenset[str] = frozenset()
    """Every condition but the numbers of people, in its standard spelling, such as "swipe left" or "at 09:30"."""
    crowds: frozenset[int] = frozenset()
    """The numbers of people."""

    def after_word(self, word: str) -> list[str]:
        """Returns what follows `word` in each condition that begins with it: "button" for "dwell button"."""
        return sorted(name.removeprefix(f"{word} ") for name in self.names if name.startswith(f"{word} "))

    @property
    def regions(self) -> list[str]:
        """The names of the regions of the picture in which a hand is to dwell."""
        return self.after_word("dwell")

    @property
    def zones(self) -> list[str]:
        """The names of the zones of the floor that people are to enter or leave."""
        return [*self.after_word(EventKind.ENTER), *self.after_word(EventKind.LEAVE)]

    @property
    def goes_by_people(self) -> bool:
        """Whether any condition depends on people, and not only on keys, time or sound."""
        return bool(self.crowds) or any(not _is_impersonal(name) for name in self.names)

    @property
    def needs_fingers(self) -> bool:
        """Whether any condition is an event that only fingers give, such as a pinch."""
        return any(name in EVENTS and name.partition(" ")[0] in _OF_FINGERS for name in self.names)

    def with_area_renamed(self, words: Collection[str], name: str, new_name: str | None) -> "Conditions":
        """Returns a copy in which each condition "WORD name" names another area, or with None is left out."""
        used = [word for word in words if f"{word} {name}" in self.names]
        kept = self.names - {f"{word} {name}" for word in used}
        return Conditions(kept | {f"{word} {new_name}" for word in used if new_name}, self.crowds)

    def check_names(self, gestures: Collection[str], regions: Collection[str], zones: Collection[str]) -> None:
        """Raises KinectVizError if a condition names a gesture, a region or a zone that is not among these."""
        for table, used, known in (("regions", self.regions, regions), ("zones", self.zones, zones)):
            for name in used:
                if name not in known:
                    advice = suggestion(name, known) if known else f"Add a table [{table}.{name}]."
                    raise KinectVizError(f"names '{name}', which is not in [{table}]. {advice}")
        for name in sorted(self.names):
            gesture = name.removeprefix(f"{EventKind.GESTURE} ")
            if (gesture != name or not _is_reserved(name)) and gesture not in gestures:
                advice = suggestion(gesture, gestures if gesture != name else [*gestures, *EVENTS, BEAT])
                raise KinectVizError(f"cannot begin on '{name}'. {advice} A taught gesture needs --gestures.")


def parse_conditions(on: Any) -> Conditions:
    """Returns the conditions in the value of an `on` key, which is one text or a list of them.

    An unknown word may be a taught gesture, so it is refused only later, by `Conditions.check_names`.
    """
    texts = on if isinstance(on, list) else [on]
    if len(texts) > MAX_CONDITIONS:
        raise KinectVizError(f"may have up to {MAX_CONDITIONS} conditions in `on`, not {len(texts)}.")
    names: set[str] = set()
    crowds: set[int] = set()
    for given in texts:
        text = in_lower_case(given) if isinstance(given, str) else ""
        if not text.isprintable() or not 0 < len(text) <= MAX_CONDITION_LENGTH:
            raise KinectVizError(
                f"cannot begin on {given!r}. Give text, such as 'clap', 'people 2+' or 'after 30'."
            )
        if counts := _PEOPLE.fullmatch(text):
            fewest = int(counts[1])
            most = _MOST_PEOPLE if counts[2] else int(counts[3] or fewest)
            crowds.update(range(min(fewest, most), max(fewest, most) + 1))
        else:
            names.add(_standard_spelling(text))
    return Conditions(frozenset(names), frozenset(crowds))


def condition_texts(conditions: Conditions) -> list[str]:
    """Returns conditions as an `on` key lists them, such as ["people 2+", "after 30", "clap"]."""
    crowds, texts = conditions.crowds, []
    for fewest in sorted(number for number in crowds if number - 1 not in crowds):
        most = next(number for number in range(fewest, _MOST_PEOPLE + 1) if number + 1 not in crowds)
        texts.append(f"people {fewest}{'+' if most == _MOST_PEOPLE else f'-{most}' if most > fewest else ''}")
    timed = ("after ", "every ")
    return texts + [
        name.removesuffix(".0") if name.startswith(timed) else name for name in sorted(conditions.names)
    ]


def conditions_met_by(event: Event) -> set[str]:
    """Returns the conditions that an event meets, such as "swipe" and "swipe left"."""
    if event.name is not None:
        name = in_lower_case(event.name)
        return {event.kind, f"{event.kind} {name}", *([] if _is_reserved(name) else [name])}
    detail = event.direction or event.hand
    return {event.kind, f"{event.kind} {detail}"} if detail else {event.kind}


def conditions_of_gestures(names: Iterable[str]) -> list[str]:
    """Returns the condition that each of these gestures meets, which is its name unless that means something
    else.
    """
    lowered = map(in_lower_case, names)
    return [f"{EventKind.GESTURE} {name}" if _is_reserved(name) else name for name in lowered]


def in_lower_case(text: str) -> str:
    """Returns text as conditions are compared: in lower case, with single spaces between its words."""
    return unicodedata.normalize("NFC", " ".join(text.lower().split()))


def _standard_spelling(text: str) -> str:
    """Returns a condition as it is stored, or raises KinectVizError if what follows its first word is wrong."""
    word, _, rest = text.partition(" ")
    if word in ("after", "every"):
        seconds = _SECONDS.checked(re.sub(r" ?(s|seconds?)$", "", rest), f"the seconds in '{text}'")
        return f"{word} {seconds!r}"
    if time := _TIME_OF_DAY.fullmatch(text):
        return f"at {int(time[1]):02}:{time[2]}"
    if word in _EXAMPLES and not (_KEY.fullmatch(text) or (word == "dwell" and rest)):
        raise KinectVizError(f"cannot begin on {text!r}. Write it as {_EXAMPLES[word]}.")
    return text


def _is_reserved(name: str) -> bool:
    """Returns whether a condition has a meaning of its own, so that a gesture of this name needs "gesture NAME"."""
    is_place = name.startswith(("dwell ", f"{EventKind.ENTER} ", f"{EventKind.LEAVE} "))
    return is_place or _is_impersonal(name) or name in EVENTS


def _is_impersonal(name: str) -> bool:
    """Returns whether a condition is a key, a time or the beat."""
    return name == BEAT or name.startswith(("key ", "after ", "every ", "at "))
