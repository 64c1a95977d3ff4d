"""Keeps the textures of a layer's image parameters, which come from image files or from a script's arrays."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import moderngl
import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinectviz.model.arrays import U8Array
from kinectviz.model.errors import KinectVizError
from kinectviz.render.effects.watched_file import WatchedFile
from kinectviz.render.gl.gpu import Gpu
from kinectviz.util.os_errors import refuse_special_file

if TYPE_CHECKING:
    from PIL import Image

MAX_PICTURE_SIDE = 8192

Texels = NDArray[Any]
"""An image as (height, width, 4) premultiplied RGBA with the top row first, in uint8 or float32."""

_WHITE = np.full((1, 1, 4), 255, np.uint8)


class Picture:
    """One texture, which repeats and has mipmaps. Its rows run from the bottom, and its alpha is premultiplied."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._texture: moderngl.Texture | None = None
        self._sent: Texels | None = None

    def send(self, texels: Texels) -> moderngl.Texture:
        """Uploads an image, unless it is the same array as in the last call, and returns its texture."""
        size, kind = (texels.shape[1], texels.shape[0]), "f1" if texels.dtype == np.uint8 else "f4"
        if self._texture is None or (self._texture.size, self._texture.dtype) != (size, kind):
            self.release()
            self._texture = self._gpu.own(self._gpu.ctx.texture(size, 4, dtype=kind))
        if texels is not self._sent:
            self._sent = texels
            self._texture.write(np.ascontiguousarray(texels[::-1]).data)
            self._texture.build_mipmaps()
        return self._texture

    def release(self) -> None:
        self._gpu.free(self._texture)
        self._texture = self._sent = None


class Pictures:
    """The images of one layer's parameters. A file is read again when it is saved, and a given array hides it."""

    def __init__(self, gpu: Gpu) -> None:
        self.revision = 0
        """A number that rises whenever an image changes."""
        self._gpu = gpu
        self._longest_side = min(MAX_PICTURE_SIDE, gpu.max_texture_side)
        self._files: dict[str, WatchedFile[U8Array]] = {}
        self._given: dict[str, Texels] = {}
        self._textures: dict[str, Picture] = {}

    @property
    def error(self) -> KinectVizError | None:
        """The reason why a file is not shown as it was last saved, or None if all are."""
        return next((file.error for file in self._files.values() if file.error), None)

    def load(self, paths: Mapping[str, str]) -> None:
        """Reads the file of each image parameter. `paths` has them by name, with an empty path for no file.

        If this raises KinectVizError, the earlier images stay.
        """
        files = {file.path: file for file in self._files.values()}
        for path in {Path(each) for each in paths.values() if each} - files.keys():
            files[path] = WatchedFile(path, lambda path: read_picture(path, self._longest_side))
        self._files = {name: files[Path(path)] for name, path in paths.items() if path}
        for name in self._textures.keys() - paths.keys():
            self._textures.pop(name).release()

    def give(self, name: str, array: ArrayLike | None) -> None:
        """Replaces a parameter's image with a copy of an array. None brings the parameter's file back."""
        if array is None:
            self._given.pop(name, None)
        else:
            self._given[name] = _texels_of(array, name, self._longest_side)
        self.revision += 1

    def texels(self, name: str) -> Texels | None:
        """Returns a parameter's image, or None if it has neither a file nor an array."""
        return self._given.get(name, self._files[name].contents if name in self._files else None)

    def texture(self, name: str) -> moderngl.Texture:
        """Returns the texture of a parameter's image, which is plain white if it has none."""
        texels = self.texels(name)
        return self._textures.setdefault(name, Picture(self._gpu)).send(_WHITE if texels is None else texels)

    def reload_if_saved(self) -> bool:
        """Reads the files that were saved, and returns whether an image or `error` is now different."""
        saved = [file for file in self._files.values() if file.reload_if_saved()]
        self.revision += len(saved)
        return bool(saved)

    def release(self) -> None:
        for picture in self._textures.values():
            picture.release()


def read_picture(path: Path, longest_side: int = MAX_PICTURE_SIDE) -> U8Array:
    """Returns an image file as (height, width, 4) premultiplied sRGB and alpha, upright, with the top row first."""
    from PIL import Image, ImageOps

    refuse_special_file(path)
    try:
        with Image.open(path, formats=("PNG", "JPEG", "WEBP", "BMP", "TIFF")) as stored:
            if max(stored.size) > longest_side:
                raise KinectVizError(f"{path} is more than {longest_side} pixels a side. Use a smaller image.")
            image = ImageOps.exif_transpose(stored)
            assert image is not None
            if image.mode.startswith("I;16"):  # converting would clip it to white
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return np.asarray(_in_srgb(image).convert("RGBa"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, huge, or no image"
        raise KinectVizError(f"Cannot read the image {path}: {cause}. Name a PNG or JPEG file.") from error


def _in_srgb(image: "Image.Image") -> "Image.Image":
    """Returns an image as RGBA, converted to sRGB from any color profile in it, such as a phone's or a
    printer's.
    """
    from PIL import ImageCms

    plain = image.convert("RGBA")
    if not (profile := image.info.get("icc_profile")):
        return plain
    colors = image if image.mode in ("CMYK", "L") else plain.convert("RGB")
    try:
        converted = ImageCms.profileToProfile(
            colors, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    except ImageCms.PyCMSError:
        return plain  # as a browser shows an image whose profile is damaged, or is for other channels
    assert converted is not None
    converted.putalpha(plain.getchannel("A"))
    return converted


def _texels_of(array: ArrayLike, name: str, longest_side: int) -> Texels:
    """Returns a copy of a gray, RGB or RGBA array as premultiplied RGBA. `name` is its parameter, for errors."""
    from PIL import Image

    try:
        image = np.asarray(array)
    except ValueError:  # rows of different lengths
        image = np.empty(0)
    is_image = image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))
    is_readable = image.dtype.kind in "fb" or image.dtype in (np.uint8, np.uint16)
    if not (is_image and is_readable and image.size and max(image.shape[:2]) <= longest_side):
        raise KinectVizError(
            f"The image for '{name}' is {image.dtype} of shape {image.shape}. Give (height, width) or (height, "
            f"width, 3 or 4) of uint8, uint16, bool or floats from 0 to 1, up to {longest_side} pixels a side."
        )
    image = np.atleast_3d(image)
    if image.dtype == np.uint8:
        return np.asarray(
            Image.fromarray(image if image.shape[2] > 1 else image[..., 0]).convert("RGBA").convert("RGBa")
        )
    levels = np.nan_to_num(image.astype(np.float32)) / (np.iinfo(np.uint16).max if image.dtype == np.uint16 else 1)
    texels = np.ones((*image.shape[:2], 4), np.float32)
    texels[..., :3] = levels[..., :3]
    if image.shape[2] == 4:
        texels *= levels[..., 3:]
    return texels
