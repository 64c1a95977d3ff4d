"""Declares the drivers that come with kinectviz, and their own options. pyproject.toml lists them as entry points.

Every command imports this module, so it names the drivers' classes as text and imports none of them.
"""

import sys
from functools import partial
from pathlib import Path

from kinectviz.model.poses import NO_POSE, Pose
from kinectviz.settings.declared import SettingsGroup, setting
from kinectviz.settings.kinds import POSE, Choice, Number, Switch
from kinectviz.settings.plugins import DriverPlugin, SimulatorPlugin
from kinectviz.settings.source import SourceOptions

DEMO_SCENES = (
    "room",
    "empty-room",
    "hands",
    "wall",
    "crowd",
    "crowd-slant",
    "floor-marks",
    "table",
    "table-idle",
    "table-marks",
    "sand",
)


class Kinect1Options(SettingsGroup):
    """The options of the Kinect v1."""

    tilt: int | None = setting(
        None, Number(-27, 27, "DEGREES", whole=True), "Kinect v1: turns its motor; up is positive"
    )
    near_mode: bool = setting(False, Switch(), "Kinect v1 on Windows: see from 0.4 m, not 0.8 m")
    seated: bool = setting(False, Switch(), "Kinect v1 on Windows: track the upper body alone")


class Kinect2Options(SettingsGroup):
    """The options of the Kinect v2."""

    depth_decoder: str | None = setting(
        None, Choice(("cpu", "gl", "cl", "cuda")), "Kinect v2 off Windows: what computes depth (default: a GPU)"
    )


class AzureOptions(SettingsGroup):
    """The options of the Azure Kinect."""

    body_processor: str = setting(
        "gpu", Choice(("gpu", "cpu", "cuda", "tensorrt", "directml")), "Azure Kinect: what tracks bodies"
    )


class DemoOptions(SettingsGroup):
    """The options of the demo."""

    seed: int = setting(0, Number(0, 2**32 - 1, whole=True), "chooses the demo's performance")
    demo_scene: str = setting("room", Choice(DEMO_SCENES), "what the demo's sensor looks at")
    demo_people: int = setting(12, Number(1, 50, whole=True), "how many people are in the demo's crowd")
    demo_ambient: float = setting(
        0.15, Number(0, 100), "the demo's room light while its projector is on, as a multiple of that one's white"
    )
    demo_pose: Pose = setting(NO_POSE, POSE, "where the demo's sensor stands, from its usual place")


def _on_windows(microsoft_driver: str, options: SourceOptions) -> str | None:
    """Returns `microsoft_driver` on Windows, unless the user has named a libfreenect library. Otherwise None."""
    wants_freenect = "freenect" in Path(options.driver_library or "").name
    return microsoft_driver if sys.platform == "win32" and not wants_freenect else None


KINECT2 = DriverPlugin(
    "kinectviz.drivers.kinect2.freenect2:Freenect2Driver",
    alternative=partial(_on_windows, "kinectviz.drivers.kinect2.sdk:Kinect2SdkDriver"),
    options=Kinect2Options,
    search_order=1,
)
KINECT1 = DriverPlugin(
    "kinectviz.drivers.kinect1.freenect:FreenectDriver",
    alternative=partial(_on_windows, "kinectviz.drivers.kinect1.sdk:Kinect1SdkDriver"),
    options=Kinect1Options,
    search_order=2,
)
AZURE = DriverPlugin("kinectviz.drivers.azure.driver:AzureDriver", options=AzureOptions, search_order=3)
REALSENSE = DriverPlugin("kinectviz.drivers.realsense:RealSenseDriver", search_order=4)
ORBBEC = DriverPlugin("kinectviz.drivers.orbbec:OrbbecDriver", search_order=5)
OPENNI = DriverPlugin("kinectviz.drivers.openni:OpenNiDriver", suffixes=(".oni",), search_order=6)
WEBCAM = DriverPlugin("kinectviz.drivers.webcam.driver:WebcamDriver", search_order=7)
STREAM = DriverPlugin(
    "kinectviz.drivers.video_stream:StreamDriver",
    schemes=("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "srt", "udp", "tcp"),
)
ZENOH = DriverPlugin("kinectviz.network.client:NetworkDriver", schemes=("zenoh",))
DEMO = SimulatorPlugin(
    "kinectviz.drivers.demo.recording:DemoRecording", options=DemoOptions, pose_option="demo_pose"
)
