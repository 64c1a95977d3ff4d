"""A whole piece, made with the mouse alone."""

import tomllib
import wave

import av
import numpy as np
import pytest
from PIL import Image

from tests.sources.fakes import eventually
from tests.viewer.conftest import RENDER_SECONDS

LOGO_COLOR = (0, 255, 0)


@pytest.mark.slow
def test_a_take_gets_a_look_a_logo_scenes_and_a_zone_and_is_reopened_and_rendered_to_music(start_viewer, tmp_path):
    Image.new("RGBA", (8, 8), (*LOGO_COLOR, 254)).save(tmp_path / "logo.png")
    with wave.open(str(tmp_path / "music.wav"), "wb") as music:
        music.setparams((1, 2, 8000, 0, "NONE", ""))
        music.writeframes((9000 * np.sin(np.arange(40_000) / 3)).astype("<i2").tobytes())
    viewer = start_viewer("--size", "900x600", "--resolution", 0.25, "--particles", 500, "--mute")
    viewer.click("Record")
    path = viewer.until(lambda app: (job := app.show.recording) and job.newest_ns and job.path)
    viewer.click("Record")
    viewer.until(lambda app: app.show.recording is None)
    viewer.click("Open")
    viewer.pick_file("recordings", path.name)
    viewer.until(lambda app: app.show.source.name.startswith(path.name) and app.frames is not None)
    viewer.click("Pause", "Chorus")
    viewer.show_section("Layers")
    viewer.click("File\N{HORIZONTAL ELLIPSIS}", "Up")
    viewer.pick_file("logo.png")
    viewer.show_section("Scenes")
    viewer.click("Save as scene", "Look tab", "Taffy", "Show tab", "Save as scene", "Add a zone")
    viewer.choose("Begins on", "Zone")
    viewer.click("Add sound")
    viewer.pick_file("music.wav")
    viewer.click("Save")
    made = viewer.ask(lambda app: list(app.show.mixer.scenes.table))
    viewer.ask(lambda app: app.viewer.window.on_close())
    viewer.finish()
    saved = tomllib.loads((tmp_path / "kinectviz.toml").read_text())
    assert (saved["source"], saved["audio"]) == (f"recordings/{path.name}", "music.wav")
    assert [saved["scenes"][name]["effect"] for name in made] == [["echo", "logo.png"], ["slitscan", "logo.png"]]
    assert saved["scenes"]["scene 2"]["on"] == "enter zone 1"

    viewer = start_viewer("--size", "900x600", "--resolution", 0.25)
    viewer.click("Open")
    viewer.pick_file("kinectviz.toml")
    viewer.until(lambda app: app.show.source.name.startswith(path.name) and app.frames is not None)
    viewer.run("loop", 0, 2)  # the slower the machine, the longer the take
    viewer.click("Pause", "Render")
    [video] = eventually(lambda: list(tmp_path.glob("recordings/*.mp4")), RENDER_SECONDS)
    with av.open(str(video)) as rendered:
        assert len(rendered.streams.audio) == 1
        picture = next(rendered.decode(video=0)).to_ndarray(format="rgb24")
    assert np.allclose(picture[300, 450], LOGO_COLOR, atol=12)
