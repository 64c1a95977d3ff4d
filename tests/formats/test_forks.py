"""A source that is opened once and read from forked workers, as by multiprocessing.Pool or a DataLoader."""

import gc
import multiprocessing
import sys
import zlib

import av
import numpy as np
import pytest

import kinectviz
from tests.formats.sample_files import numbered_picture, write_video
from tests.formats.test_azure import azure_bytes
from tests.formats.test_bags import both, write_bag
from tests.formats.test_phone_video import HLG
from tests.recording.takes import make_set, write_take
from tests.support import require_module

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="Windows has no fork, and on macOS it is unsafe"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
COUNT = 40


def write_ten_bits(path, transfer=1):
    """Its pictures go through FFmpeg's converter, which has threads of its own."""
    with av.open(str(path), "w") as output:
        stream = output.add_stream("ffv1", 30, width=128, height=64, pix_fmt="yuv420p10le")
        stream.codec_context.color_trc = transfer
        for number in range(COUNT):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(numbered_picture(number), "rgb24")))
        output.mux(stream.encode())


WRITERS = {
    "raw_128x64.rgb24": lambda path: path.write_bytes(np.array([*map(numbered_picture, range(COUNT))]).tobytes()),
    "azure.mkv": lambda path: path.write_bytes(azure_bytes(COUNT)),
    "take.mcap": lambda path: write_take(path, map(make_set, range(COUNT))),
    "clip.mp4": lambda path: write_video(path, range(COUNT)),
    "deep.mkv": write_ten_bits,
    "hdr.mkv": lambda path: write_ten_bits(path, HLG),
    "ros.bag": lambda path: require_module("rosbags") or write_bag(path, both, count=COUNT),
}


def checksum(frames):
    return zlib.crc32(frames.color.rgb() if frames.depth is None else frames.depth.millimeters)


def read_at_random(source, expected, seed, start):
    start.wait(60)
    for number in np.random.default_rng(seed).integers(0, COUNT, 60).tolist():
        assert checksum(source[number]) == expected[number]
    assert [checksum(frames) for frames in source] == expected
    source.close()


@pytest.mark.parametrize("name", WRITERS)
def test_workers_and_their_parent_each_get_the_right_frames(tmp_path, name):
    WRITERS[name](tmp_path / name)
    forking = multiprocessing.get_context("fork")
    with kinectviz.open(tmp_path / name) as source:
        expected = [checksum(source[number]) for number in range(COUNT)]
        assert len(set(expected)) == COUNT
        source[3]  # leaves a decoder in the middle of its work
        start = forking.Barrier(4)
        workers = [
            forking.Process(target=read_at_random, args=(source, expected, seed, start), daemon=True)
            for seed in range(3)
        ]
        for worker in workers:
            worker.start()
        try:
            read_at_random(source, expected, 9, start)
            for worker in workers:
                worker.join(30)
            assert [worker.exitcode for worker in workers] == [0, 0, 0]
        finally:
            for worker in workers:
                worker.kill()


def test_reading_hdr_leaves_no_filter_graphs_for_the_garbage_collector(tmp_path, no_collection):
    def graphs():
        return sum(type(each) is av.filter.Graph for each in gc.get_objects())

    write_ten_bits(tmp_path / "hdr.mkv", HLG)
    before = graphs()
    with kinectviz.open(tmp_path / "hdr.mkv") as source:
        assert "HLG HDR" in " ".join(source.notes)
        assert len({checksum(frames) for frames in source}) == COUNT
    assert graphs() - before <= 2  # one for the pictures, and one that finds the table's channel order


def test_a_worker_does_not_wait_for_the_threads_of_its_parents_garbage(tmp_path, request, no_collection):
    with kinectviz.open(write_video(tmp_path / "clip.mp4", range(COUNT))):
        codec = av.CodecContext.create("h264", "r")
        codec.thread_type, codec.thread_count = "AUTO", 2
        codec.open()
        cycle = [codec]
        cycle.append(cycle)
        del codec, cycle
        worker = multiprocessing.get_context("fork").Process(target=gc.collect, daemon=True)
        worker.start()
        request.addfinalizer(worker.kill)
        worker.join(30)
    assert worker.exitcode == 0
