"""Shows, records, replays and plays with Kinect depth, color and skeletons.

The names here are the public API, which docs/api.md describes. Authors of plug-ins also use `kinectviz.plugins` and
`kinectviz.testing`. Everything in the sub-packages may change.
"""

import logging
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from kinectviz.model.blobs import Blob, Touch
from kinectviz.model.bodies import Body, HandState, Joint, Tracking
from kinectviz.model.calibration import Calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import Hand
from kinectviz.model.lens import Lens
from kinectviz.model.mesh import Mesh
from kinectviz.model.players import Event, EventKind, Player
from kinectviz.model.surface import Surface
from kinectviz.model.wording import RewordingHandler

__version__ = "0.2.0"

logging.getLogger(__name__).addHandler(RewordingHandler())

if TYPE_CHECKING:
    from kinectviz.analysis.motion import Motion
    from kinectviz.export.api import export
    from kinectviz.recording.recorder import Recorder
    from kinectviz.show.controls import ShowControls
    from kinectviz.show.renderer import Renderer
    from kinectviz.sources.source import Source
    from kinectviz.sources.source import open_source as open
    from kinectviz.tracking.tracker import Tracker
    from kinectviz.viewer.launch import view
else:
    _LOADED_ON_USE = {
        "Motion": "analysis.motion:Motion",
        "Recorder": "recording.recorder:Recorder",
        "Renderer": "show.renderer:Renderer",
        "ShowControls": "show.controls:ShowControls",
        "Source": "sources.source:Source",
        "Tracker": "tracking.tracker:Tracker",
        "export": "export",
        "open": "sources.source:open_source",
        "view": "viewer.launch:view",
    }

    def __getattr__(name: str) -> object:
        if name not in _LOADED_ON_USE:
            raise AttributeError(f"module 'kinectviz' has no attribute {name!r}")
        return resolve_name(f"kinectviz.{_LOADED_ON_USE[name]}")

    def __dir__() -> list[str]:
        return [*globals(), *_LOADED_ON_USE]


__all__ = [
    "Blob",
    "Body",
    "Calibration",
    "Event",
    "EventKind",
    "FrameSet",
    "Hand",
    "HandState",
    "Joint",
    "KinectVizError",
    "Lens",
    "Mesh",
    "Motion",
    "Player",
    "Recorder",
    "Renderer",
    "ShowControls",
    "Source",
    "Surface",
    "Touch",
    "Tracker",
    "Tracking",
    "export",
    "open",
    "view",
]
