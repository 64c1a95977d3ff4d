"""Downloads, finds and verifies the files of the pose model's networks."""

import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from platformdirs import user_cache_path

from kinectviz.model.errors import KinectVizError
from kinectviz.util.os_errors import os_reason
from kinectviz.util.output_paths import replacing

log = logging.getLogger(__name__)

PACKAGE = "mediapipe==0.10.21"
"""The last of Google's wheels to carry the models. It is only unpacked, so any platform's will do."""
HASHES = {
    "pose_detection.tflite": "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    "pose_landmark_full.tflite": "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
    "hand_landmark_full.tflite": "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
    "palm_detection_full.tflite": "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54",
}
MAX_FILE_BYTES = 256_000_000
FETCH = "`kinectviz model fetch`"

_DOWNLOAD = "download --no-deps --only-binary :all: --python-version 3.12 --platform win_amd64"
# As each is called in Google's wheel, in its npm package and in its .task bundles.
_DETECTOR = ("pose_detection.tflite", "pose_detector.tflite")
_BODY = (*(f"pose_landmark_{size}.tflite" for size in ("full", "heavy", "lite")), "pose_landmarks_detector.tflite")
_HAND = ("hand_landmark_full.tflite", "hand_landmark_lite.tflite", "hand_landmarks_detector.tflite")
_PALM = ("palm_detection_full.tflite", "palm_detection_lite.tflite", "hand_detector.tflite")


@dataclass(frozen=True)
class ModelFile:
    """The bytes of one network, with a name to use in error messages."""

    name: str
    data: bytes

    def unusable(self, reason: str) -> KinectVizError:
        """Returns the error that says why this file cannot be used."""
        return _unusable(self.name, reason)


@dataclass(frozen=True)
class ModelFiles:
    """The networks that detect people, place a body's landmarks and, optionally, place a hand's."""

    detector: ModelFile
    body: ModelFile
    hand: ModelFile | None


def cache_folder() -> Path:
    """Returns the folder in which the pose model's downloaded neural networks are kept."""
    return Path(os.environ.get("KINECTVIZ_CACHE") or user_cache_path("kinectviz", appauthor=False)) / "pose"


def is_fetched() -> bool:
    """Returns whether the pose model has been downloaded: any of its files is in the cache, even if damaged."""
    return any(os.path.lexists(cache_folder() / name) for name in HASHES)


def read_model(path: str | None = None) -> ModelFiles:
    """Reads and returns the pose model's neural network files from the folder or zip archive at `path`.

    Without a path, it reads the downloaded ones from the cache.
    """
    if path is None:
        return ModelFiles(_cached(_DETECTOR[0]), _cached(_BODY[0]), _cached(_HAND[0]))
    found = _files_at(Path(path).expanduser())
    detector, body, hand = (_first_of(names, found) for names in (_DETECTOR, _BODY, _HAND))
    if detector is None or body is None:
        raise _unusable(path, f"it has no {(_BODY if detector else _DETECTOR)[0]}")
    # Google's pose bundle has no network for hands.
    return ModelFiles(detector, body, hand or (_cached(_HAND[0]) if is_fetched() else None))


def read_hand_model(path: str | None = None) -> tuple[ModelFile, ModelFile]:
    """Reads and returns the files of (the hand network, the palm detector), which fingers need.

    Each comes from the folder or zip archive at `path` if that has it, and otherwise from the cache.
    """
    found = {} if path is None else _files_at(Path(path).expanduser())
    hand = _first_of(_HAND, found) or _cached(_HAND[0])
    palm = _first_of(_PALM, found)
    if palm is None and is_fetched() and not os.path.lexists(cache_folder() / _PALM[0]):
        raise KinectVizError(f"Fingers need a network that was not fetched with the pose model. Run {FETCH} again.")
    return hand, palm or _cached(_PALM[0])


def _first_of(names: Sequence[str], found: Mapping[str, ModelFile]) -> ModelFile | None:
    """Returns the found file that has the earliest of these names, or None."""
    return next((found[name] for name in names if name in found), None)


def fetch() -> bool:
    """Downloads any of the pose model's files that is missing or damaged, and returns whether any had to be
    downloaded.

    It runs the user's pip, so that their package index and proxy apply.
    """
    folder = cache_folder()
    if not (wanted := [name for name in HASHES if not _is_whole(folder / name)]):
        return False
    log.info("Downloading %s with pip.", PACKAGE)
    with TemporaryDirectory() as scratch:
        command = [*_pip(), *_DOWNLOAD.split(), "--dest", scratch, PACKAGE]
        environment = _index_of_uv() | os.environ
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", cwd=scratch, env=environment
        )
        wheel = next(Path(scratch).glob("*.whl"), None)
        if done.returncode or wheel is None:
            said = done.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: ")
            raise KinectVizError(
                f"pip could not download {PACKAGE} ({said}). Check the connection to PyPI, and try again."
            )
        found = _files_at(wheel)
    for name in wanted:
        if name not in found or not _has_hash(name, found[name].data):
            raise KinectVizError(
                f"The {name} that pip got is not Google's, so nothing was kept. "
                "Check pip's index with `pip config list`, run `pip cache purge`, and try again."
            )
    for name in wanted:
        with replacing(folder / name) as partial:
            partial.write_bytes(found[name].data)
    return True


def _pip() -> list[str]:
    """Returns the command, as a list of arguments, that runs pip.

    It falls back on a pip from elsewhere, since environments made by uv (also on behalf of pipx) do not contain
    one.
    """
    if find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    # Python comes with pip's wheel, which runs as it is. Linux distributions keep it elsewhere, or leave it out.
    folders = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"), sysconfig.get_config_var("WHEEL_PKG_DIR")
    if wheels := [wheel for folder in folders if folder for wheel in Path(folder).glob("pip-*.whl")]:
        return [sys.executable, str(wheels[0] / "pip")]
    for name, *arguments in (["uv", "tool", "run", "pip"], ["pip3"], ["pip"]):
        if program := shutil.which(name):
            return [program, *arguments]
    raise KinectVizError(
        f"The pose model is downloaded with pip, and neither {sys.executable} nor the PATH has pip or uv. "
        "Install either (Debian and Ubuntu: `sudo apt install python3-pip`), and try again."
    )


def _index_of_uv() -> dict[str, str]:
    """Returns the environment variable that points pip at the package index that the user has chosen for uv.

    The result is {"PIP_INDEX_URL": url}, or is empty if uv's environment variables name no index.
    """
    index = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    return {"PIP_INDEX_URL": re.sub(r"^[\w-]+=", "", index)} if index else {}


def _cached(name: str) -> ModelFile:
    """Reads and returns a downloaded neural network file from the cache. Raises an error if it is missing or
    damaged.
    """
    path = cache_folder() / name
    if not is_fetched():
        raise KinectVizError(f"The pose model is not on this machine. Get it with {FETCH}.")
    if not _is_whole(path):
        raise KinectVizError(f"The pose model's {path} is missing or damaged. Mend it with {FETCH}.")
    return ModelFile(str(path), path.read_bytes())


def _is_whole(path: Path) -> bool:
    """Returns whether a fetched file exists and has the expected hash."""
    try:
        return path.stat().st_size <= MAX_FILE_BYTES and _has_hash(path.name, path.read_bytes())
    except OSError:
        return False


def _has_hash(name: str, data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == HASHES[name]


def _files_at(path: Path) -> Mapping[str, ModelFile]:
    """Returns {file name: file} for the pose model's neural networks in a zip archive or a folder.

    In a folder, it also looks inside any `.task` archives.
    """
    known = {*_DETECTOR, *_BODY, *_HAND, *_PALM}
    found = dict[str, ModelFile]()
    with _reading(path):
        if path.is_dir():
            for file in sorted(filter(Path.is_file, path.iterdir())):
                if file.suffix == ".task":
                    found |= _files_at(file)
                elif file.name in known:
                    _check_size(file, file.stat().st_size)
                    found[file.name] = ModelFile(str(file), file.read_bytes())
            return found
        if not path.is_file():
            raise _unusable(path, "there is no such file or folder")
        with ZipFile(path) as archive:
            for member in archive.infolist():
                if (name := member.filename.rpartition("/")[2]) in known:
                    _check_size(path, member.file_size)
                    found[name] = ModelFile(f"{name} in {path}", archive.read(member))
    return found


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turns any failure to read `path` into an error for the user."""
    try:
        yield
    except OSError as error:
        raise _unusable(error.filename or path, os_reason(error).lower()) from error
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise _unusable(path, "it is damaged, or is neither a folder nor a .task bundle") from error


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise _unusable(path, f"a network may have {MAX_FILE_BYTES // 10**6} MB at most")


def _unusable(name: object, reason: str) -> KinectVizError:
    return KinectVizError(
        f"Cannot use {name} as the pose model: {reason}. Run {FETCH}, and leave out --pose-model."
    )
