"""Keeps which requests of which settings files the user has trusted, in the user's own folder.

Each trusted file has one record, with a digest for each request. So a record holds no password, an edit to any
other key leaves it good, and a damaged one only trusts less.
"""

import hashlib
import os
import shlex
import subprocess
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.requests import Request
from kinectviz.util.os_errors import writing_to
from kinectviz.util.output_paths import replacing

FOLDER_VARIABLE = "KINECTVIZ_TRUST"

_MOST_LISTED = 12


class UntrustedError(KinectVizError):
    """A settings file asks for something that the user has not trusted it with."""

    def __init__(self, path: Path, requests: Collection[Request]) -> None:
        self.path = path
        self.requests = requests
        """All that the file asks for."""
        waiting = list(dict.fromkeys(map(str, untrusted(path, requests))))
        word = subprocess.list2cmdline([path]) if sys.platform == "win32" else shlex.quote(str(path))
        lines = waiting[:_MOST_LISTED]
        if more := len(waiting) - len(lines):
            lines.append(f"do {more} more such things, which `kinectviz trust --check {word}` lists")
        state = "has changed since it was trusted, and now" if has_trust(path) else "is not trusted, and"
        listed = "".join(f"\n  {line}" for line in lines)
        super().__init__(f"{path} {state} asks to:{listed}\nIf you want that, run `kinectviz trust {word}`.")

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.path, self.requests)


def trust_folder() -> Path:
    """Returns the folder that stores what the user has trusted each settings file to do."""
    from platformdirs import user_config_path

    return Path(os.environ.get(FOLDER_VARIABLE) or user_config_path("kinectviz", appauthor=False) / "trusted")


def has_trust(path: Path) -> bool:
    """Returns whether the user has trusted the settings file at this path with at least one risky action."""
    return bool(_digests(path))


def trusted(path: Path, requests: Collection[Request]) -> list[Request]:
    """Returns those of a settings file's risky actions (`requests`) that the user has trusted."""
    digests = _digests(path) if requests else set()
    return [each for each in requests if digests and _digest(each) in digests]


def untrusted(path: Path, requests: Collection[Request]) -> list[Request]:
    """Returns those of a settings file's risky actions (`requests`) that still need the user's trust."""
    needy = [each for each in requests if each.needs_trust]
    digests = _digests(path) if needy else set()
    return [each for each in needy if _digest(each) not in digests]


def set_trust(path: Path, requests: Iterable[Request]) -> None:
    """Records on disk that the user trusts a settings file with these risky actions, and with no others."""
    record, digests = _record_of(path), sorted(set(map(_digest, requests)))
    try:
        with writing_to(record):
            if not digests:
                record.unlink(missing_ok=True)
                return
            record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(record) as partial:
            partial.write_bytes(b"\n".join([b"# " + ascii(_identity(path)).encode(), *digests, b""]))
    except KinectVizError as error:
        raise KinectVizError(
            f"{error} Set {FOLDER_VARIABLE} to a folder of your own that can be written."
        ) from None


def _digests(path: Path) -> set[bytes]:
    """Returns the stored hash of each risky action that the user has trusted this settings file with."""
    try:
        return set(_record_of(path).read_bytes().splitlines()[1:])
    except OSError:  # whatever keeps it from being read is named when `kinectviz trust` writes it
        return set()


def _digest(request: Request) -> bytes:
    return hashlib.sha256(ascii((request.name, request.value)).encode()).hexdigest().encode()


def _record_of(path: Path) -> Path:
    """Returns the path of the record that holds a settings file's trust."""
    return trust_folder() / hashlib.sha256(os.fsencode(_identity(path))).hexdigest()


def _identity(path: Path) -> str:
    """Returns the absolute, normalized path under which the user's trust in a settings file is stored.

    A symbolic link to a trusted file counts as another file, because the paths in it are then relative to the
    link's folder.
    """
    return os.path.normcase(Path(os.path.realpath(path.parent), path.name))
