"""Reads and writes the TOML of settings files, within limits that keep its parsers quick."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.util.text_files import read_text

MAX_CONFIG_BYTES = 2**20
MAX_DEPTH = 16
"""The deepest nesting of a dotted key, and of arrays and tables within each other. The deepest setting needs 7."""
MAX_VALUES = 100_000

# Each form also ends where the text or the line does, so that a missing quote costs no second pass.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\.?|"(?!"")|[^"\\])*+"{0,5} | '{3}(?:'(?!'')|[^'])*+'{0,5}'''
    r"""| "(?:\\.?|[^"\\\n])*+"? | '[^'\n]*+'? | \#[^\n]*""",
    re.VERBOSE | re.DOTALL,
)
_PUNCTUATION = re.compile(r"[][{}.,=\n]")


@dataclass(frozen=True)
class Section:
    """A part of a TOML file's text that has one header, or the part before the first header."""

    keys: tuple[str, ...]
    """The keys in the header, such as ("scenes", "calm"). The part before the first header has none."""
    above: str
    """The comments right above the header, and the blank lines above those."""
    body: str
    """The text from the header on."""

    @property
    def text(self) -> str:
        """The whole section as it is written."""
        return self.above + self.body


def read_toml(path: Path) -> str:
    """Returns a file's text, once it is known that parsing it takes little time and memory."""
    text = read_text(path, MAX_CONFIG_BYTES)
    check_shape(text, path)
    return text


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """Parses TOML text into a dict, or raises a KinectVizError that names `path`.

    The text should come from `read_toml`, which checks that it is cheap to parse.
    """
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise KinectVizError(f"{path} is not valid TOML: {shortened(str(error))}.") from error


def edited_toml(text: str, path: Path, edit: Callable[[Any], None]) -> str:
    """Returns TOML text with the changes that `edit` makes to its parsed tomlkit document.

    Comments and order stay as they were written. `path` is only for error messages.
    """
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        edit(document := tomlkit.parse(text))
    except TOMLKitError as error:
        raise KinectVizError(
            f"{path} cannot be changed: {shortened(str(error))}. Keep each table's keys together, and save again."
        ) from error
    edited = document.as_string()
    if len(edited.encode()) > MAX_CONFIG_BYTES:
        raise KinectVizError(f"{path} would pass the limit of 1 MB, so it is left as it was. Remove keyframes.")
    check_shape(edited, path)
    return edited


def sections_of(text: str) -> list[Section]:
    """Returns valid TOML text cut into its sections, of which the first is the part before any header."""
    lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
    # Each line of a string is marked, so that none of them passes for a blank line or a comment.
    masked = _STRING_OR_COMMENT.sub(lambda found: found[0][0] + "\n'" * found[0].count("\n"), text).split("\n")
    starts = [(0, 0)]
    depth = 0
    for number, line in enumerate(masked):
        if depth == 0 and line.lstrip().startswith("["):
            top = number
            while top > 0 and masked[top - 1].strip() == "#":
                top -= 1
            if top == 0:  # comments at the very top are about the whole file
                top = number
            while top > 0 and not masked[top - 1].strip():
                top -= 1
            starts.append((top, number))
        depth += line.count("[") - line.count("]")
    ends = [top for top, _ in starts[1:]] + [len(lines)]
    return [
        Section(
            _header_keys(lines[header]) if place else (), "".join(lines[top:header]), "".join(lines[header:end])
        )
        for place, ((top, header), end) in enumerate(zip(starts, ends, strict=True))
    ]


def comments_in(text: str) -> list[str]:
    """Returns each comment in TOML text, with its #."""
    return [each for each in _STRING_OR_COMMENT.findall(text) if each.startswith("#")]


def _header_keys(line: str) -> tuple[str, ...]:
    keys: list[str] = []
    table = tomllib.loads(line)
    while isinstance(table, dict) and table:
        [(key, table)] = table.items()
        keys.append(key)
    return tuple(keys)


def check_shape(text: str, path: Path) -> None:
    """Raises KinectVizError if TOML text has very long dotted keys, very deep nesting or too many values.

    A parser's time grows with the square of a key's length or of the depth.
    """
    bare = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    line = 1
    dots = depth = values = 0
    for mark in _PUNCTUATION.findall(bare):
        if mark == "\n":
            line += 1
        elif mark in "]}":
            depth = max(depth - 1, 0)
        elif mark != ".":
            values += 1
            if mark in "[{":
                depth += 1
        dots = dots + 1 if mark == "." else 0
        if dots > 1:  # each part of a key makes a table, and only the first dot may be a number's
            values += 1
        if dots >= MAX_DEPTH or depth > MAX_DEPTH:
            raise KinectVizError(
                f"{path}, line {line}: keys and brackets are nested beyond the limit of {MAX_DEPTH} levels. "
                "No setting lies that deep, so check that this is a settings file."
            )
        if values > MAX_VALUES:
            raise KinectVizError(
                f"{path} has more than the limit of {MAX_VALUES:,} values. Check that it is a settings file."
            )


def shortened(text: str, length: int = 1000) -> str:
    """Returns the text with its middle cut out if it is longer than `length`, as an error that quotes a huge value
    can be.
    """
    return text if len(text) <= length else f"{text[: length // 2]} [...] {text[-length // 2 :]}"
