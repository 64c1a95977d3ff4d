"""Content layers in a running show: scenes, `follow` rules, OSC and trust."""

import numpy as np
import pytest
from PIL import Image

from kinectviz import KinectVizError, Renderer
from tests.render.content.test_images import EMPTY, bounds
from tests.render.content.test_video import counting
from tests.render.scenes import SIZE, lone_hand, room


def test_a_message_sets_words_but_names_no_file(start_stage, tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "logo.png")
    stage = start_stage('effect = ["logo.png", "text"]')
    handled = stage.say("param/text/x", 0.25)
    for values, words in ((["logo.png"], "logo.png"), (["Room", 12, "a;b"], "Room 12 a;b"), ([7], "7")):
        assert stage.say("param/text/words", *values) == handled
        assert stage.show.compositor.layers.chosen[1].values["words"] == words
    before = dict(stage.settings.param)
    for path, value in (("param/font", "a.ttf"), ("param/logo/image", "logo.png"), ("effect", "other.png")):
        assert stage.say(path, value) != handled
    assert stage.settings.param == before
    assert stage.say("param/clip", "people") == handled


def test_a_live_show_plays_a_video(start_stage, tmp_path):
    counting(tmp_path / "clip.mp4")
    stage, seen = start_stage('effect = "clip.mp4"'), set()
    assert stage.until(lambda: seen.add(stage.corner()) or len(seen) > 3)


def test_scenes_fade_a_place_and_follow_drives_a_size(tmp_path):
    Image.new("RGB", (4, 3), "white").save(tmp_path / "logo.png")
    (tmp_path / "a.toml").write_text("""
        effect = "logo.png"
        fade = 2
        follow."param.logo.size" = { from = "people", range = [0, 1], to = [0.1, 0.5] }
        scenes.left.param.logo.x = 0.25
        scenes.right.param.logo.x = 0.75
    """)
    frames = room(bodies=[lone_hand((0, 0, 2))])
    with Renderer(config=tmp_path / "a.toml", size=SIZE, **EMPTY) as renderer:
        renderer.draw(frames, time=0)
        renderer.scene = "right"
        found = [renderer.draw(frames, time=seconds) or bounds(renderer.read()) for seconds in (0, 1, 2)]
    assert np.array_equal(found, [(left, 60, left + 160, 180) for left in (0, 80, 160)])


@pytest.mark.parametrize(
    "line", ['effect = "//far.invalid/a/b.mp4"', 'effect = "text"\nparam.font = "//far.invalid/a/b.ttf"']
)
def test_a_file_on_another_machine_needs_trust(tmp_path, line):
    (tmp_path / "a.toml").write_text(line)
    with pytest.raises(KinectVizError, match="on another machine"):
        Renderer(config=tmp_path / "a.toml")
