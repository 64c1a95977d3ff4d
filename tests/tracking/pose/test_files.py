import hashlib
import shutil
import sys
import venv
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.cli.main import main
from kinectviz.tracking.pose import files
from tests.support import assert_one_error, run_cli

NETWORKS = {name: name.encode() * 9 for name in files.HASHES}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KINECTVIZ_CACHE", str(tmp_path / "cache"))
    return files.cache_folder()


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Puts a wheel with these networks in a folder, which is all that the real pip may look in."""
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", (tmp_path / "index").as_uri())
    (tmp_path / "index").mkdir()
    for name, data in NETWORKS.items():
        monkeypatch.setitem(files.HASHES, name, hashlib.sha256(data).hexdigest())

    def offer(networks):
        with ZipFile(path := tmp_path / "index" / "mediapipe-0.10.21-cp312-cp312-win_amd64.whl", "w") as wheel:
            about = "mediapipe-0.10.21.dist-info"
            wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n")
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\n")
            for name, data in networks.items():
                wheel.writestr(f"mediapipe/modules/any/{name}", data)
        return path

    return offer


def test_fetching_keeps_the_files_mends_them_and_otherwise_needs_no_index(cache, offer, capsys):
    offer(NETWORKS)
    assert main(["model", "fetch"]) == 0
    assert {path.name: path.read_bytes() for path in cache.iterdir()} == NETWORKS

    (cache / "pose_detection.tflite").write_bytes(b"cut short")
    with pytest.raises(KinectVizError, match=r"pose_detection.tflite is missing or damaged.*kinectviz model fetch"):
        files.read_model()
    assert files.fetch()
    assert files.read_model().detector.data == NETWORKS["pose_detection.tflite"]

    offer({}).unlink()
    assert main(["model", "fetch"]) == 0
    assert f"already in {cache}" in capsys.readouterr().out


def test_fetching_works_where_there_is_no_pip(cache, offer, tmp_path, monkeypatch):
    """As under uv. The Python of a bare environment runs the pip that came with it."""
    offer(NETWORKS)
    venv.create(tmp_path / "bare", symlinks=sys.platform != "win32")
    monkeypatch.setattr(sys, "executable", str(min((tmp_path / "bare").glob("[bS]*/python*"))))
    monkeypatch.setitem(sys.modules, "pip", None)
    monkeypatch.setenv("PATH", "")

    assert files.fetch()
    assert files.read_model().detector.data == NETWORKS["pose_detection.tflite"]


def test_a_python_that_came_without_pip_borrows_uvs_or_says_what_to_install(cache, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pip", None)
    monkeypatch.setattr(files, "sysconfig", SimpleNamespace(get_path=lambda _: tmp_path, get_config_var={}.get))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(KinectVizError, match=r"has pip or uv\. Install either"):
        files.fetch()

    (uv := tmp_path / ("uv.exe" if sys.platform == "win32" else "uv")).touch(0o755)
    assert [Path(files._pip()[0]), *files._pip()[1:]] == [uv, "tool", "run", "pip"]


def test_a_package_with_other_files_leaves_nothing(cache, offer):
    offer(NETWORKS | {"hand_landmark_full.tflite": b"somebody else's"})
    with pytest.raises(KinectVizError, match=r"hand_landmark_full.tflite that pip got is not Google's"):
        files.fetch()
    assert not files.is_fetched()


def test_what_pip_could_not_do_is_passed_on(cache, offer):
    with pytest.raises(KinectVizError, match=r"pip could not download.*No matching distribution.*connection"):
        files.fetch()


def test_a_missing_model_names_the_command_and_is_not_fetched_unasked(model, cache):
    assert_one_error(run_cli("info", "demo", "--skeletons", "model"), "`kinectviz model fetch`")
    assert not cache.exists()


def test_a_missing_extra_gives_its_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    with pytest.raises(KinectVizError, match=r'pip install "kinectviz\[pose\]"'):
        kinectviz.open("demo", skeletons="model")


def test_a_task_bundle_gives_bodies_and_takes_hands_from_the_cache(model, video, cache, tmp_path, caplog):
    (bundle := tmp_path / "pose_landmarker_full.task").write_bytes(b"\0\0")  # as Google's begin
    with ZipFile(bundle, "a") as archive:
        archive.write(model / "pose_detection.tflite", "pose_detector.tflite")
        archive.write(model / "pose_landmark_full.tflite", "pose_landmarks_detector.tflite")
    with caplog.at_level("INFO"), kinectviz.open(video, skeletons="model", pose_model=bundle) as source:
        assert [body.left_hand for body in source[0].bodies] == [kinectviz.HandState.UNKNOWN]
    assert "no network for hands" in caplog.text
    shutil.copytree(model, cache)
    assert files.read_model(str(tmp_path)).hand.name == str(cache / "hand_landmark_full.tflite")


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (lambda body: body.unlink(), "it has no pose_landmark_full.tflite"),
        (lambda body: body.write_bytes(b""), "it is damaged"),
        (lambda body: body.write_bytes(body.read_bytes()[:3_000_000]), "it is damaged"),
        (lambda body: shutil.copy(body.with_name("pose_detection.tflite"), body), "another kind of network"),
        (lambda body: body.with_suffix(".task").write_text("<html>"), "nor a .task bundle"),
        (lambda body: shutil.rmtree(body.parent), "no such file or folder"),
    ],
)
def test_a_bad_model_of_ones_own_is_refused_with_a_way_out(model, tmp_path, harm, reason):
    harm(shutil.copytree(model, tmp_path / "own") / "pose_landmark_full.tflite")
    with pytest.raises(KinectVizError, match=f"{reason}.*kinectviz model fetch"):
        kinectviz.open("demo", skeletons="model", pose_model=tmp_path / "own")
