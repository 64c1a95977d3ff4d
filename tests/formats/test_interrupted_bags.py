"""Bags as a killed recorder, a power cut or a broken copy leaves them."""

import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import zstandard

from tests.formats.sample_files import assert_refused, read_all, warnings_in
from tests.formats.test_bags import raw, write_bag
from tests.support import ROOT, require_module

CASES = Path(__file__).parent / "cases"
COUNT = 12
NOISE = np.random.default_rng(1).integers(1000, 3000, (COUNT, 120, 160), np.uint16)


@pytest.fixture(autouse=True)
def _rosbags():
    require_module("rosbags")


def noisy_bag(path):
    """Its frames are stored in order, so that a cut leaves the first ones."""
    return write_bag(
        path, lambda number: {"/cam/depth/image": raw("16UC1", NOISE[number])}, False, lambda _: 0, COUNT
    )


def count_of_right_frames(path):
    sets = read_all(path)
    np.testing.assert_array_equal([frames.depth.millimeters for frames in sets], NOISE[: len(sets)])
    assert sets[0].calibration.depth.fx == 200
    return len(sets)


@pytest.mark.parametrize("name", ["no-metadata", "cut.mcap", "per-message", "per-message/per-message.db3"])
def test_a_box_before_a_wall(name):
    sets = read_all(CASES / "interrupted-ros2-bag" / name)
    assert [frames.depth.size for frames in sets] == [(40, 30)] * 3
    assert set(np.unique(sets[2].depth.millimeters)) - {0} == {1000, 2000}
    assert sets[0].calibration.depth.fx == 35


@pytest.mark.parametrize("name", ["a.bag", "mcap", "sqlite"])
def test_a_file_that_is_cut_keeps_its_whole_frames(tmp_path, caplog, name):
    bag = noisy_bag(tmp_path / name)
    file = bag if bag.is_file() else next(path for path in bag.iterdir() if path.suffix != ".yaml")
    data = file.read_bytes()
    file.write_bytes(cut := data[: len(data) - round(4.5 * NOISE[0].nbytes)])
    assert count_of_right_frames(bag) == count_of_right_frames(file) == COUNT - 5
    assert "whole messages are used" in warnings_in(caplog)
    assert file.read_bytes() == cut


@pytest.mark.parametrize("compression", ["ZSTD", "LZ4", "NONE", None])
def test_an_mcap_file_that_was_never_closed(tmp_path, compression):
    from mcap.reader import make_reader
    from mcap.writer import CompressionType, Writer

    with (
        next(noisy_bag(tmp_path / "mcap").glob("*.mcap")).open("rb") as old,
        (tmp_path / "a.mcap").open("wb") as new,
    ):
        writer = Writer(new, 1000, CompressionType[compression or "NONE"], use_chunking=bool(compression))
        writer.start("ros2", "libmcap")
        for schema, channel, message in make_reader(old).iter_messages():
            number = writer.register_channel(
                channel.topic, "cdr", writer.register_schema(schema.name, schema.encoding, schema.data)
            )
            writer.add_message(number, message.log_time, message.data, message.log_time)
        new.write(bytes(5000))  # as a power cut leaves the end of a file
    assert count_of_right_frames(tmp_path / "a.mcap") == COUNT


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_what_a_killed_ros1_recorder_leaves(tmp_path, compression):
    """The header points to no index, and the last chunk's length is not yet filled in."""
    from rosbags.rosbag1 import Reader, Writer

    writer = Writer(tmp_path / "b.bag")
    writer.chunk_threshold = 150_000
    if compression:
        writer.set_compression(Writer.CompressionFormat[compression])
    with Reader(noisy_bag(tmp_path / "a.bag")) as reader, writer:
        own = {
            each.id: writer.add_connection(each.topic, each.msgtype, msgdef=each.msgdef.data, md5sum=each.digest)
            for each in reader.connections
        }
        for place, (connection, time_ns, data) in enumerate(sorted(reader.messages(), key=lambda each: each[0].id)):
            writer.write(own[connection.id], time_ns + place, data)
    with Reader(tmp_path / "b.bag") as reader:
        last = reader.chunks[max(reader.chunks)]
    data = bytearray((tmp_path / "b.bag").read_bytes()[: last.datapos + last.datasize])
    struct.pack_into("<I", data, last.datapos - 4, 0)
    struct.pack_into("<Q", data, data.index(b"index_pos=") + 10, 0)
    (tmp_path / "b.bag.active").write_bytes(data)
    assert count_of_right_frames(tmp_path / "b.bag.active") == COUNT


def test_messages_that_are_still_in_the_write_ahead_log(tmp_path):
    file = next(noisy_bag(tmp_path / "whole").glob("*.db3"))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        late = database.execute("SELECT * FROM messages ORDER BY id").fetchall()[-5:]
        database.execute("DELETE FROM messages WHERE id >= ?", late[0][:1])
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        shutil.copytree(file.parent, tmp_path / "killed", ignore=shutil.ignore_patterns("*.yaml", "*-shm"))
    stored = (tmp_path / "killed" / file.name).read_bytes()
    assert count_of_right_frames(tmp_path / "killed") == COUNT
    assert (tmp_path / "killed" / file.name).read_bytes() == stored


@pytest.mark.parametrize("metadata", [None, ""])
def test_a_split_bag_whose_finished_parts_are_compressed(tmp_path, caplog, metadata):
    whole, folder = next(noisy_bag(tmp_path / "whole").glob("*.db3")), tmp_path / "run"
    folder.mkdir()
    for number, unwanted in ((9, "id > 8"), (10, "id <= 8")):
        with closing(sqlite3.connect(shutil.copy(whole, folder / f"run_{number}.db3"))) as database, database:
            database.execute(f"DELETE FROM messages WHERE {unwanted}")
    (folder / "run_9.db3.zstd").write_bytes(zstandard.compress((folder / "run_9.db3").read_bytes()))
    (folder / "run_9.db3").unlink()
    (folder / "run_11.db3").touch()
    if metadata is not None:
        (folder / "metadata.yaml").write_text(metadata)
    assert count_of_right_frames(folder) == COUNT
    assert "run_11.db3" in warnings_in(caplog)


def test_a_folder_of_takes_is_no_bag(tmp_path):
    for name in ("take_1.mcap", "take_2.mcap"):
        shutil.copy(ROOT / "recordings/demo.mcap", tmp_path / name)
    assert_refused(tmp_path, "name that file")


@pytest.mark.parametrize("name", ["ros1-spot-depth/raw.bag", "realsense-bag/single_depth_color_640x480.bag"])
def test_a_real_bag_without_its_index(data, tmp_path, name):
    stored = (data / name).read_bytes()
    (index_at,) = struct.unpack_from("<Q", stored, stored.index(b"index_pos=") + 10)
    (tmp_path / "cut.bag").write_bytes(stored[:index_at])
    for cut, whole in zip(read_all(tmp_path / "cut.bag"), read_all(data / name), strict=True):
        np.testing.assert_array_equal(cut.points(), whole.points())
        assert (cut.time_ns, cut.parts.keys()) == (whole.time_ns, whole.parts.keys())
