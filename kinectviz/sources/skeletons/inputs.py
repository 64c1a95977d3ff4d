"""The streams and the calibration that the pose model needs of a source, and what it must assume."""

from collections.abc import Collection

from kinectviz.model.calibration import Calibration, cached_with_calibration
from kinectviz.model.described import Described
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.model.usual_calibration import ASSUMED_COLOR_LENS, V2_DEPTH, color_only_calibration

PICTURES = frozenset({Stream.DEPTH, Stream.COLOR})
"""The streams that the pose model reads."""
ESTIMATED = frozenset({Stream.BODIES, Stream.BODY_INDEX})
"""The streams that the pose model makes."""

_LONGEST_MASK_SIDE = 640
_ASSUMED_SIZE = "Without depth, distance is a guess that takes each person for an adult of usual size."


def check_pictures(source: Described, streams: Collection[Stream]) -> None:
    """Raises KinectVizError if these streams have neither depth nor color for the model to read."""
    if not PICTURES.intersection(streams):
        raise KinectVizError(
            f"The pose model needs depth or color, and {source.name} has neither. Leave out --skeletons model."
        )


def note_estimated(source: Described) -> None:
    """Tells the user that the source's bodies are a pose model's estimates."""
    source.note(f"A pose model estimates the bodies of {source.name}.")


def assumed_without_depth(calibration: Calibration | None, is_known: bool) -> dict[str, str]:
    """Returns the assumptions that the pose model makes to place people in 3D from color alone.

    Each is a sentence for the user, under the key "size" or, if the lens is a guess, "lens". `is_known` says
    whether the calibration really is the sensor's.
    """
    lens = {"lens": ASSUMED_COLOR_LENS} if calibration and is_placeholder(calibration, is_known) else {}
    return lens | {"size": _ASSUMED_SIZE}


@cached_with_calibration
def seen_in_color(calibration: Calibration, is_known: bool) -> Calibration:
    """Returns the calibration for bodies that are estimated from color alone.

    Camera space is then the color camera's, and the body index lines up with the color image, at a reduced size.
    `is_known` says whether `calibration` really is the sensor's.
    """
    lens = calibration.color
    width, height = lens.width, lens.height
    if is_placeholder(calibration, is_known):
        lens = color_only_calibration((width, height), None).color
    step = -(-max(width, height) // _LONGEST_MASK_SIDE)
    return Calibration(lens.resized(-(-width // step), -(-height // step)), lens)


def is_placeholder(calibration: Calibration, is_known: bool) -> bool:
    """Returns whether the calibration is just a stand-in: the Kinect v2's, which earlier releases stored with any
    video. Using it would swap left and right, because it is mirrored.

    `is_known` says that the calibration really is the sensor's.
    """
    return not is_known and calibration.depth == V2_DEPTH
