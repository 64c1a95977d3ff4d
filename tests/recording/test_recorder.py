import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import kinectviz
from kinectviz import Body, FrameSet, KinectVizError
from kinectviz.formats.mcap import take_file as take_module
from kinectviz.model.frames import SENSOR_STREAMS, Stream
from tests.recording.takes import SIZE, contents, make_set, picture, psnr, raw_frames, read_all, take_of, write_take


def test_every_stream_comes_back(tmp_path):
    sets = [make_set(number) for number in range(20)]
    with kinectviz.open(write_take(tmp_path / "new folder" / "tåke.mcap", sets)) as source:
        assert len(source) == 20
        for written, read in zip(reversed(sets), (source[-1 - n] for n in range(20)), strict=True):
            assert read.time_ns == written.time_ns
            for stream in set(SENSOR_STREAMS) - {Stream.COLOR}:
                assert contents(read.parts[stream]) == contents(written.parts[stream])
            assert psnr(read.color.rgb(), written.color.rgb()) >= 35
            assert np.array_equal(read.points(), written.points(), equal_nan=True)
        details = take_of(source).details
    assert abs(datetime.now(UTC) - datetime.fromisoformat(details["started_utc"])) < timedelta(minutes=10)
    assert (details["format_version"], details["dropped"], source.simulated) == (2, {}, False)


def test_odd_bodies_and_times_come_back(tmp_path):
    partial = np.full((25, 3), np.nan)
    partial[3] = 1
    crowds = [[Body(-(2**63), partial), Body(2**64 - 1, partial, index=0)], [], [np.ones((25, 3))] * 64]
    times = [-8e9, -0.5, 8e9]
    sets = [FrameSet.from_arrays(bodies=crowd, time=time) for crowd, time in zip(crowds, times, strict=True)]
    for read, written in zip(raw_frames(write_take(tmp_path / "a.mcap", sets)), sets, strict=True):
        assert (read.time_ns, contents(read)) == (written.time_ns, contents(written.parts[Stream.BODIES]))


def test_color_alone_may_change_its_size(tmp_path):
    sizes = [(48, 64), (90, 120), (48, 64)]
    sets = [FrameSet.from_arrays(color=picture(*size), time=4e9 + n) for n, size in enumerate(sizes)]
    assert [frames.color.rgb().shape[:2] for frames in read_all(write_take(tmp_path / "a.mcap", sets))] == sizes


def test_each_set_keeps_its_calibration_and_tables(tmp_path):
    plain = make_set(0).calibration
    random = np.random.default_rng(0)
    tables = [random.normal(size=(*SIZE, channels)).astype(np.float32) for channels in (2, 4)]
    corrected = replace(plain, depth_correction=tables[0], color_correction=tables[1])
    sets = [make_set(0), make_set(1, calibration=corrected), make_set(2, size=(10, 12)), make_set(3)]
    for read, written in zip(read_all(write_take(tmp_path / "a.mcap", sets)), sets, strict=True):
        assert np.array_equal(read.points(), written.points(), equal_nan=True)
        assert np.array_equal(read.color_pixels(), written.color_pixels(), equal_nan=True)


def test_an_equal_calibration_is_not_stored_anew(tmp_path):
    sets = [make_set(number, calibration=replace(make_set(0).calibration)) for number in range(3)]
    first, *others = read_all(write_take(tmp_path / "a.mcap", sets))
    assert all(frames.calibration is first.calibration for frames in others)


def test_a_color_frame_that_two_sets_share_is_stored_once(tmp_path):
    first, second = make_set(0), make_set(1)
    second = replace(second, parts={**second.parts, Stream.COLOR: first.color})
    path = write_take(tmp_path / "a.mcap", [first, second])
    assert sum(frame.stream is Stream.COLOR for frame in raw_frames(path)) == 1
    assert [frames.color.time for frames in read_all(path)] == [0, 0]


@pytest.mark.parametrize(
    ("given", "expected"),
    [([0, 0, 0], [0, 1 / 30, 2 / 30]), ([5, 6, 1, 1.5], [5, 6, 6 + 1 / 30, 6.5 + 1 / 30])],
)
def test_sets_keep_their_order_when_their_times_do_not(tmp_path, caplog, given, expected):
    sets = [make_set(number, time) for number, time in enumerate(given)]
    read = read_all(write_take(tmp_path / "a.mcap", sets))
    assert [frames.time for frames in read] == pytest.approx(expected)
    for stream in (Stream.DEPTH, Stream.BODIES):
        assert [contents(each.parts[stream]) for each in read] == [contents(each.parts[stream]) for each in sets]
    assert caplog.text.count("not after the last one's") == 1


def test_one_set_written_again_is_kept_each_time(tmp_path):
    assert len(raw_frames(write_take(tmp_path / "a.mcap", [make_set(0)] * 3))) == 3 * len(SENSOR_STREAMS)


def test_an_existing_file_is_replaced_only_when_asked(tmp_path):
    path = write_take(tmp_path / "a.mcap", [make_set(0)])
    with pytest.raises(KinectVizError, match="overwrite=True"):
        kinectviz.Recorder(path)
    assert len(read_all(path)) == 1
    with kinectviz.Recorder(path, overwrite=True) as recorder:
        recorder.write(make_set(0))
        recorder.write(make_set(1))
    assert len(read_all(path)) == 2


def test_misuse_is_explained(tmp_path):
    with kinectviz.Recorder(tmp_path / "a.mcap") as recorder, pytest.raises(KinectVizError, match="from_arrays"):
        recorder.write(np.zeros((4, 4)))
    recorder.close()
    with pytest.raises(KinectVizError, match="is closed"):
        recorder.write(make_set(0))
    with pytest.raises(KinectVizError, match="holds no frames"):
        kinectviz.open(tmp_path / "a.mcap")
    with pytest.raises(KinectVizError, match=r"end in \.mcap"):
        kinectviz.Recorder(tmp_path / "a.take")
    with pytest.raises(KinectVizError, match="Cannot write"):
        kinectviz.Recorder(tmp_path / "a.mcap" / "b.mcap")


def test_a_recorder_that_nobody_closes_is_closed_at_exit(tmp_path, caplog):
    script = "import sys, kinectviz as k; k.Recorder(sys.argv[1]).write(k.FrameSet.from_arrays([[7]]))"
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.mcap"], check=True)
    assert read_all(tmp_path / "a.mcap")[0].depth.millimeters.tolist() == [[7]]
    assert "scanned" not in caplog.text


def test_intrinsics_override_a_takes_own(tmp_path):
    (frames,) = read_all(write_take(tmp_path / "a.mcap", [make_set(0)]), intrinsics=(50, 51, 10, 11))
    assert frames.calibration.project_to_depth([0, 1, 1]).tolist() == [10, -40]
    assert frames.calibration.project_to_color([0, 1, 1]).tolist() == [10, -40]


def test_opening_and_reading_bodies_leaves_the_images_unread(tmp_path, monkeypatch):
    path = write_take(tmp_path / "a.mcap", (make_set(number, size=(120, 160)) for number in range(60)))
    lengths = []
    read_chunk = take_module.read_chunk

    def counted(file, offset):
        chunk = read_chunk(file, offset)
        lengths.append(chunk.end - offset)
        return chunk

    monkeypatch.setattr(take_module, "read_chunk", counted)
    assert len(read_all(path, streams=["bodies"])) == 60
    assert 0 < sum(sorted(lengths)[:-1]) < path.stat().st_size / 50  # but for the first depth, which opening checks


def test_intrinsics_of_a_take_without_depth_count_in_its_colors_pixels(tmp_path):
    video = FrameSet.from_arrays(color=np.zeros((72, 128, 3), np.uint8), time=0)
    lens = video.calibration.color
    small = replace(video, calibration=replace(video.calibration, depth=lens.resized(64, 36)))
    (frames,) = read_all(write_take(tmp_path / "a.mcap", [small]), intrinsics=(100, 100, 64, 36), skeletons="none")
    assert (frames.calibration.color.fx, frames.calibration.depth.fx) == (100, 50)
