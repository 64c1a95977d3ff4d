"""A settings file may name any local file, so none may make a show wait or read without end."""

import os

import pytest

from kinectviz import KinectVizError
from kinectviz.formats.empty_room import read_empty_room
from kinectviz.formats.video.soundtrack import sound_frames
from kinectviz.render.effects.effect_file import EffectFile
from kinectviz.render.effects.pictures import read_picture
from kinectviz.render.text import Font
from tests.support import assert_one_error, require, run_cli


@pytest.mark.parametrize("read", [Font.read, read_picture, lambda path: list(sound_frames(path))])
def test_a_link_to_a_device_is_refused(tmp_path, read):
    require(os.name == "posix", "Only POSIX has such links.")
    (link := tmp_path / "link").symlink_to(os.devnull)
    with pytest.raises(KinectVizError, match="a pipe or a device"):
        read(link)


@pytest.fixture
def pipe(tmp_path):
    require(os.name == "posix", "Only POSIX has named pipes among its files.")
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


@pytest.mark.gl
@pytest.mark.parametrize("flag", ["--gestures", "--script"])
def test_a_pipe_is_refused_as_gestures_or_a_script(pipe, flag):
    arguments = "render", "demo", "-o", pipe.with_name("a.png"), "--size", "64x64", flag, pipe
    assert_one_error(run_cli(*arguments, timeout=60), "a pipe or a device")


def test_a_pipe_is_refused_as_an_effect_an_include_or_an_empty_room(pipe):
    (effect := pipe.with_name("a.glsl")).write_text('#include "pipe"')
    for path in (pipe, effect):
        with pytest.raises(KinectVizError, match="a pipe or a device"):
            EffectFile(path, lambda _: None)
    with pytest.raises(KinectVizError, match="a pipe or a device"):
        read_empty_room(pipe)
