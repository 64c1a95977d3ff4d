from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from kinectviz import FrameSet
from kinectviz.model.calibration import Calibration
from kinectviz.model.frames import ColorFrame
from kinectviz.model.lens import Lens
from kinectviz.model.pixel_formats import MATRICES, PIXEL_FORMATS, RANGES, pixels_to_rgb, rgb_from_samples
from kinectviz.model.rectifying import through_one_pinhole, unmirrored_color
from kinectviz.model.registration import NOWHERE, _painted, seen_by_color


def stored_values(layout, planes, channel, rows, columns):
    """One channel's values, read byte by byte as the table of layouts describes them."""
    plane = layout.planes[channel.plane]
    starts = columns // plane.across * plane.texel_bytes
    texel = sum(
        planes[channel.plane][rows // plane.down, starts + byte].astype(np.int64) << 8 * byte
        for byte in range(plane.texel_bytes)
    )
    return texel >> channel.shift + columns % 2 * channel.odd_shift & (1 << channel.bits) - 1


@pytest.mark.parametrize("size", [(1, 1), (2, 1), (1, 3), (6, 4), (333, 811)], ids=str)
@pytest.mark.parametrize("layout", PIXEL_FORMATS.values(), ids=PIXEL_FORMATS)
def test_colors_are_within_rounding_of_the_exact_ones(layout, size):
    noise = np.random.default_rng(0).integers(0, 256, layout.frame_bytes(*size), np.uint8)
    planes = tuple(np.pad(plane, ((0, 1), (0, 3))) for plane in layout.split(noise, *size))
    rows, columns = np.mgrid[: size[1], : size[0]]
    values = np.dstack([stored_values(layout, planes, channel, rows, columns) for channel in layout.channels])
    for coding in product(MATRICES, RANGES):
        weights = rgb_from_samples(layout, *coding)
        exact = (values @ weights[:, : values.shape[2]].T + weights[:, 3]).clip(0, 255)
        frame = ColorFrame(0, 0, *size, layout, planes, *coding)
        rgb = frame.rgb()
        assert np.abs(rgb - exact).max() < 0.6
        assert rgb.flags.c_contiguous
        assert np.array_equal(unmirrored_color(frame).rgb(), rgb[:, ::-1])
        assert np.array_equal(pixels_to_rgb(layout, planes, columns, rows, weights), rgb)


@pytest.mark.parametrize("coding", list(product(MATRICES, RANGES)))
def test_grays_have_no_tint(coding):
    luma, neutral = np.arange(256, dtype=np.uint8)[None], np.full((1, 256), 128, np.uint8)
    rgb = ColorFrame(0, 0, 256, 1, PIXEL_FORMATS["i444"], (luma, neutral, neutral), *coding).rgb()
    assert (rgb == rgb[..., :1]).all()


@pytest.mark.parametrize("largest", [(1, 1), (2, 2), (4, 4), (20, 1), (2, 15), (20, 15)], ids=str)
def test_boxes_of_any_size_are_painted_with_the_least_value(largest):
    random, expected = np.random.default_rng(0), np.full((60, 80), 2**16 - 1)
    sizes = random.integers(1, largest, (200, 2), endpoint=True)
    # Many boxes lie against the image's edges.
    (left, top), (widths, heights) = random.integers(-9, (89, 69), (200, 2)).clip(0, (80, 60) - sizes).T, sizes.T
    values = random.integers(0, 5000, 200).astype(np.uint16)
    for x, y, width, height, value in zip(left, top, widths, heights, values, strict=True):
        box = expected[y : y + height, x : x + width]
        np.minimum(box, value, out=box)
    boxes = np.stack([top * 80 + left, widths, heights]).astype(np.int32)
    batches = [(boxes[:, part], values[part]) for part in (np.s_[:0], np.s_[:1], np.s_[1:9], np.s_[9:])]
    assert np.array_equal(_painted((80, 60), np.uint16, batches), expected)


@pytest.fixture
def steps():
    """A set with steps in its depth, whose cameras have distortion, correction tables and an offset."""
    random, pose = np.random.default_rng(0), np.eye(4)
    pose[:3, 3] = 0.05, 0.01, 0.004
    depth = Lens(256, 160, 200, 200, 128, 80, True, (0.1, -0.2, 0.05, 0.02), (0.002, -0.001))
    color = Lens(400, 240, 330, 330, 200, 120, True, (0.05,), (0.001, 0.001))
    tables = [np.full((160, 256, channels), 0.3, np.float32) for channels in (2, 4)]
    millimeters = (random.integers(0, 4, (10, 16)) * 700).repeat(16, axis=0).repeat(16, axis=1)
    rgb = random.integers(0, 256, (240, 400, 3), np.uint8)
    return FrameSet.from_arrays(millimeters, rgb, calibration=Calibration(depth, color, pose, *tables))


def test_pixels_and_colors_agree_with_projecting_the_points(steps):
    pixels = steps.color_pixels()
    seen = ~np.isnan(pixels[..., 0])
    assert 0.4 < seen.mean() < 0.8
    assert np.abs(pixels - steps.calibration.project_to_color(steps.points()))[seen].max() < 0.001
    columns, rows = np.rint(pixels[seen]).astype(int).T
    assert np.array_equal(steps.point_colors()[seen], steps.color.rgb()[rows, columns])
    assert (steps.point_colors()[~seen] == 128).all()


def test_each_registered_pixel_names_the_reading_that_it_shows(steps):
    millimeters = steps.depth.millimeters
    depths, sources, shown = seen_by_color(millimeters, steps.calibration, (400, 240))
    depth = np.where(shown == NOWHERE, 0, depths[shown])
    assert np.array_equal(depth, steps.depth_in_color())
    assert np.array_equal(depth, np.where(shown == NOWHERE, 0, millimeters.ravel()[sources[shown]] + 4))


def test_straightened_color_is_interpolated_between_its_four_neighbors(steps):
    rgb, lens = steps.color.rgb().astype(float), steps.calibration.color
    straight = through_one_pinhole(steps)
    pixels = lens.project(np.dstack([straight.calibration.rays, np.ones((240, 400))]))
    is_inside = ((pixels > 0) & (pixels < (399, 239))).all(axis=-1)
    (left, top), (across, down) = (each.T for each in np.divmod(pixels[is_inside], 1))
    exact = sum(
        rgb[top.astype(int) + row, left.astype(int) + column] * (share_down * share_across)[:, None]
        for row, share_down in enumerate((1 - down, down))
        for column, share_across in enumerate((1 - across, across))
    )
    errors = straight.color.rgb()[is_inside] - exact
    assert np.abs(errors).max() < 1.5
    assert abs(errors.mean()) < 0.02
    is_outside = ((pixels < -0.51) | (pixels > (399.51, 239.51))).any(axis=-1)
    assert is_outside.any()
    assert not straight.color.rgb()[is_outside].any()


@pytest.mark.parametrize("reading", [0, 1, 2**16 - 1])
def test_depth_that_is_missing_or_out_of_reach_gives_empty_images(steps, reading):
    depth = replace(steps.depth, millimeters=np.full((160, 256), reading, np.uint16))
    frames = replace(steps, parts={**steps.parts, depth.stream: depth})
    assert not frames.depth_in_color().any()
    assert (seen_by_color(depth.millimeters, steps.calibration, (400, 240)).shown == NOWHERE).all()
    assert np.isnan(frames.color_pixels()).all() == (reading < 2)
