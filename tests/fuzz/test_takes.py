"""Takes of both formats, compact or not, closed or not, and as other tools rewrite them."""

import io
import json
import struct
from collections import Counter

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, IndexType, Writer

import kinectviz
from kinectviz.formats.calibration_json import calibration_to_json
from kinectviz.formats.mcap.messages import decode_json, encode_json
from kinectviz.model.frames import SENSOR_STREAMS, Stream
from kinectviz.model.provenance import Marker
from tests.fuzz.dice import assert_no_wrong_type_is_believed, attempt, fuzzed
from tests.recording.takes import contents, make_set, psnr, take_of

SETS = [make_set(number, time=number / 20, size=(16, 16)) for number in range(14)]
SETS_IN_A_CHUNK = 6
METADATA = {"trial": "é"}
VERSION_1 = {"format_version": 1, "started_utc": "2026-03-01T18:04:05.250Z", "simulated": False, "dropped": {}}
VERSION_2 = VERSION_1 | {
    "format_version": 2,
    "id": "5f",
    "simulated": True,
    "interrupted": True,
    "dropped": {"color": 3},
    "bodies_from": "model",
    "metadata": METADATA,
    "markers": [{"time": 0.25, "label": "go"}, {"time": 0.5, "label": "walk", "end": 0.75}],
    "sensors": [{"name": "front", "pose": [0, 0, 0, 0, 0, 0]}, {"name": "side", "pose": [2, 0, 2.5, -90, 0, 0]}],
    "others": [],
}


class Original:
    def __init__(self, path, kind):
        with kinectviz.Recorder(path, compact=kind == "compact", metadata=METADATA) as recorder:
            for frames in SETS:
                recorder.write(frames)
        self.path, self.bytes, self.kind = path, path.read_bytes(), kind
        stored = make_reader(io.BytesIO(self.bytes)).iter_messages(log_time_order=False)
        self.messages = [(channel.topic.rpartition("/")[2], message) for _, channel, message in stored]
        if kind == "format 1":
            self.bytes = self.rewritten(self.in_format_1, chunk_size=1, compression=CompressionType.NONE)
        summary = make_reader(io.BytesIO(self.bytes)).get_summary()
        self.chunks = summary.chunk_indexes
        self.unclosed = self.bytes[: self.chunks[-1].chunk_start_offset + self.chunks[-1].chunk_length]
        self.frames = self.frames_in(self.bytes)

    def frames_in(self, data):
        """By stream and stamp. Each set that it gives is made of these."""
        self.path.write_bytes(data)
        with kinectviz.open(self.path) as source:
            index = source._pipeline.stored()
            frames = {(frame.stream, frame.time_ns): frame for frame, _ in index.raw_frames(index.numbers)}
            assert calibration_to_json(take_of(source).calibration) == calibration_to_json(SETS[0].calibration)
            if table := take_of(source).body_table():
                assert set(table.stamps) >= {time_ns for stream, time_ns in frames if stream is Stream.BODIES}
        return frames

    def survivors(self, data):
        """Each must be right, bit for bit."""
        frames = attempt(lambda: self.frames_in(data), self.path.name) or {}
        assert all(contents(frame) == contents(self.frames[name]) for name, frame in frames.items())
        return frames.keys()

    def count_before(self, offset):
        whole = [each for each in self.chunks if each.chunk_start_offset + each.chunk_length <= offset]
        places = (at for each in whole for channel, at in each.message_index_offsets.items() if channel > 2)
        return sum(struct.unpack_from("<I", self.bytes, at + 11)[0] // 16 for at in places)

    def in_format_1(self, topic, message):
        bare = {"manifest": lambda: VERSION_1, "calibration": lambda: decode_json(message.data)}
        return json.dumps(bare[topic]()).encode() if topic in bare else message.data

    def rewritten(self, edit, dice=None, stamp=lambda message: message.log_time, **manner):
        writer = Writer(file := io.BytesIO(), **manner)
        writer.start()
        topics = ["manifest", "calibration", *SENSOR_STREAMS]
        ids = {
            topic: writer.register_channel(f"/kinectviz/{topic}", "cdr", 0)
            for topic in (dice.shuffled([*topics, "newer"]) if dice else topics)
        }
        for topic, message in self.messages:
            writer.add_message(ids[topic], stamp(message) % 2**64, edit(topic, message), 0, message.sequence)
        writer.finish()
        return file.getvalue()


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    return {kind: Original(folder / f"{kind}.mcap", kind) for kind in ("format 1", "format 2", "compact")}


@pytest.fixture(params=["format 1", "format 2", "compact"])
def original(originals, request):
    return originals[request.param]


@fuzzed(5)
def test_a_take_holds_what_was_recorded_however_it_is_rewritten(dice, original):
    data = original.rewritten(
        original.in_format_1 if original.kind == "format 1" else lambda _, message: message.data,
        dice,
        chunk_size=dice.one(1, 5000, 10**6),
        compression=dice.one(CompressionType.NONE, CompressionType.ZSTD),
        index_types=dice.one(IndexType.ALL, IndexType.NONE),
        enable_crcs=dice.maybe(),
        repeat_channels=dice.maybe(),
    )
    assert original.survivors(data) == original.survivors(original.unclosed) == original.frames.keys()
    assert len(original.frames) == len(SETS) * len(SENSOR_STREAMS)
    for frame in (frame for frames in SETS for frame in frames.parts.values()):
        stored = original.frames[frame.stream, frame.time_ns]
        if frame.stream is Stream.COLOR:
            assert psnr(stored.rgb(), frame.rgb()) > 28
        else:
            assert contents(stored) == contents(frame)


@fuzzed(15)
def test_a_take_cut_anywhere_gives_every_whole_chunk_before_the_cut(dice, original):
    size, chunk = len(original.bytes), dice.choice(original.chunks)
    edge = chunk.chunk_start_offset + chunk.chunk_length - dice.randrange(2)
    length = dice.one(
        dice.randrange(size), dice.randrange(size), edge, dice.randrange(70), size - dice.randint(1, 60)
    )
    assert len(original.survivors(original.bytes[:length])) == original.count_before(length)


@fuzzed(20)
def test_one_flipped_byte_costs_one_chunk_at_most_and_is_reported(dice, original, caplog):
    caplog.clear()
    data = dice.one(original.bytes, original.unclosed)
    in_header = dice.choice(original.chunks[:-2]).chunk_start_offset + dice.randrange(49)
    place = dice.one(in_header, len(data) - dice.randint(1, 4000), dice.randrange(len(data)))
    lost = Counter(stream for stream, _ in original.frames.keys() - original.survivors(dice.flipped(data, [place])))
    if original.kind == "compact":
        lost["color"] = min(lost["color"], SETS_IN_A_CHUNK)  # those that build on it go too
    assert max(lost.values(), default=0) <= SETS_IN_A_CHUNK
    assert sum(map(bool, lost.values())) <= 1
    assert not lost.total() or "damaged" in caplog.text


@fuzzed(12)
def test_heavy_damage_gives_right_frames_or_a_refusal(dice, original):
    data = dice.one(original.bytes, original.unclosed)
    for _ in range(dice.one(1, 1, 3)):
        data = dice.damaged(data or b"-")
    assert original.survivors(data) <= original.frames.keys()


@fuzzed(12)
def test_a_message_that_lies_under_a_good_checksum_costs_no_other_its_values(dice, original):
    topic, liar = dice.choice([each for each in original.messages if each[0] in list(SENSOR_STREAMS)])
    data = original.rewritten(lambda _, each: dice.damaged(each.data, 60) if each is liar else each.data)
    frames = attempt(lambda: original.frames_in(data))
    for (stream, time_ns), frame in original.frames.items():
        builds_on_it = (original.kind, topic) == ("compact", "color") and time_ns > liar.log_time
        if stream != topic or (time_ns != liar.log_time and not builds_on_it):
            assert contents(frames[stream, time_ns]) == contents(frame)


@fuzzed(25)
def test_any_stamps_give_sets_in_order_or_a_refusal(dice, originals):
    original, wild = originals["format 2"], [-(2**63), -(2**62), -1, 0, 2**62, 2**63 - 1]
    shift, moved = dice.one(0, 0, -(10**18), 2**63 - 10**9), dice.sample(original.messages, dice.one(0, 1, 5))
    stamps = {id(message): dice.choice(wild) for _, message in moved}
    data = original.rewritten(
        lambda _, each: each.data, stamp=lambda each: stamps.get(id(each), each.log_time + shift)
    )
    original.path.write_bytes(data)

    def read():
        with kinectviz.open(original.path) as source:
            return [(frames.time_ns, contents(frames.depth)) for frames in source]

    depths = [message for topic, message in original.messages if topic == "depth"]
    expected = [
        (stamps.get(id(message), message.log_time + shift), contents(frames.depth))
        for message, frames in zip(depths, SETS, strict=True)
    ]
    got = attempt(read, original.path.name)
    if got is None:
        assert shift > 0 or moved
    else:
        kept = [each for each in expected if abs(each[0]) < 2**62 or each in got]
        assert got == sorted(kept, key=lambda each: each[0])


@fuzzed(80)
def test_a_manifest_or_notes_are_read_exactly_or_refused(dice, originals, caplog):
    original = originals["format 2"]
    notes = original.path.with_name(f"{original.path.name}.notes")

    def read(manifest, beside=None):
        data = original.rewritten(lambda topic, each: encode_json(manifest) if topic == "manifest" else each.data)
        original.path.write_bytes(data)
        if beside is not None:
            notes.write_text(json.dumps(beside))
        try:
            with kinectviz.open(original.path) as source:
                json.dumps(take_of(source).details, allow_nan=False)
                own = take_of(source).provenance
                assert np.isfinite([marker.time for marker in source.markers]).all()
                return own.simulated, own.interrupted, own.started, own.shed, own.metadata, own.markers, own.sensors
        finally:
            notes.unlink(missing_ok=True)

    if dice.maybe(0.05):
        *facts, _, shed, metadata, markers, sensors = read(VERSION_2)
        assert (facts, shed, metadata, sensors["side"][3]) == ([True, True], {"color": 3}, METADATA, -90)
        assert markers == (Marker(0.25, "go"), Marker(0.5, "walk", 0.75))
    if dice.maybe(0.75):
        assert_no_wrong_type_is_believed(dice, VERSION_2, read, original.path.name)
    else:
        edited = {key: VERSION_2[key] for key in ("metadata", "markers")} | {"take": "5f"}
        assert_no_wrong_type_is_believed(dice, edited, lambda each: read(VERSION_2, each), "no refusal")
