"""Reads the named tables of a settings file, such as `[scenes.NAME]` and `[triggers.NAME]`."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from kinectviz.model.errors import KinectVizError, suggestion

MAX_TABLES = 256
"""The most tables that a file may have under one heading."""

_NAME = re.compile(r"[\w-]+( [\w-]+)*")
_Parsed = TypeVar("_Parsed")


def parse_named_tables(tables: Any, noun: str, parse: Callable[[dict[str, Any]], _Parsed]) -> dict[str, _Parsed]:
    """Returns what `parse` makes of each table under one heading, by name and in the file's order.

    `noun` is what one table describes, such as "scene" for the heading `scenes`. An error names its table.
    """
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise KinectVizError(f"each {noun} needs a table of its own, as in [{noun}s.NAME].")
    if len(tables) > MAX_TABLES:
        raise KinectVizError(f"a file may have up to {MAX_TABLES} {noun}s, not {len(tables)}.")
    parsed = {}
    for name, table in tables.items():
        if not _NAME.fullmatch(name):
            raise KinectVizError(f"[{noun}s.{name!r}] needs a name of letters, digits, spaces, _ and -.")
        try:
            parsed[name] = parse(dict(table))
        except KinectVizError as error:
            raise error.prefixed(f"[{noun}s.{name}]") from None
    return parsed


def check_keys(table: Mapping[str, Any], known: Collection[str]) -> None:
    """Raises KinectVizError if a table has a key that is not among the `known`. `_` counts as `-`."""
    for key in table:
        if key.replace("_", "-") not in known:
            raise KinectVizError(f"cannot set {key!r}. {suggestion(key, known)}")
