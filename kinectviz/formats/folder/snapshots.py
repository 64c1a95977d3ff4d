"""Reads RealSense Viewer's snapshots: NAME_Depth.raw, with NAME_Depth_metadata.csv and a colored NAME_Depth.png."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinectviz.formats.folder.csv_rows import read_rows
from kinectviz.formats.skeletons.cells import plain_number
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.model.limits import check_image_size

_MAX_METADATA_BYTES = 2**20
_NAME = re.compile(r"(.*)_(depth|color|infrared)(?: [12])?(_[0-9.]+)?\.(?:raw|png)", re.IGNORECASE)
_LAYOUTS: dict[str, tuple[str, list[int]]] = {
    "z16": ("<u2", [0]),
    "y16": ("<u2", [0]),
    "y8": ("u1", [0]),
    "rgb8": ("3u1", [0, 1, 2]),
    "bgr8": ("3u1", [2, 1, 0]),
    "rgba8": ("4u1", [0, 1, 2]),
    "bgra8": ("4u1", [2, 1, 0]),
}
"""The NumPy type of a pixel and the order of its channels, by RealSense's name for the format."""


@dataclass(frozen=True)
class Snapshot:
    """One stream's image file in a RealSense snapshot."""

    path: Path
    stream: Stream
    name: str
    """The name that the user gave the snapshot, which all of its streams' files share."""

    @classmethod
    def of(cls, path: Path) -> "Snapshot | None":
        """Returns a `Snapshot` for this file, or None unless it has a name such as NAME_Depth.raw.

        The RealSense Viewer and rs-convert name their files that way.
        """
        name = _NAME.fullmatch(path.name)
        return name and cls(path, Stream(name[2].lower()), name[1] + (name[3] or ""))

    @property
    def metadata_path(self) -> Path:
        return self.path.with_name(f"{self.path.stem}_metadata.csv")

    @property
    def is_described(self) -> bool:
        """Whether a metadata file or a PNG beside the image gives its size."""
        return self.metadata_path.is_file() or self.path.with_suffix(".png").is_file()

    def metadata(self) -> dict[str, str]:
        """Returns the keys and values in the metadata file, in lowercase. A color image often has no such file."""
        rows = read_rows(self.metadata_path, _MAX_METADATA_BYTES) if self.metadata_path.is_file() else []
        return {cells[0]: cells[1] for row in rows if len(cells := list(filter(None, row))) > 1}

    def numbers(self, *keys: str) -> list[float]:
        """Returns the numbers under these keys of the metadata, or an empty list if any is missing."""
        metadata = self.metadata()
        texts = [plain_number(metadata.get(key, "")) for key in keys]
        numbers = [float(text) for text in texts if text]
        return numbers if len(numbers) == len(keys) and np.isfinite(numbers).all() else []

    def lens(self) -> tuple[tuple[float, float, float, float], tuple[int, int]] | None:
        """Returns fx, fy, cx and cy, and the image size that they are for, or None if the metadata lacks them."""
        numbers = self.numbers("resolution x", "resolution y", "fx", "fy", "ppx", "ppy")
        if not numbers or not numbers[2]:
            return None
        width, height, fx, fy, cx, cy = numbers
        return (fx, fy, cx, cy), (int(width), int(height))

    def pixels(self) -> NDArray[Any]:
        """Returns a .raw file's (H, W) values, or (H, W, 3) color."""
        width, height = self._size()
        check_image_size(width, height, str(self.path))
        stored = self.path.stat().st_size
        is_wide = stored == 2 * width * height
        usual = {Stream.DEPTH: "z16", Stream.COLOR: "rgb8"}.get(self.stream, "y16" if is_wide else "y8")
        if (layout := self.metadata().get("format", usual)) not in _LAYOUTS:
            raise KinectVizError(
                f"{self.path} is in RealSense's format {layout.upper():.20}, which is not read. Take the snapshot "
                "with depth as Z16, infrared as Y8 and color as RGB8."
            )
        kind, channels = _LAYOUTS[layout]
        if stored != (needed := width * height * np.dtype(kind).itemsize):
            raise KinectVizError(
                f"{self.path} has {stored} bytes, and {width}x{height} {layout.upper()} takes {needed}. "
                "Copy it again."
            )
        pixels = np.fromfile(self.path, kind).reshape(height, width, -1)[..., channels]
        return np.ascontiguousarray(pixels[..., 0] if len(channels) == 1 else pixels)

    def _size(self) -> tuple[int, int]:
        if sides := self.numbers("resolution x", "resolution y"):
            return int(sides[0]), int(sides[1])
        if not self.path.with_suffix(".png").is_file():
            raise KinectVizError(
                f"{self.metadata_path} does not give Resolution x and y. Open {self.path.name} by itself, with "
                "--frame-size and --pixel-format z16."
            )
        with Image.open(self.path.with_suffix(".png"), formats=["PNG"]) as preview:
            return preview.size
