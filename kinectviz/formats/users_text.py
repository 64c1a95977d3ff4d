"""Metadata and labels, made safe for a table's cell or a file's name."""

import re
from collections.abc import Mapping
from pathlib import Path

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.util.output_paths import dated_path, unused_path

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_PLACEHOLDER = re.compile(r"\{([^{}/\\]+)\}")
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_LONGEST_NAME_BYTES = 80


def one_line(text: str) -> str:
    return _CONTROLS.sub(" ", text)


def csv_cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running it, also one that splits lines at semicolons."""
    text = one_line(text)
    if not re.fullmatch(r"[+-]?\d+(\.\d+)?", text):
        text = re.sub(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])", r"\1'", text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;]', text) else text


def name_part(text: str) -> str:
    """Leads to no other folder, and is a name that every system allows."""
    name = re.sub(r'[<>:"/\\|?*]', "_", _CONTROLS.sub("_", text))
    name = name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    name = re.sub(r"^[.\s~-]|[.\s]$", "_", name)
    return f"_{name}" if not name or _DEVICES.fullmatch(name) else name


def has_placeholders(pattern: Path | str) -> bool:
    return bool(_PLACEHOLDER.search(str(pattern)))


def placeholders(metadata: Mapping[str, str], **built_in: str) -> dict[str, str]:
    """Returns the values for `named`. Metadata never takes over a built-in one: {meta.KEY} reaches every key."""
    return {**metadata, **{f"meta.{key}": value for key, value in metadata.items()}, **built_in}


def named(pattern: Path | str, values: Mapping[str, str], strict: bool = True) -> Path:
    """With each {key} filled in. Unless `strict`, braces around anything else are part of the name."""

    def fill(match: re.Match[str]) -> str:
        if match[1] not in values and strict:
            raise KinectVizError(
                f"The name {pattern} needs metadata for {match[0]}. {suggestion(match[1], values)}"
            )
        return name_part(values[match[1]]) if match[1] in values else match[0]

    return Path(_PLACEHOLDER.sub(fill, str(pattern)))


def new_take_path(folder: Path, pattern: str | None, metadata: Mapping[str, str]) -> Path:
    """By default it is named for the moment."""
    dated = dated_path(folder, ".mcap")
    path = folder / named(pattern or "{date}", placeholders(metadata, date=dated.stem))
    return unused_path(path.parent, path.name.removesuffix(".mcap"), ".mcap")
