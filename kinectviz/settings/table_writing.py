"""Writes scenes, triggers, regions and zones into a settings file's text, and keeps what the user wrote there.

Whole tables are added, moved and removed as text, so that the comments above a header stay with its table.
"""

import re
from collections.abc import Callable, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.conditions import in_lower_case
from kinectviz.settings.declared import flag_name
from kinectviz.settings.show_tables import Entry, as_toml, defaults_of, table_of
from kinectviz.settings.toml_files import Section, comments_in, edited_toml, parse_toml, sections_of

Tables = Mapping[str, Entry]
"""The scenes, the triggers, the regions or the zones of a show, by name."""

_KEY = r"""(?:[\w-]+|"(?:\\.|[^"\\])*"|'[^']*')"""
_NAME_IN_HEADER = re.compile(rf"^([ \t]*\[+[ \t]*{_KEY}[ \t]*\.[ \t]*){_KEY}")
_NO_DEFAULT_TO_SPELL = ("on", "x", "z")


def with_tables(
    text: str, path: Path, heading: str, stored: Tables, wanted: Tables, path_as: Callable[[str], str]
) -> str:
    """Returns the text of the settings file `path`, edited so that its tables under `heading` read as `wanted`.

    They now read as `stored`. `path_as` returns a path as the file should have it.
    """
    if list(stored.items()) == list(wanted.items()):
        return text
    sections = sections_of(_with_headers(text, path, heading))
    owners = [_owner_of(section, heading, stored) for section in sections]
    old_names, texts = _old_names(stored, wanted), []
    for name, entry in wanted.items():
        if (old_name := old_names.get(name)) is None:
            texts.append(_new_table(heading, name, table_of(entry, path_as)))
            continue
        own = [each for each, owner in zip(sections, owners, strict=True) if owner == old_name]
        written = "".join(each.text if name == old_name else _renamed(each, name) for each in own)
        is_same = entry == stored[old_name]
        texts.append(written if is_same else _rewritten(written, path, stored[old_name], entry, path_as))
    kept = [name for name in dict.fromkeys(owners) if name in old_names.values()]
    parts = []
    for place, (section, owner) in enumerate(zip(sections, owners, strict=True)):
        if owner is None:
            parts.append(section.text)
        elif owner in kept and owners.index(owner) == place:  # the tables fill the old places in their new order
            parts += texts if owner == kept[-1] else texts[:1]
            texts = [] if owner == kept[-1] else texts[1:]
    return "".join([*parts, *texts]).lstrip("\n")


def update_table(table: Any, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Edits a tomlkit table that reads as `old` to read as `new`. Unchanged entries keep their spelling and
    comments.

    A name with dots, such as "logo.x", may be written as nested tables.
    """
    for name in old.keys() - new.keys():
        holder, key = _place_of(table, name)
        holder.pop(key, None)
    for name, value in new.items():
        holder, key = _place_of(table, name)
        if key in holder and as_toml(value) == as_toml(old.get(name)):
            continue
        if isinstance(value, Mapping) and isinstance(holder.get(key), MutableMapping):
            update_table(holder[key], old.get(name) or dict(holder[key]), value)
        else:
            holder[key] = _inline(value)
    for key in [key for key, value in table.items() if value == {} and key not in new]:
        del table[key]


def _place_of(table: Any, name: str) -> tuple[Any, str]:
    """Returns (the table that holds the entry `name`, its key there). A new entry belongs in `table` itself, or in
    a nested table that has the start of its name.
    """
    if name in table:
        return table, name
    for key, value in table.items():
        if flag_name(key) == flag_name(name) and "." not in name:
            return table, key
        if name.startswith(f"{key}.") and isinstance(value, MutableMapping):
            return _place_of(value, name.removeprefix(f"{key}."))
    return table, name


def _inline(value: Any) -> Any:
    """Returns a value in a form that tomlkit writes on one line, wherever it is put."""
    import tomlkit

    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _inline(each) for key, each in value.items()})
        return table
    if isinstance(value, tuple | list):
        items = tomlkit.array()
        items.extend(map(_inline, value))
        return items
    return value


def _old_names(stored: Tables, wanted: Tables) -> dict[str, str]:
    """Returns, for each wanted table that the file has already, the name that it has there.

    A table counts as renamed if one that has gone had most of its keys, with the same values.
    """
    old_names = {name: name for name in wanted if name in stored}
    gone = [name for name in stored if name not in wanted]
    for name in [name for name in wanted if name not in stored]:
        new = table_of(wanted[name])
        for candidate in gone:
            old = table_of(stored[candidate])
            if 2 * sum(value == new.get(key) for key, value in old.items()) >= len(old):
                old_names[name] = candidate
                gone.remove(candidate)
                break
    return old_names


def _with_headers(text: str, path: Path, heading: str) -> str:
    """Returns a file's text with a header for each table under `heading`.

    If any is written inline or with dotted keys, they are all moved to the end, below their comments.
    """
    text = text if text.endswith("\n") or not text else f"{text}\n"
    others = "".join(each.text for each in sections_of(text) if not _is_named_table(each, heading))
    is_in_preamble = heading in parse_toml(sections_of(text)[0].text, path)
    if not (is_in_preamble or parse_toml(others, path).get(heading)):
        return text
    rest = edited_toml(others, path, lambda document: document.pop(heading))
    comments = [each for each in comments_in(text) if each not in comments_in(rest)]
    tables = parse_toml(text, path)[heading]
    moved = "".join(_new_table(heading, name, table) for name, table in tables.items())
    return "".join([rest, *(f"\n{each}\n" for each in comments), moved])


def _is_named_table(section: Section, heading: str) -> bool:
    return len(section.keys) > 1 and section.keys[0] == heading


def _owner_of(section: Section, heading: str, stored: Tables) -> str | None:
    """Returns the name of the table under `heading` that a section is a part of, or None if it is part of none."""
    if not _is_named_table(section, heading):
        return None
    return section.keys[1] if section.keys[1] in stored else in_lower_case(section.keys[1])


def _new_table(heading: str, name: str, table: Mapping[str, Any]) -> str:
    """Returns the text of one named table, from the blank line above its header."""
    import tomlkit

    lines = [
        f"{tomlkit.key(key).as_string()} = {tomlkit.item(_inline(each)).as_string()}" for key, each in table.items()
    ]
    return "\n".join(["", f"[{heading}.{tomlkit.key(name).as_string()}]", *lines, ""])


def _renamed(section: Section, name: str) -> str:
    """Returns the text of a section of a named table, with another name in its header."""
    import tomlkit

    key = tomlkit.key(name).as_string()
    return section.above + _NAME_IN_HEADER.sub(lambda found: found[1] + key, section.body)


def _rewritten(text: str, path: Path, old: Entry, new: Entry, path_as: Callable[[str], str]) -> str:
    """Returns the text of one named table, edited to describe `new`. A default that the user spelled out stays."""
    heading, name = sections_of(text)[1].keys[:2]
    stated = {flag_name(key) for key in parse_toml(text, path)[heading][name]}.difference(_NO_DEFAULT_TO_SPELL)
    old_table, new_table = (
        {key: value for key, value in defaults_of(each).items() if key in stated} | table_of(each, path_as)
        for each in (old, new)
    )
    try:
        return edited_toml(text, path, lambda document: update_table(document[heading][name], old_table, new_table))
    except KinectVizError:  # tomlkit cannot edit every table whose dotted keys are scattered
        comments = "".join(f"\n{each}" for each in comments_in(text))
        return comments + _new_table(heading, name, new_table)
