"""Writes PNG pictures: a single one, or a numbered sequence named by a pattern such as shot_%04d.png."""

import os
import re
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from kinectviz.model.arrays import U8Array
from kinectviz.util.os_errors import writing_to
from kinectviz.util.output_paths import replacing, replacing_entries

_NUMBER = re.compile(r"%(0\d{1,2})?d")
_WRITERS = 4


def write_png(path: Path, rgb: U8Array) -> None:
    from PIL import Image

    with replacing(path) as partial:
        Image.fromarray(rgb).save(partial, "PNG", compress_level=3)


def is_pattern(path: Path) -> bool:
    """Returns whether the file's name has a place for a number, such as %04d."""
    return _NUMBER.search(path.name) is not None


def numbered(pattern: Path, number: int) -> Path:
    """Returns the pattern, such as shot_%04d.png, with this number filled in."""
    return pattern.with_name(_NUMBER.sub(lambda found: found[0] % number, pattern.name, count=1))


def existing(pattern: Path) -> dict[int, Path]:
    """Returns the existing files whose names fit the pattern, by number and in rising order."""
    before, _, after = _NUMBER.split(pattern.name, maxsplit=1)
    with writing_to(pattern):
        names = [path.name for path in pattern.parent.iterdir()] if pattern.parent.is_dir() else []
    digits = (name[len(before) : len(name) - len(after)] for name in names)
    paths = {
        number: numbered(pattern, number) for number in sorted(int(each) for each in digits if each.isdecimal())
    }
    return {number: path for number, path in paths.items() if os.path.lexists(path)}


def write_sequence(pattern: Path, pictures: Iterable[U8Array]) -> int:
    """Writes the images as PNG files named by a pattern such as shot_%04d.png, numbered from 0, and returns their
    count.

    An earlier sequence with the same pattern is replaced as a whole, and only once the new one is complete.
    """
    if not (earlier := {path.name for path in existing(pattern).values()}):
        return _write_each(pattern, pictures)
    with replacing_entries(pattern.parent, earlier.__contains__) as folder:
        return _write_each(folder / pattern.name, pictures)


def _write_each(pattern: Path, pictures: Iterable[U8Array]) -> int:
    """Writes the RGB images as PNG files numbered from 0, and returns their count.

    It uses several threads, since compressing a PNG takes longer than rendering its image.
    """
    count = 0
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(_WRITERS, "kinectviz-png") as writers:
        for count, picture in enumerate(pictures, 1):
            pending.append(writers.submit(write_png, numbered(pattern, count - 1), picture))
            if len(pending) > _WRITERS:
                pending.popleft().result()
        for write in pending:
            write.result()
    return count
