"""Reads any page of a TIFF file directly. Pillow by itself parses every page before the one that is wanted."""

import io
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinectviz.formats.image_file import damage_named
from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import check_image_size

MAX_PAGES = 200_000
_BYTE_ORDERS = {b"II": "<", b"MM": ">"}
_BIG_TIFF = 43


class TiffPages:
    """An index of a TIFF file's pages. It is empty if the file is another kind of image with a TIFF's extension."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()  # the program may change its working folder
        self._headers: list[bytes] = []
        """For each page, the header of a file that would begin with it."""
        with path.open("rb") as file, damage_named(str(path)):
            start = file.read(4)
            if order := _BYTE_ORDERS.get(start[:2]):
                is_big = _BIG_TIFF in start[2:]
                self._find_pages(file, start + file.read(4 if is_big else 0), order, is_big)

    def __len__(self) -> int:
        return len(self._headers)

    def page(self, number: int) -> NDArray[Any]:
        """Returns the pixels of one page. Pillow is given a header that points straight at that page."""
        with (
            damage_named(str(self._path)),
            _WithHeader(self._path, self._headers[number]) as file,
            Image.open(file, formats=["TIFF"]) as image,
        ):
            check_image_size(*image.size, str(self._path))
            return np.asarray(image)

    def _find_pages(self, file: io.BufferedReader, start: bytes, order: str, is_big: bool) -> None:
        """Walks the TIFF's linked list of pages, and stores in `_headers` a file header that points at each.

        In the file, each page has a count of entries, the entries, and the offset of the next page.
        """
        count, entry_bytes, link = ("Q", 20, "Q") if is_big else ("H", 12, "I")

        def read(code: str) -> int:
            size = struct.calcsize(order + code)
            if len(data := file.read(size)) < size:
                raise EOFError
            return int(struct.unpack(order + code, data)[0])

        seen: set[int] = set()
        while (place := read(link)) and place not in seen:
            if len(seen) == MAX_PAGES:
                raise KinectVizError(f"{self._path} has more than the limit of {MAX_PAGES:,} pages. Split it.")
            seen.add(place)
            self._headers.append(start + struct.pack(order + link, place))
            file.seek(place)
            file.seek(read(count) * entry_bytes, io.SEEK_CUR)


class _WithHeader(io.FileIO):
    """A file that reads as if it began with the given header in place of its own."""

    def __init__(self, path: Path, header: bytes) -> None:
        super().__init__(path)
        self._header = header

    def read(self, size: int | None = -1, /) -> bytes:
        replaced = self._header[self.tell() :]
        data = super().read(size)
        return replaced[: len(data)] + data[len(replaced) :] if replaced else data
