"""Gives access to a glTF file's JSON, and to the bytes and arrays that it points to. Nothing in it is trusted."""

import base64
import json
import struct
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.json_values import WrongValueError, typed, whole
from kinectviz.formats.users_text import one_line
from kinectviz.model.errors import KinectVizError
from kinectviz.util.os_errors import reading_from
from kinectviz.util.text_files import read_text

MAX_BYTES = 512 * 2**20
"""The limit on the size of a file together with all files that it names."""
MAX_JSON_BYTES = 128 * 2**20

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_HEADER = struct.Struct("<4sII")
_CHUNK = struct.Struct("<I4s")

Json = dict[str, Any]


class Budget:
    """A limit on how many of one kind of thing a file may hold, which is checked before memory is spent on them."""

    def __init__(self, path: Path, limit: int, things: str) -> None:
        self._left = limit
        self._refusal = f"{path} is too large: the limit is {limit:,} {things}. Export a lighter version of it."

    def spend(self, amount: int) -> None:
        """Counts this many more, and raises KinectVizError if that passes the limit."""
        self._left -= amount
        if self._left < 0:
            raise KinectVizError(self._refusal)


class Document:
    """An open glTF, GLB or VRM file.

    Where the file breaks the format's rules, its methods raise ValueError, LookupError or another of the built-in
    exceptions listed in MISSHAPEN.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stored = Budget(path, MAX_BYTES, "bytes")
        self._unpacked = Budget(path, MAX_BYTES, "bytes of arrays")
        self._buffers: dict[int, memoryview] = {}
        self._arrays: dict[int, NDArray[Any]] = {}
        data = self._read(path)
        chunks = _chunks(data) if bytes(data[:4]) == b"glTF" else {}
        self._binary = chunks.get(b"BIN\0")
        try:
            if chunks:
                Budget(path, MAX_JSON_BYTES, "bytes of JSON").spend(len(chunks[b"JSON"]))
            text = bytes(chunks[b"JSON"]).rstrip(b"\0") if chunks else self._text(data)
            self.json: Json = json.loads(text, parse_float=_number)
            version = str(self.json["asset"]["version"])
        except json.JSONDecodeError as error:
            raise WrongValueError(f"its JSON breaks at line {error.lineno}, column {error.colno}") from error
        except (KeyError, TypeError) as error:
            raise self._is_not_gltf() from error
        if not version.startswith("2"):
            raise KinectVizError(f"{path} is glTF {one_line(version[:10])}. Export it again as glTF 2.0.")

    def entry(self, kind: str, number: Any) -> Json:
        """Returns the object with this number from a top-level list such as "nodes", after checking
        that it exists.
        """
        entries = self.json.get(kind, [])
        if type(number) is not int or not 0 <= number < len(entries) or not isinstance(entries[number], dict):
            raise WrongValueError(f"it refers to number {number!r:.20} of its {kind}, and has no such one")
        entry: Json = entries[number]
        return entry

    def view(self, number: Any) -> memoryview:
        """Returns the bytes of a buffer view."""
        view = self.entry("bufferViews", number)
        start, length = whole(view.get("byteOffset", 0)), whole(view["byteLength"])
        data = self._buffer(view["buffer"])[start : start + length]
        if len(data) < length:
            raise WrongValueError("its data is cut short")
        return data

    def named(self, uri: str) -> memoryview:
        """Returns the bytes in a data URI, or those of the file that a URI names inside this file's own folder."""
        if uri.startswith("data:"):
            return memoryview(base64.b64decode(uri.partition(",")[2]))
        name = unquote(uri).replace("\\", "/")
        folder = self.path.parent.resolve()
        # The text is checked first: on Windows, even to resolve //host/share would reach that host.
        is_plain = not (
            ":" in name or name != one_line(name) or name.startswith("/") or PureWindowsPath(name).is_reserved()
        )
        if not is_plain or ".." in name.split("/") or not (folder / name).resolve().is_relative_to(folder):
            raise KinectVizError(
                f"{self.path} names {uri!r:.200}, which is outside its own folder. "
                "Export it as one .glb file, or with its data and images beside it."
            )
        return self._read(folder / name)

    def array(self, number: Any, widths: tuple[int, ...]) -> NDArray[Any]:
        """Returns an accessor's (count, width) values, whose width must be among `widths`.

        Normalized integers become floats.
        """
        accessor = self.entry("accessors", number)
        if _WIDTHS.get(accessor["type"]) not in widths:
            raise WrongValueError(f"accessor {number} has the wrong type for its use")
        if number not in self._arrays:
            self._arrays[number] = self._unpack(accessor)
        return self._arrays[number]

    def _unpack(self, accessor: Json) -> NDArray[Any]:
        """Reads an accessor's values, with any sparse changes applied."""
        count, width = whole(accessor["count"]), _WIDTHS[accessor["type"]]
        kind = _COMPONENTS[accessor["componentType"]]
        self._unpacked.spend(4 * count * width)
        values = (
            self._rows(accessor, kind, count, width) if "bufferView" in accessor else np.zeros((count, width), kind)
        )
        if sparse := typed(accessor.get("sparse", {}), dict):
            indices, changed = sparse["indices"], min(whole(sparse["count"]), count)
            rows = self._rows(indices, _COMPONENTS[indices["componentType"]], changed, 1)[:, 0]
            values = values.copy()
            values[rows] = self._rows(sparse["values"], kind, changed, width)
        if typed(accessor.get("normalized", False), bool) and values.dtype.kind != "f":
            return np.maximum(values.astype(np.float32) / np.iinfo(values.dtype).max, -1)
        return values

    def _rows(self, place: Json, kind: str, count: int, width: int) -> NDArray[Any]:
        """Returns a (count, width) array over the buffer view that `place` refers to, without copying."""
        size = np.dtype(kind).itemsize
        data = self.view(place["bufferView"])[whole(place.get("byteOffset", 0)) :]
        stride = whole(self.entry("bufferViews", place["bufferView"]).get("byteStride", 0)) or size * width
        if (count - 1) * stride + size * width > len(data):
            raise WrongValueError("an accessor runs past the end of its data")
        return np.ndarray((count, width), kind, data, strides=(stride, size))

    def _buffer(self, number: Any) -> memoryview:
        uri = self.entry("buffers", number).get("uri")
        if number not in self._buffers:
            self._buffers[number] = (self._binary or memoryview(b"")) if uri is None else self.named(uri)
        return self._buffers[number]

    def _read(self, path: Path) -> memoryview:
        needed = "" if path is self.path else f", which {self.path.name} needs"
        with reading_from(f"{path}{needed}"):
            self._stored.spend(path.stat().st_size)
            if not path.is_file():  # a pipe would never end
                raise KinectVizError(f"Cannot read {path}{needed}: it is not a file.")
            return memoryview(path.read_bytes())

    def _text(self, data: memoryview) -> str:
        if b"{" not in bytes(data[:256]):
            raise self._is_not_gltf()
        return read_text(self.path, MAX_JSON_BYTES)

    def _is_not_gltf(self) -> KinectVizError:
        return KinectVizError(
            f"{self.path} is not a whole glTF, GLB or VRM file. Export the character as glTF 2.0, as Blender can."
        )


def _number(text: str) -> float:
    """Parses a JSON number as an int if it is whole, since the format lets an index be written as 1.0."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**32 else number


def _chunks(data: memoryview) -> dict[bytes, memoryview]:
    """Returns a GLB file's first two chunks by type, which are its JSON and its binary data."""
    chunks = {}
    at = _HEADER.size
    if len(data) < _HEADER.size or _HEADER.unpack_from(data)[2] > len(data):
        raise WrongValueError("it is cut short")
    for _ in range(2):
        if at + _CHUNK.size <= len(data):
            length, kind = _CHUNK.unpack_from(data, at)
            chunks[kind] = data[at + _CHUNK.size : at + _CHUNK.size + length]
            at += _CHUNK.size + length
    return chunks
