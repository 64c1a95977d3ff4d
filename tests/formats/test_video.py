import io
import random
import wave

import av
import numpy as np
import pytest

import kinectviz
from kinectviz.formats.video import decoder as video_decoder
from kinectviz.formats.video.colors import FFMPEG_NAMES
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from tests.formats.sample_files import (
    assert_refused,
    notes_of,
    number_in,
    numbered_picture,
    read_all,
    times_of,
    write_video,
)

COUNT = 50
ORANGE = (200, 120, 40)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("clip.mp4", "libx264", None),
        ("open groups.mp4", "libx264", {"x264-params": "keyint=10:bframes=3:b-adapt=0:scenecut=0:open-gop=1"}),
        ("clip ü 100%d.mkv", "libx264", None),
        ("clip.ts", "libx264", None),
        ("clip.avi", "libx264", None),
        ("clip.h264", "libx264", None),
        ("clip.flv", "libx264", None),
        ("clip.mpg", "mpeg2video", {"bf": "2", "g": "9", "b": "2M"}),
        ("mpeg4.avi", "mpeg4", {"bf": "2", "g": "9"}),
        ("clip.webm", "libvpx-vp9", {"g": "10", "deadline": "realtime"}),
        ("jpeg.avi", "mjpeg", None),
        ("clip.mjpeg", "mjpeg", None),
    ],
)
def test_every_frame_is_exact_in_any_order(tmp_path, name, codec, options):
    with kinectviz.open(write_video(tmp_path / name, range(COUNT), codec, options=options)) as source:
        sets = list(source)
        assert [number_in(frames.color) for frames in sets] == list(range(COUNT))
        assert (sets[0].depth, sets[0].bodies) == (None, ())
        if name != "clip.mjpeg":
            np.testing.assert_allclose(times_of(sets), np.arange(COUNT) / 30, atol=0.001)
        order = [COUNT - 1, 0, *random.Random(1).sample(range(COUNT), COUNT)]
        assert [number_in(source[number].color) for number in order] == order


@pytest.fixture
def decoded(monkeypatch):
    """The numbers of the pictures that came out of the decoder."""
    numbers, decode = [], video_decoder.VideoDecoder._decode

    def counting(self, packets):
        for number, picture in decode(self, packets):
            numbers.append(number)
            yield number, picture

    monkeypatch.setattr(video_decoder.VideoDecoder, "_decode", counting)
    return numbers


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.ts"])
def test_reading_in_order_decodes_each_frame_once_and_a_seek_one_group(tmp_path, decoded, name):
    with kinectviz.open(write_video(tmp_path / name, range(COUNT))) as source:
        list(source)
        assert decoded == list(range(COUNT))
        decoded.clear()
        source[40]
        assert decoded == list(range(36, 41))


def test_a_variable_rate_keeps_its_times(tmp_path):
    times_ms = [0, 33, 40, 200, 233, 900, 901, 1000]
    sets = read_all(write_video(tmp_path / "clip.mkv", range(8), times_ms=times_ms))
    assert [(frames.time_ns, number_in(frames.color)) for frames in sets] == [
        (time * 10**6, number) for number, time in enumerate(times_ms)
    ]


@pytest.mark.parametrize("container", ["mpegts", "h264"])
def test_the_size_may_change_in_the_middle(tmp_path, container):
    parts = [(range(15), (128, 64)), (range(15, 30), (256, 96))]
    data = [
        write_video(io.BytesIO(), numbers, size=size, container=container).getvalue() for numbers, size in parts
    ]
    (tmp_path / "joined").write_bytes(b"".join(data))
    with kinectviz.open(tmp_path / "joined") as source:
        found = [(number_in(frames.color), (frames.color.width, frames.color.height)) for frames in source]
        assert found == [(number, size) for numbers, size in parts for number in numbers]
        assert [number_in(source[number].color) for number in (20, 3)] == [20, 3]


def _write_flat(path, pixel_format, matrix, color_range, size=(33, 17), codec="ffv1"):
    picture = av.VideoFrame.from_ndarray(np.full((*size[::-1], 3), ORANGE, np.uint8), "rgb24")
    converted = picture.reformat(
        format=pixel_format, dst_colorspace=matrix, src_color_range="JPEG", dst_color_range=color_range
    )
    with av.open(str(path), "w") as output:
        stream = output.add_stream(codec, 30)
        stream.codec_context.width, stream.codec_context.height, stream.codec_context.pix_fmt = *size, pixel_format
        stream.codec_context.colorspace = {"ITU709": 1, "ITU601": 6}[matrix]
        stream.codec_context.color_range = {"MPEG": 1, "JPEG": 2}[color_range]
        output.mux([*stream.encode(converted), *stream.encode()])
    return path


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p", "yuv420p10le", "yuv411p", "bgr0"])
@pytest.mark.parametrize("matrix", ["ITU601", "ITU709"])
@pytest.mark.parametrize("color_range", ["MPEG", "JPEG"])
def test_matrix_and_range_come_from_the_stream(tmp_path, pixel_format, matrix, color_range):
    (frames,) = read_all(_write_flat(tmp_path / "flat.mkv", pixel_format, matrix, color_range))
    assert frames.color.rgb().shape == (17, 33, 3)
    assert np.abs(frames.color.rgb().astype(int) - ORANGE).max() <= 3


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le"])
def test_matrix_and_range_survive_a_codec_that_hardware_may_decode(tmp_path, pixel_format):
    path = _write_flat(tmp_path / "flat.mp4", pixel_format, "ITU709", "JPEG", (320, 180), "libx264")
    (frames,) = read_all(path)
    assert (frames.color.matrix, frames.color.color_range) == ("bt709", "full")
    assert np.abs(frames.color.rgb().astype(int) - ORANGE).max() <= 3


def test_flags_override_the_stream_and_an_assumption_is_noted(tmp_path):
    path = _write_flat(tmp_path / "flat.mkv", "yuv420p", "ITU709", "MPEG")
    color = read_all(path, color_matrix="bt601", color_range="full")[0].color
    assert (color.pixel_format.name, color.matrix, color.color_range) == ("i420", "bt601", "full")
    assert "--color-matrix" not in notes_of(path)
    assert "--color-matrix" in notes_of(write_video(tmp_path / "untagged.mp4", [0]))


def test_a_phones_video_stands_upright(tmp_path):
    data = write_video(tmp_path / "clip.mp4", [1]).read_bytes()
    at = data.index(b"tkhd") + 44
    quarter_turn_right = np.array([0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30], ">i4").tobytes()
    (tmp_path / "phone.mp4").write_bytes(data[:at] + quarter_turn_right + data[at + 36 :])
    flat, upright = (read_all(tmp_path / name)[0].color.rgb() for name in ("clip.mp4", "phone.mp4"))
    np.testing.assert_array_equal(upright, np.rot90(flat, -1))


def test_software_takes_over_when_hardware_fails(tmp_path, monkeypatch):
    open_file, decode = video_decoder.open_file, video_decoder.VideoDecoder._decode

    def failing(self, packets):
        for number, picture in decode(self, packets):
            if self.kind == "flaky" and number == 17:
                raise av.error.ExternalError(1, "the device was lost")
            yield number, picture

    monkeypatch.setattr(video_decoder, "hardware_for", lambda codec: ("flaky", object()))
    monkeypatch.setattr(video_decoder, "open_file", lambda path, hardware: open_file(path))
    monkeypatch.setattr(video_decoder.VideoDecoder, "_decode", failing)
    sets = read_all(write_video(tmp_path / "clip.mp4", range(30)))
    assert [number_in(frames.color) for frames in sets] == list(range(30))


@pytest.mark.parametrize("name", ["clip.mp4", "clip.h264"])
def test_going_back_to_the_start_does_not_start_the_hardware_again(tmp_path, monkeypatch, name):
    open_file, asked_for = video_decoder.open_file, []

    def noting(path, hardware):
        asked_for.append(hardware)
        return open_file(path)

    monkeypatch.setattr(video_decoder, "hardware_for", lambda codec: ("slow", "device"))
    monkeypatch.setattr(video_decoder, "open_file", noting)
    with kinectviz.open(write_video(tmp_path / name, range(30))) as source:
        order = [29, 0, 20, 2, 1]
        assert [number_in(source[number].color) for number in order] == order
    assert asked_for.count("device") == 1


def test_a_damaged_frame_is_skipped_with_a_warning(tmp_path, caplog):
    path = write_video(tmp_path / "clip.avi", range(6), "mjpeg")
    with av.open(str(path)) as container:
        third = bytes(list(container.demux())[2])
    path.write_bytes(path.read_bytes().replace(third, b"\1" * len(third)))
    assert [number_in(frames.color) for frames in read_all(path)] == [0, 1, 3, 4, 5]
    assert "Frame 2" in caplog.text


def _write_sound(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(800))


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("take.xef", b"EVENTS1\0", "kinectviz record"),
        ("take.bin", b"EVENTS1\0" + bytes(99), "kinectviz record"),
        ("take.mkv", b"\x89MCAP0\r\n" + bytes(99), "Rename it"),
        ("joints.xlsx", b"PK\x03\x04" + bytes(99), "as CSV"),
        ("notes.md", b"Dear diary\n" * 99, "It opens .mcap"),
        ("clip.mp4", b"", "is empty"),
        ("sound.wav", _write_sound, "It opens .mcap"),
        ("huge.y4m", b"YUV4MPEG2 W9000 H16 F30:1 C420\nFRAME\n", "8192"),
    ],
)
def test_a_stray_file_is_told_apart(tmp_path, name, content, phrase):
    content(tmp_path / name) if callable(content) else (tmp_path / name).write_bytes(content)
    assert_refused(tmp_path / name, name, phrase)


@pytest.mark.parametrize("name", PIXEL_FORMATS)
@pytest.mark.parametrize("size", [(128, 64), (129, 63)])
def test_raw_frames_in_every_layout(tmp_path, name, size):
    data = b""
    for number in (5, 6, 7):
        image = numbered_picture(number, size)
        image[-20:] = 150 if name == "gray" else ORANGE
        picture = av.VideoFrame.from_ndarray(image, "rgb24").reformat(format=FFMPEG_NAMES.get(name, "yuv420p"))
        planes = [
            np.frombuffer(plane, np.uint8)[: plane.height * plane.line_size].reshape(plane.height, -1)
            for plane in picture.planes
        ]
        for layout, plane in zip(
            PIXEL_FORMATS[name].planes, planes[:1] + planes[1:][:: 1 - 2 * (name == "yv12")], strict=True
        ):
            data += plane[:, : layout.shape(*size)[1]].tobytes()
    (tmp_path / f"clip.{name}").write_bytes(data)
    sets = read_all(tmp_path / f"clip.{name}", frame_size=size, fps=25)
    assert [(frames.time, number_in(frames.color)) for frames in sets] == [(0, 5), (0.04, 6), (0.08, 7)]
    assert np.abs(sets[1].color.rgb()[-4, 60].astype(int) - image[-4, 60]).max() <= (8 if "rgb5" in name else 3)


def test_raw_frames_need_their_size_and_layout(tmp_path, caplog):
    for name in ("clip.raw", "clip_16x10.yuv"):
        (tmp_path / name).write_bytes(bytes(500))
    assert_refused(tmp_path / "clip.raw", "--frame-size")
    assert_refused(tmp_path / "clip.raw", "--pixel-format", frame_size="16x10")
    assert_refused(tmp_path / "clip.raw", "takes 640", frame_size="16x10", pixel_format="rgba")
    assert len(read_all(tmp_path / "clip_16x10.yuv")) == 2
    assert "20 bytes left over" in caplog.text
