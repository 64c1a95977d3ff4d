"""Encodes frames and calibrations as ROS 2 messages in little-endian CDR, and decodes them again.

The schemas here let other tools read a take. The decoders trust nothing: whatever is wrong with a message raises
KinectVizError.
"""

import json
import struct
from collections.abc import Iterable
from typing import Any

import numpy as np

from kinectviz.formats.calibration_json import calibration_from_json, calibration_to_json
from kinectviz.formats.floors import unit_floors
from kinectviz.formats.jpeg import JpegEncoder, decode_jpeg
from kinectviz.formats.mcap.h264 import H264Encoder
from kinectviz.formats.mcap.image_codec import pack_bytes, pack_words, unpack_bytes, unpack_words
from kinectviz.model.arrays import F32Array
from kinectviz.model.bodies import JOINT_COUNT, Body, HandState, Tracking
from kinectviz.model.body_table import BodyTable
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import (
    BACKGROUND,
    BodyFrame,
    BodyIndexFrame,
    ColorFrame,
    DepthFrame,
    Frame,
    HandFrame,
    InfraredFrame,
    Stream,
)
from kinectviz.model.hands import HAND_POINT_COUNT, MAX_HANDS, Hand
from kinectviz.model.limits import MAX_BODIES_IN_FRAME, MAX_JOINT_METERS, check_image_size

_DIVIDER = "=" * 80
_COMPRESSED_IMAGE = f"""std_msgs/Header header
string format
uint8[] data
{_DIVIDER}
MSG: std_msgs/Header
builtin_interfaces/Time stamp
string frame_id
{_DIVIDER}
MSG: builtin_interfaces/Time
int32 sec
uint32 nanosec
"""
_PACKED_IMAGE = """uint32 width
uint32 height
uint8[] data
"""
_BODIES = f"""float32[4] floor
bool has_floor
kinectviz_msgs/Body[] bodies
{_DIVIDER}
MSG: kinectviz_msgs/Body
uint64 id
float32[75] positions
float32[100] orientations
uint8[25] tracking
uint8 left_hand
uint8 right_hand
bool left_hand_confident
bool right_hand_confident
uint8 index
bool id_is_negative
"""
_HANDS = f"""kinectviz_msgs/Hand[] hands
{_DIVIDER}
MSG: kinectviz_msgs/Hand
uint64 id
uint64 body
float32[63] points
float32 pinch
bool is_right
bool has_body
bool body_is_negative
bool is_pinching
bool is_pointing
bool is_distance_assumed
"""
JSON_SCHEMA = ("std_msgs/msg/String", "string data\n")
SCHEMAS: dict[str, tuple[str, str]] = {
    Stream.DEPTH: ("kinectviz_msgs/msg/PackedImage16", _PACKED_IMAGE),
    Stream.BODIES: ("kinectviz_msgs/msg/Bodies", _BODIES),
    Stream.COLOR: ("sensor_msgs/msg/CompressedImage", _COMPRESSED_IMAGE),
    Stream.INFRARED: ("kinectviz_msgs/msg/PackedImage16", _PACKED_IMAGE),
    Stream.BODY_INDEX: ("kinectviz_msgs/msg/PackedImage8", _PACKED_IMAGE),
    Stream.HANDS: ("kinectviz_msgs/msg/Hands", _HANDS),
}

_LITTLE_ENDIAN_CDR = b"\0\1\0\0"
_TEXT_START = len(_LITTLE_ENDIAN_CDR) + 4
_IMAGE_HEAD = struct.Struct("<3I")
_COLOR_HEAD = struct.Struct("<iI I8s I8s I")
_BODIES_HEAD = struct.Struct("<4f ?3x I")
_BODY = struct.Struct("<Q 300s 400s 25s 2B 2? B ?")
_BODY_PADDING = bytes(-_BODY.size % 8)
_HANDS_HEAD = struct.Struct("<I")
_HAND = struct.Struct("<2Q 252s f 6?")
_HAND_STRIDE = _HAND.size + -_HAND.size % 8
_FIRST_HAND = 8
"""The offset of the first hand, which CDR aligns to its 64-bit id."""
_H264 = b"h264"
_CUT_SHORT = "it is cut short"
_BODY_ROW = np.dtype(
    [
        ("id", "<u8"),
        ("positions", "<f4", (JOINT_COUNT, 3)),
        ("orientations", "<f4", (JOINT_COUNT, 4)),
        ("tracking", "u1", JOINT_COUNT),
        ("hands", "u1", 2),
        ("confident", "u1", 2),
        ("index", "u1"),
        ("id_is_negative", "?"),
    ],
    align=True,
)


def encode_frame(frame: Frame, color_encoder: JpegEncoder | H264Encoder) -> bytes:
    """Returns a frame as a CDR message. `color_encoder` is used only for a color frame."""
    match frame:
        case DepthFrame(millimeters=image) | InfraredFrame(intensity=image):
            data = pack_words(image)
            head = _IMAGE_HEAD.pack(*frame.size, len(data))
        case BodyIndexFrame():
            data = pack_bytes(frame.indices)
            head = _IMAGE_HEAD.pack(*frame.size, len(data))
        case ColorFrame():
            data = color_encoder.encode(frame)
            codec = _H264 if isinstance(color_encoder, H264Encoder) else b"jpeg"
            seconds, nanoseconds = divmod(frame.time_ns, SECOND)
            seconds = (seconds + 2**31) % 2**32 - 2**31
            head = _COLOR_HEAD.pack(seconds, nanoseconds, 6, b"color", 5, codec, len(data))
        case BodyFrame():
            data = _BODY_PADDING.join(map(_encode_body, frame.bodies))
            floor = (0, 0, 0, 0) if frame.floor is None else frame.floor
            head = _BODIES_HEAD.pack(*floor, frame.floor is not None, len(frame.bodies))
        case HandFrame():
            data = bytes(_HAND_STRIDE - _HAND.size).join(map(_encode_hand, frame.hands))
            head = _HANDS_HEAD.pack(len(frame.hands)).ljust(_FIRST_HAND if frame.hands else 0, b"\0")
    return b"".join((_LITTLE_ENDIAN_CDR, head, data))


def decode_frame(stream: Stream, time_ns: int, arrival_ns: int, message: bytes | memoryview) -> Frame:
    """Decodes a recorded message, and returns its frame.

    If the message is damaged, it raises KinectVizError with a short reason, for the caller to put inside a longer
    sentence.
    """
    if message[:2] != _LITTLE_ENDIAN_CDR[:2]:
        raise KinectVizError("it is not little-endian CDR")
    try:
        return _decode_frame(stream, time_ns, arrival_ns, memoryview(message)[len(_LITTLE_ENDIAN_CDR) :])
    except struct.error as error:
        raise KinectVizError(_CUT_SHORT) from error
    except ValueError as error:
        raise KinectVizError(str(error)) from error


def h264_in(message: memoryview) -> bytes:
    """Returns the H.264 packet in a color message, for an `H264Decoder`, or empty bytes if it holds none."""
    start = len(_LITTLE_ENDIAN_CDR) + _COLOR_HEAD.size
    if len(message) < start:
        return b""
    *_, codec, length = _COLOR_HEAD.unpack_from(message, len(_LITTLE_ENDIAN_CDR))
    is_whole = start + length <= len(message)
    return bytes(message[start:][:length]) if codec.startswith(_H264) and is_whole else b""


def decode_body_table(messages: Iterable[tuple[int, memoryview]]) -> BodyTable:
    """Decodes many (time, body message) pairs at once into a table, with the values that `decode_frame` would give.

    Messages that `decode_frame` would refuse are left out.
    """
    stamps: list[int] = []
    counts: list[int] = []
    heads, bodies = bytearray(), bytearray()
    start = len(_LITTLE_ENDIAN_CDR) + _BODIES_HEAD.size
    for time_ns, message in messages:
        count = int.from_bytes(message[start - 4 : start], "little")
        end = start + (count * _BODY_ROW.itemsize - len(_BODY_PADDING) if count else 0)
        if count <= MAX_BODIES_IN_FRAME and len(message) >= end and message[:2] == _LITTLE_ENDIAN_CDR[:2]:
            stamps.append(time_ns)
            counts.append(count)
            heads += message[len(_LITTLE_ENDIAN_CDR) : start]
            bodies += message[start:end]
            bodies += _BODY_PADDING if count else b""
    rows, frames = np.frombuffer(bodies, _BODY_ROW), np.repeat(np.arange(len(stamps)), counts)
    is_wrong = (rows["tracking"].max(axis=1) > Tracking.TRACKED) | (rows["hands"].max(axis=1) > HandState.LASSO)
    is_valid = np.ones(len(stamps), bool)
    is_valid[frames[is_wrong | rows["id_is_negative"] & (rows["id"] > 2**63)]] = False
    if not is_valid.all():
        rows, frames = rows[is_valid[frames]], (np.cumsum(is_valid) - 1)[frames[is_valid[frames]]]
    missing = ~np.isfinite(rows["positions"]).all(axis=2)
    rows["positions"][missing], rows["tracking"][missing] = np.nan, Tracking.NOT_TRACKED
    rows["confident"] = rows["confident"] != 0
    ids = rows["id"]
    if rows["id_is_negative"].any():
        ids = np.where(rows["id_is_negative"], -ids.astype(object), ids.astype(object))
    return BodyTable(np.array(stamps, np.int64)[is_valid], _floors_in(heads)[is_valid], rows, frames, ids)


def encode_calibration(calibration: Calibration) -> bytes:
    return encode_json(calibration_to_json(calibration))


def decode_calibration(message: bytes, name: str) -> Calibration:
    """Returns the calibration in a message. Errors name the file `name` as its origin."""
    try:
        value = decode_json(message)
    except (ValueError, RecursionError) as error:
        raise KinectVizError(f"The calibration in {name} is not valid JSON: {error}.") from error
    return calibration_from_json(value, name)


def encode_json(value: object) -> bytes:
    """Returns a value as JSON text inside a ROS String message."""
    text = json.dumps(value).encode("ascii") + b"\0"
    return _LITTLE_ENDIAN_CDR + len(text).to_bytes(4, "little") + text


def decode_json(message: bytes) -> Any:
    """Returns the JSON value in a ROS String message, or in bare text as version 1 of our recording format stores
    it.

    Invalid JSON raises the same errors as `json.loads`.
    """
    is_cdr = message.startswith(_LITTLE_ENDIAN_CDR)
    return json.loads(message[_TEXT_START:].rstrip(b"\0") if is_cdr else message)


def _decode_frame(stream: Stream, time_ns: int, arrival_ns: int, fields: memoryview) -> Frame:
    """Returns the frame in a message's fields. Raises struct.error or ValueError if they are damaged."""
    if stream is Stream.BODIES:
        return _decode_bodies(time_ns, arrival_ns, fields)
    if stream is Stream.HANDS:
        return _decode_hands(time_ns, arrival_ns, fields)
    if stream is Stream.COLOR:
        *_, length = _COLOR_HEAD.unpack_from(fields)
        return decode_jpeg(_data_in(fields, _COLOR_HEAD.size, length), time_ns, arrival_ns, "it")
    width, height, length = _IMAGE_HEAD.unpack_from(fields)
    check_image_size(width, height, "it")
    data = _data_in(fields, _IMAGE_HEAD.size, length)
    if stream is Stream.BODY_INDEX:
        return BodyIndexFrame(time_ns, arrival_ns, unpack_bytes(data, width, height))
    kind = DepthFrame if stream is Stream.DEPTH else InfraredFrame
    return kind(time_ns, arrival_ns, unpack_words(data, width, height))


def _data_in(fields: memoryview, start: int, length: int) -> bytes:
    """Returns a message's byte array, or raises ValueError if the message ends before it does."""
    if start + length > len(fields):
        raise ValueError(_CUT_SHORT)
    return bytes(fields[start : start + length])


def _floors_in(heads: bytearray) -> F32Array:
    """Returns the (N, 4) floor planes in the concatenated headers of N body messages, with NaN for a message that
    has no floor.
    """
    fields = np.frombuffer(heads, [("floor", "<f4", 4), ("has_floor", "?"), ("rest", "V7")])
    return unit_floors(np.where(fields["has_floor"][:, None], fields["floor"], np.float32("nan")))


def _encode_body(body: Body) -> bytes:
    return _BODY.pack(
        abs(body.id),
        body.positions.astype("<f4").tobytes(),
        body.orientations.astype("<f4").tobytes(),
        body.tracking.tobytes(),
        body.left_hand,
        body.right_hand,
        body.left_hand_confident,
        body.right_hand_confident,
        BACKGROUND if body.index is None else body.index,
        body.id < 0,
    )


def _decode_bodies(time_ns: int, arrival_ns: int, fields: memoryview) -> BodyFrame:
    *floor, has_floor, count = _BODIES_HEAD.unpack_from(fields)
    if count > MAX_BODIES_IN_FRAME:
        raise ValueError(f"it claims {count} bodies")
    stride = _BODY.size + len(_BODY_PADDING)
    bodies = tuple(_decode_body(fields[_BODIES_HEAD.size + number * stride :]) for number in range(count))
    return BodyFrame(time_ns, arrival_ns, bodies, np.array(floor, np.float32) if has_floor else None)


def _decode_body(fields: memoryview) -> Body:
    id, positions, orientations, tracking, left, right, left_sure, right_sure, index, negative = _BODY.unpack_from(
        fields
    )
    return Body(
        -id if negative else id,
        np.frombuffer(positions, "<f4").reshape(JOINT_COUNT, 3),
        tracking=np.frombuffer(tracking, np.uint8),
        orientations=np.frombuffer(orientations, "<f4").reshape(JOINT_COUNT, 4),
        left_hand=left,
        right_hand=right,
        left_hand_confident=left_sure,
        right_hand_confident=right_sure,
        index=None if index == BACKGROUND else index,
    )


def _encode_hand(hand: Hand) -> bytes:
    body = hand.body or 0
    return _HAND.pack(
        hand.id,
        abs(body),
        hand.points.astype("<f4").tobytes(),
        hand.pinch,
        hand.side == "right",
        hand.body is not None,
        body < 0,
        hand.is_pinching,
        hand.is_pointing,
        hand.is_distance_assumed,
    )


def _decode_hands(time_ns: int, arrival_ns: int, fields: memoryview) -> HandFrame:
    (count,) = _HANDS_HEAD.unpack_from(fields)
    if count > MAX_HANDS:
        raise ValueError(f"it claims {count} hands")
    hands = (_decode_hand(fields[_FIRST_HAND + number * _HAND_STRIDE :]) for number in range(count))
    return HandFrame(time_ns, arrival_ns, tuple(hands))


def _decode_hand(fields: memoryview) -> Hand:
    id, body, packed, pinch, is_right, has_body, is_negative, *states = _HAND.unpack_from(fields)
    points = np.frombuffer(packed, "<f4").reshape(HAND_POINT_COUNT, 3)
    owner = -body if is_negative else body
    if not ((np.abs(points) <= MAX_JOINT_METERS).all() and 0 <= pinch <= 1 and owner >= -(2**63)):
        raise ValueError("a hand has a value that cannot be")
    return Hand(id, points, "right" if is_right else "left", pinch, owner if has_body else None, *states)
