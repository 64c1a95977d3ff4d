from pathlib import Path

import pytest

from kinectviz import KinectVizError
from kinectviz.util.output_paths import check_target, replacing
from kinectviz.util.scratch import partial_folder


def test_a_locked_target_does_not_cost_the_finished_file(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    (tmp_path / "show.mp4").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(KinectVizError, match=r"is .*show-2\.mp4"), replacing(tmp_path / "show.mp4") as partial:
        partial.write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"show.mp4": "old", "show-2.mp4": "new"}


def test_a_scratch_folder_has_ordinary_permissions_and_goes_away(tmp_path):
    (tmp_path / "plain").mkdir()
    with partial_folder(tmp_path) as folder:
        (folder / "file").touch()
        assert folder.stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert not folder.exists()


def test_what_a_killed_run_left_does_not_block_the_next(tmp_path):
    (tmp_path / ".partial-1234").mkdir()
    check_target(tmp_path, None, force=False)
    (tmp_path / "notes.txt").touch()
    with pytest.raises(KinectVizError, match="already exists"):
        check_target(tmp_path, None, force=False)
