import errno
import io
import logging
import threading
import wave
from concurrent.futures import CancelledError
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz.formats import png
from kinectviz.formats.folder.writer import write_image_folder
from kinectviz.formats.video import hardware
from kinectviz.formats.video.encoders import Encoder
from kinectviz.formats.video.writer import write_video
from kinectviz.model.errors import KinectVizError
from kinectviz.util import parallel
from tests.support import ROOT

SIZE = (64, 48)
RATE = Fraction(30)


@pytest.fixture(autouse=True)
def many_cores(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 128)
    before = set(threading.enumerate())
    yield
    assert not set(threading.enumerate()) - before


def grays(count):
    return ((number * 10**9 // 30, np.full((48, 64, 4), 4 * number, np.uint8)) for number in range(count))


def decoded(path):
    with av.open(str(path)) as file:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in file.decode(video=0)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mov"])
def test_every_picture_arrives_at_its_own_time(tmp_path, name):
    write_video(tmp_path / name, grays(60), SIZE, RATE)
    times, pictures = zip(*decoded(tmp_path / name), strict=True)
    assert times == pytest.approx(np.arange(60) / 30)
    assert np.mean(pictures, axis=(1, 2, 3)) == pytest.approx(4 * np.arange(60), abs=1.9)


def test_a_sound_starts_with_its_picture_however_far_ahead_pictures_are_taken(tmp_path):
    with wave.open(str(tmp_path / "click.wav"), "wb") as file:
        file.setparams((2, 2, 48000, 0, "NONE", ""))
        file.writeframes(np.full(200, 16000, "<i2").tobytes())
    played = []

    def pictures():
        for number, picture in enumerate(grays(30)):
            if number == 20:
                played.append((0.6, tmp_path / "click.wav"))  # a moment before the picture
            yield picture

    write_video(tmp_path / "a.mov", pictures(), SIZE, RATE, played=played)
    with av.open(str(tmp_path / "a.mov")) as file:
        left = np.hstack([frame.to_ndarray()[0, ::2] for frame in file.decode(audio=0)])
    assert (len(left), np.flatnonzero(left)[0]) == (48000, 32000)


@pytest.mark.parametrize("stop", [KeyboardInterrupt, CancelledError, KinectVizError])
@pytest.mark.parametrize("name", ["a.mp4", "a.mov"])
def test_a_stopped_video_leaves_no_file_and_no_thread(tmp_path, name, stop):
    def pictures():
        yield from grays(40)
        raise stop("stopped")

    with pytest.raises(stop):
        write_video(tmp_path / name, pictures(), SIZE, RATE)
    assert not list(tmp_path.iterdir())


def test_a_full_disk_under_a_writing_thread_is_one_error_and_leaves_no_export(tmp_path, monkeypatch):
    def write_bytes(path, data, write_bytes=Path.write_bytes):
        if path.stem >= "000005":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    with kinectviz.open(ROOT / "recordings/demo.mcap") as take, pytest.raises(KinectVizError, match="No space"):
        write_image_folder(tmp_path / "out", (take[number] for number in range(60)))
    assert not list(tmp_path.iterdir())


def test_equal_calibrations_from_several_threads_are_no_change(tmp_path, caplog):
    def copied(frames):
        return replace(frames, calibration=replace(frames.calibration))

    with kinectviz.open(ROOT / "recordings/demo.mcap") as take:
        assert write_image_folder(tmp_path / "out", [take[0], take[1]], copied) == 2
    assert "calibration changes" not in caplog.text


@pytest.mark.parametrize(("shape", "kind"), [((5, 7), "u1"), ((5, 7), "u2"), ((5, 7, 3), "u1"), ((5, 7, 4), "u1")])
def test_a_png_holds_exactly_its_pixels(shape, kind):
    image = np.random.default_rng(0).integers(0, np.iinfo(kind).max, shape, kind)[::-1]
    assert np.array_equal(Image.open(io.BytesIO(png.png_bytes(image))), image)


ABSENT = Encoder("no_such_encoder", {})
BROKEN = Encoder("libx264", {"preset": "no such preset"})
COARSE = Encoder("libx264", {"qp": "40"})
FINE = Encoder("libx264", {"qp": "3"})


@pytest.mark.parametrize(
    ("makers", "variable", "setting"),
    [
        ([[ABSENT], [BROKEN, FINE], [COARSE]], "", b"crf=17"),
        ([[ABSENT], [COARSE, FINE]], "", b"qp=3 "),
        ([[FINE]], "1", b"crf=17"),
    ],
)
def test_another_encoder_is_used_only_if_it_works_and_is_no_worse(
    tmp_path, monkeypatch, caplog, makers, variable, setting
):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(hardware, "HARDWARE", makers)
    monkeypatch.setattr(hardware, "_TRIED_PIXELS", range(10**6))
    monkeypatch.setenv(hardware.SOFTWARE_VARIABLE, variable)
    noise = np.random.default_rng(0).integers(0, 255, (20, 48, 64, 3), np.uint8)
    pictures = ((number * 10**9 // 30, picture) for number, picture in enumerate(noise))
    write_video(tmp_path / "a.mp4", pictures, SIZE, 30.0, try_hardware=True)
    assert setting in (tmp_path / "a.mp4").read_bytes()  # x264 notes its settings in the stream
    assert [time for time, _ in decoded(tmp_path / "a.mp4")] == pytest.approx(np.arange(20) / 30)


@pytest.mark.parametrize(
    "encoder",
    [maker[0] for maker in hardware.HARDWARE if maker[0].name in av.codecs_available],
    ids=lambda e: e.name,
)
def test_hardware_encoders_know_their_options(encoder):
    supported = av.CodecContext.create(encoder.name, "w").supported_options
    assert encoder.options.keys() <= {option.name for option in (*supported.generic, *supported.private)}
