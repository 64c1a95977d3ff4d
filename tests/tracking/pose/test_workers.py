"""The networks in a data loader: they work in forked workers, and go with their source."""

import multiprocessing
import sys

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import FrameSet
from tests.recording.takes import write_take
from tests.sources.garbage import cyclic_garbage


@pytest.fixture(scope="module")
def take(data, tmp_path_factory):
    picture = np.asarray(Image.open(data / "hand-shapes" / "1111-palm.png").convert("RGB").resize((224, 224)))
    sets = (FrameSet.from_arrays(color=picture, time=number / 30) for number in range(12))
    return write_take(tmp_path_factory.mktemp("takes") / "palm.mcap", sets)


@pytest.fixture
def options(model):
    return {"fingers": True, "skeletons": "model", "pose_model": model}


def test_a_dropped_source_frees_its_networks(take, options):
    def read():
        with kinectviz.open(take, **options) as source:
            assert source[0].hands

    assert cyclic_garbage(read) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_forked_worker_runs_the_networks_that_its_parent_has_used(take, options, request):
    def read():
        assert [hand.side for hand in source[11].hands] == sides

    with kinectviz.open(take, **options) as source:
        sides = [hand.side for hand in source[0].hands]
        worker = multiprocessing.get_context("fork").Process(target=read, daemon=True)
        worker.start()
        request.addfinalizer(worker.kill)
        worker.join(120)
    assert (len(sides), worker.exitcode) == (1, 0)
