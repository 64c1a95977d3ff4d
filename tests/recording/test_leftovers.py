"""What a kill leaves at any moment is cleared, and clearing never harms a writer."""

import shutil
import stat
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from kinectviz.util import disks, scratch
from kinectviz.util.file_locks import locking
from kinectviz.util.output_paths import replacing


def save(path):
    with replacing(path) as partial:
        partial.write_text("whole")


@pytest.mark.parametrize("left", [(), ("lock",), ("lock", "live"), ("live",)])
def test_a_writer_killed_while_it_begins_or_tidies_up_leaves_nothing_for_long(tmp_path, left):
    (root := tmp_path / ".partial-0123abcd").mkdir()
    for name in left:
        (root / name).touch()
    save(tmp_path / "a.png")
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_a_writer_that_has_its_lock_but_no_files_yet_is_left_alone(tmp_path):
    (root := tmp_path / ".partial-0123abcd").mkdir()
    with locking(root / "lock", "xb"):
        save(tmp_path / "a.png")
        assert (root / "lock").exists()


def test_a_writer_whose_folder_is_cleared_as_it_begins_takes_another(tmp_path, monkeypatch):
    cleared = []

    @contextmanager
    def late(path, mode):
        if not cleared:
            cleared.append(path.parent)
            path.parent.rmdir()
        with locking(path, mode) as lock:
            yield lock

    monkeypatch.setattr(scratch, "locking", late)
    save(tmp_path / "a.png")
    assert cleared
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.png": "whole"}


@pytest.mark.skipif(sys.platform == "win32", reason="files have no modes there")
def test_on_macos_a_new_file_gets_the_mode_but_not_the_flags_that_lock_it(tmp_path, monkeypatch):
    monkeypatch.setattr(disks, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(shutil, "copystat", lambda *_: pytest.fail("that copies UF_IMMUTABLE"))
    (tmp_path / "take").touch(0o600)
    (tmp_path / "notes").touch(0o644)
    disks.copy_access(tmp_path / "take", tmp_path / "notes")
    assert stat.S_IMODE((tmp_path / "notes").stat().st_mode) == 0o600
