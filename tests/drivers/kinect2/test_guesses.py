"""The runtime may differ from the stand-in wherever Microsoft's documents are silent. Something is still shown."""

import numpy as np

from kinectviz import HandState, Tracking


def test_odd_bodies_on_a_stuck_clock_from_a_sensor_that_opens_late(windows):
    scenario = "people=2,odd_bodies=1,stuck_clock=1,late_open=1,no_frame=1,fail=CopyRawFrameDataToArray"
    run, seen = windows.watch(scenario, 90)

    assert run.report["opens"] == 1
    assert len({each.time for each in seen.sets}) == len(seen.sets) > 1
    bodies = next(each.bodies.bodies for each in seen.sets if each.bodies)
    assert len({body.id for body in bodies}) == 2
    for body in bodies:
        assert body.left_hand is HandState.UNKNOWN
        assert body.tracking[:3].tolist() == [Tracking.INFERRED, Tracking.NOT_TRACKED, Tracking.TRACKED]
        assert np.isfinite(body.orientations).all()
    assert set().union(*(each.index_values for each in seen.sets)) == {0, 3, 255}
    assert {each.pixel_format for each in seen.sets} - {None} == {"bgra"}
    for told in ("joint states", "hand states", "no id of their own", "no usable times for depth", "CopyRaw"):
        assert run.stderr.count(told) == 1, run.stderr
    assert "AcquireLatestFrame" not in run.stderr


def test_calls_that_fail_cost_only_what_they_would_have_given(windows):
    failing = "get_BodyIndexFrameSource get_FloorClipPlane GetJointOrientations get_HandRightState"
    failing += " CopyConvertedFrameDataToArray GetDepthFrameToCameraSpaceTable"
    scenario = ",".join(["no_frame=2", *(f"fail={name}" for name in failing.split())])
    run, seen = windows.watch(scenario, 135, skeletons="sensor")  # or a floor would be found in the depth

    assert run.report["opens"] == 1
    assert set().union(*(each.streams for each in seen.sets)) == {"depth", "color", "bodies"}
    frame = next(each.bodies for each in seen.sets if each.bodies)
    (body,) = frame.bodies
    assert (frame.floor, body.left_hand, body.right_hand) == (None, HandState.LASSO, HandState.UNKNOWN)
    for told in (*(name.removeprefix("get_") for name in failing.split()), "gives no calibration"):
        assert run.stderr.count(told) == 1, run.stderr
