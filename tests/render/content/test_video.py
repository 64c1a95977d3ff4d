"""Video layers."""

import threading
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from kinectviz import Renderer
from kinectviz.formats.video.decoder import VideoDecoder
from kinectviz.model.clock import SECOND
from kinectviz.render.content.clip import Clip
from tests.formats.test_phone_video import as_shown, with_matrix, write_pictures
from tests.render.content.test_images import EMPTY, QUARTERS
from tests.render.scenes import SIZE, difference, drawn, room
from tests.sources.fakes import eventually


def counting(path, count=10, start=0):
    """A video whose frame N is a gray of 20 * (N + start)."""
    grays = [np.full((16, 16, 3), 20 * (start + number), np.uint8) for number in range(count)]
    pictures = [av.VideoFrame.from_ndarray(each, "rgb24").reformat(format="yuv420p") for each in grays]
    return write_pictures(path, pictures, "libx264")


def number_at(renderer, frames, seconds):
    renderer.draw(frames, time=seconds)
    return round(renderer.read()[0, 0, 1] / 20)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_video_fills_the_picture_and_loops_by_the_sources_time(tmp_path, name):
    ticks, frames = [*range(25), 3, 3, 1007, 9, 0], room()
    with Renderer(size=(64, 32), effect=counting(tmp_path / name), **EMPTY) as renderer:
        shown = [number_at(renderer, frames, (tick + 0.5 * (tick > 1000)) / 30) for tick in ticks]
    assert shown == [tick % 10 for tick in ticks]
    assert not [each for each in threading.enumerate() if each.name.startswith("clip")]


def test_frames_that_the_decoding_thread_stages_for_a_gpu_arrive_in_order(tmp_path):
    ticks, frames = [*range(12), 15, 17, 4, 5], room()
    with Renderer(size=(32, 32), effect=counting(tmp_path / "a.mp4"), **EMPTY) as renderer:
        renderer._gpu.info = replace(renderer._gpu.info, is_software=False)
        assert [number_at(renderer, frames, tick / 30) for tick in ticks] == [tick % 10 for tick in ticks]


def test_a_gif_holds_its_last_frame_for_as_long_as_it_says(tmp_path):
    first, *rest = (Image.new("RGB", (8, 8), (20 * number,) * 3) for number in range(4))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[100, 100, 100, 700])
    with Renderer(size=(32, 32), effect=tmp_path / "a.gif", **EMPTY) as renderer:
        assert [number_at(renderer, room(), seconds) for seconds in (0, 0.3, 0.9, 1.1)] == [0, 3, 3, 1]


def test_a_video_of_one_frame_plays(tmp_path):
    with Renderer(size=SIZE, effect=counting(tmp_path / "a.mp4", 1, start=4), **EMPTY) as renderer:
        assert [number_at(renderer, room(), seconds) for seconds in (0, 0.1, 7)] == [4, 4, 4]


@pytest.mark.parametrize(("matrix", "tag"), [("ITU601", 6), ("ITU709", 1)])
def test_colors_and_the_display_matrix_are_honored_and_the_mirror_is_not(tmp_path, matrix, tag):
    colors = QUARTERS // 2 + 40
    picture = av.VideoFrame.from_ndarray(colors.repeat(16, 0).repeat(24, 1), "rgb24")
    picture = picture.reformat(format="yuv420p", dst_colorspace=matrix)
    path = with_matrix(write_pictures(tmp_path / "a.mp4", [picture], "libx264", colorspace=tag), 0, 1, -1, 0)
    shown = drawn(room(), effect=path, param={"fit": "stretch"}, mirror=True, **EMPTY)
    assert difference(shown[60::120, 80::160], as_shown(colors, 0, 1, -1, 0)).max() <= 3


@pytest.mark.parametrize(("codec", "layout"), [("png", "rgba"), ("prores_ks", "yuva444p10le")])
def test_a_videos_alpha_shows_what_is_behind(tmp_path, codec, layout):
    pixels = np.full((32, 32, 4), 255, np.uint8)
    pixels[:16, :, 3] = 51
    path = write_pictures(
        tmp_path / "a.mov", [av.VideoFrame.from_ndarray(pixels, "rgba").reformat(format=layout)], codec
    )
    picture = drawn(room(), effect=path, background="0000ff", **EMPTY)
    assert difference(picture[::239, :1], np.array([[(51, 51, 255)], [(255, 255, 255)]])).max() <= 3


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_saved_video_is_reloaded_and_a_half_written_one_is_not(tmp_path, name):
    path, frames = counting(tmp_path / name, 4, start=1), room()
    later = counting(tmp_path / f"later{name}", 6, start=6).read_bytes()
    with av.open(tmp_path / f"later{name}") as file:
        halfway = [packet.pos for packet in file.demux()][3]
    with Renderer(size=SIZE, effect=path, **EMPTY) as renderer:
        assert number_at(renderer, frames, 0) == 1
        path.write_bytes(later[:halfway])
        assert number_at(renderer, frames, 1 / 30) == 1
        assert name in renderer._compositor.layers.error
        path.write_bytes(later)
        assert number_at(renderer, frames, 2 / 30) == 8


def test_a_live_picture_never_waits_for_the_decoder(tmp_path, monkeypatch):
    clip, gate, decode = Clip(counting(tmp_path / "a.mp4")), threading.Event(), VideoDecoder.picture
    monkeypatch.setattr(VideoDecoder, "picture", lambda *arguments: gate.wait(10) and decode(*arguments))
    first = clip.frame
    clip.seek(SECOND // 6, wait=False)
    assert clip.frame is first
    gate.set()
    eventually(lambda: clip.has_newer_frame)
    clip.seek(SECOND // 6, wait=False)
    assert clip.frame.color.planes[0][0, 0] == pytest.approx(16 + 100 * 219 / 255, abs=1)
    assert not clip.has_newer_frame
    clip.release()
