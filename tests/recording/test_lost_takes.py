"""A take outlasts --force, a power cut, its own deletion and a full disk, or the message says that it did not."""

import os
import re
import subprocess
import sys
import tempfile
import threading
from dataclasses import replace

import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.formats.mcap.writer import TakeWriter
from kinectviz.model.frames import Stream
from kinectviz.recording.jobs import start_recording
from kinectviz.sources.opening import pipeline_of
from tests.recording.disks import fill, small_disk  # noqa: F401 - a fixture
from tests.recording.takes import count_sets, make_set, write_take
from tests.recording.test_record_command import Unplugged
from tests.sources.fakes import eventually

LARGE = make_set(0, size=(240, 320))
"""Its depth takes about 120 kB."""


def add_depth(writer, numbers):
    for number in numbers:
        writer.add_waiting(replace(LARGE.depth, time_ns=number * 33_333_333), LARGE.calibration)


@pytest.fixture
def old(tmp_path):
    return write_take(tmp_path / "a.mcap", map(make_set, range(3)))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot ask one process to stop")
@pytest.mark.parametrize("is_killed", [True, False])
def test_force_replaces_the_old_take_only_once_the_new_one_is_closed(old, is_killed):
    old.chmod(0o600)
    command = [sys.executable, "-m", "kinectviz", "record", "demo", "--streams", "bodies", "-o", old, "--force"]
    new = old.with_name("a-new.mcap")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: count_sets(new) > 5 or count_sets(old) != 3)
            assert (count_sets(old), new.stat().st_mode & 0o777) == (3, 0o600)
        finally:
            process.kill() if is_killed else process.terminate()
    assert (count_sets(old) == 3, count_sets(old) > 5, count_sets(new) > 5) == (is_killed, not is_killed, is_killed)


def test_a_sensor_that_fails_costs_no_old_take(old):
    class Failing(Unplugged):
        def poll(self):
            if not self._stamps_ms:
                raise KinectVizError("The driver broke.")
            return super().poll()

    pipeline = pipeline_of(Failing([0, 33]))
    assert start_recording(pipeline, old, overwrite=True).has_finished(30)
    with pytest.raises(KinectVizError, match=r"kept in .*a-new\.mcap\. .*a\.mcap is left as it was"):
        pipeline.close()
    assert (count_sets(old), count_sets(old.with_name("a-new.mcap"))) == (3, 2)


@pytest.mark.parametrize("count", [0, 2])
def test_a_script_that_fails_costs_no_old_take(old, count):
    def script():
        with kinectviz.Recorder(old, overwrite=True) as recorder:
            for number in range(count):
                recorder.write(make_set(number))
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError, match="is left as it was"):
        script()
    assert (count_sets(old), count_sets(old.with_name("a-new.mcap")), len(list(old.parent.iterdir()))) == (
        3,
        count,
        1 + bool(count),
    )


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS syncs by another call")
def test_a_take_is_synced_as_it_grows_and_no_frame_waits_for_that(tmp_path, monkeypatch):
    def slow_sync(descriptor):
        if os.path.samestat(os.fstat(descriptor), (tmp_path / "a.mcap").stat()):
            synced.append(os.fstat(descriptor).st_size)
            released.wait(60)

    synced, released = [], threading.Event()
    monkeypatch.setattr(os, "fsync", slow_sync)
    writer = TakeWriter(tmp_path / "a.mcap")
    try:
        add_depth(writer, range(3))
        eventually(lambda: synced, 10)
        add_depth(writer, range(3, 60))
        eventually(lambda: count_sets(writer.path) == 60)
        assert len(synced) == 1
        released.set()
        eventually(lambda: synced[-1] == writer.path.stat().st_size)
    finally:
        released.set()
        writer.close()


def test_a_take_deleted_on_a_disk_that_then_fills_is_rescued(small_disk):  # noqa: F811
    writer = TakeWriter(small_disk / "a.mcap")
    writer.path.unlink()
    with pytest.raises(KinectVizError, match=r"No space left.*The take is in .*a-rescued\.mcap\. Free"):
        add_depth(writer, range(200))
    assert count_sets(small_disk / "a-rescued.mcap") > 50


def test_a_rescue_that_loses_its_room_gives_up_the_end_and_says_so(small_disk, monkeypatch):  # noqa: F811
    from kinectviz.formats.mcap import rescue

    def with_a_rival(file, offset, data, write=rescue._write_at):
        if not offset:
            (small_disk / "rival").write_bytes(bytes(2**20))
        write(file, offset, data)

    monkeypatch.setattr(rescue, "_write_at", with_a_rival)
    writer = TakeWriter(small_disk / "a.mcap")
    writer.path.unlink()
    with pytest.raises(KinectVizError, match=r"but for its last 1\.\d+ MB"):
        add_depth(writer, range(200))
    assert count_sets(small_disk / "a-rescued.mcap") > 40


@pytest.mark.skipif(sys.platform == "win32", reason="Windows lets nobody delete an open file")
@pytest.mark.parametrize("has_temporary_folder", [True, False])
def test_a_take_whose_folder_is_gone_goes_elsewhere_or_is_called_lost(tmp_path, monkeypatch, has_temporary_folder):
    writer = TakeWriter(tmp_path / "takes/a.mcap")
    add_depth(writer, range(3))
    writer.path.unlink()
    writer.path.parent.rmdir()
    writer.path.parent.touch()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path if has_temporary_folder else writer.path.parent))
    writer.close()
    assert "is kept" not in str(writer.failure)
    assert ("is lost" in str(writer.failure)) != has_temporary_folder
    assert count_sets(tmp_path / "a-rescued.mcap") == 3 * has_temporary_folder


def test_a_disk_that_is_full_from_the_start_gets_no_empty_take(small_disk):  # noqa: F811
    ballast = fill(small_disk)
    with pytest.raises(KinectVizError, match="No frame was written"):
        add_depth(TakeWriter(small_disk / "a.mcap"), range(200))
    assert list(small_disk.iterdir()) == [ballast]


def test_a_disk_that_fills_costs_no_old_take(small_disk):  # noqa: F811
    old = write_take(small_disk / "a.mcap", [make_set(0)])
    with pytest.raises(KinectVizError, match="is left as it was") as caught:
        add_depth(TakeWriter(old, overwrite=True), range(200))
    assert count_sets(old) == 1
    with kinectviz.open(re.search(r"kept in (\S+)\.", str(caught.value))[1]) as new:
        assert (new.streams, len(new) > 50) == ({Stream.DEPTH}, True)
