"""The same frame, drawn the ways that people draw it today: from the sensor, with 2-pixel points."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import moderngl
import numpy as np

from kinectviz import FrameSet
from kinectviz.render.gl.context import headless_context, release_headless

Recipe = Iterator[tuple[Callable[[FrameSet], None], Callable[[], np.ndarray]]]
"""Yields how to draw a set, and how to read the picture."""

WIDTH, HEIGHT = 1280, 720

VERTEX = """#version 330
uniform vec2 focal;
uniform sampler2D yuy2;
in vec3 point;
out vec3 color;
void main() {
    gl_Position = vec4(point.xy * focal, point.z * (point.z / 5.0 - 1.0), point.z);
    ivec2 pixel = ivec2(vec2(959.5, 539.5) + 1061.0 * vec2(point.x + 0.052, -point.y) / point.z);
    vec4 pair = texelFetch(yuy2, clamp(ivec2(pixel.x / 2, pixel.y), ivec2(0), ivec2(959, 1079)), 0);
    float y = 1.164 * ((pixel.x % 2 == 0 ? pair.r : pair.b) - 0.0627), u = pair.g - 0.5, v = pair.a - 0.5;
    color = vec3(y + 1.596 * v, y - 0.392 * u - 0.813 * v, y + 2.017 * u);
}"""
FRAGMENT = "#version 330\nin vec3 color; out vec4 shown; void main() { shown = vec4(color, 1.0); }"


@contextmanager
def numpy_recipe(sets: list[FrameSet]) -> Recipe:
    """NumPy back-projection, a vertex upload and GL_POINTS. Color is left to the GPU, which favors it."""
    ctx, lens = headless_context(), sets[0].calibration.depth
    rays = np.dstack([sets[0].calibration.rays, np.ones((lens.height, lens.width), np.float32)]) / np.float32(1000)
    target = ctx.simple_framebuffer((WIDTH, HEIGHT))
    target.use()
    program = ctx.program(VERTEX, FRAGMENT)
    program["focal"].value = 2 * lens.fy / lens.height * HEIGHT / WIDTH, 2 * lens.fy / lens.height
    points, color = ctx.buffer(reserve=rays.nbytes, dynamic=True), ctx.texture((960, 1080), 4)
    vertices = ctx.vertex_array(program, points, "point")
    color.use()
    ctx.enable(moderngl.DEPTH_TEST)
    ctx.point_size = 2

    def draw(frames: FrameSet) -> None:
        points.write(rays * frames.depth.millimeters[..., None])
        color.write(frames.color.planes[0])
        target.clear()
        vertices.render(moderngl.POINTS)
        ctx.finish()

    yield draw, lambda: np.frombuffer(target.read(), np.uint8).reshape(HEIGHT, WIDTH, 3)
    release_headless(ctx)


@contextmanager
def open3d_recipe(sets: list[FrameSet]) -> Recipe:
    """RGBD to cloud, update and redraw. Its color is converted and registered beforehand, which favors it."""
    import open3d

    lens, geometry = sets[0].calibration.depth, open3d.geometry
    intrinsics = open3d.camera.PinholeCameraIntrinsic(lens.width, lens.height, lens.fx, lens.fy, lens.cx, lens.cy)
    colors = {each.index: geometry.Image(each.point_colors()) for each in sets}
    window, cloud = open3d.visualization.Visualizer(), geometry.PointCloud()
    window.create_window(width=WIDTH, height=HEIGHT)
    options = window.get_render_option()
    options.point_size, options.light_on, options.background_color = 2, False, np.zeros(3)

    def draw(frames: FrameSet) -> None:
        depth = geometry.Image(frames.depth.millimeters.copy())
        rgbd = geometry.RGBDImage.create_from_color_and_depth(colors[frames.index], depth, 1000, 10, False)
        fresh = geometry.PointCloud.create_from_rgbd_image(rgbd, intrinsics)
        cloud.points, cloud.colors = fresh.points, fresh.colors
        window.update_geometry(cloud)
        window.poll_events()
        window.update_renderer()

    draw(sets[0])
    window.add_geometry(cloud)
    view, focal = open3d.camera.PinholeCameraParameters(), lens.fy * HEIGHT / lens.height
    view.intrinsic = open3d.camera.PinholeCameraIntrinsic(
        WIDTH, HEIGHT, focal, focal, WIDTH / 2 - 0.5, HEIGHT / 2 - 0.5
    )
    view.extrinsic = np.eye(4)
    window.get_view_control().convert_from_pinhole_camera_parameters(view)
    yield draw, lambda: np.asarray(window.capture_screen_float_buffer(True))
    window.destroy_window()
