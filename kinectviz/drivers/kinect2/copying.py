"""Copies the SDK's frames into ours: each once, straight into the array that is handed on."""

import ctypes
from collections.abc import Container
from contextlib import ExitStack
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from kinectviz.drivers.faults import Faults
from kinectviz.drivers.kinect2.bindings import declarations
from kinectviz.drivers.kinect2.color_coding import ColorCoding
from kinectviz.drivers.kinect2.com import SdkObject
from kinectviz.model.arrays import U8Array
from kinectviz.model.bodies import JOINT_COUNT, Body, HandState, Tracking
from kinectviz.model.frames import (
    BACKGROUND,
    BodyFrame,
    BodyIndexFrame,
    ColorFrame,
    DepthFrame,
    Frame,
    InfraredFrame,
    Stream,
)
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.model.usual_calibration import V2_COLOR, V2_DEPTH

DEPTH_SHAPE = (V2_DEPTH.height, V2_DEPTH.width)

_BODY_SLOTS = 6
_JOINT = np.dtype([("type", "i4"), ("position", "f4", 3), ("state", "i4")])
_ORIENTATION = np.dtype([("type", "i4"), ("quaternion", "f4", 4)])

_Pixel = TypeVar("_Pixel", np.uint8, np.uint16)


class FrameCopier:
    """Copies the SDK's frames.

    A frame is lost only if its pixels or joints cannot be read; any lesser fault is reported and worked around.
    """

    def __init__(self, coding: ColorCoding, faults: Faults) -> None:
        self._coding = coding
        self._faults = faults

    def copy(self, stream: Stream, frame: SdkObject, time_ns: int, arrival_ns: int) -> Frame:
        match stream:
            case Stream.DEPTH:
                return DepthFrame(time_ns, arrival_ns, _image(frame, np.uint16))
            case Stream.INFRARED:
                return InfraredFrame(time_ns, arrival_ns, _image(frame, np.uint16))
            case Stream.BODY_INDEX:
                slots = _image(frame, np.uint8)
                np.putmask(slots, slots >= _BODY_SLOTS, BACKGROUND)  # the SDK promises no one value for it
                return BodyIndexFrame(time_ns, arrival_ns, slots)
            case Stream.BODIES:
                floor = np.frombuffer(self._optional(frame, "FloorClipPlane", bytes(16)), np.float32)
                return BodyFrame(time_ns, arrival_ns, self._bodies(frame), floor)
            case _:
                return self._color(frame, time_ns, arrival_ns)

    def _color(self, frame: SdkObject, time_ns: int, arrival_ns: int) -> ColorFrame:
        """Returns a color frame in the sensor's raw YUY2, or in the SDK's BGRA if the raw one cannot be read."""
        times_and_size = time_ns, arrival_ns, V2_COLOR.width, V2_COLOR.height
        with self._faults.surviving():
            if frame.get("RawColorImageFormat") == declarations().ColorImageFormat_Yuy2:
                yuy2 = np.empty((V2_COLOR.height, 2 * V2_COLOR.width), np.uint8)
                frame.call("CopyRawFrameDataToArray", yuy2.size, yuy2.ctypes.data)
                if self._coding.wants_sample(arrival_ns):
                    with self._faults.surviving():
                        self._coding.learn(yuy2, _as_bgra(frame), arrival_ns)
                return ColorFrame(*times_and_size, PIXEL_FORMATS["yuy2"], (yuy2,), *self._coding.chosen)
        return ColorFrame(*times_and_size, PIXEL_FORMATS["bgra"], (_as_bgra(frame),))

    def _bodies(self, frame: SdkObject) -> tuple[Body, ...]:
        addresses = (ctypes.c_void_p * _BODY_SLOTS)()
        frame.call("GetAndRefreshBodyData", _BODY_SLOTS, addresses)
        bodies: dict[int, Body] = {}
        with ExitStack() as owned:
            slots = [owned.enter_context(SdkObject(declarations().IBody, address)) for address in addresses]
            for index, slot in enumerate(slots):
                if slot and slot.get("IsTracked"):
                    body = self._body(slot, index, taken_ids=bodies)
                    bodies[body.id] = body
        return tuple(bodies.values())

    def _body(self, body: SdkObject, index: int, taken_ids: Container[int]) -> Body:
        joints = np.empty(JOINT_COUNT, _JOINT)
        orientations = np.zeros(JOINT_COUNT, _ORIENTATION)
        body.call("GetJoints", JOINT_COUNT, joints.ctypes.data)
        with self._faults.surviving():
            body.call("GetJointOrientations", JOINT_COUNT, orientations.ctypes.data)
        quaternions = orientations["quaternion"]
        states = joints["state"]
        quaternions[~np.isfinite(quaternions).all(axis=1)] = 0
        if (unknown := (states < 0) | (states > Tracking.TRACKED)).any():
            self._faults.tell("gives joint states that its documents lack. They count as inferred.")
            states[unknown] = Tracking.INFERRED
        body_id = self._optional(body, "TrackingId", 0)
        if body_id == 0 or body_id in taken_ids:
            self._faults.tell("gives a person no id of their own. They are known by their slot instead.")
            body_id = -1 - index  # the SDK's own are never negative
        return Body(
            body_id,
            joints["position"],
            tracking=states,
            orientations=quaternions,
            left_hand=self._hand_state(body, "HandLeftState"),
            right_hand=self._hand_state(body, "HandRightState"),
            left_hand_confident=self._optional(body, "HandLeftConfidence", False),
            right_hand_confident=self._optional(body, "HandRightConfidence", False),
            index=index,
        )

    def _hand_state(self, body: SdkObject, name: str) -> int:
        state: int = self._optional(body, name, HandState.UNKNOWN)
        if 0 <= state < len(HandState):
            return state
        self._faults.tell("gives hand states that its documents lack. They count as unknown.")
        return HandState.UNKNOWN

    def _optional(self, owner: SdkObject, name: str, otherwise: object) -> Any:
        """Returns a property that a frame can do without, or `otherwise` if the SDK fails to give it."""
        with self._faults.surviving():
            return owner.get(name)
        return otherwise


def _image(frame: SdkObject, pixel: type[_Pixel]) -> NDArray[_Pixel]:
    """Returns a copy of the pixels of a depth, infrared or body-index frame."""
    image = np.empty(DEPTH_SHAPE, pixel)
    frame.call("CopyFrameDataToArray", image.size, image.ctypes.data)
    return image


def _as_bgra(frame: SdkObject) -> U8Array:
    """Returns a color frame's pixels as the SDK itself converts them to BGRA."""
    bgra = np.empty((V2_COLOR.height, 4 * V2_COLOR.width), np.uint8)
    frame.call("CopyConvertedFrameDataToArray", bgra.size, bgra.ctypes.data, declarations().ColorImageFormat_Bgra)
    return bgra
