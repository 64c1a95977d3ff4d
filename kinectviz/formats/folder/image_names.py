"""Finds the images in a folder, and works out from their names which stream each belongs to."""

import os
import re
from collections import defaultdict
from pathlib import Path

from kinectviz.formats.image_file import WIDE_BITS, ImageFile
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream

JOINTS = "joints.csv"
MANIFEST = "kinectviz.json"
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
    """Returns each stream's images in natural order, from sub-folders or else from the folder itself."""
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
        if own and all(own) and own <= depths and (first := _readable(pictures[0])) and first.channels == "color":
            found[Stream.COLOR] = pictures
    return found


def left_out(folder: Path, used: set[Path]) -> dict[Path, list[Path]]:
    """Finds the files that look like images but are not in `used`, in the folder and its direct sub-folders.
    Returns them grouped by the folder that holds them.
    """
    homes = [folder, *sorted(path for path in folder.iterdir() if path.is_dir() and os.access(path, os.R_OK))]
    found = {
        home: images_in(home, (*_IMAGE_SUFFIXES, *_UNREAD_SUFFIXES))
        for home in homes
        if home.name[:1] != "." or home == folder
    }
    return {home: sorted(rest) for home, paths in found.items() if (rest := set(paths) - used)}


def stream_folders(folder: Path) -> dict[Stream, list[Path]]:
    """Returns the sub-folders named for each stream, the shortest name first: `depth` before `depth_colored`."""
    folders = defaultdict(list)
    for path in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name)):
        stream = Stream.COLOR if path.name.lower() in _OTHER_COLOR_FOLDERS else stream_named(path.name)
        if stream and not path.name.startswith(".") and path.is_dir():
            folders[stream].append(path)
    return folders


def stream_named(name: str) -> Stream | None:
    """Returns the stream that a file's or folder's name mentions, or None."""
    word = _STREAM_WORD.search(name.lower())
    return Stream(word.lastgroup) if word and word.lastgroup else None


def images_in(folder: Path, suffixes: tuple[str, ...] = _IMAGE_SUFFIXES) -> list[Path]:
    """Returns the folder's files that have one of these suffixes and are not hidden, in no particular order."""
    with os.scandir(folder) as entries:
        return [
            folder / entry.name
            for entry in entries
            if entry.name.lower().endswith(suffixes) and not entry.name.startswith(".") and entry.is_file()
        ]


def file_named(folder: Path, *names: str) -> Path | None:
    """Returns the first of these files that the folder has, ignoring case, or None. The names must be lowercase."""
    present = {name.lower(): name for name in sorted(path.name for path in folder.iterdir())}
    paths = (folder / present[name] for name in names if name in present)
    return next((path for path in paths if path.is_file()), None)


def _best_of(places: list[list[Path]], stream: Stream) -> list[Path]:
    """Chooses a stream's images from several candidate lists, and returns those of one file type in one list.

    PNGs and JPEGs are preferred, unless they are only previews of depth that is also stored in another form. Within
    a file type, the earlier list wins.
    """
    forms = [_USUAL_SUFFIXES, *((suffix,) for suffix in _IMAGE_SUFFIXES if suffix not in _USUAL_SUFFIXES)]
    groups = [
        own
        for form in forms
        for paths in places
        if (own := [path for path in paths if path.suffix.lower() in form])
    ]
    if stream is Stream.DEPTH and len(groups) > 1:
        groups.sort(key=_is_preview)
    return groups[0] if groups else []


def _by_content(paths: list[Path]) -> dict[Stream, list[Path]]:
    """Sorts images whose names say nothing into streams: gray images are taken as depth, and the
    others as color.
    """
    stored = _best_of([[path for path in paths if path.suffix.lower() not in (".jpg", ".jpeg")]], Stream.DEPTH)
    first = next(filter(None, map(_readable, sorted(stored, key=natural_order)[:20])), None)
    depth = stored if first and first.channels == "gray" and first.bits in (8, *WIDE_BITS) else []
    rest = [path for path in set(paths) - set(depth) if path.suffix.lower() != ".npy"]
    return {Stream.DEPTH: depth, Stream.COLOR: _best_of([rest], Stream.COLOR)}


def _is_preview(paths: list[Path]) -> bool:
    """Returns whether these images are only a visualization of depth, and not its real values.

    That is so if the first one can be read, and is not gray with 16 bits or more.
    """
    first = _readable(_sequence(paths)[0])
    return first is not None and not (first.is_gray and first.bits in WIDE_BITS)


def _readable(path: Path) -> ImageFile | None:
    """Returns the image, or None if it is damaged. The damage is reported when its frame is read."""
    try:
        return ImageFile.read(path)
    except KinectVizError:
        return None


def _sequence(paths: list[Path]) -> list[Path]:
    """Returns the images that form the main numbered sequence, in order.

    That is the largest group whose names differ only in their numbers, which leaves out previews, thumbnails and
    copies. If it has under a quarter of the numbered images, all groups are kept.
    """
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
    """Returns a sort key that compares the numbers in names by value, so that 2.png comes before 10.png."""
    pieces = re.findall(f"([^0-9]*)({NUMBER.pattern})?", path.stem.lower())
    return [(text, float(digits) if "." in digits else int(digits or 0)) for text, digits in pieces], path.name
