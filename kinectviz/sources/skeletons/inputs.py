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
    """Returns what the model has to assume to place people from color alone, as `Provenance.assumed` has it."""
    lens = {"lens": ASSUMED_COLOR_LENS} if calibration and _is_placeholder(calibration, is_known) else {}
    return lens | {"size": _ASSUMED_SIZE}


@cached_with_calibration
def seen_in_color(calibration: Calibration, is_known: bool) -> Calibration:
    """Returns the calibration for bodies that are estimated from color alone.

    Camera space is then the color camera's, and the body index is a small copy of its picture. `is_known` says
    whether the optics really are those of the sensor.
    """
    lens = calibration.color
    width, height = lens.width, lens.height
    if _is_placeholder(calibration, is_known):
        lens = color_only_calibration((width, height), None).color
    step = -(-max(width, height) // _LONGEST_MASK_SIDE)
    return Calibration(lens.resized(-(-width // step), -(-height // step)), lens)


def _is_placeholder(calibration: Calibration, is_known: bool) -> bool:
    """Returns whether the calibration is only the Kinect v2's, which earlier releases stored with any video.

    Its mirroring would swap left and right.
    """
    return not is_known and calibration.depth == V2_DEPTH
