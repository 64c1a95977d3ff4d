"""One file of depth: an image, a TIFF with pages, or an array from NumPy or MATLAB, which may hold joints."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinectviz.formats.depth_values import check_is_depth
from kinectviz.formats.folder.calibration_files import calibrate
from kinectviz.formats.folder.images import LEAST_ARRAY_SIDE, PILLOW_FORMATS, ImageFile, damage_named, frame_of
from kinectviz.formats.skeletons.arrays import holds_joints, joints_take
from kinectviz.formats.stamps import rate_note, stamps_at_rate
from kinectviz.formats.take import Take
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.limits import check_image_size
from kinectviz.settings.source import SourceOptions
from kinectviz.system.extras import import_extra

_SHAPES = "kinectviz reads depth as one image or a stack of them, and joints as frames by joints by 3."


def open_take(path: Path, options: SourceOptions) -> Take:
    suffix = path.suffix.lower()
    if suffix in (".npy", ".mat"):
        return _from_arrays(path, options, _numpys(path) if suffix == ".npy" else _matlabs(path))
    if suffix in (".tif", ".tiff") and (count := _page_count(path)) > 1:
        return DepthStack(path, options, count, lambda number: _page(path, number))
    image = ImageFile.read(path)
    if not image.holds_depth:
        raise KinectVizError(
            f"{path} is a single image, stored as {image.kind}, and depth must be 16-bit gray. To see it as color, "
            "open the folder that holds it."
        )
    take = DepthStack(path, options, 1, lambda _: image.pixels())
    if "low byte" in image.kind:
        take.note(f"{path} is read as {image.kind}.")
    return take


class DepthStack(Take):
    def __init__(
        self, path: Path, options: SourceOptions, count: int, image: Callable[[int], NDArray[Any]]
    ) -> None:
        super().__init__(str(path))
        self._image, first = image, image(0)
        check_is_depth(first, self.name)
        self._shape = first.shape
        check_image_size(first.shape[1], first.shape[0], self.name)
        self._units_per_meter = calibrate(self, path.parent, (first.shape[1], first.shape[0]), None, first, options)
        self.stamps = {Stream.DEPTH: stamps_at_rate(np.arange(count), options.fps)}
        if count > 1 and options.fps:
            self.note(f"{path} has {rate_note(options.fps)}.")
        elif count > 1:
            self.assume("rate", f"The depth has {rate_note(None)}.")

    def load(self, stream: Stream, position: int) -> Frame:
        if (image := self._image(position)).shape != self._shape:
            raise KinectVizError(f"Image {position} of {self.name} is not of the first one's size. Keep to one.")
        return frame_of(
            np.ascontiguousarray(image), stream, int(self.stamps[stream][position]), self._units_per_meter
        )


def _from_arrays(path: Path, options: SourceOptions, arrays: dict[str, NDArray[Any]]) -> Take:
    """Each has its frames along its first axis."""
    numeric = {name: array for name, array in arrays.items() if array.dtype.kind in "uif" and array.size}
    joints = [name for name, array in numeric.items() if holds_joints(array)]
    images = [
        name for name, array in numeric.items() if array.ndim == 3 and min(array.shape[1:]) >= LEAST_ARRAY_SIDE
    ]
    images = [name for name in images if (numeric[name][0] < -1).mean() < 0.1]
    if not (usable := joints + sorted(images, key=lambda name: "depth" not in name.lower())):
        held = ", ".join(f"{name} ({array.dtype}, {array.shape})" for name, array in list(arrays.items())[:6])
        raise KinectVizError(f"{path} is sound, and holds {held or 'no arrays'}. {_SHAPES} Save it that way.")
    array = numeric[name := usable[0]]
    take = (
        joints_take(path, options, array, name)
        if joints
        else DepthStack(path, options, len(array), array.__getitem__)
    )
    if others := [other for other in arrays if other != name]:
        take.note(f"Read {name} from {path}, and left out {', '.join(others[:8])}.")
    return take


def _numpys(path: Path) -> dict[str, NDArray[Any]]:
    with path.open("rb") as file:
        if b"'|O'" in file.read(128):
            raise KinectVizError(
                f"{path} holds pickled Python objects, which could run code. {_SHAPES} Save it that way."
            )
    with damage_named(str(path)):
        array = np.asarray(np.load(path, mmap_mode="r"))
    array = array[..., 0] if array.ndim > 2 and array.shape[-1] == 1 else array
    return {"an array": array[None] if array.ndim == 2 else array}


def _matlabs(path: Path) -> dict[str, NDArray[Any]]:
    """MATLAB has frames last."""
    scipy_io = import_extra("scipy.io", "study")
    try:
        stored = scipy_io.loadmat(path, simplify_cells=True)
    except NotImplementedError as error:
        raise KinectVizError(
            f"{path} is a MATLAB 7.3 file, which is not read. Save it again with save -v7."
        ) from error
    except Exception as error:  # SciPy lets all kinds through
        raise KinectVizError(f"{path} is damaged, or not a MATLAB file. Copy it again.") from error
    return {
        name: array[None]
        if array.ndim == 2
        else array
        if holds_joints(array) and array.shape[1] != 3
        else np.moveaxis(array, -1, 0)
        for name, array in _arrays_in(stored, "")
    }


def _arrays_in(stored: dict[str, Any], prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    for key, value in stored.items():
        if isinstance(value, dict):
            yield from _arrays_in(value, f"{prefix}{key}.")
        elif isinstance(value, np.ndarray) and value.ndim:
            yield prefix + key, value


def _page_count(path: Path) -> int:
    with damage_named(str(path)), Image.open(path, formats=PILLOW_FORMATS) as image:
        return int(getattr(image, "n_frames", 1))


def _page(path: Path, number: int) -> NDArray[Any]:
    with damage_named(str(path)), Image.open(path, formats=PILLOW_FORMATS) as image:
        image.seek(number)
        check_image_size(*image.size, str(path))
        return np.asarray(image)
