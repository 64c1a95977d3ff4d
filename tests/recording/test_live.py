import threading
from dataclasses import replace

import pytest

import kinectviz
from kinectviz.formats.mcap import writer as recording_module
from kinectviz.formats.mcap.writer import TakeWriter
from kinectviz.model.frames import SENSOR_STREAMS, Stream
from tests.recording.takes import cli, contents, count_sets, make_set, raw_frames, take_of, write_take
from tests.sources.fakes import eventually


def add(recording, frames):
    for frame in frames.parts.values():
        recording.add(frame, frames.calibration)


@pytest.fixture
def stall(monkeypatch):
    """Holds the encoders until it is set."""
    released, encode = threading.Event(), recording_module.encode_frame
    monkeypatch.setattr(recording_module, "encode_frame", lambda *given: released.wait(60) and encode(*given))
    yield released
    released.set()


def test_color_is_shed_first_and_every_drop_is_kept_in_the_file(tmp_path, stall):
    recording = TakeWriter(tmp_path / "a.mcap")
    for number in range(60):
        add(recording, make_set(number))
    assert list(recording.shed) == [Stream.COLOR]
    for number in range(60, 130):
        add(recording, make_set(number))
    assert set(recording.shed) == set(SENSOR_STREAMS) - {Stream.BODIES}
    stall.set()
    recording.close()
    with kinectviz.open(recording.path) as source:
        assert take_of(source).details["dropped"] == recording.shed
        for stream, stamps in take_of(source).stamps.items():
            assert len(stamps) + recording.shed.get(stream, 0) == 130
    assert recording.seconds == pytest.approx(129 / 30)
    assert recording.bytes_written == recording.path.stat().st_size


def test_frames_and_drops_reach_the_disk_with_no_close_and_no_further_frame(tmp_path, stall):
    recording = TakeWriter(tmp_path / "a.mcap")
    for number in range(20):
        add(recording, make_set(number))
    stall.set()
    try:
        eventually(lambda: count_sets(recording.path) == 20)
        eventually(lambda: recording.bytes_written == recording.path.stat().st_size)
        with kinectviz.open(recording.path) as source:
            assert take_of(source).details["dropped"] == {"color": recording.shed[Stream.COLOR]}
    finally:
        recording.close()


def test_gaps_late_frames_equal_stamps_and_arrival_times_are_kept(tmp_path):
    stamps = [0, 66, 33, 66, 9000]
    frames = [replace(make_set(n).depth, time_ns=ms * 10**6, arrival_ns=n + 7) for n, ms in enumerate(stamps)]
    recording = TakeWriter(tmp_path / "a.mcap")
    for frame in frames:
        recording.add(frame, make_set(0).calibration)
    recording.close()
    recording.add(frames[0], make_set(0).calibration)
    assert [(each.time_ns, each.arrival_ns, contents(each)) for each in raw_frames(recording.path)] == [
        (frames[n].time_ns, n + 7, contents(frames[n])) for n in (0, 2, 1, 3, 4)
    ]


@pytest.fixture
def small_disk():
    resource = pytest.importorskip("resource", reason="only POSIX limits a file's size")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def run(action):
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, limits[1]))
        try:
            action()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return run


def test_a_full_disk_ends_a_live_recording_without_raising(tmp_path, small_disk):
    recording = TakeWriter(tmp_path / "a.mcap")

    def record():
        for number in range(60):
            add(recording, make_set(number, size=(120, 160)))
        eventually(lambda: recording.failure)
        add(recording, make_set(60))
        recording.close()

    small_disk(record)
    assert "a.mcap stopped" in str(recording.failure)
    assert 5 < count_sets(recording.path) < 60


def test_a_full_disk_raises_from_a_recorder(tmp_path, small_disk):
    def record():
        with kinectviz.Recorder(tmp_path / "a.mcap") as recorder:
            for number in range(60):
                recorder.write(make_set(number, size=(120, 160)))

    with pytest.raises(kinectviz.KinectVizError, match="Free some space"):
        small_disk(record)
    assert 5 < count_sets(tmp_path / "a.mcap") < 60


def test_a_full_disk_does_not_cost_the_take_that_force_would_replace(tmp_path, small_disk, capsys):
    big = write_take(tmp_path / "big.mcap", (make_set(number, size=(120, 160)) for number in range(30)))
    old = write_take(tmp_path / "old.mcap", [make_set(0)])
    small_disk(lambda: cli("record", big, "-o", old, "--force"))
    assert f"Cannot write {old}" in capsys.readouterr().err
    assert count_sets(old) == 1
    assert sorted(tmp_path.iterdir()) == [big, old]
