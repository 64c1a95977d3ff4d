"""Reads depth from a single file: an image, a TIFF with several pages, or a NumPy or MATLAB array.

An array may hold joints instead, and is then opened as a skeleton recording. A color image is opened as one color
frame.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.depth_values import check_is_depth
from kinectviz.formats.folder.calibration_files import calibrate
from kinectviz.formats.folder.image_recording import ImageRecording
from kinectviz.formats.image_file import LEAST_ARRAY_SIDE, ImageFile, frame_of
from kinectviz.formats.matlab import matlab_arrays
from kinectviz.formats.npy import NpyFile
from kinectviz.formats.recording import Recording
from kinectviz.formats.skeletons.arrays import StoredArray, holds_joints, joints_recording, may_hold_joints
from kinectviz.formats.stamps import MAX_FRAMES, rate_note, stamps_at_rate
from kinectviz.formats.tiff_pages import TiffPages
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.limits import MAX_IMAGE_SIDE, check_image_size
from kinectviz.settings.source import SourceOptions

_SHAPES = "kinectviz reads depth as one image or a stack of them, and joints as frames by joints by 3."


def open_take(path: Path, options: SourceOptions) -> Recording:
    """Opens an image, TIFF, .npy or .mat file as a recording of depth, or of bodies or color if it holds those."""
    suffix = path.suffix.lower()
    if suffix in (".npy", ".mat"):
        return _from_arrays(path, options, _npy_arrays(path) if suffix == ".npy" else _mat_arrays(path))
    if suffix in (".tif", ".tiff") and len(pages := TiffPages(path)) > 1:
        return DepthStack(path, options, len(pages), pages.page)
    image = ImageFile.read(path)
    if not image.holds_depth:
        # An EXR's color is linear light of any range, which would look wrong as a photograph.
        if (image.channels == "color" and suffix != ".exr") or Stream.COLOR in (options.streams or ()):
            return _photograph(path, options)
        raise KinectVizError(
            f"{path} is a single image, stored as {image.kind}, and depth must be 16-bit gray. To see it as color, "
            "add --streams color."
        )
    take = DepthStack(path, options, 1, lambda _: image.pixels())
    if image.is_low_byte_first:
        take.note(f"{path} is read as {image.kind}.")
    return take


def _photograph(path: Path, options: SourceOptions) -> Recording:
    """Opens an image file as a recording of one color frame."""
    take = ImageRecording(path, {Stream.COLOR: [path]})
    take.calibrate_by(path.parent, *take.usual_images(), options, None, is_unit_known=False)
    take.stamps = {Stream.COLOR: stamps_at_rate(np.arange(1), options.fps)}
    take.note(f"{path} is read as a photograph. Depth would have to be 16-bit gray.")
    return take


class DepthStack(Recording):
    """A recording of `count` depth images of one size, which have no times. `image(number)` loads one of them."""

    def __init__(
        self, path: Path, options: SourceOptions, count: int, image: Callable[[int], NDArray[Any]]
    ) -> None:
        super().__init__(str(path))
        if count > MAX_FRAMES:
            raise KinectVizError(f"{path} has more than the limit of {MAX_FRAMES:,} frames. Split it into parts.")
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
            raise KinectVizError(f"Image {position} of {self.name} differs in size from the first. Use one size.")
        return frame_of(
            np.ascontiguousarray(image), stream, int(self.stamps[stream][position]), self._units_per_meter
        )


def _from_arrays(path: Path, options: SourceOptions, arrays: Mapping[str, StoredArray]) -> Recording:
    """Picks one of a file's arrays, and opens it as a recording of bodies or of depth.

    An array that clearly holds joints is preferred, then one of depth images, and last one that might hold joints.
    """
    numeric = {name: array for name, array in arrays.items() if array.dtype.kind in "uif" and all(array.shape)}
    known = [name for name, array in numeric.items() if holds_joints(array)]
    images = [] if known else [name for name, array in numeric.items() if _holds_depth(array, path)]
    joints = known or ([] if images else [name for name, array in numeric.items() if may_hold_joints(array)])
    if not (usable := joints + sorted(images, key=lambda name: "depth" not in name.lower())):
        held = ", ".join(f"{name} ({array.dtype}, {array.shape})" for name, array in list(arrays.items())[:6])
        raise KinectVizError(f"{path} is undamaged, but holds {held or 'no arrays'}. {_SHAPES} Save it that way.")
    array = numeric[name := usable[0]]
    take = (
        joints_recording(path, options, array, name)
        if joints
        else DepthStack(path, options, array.shape[0], lambda number: array[number : number + 1][0])
    )
    if others := [other for other in arrays if other != name]:
        take.note(f"Read {name} from {path}, and left out {', '.join(others[:8])}.")
    return take


def _holds_depth(array: StoredArray, path: Path) -> bool:
    """Returns whether the array is shaped like a stack of images, and its first image has few negative values."""
    if len(array.shape) != 3 or min(array.shape[1:]) < LEAST_ARRAY_SIDE:
        return False
    _, height, width = array.shape
    if height * width > MAX_IMAGE_SIDE**2:  # which is too much even to look at
        check_image_size(width, height, str(path))
    return bool((array[:1] < -1).mean() < 0.1)


def _npy_arrays(path: Path) -> dict[str, StoredArray]:
    """Returns {"an array": the .npy file's array}. The array has no name, so messages use that key."""
    if (array := NpyFile(path)).dtype.hasobject:
        raise KinectVizError(
            f"{path} holds pickled Python objects, which could run code. {_SHAPES} Save it that way."
        )
    return {"an array": array}


def _mat_arrays(path: Path) -> dict[str, StoredArray]:
    """Returns the arrays of a MATLAB file by name, each with its frames along the first axis."""
    return {name: _frames_first(array) for name, array in matlab_arrays(path).items()}


def _frames_first(array: NDArray[Any]) -> NDArray[Any]:
    """Returns the array with its frames along the first axis.

    MATLAB has frames last, unless the array holds joints that were saved in NumPy's order.
    """
    if array.ndim == 2:
        return array[None]
    return array if holds_joints(array) and array.shape[1] != 3 else np.moveaxis(array, -1, 0)
