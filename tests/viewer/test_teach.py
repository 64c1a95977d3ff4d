"""The panel's Teach section, worked with the mouse and the keyboard."""

import kinectviz
from kinectviz.tracking.gestures.gesture_file import read_gestures
from tests.tracking.performer import BOW_AND_ARROW, performed, write_take


def test_a_pose_is_taught_saved_and_at_once_in_use(start_viewer, tmp_path):
    take = write_take(tmp_path / "pose.mcap", performed([(0, BOW_AND_ARROW), (120, BOW_AND_ARROW)], rate=10))
    viewer = start_viewer(take, "--size", "900x1000", "--resolution", 0.25)
    viewer.click("People tab", "Gesture name")
    viewer.xdotool("type", "archer")
    viewer.until(lambda app: app.state.drafts["Gesture name"] == "archer")
    viewer.run("pause")  # so that the first example cannot pass unseen
    viewer.click("Teach")
    assert viewer.until(lambda app: app.state.teaching.taker and app.state.teaching.taker.prompt).startswith(
        "1 of 3"
    )
    viewer.ask(lambda app: setattr(app.show.pipeline.transport, "speed", 4))
    viewer.run("pause")
    path = tmp_path / viewer.until(lambda app: app.show.pipeline.tracking.gestures)
    assert len(read_gestures(path)["archer"]) == 3
    with kinectviz.open(take, gestures=path) as source:
        assert [event.name for frames in source[:30] for event in frames.events if event.name] == ["archer"]
