"""Color as H.264."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader

import kinectviz
from kinectviz import KinectVizError
from kinectviz.formats.mcap.h264 import KEY_INTERVAL, H264Decoder, H264Encoder, Packet
from kinectviz.formats.mcap.writer import TakeWriter
from kinectviz.model.frames import SENSOR_STREAMS, Stream
from kinectviz.model.pixel_formats import MATRICES, PIXEL_FORMATS, RANGES
from tests.recording.takes import (
    cli,
    contents,
    count_sets,
    make_set,
    picture,
    psnr,
    read_all,
    take_of,
    write_take,
)
from tests.recording.test_codecs import frame_in
from tests.sources.fakes import eventually

SETS = [make_set(number, color=picture(96, 128, number / 10)) for number in range(70)]


@pytest.fixture(scope="module")
def compact(tmp_path_factory):
    with kinectviz.Recorder(path := tmp_path_factory.mktemp("compact") / "a.mcap", compact=True) as recorder:
        for frames in SETS:
            recorder.write(frames)
    return path


def test_only_color_is_inexact(compact):
    for read, written in zip(read_all(compact), SETS, strict=True):
        assert psnr(read.color.rgb(), written.color.rgb()) >= 35
        for stream in set(SENSOR_STREAMS) - {Stream.COLOR}:
            assert contents(read.parts[stream]) == contents(written.parts[stream])


def test_a_seek_gives_the_very_frame_that_playing_does(compact):
    in_order = [contents(frames.color) for frames in read_all(compact)]
    with kinectviz.open(compact) as source:
        for number in [*range(69, 55, -1), 3, 5, 5, 31, *np.random.default_rng(0).integers(0, 70, 30)]:
            assert contents(take_of(source).load(Stream.COLOR, number)) == in_order[number]


@pytest.mark.parametrize("is_closed", [True, False])
def test_a_lost_chunk_gives_no_wrong_picture_and_heals_at_the_next_key(compact, tmp_path, is_closed):
    right = {frames.time_ns: contents(frames.color) for frames in read_all(compact)}
    with compact.open("rb") as file:
        chunk = [each for each in make_reader(file).get_summary().chunk_indexes if 5 in each.message_index_offsets][
            1
        ]
    data = bytearray(compact.read_bytes())
    data[chunk.chunk_start_offset + 90] ^= 1
    (tmp_path / "a.mcap").write_bytes(data if is_closed else data[:-100])
    read = {}
    with kinectviz.open(tmp_path / "a.mcap") as source:
        for position, time_ns in enumerate(take_of(source).stamps[Stream.COLOR].tolist()):
            try:
                read[time_ns] = contents(take_of(source).load(Stream.COLOR, position))
            except KinectVizError as error:
                assert "damaged" in str(error)  # noqa: PT017
    assert read.items() <= right.items()
    assert len(SETS) - KEY_INTERVAL < len(read) < len(SETS)


def test_no_frame_waits_in_the_encoder(tmp_path):
    """A copy of the open file is what `kill -9` would leave."""
    writer = TakeWriter(tmp_path / "a.mcap", compact=True)
    for frames in SETS[:7]:
        writer.add(frames.color, frames.calibration)
    eventually(lambda: count_sets(shutil.copyfile(writer.path, tmp_path / "cut.mcap")) == 7)
    writer.close()
    assert psnr(read_all(tmp_path / "cut.mcap")[6].color.rgb(), SETS[6].color.rgb()) >= 35


def test_frames_that_came_out_of_order_keep_their_stamps(tmp_path):
    writer = TakeWriter(tmp_path / "a.mcap", compact=True)
    for number in (0, 30, 10, 20):
        writer.add_waiting(SETS[number].color, SETS[0].calibration)
    writer.close()
    for read, written in zip(read_all(writer.path), SETS[:40:10], strict=True):
        assert psnr(read.color.rgb(), written.color.rgb()) >= 33


@pytest.mark.parametrize("layout", PIXEL_FORMATS.values(), ids=PIXEL_FORMATS)
def test_every_layout_matrix_range_and_size_keeps_its_colors(layout):
    encoder, decoder, packets = H264Encoder(), H264Decoder(), []
    for size in ((96, 128), (95, 127), (1, 1)):
        rgb = picture(*(-(-side // 4) for side in size)).repeat(4, axis=0).repeat(4, axis=1)[: size[0], : size[1]]
        for matrix, color_range in zip(MATRICES, RANGES, strict=True):
            frame = frame_in(layout, rgb, matrix, color_range)
            packets.append(Packet(len(packets) + 1, encoder.encode(frame)))
            read = decoder.frame(len(packets) - 1, packets.__getitem__, 0, 0).rgb()
            assert psnr(read, frame.rgb()) >= 30, (size, matrix, color_range)
            assert np.abs((read.astype(int) - frame.rgb()).mean(axis=(0, 1))).max() < 2.5


@pytest.mark.parametrize("data", [b"\0\0\0\1\x67" + bytes(range(200)), b"\0\0\0\1\x41\x9a", b"junk"])
def test_a_packet_that_is_no_picture_is_refused(data):
    with pytest.raises(ValueError, match=r"H\.264|missing"):
        H264Decoder().frame(0, lambda number: Packet(1, data), 0, 0)


def test_the_command_makes_a_take_smaller_and_a_trim_starts_anywhere(tmp_path):
    plain = write_take(tmp_path / "a.mcap", (replace(each, parts={Stream.COLOR: each.color}) for each in SETS))
    assert cli("record", plain, "-o", tmp_path / "b.mcap", "--compact") == 0
    assert (tmp_path / "b.mcap").stat().st_size < 0.7 * plain.stat().st_size
    assert cli("record", tmp_path / "b.mcap", "-o", tmp_path / "c.mcap", "--compact", "--start", 0.5) == 0
    assert psnr(read_all(tmp_path / "c.mcap")[0].color.rgb(), SETS[15].color.rgb()) >= 33
