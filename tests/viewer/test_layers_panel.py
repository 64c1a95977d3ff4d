"""The panel's Layers section, worked with the mouse."""

from PIL import Image


def layers(app):
    return [(layer.name, layer.is_muted) for layer in app.show.compositor.layers.chosen]


def test_a_logo_joins_a_look_and_layers_are_dragged_muted_soloed_and_removed(start_viewer, demo_take, tmp_path):
    Image.new("RGBA", (4, 4), (0, 255, 0, 200)).save(tmp_path / "logo.png")
    viewer = start_viewer(demo_take, "--size", "900x700", "--resolution", 0.25, "--look", "chorus")
    viewer.press("space")
    viewer.show_section("Layers")
    viewer.click("File\N{HORIZONTAL ELLIPSIS}")
    viewer.pick_file("logo.png")
    viewer.click("Text")
    viewer.drag(viewer.place_of("Layer text"), viewer.place_of("Layer echo"))
    viewer.until(lambda app: layers(app) == [("text", False), ("echo", False), ("logo", False)])
    viewer.click("echo/Mute", "logo/Solo")
    viewer.until(lambda app: layers(app) == [("text", True), ("echo", True), ("logo", False)])
    viewer.click("logo/Solo", "logo/Remove", "Undo")
    viewer.until(lambda app: layers(app) == [("text", False), ("echo", True), ("logo", False)])
    assert viewer.ask(lambda app: app.settings.look) == "chorus"


def test_a_drag_and_a_typed_word_are_each_one_step(start_viewer, demo_take):
    viewer = start_viewer(demo_take, "--size", "900x700", "--resolution", 0.25, "--effect", "text")
    viewer.press("space")
    viewer.show_section("Layers")
    x, y = viewer.place_of("X")
    viewer.drag((x - 30, y), (x + 30, y))
    viewer.click("Words")
    viewer.until(lambda app: app.overlay.is_typing)
    viewer.press("ctrl+a")
    viewer.settle(4)
    for typed, words in (("1,", "1,"), (" q", "1, q"), (";", "1, q;")):
        viewer.xdotool("type", typed)
        viewer.until(lambda app, words=words: app.settings.param.get("text.words") == words)
    steps = viewer.ask(lambda app: [step.name for step in app.show.history.done])
    assert steps == ["change text x", "change text words", "change text words"]
    viewer.click("Undo")
    assert viewer.ask(lambda app: app.settings.param["text.words"]) == "1,"
