"""The panel's controls for looks and effect layers."""


def test_the_panel_chooses_a_look_and_rearranges_its_layers(start_viewer, demo_take):
    viewer = start_viewer(demo_take, "--size", "900x900", "--resolution", 0.25, "--particles", 500)
    viewer.press("space")
    viewer.choose_first("Look")
    viewer.until(lambda app: [layer.name for layer in app.show.compositor.layers.chosen] == ["aura", "sparks"])
    viewer.click("Parameters of aura", "Reach")
    viewer.until(lambda app: list(app.settings.param) == ["aura.reach"])
    viewer.click("Forward")
    viewer.until(
        lambda app: app.settings.effect == ("sparks", "aura") and list(app.settings.param) == ["aura.reach"]
    )
    viewer.choose_first("Add a layer")
    viewer.until(
        lambda app: [layer.name for layer in app.show.compositor.layers.chosen] == ["sparks", "aura", "aura2"]
    )
