"""Reads the labeled hands in the `tests/data` folder of open-mmlab/mmpose: FreiHAND, Panoptic and InterHand2.6M."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kinectviz.model.arrays import F64Array

_FROM_INTERHAND = [20, 3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12, 19, 18, 17, 16]
"""InterHand2.6M lists each finger from its tip, and the wrist last."""


class LabeledHand(NamedTuple):
    """One hand in a photograph, with its (21, 2) labeled pixels, which are NaN where a point has no label."""

    photo: Path
    pixels: F64Array
    side: str

    @property
    def size(self) -> float:
        """The longer side of the box around the hand's points, in pixels."""
        return float((np.nanmax(self.pixels, axis=0) - np.nanmin(self.pixels, axis=0)).max())


def labeled_hands(folder: Path) -> Iterator[LabeledHand]:
    """Yields every labeled hand of the three sets in this folder."""
    for name in ("freihand", "panoptic"):
        labels = json.loads((folder / name / f"test_{name}.json").read_text())
        photos = {each["id"]: folder / name / each["file_name"] for each in labels["images"]}
        for each in labels["annotations"]:
            rows, photo = np.reshape(each["keypoints"], (21, 3)), photos[each["image_id"]]
            side = "left" if photo.stem.endswith("_l") else "right"  # FreiHAND has only right hands
            yield LabeledHand(photo, np.where(rows[:, 2:] > 0, rows[:, :2], np.nan), side)
    yield from _interhand(folder / "interhand2.6m")


def _interhand(folder: Path) -> Iterator[LabeledHand]:
    """Yields InterHand2.6M's hands, whose labels are points in space that must be projected into each camera."""
    data, cameras, joints = (
        json.loads((folder / f"test_interhand2.6m_{name}.json").read_text())
        for name in ("data", "camera", "joint_3d")
    )
    for image, labels in zip(data["images"], data["annotations"], strict=True):
        capture = str(image["capture"])
        camera = {key: np.array(values[image["camera"]]) for key, values in cameras[capture].items()}
        world = np.array(joints[capture][str(image["frame_idx"])]["world_coord"])
        points = (world - camera["campos"]) @ camera["camrot"].T
        pixels = points[:, :2] / points[:, 2:] * camera["focal"] + camera["princpt"]
        pixels[~np.ravel(labels["joint_valid"]).astype(bool)] = np.nan
        for side, own in zip(("right", "left"), np.split(pixels, 2), strict=True):
            if labels["hand_type"] in (side, "interacting"):
                yield LabeledHand(folder / image["file_name"], own[_FROM_INTERHAND], side)
