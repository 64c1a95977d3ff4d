"""States the sizes past which input is refused."""

from kinectviz.model.errors import KinectVizError

MAX_IMAGE_SIDE = 8192
MAX_PLAYERS = 6
MAX_BODIES_IN_FRAME = 64
MAX_SENSORS = 16
MAX_SECONDS = 10_000_000
MAX_JOINT_METERS = 1000
"""The largest coordinate of a joint that is believed. A joint beyond it counts as not tracked."""
MAX_CAMERAS_APART = 10
"""The meters by which a color camera may lie from its depth camera. More is a translation in millimeters."""
MIN_SPEED, MAX_SPEED = 0.1, 8.0
"""The slowest and the fastest speed of a replay, as multiples of real time."""


def check_image_size(width: int, height: int, name: str) -> None:
    """Raises KinectVizError unless an image may have this size.

    Call it before decoding, so that a false header cannot claim memory.
    """
    if not (0 < width <= MAX_IMAGE_SIDE and 0 < height <= MAX_IMAGE_SIDE):
        raise KinectVizError(
            f"{name} is {width}x{height} pixels, and each side must be from 1 to {MAX_IMAGE_SIDE}. "
            "Use an image within that size."
        )
