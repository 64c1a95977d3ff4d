"""Still pictures."""

from pathlib import Path

from kinectviz.model.arrays import U8Array
from kinectviz.util.output_paths import replacing


def write_png(path: Path, rgb: U8Array) -> None:
    from PIL import Image

    with replacing(path) as partial:
        Image.fromarray(rgb).save(partial, "PNG", compress_level=3)
