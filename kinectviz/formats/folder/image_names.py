"""Which images in a folder belong to which stream, going by their names."""

import os
import re
from collections import defaultdict
from pathlib import Path

from kinectviz.formats.folder.images import ImageFile
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream

JOINTS, MANIFEST = "joints.csv", "kinectviz.json"
NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_USUAL_SUFFIXES = (".png", ".jpg", ".jpeg")
_IMAGE_SUFFIXES = (*_USUAL_SUFFIXES, ".pgm", ".ppm", ".pnm", ".tif", ".tiff", ".bmp", ".npy", ".exr")
_UNREAD_SUFFIXES = (".pfm", ".webp", ".jp2", ".raw", ".bin", ".npz", ".mat", ".dpt", ".depth", ".h5")
_STREAM_WORD = re.compile(
    "(?P<depth>depth)|(?P<color>colou?r|rgb(?![ _-]?d(?![a-z])))|(?P<body_index>body[ _-]?index)"
    "|(?P<infrared>infrared|(?<![a-z])ir(?![a-z]))"
)
_OTHER_COLOR_FOLDERS = ("image", "images")


def find_images(folder: Path) -> dict[Stream, list[Path]]:
    """Each stream's images in natural order, from sub-folders or else from the folder itself."""
    loose, homes = images_in(folder), stream_folders(folder)
    found = {}
    for stream in Stream:
        named = [path for path in loose if stream_named(path.stem) is stream]
        if paths := _best_of([*map(images_in, homes.get(stream, ())), named], stream):
            found[stream] = _sequence(paths)
    unnamed = [path for path in loose if not stream_named(path.stem)]
    if not found:
        return {stream: _sequence(paths) for stream, paths in _by_content(unnamed).items() if paths}
    if Stream.DEPTH in found and Stream.COLOR not in found:  # as Replica's frame0.jpg beside depth0.png
        pictures = _sequence([path for path in unnamed if path.suffix.lower() in _USUAL_SUFFIXES])
        own, depths = (
            {tuple(NUMBER.findall(path.stem)) for path in paths} for paths in (pictures, found[Stream.DEPTH])
        )
        if own and all(own) and own <= depths and "color" in (_kind(pictures[0]).replace("JPEG", "color")):
            found[Stream.COLOR] = pictures
    return found


def left_out(folder: Path, used: set[Path]) -> dict[Path, list[Path]]:
    """For the folder and each one in it, the files that look like images and are not used."""
    homes = [folder, *sorted(path for path in folder.iterdir() if path.is_dir() and os.access(path, os.R_OK))]
    found = {
        home: images_in(home, (*_IMAGE_SUFFIXES, *_UNREAD_SUFFIXES))
        for home in homes
        if home.name[:1] != "." or home == folder
    }
    return {home: sorted(rest) for home, paths in found.items() if (rest := set(paths) - used)}


def stream_folders(folder: Path) -> dict[Stream, list[Path]]:
    """The sub-folders named for each stream, the plainest name first: `depth` before `depth_colored`."""
    folders = defaultdict(list)
    for path in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name)):
        stream = Stream.COLOR if path.name.lower() in _OTHER_COLOR_FOLDERS else stream_named(path.name)
        if stream and not path.name.startswith(".") and path.is_dir():
            folders[stream].append(path)
    return folders


def stream_named(name: str) -> Stream | None:
    word = _STREAM_WORD.search(name.lower())
    return Stream(word.lastgroup) if word and word.lastgroup else None


def images_in(folder: Path, suffixes: tuple[str, ...] = _IMAGE_SUFFIXES) -> list[Path]:
    with os.scandir(folder) as entries:
        return [
            folder / entry.name
            for entry in entries
            if entry.name.lower().endswith(suffixes) and not entry.name.startswith(".") and entry.is_file()
        ]


def file_named(folder: Path, *names: str) -> Path | None:
    """The first of these files that the folder has, in any case."""
    present = {name.lower(): name for name in sorted(path.name for path in folder.iterdir())}
    paths = (folder / present[name] for name in names if name in present)
    return next((path for path in paths if path.is_file()), None)


def _best_of(places: list[list[Path]], stream: Stream) -> list[Path]:
    """PNGs and JPEGs come first, unless they are only pictures of depth that lies beside them in another form."""
    forms = [_USUAL_SUFFIXES, *((suffix,) for suffix in _IMAGE_SUFFIXES if suffix not in _USUAL_SUFFIXES)]
    groups = [
        own
        for form in forms
        for paths in places
        if (own := [path for path in paths if path.suffix.lower() in form])
    ]
    if stream is Stream.DEPTH and len(groups) > 1:
        groups.sort(key=lambda paths: not re.match(r"(16|32|64)-bit gray|$", _kind(_sequence(paths)[0])))
    return groups[0] if groups else []


def _by_content(paths: list[Path]) -> dict[Stream, list[Path]]:
    """Where no name tells, gray images are meant as depth, and JPEGs as color."""
    stored = _best_of([[path for path in paths if path.suffix.lower() not in (".jpg", ".jpeg")]], Stream.DEPTH)
    kind = next(filter(None, map(_kind, sorted(stored, key=natural_order)[:20])), "")
    depth = stored if re.match(r"(8|16|32|64)-bit gray (?!and)", kind) else []
    rest = [path for path in set(paths) - set(depth) if path.suffix.lower() != ".npy"]
    return {Stream.DEPTH: depth, Stream.COLOR: _best_of([rest], Stream.COLOR)}


def _kind(path: Path) -> str:
    try:
        return ImageFile.read(path).kind
    except KinectVizError:
        return ""  # reported when its frame is read


def _sequence(paths: list[Path]) -> list[Path]:
    """The images that are named alike. Previews, thumbnails and copies are not."""
    by_stem = {path.stem: path for path in sorted(paths, key=lambda path: (path.suffix.lower(), path.name))}
    families = defaultdict(list)
    for stem, path in by_stem.items():
        if NUMBER.search(stem):
            families[NUMBER.sub("0", stem.lower())].append(path)
    kept = list(by_stem.values())
    if families:
        largest = families[min(families, key=lambda pattern: (-len(families[pattern]), len(pattern), pattern))]
        if 4 * len(largest) >= sum(map(len, families.values())):
            kept = largest
    return sorted(kept, key=natural_order)


def natural_order(path: Path) -> tuple[list[tuple[str, float]], str]:
    pieces = re.findall(f"([^0-9]*)({NUMBER.pattern})?", path.stem.lower())
    return [(text, float(digits) if "." in digits else int(digits or 0)) for text, digits in pieces], path.name
