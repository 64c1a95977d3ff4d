"""Network cameras that differ from the tidy ones."""

import io
import re

import numpy as np
import pytest
from PIL import Image

from kinectviz.drivers.registry import device_for
from kinectviz.settings.source import SourceOptions
from tests.formats.sample_files import number_in, write_video
from tests.formats.servers import serving
from tests.formats.test_streams import frames_until


def jpeg_camera(*widths):
    """Sends 40 JPEGs at once for each connection, of the next width; after the last it falls silent."""
    waiting = list(widths)

    def answer(request, send, stopping):
        Image.new("RGB", (waiting.pop(0), 48), "red").save(file := io.BytesIO(), "JPEG")
        part = b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
        send(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=cut\r\n\r\n")
        send(part % (file.tell(), file.getvalue()) * 40)
        return bool(waiting) or stopping.wait()

    return answer


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def test_a_camera_without_times_is_timed_by_arrival_and_may_come_back_at_another_size():
    with serving(jpeg_camera(64, 96)) as (address, _):
        device = device_for(f"http://{address}/live", SourceOptions())
        device.open()
        frames = frames_until(device, lambda frames: frames and frames[-1].width == 96)
        device.close()

    assert {frame.width for frame in frames} == {64, 96}
    assert np.ptp([frame.arrival_ns - frame.time_ns for frame in frames]) == 0
    assert device.calibration.color.width == 96


def test_a_stream_that_is_joined_long_before_its_next_key_frame_is_waited_for():
    options = {"tune": "zerolatency", "x264-params": "keyint=100:scenecut=0:sliced-threads=0:threads=1"}
    whole = write_video(io.BytesIO(), range(110), container="h264", options=options).getvalue()
    joined_late = whole[re.search(b"\0\0\0\1\x41", whole).start() :]

    def answer(request, send, stopping):
        send(b"HTTP/1.0 200 OK\r\n\r\n" + joined_late)
        return True

    with serving(answer) as (address, _):
        device = device_for(f"http://{address}/live.h264", SourceOptions())
        device.open()
        frames = frames_until(device, bool)
        device.close()

    assert number_in(frames[0]) == 100
