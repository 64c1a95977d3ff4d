"""Makes text from users, such as metadata and labels, safe for a table's cell or a file's name."""

import re
from collections.abc import Mapping
from pathlib import Path

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.util.output_paths import dated_path, unused_path

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
PLACEHOLDER = re.compile(r"\{([^{}/\\]+)\}")
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_LONGEST_NAME_BYTES = 80


def one_line(text: str) -> str:
    """Returns the text with each line break or other control character replaced by a space."""
    return _CONTROLS.sub(" ", text)


def csv_cell(text: str) -> str:
    """Returns the text as one CSV cell that a spreadsheet will not run as a formula.

    An apostrophe goes before anything that could start one, also after a semicolon, where some spreadsheets split
    lines.
    """
    text = one_line(text)
    if not re.fullmatch(r"[+-]?\d+(\.\d+)?", text):
        text = re.sub(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])", r"\1'", text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;]', text) else text


def name_part(text: str) -> str:
    """Returns the text as part of a file name that every system allows, and that leads to no other folder."""
    name = re.sub(r'[<>:"/\\|?*]', "_", _CONTROLS.sub("_", text))
    name = name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    name = re.sub(r"^[.\s~-]|[.\s]$", "_", name)
    return f"_{name}" if not name or _DEVICES.fullmatch(name) else name


def has_placeholders(pattern: Path | str) -> bool:
    return bool(PLACEHOLDER.search(str(pattern)))


def placeholders(metadata: Mapping[str, str], **built_in: str) -> dict[str, str]:
    """Returns the values for the {key} placeholders in a file name pattern: the metadata, plus `built_in`.

    A built-in value wins over metadata with the same key, but all metadata is also available as {meta.KEY}.
    """
    return {**metadata, **{f"meta.{key}": value for key, value in metadata.items()}, **built_in}


def named(pattern: Path | str, values: Mapping[str, str], strict: bool = True) -> Path:
    """Returns the pattern as a path, with each {key} replaced by its value.

    An unknown key is an error if `strict`, and otherwise stays in the name with its braces.
    """

    def fill(match: re.Match[str]) -> str:
        if match[1] not in values and strict:
            raise KinectVizError(
                f"The name {pattern} needs metadata for {match[0]}. {suggestion(match[1], values)}"
            )
        return name_part(values[match[1]]) if match[1] in values else match[0]

    return Path(PLACEHOLDER.sub(fill, str(pattern)))


def new_take_path(folder: Path, pattern: str | None, metadata: Mapping[str, str]) -> Path:
    """Returns an unused .mcap path in the folder, for a new recording.

    The name is `pattern` with its {key} placeholders filled in from `metadata`, or the date and time if there is no
    pattern.
    """
    dated = dated_path(folder, ".mcap")
    path = folder / named(pattern or "{date}", placeholders(metadata, date=dated.stem))
    return unused_path(path.parent, path.name.removesuffix(".mcap"), ".mcap")
