def test_the_panel_chooses_a_look_and_rearranges_its_layers(start_viewer, demo_take):
    viewer = start_viewer(demo_take, "--size", "900x900", "--resolution", 0.25, "--particles", 500)
    viewer.press("space")

    def pick_first(combo):
        x, y = viewer.place_of(combo)
        viewer.click_at(x, y)
        viewer.click_at(x, y + 26)

    pick_first("Look")
    viewer.until("[layer.name for layer in show.compositor.layers.chosen] == ['aura', 'sparks']")
    x, y = viewer.place_of("Layer 1")
    viewer.click_at(x - 100, y + 24)
    viewer.click("Reach")
    viewer.until("list(settings.param) == ['aura.reach']")
    viewer.click("Forward")
    viewer.until("settings.effect == ('sparks', 'aura') and list(settings.param) == ['aura.reach']")
    pick_first("Add a layer")
    viewer.until("[layer.name for layer in show.compositor.layers.chosen] == ['sparks', 'aura', 'aura2']")
