"""Only a GPU gets its images through staging buffers, so here any renderer is taken for one."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.render.gl.context import describe
from kinectviz.render.gl.textures import RGBA8, Canvas
from kinectviz.render.gl.uploads import Upload


@pytest.fixture
def gpu(gpu):
    gpu.info = replace(gpu.info, is_software=False)
    return gpu


def noise(seed, shape, dtype=np.uint8):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)


def test_staged_images_arrive_whole_whatever_their_layout(gpu):
    upload = Upload(gpu)
    for image in (
        noise(0, (7, 13, 3)),
        noise(1, (7, 13, 3)),
        noise(2, (7, 20, 3))[::-1, :13],
        noise(3, (9, 5), np.uint16),
        noise(4, (5, 9), np.uint16).T,
        noise(5, (4, 6, 2), np.float32),
        noise(6, (2162, 1920, 2))[::2],  # large enough for several threads
    ):
        assert upload.send(image).read() == image.tobytes()
    assert gpu.ctx.error == "GL_NO_ERROR"


@pytest.mark.parametrize("lack", [{"_map": lambda *_: None}, {"can_map_persistent": False, "_storage": None}])
def test_an_image_goes_up_directly_when_the_driver_lends_no_memory(gpu, lack):
    vars(gpu.gl).update(lack)
    upload = Upload(gpu)
    for image in (noise(1, (7, 13)), noise(2, (7, 13)), noise(3, (8, 13))):
        upload.offer(image)
        assert upload.send(image).read() == image.tobytes()
    assert gpu.ctx.error == "GL_NO_ERROR"


def test_an_image_that_another_thread_offered_is_not_copied_again(gpu):
    upload, image = Upload(gpu), noise(1, (7, 13))
    upload.send(noise(0, image.shape))
    with ThreadPoolExecutor(1) as source:
        source.submit(upload.offer, image).result()
    offered, image[:] = image.tobytes(), 0
    assert upload.send(image).read() == offered


def test_images_that_follow_each_other_faster_than_the_gpu_draws_stay_apart(gpu):
    """Only a real GPU reads a buffer late, so only there can this find a missing wait."""
    upload, copy = Upload(gpu, smooth=True), gpu.program("copy.frag")
    side = 16 if describe(gpu.ctx).is_software else 1024
    images = [noise(seed, (side, side, 4)) for seed in range(12)]
    copies, busywork = [Canvas(gpu, RGBA8) for _ in images], Canvas(gpu, RGBA8)
    busywork.fit((4 * side, 4 * side))
    for canvas in copies:
        canvas.fit((side, side))
    for image, canvas in zip(images, copies, strict=True):
        copy.set(image=upload.send(image))
        for target in (canvas, *[busywork] * 10):
            target.use()
            copy.fill()
    assert [canvas.texture.read() for canvas in copies] == [image.tobytes() for image in images]


def test_what_is_sent_wins_over_whatever_was_offered(gpu):
    upload = Upload(gpu)
    for seed, offered_shape in enumerate([(7, 13), (7, 13), (13, 7), (700, 1300)]):
        upload.offer(noise(100 + seed, offered_shape))
        assert upload.send(image := noise(seed, (7, 13))).read() == image.tobytes()
    gpu.release()
    upload.offer(noise(9, (7, 13)))  # a source outlives the window, and must not write to freed memory


@pytest.mark.parametrize(
    ("pixel_format", "height", "rows"), [("yuy2", 1080, 1), ("nv12", 1080, 1), ("rgb24", 1078, 2)]
)
def test_points_take_their_color_from_a_row_nearby(pixel_format, height, rows):
    """A GPU is sent every third row, and none for one left over at the end. Brightness tells the rows apart."""
    with kinectviz.open("demo") as source:
        frames = source[0]
    layout = PIXEL_FORMATS[pixel_format]
    planes = layout.split(np.full(layout.frame_bytes(1920, height), 128, np.uint8), 1920, height)
    planes[0][:, :: 2 if pixel_format == "yuy2" else 1] = np.abs(np.arange(height) % 120 - 60)[:, None] * 4
    color = replace(frames.color, height=height, pixel_format=layout, planes=planes, color_range="full")
    frames, pictures = replace(frames, parts={**frames.parts, color.stream: color}), []
    for is_software in (True, False):
        with kinectviz.Renderer(
            size=(512, 424), lighting=False, grid=False, skeleton=False, point_size=1
        ) as renderer:
            renderer._gpu.info = replace(renderer._gpu.info, is_software=is_software)
            renderer.draw(frames)
            pictures.append(renderer.read().astype(int))
    assert np.abs(pictures[0] - pictures[1]).max() == 4 * rows
    within_color_image = slice(45, -45)
    assert abs((pictures[0] - pictures[1])[within_color_image].mean()) < 0.1
