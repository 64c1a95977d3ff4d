"""A trigger's key works in the real window, also in a kiosk, and takes the place of the viewer's own use of it."""

import pytest

import kinectviz
from tests.show.takes import write_take


@pytest.mark.parametrize("kiosk", [False, True])
def test_a_key_fires_its_trigger(start_viewer, tmp_path, kiosk):
    write_take(tmp_path / "a.mcap", numbers=range(5))
    (tmp_path / "a.toml").write_text('[triggers.t]\non = "key m"\ncount = "n"\nphoto = "photos"\ncountdown = 0')
    viewer = start_viewer(lambda: kinectviz.view("a.mcap", config="a.toml", kiosk=kiosk, fullscreen=False))
    viewer.press("m")
    viewer.until(lambda app: list(tmp_path.glob("photos/t_*.png")))
    assert viewer.ask(lambda app: (app.show.mixer.cue_sheet.board.counters, app.show.settings.mirror)) == (
        {"n": 1},
        False,
    )
