"""What the pose model takes of a source, and what the user must be told of the result."""

from collections.abc import Collection

from kinectviz.model.calibration import Calibration, cached_with_calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.model.lens import Lens
from kinectviz.model.provider import Provider
from kinectviz.model.usual_calibration import V2_DEPTH

PICTURES = frozenset({Stream.DEPTH, Stream.COLOR})
ESTIMATED = frozenset({Stream.BODIES, Stream.BODY_INDEX})

_LONGEST_MASK_SIDE = 640
_USUAL_FOCAL = 0.82
"""In lengths of the picture's longer side: 63 degrees."""


def check_pictures(source: Provider, streams: Collection[Stream]) -> None:
    if not PICTURES.intersection(streams):
        raise KinectVizError(
            f"The pose model needs depth or color, and {source.name} has neither. Leave out --skeletons model."
        )


def note_estimated(source: Provider, streams: Collection[Stream]) -> None:
    guess = "" if Stream.DEPTH in streams else " Without depth, distance is a guess from each person's size."
    source.note(f"A pose model estimates the bodies of {source.name}.{guess}")


@cached_with_calibration
def seen_in_color(calibration: Calibration, is_known: bool) -> Calibration:
    """Without depth, camera space is the color camera's, and the body index a small copy of its picture.

    A source that knows nothing of its optics carries a Kinect v2's, whose mirroring would swap left and right.
    """
    lens = calibration.color
    width, height = lens.width, lens.height
    if not is_known and calibration.depth == V2_DEPTH:
        focal = max(1.0, _USUAL_FOCAL * max(width, height))
        lens = Lens(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
    step = -(-max(width, height) // _LONGEST_MASK_SIDE)
    return Calibration(lens.resized(-(-width // step), -(-height // step)), lens)
