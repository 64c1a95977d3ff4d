"""Only a GPU gets its images through staging buffers, so here any renderer is taken for one."""

from dataclasses import replace

import numpy as np
import pytest

from kinectviz.render.context import headless_context, release_headless
from kinectviz.render.gpu import Gpu
from kinectviz.render.textures import Upload


@pytest.fixture
def gpu():
    gpu = Gpu(headless_context())
    gpu.info = replace(gpu.info, is_software=False)
    yield gpu
    gpu.release()
    release_headless(gpu.ctx)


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
    ):
        assert upload.send(image).read() == image.tobytes()
    assert gpu.ctx.error == "GL_NO_ERROR"


def test_an_image_goes_up_directly_when_the_driver_lends_no_memory(gpu):
    upload, image = Upload(gpu), noise(0, (7, 13))
    upload.send(noise(1, image.shape))
    gpu.gl._map = lambda *_: None
    assert upload.send(image).read() == image.tobytes()
    assert gpu.ctx.error == "GL_NO_ERROR"
