"""Carries one change over to values that have changed in other ways since, as undo and saving must."""

from collections.abc import Mapping
from typing import Any

_ABSENT = object()


def merged(old: Any, new: Any, current: Any) -> Any:
    """Returns `current` with the change that leads from `old` to `new`.

    Tables are merged key by key, so an entry that the change leaves alone keeps its value in `current`. For an
    entry that differs in all three, `new` wins.
    """
    if old == new:
        return current
    tables: list[Any] = [{} if each is _ABSENT else each for each in (old, new, current)]
    if current == old or not all(isinstance(each, Mapping) for each in tables):
        return new
    _, new_table, current_table = tables
    entries = {key: merged(*(each.get(key, _ABSENT) for each in tables)) for key in {**current_table, **new_table}}
    kept = {key: value for key, value in entries.items() if value is not _ABSENT}
    return kept if kept or new is not _ABSENT else _ABSENT


def changed_keys(old: Mapping[Any, Any], new: Mapping[Any, Any]) -> list[Any]:
    """Returns the keys that only one of two tables has, or whose values differ."""
    return [key for key in {**old, **new} if old.get(key, _ABSENT) != new.get(key, _ABSENT)]
