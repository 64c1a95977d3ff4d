"""The panel's Rig section."""

from kinectviz.model.poses import apart, matrix_of
from kinectviz.settings.files import read_config
from kinectviz.sources.opening import open_pipeline
from kinectviz.sources.rigs.stored import RigTake
from tests.show.takes import write_take
from tests.sources.fakes import eventually
from tests.sources.rigs.rigs import SIDE, write_rig


def side_pose(app):
    return app.show.pipeline.provenance.sensors["side"]


def test_the_ruler_finds_a_rigs_people_without_fusing_them(tmp_path, monkeypatch):
    empty, late = (
        write_take(tmp_path / "a.mcap", lambda _: False),
        write_take(tmp_path / "b.mcap", lambda n: n > 30),
    )
    with open_pipeline(write_rig(tmp_path / "rig.toml", front=str(empty), side=str(late))) as rig:
        monkeypatch.setattr(RigTake, "_fuse", None)
        assert [rig.stored().has_somebody(number) for number in (50, 10)] == [True, False]


def test_the_panel_calibrates_a_rig_and_saves_a_nudge(start_viewer, tmp_path):
    side = {"source": "demo", "demo-pose": SIDE}
    path = write_rig(tmp_path / "rig.toml", 'streams = ["bodies"]', front="demo", side=side)
    viewer = start_viewer(path, "--size", "700x1400", "--no-grid")
    viewer.press("space")
    viewer.click("Source tab", "Calibrate")
    eventually(lambda: viewer.ask(side_pose)[0] > 2, 300)  # a busy machine takes a minute
    assert apart(matrix_of(viewer.ask(side_pose)), matrix_of(SIDE))[0] < 0.01
    assert tuple(read_config(path)["sensors"]["side"].pose) == tuple(viewer.ask(side_pose))
    viewer.run("place-sensor", "side", (2.5, *viewer.ask(side_pose)[1:]))
    viewer.until(lambda app: app.show.shown.frames.views["side"].first_from_camera[0, 3].item() == 2.5)
    viewer.click("Save poses")
    assert read_config(path)["sensors"]["side"].pose[0] == 2.5
