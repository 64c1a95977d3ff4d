"""Names the files of a numbered sequence by a pattern such as shot_%04d.png."""

import os
import re
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.util.os_errors import writing_to

_NUMBER = re.compile(r"%(0\d{1,2})?d")


def is_pattern(path: Path) -> bool:
    """Returns whether the file's name has a place for a number, such as %04d."""
    return _NUMBER.search(path.name) is not None


def numbered(pattern: Path, number: int) -> Path:
    """Returns the pattern, such as shot_%04d.png, with this number filled in."""
    return pattern.with_name(_NUMBER.sub(lambda found: found[0] % number, pattern.name, count=1))


def existing(pattern: Path) -> dict[int, Path]:
    """Returns the existing files whose names fit the pattern, by number and in rising order.

    Raises KinectVizError if a folder has such a name, since replacing it would delete all that it holds.
    """
    before, _, after = _NUMBER.split(pattern.name, maxsplit=1)
    with writing_to(pattern):
        names = [path.name for path in pattern.parent.iterdir()] if pattern.parent.is_dir() else []
    digits = (name[len(before) : len(name) - len(after)] for name in names)
    paths = {
        number: numbered(pattern, number) for number in sorted(int(each) for each in digits if each.isdecimal())
    }
    found = {number: path for number, path in paths.items() if os.path.lexists(path)}
    for folder in filter(Path.is_dir, found.values()):
        raise KinectVizError(f"{folder} is a folder, and has the name of a file of {pattern}. Choose another name.")
    return found
