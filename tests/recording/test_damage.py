import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

import kinectviz
from kinectviz import KinectVizError
from kinectviz.formats.calibration_json import calibration_to_json
from kinectviz.formats.mcap.messages import encode_json
from kinectviz.model.frames import SENSOR_STREAMS
from tests.recording.takes import contents, make_set, raw_frames, read_all, take_of, write_take

SETS = 40
SETS_IN_A_CHUNK = 9


class Original:
    def __init__(self, path):
        self.path = write_take(path, (make_set(number, size=(12, 16)) for number in range(SETS)))
        self.bytes = path.read_bytes()
        self.frames = {(frame.stream, frame.time_ns): contents(frame) for frame in raw_frames(path)}
        self.calibration = calibration_to_json(read_all(path)[0].calibration)
        with path.open("rb") as file:
            summary = make_reader(file).get_summary()
        self.chunks = summary.chunk_indexes

    def frames_in(self, data):
        """How many frames these bytes give. Each must be right."""
        path = self.path.with_name("changed.mcap")
        path.write_bytes(data)
        with kinectviz.open(path) as source:
            frames = list(source._pipeline.stored().raw_frames(range(len(source))))
            assert calibration_to_json(take_of(source).calibration) == self.calibration
        for frame, _ in frames:
            assert contents(frame) == self.frames[frame.stream, frame.time_ns]
        return len(frames)

    def frames_before(self, offset):
        messages = (chunk for chunk in self.chunks if chunk.chunk_start_offset + chunk.chunk_length <= offset)
        return sum(
            (chunk.message_index_length - 15) // 16 for chunk in messages if min(chunk.message_index_offsets) > 2
        )


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return Original(tmp_path_factory.mktemp("damage") / "original.mcap")


def flipped(data, offsets, random):
    changed = bytearray(data)
    for offset in offsets:
        changed[offset] ^= int(random.integers(1, 256))
    return changed


@pytest.mark.parametrize("share", [1.0, 0.5])
def test_losing_the_first_sector_loses_neither_manifest_nor_calibration(original, share):
    length = round(len(original.bytes) * share)
    assert original.frames_in(bytes(4096) + original.bytes[4096:length]) >= original.frames_before(length) - 18


def test_a_damaged_set_is_an_error_by_number_and_skipped_in_a_loop(original, tmp_path, caplog):
    depth_chunk = next(chunk for chunk in original.chunks if 3 in chunk.message_index_offsets)
    path = tmp_path / "a.mcap"
    path.write_bytes(flipped(original.bytes, [depth_chunk.chunk_start_offset + 99], np.random.default_rng(0)))
    with kinectviz.open(path) as source:
        with pytest.raises(KinectVizError, match=r"depth frame 0\.000 s into .* checksum"):
            source[0]
        numbers = [frames.index for frames in source]
    assert numbers == list(range(numbers[0], SETS))
    assert 0 < numbers[0] <= SETS_IN_A_CHUNK
    assert "Skipped a frame" in caplog.text


def rewrite(source, target, edit=lambda data: data, compression=CompressionType.ZSTD):
    """As MCAP's own tools do: mixed and compressed chunks, other channel ids, attachments carried over."""
    with source.open("rb") as old, target.open("wb") as new:
        reader, writer = make_reader(old), Writer(new, chunk_size=20_000, compression=compression)
        writer.start()
        writer.add_message(writer.register_channel("/other", "json", 0), 0, b"{}", 0)
        channels = sorted(reader.get_summary().channels.values(), key=lambda channel: channel.topic)
        ids = {each.id: writer.register_channel(each.topic, each.message_encoding, 0) for each in channels}
        for _, channel, message in reader.iter_messages():
            writer.add_message(ids[channel.id], message.log_time, edit(message.data), message.publish_time)
        for attachment in reader.iter_attachments():
            writer.add_attachment(0, 0, attachment.name, attachment.media_type, attachment.data)
        writer.finish()
    return target


def test_a_take_that_another_tool_rewrote_still_opens(original, tmp_path):
    assert original.frames_in(rewrite(original.path, tmp_path / "a.mcap").read_bytes()) == len(original.frames)


def test_a_compression_that_we_cannot_read_is_named(original, tmp_path):
    with pytest.raises(KinectVizError, match="lz4"):
        kinectviz.open(rewrite(original.path, tmp_path / "a.mcap", compression=CompressionType.LZ4))


def test_a_newer_version_is_refused_by_name(original, tmp_path):
    path = rewrite(
        original.path,
        tmp_path / "a.mcap",
        lambda data: encode_json({"format_version": 3}) if b"started_utc" in data else data,
    )
    with pytest.raises(KinectVizError, match=r"format version 3.*newer kinectviz"):
        kinectviz.open(path)


def test_messages_that_lie_under_a_good_checksum_are_refused(original, tmp_path):
    def lie(data):
        return data if data[8:10] == b'{"' else data[:4] + b"\xff" * 36

    with kinectviz.open(rewrite(original.path, tmp_path / "a.mcap", lie)) as source:
        for stream in SENSOR_STREAMS:
            with pytest.raises(KinectVizError, match=f"{stream} frame .* is damaged"):
                take_of(source).load(stream, 0)


def test_other_files_are_told_apart(original, tmp_path):
    with (tmp_path / "robot.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.add_message(writer.register_channel("/imu", "json", 0), 0, b"{}", 0)
        writer.finish()
    with pytest.raises(KinectVizError, match="another program's MCAP"):
        kinectviz.open(tmp_path / "robot.mcap")
    with pytest.raises(KinectVizError, match="not an MCAP file"):
        original.frames_in(b"some text")
