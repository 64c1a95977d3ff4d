import contextlib

import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.settings.files import read_config
from tests.render.avatars.people import FLOOR, standing
from tests.render.scenes import room
from tests.show.conftest import start_show  # noqa: F401


@pytest.fixture
def running(start_show, tmp_path):  # noqa: F811
    with kinectviz.Recorder(tmp_path / "a.mcap") as recorder:
        for n in range(31):
            recorder.write(room(bodies=[standing()], floor=FLOOR, time=70 + n / 30))
    with kinectviz.open(tmp_path / "a.mcap") as source:
        running = start_show(source)
        running.show.source.transport.paused = True
        yield running
        running.show.close()


def go_to(running, number):
    running.show.source.transport.seek(number)
    running.until(lambda: running.frames.index == number)


def test_keyframes_set_in_a_show_are_saved_and_turn_the_short_way(running, tmp_path):
    camera = running.show.camera
    for number, yaw, fov in ((0, 170, 30), (30, -170, 60)):
        go_to(running, number)
        camera.yaw, running.settings.fov = yaw, fov
        running.draw()
        running.run("add-keyframe")
    go_to(running, 15)
    assert (camera.yaw, running.show.compositor.panes[0].fov) == pytest.approx((180, 45))
    with pytest.raises(KinectVizError, match="no keyframe"):
        running.run("remove-keyframe")
    running.run("save-settings", tmp_path / "a.toml")
    saved = read_config(tmp_path / "a.toml")["keyframes"]
    assert [(each["time"], each["camera"][0], each["fov"]) for each in saved] == [(0, 170, 30), (1, 190, 60)]
    running.run("next-keyframe")
    running.until(lambda: running.frames.index == 30)
    running.run("remove-keyframe")
    running.draw()
    camera.yaw = 5
    running.run("previous-keyframe")
    running.until(lambda: running.frames.index == 0)
    assert camera.yaw == 170
    assert running.settings.keyframes == saved[:1]


def test_a_dropped_character_is_worn_and_a_bad_one_leaves_the_last(running, saved):
    running.run("open", good := str(saved()))
    running.draw()
    with contextlib.suppress(KinectVizError):
        running.run("open", "absent.vrm")
    running.draw()
    assert (running.settings.character, running.settings.avatar) == (good, True)
