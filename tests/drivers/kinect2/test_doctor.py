import re
import sys
from types import SimpleNamespace

import pytest

from kinectviz import FrameSet
from kinectviz.cli.doctor_sensor import judge_stream
from kinectviz.drivers.kinect2.sdk import Kinect2SdkDriver
from kinectviz.model.frames import SENSOR_STREAMS, Stream
from kinectviz.sources.live_pairing import StreamStats
from tests.drivers.kinect2.wine_runner import NO_RUNTIME
from tests.support import run_cli

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="steers Mesa")


@on_linux
@pytest.mark.parametrize(("version", "path"), [("4.5", "compute"), ("3.3", "raster")])
@pytest.mark.gl
def test_off_windows_it_names_the_gpu_path_and_a_missing_kinect_is_no_failure(version, path):
    result = run_cli("doctor", env={"MESA_GL_VERSION_OVERRIDE": version, "LIBGL_ALWAYS_SOFTWARE": "1"})

    assert result.returncode == 0, result.stdout
    for phrase in ("System: Linux", f"OpenGL: {version}", "llvmpipe", f"GPU path: {path}", "needs Windows"):
        assert phrase in result.stdout


@on_linux
def test_without_opengl_it_fails_with_a_remedy_and_goes_on():
    result = run_cli("doctor", env={"MESA_GL_VERSION_OVERRIDE": "2.1", "LIBGL_ALWAYS_SOFTWARE": "1"})

    assert result.returncode == 1
    assert re.search("FAILED +OpenGL.*Mesa.*Kinect runtime", result.stdout, re.DOTALL)
    assert "Traceback" not in result.stderr


def test_each_stream_is_measured(windows):
    run = windows.kinectviz("doctor", "--seconds", 2, "--wait", 60, scenario="color_fps=15,body_lag=600")

    assert run.returncode == 0, run.stdout + run.stderr
    rates = {name: float(rate) for name, rate in re.findall(r"Stream (\w+): ([\d.]+) fps", run.stdout)}
    assert set(rates) == set(SENSOR_STREAMS)
    assert 0 < rates["color"] < 17
    assert rates["color"] < rates["depth"] < 33
    assert re.search(r"note +Stream bodies: .* \d{3} ms after depth.*too late to pair", run.stdout), run.stdout
    run.assert_clean()


def test_a_missing_sensor_or_runtime_fails_with_likely_causes(windows):
    absent = windows.kinectviz("doctor", "--wait", 1, scenario="absent=1")
    assert absent.returncode == 1
    assert re.search("ok +Kinect runtime.*FAILED +Sensor.*Power.*USB 3", absent.stdout, re.DOTALL)

    no_runtime = windows.kinectviz("doctor", env=NO_RUNTIME)
    assert no_runtime.returncode == 1
    assert re.search("FAILED +Kinect runtime.*Kinect20.dll", no_runtime.stdout, re.DOTALL)


@pytest.mark.parametrize(
    ("stream", "rate", "lag_ms", "ever_paired", "pattern"),
    [
        (Stream.BODIES, 30, 60, True, "ok .*30.0 fps, 60 ms after depth, nobody in view$"),
        (Stream.BODIES, 30, 400, False, "note .*400 ms after depth.*too late.*300 ms.*--sync newest.*DirectX"),
        (Stream.BODIES, 30, None, False, "FAILED .*30.0 fps, nobody.*never paired with depth"),
        (Stream.BODIES, 0, None, False, "FAILED .*no frames arriving.*DirectX"),
        (Stream.COLOR, 15, -4, True, "note .*4 ms before depth.*dim light"),
        (Stream.DEPTH, 15, 0, True, "note .*15.0 fps; 30 fps is usual.*USB 3"),
    ],
)
def test_a_rate_and_a_lag_are_explained(stream, rate, lag_ms, ever_paired, pattern):
    kinect = SimpleNamespace(
        streams=set(SENSOR_STREAMS), usual_rate=30, slowness_causes=Kinect2SdkDriver.slowness_causes
    )
    stats = StreamStats(rate, 0, lag_ns=lag_ms and lag_ms * 1_000_000)
    finding = judge_stream(kinect, stream, stats, ever_paired, FrameSet.from_arrays(bodies=[]))

    assert re.match(pattern, " ".join(str(finding).split()))
