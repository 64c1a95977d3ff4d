"""Reads the TUM RGB-D data set's `depth.txt` and `rgb.txt`, which have a time in seconds and a path
on each line.
"""

import logging
import re
from decimal import Decimal
from pathlib import Path

from kinectviz.formats.folder.image_names import file_named, stream_folders
from kinectviz.formats.stamps import MAX_STAMP_NS, unix_unit_ns
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.util.progress import with_progress
from kinectviz.util.text_files import read_text

log = logging.getLogger(__name__)

Lists = dict[Stream, list[tuple[int, Path]]]

TUM_UNITS_PER_METER = 5000
MAX_LIST_BYTES = 256 * 2**20
_LISTS = {Stream.DEPTH: ("depth.txt",), Stream.COLOR: ("rgb.txt", "color.txt"), Stream.INFRARED: ("ir.txt",)}
_ENTRY = re.compile(r"""["']?([0-9]{1,20}(?:[.,][0-9]{1,30})?(?:[eE][+-]?[0-9]{1,2})?)["']?[\s,;]++(.+)""")


def read_lists(folder: Path) -> Lists:
    """Reads the folder's TUM-style lists, such as depth.txt, and returns {stream: [(time in ns, image path)]}.

    The entries are in time order, and images that do not exist are left out.
    """
    lists = {}
    for stream, names in _LISTS.items():
        if (path := file_named(folder, *names)) and (entries := _entries(path)):
            homes = stream_folders(folder).get(stream, [])
            listed = with_progress(entries, f"Finding the images of {path}", len(entries))
            located = [(time_ns, name, _locate(folder, name, homes)) for time_ns, name in listed]
            missing = [name for _, name, image in located if image is None]
            if len(missing) == len(located) and stream is Stream.DEPTH:
                raise KinectVizError(
                    f"None of the {len(missing)} images that {path} lists is in that folder, such as "
                    f"{missing[0]}. Put the images beside the list, under the names that it gives."
                )
            if missing:
                log.warning(
                    "Skipped %d missing image(s) that %s lists, such as %s.", len(missing), path, missing[0]
                )
            lists[stream] = sorted({(time_ns, image) for time_ns, _, image in located if image})
    return lists


def lists_depth(folder: Path, source: Path) -> bool:
    """Returns whether the folder has a TUM-style depth.txt. If `source` is a file, it must be listed there."""
    path = file_named(folder, *_LISTS[Stream.DEPTH])
    text = read_text(path, MAX_LIST_BYTES) if path else ""
    return any(map(_ENTRY.fullmatch, map(str.strip, text.split("\n")))) and (source.is_dir() or source.name in text)


def _entries(path: Path) -> list[tuple[int, str]]:
    """Returns the stamp and the listed path on each line of a list. Unreadable lines are skipped with a warning."""
    entries, unreadable = [], []
    for number, line in enumerate(map(str.strip, read_text(path, MAX_LIST_BYTES).split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        entry = _ENTRY.fullmatch(line)
        if entry and (time_ns := _stamp(entry[1])) < MAX_STAMP_NS:
            entries.append((time_ns, entry[2].partition(" #")[0].strip("\"' \t,;")))
        else:
            unreadable.append(number)
    if unreadable:
        log.warning(
            "Skipped %d line(s) of %s that are not a time and a path, from line %d.",
            *(len(unreadable), path, unreadable[0]),
        )
    return entries


def _stamp(text: str) -> int:
    value = Decimal(text.replace(",", "."))
    return int(value * (unix_unit_ns(value) or SECOND))


def _locate(folder: Path, listed: str, homes: list[Path]) -> Path | None:
    """Returns the image file for a path that is written in a list such as depth.txt, or None if it is missing.

    The folder may have been moved, or its sub-folders renamed, since the list was written. So the path's trailing
    parts are tried inside `folder`, and then its file name in each of the sub-folders `homes`.
    """
    parts = [part for part in re.split(r"[/\\]", listed) if part not in ("", ".", "..") and ":" not in part[:2]]
    tails = [folder.joinpath(*parts[start:]) for start in range(max(0, len(parts) - 8), len(parts))]
    for path in (*tails, *(home / name for home in homes for name in parts[-1:])):
        try:
            if path.is_file():
                return path
        except OSError:
            continue  # a name that this system cannot hold is missing like any other
    return None
