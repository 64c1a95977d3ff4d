"""Declares the picture outputs that come with kinectviz. pyproject.toml lists them as entry points.

Every command imports this module, so it names the outputs' classes as text and imports none of them.
"""

from kinectviz.settings.declared import SettingsGroup, setting
from kinectviz.settings.kinds import Number
from kinectviz.settings.plugins import OutputPlugin


class StreamOptions(SettingsGroup):
    """The options of a video stream that is sent to a URL."""

    send_mbps: float = setting(8.0, Number(0.1, 100), "the most megabits a second for a URL")


SPOUT = OutputPlugin("kinectviz.outputs.video.shared_textures:Spout")
SYPHON = OutputPlugin("kinectviz.outputs.video.shared_textures:Syphon")
NDI = OutputPlugin("kinectviz.outputs.video.ndi:NdiOutput")
DEMO = OutputPlugin("kinectviz.outputs.video.demo:DemoProjector")
STREAM = OutputPlugin(
    "kinectviz.outputs.video.stream:StreamOutput", options=StreamOptions, schemes=("udp", "rtsp", "rtmp")
)
