"""Left stays left in a mirror image, once the source or the user says that it is one."""

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import kinectviz
from kinectviz import Joint
from kinectviz.cli.main import main
from tests.formats.sample_files import read_all
from tests.formats.test_phone_video import with_matrix, write_pictures
from tests.tracking.pose.conftest import estimated, model  # noqa: F401 - fixtures

LIMBS = [f"{joint}_{side}" for joint in ("elbow", "wrist", "knee", "ankle") for side in ("left", "right")]


def write_clip(path, pictures):
    frames = [av.VideoFrame.from_ndarray(np.ascontiguousarray(each), "rgb24") for each in pictures]
    return write_pictures(path, [each.reformat(format="yuv420p") for each in frames], "libx264")


@pytest.fixture(scope="module")
def clips(data, tmp_path_factory):
    """A man who leans to one side, as filmed and flipped."""
    folder = tmp_path_factory.mktemp("mirrored")
    with kinectviz.open(data / "four-views/cam04.mp4") as source:
        pictures = [source[number].color.rgb()[::2, ::2] for number in range(40, 52, 2)]
    flipped = [each[:, ::-1] for each in pictures]
    (folder / "images").mkdir()
    for number, picture in enumerate(flipped):
        Image.fromarray(picture).save(folder / f"images/{number}.png", compress_level=1)
    write_clip(folder / "flipped.mp4", flipped)
    with_matrix(write_clip(folder / "plain.mp4", pictures), -1, 0, 0, 1)
    return folder


def exported_limbs(source, *flags):
    """Returns each joint's mean place about the hips, in the table that `export` writes."""
    table = source.with_name("joints_out.csv")
    assert main(["export", str(source), "-o", str(table), "--force", *map(str, flags)]) == 0
    means = pd.read_csv(table).mean(numeric_only=True)
    return np.array([[means[f"{name}_{axis}"] - means[f"spine_base_{axis}"] for axis in "xyz"] for name in LIMBS])


def miss(limbs, others):
    return np.linalg.norm(limbs - others, axis=1).mean()


@pytest.fixture(scope="module")
def by_model(model):  # noqa: F811
    return "--skeletons", "model", "--pose-model", model


@pytest.fixture(scope="module")
def right(clips, by_model):
    return exported_limbs(clips / "plain.mp4", *by_model)


def test_left_is_left_in_an_export(clips, by_model, right):
    assert miss(exported_limbs(clips / "flipped.mp4", *by_model), right) > 0.3
    assert miss(exported_limbs(clips / "flipped.mp4", *by_model, "--mirrored"), right) < 0.08
    assert miss(exported_limbs(clips / "turned.mp4", *by_model), right) < 0.08
    assert miss(exported_limbs(clips / "images", *by_model, "--mirrored"), right) < 0.08


def test_a_take_keeps_it_and_can_be_told_later(clips, by_model, right, caplog):
    for name, flags in (("told", ["--mirrored"]), ("untold", map(str, by_model))):
        assert main(["record", str(clips / "flipped.mp4"), "-o", str(clips / f"{name}.mcap"), *flags]) == 0
    assert miss(exported_limbs(clips / "told.mcap", *by_model), right) < 0.08
    assert miss(exported_limbs(clips / "untold.mcap", *by_model, "--mirrored"), right) < 0.08
    with kinectviz.open(clips / "untold.mcap", mirrored=True) as source:
        assert "Add --skeletons model" in "".join(source.notes)


def test_the_skeleton_lies_on_the_mirror_image(clips, estimated):  # noqa: F811
    plain, flipped = (
        read_all(clips / name, mirrored=name != "plain.mp4", **estimated)[-1]
        for name in ("plain.mp4", "flipped.mp4")
    )
    (column, row), (flipped_column, flipped_row) = (
        frames.calibration.project_to_color(frames.bodies[0].positions[Joint.WRIST_LEFT])
        for frames in (plain, flipped)
    )
    assert (plain.color.width - 1 - flipped_column, flipped_row) == pytest.approx((column, row), abs=10)


def test_a_lens_given_later_is_that_of_the_color_images(clips, by_model, tmp_path):
    """The body index that the model adds is smaller than they are."""
    assert main(["export", str(clips / "plain.mp4"), "-o", str(tmp_path / "out"), *map(str, by_model)]) == 0
    frames = read_all(tmp_path / "out", intrinsics=(840, 840, 270, 480))[0]
    assert (frames.calibration.color.fx, frames.calibration.color.cy) == (840, 480)
    assert frames.body_index.shape[0] == frames.calibration.depth.height < frames.color.height
