from dataclasses import replace

import moderngl
import numpy as np
import pytest

from kinectviz import Body, FrameSet, KinectVizError, Renderer
from kinectviz.render.colormaps import PERSON_COLORS
from kinectviz.render.compositor import Compositor
from kinectviz.render.gl.textures import Surface
from kinectviz.settings.drawing import RenderSettings
from tests.render.scenes import SIZE, difference, drawn, lit, lone_hand, played, room

EVERYTHING = {
    "view": "split",
    "effect": "sparks",
    "particles": 2000,
    "avatar": True,
    "remove_flying": True,
    "flip_x": True,
}
MAKERS = ("buffer", "texture", "framebuffer", "depth_renderbuffer", "vertex_array", "program", "compute_shader")


@pytest.fixture
def made(monkeypatch):
    """Every GL object made from now on."""
    objects = []

    def counting(make):
        def counted(*arguments, **named):
            objects.append(make(*arguments, **named))
            return objects[-1]

        return counted

    for name in MAKERS:
        monkeypatch.setattr(moderngl.Context, name, counting(getattr(moderngl.Context, name)))
    return objects


def alive(objects):
    return sum(not isinstance(each.mglo, moderngl.InvalidObject) for each in objects)


def scene(n):
    return room(2000 + n, np.full((240, 320, 3), n), bodies=[lone_hand((n / 50, 0, 1.5))], time=n / 30)


def test_no_gl_object_is_made_for_a_frame_and_none_piles_up(ctx, made, gpu_path):
    with Renderer(ctx=ctx, size=SIZE, gpu_path=gpu_path, **EVERYTHING) as renderer:
        for n in range(12):
            if n == 3:
                after_warm_up, living = len(made), alive(made)
            renderer.draw(scene(n))
        assert len(made) == after_warm_up
        for n in range(12, 24):
            renderer.settings.update({"size": (300 + n, 240), "effect": "smoke" if n % 2 else "sparks"})
            renderer.draw(scene(n))
        assert alive(made) <= living
    assert alive(made) == 0
    assert ctx.error == "GL_NO_ERROR"


def test_it_draws_into_a_callers_target_whatever_state_they_left_and_puts_their_framebuffer_back(ctx):
    theirs, target = ctx.simple_framebuffer((8, 8)), ctx.simple_framebuffer((400, 240))
    target.clear(0, 0, 1)
    target.viewport = (80, 0, *SIZE)
    theirs.use()
    ctx.enable(moderngl.CULL_FACE | moderngl.BLEND | moderngl.DEPTH_TEST)
    ctx.depth_func, ctx.blend_equation = ">", moderngl.MIN
    with Renderer(ctx=ctx, **EVERYTHING) as renderer:
        renderer.draw(scene(40), target=target)
        own = renderer.read()
    assert ctx.fbo is theirs
    picture = np.frombuffer(target.read(), np.uint8).reshape(240, 400, 3)[::-1]
    assert (picture[:, :80] == (0, 0, 255)).all()
    assert difference(picture[:, 80:], own).max() <= 1
    assert (own == drawn(scene(40), **EVERYTHING)).all()
    ctx.__enter__()


def test_two_renderers_work_side_by_side():
    with Renderer(size=(16, 16), skeleton=False) as first, Renderer(size=(32, 16), skeleton=False) as second:
        first.draw(scene(10))
        second.draw(scene(200))
        assert (first.read()[8, 8, 0], second.read()[8, 16, 0], second.texture.size) == (10, 200, (32, 16))
    with pytest.raises(KinectVizError, match="closed"):
        first.read()


def test_settings_and_camera_can_change_between_draws_of_one_set(demo_frames):
    with Renderer(size=SIZE) as renderer:
        assert not renderer.read().any()
        renderer.draw(demo_frames)
        first = renderer.read()
        renderer.settings.coloring = "depth"
        renderer.draw(demo_frames)
        assert (renderer.read() == drawn(demo_frames, coloring="depth")).all()
        renderer.settings.coloring = "auto"
        renderer.camera.orbit(30, 10)
        renderer.camera.zoom(2)
        renderer.draw(demo_frames)
        assert difference(renderer.read(), drawn(demo_frames, camera=renderer.camera.pose)).mean() < 0.1
        assert difference(renderer.read(), first).mean() > 20
        renderer.camera.reset()
        renderer.draw(demo_frames)
        assert (renderer.read() == first).all()


@pytest.mark.parametrize("view", ["cloud", "depth", "color", "infrared", "split"])
def test_the_smallest_picture_has_every_layer(demo_frames, view):
    assert drawn(demo_frames, **{**EVERYTHING, "size": (16, 16), "view": view, "resolution": 0.25}).any()


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"veiw": "depth"}, "Did you mean 'view'"),
        ({"near": 3, "far": 2}, "less than --far"),
        ({"corner_pin": (0, 0, 1, 1, 1, 0, 0, 1)}, "convex"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, phrase):
    with pytest.raises(KinectVizError, match=phrase):
        drawn(room(), **settings)


def test_a_renderer_used_for_another_source_forgets_the_last_ones_framing(demo_frames):
    video = FrameSet.from_arrays(color=np.full((90, 160, 3), 200))
    ramp = room(np.linspace(1000, 4000, 320).astype(int))
    with Renderer(size=SIZE) as renderer:
        for frames in (demo_frames, replace(video, calibration=demo_frames.calibration, index=5), room(300), ramp):
            renderer.draw(frames)
            assert (renderer.read() == drawn(frames)).all()


def test_a_camera_moved_before_the_scene_is_known_turns_about_that_scene():
    with Renderer(size=SIZE) as renderer:
        renderer.camera.orbit(30, 0)
        renderer.camera.zoom(0.5)
        renderer.camera.pitch = 20
        renderer.draw(room(300, floor=(0, 1, 0, 1.5)))
        assert renderer.camera.pose == pytest.approx((30, 20, 0.6, 0, 1.5, 0.3))


def test_one_end_of_the_depth_range_can_be_set_alone():
    close = room(np.linspace(200, 350, 320).astype(int))
    assert (drawn(close, view="depth", far=0.4) == drawn(close, view="depth", near=0.2, far=0.4)).all()


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (lambda renderer: renderer.draw(None), "frames must be one FrameSet.*not NoneType"),
        (lambda renderer: renderer.draw([room()]), "frames must be one FrameSet.*not list"),
        (lambda renderer: renderer.draw(room(), time="soon"), "time must be a number"),
        (lambda renderer: renderer.draw(room(), target=renderer.texture), "target must be a moderngl.Framebuffer"),
        (lambda _: Renderer(ctx="egl"), "ctx must be a moderngl.Context"),
        (lambda renderer: renderer.camera.orbit("left", 0), "right must be a number"),
        (lambda renderer: renderer.camera.pan(0, None), "up must be a finite number"),
        (lambda renderer: renderer.camera.zoom(float("nan")), "factor must be a finite number"),
        (lambda renderer: renderer.camera.reset(None), "preset must be one of sensor"),
        (lambda renderer: setattr(renderer.camera, "yaw", None), "yaw must be a finite number"),
        (lambda renderer: setattr(renderer.camera, "target", (0, 1)), r"target must have shape \(3,\)"),
        (lambda renderer: setattr(renderer.camera, "pose", "top"), "pose must be numbers"),
    ],
)
def test_a_wrong_type_is_refused_and_changes_nothing(call, phrase):
    with Renderer(size=(16, 16)) as renderer:
        pose = renderer.camera.pose
        with pytest.raises(KinectVizError, match=phrase):
            call(renderer)
        assert renderer.camera.pose == pose


@pytest.mark.parametrize("layers", [{"skeleton": True}, {"skeleton": False, "avatar": True}])
def test_people_stay_in_view_between_slow_body_frames(demo_frames, layers):
    body = demo_frames.bodies[0]
    bystander = Body(99, body.positions + np.array([0.8, 0, 0]))
    seen = room(bodies=[body, bystander])
    seen = replace(seen, players=seen.players[:1])
    between = replace(room(time=0.1), index=1, players=seen.players)
    settings = {"view": "depth", **layers}
    picture, empty = drawn(seen, **settings), drawn(room(), **settings)
    assert (difference(picture, empty) > 0).sum() > 200
    assert (played([seen, between], **settings) == picture).all()
    assert (played([seen, replace(room(time=1), index=30)], **settings) == empty).all()


@pytest.mark.parametrize("resolution", [0.5, 1])
def test_a_window_shows_the_picture_that_was_drawn_off_screen(demo_frames, resolution):
    settings = {"resolution": resolution, "avatar": True, "legend": False}
    with Renderer() as renderer:
        compositor = Compositor(renderer._gpu, RenderSettings(**settings), is_interactive=True)
        screen = Surface(renderer.ctx.simple_framebuffer(SIZE), SIZE)
        compositor.draw(demo_frames, demo_frames.time_ns, SIZE)
        compositor.finishing.present(screen, (0, 0, *SIZE))
        shown = np.frombuffer(screen.framebuffer.read(), np.uint8).reshape(*SIZE[::-1], 3)[::-1]
        assert difference(shown, compositor.finishing.read()).max() <= 1
    assert difference(shown, drawn(demo_frames, **settings)).max() <= 3


@pytest.mark.parametrize("view", ["cloud", "split"])
def test_a_hurried_picture_lands_beside_a_panel_in_register_and_without_cracks(demo_frames, view):
    settings, size = {"view": view, "legend": False, "lighting": False, "grid": False}, (1280, 720)
    with Renderer() as renderer:
        renderer._gpu.info = replace(renderer._gpu.info, is_software=True)
        compositor = Compositor(renderer._gpu, RenderSettings(**settings), is_interactive=True)
        screen = Surface(renderer.ctx.simple_framebuffer(size), size)
        screen.framebuffer.clear()
        for _ in range(100):
            compositor._pace.pixels(1280 * 720, has_effect=False)
            compositor._pace.took(1.0)
        compositor.draw(demo_frames, demo_frames.time_ns, size)
        compositor.finishing.present(screen, (320, 90, 960, 540))
        shown = np.frombuffer(screen.framebuffer.read(), np.uint8).reshape(720, 1280, 3)[::-1]
        assert compositor._points.canvas.size[1] <= 270
        kept = compositor.picture_to_keep()
        renderer.settings.update({**settings, "size": size})
        renderer.draw(demo_frames)
        assert (kept == renderer.read()).all()
    assert not shown[:, :320].any()
    shown, sharp = shown[90:630, 320:], drawn(demo_frames, size=(960, 540), **settings)
    assert np.median(difference(shown, sharp)[lit(sharp)]) <= 2
    assert (lit(sharp, 60) & ~lit(shown, 20)).mean() < 0.006
    bones = (sharp == np.rint(np.multiply(PERSON_COLORS[0], 255))).all(axis=2)
    assert bones.sum() > 100
    assert (shown[bones] == sharp[bones]).mean() > 0.98


@pytest.mark.parametrize("effect", ["aura", "echo", "snow", "sparks"])
def test_an_effect_survives_one_set_being_drawn_at_several_sizes(demo_frames, effect):
    with Renderer() as renderer:
        renderer._gpu.info = replace(renderer._gpu.info, is_software=True)
        compositor = Compositor(
            renderer._gpu, RenderSettings(effect=effect, cloud=False, skeleton=False, grid=False), True
        )
        for number, size in enumerate([(640, 360), (900, 300), (320, 180)]):
            compositor.draw(demo_frames, demo_frames.time_ns + number * 100_000_000, size)
            picture = compositor.picture_to_keep()
        assert lit(picture).any()
        assert renderer.ctx.error == "GL_NO_ERROR"
