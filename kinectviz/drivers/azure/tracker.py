"""Runs Microsoft's body tracker, k4abt, which is installed separately from the camera's library."""

import ctypes as c
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from kinectviz.drivers.azure.k4a import TIMED_OUT, Handle, K4a, OwnCalibration
from kinectviz.drivers.faults import DriverError
from kinectviz.drivers.native import NativeLibrary, by_system, installed_on_windows, load_library
from kinectviz.drivers.pixels import image
from kinectviz.model.bodies import JOINT_COUNT, Body, Joint, Tracking
from kinectviz.model.clock import now_ns
from kinectviz.model.frames import BodyFrame, BodyIndexFrame, Frame
from kinectviz.model.limits import MAX_BODIES_IN_FRAME

INSTALL = "Install Microsoft's Azure Kinect Body Tracking SDK 1.1"

_PROCESSORS = ("gpu", "cpu", "cuda", "tensorrt", "directml")
_TOOLS = "Azure Kinect Body Tracking SDK/tools"
_MODEL = "dnn_model_2_0_op11.onnx"
_JOINT = np.dtype([("millimeters", "f4", 3), ("orientation", "f4", 4), ("confidence", "i4")])
_OWN_JOINT_COUNT = 32
_ARM = ("SHOULDER", "ELBOW", "WRIST", "HAND", "HAND_TIP", "THUMB")
_LEG = ("HIP", "KNEE", "ANKLE", "FOOT")
_OWN_JOINTS = {Joint.SPINE_BASE: 0, Joint.SPINE_MID: 1, Joint.SPINE_SHOULDER: 2, Joint.NECK: 3, Joint.HEAD: 26} | {
    Joint[f"{name}_{side}"]: first + place
    for side, limb, first in (("LEFT", _ARM, 5), ("RIGHT", _ARM, 12), ("LEFT", _LEG, 18), ("RIGHT", _LEG, 22))
    for place, name in enumerate(limb)
}
_ROWS = [_OWN_JOINTS[Joint(joint)] for joint in range(JOINT_COUNT)]
_METERS = np.array([-0.001, -0.001, 0.001])


class _Config(c.Structure):
    """k4abt's k4abt_tracker_configuration_t."""

    _fields_ = (("mounting", c.c_int), ("processor", c.c_int), ("gpu", c.c_int), ("model", c.c_char_p))


@cache
def tracker_library(camera_library: str) -> NativeLibrary:
    """Loads and returns k4abt. A copy that lies beside the camera's library is tried first."""
    os.environ.setdefault("K4ABT_ENABLE_LOG_TO_STDOUT", "0")
    names = by_system(("libk4abt.so.1.1", "libk4abt.so"), win32=["k4abt.dll"])
    beside = [str(Path(camera_library).with_name(name)) for name in names]
    installed = installed_on_windows(f"{_TOOLS}/k4abt.dll")
    return load_library("k4abt", None, (*beside, *names, *installed), {"": INSTALL})


@cache
def _prepare_on_windows(folder: Path) -> None:
    """Puts the folders of k4abt, the body-tracking library, on PATH, and loads its own directml.dll in advance.
    k4abt loads its dependencies by name, and would otherwise get the DirectML that comes with Windows.
    """
    folders = [each for each in (folder, *map(Path, installed_on_windows(_TOOLS))) if each.is_absolute()]
    os.environ["PATH"] = os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])
    if own := next((each / "directml.dll" for each in folders if (each / "directml.dll").is_file()), None):
        try:
            c.CDLL(str(own))  # it stays loaded, and so is the one that the name then means
        except OSError as error:
            raise DriverError(f"its body tracker's {own} cannot be loaded ({error}). {INSTALL} again") from error


class BodyTracker:
    """One running k4abt tracker, which is offered captures and later gives their bodies."""

    def __init__(self, api: K4a, calibration: OwnCalibration, processor: str) -> None:
        self._api = api
        self._library = tracker_library(api.library.path)
        self._handle = Handle()
        function = self._library.function
        self._enqueue = function("k4abt_tracker_enqueue_capture", c.c_int, Handle, Handle, c.c_int)
        self._pop = function("k4abt_tracker_pop_result", c.c_int, Handle, Handle, c.c_int)
        self._release = function("k4abt_frame_release", None, Handle)
        self._count = function("k4abt_frame_get_num_bodies", c.c_uint32, Handle, prompt=True)
        self._id = function("k4abt_frame_get_body_id", c.c_uint32, Handle, c.c_uint32, prompt=True)
        self._joints = function("k4abt_frame_get_body_skeleton", c.c_int, Handle, c.c_uint32, Handle, prompt=True)
        self._index_map = function("k4abt_frame_get_body_index_map", Handle, Handle, prompt=True)
        self._microseconds = function("k4abt_frame_get_device_timestamp_usec", c.c_uint64, Handle, prompt=True)
        folder = Path(self._library.path).parent
        if sys.platform == "win32":
            _prepare_on_windows(folder)
        # On Windows it would look for its model in the current folder.
        places = [folder / _MODEL, *map(Path, installed_on_windows(f"{_TOOLS}/{_MODEL}"))]
        model = next((os.fsencode(place) for place in places if place.is_file()), None)
        config = _Config(0, _PROCESSORS.index(processor), 0, model)
        if self._library.call("k4abt_tracker_create", c.pointer(calibration), config, c.pointer(self._handle)):
            if model is None and sys.platform == "win32":
                raise DriverError(
                    f"its body tracker lacks its model. Copy {_MODEL} from the SDK to beside k4abt.dll"
                )
            advice = (
                f"{INSTALL} again"
                if processor == "cpu"
                else "Update the graphics driver, or try --body-processor cpu"
            )
            raise DriverError(
                f"its body tracker does not start. {advice}. K4ABT_ENABLE_LOG_TO_STDOUT=1 makes it print why"
            )

    def close(self) -> None:
        for name in ("shutdown", "destroy"):
            self._library.call(f"k4abt_tracker_{name}", self._handle)

    def offer(self, capture: Handle) -> None:
        """Queues a capture for tracking.

        If the tracker is behind, it skips the capture, so that no image is held up.
        """
        if self._enqueue(self._handle, capture, 0) not in (0, TIMED_OUT):
            raise DriverError("the body tracker takes no more frames")

    def results(self) -> Iterator[Frame]:
        """Yields a frame of skeletons, and then any body-index image, for each capture that the tracker has
        finished. It does not wait for the unfinished ones.
        """
        while self._pop(self._handle, c.byref(result := Handle()), 0) == 0:
            try:
                time_ns = 1000 * self._microseconds(result)
                count = min(self._count(result), MAX_BODIES_IN_FRAME)
                yield BodyFrame(time_ns, now_ns(), tuple(self._bodies(result, count)))
                if index_map := self._index_map(result):
                    data, size, stride, _ = self._api.take_image(index_map)
                    yield BodyIndexFrame(time_ns, now_ns(), image(data, size, np.uint8, stride))
            finally:
                self._release(result)

    def _bodies(self, result: Handle, count: int) -> Iterator[Body]:
        """Yields the bodies of one result.

        Orientations are left out, as their axes differ from joint to joint, and from the Kinect v2's.
        """
        for index in range(count):
            joints = np.zeros(_OWN_JOINT_COUNT, _JOINT)
            if self._joints(result, index, joints.ctypes.data) == 0:
                states = joints["confidence"][_ROWS].clip(Tracking.NOT_TRACKED, Tracking.TRACKED)
                yield Body(
                    self._id(result, index), joints["millimeters"][_ROWS] * _METERS, tracking=states, index=index
                )
