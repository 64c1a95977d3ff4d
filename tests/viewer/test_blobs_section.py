from tests.tracking.blobs.rooms import person, take_of


def test_the_panel_captures_the_empty_room_and_forgets_it(start_viewer, tmp_path):
    take = take_of(tmp_path / "statue", [person(0, 0)] * 5)
    viewer = start_viewer(take, "--blobs", "--size", "800x900")
    viewer.until(lambda app: app.show.source.frames and app.show.source.frames.found_blobs)
    viewer.click("People tab", "Capture empty room")
    viewer.until(lambda app: app.show.tracking.empty_room and not app.show.source.frames.found_blobs)
    viewer.click("Forget it")
    viewer.until(lambda app: app.show.source.frames.found_blobs)
