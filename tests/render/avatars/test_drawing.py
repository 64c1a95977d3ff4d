import io

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import KinectVizError, Renderer
from kinectviz.render.compositor import Compositor
from kinectviz.settings.drawing import RenderSettings
from tests.render.avatars.people import AVATARS, FLOOR, standing
from tests.render.conftest import gpu_path, has_compute  # noqa: F401
from tests.render.scenes import BARE, SIZE, center_of, difference, drawn, lit, pixel_of, played, room

ONLY_FIGURES = {**BARE, "dim": 1}
CHEST = tuple(pixel_of((0.13, 0.1, 2.4)).astype(int)[::-1])


def person(depth=0, **more):
    return room(depth, bodies=[standing()], floor=FLOOR, **more)


@pytest.mark.parametrize("name", AVATARS)
def test_the_same_hand_waves_as_in_the_depth_image(data, name):
    with kinectviz.open(data / "utd-wave") as source:
        resting, waving = source[0], source[30]
    with Renderer(size=SIZE, character=data / name, view="depth", **ONLY_FIGURES) as renderer:
        masks = [renderer.draw(frames) or lit(renderer.read()) for frames in (resting, waving)]
    seen = [frames.depth.millimeters > 0 for frames in (resting, waving)]
    left_behind, really_left = ((before & ~after)[105:135] for before, after in (masks, seen))
    assert center_of(left_behind) == pytest.approx(center_of(really_left), abs=12)
    assert seen[1][masks[1]].mean() > 0.75


@pytest.mark.parametrize("layers", [{}, {"mesh": True}, {"view": "depth"}])
def test_a_wall_hides_a_figure_but_what_is_behind_it_and_its_own_player_do_not(saved, gpu_path, layers):  # noqa: F811
    depth = np.full(SIZE[::-1], 4000)
    depth[85:130, 145:175] = 2340  # the player's chest
    depth[150:] = 1500
    with Renderer(size=SIZE, gpu_path=gpu_path, avatar=True, **ONLY_FIGURES, **layers) as renderer:
        for renderer.settings.character in (None, saved()):
            alone, among = (renderer.draw(frames) or lit(renderer.read()) for frames in (person(), person(depth)))
            assert alone[152:].sum() > 500
            assert not among[152:].any()
            assert (among[:148] == alone[:148]).all()


def test_the_body_index_tells_a_wide_coat_from_a_board_held_close(saved):
    for depth, index, is_seen in ((2100, 0, True), (2100, 1, False), (2270, 255, False)):
        frames = person(depth, body_index=np.full(SIZE[::-1], index, np.uint8))
        assert lit(drawn(frames, character=saved(), **ONLY_FIGURES))[CHEST] == is_seen


def test_a_figure_hides_the_particles_behind_it_and_not_those_in_front(saved):
    for z, shows in ((3.2, False), (1.8, True)):
        body = standing(HAND_RIGHT=(0, 0.1, z))
        sets = [room(0, bodies=[body], floor=FLOOR, time=n / 30, index=n) for n in range(4)]
        plain, sparks = (
            played(sets, character=saved(), effect=effect, particles=2000, param=param, **BARE)
            for effect, param in ((None, {}), ("sparks", {"glow": 0}))
        )
        assert (difference(plain, sparks)[102:116, 152:168].max() > 30) == shows


def test_a_window_on_software_gl_shows_the_same_figure_among_its_particles(saved):
    settings = {"character": saved(), "effect": "sparks", "particles": 500, **BARE}
    with Renderer() as renderer:
        compositor = Compositor(renderer._gpu, RenderSettings(**settings), is_interactive=True)
        compositor.draw(person(), 0, SIZE)
        shown = compositor.finishing.read()
        assert renderer.ctx.error == "GL_NO_ERROR"
    assert (difference(shown, drawn(person(), **settings)) > 8).sum() < lit(shown).sum() / 4


def sign(pixels, material):
    """Turns the astronaut into a square meter with this image, as texture 0, twice over from 2 to 4 across."""

    def change(document, builder):
        Image.fromarray(np.array(pixels, np.uint8)).save(png := io.BytesIO(), "PNG")
        document["images"], document["materials"] = [{"bufferView": builder.add_bytes(png.getvalue())}], [material]
        document["textures"], document["samplers"] = [{"source": 0, "sampler": 0}], [{"magFilter": 9728}]
        attributes = {
            "POSITION": builder.add([(-0.5, 1.4, 0), (-0.5, 0.4, 0), (0.5, 1.4, 0), (0.5, 0.4, 0)]),
            "TEXCOORD_0": builder.add([(2, 0), (2, 2), (4, 0), (4, 2)]),
            "JOINTS_0": builder.add(np.zeros((4, 4)), "<u2"),
            "WEIGHTS_0": builder.add([(1, 0, 0, 0)] * 4),
        }
        document["meshes"][0]["primitives"] = [{"attributes": attributes, "mode": 5, "material": 0}]

    return change


@pytest.mark.parametrize("mirror", [False, True])
def test_bumps_that_face_up_catch_the_light(saved, mirror):
    material = {"normalTexture": {"index": 0}, "pbrMetallicRoughness": {"metallicFactor": 0}}
    up, down = (
        drawn(person(), character=saved(sign([[(128, green, 220)]], material)), mirror=mirror, **BARE)[130, 160, 0]
        for green in (210, 46)
    )
    assert up > down + 30


def test_a_texture_lies_upright_in_true_colors_on_front_faces_also_in_a_mirror(saved):
    colors = np.array([[(200, 30, 60, 255), (20, 120, 220, 255)], [(255, 255, 255, 128), (9, 9, 9, 0)]], np.uint8)
    shifted = {"index": 0, "extensions": {"KHR_texture_transform": {"scale": [0.5, 0.5], "offset": [-1, 0]}}}
    material = {"pbrMetallicRoughness": {"baseColorTexture": shifted}, "alphaMode": "BLEND"}
    character = saved(sign(colors, material | {"extensions": {"KHR_materials_unlit": {}}}))
    colors_seen = np.where(colors[..., 3:], colors, 0)
    with Renderer(size=SIZE, character=character, background="transparent", **BARE) as renderer:
        # The sensor's own picture is the mirror image.
        for renderer.settings.mirror, expected in ((True, colors_seen), (False, colors_seen[:, ::-1])):
            renderer.draw(person())
            assert renderer.read(alpha=True)[105:156:50, 135:186:50] == pytest.approx(expected, abs=2)
        renderer.settings.camera = (180, 0, 2.5, 0, 1, 2.5)
        renderer.draw(person())
        assert not renderer.read(alpha=True).any()


def test_edges_are_smooth_and_a_character_can_be_changed_or_switched_off(saved, tmp_path):
    with Renderer(size=SIZE, character=saved(), background="transparent", **BARE) as renderer:
        renderer.draw(person())
        alpha = renderer.read(alpha=True)[..., 3]
        assert ((alpha > 0) & (alpha < 255)).sum() > 200
        renderer.settings.character = tmp_path / "absent.glb"
        with pytest.raises(KinectVizError, match=r"absent\.glb"):
            renderer.draw(person())
        renderer.settings.update({"character": saved(), "avatar": False})
        renderer.draw(person())
        assert not renderer.read(alpha=True).any()
        assert renderer.ctx.error == "GL_NO_ERROR"
