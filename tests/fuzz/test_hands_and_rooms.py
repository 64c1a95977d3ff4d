"""A take's hands stream, and the file of an empty room."""

import io
import zipfile
from dataclasses import replace

import numpy as np

import kinectviz
from kinectviz import FrameSet, Hand
from kinectviz.formats.empty_room import read_empty_room, write_empty_room
from kinectviz.formats.mcap.messages import decode_frame, encode_frame
from kinectviz.model.frames import HandFrame, Stream
from kinectviz.model.hands import MAX_HANDS
from kinectviz.model.limits import MAX_JOINT_METERS
from kinectviz.sources.empty_room import EmptyRoomFile
from tests.fuzz.dice import attempt, fuzzed
from tests.recording.takes import make_set, write_take

ROOM = np.arange(1000, 1000 + 24 * 32, dtype=np.uint16).reshape(24, 32)
ODD_ARRAYS = [
    *(0, 2, 1.5, np.inf, np.nan, 1j, True, "", "x" * 5000, "\x1b[2J", b"1", [], [1], [[]], ["", ""], [["a"]]),
    *(ROOM.astype(">u2"), ROOM.astype(float), ROOM[:0], ROOM[None], np.zeros((), "U0"), np.array([None])),
]


def hands(dice, count):
    return tuple(
        Hand(
            dice.one(0, number, 2**64 - 1),
            dice.arrays().uniform(-3, 3, (21, 3)).astype(np.float32),
            dice.one("left", "right"),
            dice.one(0.0, 0.25, 1.0),
            dice.one(None, 0, -(2**63), 2**64 - 1),
            *(dice.maybe() for _ in range(3)),
        )
        for number in range(count)
    )


def plain(found):
    return [vars(hand) | {"points": hand.points.tobytes()} for hand in found]


@fuzzed(400)
def test_hands_come_back_and_damaged_ones_are_refused_or_possible(dice):
    given = hands(dice, dice.one(0, 1, 2, MAX_HANDS))
    message = encode_frame(HandFrame(0, 0, given), None)
    assert plain(decode_frame(Stream.HANDS, 0, 0, message).hands) == plain(given)
    damaged = dice.damaged(message, dice.one(None, 40))
    if frame := attempt(lambda: decode_frame(Stream.HANDS, 0, 0, damaged)):
        assert len(frame.hands) <= MAX_HANDS
        for hand in frame.hands:
            assert 0 <= hand.pinch <= 1
            assert (np.abs(hand.points) <= MAX_JOINT_METERS).all()
            assert hand.body is None or -(2**63) <= hand.body < 2**64


@fuzzed(15)
def test_a_take_with_hands_that_are_no_hands_plays(dice, tmp_path):
    def odd_set(number):
        scale, frames = dice.one(0, 1e-30, 1, 30), make_set(number)
        found = tuple(replace(hand, points=hand.points * scale) for hand in hands(dice, dice.one(0, 1, 3)))
        stored = HandFrame(frames.time_ns, frames.time_ns, found)
        return replace(frames, parts={**frames.parts, Stream.HANDS: stored}, found_hands=found)

    write_take(path := tmp_path / f"{dice.getrandbits(32)}.mcap", sets := [odd_set(number) for number in range(8)])
    with kinectviz.open(path, predict=dice.one(0, 0.1)) as take, np.errstate(all="raise", under="ignore"):
        for frames, written in zip(take, sets, strict=True):
            assert len(frames.hands) == len(written.found_hands)
            assert all(np.isfinite(hand.points).all() for hand in frames.hands)
            assert all(np.isfinite(event.position).all() for event in frames.events)


def used(path):
    room = EmptyRoomFile()
    room.load(str(path))
    room.depths(str(path), FrameSet.from_arrays(ROOM))
    return read_empty_room(path)


@fuzzed(400)
def test_a_damaged_empty_room_is_refused_or_whole(dice, tmp_path):
    write_empty_room(path := tmp_path / "room.npz", {"": ROOM})
    path.write_bytes(dice.damaged(path.read_bytes()))
    if (depths := attempt(lambda: used(path), str(path))) is not None:
        assert {name: depth.tolist() for name, depth in depths.items()} == {"": ROOM.tolist()}


@fuzzed(400)
def test_an_empty_room_with_an_odd_array_or_header(dice, tmp_path):
    arrays, path = {"version": 1, "sensors": [""], "depth_0": ROOM}, tmp_path / "room.npz"
    spoiled, is_header = dice.choice(list(arrays)), dice.maybe()
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            np.save(file := io.BytesIO(), dice.choice(ODD_ARRAYS) if name == spoiled and not is_header else array)
            data = file.getvalue()
            if name == spoiled and is_header:
                header = data[10:128].decode()
                shape = dice.one("(30000, 30000)", "(-1,)", f"({2**64},)", "(0, 9999999999)")
                resized = header[: header.index("(")] + shape + "}"
                header = dice.one(dice.reworded(header).encode(), resized.encode(), dice.damaged(header.encode()))
                data = data[:8] + len(header).to_bytes(2, "little") + header + data[128:]
            archive.writestr(f"{name}.npy", data)
    if (depths := attempt(lambda: used(path), str(path))) is not None:
        assert depths
        assert all(depth.ndim == 2 and depth.size and depth.dtype == np.uint16 for depth in depths.values())
