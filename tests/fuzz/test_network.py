"""What a server and its clients say to each other. The messages here are made and read by docs/format.md alone."""

import io
import json
import struct
from dataclasses import asdict

import numpy as np
import pytest
import zstandard
from PIL import Image

from kinectviz.formats.calibration_json import calibration_to_json
from kinectviz.formats.jpeg import JpegEncoder
from kinectviz.formats.mcap.messages import decode_body_table, encode_json
from kinectviz.model.body_table import BodyTable
from kinectviz.model.calibration import Calibration
from kinectviz.model.frames import SENSOR_STREAMS
from kinectviz.model.lens import Lens
from kinectviz.network import protocol
from tests.fuzz.dice import NAN, assert_no_wrong_type_is_believed, attempt, fuzzed
from tests.recording.takes import contents, picture, psnr

CDR, HEAD = b"\0\1\0\0", struct.Struct("<16sQqq")
IMAGES = {"depth": "millimeters", "infrared": "intensity", "body_index": "indices"}
WIDTH, HEIGHT = 13, 7
LENS = Lens(WIDTH, HEIGHT, 11, 12, 6, 3)


def frame_in(message):
    _, packet = protocol.Packet.from_bytes(message)
    return packet.frame(Calibration(LENS, LENS), packet.arrival_ns)


def headed(kind, data):
    return HEAD.pack(kind.encode(), 1, 2, 3) + data


def image_message(dice, kind):
    top = 256 if kind == "body_index" else dice.one(2, 4000, 65536)
    pixels = [dice.one(0, top - 1, dice.randrange(top)) for _ in range(WIDTH * HEIGHT)]
    pixels = dice.one(pixels, pixels, [0] * len(pixels), [top - 1] * len(pixels))
    if kind == "body_index":
        plain = bytes(pixels)
    else:
        read = [pixel for pixel in pixels if pixel]
        steps = [(pixel - before + 2**15) % 2**16 - 2**15 for before, pixel in zip([0, *read], read, strict=False)]
        codes = [2 * step if step >= 0 else -2 * step - 1 for step in steps]
        plain = bytes([*np.packbits(np.array(pixels) > 0), *(z % 256 for z in codes), *(z // 256 for z in codes)])
    packer = zstandard.ZstdCompressor(dice.one(1, 9), write_checksum=dice.maybe(), write_content_size=dice.maybe())
    data = packer.compress(plain)
    return CDR + struct.pack("<3I", WIDTH, HEIGHT, len(data)) + data + bytes(dice.one(0, -len(data) % 4)), pixels


def pixels_in(message, kind):
    """Nothing but TCP guards the bytes, so a changed message may be a sound one of other pixels."""
    width, height, length = struct.unpack_from("<3I", message, 4)
    assert (message[:2], width, height) == (CDR[:2], WIDTH, HEIGHT)
    assert 16 + length <= len(message)
    plain = zstandard.ZstdDecompressor().decompressobj().decompress(message[16 : 16 + length])
    if kind == "body_index":
        return list(plain)
    mask, rest = (
        [plain[at // 8] >> 7 - at % 8 & 1 for at in range(width * height)],
        plain[-(-width * height // 8) :],
    )
    codes = (low + 256 * high for low, high in zip(rest[: sum(mask)], rest[sum(mask) :], strict=True))
    values = iter(np.cumsum([-(z + 1) // 2 if z % 2 else z // 2 for z in codes]) % 2**16)
    return [next(values) if is_read else 0 for is_read in mask]


def bodies_message(dice):
    bodies = [
        (
            dice.one(0, 7, -7, 2**64 - 1, -(2**63), dice.getrandbits(57)),
            [dice.one([NAN] * 3, *[[dice.randint(-999, 999) / 256 for _ in "xyz"]] * 9) for _ in range(25)],
            [[dice.randint(-8, 8) / 8 for _ in "xyzw"] for _ in range(25)],
            [dice.randrange(3) for _ in range(25)],
            [dice.randrange(5), dice.randrange(5), dice.maybe(), dice.maybe(), dice.one(0, 5, 254, 255)],
        )
        for _ in range(dice.one(0, 1, 2, 3))
    ]
    floor = dice.one(None, [0, 1, 0, dice.randrange(300) / 128])
    data = struct.pack("<4f?3xI", *floor or [0] * 4, floor is not None, len(bodies))
    for id, positions, orientations, states, rest in bodies:
        states[:] = [state * (joint[0] is not NAN) for state, joint in zip(states, positions, strict=True)]
        data += bytes(-len(data) % 8)
        data += struct.pack(
            "<Q175f31B", abs(id), *np.ravel(positions), *np.ravel(orientations), *states, *rest, id < 0
        )
    return CDR + data, (bodies, floor)


def bodies_in(frame):
    bodies = []
    for body in frame.bodies:
        rest = [body.left_hand, body.right_hand, body.left_hand_confident, body.right_hand_confident]
        rest.append(255 if body.index is None else body.index)
        bodies.append((body.id, body.positions.tolist(), body.orientations.tolist(), body.tracking.tolist(), rest))
    return bodies, None if frame.floor is None else frame.floor.tolist()


def is_same(one, other):
    return np.array_equal(*(np.hstack(list(map(np.ravel, body)), dtype=float) for body in (one, other)), True)


def color_message(dice):
    rgb = picture(dice.randint(16, 40), dice.randint(16, 40), dice.random())
    manner = {"subsampling": dice.randrange(3), "progressive": dice.maybe(), "optimize": dice.maybe()}
    Image.fromarray(rgb).save(jpeg := io.BytesIO(), "JPEG", quality=95, comment=b"\xff\xc0" * 9, **manner)
    head = struct.pack("<iII8sI8sI", 0, 2, 6, b"color", 5, b"jpeg", jpeg.tell())
    return CDR + head + jpeg.getvalue(), rgb


def message_of(dice, kind):
    return {"bodies": bodies_message, "color": color_message}.get(kind, lambda dice: image_message(dice, kind))(
        dice
    )


@pytest.mark.parametrize("kind", list(SENSOR_STREAMS))
@fuzzed(30)
def test_a_frame_arrives_as_it_was_sent(dice, kind):
    data, sent = message_of(dice, kind)
    number, *times = (dice.randint(low, 2**62) for low in (0, -(2**62), -(2**62)))
    message = HEAD.pack(kind.encode(), number, *times) + data
    frame = frame_in(message)
    assert [protocol.Packet.from_bytes(message)[0], frame.time_ns, frame.arrival_ns] == [number, *times]
    if kind == "color":
        assert psnr(frame.rgb(), sent) > 28
    else:
        got = bodies_in(frame) if kind == "bodies" else getattr(frame, IMAGES[kind]).ravel().tolist()
        np.testing.assert_equal(got, sent)
    assert contents(frame_in(protocol.Packet.of_frame(frame, JpegEncoder()).to_bytes(1))) == contents(frame)


@pytest.mark.parametrize("kind", list(SENSOR_STREAMS))
@fuzzed(30)
def test_a_message_that_is_cut_short_is_refused(dice, kind):
    whole = headed(kind, message_of(dice, kind)[0])
    cut = whole[: dice.one(dice.randrange(len(whole)), len(whole) - dice.randint(1, 20))]
    if (frame := attempt(lambda: frame_in(cut))) is not None:  # only padding was lost
        assert contents(frame) == contents(frame_in(whole))


@pytest.mark.parametrize("kind", IMAGES)
@fuzzed(100)
def test_a_damaged_image_is_refused_or_is_what_the_format_says(dice, kind):
    data = dice.damaged(image_message(dice, kind)[0], dice.one(28, None))
    if (frame := attempt(lambda: frame_in(headed(kind, data)))) is not None:
        assert getattr(frame, IMAGES[kind]).ravel().tolist() == pixels_in(data, kind)


@fuzzed(60)
def test_a_damaged_picture_is_refused_or_has_the_size_that_it_states(dice):
    data = dice.damaged(color_message(dice)[0], dice.one(260, None))
    if (frame := attempt(lambda: frame_in(headed("color", data)))) is not None:
        assert struct.pack(">2H", frame.height, frame.width) in data
        assert frame.width * frame.height > 10**5 or frame.rgb().shape == (frame.height, frame.width, 3)


@fuzzed(200)
def test_a_wrong_byte_among_bodies_changes_one_of_them_at_most_and_both_decoders_agree(dice):
    whole, (bodies, floor) = bodies_message(dice)
    place = dice.one(dice.randrange(28), dice.randrange(len(whole)), len(whole) - dice.randint(1, 28))
    data = dice.flipped(whole, [place])
    if dice.maybe(0.2):  # a NaN of the kind that signals
        data = whole[: (place := place // 4 * 4)] + b"\1\0\x80\x7f" + whole[place + 4 :]
    frame = attempt(lambda: frame_in(headed("bodies", data)))
    table, expected = decode_body_table([(2, memoryview(data))]), BodyTable.of([frame] if frame else [])
    for name in ("stamps", "floors", "frames", "ids"):
        np.testing.assert_array_equal(getattr(table, name), getattr(expected, name), name)
    for name in expected.rows.dtype.names:
        np.testing.assert_array_equal(table.rows[name], expected.rows[name], name)
    if frame is not None:
        got, got_floor = bodies_in(frame)
        assert len(got) == int.from_bytes(data[24:28], "little")
        assert sum(not is_same(one, other) for one, other in zip(got, bodies, strict=False)) <= 1
        assert place < 28 or got_floor == floor


def any_calibration(dice):
    def lens():
        pinhole = [dice.uniform(5, 2000) for _ in range(4)]
        radial, tangential = (tuple(dice.uniform(-0.1, 0.1) for _ in range(count)) for count in (6, 2))
        return Lens(dice.randint(1, 9), dice.randint(1, 9), *pinhole, dice.maybe(), radial, tangential)

    depth, pose, arrays = lens(), np.eye(4), dice.arrays()
    pose[:3, 3] = arrays.normal(size=3) / 20
    tables = [dice.one(None, arrays.random((depth.height, depth.width, each), np.float32)) for each in (2, 4)]
    return Calibration(depth, lens(), pose, *tables)


def calibration_in(data):
    calibration = protocol.Packet.from_bytes(headed(protocol.CALIBRATION, data))[1].calibration()
    tables = calibration.color_from_depth, calibration.depth_correction, calibration.color_correction
    assert all(np.isfinite(table).all() for table in tables if table is not None)
    return calibration.depth, calibration.color, *(table is not None and table.tolist() for table in tables)


@fuzzed(150)
def test_a_calibration_arrives_exactly_or_is_refused(dice):
    sent = any_calibration(dice)
    whole = protocol.Packet.of_calibration(sent).data
    got = calibration_in(whole)
    assert got[:3] == (sent.depth, sent.color, sent.color_from_depth.tolist())
    assert got[3:] == tuple(t is not None and t.tolist() for t in (sent.depth_correction, sent.color_correction))
    assert attempt(lambda: calibration_in(whole[: dice.randrange(len(whole))]), "calibration") in (None, got)
    fields = json.loads(json.dumps(calibration_to_json(sent)))
    assert_no_wrong_type_is_believed(dice, fields, lambda each: calibration_in(encode_json(each)), "calibration")


@fuzzed(200)
def test_talk_arrives_exactly_or_is_refused(dice):
    def value(kind):
        text = "".join(dice.choices('az09 ,"\\é漢😀', k=dice.randrange(20)))
        return {str: text, int: dice.one(0, dice.randint(-(2**62), 2**62)), bool: dice.maybe()}[kind]

    kind = dice.one(protocol.Request, protocol.Answer)
    sent = kind(*map(value, kind.__annotations__.values()))
    fields = dict(dice.shuffled([*asdict(sent).items(), ("version", 1), ("newer", [1])]))
    whole = json.dumps(fields, indent=dice.one(None, 2), ensure_ascii=dice.maybe()).encode()
    assert kind.from_bytes(whole) == kind.from_bytes(sent.to_bytes()) == sent

    def read(data):
        got = kind.from_bytes(data)
        for name, own in asdict(got).items():
            assert (type(own), own) == (kind.__annotations__[name], json.loads(data)[name])
            assert own.isprintable() if isinstance(own, str) else abs(own) <= 2**62
        return got

    attempt(lambda: read(dice.one(dice.damaged(whole), b"[" * 60_000)), "the other end")
    assert_no_wrong_type_is_believed(dice, fields, lambda each: read(json.dumps(each).encode()), "the other end")
