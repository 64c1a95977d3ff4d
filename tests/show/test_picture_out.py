import shutil
import socket
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from kinectviz import Body, Joint, KinectVizError
from kinectviz.outputs.video import shared_textures
from tests.render.scenes import drawn, room
from tests.show.conftest import free_port, packet, send_to
from tests.show.receivers import LISTENING_SERVER, NDI_ROUND_TRIP, UdpReceiver
from tests.show.takes import numbered_set, write_take
from tests.sources.fakes import eventually
from tests.support import require, require_module

TOP_HALF = "0,0,1,0,1,0.5,0,0.5"


def test_osc_changes_the_picture_that_a_show_without_a_window_sends(tmp_path):
    write_take(tmp_path / "a.mcap", numbers=range(5))
    (tmp_path / "a.toml").write_text('source = "a.mcap"\ncloud = false\ngrid = false\nskeleton = false')
    with closing(UdpReceiver()) as receiver:
        port, upper = free_port(), (10, 80)
        flags = f"--config a.toml --no-window --send {receiver.url} --osc-in {port} --send-size 160x90"
        command = [sys.executable, "-m", "kinectviz", *flags.split(), "--corner-pin", TOP_HALF]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as show:
            try:
                eventually(lambda: receiver.shows((0, 0, 0), upper))
                send_to(port, packet("command", "pause"), packet("background", "#ff8020"))
                eventually(lambda: receiver.shows((255, 128, 32), upper))
                assert (receiver.picture.shape, receiver.shows((0, 0, 0))) == ((90, 160, 3), True)
                count = receiver.count
                eventually(lambda: receiver.count > count + 10)  # though nothing changes
            finally:
                show.terminate()
            assert (show.stderr.read(), show.wait(30)) == ("", 0)


def test_a_receiver_may_come_late_and_again(start_stage):
    first = UdpReceiver()
    stage = start_stage(send=first.url, background="00ff00", send_size="65x49")
    with closing(first):
        stage.until(lambda: first.shows((0, 255, 0)))
    with closing(UdpReceiver(first.port)) as second:
        stage.until(lambda: second.shows((0, 255, 0)))


@pytest.mark.parametrize(("scheme", "kind"), [("rtmp", "flv"), ("rtsp", "rtsp")])
def test_a_server_that_is_absent_is_reported_once_and_gets_pixels_when_it_starts(start_stage, caplog, scheme, kind):
    url = f"{scheme}://127.0.0.1:{free_port(socket.SOCK_STREAM)}/live/secret-key"
    stage = start_stage(send=url, background="0000ff")
    stage.until(lambda: "refused" in caplog.text)
    with subprocess.Popen([sys.executable, "-c", LISTENING_SERVER, url, kind], stdout=subprocess.PIPE) as server:
        try:
            stage.until(lambda: server.poll() is not None)
        finally:
            server.kill()
        assert list(map(int, server.stdout.read().split())) == pytest.approx([64, 48, 0, 0, 255], abs=3)
    assert "secret-key" not in caplog.text
    assert caplog.text.partition("Working again")[0].count("refused") == 1


def test_a_server_that_never_answers_holds_up_no_picture(start_stage):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        stage = start_stage(send=f"rtmp://127.0.0.1:{server.getsockname()[1]}/live", send_size="640x360")
        stage.run_for(0.1)
        with server.accept()[0]:
            pictures = stage.loop.pictures
            stage.until(lambda: stage.loop.pictures > pictures + 10)
            assert not any(is_good for _, is_good in stage.connections.picture.current.statuses())


def test_ndi_carries_the_picture_with_its_alpha(tmp_path):
    require_module("cyndilib")
    is_possible = shutil.which("ip") and not subprocess.run(["unshare", "--net", "true"]).returncode
    require(is_possible, "NDI searches the network, and no network namespace can be made for it here")
    take = write_take(tmp_path / "a.mcap", lambda _: False, [0])
    settings = {"view": "depth", "background": "transparent", "size": "320x180", "corner_pin": TOP_HALF}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    show = [take, "--no-window", "--no-legend", "--send", "ndi:stage", *flags]
    command = ["unshare", "--net", "--mount", sys.executable, "-c", NDI_ROUND_TRIP, *show]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    got = np.load(tmp_path / "ndi.npy").astype(int)
    assert np.abs(got[40, 160, :3] - drawn(numbered_set(0, False), **settings)[40, 160]).max() < 6
    assert (got[40, 160, 3], got[140, 160, 3]) == (255, 0)


@pytest.mark.parametrize(("route", "platform"), [("spout", "win32"), ("syphon", "darwin")])
def test_a_shared_texture_is_handed_over_top_row_first(start_stage, monkeypatch, route, platform):
    """Their libraries cannot run here, so this holds only our side of the calls."""
    with pytest.raises(KinectVizError, match="works only on"):
        start_stage(send=f"{route}:stage")
    calls = []
    sender = SimpleNamespace(
        setSenderName=calls.append,
        sendTexture=lambda texture, _, width, height, invert, __: (
            not calls.append((texture, (width, height), not invert))
        ),
        publish_frame_texture=lambda texture, size, is_flipped: calls.append((texture, size, is_flipped)),
        releaseSender=list,
        stop=list,
    )
    library = SimpleNamespace(
        SpoutSender=lambda: sender,
        SyphonOpenGLServer=lambda name, _: calls.append(name) or sender,
        loadBundleFunctions=lambda _, found, __: found.update(CGLGetCurrentContext=object),
    )
    monkeypatch.setattr(shared_textures, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(shared_textures, "import_extra", lambda *_: library)
    stage = start_stage(send=f"{route}:stage", send_size="32x16", background="ff0000", corner_pin=TOP_HALF)
    stage.until(lambda: calls[1:])
    texture = stage.connections.picture.current._canvas.texture
    assert calls[:2] == ["stage", (texture.glo, (32, 16), True)]
    assert np.frombuffer(texture.read(), np.uint8).reshape(16, 32, 4)[[2, 13], 16, 0].tolist() == [255, 0]


def test_osc_out_places_joints_on_the_picture_as_it_is_sent(start_stage, receiver):
    positions = np.full((25, 3), np.nan)
    positions[Joint.HEAD] = 0.5, 0.4, 1.5
    sets = (room(2000, bodies=[Body(1, positions)], time=number / 30) for number in range(3000))
    look = {"skeleton": True, "view": "depth", "dim": 1, "flip_y": True, "corner_pin": TOP_HALF, "size": "320x240"}
    stage = start_stage(source=sets, osc=receiver.address, osc_extras="picture", **look)
    stage.until(lambda: stage.show.compositor.people)
    rows, columns = np.nonzero(stage.show.compositor.finishing.read().max(axis=2) > 50)
    heard = len(receiver.values("/players/1/head/picture"))
    places = stage.until(lambda: receiver.values("/players/1/head/picture")[heard + 2 :])
    assert places[-1] == pytest.approx((columns.mean() / 320, rows.mean() / 240), abs=0.01)
