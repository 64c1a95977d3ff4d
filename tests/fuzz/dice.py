"""Seeded rounds, the ways in which data gets damaged, and what a refusal must be like.

`KINECTVIZ_FUZZ=1-20 pytest tests/fuzz` runs twenty other seeds. The usual one is 0.
"""

import copy
import inspect
import os
import random
import re
import time
import tracemalloc
from functools import reduce, wraps
from operator import getitem

import numpy as np

from kinectviz import KinectVizError

_FIRST, _, _LAST = os.environ.get("KINECTVIZ_FUZZ", "0").partition("-")
SEEDS = range(int(_FIRST), int(_LAST or _FIRST) + 1)

NAN, INFINITY = float("nan"), float("inf")
NUMBERS = [-1, 0, 1, 2, 3, 255, 0.5, -0.5, 1e-320, 2**31, 2**32 - 1, 2**63, 10**400, 1e30, 1e308, INFINITY, NAN]
OTHERS = [None, True, False, "", "x", "\x1b[2J", "x" * 5000, [], [0], [[]], ["x"], {}, {"a": 1}]
WORDS = [
    *["", " ", "\n", ",", ";", "\t", '"', "#", "-", "0", "-1", "25", "nan", "inf", "1e308", "1e-320", "-1e999"],
    *[
        "1e38",
        "9" * 19,
        "9" * 5000,
        "1,5",
        "\N{SUPERSCRIPT TWO}",
        "\N{ARABIC-INDIC DIGIT THREE}",
        "head_x",
        "joint",
    ],
    *["time", "frame", "x", "null", "true", "[]", "{}", "[[1]]", '"x"', "12:99:99", "0000-00-00 00:00", "*a"],
    *["joint", "&a [*a]", "..", "\x1b[2J"],
]
ABSENT = object()

_MOST_BYTES, _MOST_SECONDS, _LONGEST_REFUSAL = 100e6, 10, 3000
_PYTHONS_WORDS = re.compile(
    "NoneType|object (?:is|has)|unpack_from|reshape|broadcast|could not convert|invalid literal|not supported bet"
    "|indices must|out of bounds|unhashable|argument must|operand|values to unpack|array element|cannot convert"
)


class Dice(random.Random):
    def one(self, *choices):
        return self.choice(choices)

    def maybe(self, share=0.5):
        return self.random() < share

    def shuffled(self, items):
        return self.sample(items := list(items), len(items))

    def arrays(self):
        return np.random.default_rng(self.getrandbits(32))

    def saved(self, text):
        """As one editor or another would."""
        text = text.replace("\n", self.one("\n", "\n", "\r\n", "\r"))
        return text.encode(self.one("utf-8", "utf-8", "utf-8-sig", "utf-16"), "replace")

    def flipped(self, data, places):
        changed = bytearray(data)
        for place in places:
            changed[place] ^= self.one(1 << self.randrange(8), self.randrange(1, 256), 255 ^ changed[place] or 255)
        return bytes(changed)

    def damaged(self, data, within=None):
        """Cut, flipped, or with a stretch blanked, lost or doubled. `within` keeps that to its first bytes."""
        reach = min(len(data), within or len(data))
        at, length = self.randrange(reach), self.one(1, 4, 8, self.randint(1, reach // 8 + 1))
        before, stretch, after = data[:at], data[at : at + length], data[at + length :]
        return self.one(
            before,
            self.flipped(data, [at]),
            self.flipped(data, self.choices(range(reach), k=self.one(2, 5, 40))),
            before + self.one(b"\0", b"\xff") * len(stretch) + after,
            before + stretch * self.one(0, 2) + after,
        )

    def reworded(self, text):
        """With a word or two replaced."""
        pieces = re.findall(r'"[^"\n]*"|[\w.-]+|.', text, re.DOTALL)
        for place in self.sample([at for at, piece in enumerate(pieces) if piece.strip(" ,:")], self.one(1, 1, 2)):
            pieces[place] = self.choice(WORDS)
        return "".join(pieces)

    def place_in(self, value):
        """The keys that lead to somewhere in some JSON. Every field is as likely, however often it comes."""
        by_field = {}
        for place in _places(value):
            by_field.setdefault(tuple(isinstance(key, str) and key for key in place), []).append(place)
        return self.choice(self.choice(list(by_field.values())))


def fuzzed(rounds):
    """Runs a test this many times, each with other `dice` as its first argument."""

    def decorate(check):
        @wraps(check)
        def test(**fixtures):
            failures = {}
            for seed in (f"{seed}.{number}" for seed in SEEDS for number in range(rounds)):
                try:
                    check(Dice(seed), **fixtures)
                except Exception as error:  # noqa: BLE001 - raised below, with the round that brought it
                    error.add_note(f"In round {seed}")
                    failures.setdefault(re.sub(r"[\d.]+", "", repr(error))[:70], error)
            if failures:
                raise ExceptionGroup("Rounds that failed, one of each kind", list(failures.values())[:12])

        test.__signature__ = inspect.Signature(list(inspect.signature(check).parameters.values())[1:])
        return test

    return decorate


def attempt(read, naming="", *, is_traced=True):
    """What `read` gives, or None for a clear refusal, in little time and memory. Tracing the latter is slow."""
    began, result = time.thread_time(), None
    if is_traced:
        tracemalloc.start()
    try:
        result = read()
    except KinectVizError as error:
        assert_clear(error, naming)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < _MOST_BYTES, f"it took {peak} bytes"
    assert time.thread_time() - began < _MOST_SECONDS
    return result


def assert_clear(error, naming=""):
    """Our own words give the cause. Python's may follow in brackets."""
    text = str(error)
    assert naming in text, text
    assert 0 < len(text) < _LONGEST_REFUSAL, f"long: {text[:200]}"
    assert text.replace("\n", "").isprintable(), repr(text)
    assert not _PYTHONS_WORDS.search(text.partition(" (")[0]), text.rpartition("/")[2]


def at(value, place):
    return reduce(getitem, place, value)


def with_value(value, place, new):
    """A copy of some JSON, with one thing replaced or made ABSENT."""
    if not place:
        return new
    changed = copy.copy(value)
    if new is ABSENT and len(place) == 1:
        del changed[place[0]]
    else:
        changed[place[0]] = with_value(value[place[0]], place[1:], new)
    return changed


def assert_no_wrong_type_is_believed(dice, value, read, naming):
    """Puts something odd into JSON. `read` gives comparable values, and asserts whatever must always hold of them.

    What has the wrong type must be refused, or count for nothing. What has the right type may mean anything.
    """
    place, new = dice.place_in(value), dice.choice(dice.one(NUMBERS, OTHERS))
    got = attempt(lambda: read(with_value(value, place, new)), naming, is_traced=type(new) in (int, float))
    if got is not None and _type_of(new) != _type_of(at(value, place)):
        harmless = (
            attempt(lambda each=each: read(each), is_traced=False)
            for each in (value, with_value(value, place, ABSENT))
        )
        assert got in harmless, f"{new!r:.12} is believed at {place}"


def _type_of(value):
    return float if type(value) is int else type(value)


def _places(value, above=()):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield (*above, key)
        if isinstance(value[key], dict | list):
            yield from _places(value[key], (*above, key))
