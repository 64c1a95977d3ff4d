from importlib.util import find_spec

import av
import numpy as np
import pytest
from PIL import Image

from kinectviz.tracking.pose.files import HASHES, read_model
from tests.support import POSE_MODEL, require


@pytest.fixture(scope="session")
def model():
    """The folder of the fetched model."""
    require(find_spec("ai_edge_litert") and find_spec("scipy"), "the pose extra is not installed")
    require(all((POSE_MODEL / name).exists() for name in HASHES), "`kinectviz model fetch` has not been run")
    return POSE_MODEL


@pytest.fixture(scope="session")
def estimated(model):
    """The options that turn the model on."""
    return {"skeletons": "model", "pose_model": model}


@pytest.fixture(scope="session")
def networks(model):
    from kinectviz.tracking.pose.networks import Networks

    return Networks(read_model(str(model)))


@pytest.fixture(scope="session")
def photo(data):
    """A woman sitting on the ground, 960x640."""
    return np.asarray(Image.open(data / "pose-photos" / "person.jpg").convert("RGB"))


@pytest.fixture(scope="session")
def video(photo, tmp_path_factory):
    path = tmp_path_factory.mktemp("pose") / "person.mp4"
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, width=960, height=640, options={"preset": "ultrafast"})
        for picture in [*(av.VideoFrame.from_ndarray(photo, "rgb24") for _ in range(8)), None]:
            container.mux(stream.encode(picture))
    return path
