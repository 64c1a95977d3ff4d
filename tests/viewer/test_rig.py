"""The panel's Rig section."""

from kinectviz.model.poses import apart, matrix_of
from kinectviz.settings.files import read_config
from tests.sources.rigs.rigs import SIDE, write_rig


def side_pose(app):
    return app.show.pipeline.provenance.sensors["side"]


def test_the_panel_calibrates_a_rig_and_saves_a_nudge(start_viewer, tmp_path):
    side = {"source": "demo", "demo-pose": SIDE}
    path = write_rig(tmp_path / "rig.toml", 'streams = ["bodies"]', front="demo", side=side)
    viewer = start_viewer(path, "--size", "700x1400", "--no-grid")
    viewer.press("space")
    viewer.click("Source tab", "Calibrate")
    viewer.until(lambda app: side_pose(app)[0] > 2)
    assert apart(matrix_of(viewer.ask(side_pose)), matrix_of(SIDE))[0] < 0.01
    assert tuple(read_config(path)["sensors"]["side"].pose) == tuple(viewer.ask(side_pose))
    viewer.run("place-sensor", "side", (2.5, *viewer.ask(side_pose)[1:]))
    viewer.until(lambda app: app.show.shown.frames.views["side"].first_from_camera[0, 3].item() == 2.5)
    viewer.click("Save poses")
    assert read_config(path)["sensors"]["side"].pose[0] == 2.5
