"""A trigger's files stay within its limits, and no file but its own is ever deleted or overwritten."""

import os

import pytest

from kinectviz import KinectVizError
from kinectviz.settings.triggers import Saving
from kinectviz.show.triggers import album
from kinectviz.show.triggers.album import Album


def save(folder, content, trigger="photo", **limits):
    return Album(trigger, Saving(str(folder), **limits), ".png").add(lambda path: path.write_bytes(content))


def contents(folder):
    return sorted(path.read_bytes()[:8] for path in folder.iterdir())


@pytest.mark.parametrize("limit", [{"max_files": 2}, {"max_megabytes": 0.025}])
def test_by_default_a_full_folder_takes_no_more_and_loses_nothing(tmp_path, limit):
    for letter in (b"a", b"a"):  # the same content in the same second
        save(tmp_path, letter * 10_000, **limit)
    with pytest.raises(KinectVizError, match="has reached max-"):
        save(tmp_path, b"c" * 10_000, **limit)
    assert contents(tmp_path) == [b"a" * 8] * 2


def test_replacing_deletes_only_the_oldest_file_that_is_still_as_the_trigger_saved_it(tmp_path):
    limits = {"max_files": 4, "when_full": "replace"}
    (tmp_path / "holiday.png").write_bytes(b"holiday")
    lookalike = tmp_path / "photo_2001-01-01_00-00-00_01234567.png"
    lookalike.write_bytes(b"alike")
    paths = [lookalike, save(tmp_path, b"other", "photo-2")]
    paths += [save(tmp_path, content, **limits) for content in (b"first", b"second", b"third")]
    paths[2].write_bytes(b"edited")
    for age, path in enumerate(paths):
        os.utime(path, (1e9 + age, 1e9 + age))
    save(tmp_path, b"fourth", **limits)
    assert contents(tmp_path) == [b"alike", b"edited", b"fourth", b"holiday", b"other", b"third"]


def test_a_file_that_can_never_fit_costs_no_other(tmp_path):
    limits = {"max_megabytes": 0.01, "when_full": "replace"}
    save(tmp_path, b"small", **limits)
    with pytest.raises(KinectVizError, match="max-megabytes"):
        save(tmp_path, b"x" * 20_000, **limits)
    assert contents(tmp_path) == [b"small"]


def test_a_nearly_full_disk_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(album, "free_and_total_bytes", lambda path: (10**6, 10**12))
    with pytest.raises(KinectVizError, match="nearly full"):
        save(tmp_path, b"a")
    assert contents(tmp_path) == []
