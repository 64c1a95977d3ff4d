"""Defines `Race`, which is one of our calls beside its peer, and makes the floors that stand in for a peer."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from mcap.reader import make_reader

Call = Callable[[], object]


class Race(NamedTuple):
    """One of our calls, and the call of a peer or a floor that it is measured against."""

    ours: Call
    peer_name: str
    peer: Call


class UnavailableError(Exception):
    """Says what this machine lacks for a row to be timed."""


def against_one_pass(ours: Call, *arrays: np.ndarray) -> Race:
    """Returns a race against one NumPy copy of these arrays, or else of the array that our call returns."""
    arrays = arrays or (ours(),)
    return Race(ours, "one copy of the arrays", lambda: [array.copy() for array in arrays])


def against_an_attribute(ours: Call) -> Race:
    """Returns a race against reading a plain attribute, for a call whose work should not depend on the input."""
    return Race(ours, "reading an attribute", partial(getattr, SimpleNamespace(value=0), "value"))


def against_reading(ours: Call, path: Path) -> Race:
    """Returns a race against reading the bytes of a file, or of every file in a folder."""
    return Race(ours, "reading the bytes", partial(read_bytes, path))


def against_messages(ours: Call, take: Path) -> Race:
    """Returns a race against the MCAP library's loop over a take's messages, which it does not decode."""

    def read_messages():
        with take.open("rb") as file:
            consume(make_reader(file).iter_messages())

    return Race(ours, "mcap's loop over the raw messages", read_messages)


def property_rows(class_name: str, names: str, subject: Callable) -> dict[str, Callable]:
    """Returns a row for each of a class's properties in `names`. `subject(inputs)` gives the object to read."""

    def race(name, inputs):
        return against_an_attribute(partial(getattr, subject(inputs), name))

    return {f"{class_name}.{name}": partial(race, name) for name in names.split()}


def files_in(path: Path) -> Iterable[Path]:
    """Returns every file below a folder, or else the one file at this path."""
    return filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]


def read_bytes(path: Path) -> None:
    """Reads a file, or every file below a folder."""
    for file in files_in(path):
        file.read_bytes()


def consume(items: Iterable) -> None:
    """Runs through the items, and keeps none."""
    for _ in items:
        pass
