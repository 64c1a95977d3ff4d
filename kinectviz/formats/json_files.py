"""Reads JSON files as people save them: one value or several in a row, maybe with comments."""

import json
import re
from pathlib import Path
from typing import Any

from kinectviz.formats.sizes import check_memory, count_bytes
from kinectviz.model.errors import KinectVizError
from kinectviz.util.os_errors import reading_from
from kinectviz.util.progress import Progress
from kinectviz.util.text_files import check_file_size, read_text

MAX_VALUES = 50_000_000
_MOST_LOOSE_VALUES = 1000
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_STRING_OR_NOISE = re.compile(
    r'("(?:[^"\\\n]|\\.)*+"?)|(?://|```)[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*+[\]}])', re.DOTALL
)


class InvalidJsonError(KinectVizError):
    """The text is not JSON as a whole. In JSON Lines, the other lines may still be."""


def read_json_values(path: Path, max_bytes: int) -> list[Any]:
    """Returns every top-level value in the file. Comments and trailing commas are allowed."""
    _check_size(path, max_bytes)
    text = read_text(path, max_bytes)
    with Progress(f"Parsing {path}", text.count("{"), unit=" objects") as progress:

        def counted(value: dict[str, Any]) -> dict[str, Any]:
            """Counts one parsed object.

            This also lets Ctrl-C and other threads in, which the C parser would hold off until its end.
            """
            progress.advance()
            return value

        decoder = json.JSONDecoder(object_hook=counted)
        try:
            return _values(decoder, text, path)
        except InvalidJsonError:
            progress.advance_to(0)
            plain = _STRING_OR_NOISE.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
            return _values(decoder, plain, path)


def read_json_object(path: Path, max_bytes: int) -> dict[str, Any]:
    """Returns the one JSON object that the file holds. Raises KinectVizError if it holds anything else."""
    values = read_json_values(path, max_bytes)
    if len(values) != 1 or not isinstance(values[0], dict):
        raise KinectVizError(f"{path} must hold one JSON object, in braces. Correct it or remove it.")
    return values[0]


def _check_size(path: Path, max_bytes: int) -> None:
    """Refuses a file that is too large to parse.

    Parsed values take many times the memory of their text, so the values are counted first.
    """
    with reading_from(path):
        size = check_file_size(path, max_bytes)
        commas, objects, lists = count_bytes(path, b",{[")
    if commas + objects + lists > MAX_VALUES:
        raise KinectVizError(f"{path} has more than the limit of {MAX_VALUES:,} JSON values. Split it into parts.")
    check_memory(path, 2 * size + 40 * commas + 200 * objects + 100 * lists)


def _values(decoder: json.JSONDecoder, text: str, path: Path) -> list[Any]:
    """Parses one top-level value after another, until the text ends."""
    values: list[Any] = []
    at = loose = 0
    while (gap := _BETWEEN_VALUES.match(text, at)) and (at := gap.end()) < len(text):
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise InvalidJsonError(
                f"{path} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}. If the file "
                "was cut short, close its brackets."
            ) from error
        except (RecursionError, ValueError) as error:
            raise KinectVizError(f"{path} has JSON nested too deeply or a number too long to read.") from error
        values.append(value)
        if (loose := loose + (not isinstance(value, list | dict))) > _MOST_LOOSE_VALUES:
            raise KinectVizError(
                f"{path} is a run of loose values, not JSON objects. If it is a table, name it .csv."
            )
    return values
