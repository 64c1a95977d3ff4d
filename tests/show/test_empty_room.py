from pathlib import Path

import pytest

from kinectviz import KinectVizError
from kinectviz.settings.files import read_config
from tests.tracking.blobs.rooms import person, take_of


def test_the_captured_room_hides_a_statue_and_is_saved_with_the_settings(start_stage, tmp_path, caplog):
    stage = start_stage("blobs = true", source=take_of(tmp_path / "statue", [person(0, 0)] * 5))

    def count():
        return (frames := stage.show.source.frames) and len(frames.found_blobs)

    stage.until(lambda: count() == 1)
    stage.loop.commands.run("capture-empty-room")
    stage.until(lambda: count() == 0)
    stage.loop.commands.run("save-settings")
    assert 'empty-room = "show-empty-room.npz"' in Path("show.toml").read_text()
    assert Path(read_config(Path("show.toml"))["empty_room"]).is_file()

    stage.loop.commands.run("set", "empty_room", "mistyped.npz")
    stage.until(lambda: count() == 1)
    assert caplog.text.count("mistyped.npz does not exist") == 1


def test_a_source_without_depth_has_no_room_to_capture(start_stage):
    stage = start_stage(source="demo", streams="bodies")
    stage.until(lambda: stage.show.source.frames)
    with pytest.raises(KinectVizError, match="no depth"):
        stage.loop.commands.run("capture-empty-room")
