"""Reviewing and marking in the real window."""

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import Body, FrameSet, Joint, Motion, Tracking
from kinectviz.viewer.measuring import angle_labels
from tests.analysis.poses import curl, pose, save, sets_of
from tests.sources.fakes import eventually
from tests.support import require_module


def test_labels_have_clinical_angles_and_say_which_are_inferred():
    tracking = np.full(25, Tracking.TRACKED)
    tracking[Joint.WRIST_LEFT], tracking[Joint.ANKLE_LEFT] = Tracking.INFERRED, Tracking.NOT_TRACKED
    joints = pose(elbow_flexion_left=109, knee_flexion_right=60, shoulder_abduction_right=45)
    (player,) = FrameSet.from_arrays(bodies=[Body(1, joints, tracking=tracking)]).players
    labels = angle_labels(player, np.array([0.0, 1, 0]))
    wanted = {Joint.ELBOW_LEFT: "flex ~109°", Joint.KNEE_RIGHT: "flex 60°", Joint.SHOULDER_RIGHT: "flex 0° abd 45°"}
    assert {joint: labels[joint].text for joint in wanted} == wanted
    assert [labels[joint].is_inferred for joint in wanted] == [True, False, False]
    assert Joint.KNEE_LEFT not in labels


def test_the_plot_draws_nothing_across_a_seek():
    require_module("slimgui")
    from kinectviz.viewer.gui.plots import JointPlot

    plot = JointPlot()
    for frames in sets_of(curl, [0, 1, 2, 60, 61]):
        plot.add_frames(frames)
    times, places = plot.path()
    assert np.isnan(places[:, 0]).tolist() == [False] * 3 + [True] + [False] * 2
    assert times[[0, -1]] == pytest.approx([-61 / 30, 0])


def place_on(viewer, seconds, rows):
    """Returns the window position of this time, in the part of the timeline whose top and bottom `rows` gives."""
    viewer.settle(3)
    top, bottom = viewer.ask(rows)
    return viewer.ask(lambda app: app.overlay.timeline.curves.axis.x_of(seconds)), (top + bottom) / 2


def curves(app):
    return app.overlay.timeline.curves.rows


def marker_strip(app):
    return app.overlay.timeline.markers.rect[1::2]


def test_curves_markers_a_second_take_and_a_screenshot(start_viewer, tmp_path):
    take = save(tmp_path / "a.mcap", sets_of(curl, range(121), 100), markers=[("go", 100.5)])
    late = sets_of(lambda time: curl(time - 1) + np.array([0.7, 0, 0.4]), range(150), 7)
    other, untouched = save(tmp_path / "b.mcap", late, markers=[("go", 8.5)]), take.read_bytes()
    viewer = start_viewer(take, "--size", "900x700", "--compare", other)

    def saved(count):
        with kinectviz.open(take) as source:
            markers = [
                (round(each.time, 1), each.label, each.end and round(each.end, 1)) for each in source.markers
            ]
        return len(markers) == count and markers

    viewer.press("space", "h")
    viewer.until(lambda app: "right 10 to 110°, 2 reps" in app.said and "thin: b.mcap" in app.said)
    viewer.click_at(*place_on(viewer, 3, curves))
    viewer.until(lambda app: app.frames.index == 90)
    here = viewer.ask(lambda app: app.frames.bodies[0].positions)
    there, _ = viewer.ask(lambda app: app.state.review.other_person())
    assert there == pytest.approx(here, abs=1e-4)
    viewer.ask(lambda app: setattr(app.state.review, "is_side_by_side", True))
    assert np.linalg.norm(
        viewer.ask(lambda app: app.state.review.other_person()[0]) - here, axis=1
    ) == pytest.approx(1, abs=1e-4)

    viewer.press("Return")
    assert eventually(lambda: saved(2)) == [(100.5, "go", None), (103, "marker 2", None)]
    viewer.drag(*(place_on(viewer, seconds, marker_strip) for seconds in (3, 2)))
    viewer.until(lambda app: abs(app.overlay.timeline.markers.chosen.time - 102) < 0.02)
    viewer.settle(3)
    viewer.click("label")
    viewer.press("End", "x", "Return")
    viewer.until(lambda app: app.overlay.timeline.markers.chosen.label == "marker 2x")
    viewer.click_at(*place_on(viewer, 3.5, curves))
    viewer.click("End here")
    assert saved(2)[1] == (102, "marker 2x", 103.5)
    viewer.click("Delete")
    viewer.press("ctrl+Return", "Left", "Left", "Left", "ctrl+Return")
    eventually(lambda: (saved(2) or [()])[-1] == (103.4, "stretch 1", 103.5))
    viewer.click_at(*place_on(viewer, 3.45, marker_strip))
    viewer.click("Delete")
    assert saved(1) == [(100.5, "go", None)]
    viewer.press("h")
    viewer.click("Study tab")
    viewer.type_into("note name", "trial")
    viewer.type_into("note value", "3")
    viewer.click("value")
    viewer.press("End", "b", "Return")
    viewer.until(lambda app: app.show.pipeline.provenance.metadata == {"trial": "3b"})
    assert (Motion.read(take).metadata, len(saved(1)), take.read_bytes()) == ({"trial": "3b"}, 1, untouched)

    def screenshot():
        before = set(tmp_path.glob("recordings/2*.png"))
        viewer.settle(3)  # a text field lets go of the keys a picture after Return
        viewer.press("b")
        (path,) = eventually(lambda: set(tmp_path.glob("recordings/2*.png")) - before)
        return np.asarray(Image.open(path), int)

    plain = screenshot()
    assert (np.abs(plain - (255, 115, 230)).max(axis=-1) < 9).sum() > 300  # the second take
    viewer.press("k")
    with_angles = screenshot()
    assert (np.abs(with_angles - plain).max(axis=-1) > 60).sum() > 500
    viewer.ask(lambda app: app.state.measuring.ends.extend(app.frames.bodies[0].positions[[3, 15]]))
    assert (np.abs(screenshot() - with_angles).max(axis=-1) > 60).sum() > 300
