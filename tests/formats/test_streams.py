import threading
import time

import numpy as np
import pytest

from kinectviz.drivers.registry import device_for
from kinectviz.model.urls import without_secrets
from kinectviz.settings.source import SourceOptions
from tests.formats.sample_files import assert_refused, number_in, write_video
from tests.formats.servers import http_file, rtsp_camera, serving
from tests.support import assert_one_error, run_cli


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def frames_until(device, is_enough):
    frames = []
    give_up = time.perf_counter() + 60
    while not is_enough(frames):
        assert time.perf_counter() < give_up, device.status
        time.sleep(0.002)
        frames += device.poll()
    return frames


def test_a_camera_that_drops_out_is_joined_again_and_time_goes_on():
    with serving(rtsp_camera(range(40), range(100, 140))) as (address, _):
        device = device_for(f"rtsp://{address}/live", SourceOptions())
        device.open()
        frames = frames_until(device, lambda frames: frames and number_in(frames[-1]) >= 135)
        device.close()
    assert [number_in(frame) for frame in frames][:35] == list(range(35))
    steps = np.diff([frame.time_ns for frame in frames])
    assert (steps > 0).all()
    assert np.median(steps) == pytest.approx(1e9 / 30, rel=1e-3)
    assert (device.calibration.color.width, device.ended) == (128, False)


def test_closing_does_not_wait_for_a_silent_server():
    asked = threading.Event()
    with serving(lambda request, send, stopping: asked.set() or stopping.wait()) as (address, _):
        device = device_for(f"rtsp://{address}/live", SourceOptions(wait=600))
        before = set(threading.enumerate())
        device.open()
        assert asked.wait(60)
        device.close()
        (blocked,) = (each for each in set(threading.enumerate()) - before if each.name.startswith("kinectviz-"))
    blocked.join(60)
    assert not blocked.is_alive()


def test_a_file_over_http_is_paced_and_ends(tmp_path):
    data = write_video(tmp_path / "clip.mkv", range(6)).read_bytes()
    with serving(http_file(data)) as (address, _):
        device = device_for(f"http://{address}/clip.mkv", SourceOptions(wait=60))
        began = time.perf_counter()
        device.open()
        frames = frames_until(device, lambda _: device.ended)
    assert [number_in(frame) for frame in frames] == list(range(6))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(6) / 30, abs=0.001)
    assert all(frame.arrived - began >= frame.time for frame in frames)
    assert device.poll() == []


@pytest.mark.parametrize(
    "answer", [http_file(b"", "401 Unauthorized"), lambda *_: True], ids=["refused", "hangs up"]
)
def test_a_password_is_never_printed(answer):
    with serving(answer) as (address, _):
        result = run_cli("info", f"http://admin:hunter2@{address}/live?token=hunter2", "--wait", 1)
    assert_one_error(result, address, "Check the address")
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://camera:554/live", "rtsp://camera:554/live"),
        ("rtsp://me:a@b/c?d@camera/live", "rtsp://...@camera/live"),
        ("rtsp://me:12/a=b@camera/live", "rtsp://..."),
        ("rtsp://camera/user=me&password=x&channel=1", "rtsp://camera/user=me&password=..."),
        ("http://camera/live?pwd=a@b", "http://..."),
    ],
)
def test_secrets_are_left_out_of_the_name(url, shown):
    assert without_secrets(url) == shown


def test_a_url_cannot_name_a_local_file(tmp_path):
    assert_refused(write_video(tmp_path / "clip.mp4", [0]).as_uri(), "Give a path")


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "clip.mp4", "clip.mkv"])
@pytest.mark.parametrize(
    "text",
    ["#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n", "ffconcat version 1.0\nfile {}\n"],
)
def test_a_local_file_cannot_make_ffmpeg_open_anything_else(tmp_path, name, text):
    data = write_video(tmp_path / "other.ts", range(3)).read_bytes()
    with serving(http_file(data)) as (address, requests):
        for target in (f"http://{address}/other.ts", "other.ts"):
            (tmp_path / name).write_text(text.format(target))
            assert_refused(tmp_path / name, name)
    assert not requests
