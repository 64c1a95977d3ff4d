import pytest


def test_the_mouse_follows_a_turned_picture_and_a_key_returns_to_the_projector(start_viewer, demo_take):
    projector = "pose=0.3,0,0,0,0,0;size=1920x1080;focal=1300,1300;center=960,540"
    viewer = start_viewer(demo_take, "--size", "800x450", "--no-panel", "--turn", "right", "--projector", projector)
    viewer.until(lambda app: app.show.compositor.panes and app.show.compositor.panes[0].fixed is not None)
    assert viewer.ask(lambda app: app.show.compositor.panes[0].cell) == (0, 0, 450, 800)
    yaw, pitch = viewer.ask(lambda app: app.show.camera.pose[:2])
    viewer.drag((400, 150), (400, 250))  # down the screen is across the upright picture
    viewer.until(lambda app: app.show.compositor.panes[0].fixed is None)
    assert viewer.ask(lambda app: app.show.camera.pose[:2]) == pytest.approx((yaw + 20, pitch), abs=1)
    viewer.press("6")
    viewer.until(lambda app: app.show.compositor.panes[0].fixed is not None)
