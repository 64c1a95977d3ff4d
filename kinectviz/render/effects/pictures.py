"""The image files that parameters name."""

from pathlib import Path

import moderngl
import numpy as np

from kinectviz.model.errors import KinectVizError
from kinectviz.render.gl.gpu import Gpu

MAX_PICTURE_SIDE = 8192


def load_picture(gpu: Gpu, path: str) -> moderngl.Texture:
    """Premultiplied, bottom row first, repeating. Without a path it is plain white."""
    size, texels = (
        _decoded(Path(path), min(MAX_PICTURE_SIDE, gpu.max_texture_side)) if path else ((1, 1), b"\xff" * 4)
    )
    texture = gpu.own(gpu.ctx.texture(size, 4, texels))
    texture.build_mipmaps()
    return texture


def _decoded(path: Path, longest_side: int) -> tuple[tuple[int, int], bytes]:
    from PIL import Image, ImageOps

    try:
        with Image.open(path, formats=("PNG", "JPEG", "WEBP", "BMP", "TIFF")) as stored:
            if max(stored.size) > longest_side:
                raise KinectVizError(f"{path} is more than {longest_side} pixels a side. Use a smaller image.")
            image = ImageOps.exif_transpose(stored)
            assert image is not None
            if image.mode.startswith("I;16"):  # converting would clip it to white
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = image.convert("RGBA").convert("RGBa").transpose(Image.Transpose.FLIP_TOP_BOTTOM)
            return image.size, image.tobytes()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, huge, or no image"
        raise KinectVizError(f"Cannot read the image {path}: {cause}. Name a PNG or JPEG file.") from error
