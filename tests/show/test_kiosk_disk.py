"""A kiosk goes on whatever becomes of its disk, and records whenever there is room."""

import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from kinectviz import KinectVizError
from kinectviz.settings.source import SourceOptions
from kinectviz.show import kiosk
from kinectviz.show.show import Show
from kinectviz.sources.opening import open_pipeline
from tests.recording.disks import fill, small_disk  # noqa: F401 - a fixture
from tests.recording.takes import count_sets
from tests.sources.fakes import eventually
from tests.support import run_cli

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it mounts a disk, and moves Linux's log folder")


@pytest.fixture
def disk(small_disk, monkeypatch):  # noqa: F811
    monkeypatch.chdir(small_disk)
    monkeypatch.setenv("XDG_STATE_HOME", str(small_disk.parent / "state"))
    return small_disk


def recording_kiosk(streams):
    return closing(Show(open_pipeline("demo", SourceOptions(streams=streams)), {"kiosk": True, "record": True}))


def until(show, condition):
    eventually(lambda: show.update(0.01) or condition(), 20)


def remount(disk, how):
    subprocess.run(["mount", "-o", f"remount,{how}", disk], check=True)


def test_it_leaves_a_reserve_deletes_nothing_and_records_again_when_there_is_room(disk, caplog):
    caplog.set_level("INFO")
    (disk / "ballast").write_bytes(bytes(5 * 2**20))
    with recording_kiosk("depth") as show:
        until(show, lambda: show.recording is None)
        (first,) = disk.glob("recordings/*")
        assert shutil.disk_usage(disk).free > 0.09 * 8 * 2**20
        (disk / "ballast").unlink()
        until(show, lambda: "Recording again" in caplog.text)
    assert [count_sets(path) > 5 for path in disk.glob("recordings/*")] == [True, True]
    assert first.exists()
    assert "scanned" not in caplog.text


def test_it_waits_out_a_read_only_folder_with_one_warning(disk, caplog, monkeypatch):
    monkeypatch.setattr("kinectviz.show.recorder.RETRY_SECONDS", 0.02)
    (disk / "recordings").mkdir()
    remount(disk, "ro")
    with recording_kiosk("bodies") as show:
        until(show, lambda: show.source.frames and show.source.frames.index > 15)
        remount(disk, "rw")
        until(show, lambda: any(map(count_sets, disk.glob("recordings/*"))))
    assert caplog.text.count("Read-only file system") == 1


@pytest.mark.parametrize("trouble", ["No space left", "Read-only"])
def test_the_show_runs_though_its_folder_takes_no_log(disk, trouble):
    fill(disk) if trouble == "No space left" else remount(disk, "ro")
    result = run_cli(
        "demo", "--kiosk", "--no-window", "--record", "--streams", "bodies", "--seconds", 0.5, cwd=disk
    )
    assert (result.returncode, "Traceback" in result.stderr) == (0, False), result.stderr
    assert result.stderr.count(f"Cannot write kinectviz-kiosk.log: {trouble}") == 1
    assert "The show goes on" in next(disk.parent.glob("state/**/*.log")).read_text()


def test_a_refusal_is_logged_but_never_through_a_link(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "precious"))
    Path("precious").write_text("mine")
    kiosk.LOG_FILE.symlink_to("precious")
    kiosk.log_refusal(KinectVizError("100% untrusted"))
    assert Path("precious").read_text() == "mine"
    kiosk.LOG_FILE.unlink()
    kiosk.log_refusal(KinectVizError("100% untrusted"))
    assert "ERROR 100% untrusted" in kiosk.LOG_FILE.read_text()
