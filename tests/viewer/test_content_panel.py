"""The panel's controls for content layers."""

from PIL import Image


def test_the_panel_types_words_and_adds_an_image(start_viewer, demo_take, tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    viewer = start_viewer(demo_take, "--size", "900x900", "--resolution", 0.25, "--effect", "text")
    viewer.press("space")
    viewer.click("Words")
    viewer.settle(2)
    viewer.until(lambda app: app.overlay.is_typing)
    viewer.press("ctrl+a")
    viewer.settle(4)
    viewer.xdotool("type", "1, q;")
    viewer.until(lambda app: app.settings.param == {"words": "1, q;"})
    viewer.click("Add a file")
    viewer.settle(2)
    viewer.until(lambda app: app.overlay.is_typing)
    viewer.xdotool("type", "a.png")
    viewer.press("Return")
    viewer.until(lambda app: app.settings.effect == ("text", "a.png"))
    viewer.click("Parameters of a")
    viewer.until(lambda app: app.settings.param == {"text.words": "1, q;"})
