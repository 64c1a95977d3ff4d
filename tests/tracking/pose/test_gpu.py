"""`--pose-device gpu`, on LiteRT's real WebGPU path with the software Vulkan driver that Chromium ships."""

import gc
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import FrameSet, KinectVizError
from kinectviz.tracking.pose import gpu
from kinectviz.tracking.pose.files import ModelFile, read_hand_model, read_model
from kinectviz.tracking.pose.hand_networks import PalmDetector
from kinectviz.tracking.pose.pictures import ColorPicture, Crop
from kinectviz.tracking.pose.runtime import Network
from tests.support import assert_one_error, require, run_cli

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="the driver is chosen through Linux's Vulkan loader"
)
SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
SIDE = 4


def use_driver(monkeypatch, path):
    for name in ("VK_ICD_FILENAMES", "VK_DRIVER_FILES"):
        monkeypatch.setenv(name, str(path))


@pytest.fixture
def no_driver(model, monkeypatch, tmp_path):
    gc.collect()  # or a network that an earlier test loaded would be shared
    use_driver(monkeypatch, tmp_path / "none.json")


@pytest.fixture
def software_driver(no_driver, monkeypatch):
    require(SWIFTSHADER.exists() and find_library("vulkan"), "chromium and libvulkan1 are not installed")
    use_driver(monkeypatch, SWIFTSHADER)


@pytest.fixture
def children(software_driver, monkeypatch):
    """Lets the software driver pass for a GPU, and lists the processes that are started."""
    started, start = [], gpu.start_module

    def start_and_list(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(gpu, "_SOFTWARE_ADAPTER", "no such adapter")
    monkeypatch.setattr(gpu, "start_module", start_and_list)
    monkeypatch.setattr(gpu, "_in_use", type(gpu._in_use)())
    return started


def doubler():
    """A network of one layer, which is quick even in software."""
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    tensors = [schema.TensorT([1, SIDE, SIDE, 3], schema.TensorType.FLOAT32, name=name) for name in ("in", "out")]
    options = {"builtinOptionsType": schema.BuiltinOptions.AddOptions, "builtinOptions": schema.AddOptionsT()}
    graph = schema.SubGraphT(tensors, [0], [1], [schema.OperatorT(0, [0, 0], [1], **options)])
    codes = [schema.OperatorCodeT(builtinCode=schema.BuiltinOperator.ADD)]
    builder = flatbuffers.Builder()
    builder.Finish(schema.ModelT(3, codes, [graph], buffers=[schema.BufferT()]).Pack(builder), b"TFL3")
    return Network(ModelFile("doubler", bytes(builder.Output())), SIDE, [SIDE * SIDE * 3], device="gpu")


def doubled(network, level):
    [output] = network.run(np.full((SIDE, SIDE, 3), level, np.uint8))
    return round(float(output.mean()) * 255)


def whole(image):
    """Returns (picture, a crop of all of it)."""
    height, width, _ = image.shape
    crop = Crop(np.array([width, height]) / 2, np.array([0, -max(width, height) / 2]), False)
    return ColorPicture(FrameSet.from_arrays(color=image).color), crop


def test_photographs_get_the_landmarks_that_the_cpu_gives_in_full_precision(
    children, model, data, photo, monkeypatch, capfd
):
    from kinectviz.tracking.pose.networks import Networks

    person, all_of_person = whole(photo)
    palm, all_of_palm = whole(np.asarray(Image.open(data / "pose-photos" / "thumb-up.jpg").convert("RGB")))

    def results(device):
        networks = Networks(read_model(str(model)), device)
        crop = networks.detect(person, all_of_person)[0].crop
        hand_crop, *_ = PalmDetector(read_hand_model(str(model))[1], device).detect(palm, all_of_palm, 0.5)
        bodies = [networks.landmarks(person, crop, with_mask) for with_mask in (False, True)]
        return *bodies, networks.hand.landmarks(palm, hand_crop)

    on_gpu = results("gpu")
    assert len(children) == 4
    assert "WebGPU" not in capfd.readouterr().err
    monkeypatch.setattr("kinectviz.tracking.pose.runtime._quantize", lambda *_: None)
    on_cpu = results("cpu")
    for ours, expected in zip(on_gpu, on_cpu, strict=True):
        assert ours.presence > 0.9
        np.testing.assert_allclose(ours.pixels, expected.pixels, atol=0.5)
        np.testing.assert_allclose(ours.shape, expected.shape, atol=0.002)
    assert np.mean((on_gpu[1].mask > 127) != (on_cpu[1].mask > 127)) < 0.001


def test_threads_and_sources_share_one_process_which_ends_with_its_last_user(children):
    networks = [doubler(), doubler()]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(doubled, networks * 20, range(40))) == list(range(0, 80, 2))
    [child] = children
    networks.pop()
    assert child.poll() is None
    networks.pop()
    gc.collect()
    assert child.poll() is not None


def test_a_crash_is_an_error_and_an_interrupted_run_leaves_no_answer_for_the_next(children, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    network = doubler()
    children[0].kill()
    children[0].wait()
    with pytest.raises(KinectVizError, match="GPU stopped"):
        doubled(network, 1)
    assert doubled(network, 2) == 4
    with monkeypatch.context() as patch:
        patch.setattr(gpu.pickle, "load", interrupt)
        with pytest.raises(KeyboardInterrupt):
            doubled(network, 3)
    assert doubled(network, 4) == 8


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_starts_a_process_of_its_own(children):
    def work():
        assert (doubled(network, 5), len(children)) == (10, 2)

    network = doubler()
    worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    worker.start()
    worker.join()
    assert (worker.exitcode, doubled(network, 6), len(children)) == (0, 12, 1)


def test_a_software_driver_is_refused(software_driver):
    with pytest.raises(KinectVizError, match="only a software driver"):
        doubler()


def test_no_gpu_is_one_error_with_a_remedy(no_driver, model):
    result = run_cli("info", "demo", "--skeletons", "model", "--pose-model", model, "--pose-device", "gpu")
    assert_one_error(result, "Cannot run the pose model on a GPU", "--pose-device cpu")
    assert "environment.cc" not in result.stderr


def test_fingers_ask_for_the_gpu_by_a_settings_file(no_driver, model, tmp_path):
    Image.new("RGB", (64, 48)).save(tmp_path / "a.png")
    (tmp_path / "a.toml").write_text('source = "a.png"\nfingers = true\npose-device = "gpu"')
    with pytest.raises(KinectVizError, match="on a GPU"):
        kinectviz.open(tmp_path / "a.toml", pose_model=model)


def test_an_old_litert_is_told_to_upgrade(no_driver, monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert.gpu_options", None)
    with pytest.raises(KinectVizError, match="upgrade ai-edge-litert"):
        doubler()


def test_a_source_with_its_own_bodies_and_fingers_says_that_the_device_has_no_effect():
    with kinectviz.open("demo", pose_device="gpu", fingers=True) as source:
        for part in ("bodies", "fingers"):
            assert any(f"--pose-device has no effect on the {part}" in note for note in source.notes)
