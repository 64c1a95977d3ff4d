"""Measures fingers through `kinectviz.open`: their error on labeled hands, their steadiness, and their cost.

    python -m benchmarks.fingers DATA [--labeled MMPOSE/tests/data] [--chart HAGRID/images/gestures.png]

DATA is the folder of real recordings. docs/fingers.md has the results.
"""

import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import kinectviz
from benchmarks.labeled_hands import LabeledHand, labeled_hands
from kinectviz.model.arrays import F64Array
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import Hand
from kinectviz.tracking.pose.files import read_hand_model
from kinectviz.tracking.pose.hand_networks import HandLandmarks, HandNetwork
from kinectviz.tracking.pose.pictures import ColorPicture

_ELSEWHERE = 0.3
"""A found hand whose points are further off than this share of a labeled hand's size is another hand."""
_PARTS = {
    "wrist": [0],
    "thumb's base": [1, 2],
    "knuckles": [5, 9, 13, 17],
    "middle joints": [3, 6, 7, 10, 11, 14, 15, 18, 19],
    "tips": [4, 8, 12, 16, 20],
}
"""The numbers of the points in each part of a hand."""
_CHART_SHAPE = (3, 8)
"""The rows and columns of photographs of one hand in HaGRID's chart."""
_FIRST_TILE = (188, 104)
_TILE_STEPS = (320, 392)
_TILE_SIDE = 294
_PINCHES = ((0, 7), (1, 0))
"""The (row, column) of "grip" and "ok", in which the tips of the thumb and the index finger touch."""


def pixels_of(hand: Hand, frames: FrameSet) -> F64Array:
    """Returns where a hand's points are in the color image of a source without depth."""
    return np.asarray(frames.calibration.color.project(hand.points))


def errors_of(
    label: LabeledHand, others: Sequence[LabeledHand], size: float | None, scratch: Path
) -> tuple[F64Array, bool] | None:
    """Returns (each point's error as a share of the hand's size, whether the side is right), or None if the hand
    is not found. With `size`, the photograph is first scaled so that the hand has that many pixels.

    A found hand does not count if it is nearer to one of the `others`, which are labeled in the same photograph.
    """
    image, scale = Image.open(label.photo).convert("RGB"), size / label.size if size else 1.0
    scaled = image.resize((round(image.width * scale), round(image.height * scale)), Image.Resampling.LANCZOS)
    scaled.save(path := scratch / "color.png", compress_level=1)
    with kinectviz.open(path, fingers=True) as source:
        frames = source[0]
    found = []
    for hand in frames.hands:
        pixels = (pixels_of(hand, frames) + 0.5) * image.size / scaled.size - 0.5
        own, *theirs = (np.linalg.norm(pixels - each.pixels, axis=1) for each in (label, *others))
        if np.nanmean(own) < min([_ELSEWHERE * label.size, *map(np.nanmean, theirs)]):
            found.append((own / label.size, hand.side == label.side))
    return min(found, key=lambda each: np.nanmean(each[0]), default=None)


def report_accuracy(folder: Path) -> None:
    """Prints how far the points are from their labels, for each set and part of the hand, at several sizes."""
    labels = list(labeled_hands(folder))
    with TemporaryDirectory() as scratch:
        for size in (None, 48, 20):
            results = []
            for label in labels:
                others = [each for each in labels if each.photo == label.photo and each is not label]
                results.append((label.photo.parent.name, errors_of(label, others, size, Path(scratch))))
            print(f"Hands of {size} pixels" if size else "Hands as photographed")
            for group in (*dict.fromkeys(name for name, _ in results), "all"):
                own = [result for name, result in results if group in (name, "all")]
                found = [each for each in own if each]
                median = f"{100 * np.nanmedian([errors for errors, _ in found]):.1f} %" if found else "none"
                sides = sum(is_right for _, is_right in found)
                print(f"  {group:14} found {len(found)} of {len(own)}, {sides} sides right, median error {median}")
                if found:
                    table = 100 * np.array([errors for errors, _ in found])
                    parts = (f"{part} {np.nanmedian(table[:, points]):.1f}" for part, points in _PARTS.items())
                    print(f"    {', '.join(parts)}")


def report_network(folder: Path) -> None:
    """Prints the hand network's own error, when it is shown each hand at full size in the crop that the labels
    give.
    """
    network, errors = HandNetwork(read_hand_model()[0]), defaultdict(list)
    for label in labeled_hands(folder):
        color = FrameSet.from_arrays(color=np.asarray(Image.open(label.photo).convert("RGB"))).color
        crop = HandLandmarks(1.0, 1.0, label.pixels, label.pixels).crop(mirrored=False)
        pixels = network.landmarks(ColorPicture(color), crop).pixels[:, :2]
        if np.nanmean(own := np.linalg.norm(pixels - label.pixels, axis=1) / label.size) < _ELSEWHERE:
            errors[label.photo.parent.name].append(own)
    errors["all"] = [own for group in errors.values() for own in group]
    print("The network alone, at full size and cropped by the labels")
    for name, group in errors.items():
        print(f"  {name:14} {len(group)} hands, median error {100 * np.nanmedian(group):.1f} %")


def report_pinches(chart: Path) -> None:
    """Prints the `pinch` of each hand in the first three rows of HaGRID's chart of gestures, at two sizes."""
    image = Image.open(chart).convert("RGB")
    with TemporaryDirectory() as scratch:
        for side in (_TILE_SIDE, 110):
            readings = []
            for row, column in np.ndindex(_CHART_SHAPE):
                left, top = np.add(_FIRST_TILE, np.multiply(_TILE_STEPS, (column, row)))
                tile = image.crop((left, top, left + _TILE_SIDE, top + _TILE_SIDE))
                picture = Image.new("RGB", (400, 300), tile.getpixel((3, 3)))
                picture.paste(
                    tile.resize((side, side), Image.Resampling.LANCZOS), (200 - side // 2, 150 - side // 2)
                )
                picture.save(path := Path(scratch, "color.png"), compress_level=1)
                with kinectviz.open(path, fingers=True) as source:
                    readings += [((row, column) in _PINCHES, hand.pinch) for hand in source[0].hands[:1]]
            pinches = ", ".join(f"{pinch:.2f}" for is_pinch, pinch in readings if is_pinch)
            others = [pinch for is_pinch, pinch in readings if not is_pinch]
            print(
                f"Tiles of {side} pixels: pinches read {pinches}, and {len(others)} others up to {max(others):.3f}"
            )


def report_video(path: Path) -> None:
    """Prints in how many frames of a video a hand is found, how much it jitters, and what two hands cost."""
    with kinectviz.open(path, fingers=True) as source:
        sets = list(source)
    seen = [frames for frames in sets if frames.hands]
    pixels = np.array([pixels_of(frames.hands[0], frames) for frames in seen])
    jitter = np.median(np.linalg.norm(np.diff(pixels, 2, axis=0), axis=2)) / np.ptp(pixels[0], axis=0).max()
    ids = {hand.id for frames in sets for hand in frames.hands}
    print(f"{path.name}: a hand in {len(seen)} of {len(sets)} frames, {len(ids)} ids, jitter {100 * jitter:.2f} %")
    with TemporaryDirectory() as scratch:
        with kinectviz.Recorder(take := Path(scratch, "two.mcap")) as recorder:
            for frames in sets[60:180]:
                image = frames.color.rgb()
                both = np.hstack([image, image[:, ::-1]])
                recorder.write(FrameSet.from_arrays(color=both, time=frames.time, mirrored=False))
        costs = []
        for fingers in (False, True):
            with kinectviz.open(take, fingers=fingers) as source:
                began = time.process_time()
                counts = [len(frames.hands) for frames in source]
                costs.append((time.process_time() - began) / len(counts))
    print(f"{np.mean(counts):.2f} hands cost {1000 * (costs[1] - costs[0]):.1f} ms of CPU time a frame")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--labeled", type=Path, help="the tests/data folder of open-mmlab/mmpose at 759b39c")
    parser.add_argument("--chart", type=Path, help="images/gestures.png of hukenovs/hagrid at 080e189")
    arguments = parser.parse_args()
    report_video(arguments.data / "pose-photos" / "open-hand.mp4")
    if arguments.labeled:
        report_accuracy(arguments.labeled)
        report_network(arguments.labeled)
    if arguments.chart:
        report_pinches(arguments.chart)


if __name__ == "__main__":
    main()
