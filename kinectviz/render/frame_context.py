"""The frame context is what every drawing pass needs to know for one picture."""

from dataclasses import dataclass

from pyglm import glm

from kinectviz.model.frame_set import FrameSet
from kinectviz.render.gl.program import Inputs
from kinectviz.render.sensor_images import SensorImages
from kinectviz.settings.drawing import RenderSettings


@dataclass(frozen=True)
class FrameContext:
    """The frame set, settings and shared uniforms that every drawing pass needs.

    The compositor makes one for each draw.
    """

    frames: FrameSet
    settings: RenderSettings
    images: SensorImages
    inputs: Inputs
    """The uniforms that passes share: calibration, skeleton, floor and the ramps of depth and infrared."""
    defines: tuple[str, ...]
    world_from_camera: glm.mat4
    has_floor: bool
    has_people: bool
    depth_range: tuple[float, float]
    use_compute: bool
