"""Images and video, the calibration files beside them, and an Azure Kinect's Matroska."""

import io
import json

import numpy as np
import pytest
from PIL import Image

import kinectviz
from tests.formats.sample_files import header, write_color, write_depth, write_video
from tests.formats.test_azure import CALIBRATION, RAMP, azure_bytes
from tests.formats.test_bags import ENCODINGS, write_bag
from tests.formats.test_depth_files import FORMS, STACKS
from tests.fuzz.dice import NUMBERS, OTHERS, attempt, fuzzed, with_value
from tests.support import require_module

WIDTH, HEIGHT = 512, 424


def sets_in(path):
    with kinectviz.open(path) as source:
        index = source._pipeline.stored()
        assert index.times_ns.tolist() == sorted(index.times_ns)
        sets = list(index.readable(index.numbers[:20]))
    assert all(frames.color is None or frames.color.rgb().ndim == 3 for frames in sets)
    return sets


def pinhole_of(frames):
    lens = frames.calibration.depth
    return lens.fx, lens.fy, lens.cx, lens.cy


def lens_file(dice, fx, fy, cx, cy):
    rows, size = [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], {"width": WIDTH, "height": HEIGHT}
    by_rows, by_columns = (np.ravel(rows, order).tolist() for order in "CF")
    four = [*([*row, 0] for row in rows), [0, 0, 0, 1]]
    gap, digits, named = dice.one(" ", "\t", ", "), dice.one("", ".18e"), {"fx": fx, "fy": fy, "cx": cx, "cy": cy}
    matrix = "!!opencv-matrix\n   rows: 3\n   data: {}\n"
    name, content = dice.one(
        ("K.txt", "\n".join(gap.join(format(each, digits) for each in row) for row in dice.one(rows, four))),
        (
            "intrinsics.txt",
            "".join(f"{key}{dice.one(' = ', ': ')}{each}\n" for key, each in dice.shuffled(named.items())),
        ),
        ("calib.txt", f"# fx fy cx cy\n{fx} {fy} {cx} {cy}\n".replace(".", dice.one(".", ","))),
        ("intrinsic.json", size | {"intrinsic_matrix": dice.one(by_rows, by_columns, rows)}),
        ("camera.json", dice.one(size | named, {"camera": {"w": WIDTH, "h": HEIGHT} | named})),
        ("scene_camera.json", {"0": {"cam_K": by_rows, "depth_scale": 1.0}}),
        (
            "calib_ir.yaml",
            f"%YAML:1.0\n---\ncameraMatrix: {matrix.format(by_rows)}distortionCoefficients: [0, 0, 0, 0, 0]",
        ),
    )
    return name, content if isinstance(content, str) else json.dumps(content, indent=dice.one(None, 2))


@pytest.fixture
def beside(tmp_path):
    """Reads two depth images with a file beside them. Whatever that holds, they stay whole."""
    for number in range(2):
        write_depth(tmp_path / f"depth/{number}.png", size=(WIDTH, HEIGHT))

    def read(name, data):
        (tmp_path / name).write_bytes(data)
        try:
            with kinectviz.open(tmp_path) as source:
                frames = next(iter(source))
                assert np.ptp(frames.depth.millimeters) == 0
                return frames, len(source), " ".join(source.notes)
        finally:
            (tmp_path / name).unlink()

    return read


@fuzzed(40)
def test_a_lens_is_read_from_any_form_and_one_that_is_spoiled_is_never_passed_over_silently(dice, beside, caplog):
    pinhole = tuple(middle + dice.randint(-999, 999) / 100 for middle in (365, 365, 255, 211))
    name, text = lens_file(dice, *pinhole)
    assert pinhole_of(beside(name, dice.saved(text))[0]) == pytest.approx(pinhole)
    caplog.clear()
    spoiled = dice.one(dice.reworded(text).encode(), dice.damaged(text.encode()))
    if result := attempt(lambda: beside(name, spoiled), name, is_traced=dice.maybe(0.2)):
        frames, count, notes = result
        assert count == 2
        assert np.isclose(pinhole_of(frames), pinhole).sum() >= 2 or name in caplog.text or name in notes


@fuzzed(40)
def test_a_spoiled_list_of_times_or_joints_is_refused_or_leaves_the_images_whole(dice, beside):
    joints = [["time_s", "frame", *header(["head"])], [0.5, 0, 0, 0, 2], [0.6, 1, 0, 0, 2]]
    name, text = dice.one(
        ("depth.txt", "# depth\n1.0 depth/0.png\n1.03 depth/1.png\n"),
        ("joints.csv", "\n".join(",".join(map(str, row)) for row in joints)),
        ("kinectviz.json", '{"version": 1, "stamps_ns": {"depth": [5, 9]}, "calibration": null}'),
    )
    spoiled = dice.one(dice.reworded(text), text[: dice.randrange(len(text))])
    if result := attempt(lambda: beside(name, spoiled.encode()), is_traced=False):
        assert result[0].depth.millimeters[0, 0] in (1000, 200)  # TUM's lists bring TUM's unit


def depths_in(path, data):
    """Each whole frame's number, which its first pixel tells, and its time."""
    path.write_bytes(data)
    depths = [(frames, frames.depth.millimeters) for frames in sets_in(path) if frames.depth]
    return {int(image[0, 0]): frames for frames, image in depths if np.array_equal(image, RAMP + image[0, 0])}


@fuzzed(40)
def test_damage_to_a_matroska_cluster_costs_no_later_frame_and_is_reported(dice, tmp_path, caplog):
    caplog.clear()
    whole, hit = azure_bytes(4, color=b"NV12"), dice.randrange(1, 3)
    starts = np.cumsum([len(part) + 4 for part in whole.split(b"\x1f\x43\xb6\x75")]) - 4
    place = int(starts[hit]) + dice.randrange(48)
    data = dice.one(dice.flipped(whole, [place]), whole[:place] + bytes(8) + whole[place + 8 :], whole[:place])
    got = attempt(lambda: depths_in(tmp_path / "take.mkv", data))
    expected = set(range(4 if len(data) == len(whole) else hit)) - {hit}
    assert got.keys() >= expected or "damaged" in caplog.text
    assert got.keys() >= set(range(hit))
    assert all(got[number].time_ns == number * 200_000_000 + 100_000 for number in expected & got.keys())


@fuzzed(30)
def test_spoiled_matroska_tracks_tags_or_calibration_are_refused_or_leave_depth_whole(dice, tmp_path):
    path, calibration = (
        tmp_path / "take.mkv",
        with_value(CALIBRATION, dice.place_in(CALIBRATION), dice.choice(NUMBERS + OTHERS)),
    )
    if dice.maybe():
        data = azure_bytes(2, calibration=calibration, delay_ns=dice.one(0, 10**9, -(10**10) + 1, 10**30))
        assert attempt(lambda: depths_in(path, data)).keys() == {0, 1}
    else:
        data = dice.damaged(whole := azure_bytes(2), whole.index(b"\x1f\x43\xb6\x75"))
        assert set(attempt(lambda: depths_in(path, data), path.name) or ()) <= {0, 1}


def saved(write, path):
    write(path)
    return path.read_bytes()


def bag_bytes(path):
    require_module("rosbags")
    return write_bag(path, lambda _: {"/cam/depth/image": ENCODINGS["rvl"]}).read_bytes()


MAKERS = {
    "0_depth.png": lambda path: saved(Image.fromarray(RAMP[:48, :64] + 500).save, path),
    "0_color.jpg": lambda path: saved(write_color, path),
    "0_ir.jpg": lambda path: saved(write_color, path),
    "clip.mp4": lambda path: write_video(path, range(6)).read_bytes(),
    "clip.ts": lambda path: write_video(io.BytesIO(), range(6), container="mpegts").getvalue(),
    **{name: lambda path: saved(FORMS[path.name], path) for name in ("most.pgm", "words.tif", "meters.npy")},
    "a.mat": lambda path: saved(STACKS[path.name], path),
    "a.bag": bag_bytes,
}


@pytest.fixture(params=MAKERS)
def media(request, tmp_path):
    path = tmp_path / request.param
    whole, source = MAKERS[path.name](path), tmp_path if path.name.startswith("0") else path
    path.write_bytes(whole)
    return path, source, whole, sets_in(source)


@fuzzed(12)
def test_a_cut_file_gives_only_right_depth_and_a_spoiled_one_is_read_or_refused(dice, media):
    path, source, whole, expected = media
    path.write_bytes(whole[: dice.randrange(len(whole))])
    for got, right in zip(attempt(lambda: sets_in(source), is_traced=False) or (), expected, strict=False):
        assert right.depth is None or np.array_equal(got.depth.millimeters, right.depth.millimeters)
    path.write_bytes(dice.one(dice.damaged(whole, 1200), dice.damaged(whole[::-1], 1200)[::-1]))
    # rosbags and SciPy reserve what a length claims.
    attempt(lambda: sets_in(source), is_traced=path.suffix not in (".bag", ".mat"))
