"""The state of the in-window file browser. Folders are read in the background, so the picture never waits."""

import os
import sys
from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

import platformdirs

from kinectviz.model.urls import is_url
from kinectviz.settings.requests import TAKES_FOLDER
from kinectviz.util.background import in_background
from kinectviz.util.os_errors import os_reason

MAX_ENTRIES = 100_000
"""The most entries of one folder that are listed."""


class Entry(NamedTuple):
    """A file or a folder in a listing."""

    name: str
    is_folder: bool


@dataclass(frozen=True)
class Listing:
    """What the browser shows of a folder: folders first, then the files of the wanted kinds, each by name."""

    entries: tuple[Entry, ...] = ()
    problem: str = ""
    """Why the folder cannot be listed, or not in full."""


@dataclass(frozen=True)
class FileRequest:
    """What the browser was opened for. The fields are the arguments of `FileBrowser.ask`."""

    title: str
    on_pick: Callable[[str], object]
    suffixes: Collection[str]
    is_saving: bool
    takes_folders: bool


class FileBrowser:
    """Lets the user walk through folders and pick a file, or name a new one. Only the thread that draws uses it."""

    def __init__(self) -> None:
        self.request: FileRequest | None = None
        """What the browser is open for, or None while it is closed."""
        self.folder = Path().absolute()
        self.selected: Entry | None = None
        self.new_name = ""
        """The name of the file to save."""
        self.listing: Listing | None = None
        """The contents of `folder`, or None while they are being read."""
        self._names: set[str] = set()
        self._reading: Future[Listing] | None = None
        self._typed: tuple[str, Future[bool]] | None = None
        self._places: Future[dict[str, Path]] | None = None

    @property
    def is_waiting(self) -> bool:
        """Whether the browser is open and waits for the disk."""
        return self.request is not None and (self.listing is None or self._typed is not None)

    @property
    def places(self) -> dict[str, Path]:
        """The usual folders and the drives that exist, by their titles. It is empty until they have been found."""
        return self._places.result() if self._places is not None and self._places.done() else {}

    @property
    def file_name(self) -> str:
        """The name of the file to save, with a wanted suffix added if it has none."""
        name = self.new_name.strip()
        suffixes = tuple(self.request.suffixes) if self.request else ()
        return name + suffixes[0] if name and suffixes and not name.lower().endswith(suffixes) else name

    @property
    def is_name_taken(self) -> bool:
        """Whether the folder has an entry with the name of the file to save."""
        return self.file_name.casefold() in self._names

    def ask(
        self,
        title: str,
        on_pick: Callable[[str], object],
        suffixes: Collection[str] = (),
        new_name: str | None = None,
        takes_folders: bool = False,
    ) -> None:
        """Opens the browser in the folder that it last showed. `on_pick` is later called with the chosen path.

        Only files with one of `suffixes` are listed, or all if there are none. With a `new_name`, the user names a
        new file, and is offered that name with a number added if it is taken. `takes_folders` lets the user pick a
        folder too.
        """
        self.request = FileRequest(title, on_pick, suffixes, new_name is not None, takes_folders)
        self.new_name = new_name or ""
        self._places = in_background(_usual_places)
        self.go_to(self.folder)

    def go_to(self, folder: Path) -> None:
        """Starts reading this folder."""
        suffixes = tuple(self.request.suffixes) if self.request else ()
        self.folder = folder
        self.selected = self.listing = self._typed = None
        self._names = set()
        self._reading = in_background(lambda: _read(folder, suffixes))

    def open_entry(self, entry: Entry) -> None:
        """Goes into a listed folder, or picks a listed file."""
        if entry.is_folder:
            self.go_to(self.folder / entry.name)
        else:
            self.pick(self.folder / entry.name)

    def enter(self, text: str) -> None:
        """Acts on a typed path: the browser goes there if it is a folder, and otherwise picks it, as it does a
        URL.
        """
        text = text.strip().strip('"')  # Windows puts quotes around a path that is copied
        if is_url(text):
            self.pick(text)
        elif text:
            path = os.path.normpath(self.folder / os.path.expanduser(text))  # noqa: PTH111 - pathlib's may raise
            self._typed = path, in_background(lambda: os.path.isdir(path))  # noqa: PTH112 - as may this

    def pick(self, path: Path | str) -> None:
        """Closes the browser, and passes on the path. One inside the current folder is made relative to that."""
        request, self.request = self.request, None
        here = Path().absolute()
        if isinstance(path, Path) and path != here and path.is_relative_to(here):
            relative = path.relative_to(here)
            path = relative if relative.suffix else path  # a bare name, such as demo, may mean something else
        if request is not None:
            request.on_pick(str(path))

    def cancel(self) -> None:
        self.request = None

    def update(self) -> None:
        """Takes the results of the background work that has finished. Call it before showing the browser."""
        if self._reading is not None and self._reading.done():
            self.listing, self._reading = self._reading.result(), None
            self._names = {entry.name.casefold() for entry in self.listing.entries}
            wanted, numbers = Path(self.file_name), count(2)
            while self.is_name_taken:
                self.new_name = f"{wanted.stem}-{next(numbers)}{wanted.suffix}"
        if self._typed is not None and self._typed[1].done():
            (text, is_folder), self._typed = self._typed, None
            path = Path(text)
            if is_folder.result():
                self.go_to(path)
            elif self.request is not None and self.request.is_saving:
                self.new_name = path.name
                self.go_to(path.parent)
            else:
                self.pick(path)


def _read(folder: Path, suffixes: tuple[str, ...]) -> Listing:
    """Returns a folder's subfolders, and its files with these suffixes. Hidden entries are left out."""
    try:
        with os.scandir(folder) as scan:
            found = [Entry(each.name, os.path.isdir(each)) for each in islice(scan, MAX_ENTRIES + 1)]  # noqa: PTH112
    except OSError as error:
        return Listing(problem=f"This folder cannot be read: {os_reason(error)}.")
    wanted = (
        each
        for each in found[:MAX_ENTRIES]
        if not each.name.startswith(".") and (each.is_folder or each.name.lower().endswith(suffixes or ""))
    )
    entries = sorted(wanted, key=lambda each: (not each.is_folder, each.name.casefold()))
    too_many = f"Only {MAX_ENTRIES:,} entries are listed. Type the path of any other."
    return Listing(tuple(entries), too_many if len(found) > MAX_ENTRIES else "")


def _usual_places() -> dict[str, Path]:
    """Returns the usual folders and the drives that exist, by their titles."""
    places = {
        "This folder": Path().absolute(),
        "Recordings": TAKES_FOLDER.absolute(),
        "Home": Path.home(),
        "Desktop": platformdirs.user_desktop_path(),
        "Documents": platformdirs.user_documents_path(),
        "Downloads": platformdirs.user_downloads_path(),
        "Pictures": platformdirs.user_pictures_path(),
        "Music": platformdirs.user_music_path(),
        "Videos": platformdirs.user_videos_path(),
    }
    if sys.platform == "win32":
        places |= {f"{letter}:": Path(f"{letter}:/") for letter in ascii_uppercase}
    else:
        places |= {"Drives": Path("/Volumes" if sys.platform == "darwin" else "/media"), "Computer": Path("/")}
    return {title: path for title, path in places.items() if os.path.isdir(path)}  # noqa: PTH112
