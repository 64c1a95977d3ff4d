import pytest

import kinectviz
from kinectviz.render.gl.context import describe, headless_context, release_headless
from kinectviz.render.gl.gpu import Gpu
from tests.render.scenes import PATHS


@pytest.fixture(scope="session")
def has_compute():
    ctx = headless_context()
    try:
        return describe(ctx).has_compute
    finally:
        release_headless(ctx)


@pytest.fixture(params=PATHS)
def gpu_path(request, has_compute):
    if request.param == "compute" and not has_compute:
        pytest.skip("compute shaders need OpenGL 4.3")
    return request.param


@pytest.fixture(scope="session")
def demo_frames():
    with kinectviz.open("demo", streams="depth,color,bodies,body_index,infrared") as source:
        return source[20]


@pytest.fixture
def ctx():
    ctx = headless_context()
    yield ctx
    release_headless(ctx)


@pytest.fixture
def gpu(ctx):
    gpu = Gpu(ctx)
    yield gpu
    gpu.release()
