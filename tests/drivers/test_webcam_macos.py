"""Webcams on macOS. FFmpeg's AVFoundation code cannot run here, so its rules and its log's wording are imitated.

The lists of modes are those that owners have published. The lines go through FFmpeg's and PyAV's real logging.
"""

import errno
import io
import json
import logging
import threading
from contextlib import closing
from fractions import Fraction

import av
import av.logging
import pytest

from kinectviz import KinectVizError
from kinectviz.cli.main import main
from kinectviz.drivers.faults import NotReadyError
from kinectviz.drivers.supervisor import Supervisor
from kinectviz.drivers.webcam import driver
from kinectviz.settings.source import SourceOptions
from tests.sources.fakes import eventually

MACBOOK = [(size, 15, 30) for size in "640x480 1280x720 1760x1328 1328x1760 1552x1552 1920x1080 1080x1920".split()]  # noqa: SIM905
SQUARE_LAST = [MACBOOK[place] for place in (5, 1, 6, 2, 0, 3, 4)]
OBS = [("1920x1080", 60, 60)]
ISIGHT = [
    (size, rate, rate) for size in ("160x120", "640x480", "1280x720") for rate in (29.97, 25, 23.999981, 14.999993)
]
SLOW_WHEN_LARGE = [("640x480", 30.00003, 30.00003), ("1280x720", 10, 10), ("1280x960", 7.500002, 7.500002)]


class Mac:
    def __init__(self, monkeypatch):
        self.modes, self.trouble = MACBOOK, None
        self.names = ["FaceTime HD Camera", "Capture screen 0"]
        self.started = []
        self._real_open = av.open
        monkeypatch.setattr(driver, "CAPTURE", "avfoundation")
        monkeypatch.setattr(av, "open", self.open)
        monkeypatch.setattr(av, "enumerate_input_devices", self.devices)

    def devices(self, format_name):
        cameras = [av.DeviceInfo(str(index), name, False, ["video"]) for index, name in enumerate(self.names)]
        return [*cameras, av.DeviceInfo("0", "MacBook Pro Microphone", False, ["audio"])]

    def open(self, index, mode, format, container_options, **_):
        """Without a size it keeps the last format. A rate must be within 0.01 of the top of a range."""
        if self.trouble and "lock" not in self.trouble:
            self.fail(self.trouble)
        size, rate = (
            container_options.get("video_size"),
            float(Fraction(container_options.get("framerate", "29.97"))),
        )
        fitting = [each for each in self.modes if size in (None, each[0])]
        listing = ["Supported modes:", *(f"  {size}@[{low:f} {high:f}]fps" for size, low, high in self.modes)]
        if not fitting:
            self.fail(f"Selected video size ({size}) is not supported by the device.", *listing)
        if not any(abs(rate - high) < 0.01 for _, _, high in fitting):
            self.fail(f"Selected framerate ({rate:f}) is not supported by the device.", *listing)
        if self.trouble:
            self.fail(self.trouble)
        self.started.append((int(index), fitting[-1][0], round(rate, 2)))
        # A real camera's stream states no rate, and FFmpeg takes its million ticks a second for one.
        options = {"video_size": fitting[-1][0], "pixel_format": "uyvy422", "framerate": "1000000"}
        return self._real_open(io.BytesIO(bytes(5_000_000)), format="rawvideo", options=options)

    def fail(self, *lines):
        for line in lines:
            av.logging.log(av.logging.ERROR, "avfoundation", f"{line}\n")
        raise av.error.OSError(errno.EIO, "Input/output error")


@pytest.fixture
def mac(monkeypatch):
    return Mac(monkeypatch)


def opened(source="webcam", **settings):
    camera = driver.WebcamDriver(SourceOptions(**settings), source)
    with closing(Supervisor(camera).connect()) as connection:
        eventually(lambda: list(connection.read()), seconds=10)
    return camera


@pytest.mark.parametrize(
    ("modes", "settings", "size", "rate"),
    [
        (MACBOOK, {}, "1280x720", 30),
        (SQUARE_LAST, {}, "1280x720", 30),
        (MACBOOK, {"color_size": "1080x1920"}, "1080x1920", 30),
        (OBS, {}, "1920x1080", 60),
        (ISIGHT, {}, "1280x720", 29.97),
        (ISIGHT, {"fps": 30, "color_size": "640x480"}, "640x480", 29.97),
        (ISIGHT, {"fps": 15}, "1280x720", 15),
        (SLOW_WHEN_LARGE, {}, "640x480", 30),
    ],
)
def test_it_opens_once_wide_and_at_a_rate_that_it_has(mac, modes, settings, size, rate):
    mac.modes = modes

    assert opened(**settings).usual_rate == pytest.approx(rate, abs=0.01)
    assert mac.started == [(0, size, rate)]


def test_a_mode_that_it_lacks_is_refused_with_its_list(mac):
    with pytest.raises(
        KinectVizError, match=r"no color mode at 60 fps.* from: 640x480 at 30; 1080x1920 at 30; 1280"
    ):
        opened(fps=60)


@pytest.mark.parametrize(
    ("logged", "cause", "is_privacy"),
    [
        ("Failed to create AV capture input device: Cannot use FaceTime HD Camera", "Cannot use FaceTime", True),
        ("Could not lock device for configuration.", "in use by another program", False),
        ("can't add video output to capture session", "can't add video output", False),
    ],
)
def test_privacy_is_blamed_only_where_macos_refuses(mac, logged, cause, is_privacy):
    mac.trouble = logged
    for _ in range(2):  # PyAV leaves out a line that repeats the last
        with pytest.raises(NotReadyError, match=cause) as raised:
            opened()
        assert ("privacy" in str(raised.value).lower()) == is_privacy


def test_the_ids_that_ffmpeg_9_adds_are_serials_and_no_part_of_the_name(mac, capsys):
    mac.names[:1] = "C920 [2]  [uid:0x1400046d08e5] [serial:A1B2]", "FaceTime HD Camera  [uid:3F45E80A-0176]"
    opened("webcam:FaceTime HD Camera"), opened("webcam:A1B2")
    main(["devices", "--json"])

    assert [index for index, _, _ in mac.started] == [1, 0]
    assert [(each["model"], each["serial"]) for each in json.loads(capsys.readouterr().out)[-1]["devices"]] == [
        ("C920 [2]", "A1B2"),
        ("FaceTime HD Camera", "3F45E80A-0176"),
    ]


def test_reading_the_log_shows_nothing_of_other_threads_and_leaves_it_as_it_was(mac, monkeypatch, caplog):
    def fail_beside_a_stream(*lines):
        words = av.logging.ERROR, "rtsp", "rtsp://user:secret@camera failed\n"
        (thread := threading.Thread(target=av.logging.log, args=words)).start()
        thread.join()
        Mac.fail(mac, *lines)

    monkeypatch.setattr(mac, "fail", fail_beside_a_stream)
    with caplog.at_level(logging.INFO, "libav"):
        opened()

    assert "secret" not in caplog.text
    assert (av.logging.get_level(), av.logging.get_skip_repeated()) == (None, True)
