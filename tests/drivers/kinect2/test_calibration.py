"""The fit, and the choice of color coding, which need no SDK."""

from concurrent.futures import wait

import numpy as np
import pytest

from kinectviz.drivers.fitting import PROBE_MILLIMETERS, MapperTables, fit_calibration
from kinectviz.drivers.kinect2.calibrator import Calibrator
from kinectviz.drivers.kinect2.color_coding import ColorCoding
from kinectviz.model.clock import SECOND
from tests.drivers.kinect2 import scene


def tables_of(unit, color_pixels=None):
    points = scene.points_at_one_meter(unit)
    color_pixels = color_pixels or (lambda points: scene.color_pixels(points, unit))
    maps = [color_pixels(points * millimeters / 1000) for millimeters in PROBE_MILLIMETERS]
    return MapperTables(points[..., :2].astype(np.float32), np.array(maps, np.float32))


def factory_color_pixels(points):
    """A cubic in the ray and a shift by 1 / z, as in a real sensor's factory data."""
    x, y, z = points[..., 0] / points[..., 2], -points[..., 1] / points[..., 2], points[..., 2]
    column = 962 + 1058 * x + 4 * y + 7 * x * x - 3 * x * y + 21 * x**3 + 16 * x * y * y + 56.2 / z
    return np.stack([column, 551 - 4 * x + 1059 * y + 6 * x * y - 5 * y * y + 18 * x * x * y + 22 * y**3], axis=-1)


def test_only_the_camera_that_no_lens_fits_gets_a_table():
    calibration = fit_calibration(tables_of(1, factory_color_pixels))

    assert calibration.depth_correction is None
    assert calibration.color_correction is not None
    for z in (0.5, 1.1, 8):
        points = scene.points_at_one_meter(1)[::3, ::7] * z
        assert np.abs(calibration.project_to_color(points) - factory_color_pixels(points)).max() < 0.1


def test_unmapped_pixels_do_not_spoil_the_rest():
    tables = tables_of(2)
    tables.color_pixels[0, :20] = tables.color_pixels[2, :, :15] = tables.rays[0, 0] = -np.inf

    points = scene.points_at_one_meter(2)[25::5, 20::5] * 2
    assert np.abs(fit_calibration(tables).project_to_color(points) - scene.color_pixels(points, 2)).max() < 0.1


def test_a_mapper_that_breaks_the_model_is_told_of(caplog):
    fit_calibration(tables_of(0, lambda points: scene.color_pixels(points) + 3 * points[..., 2:] ** 2))
    assert "Color may lie up to" in caplog.text


@pytest.mark.parametrize("junk", [0, np.nan, -np.inf])
def test_junk_is_no_calibration(junk):
    good = tables_of(0)
    assert fit_calibration(MapperTables(np.full_like(good.rays, junk), good.color_pixels)) is None
    assert fit_calibration(MapperTables(good.rays, np.full_like(good.color_pixels, junk))) is None


def test_rays_of_no_such_lens_are_no_calibration():
    good = tables_of(0)
    assert fit_calibration(MapperTables(good.rays * 1000, good.color_pixels)) is None


def calibration_after(calibrator, tables, now_ns):
    calibrator.read_if_due(lambda: tables, now_ns)
    wait(filter(None, [calibrator._fit]))
    calibrator.collect(now_ns)
    return calibrator.calibration


def test_typical_values_stand_in_and_another_sensor_brings_its_own(caplog):
    calibrator = Calibrator(None)
    calibrator.read_if_due(lambda: None, 0)
    assert calibrator.calibration is None
    assert calibration_after(calibrator, None, 4 * SECOND).depth.fx == 365.15
    assert "gives no calibration" in caplog.text
    assert calibration_after(calibrator, tables_of(1), 5 * SECOND).depth.fx == pytest.approx(368.9)
    calibrator.read_again()
    assert calibration_after(calibrator, tables_of(0), 6 * SECOND).depth.cx == pytest.approx(257.3)
    calibrator.close()


def test_given_intrinsics_replace_the_depth_lens_alone():
    calibrator = Calibrator((300, 301, 250, 200))
    calibration = calibration_after(calibrator, tables_of(1), 0)
    calibrator.close()

    assert calibration.project_to_depth([1, 1, 2]) == pytest.approx((400, 49.5))
    assert calibration.color.cx == pytest.approx(951)


def both_forms(rgb, matrix="bt709", color_range="full"):
    """A frame of one color, as YUY2 and as BGRA."""
    (r, g, b), (kr, kb) = rgb, {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}[matrix]
    y = kr * r + (1 - kr - kb) * g + kb * b
    u, v = (b - y) / (2 - 2 * kb), (r - y) / (2 - 2 * kr)
    if color_range == "limited":
        y, u, v = 16 + y * 219 / 255, u * 224 / 255, v * 224 / 255
    pair = np.rint([y, 128 + u, y, 128 + v]).astype(np.uint8)
    return np.tile(pair, (1080, 960)), np.tile(np.uint8([b, g, r, 255]), (1080, 1920))


@pytest.mark.parametrize("matrix", ["bt601", "bt709"])
@pytest.mark.parametrize("color_range", ["limited", "full"])
def test_one_colorful_frame_settles_the_coding(matrix, color_range):
    coding = ColorCoding()
    coding.learn(*both_forms((220, 150, 110), matrix, color_range), 0)

    assert coding.chosen == (matrix, color_range)
    assert not coding.wants_sample(1000 * SECOND)


def test_black_and_gray_frames_leave_the_question_open():
    coding = ColorCoding()
    for second, rgb in enumerate([(0, 0, 0), (200, 200, 200), (40, 160, 90)]):
        assert coding.wants_sample(3 * second * SECOND)
        coding.learn(*both_forms(rgb), 3 * second * SECOND)
        assert not coding.wants_sample(3 * second * SECOND + 1)
    assert coding.chosen == ("bt709", "full")


def test_a_given_matrix_wins_and_the_range_is_still_found():
    coding = ColorCoding("bt601")
    coding.learn(*both_forms((220, 150, 110)), 0)
    assert coding.chosen == ("bt601", "full")
