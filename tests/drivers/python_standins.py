"""Cameras for the libraries that are Python modules. Each function plugs one in, and returns its projection.

As much as can be is the real library. The scene is that of tests/standin/makes/bench.h.
"""

import atexit
import os
import threading
import time
from types import SimpleNamespace

import numpy as np

SERIALS = ["001111111111", "002222222222"][: 1 + int(os.environ.get("STANDIN_SECOND", 0))]
TURN = np.array([[0.9998, -0.0100, 0.0173], [0.0102, 0.9999, -0.0099], [-0.0172, 0.0101, 0.9998]])


def scene(size, board, wall, pixel):
    width, height = size
    image = np.full((height, width, *np.shape(board)), wall, pixel)
    image[: height // 2, : width // 2] = board
    return image


def realsense(plug):
    """A software device, with the real library's sensors, profiles, frames and queue."""
    import pyrealsense2 as rs

    from kinectviz.drivers import realsense

    def lens(size, focal, model, terms):
        made = rs.intrinsics()
        made.width, made.height, made.fx, made.fy = *size, focal, focal + 0.4
        made.ppx, made.ppy, made.model, made.coeffs = size[0] / 2 + 3.2, size[1] / 2 - 2.1, model, terms
        return made

    depth_lens = lens((848, 480), 424, rs.distortion.brown_conrady, [0] * 5)
    small_lens = lens((424, 240), 212, rs.distortion.brown_conrady, [0] * 5)
    color_lens = lens(
        (640, 480), 385, rs.distortion.inverse_brown_conrady, [-0.055, 0.066, -0.0006, 0.0005, -0.021]
    )
    pose = rs.extrinsics()
    pose.rotation, pose.translation = TURN.T.ravel().tolist(), [-0.059, 0.0002, 0.0004]

    def new_device(serial):
        device, feeds = rs.software_device(), []
        device.register_info(rs.camera_info.serial_number, serial)
        stereo, rgb = device.add_sensor("Stereo Module"), device.add_sensor("RGB Camera")
        stereo.add_read_only_option(rs.option.depth_units, 0.00025)
        for sensor, kind, index, layout, own, pixels in (
            (stereo, "depth", 0, "z16", small_lens, (4000, 8000, "u2")),
            (stereo, "depth", 0, "z16", depth_lens, (4000, 8000, "u2")),
            (stereo, "infrared", 2, "y8", depth_lens, (0, 0, "u1")),
            (stereo, "infrared", 1, "y8", depth_lens, (250, 40, "u1")),
            (rgb, "color", 0, "rgb8", color_lens, ((255, 0, 0), 90, "u1")),
        ):
            stream, image = rs.video_stream(), scene((own.width, own.height), *pixels)
            stream.type, stream.fmt, stream.index, stream.uid = (
                getattr(rs.stream, kind),
                getattr(rs.format, layout),
                index,
                len(feeds) + 1,
            )
            stream.width, stream.height, stream.fps, stream.bpp, stream.intrinsics = (
                own.width,
                own.height,
                30,
                image.strides[1],
                own,
            )
            feeds.append((sensor, sensor.add_video_stream(stream, own is not small_lens), image))
        for _, profile, _ in feeds[:-1]:
            profile.register_extrinsics_to(feeds[-1][1], pose)
        return device, feeds

    devices, is_over = [new_device(serial) for serial in SERIALS], threading.Event()

    def feed():
        began, number = time.perf_counter(), 0
        while not is_over.wait(max(0, began + (number := number + 1) / 30 - time.perf_counter())):
            for sensor, profile, image in [each for _, feeds in devices for each in feeds] * (
                plug.state == "plugged"
            ):
                if profile.unique_id() in [each.unique_id() for each in sensor.get_active_streams()]:
                    frame = rs.software_video_frame()
                    frame.pixels, frame.stride, frame.bpp = image, image.strides[0], image.strides[1]
                    frame.timestamp, frame.frame_number, frame.depth_units = number * 1000 / 30, number, 0.00025
                    frame.domain, frame.profile = (
                        rs.timestamp_domain.hardware_clock,
                        profile.as_video_stream_profile(),
                    )
                    sensor.on_video_frame(frame)

    def query_devices():
        words = {
            "busy": "xioctl(VIDIOC_S_FMT) failed, errno=16 Last Error: Device or resource busy",
            "denied": "failed to set power state",
        }
        if plug.state in words:
            raise RuntimeError(words[plug.state])
        return [device for device, _ in devices] * (plug.state == "plugged")

    realsense.context = lambda: SimpleNamespace(query_devices=query_devices)
    (thread := threading.Thread(target=feed, daemon=True)).start()
    atexit.register(lambda: (is_over.set(), thread.join()))

    def project(column, row, millimeters):
        point = rs.rs2_deproject_pixel_to_point(depth_lens, [column, row], millimeters / 1000)
        pixel = rs.rs2_project_point_to_pixel(color_lens, rs.rs2_transform_point_to_point(pose, point))
        return -1000 * point[0], -1000 * point[1], *pixel

    return project


def orbbec(plug):
    """The SDK has no software device. This is a played bag's device and profiles, and real frames that we fill."""
    from kinectviz.drivers import orbbec

    ob = orbbec._library()
    orbbec.context().query_devices()
    device = ob.PlaybackDevice(os.environ["STANDIN_BAG"])
    real = ob.Pipeline(device)
    depth, color = (
        real.get_stream_profile_list(kind).get_default_video_stream_profile()
        for kind in (ob.OBSensorType.DEPTH_SENSOR, ob.OBSensorType.COLOR_SENSOR)
    )
    for profile, terms in (
        (depth, (0.09, -0.12, 0.02, 0.001, -0.002)),
        (color, (0.07, -0.1, 0.04, -0.001, 0.0005)),
    ):
        bend = ob.OBCameraDistortion()
        bend.model = ob.OBCameraDistortionModel.BROWN_CONRADY
        bend.k1, bend.k2, bend.k3, bend.p1, bend.p2 = terms
        profile.set_distortion(bend)
    pose = ob.OBExtrinsic()
    pose.rot, pose.transform = np.matmul(*np.linalg.svd(TURN)[::2]), [-32, -1.5, 2]
    depth.bind_extrinsic_to(color, pose)
    images = {
        ob.OBStreamType.DEPTH_STREAM: scene((640, 480), 4000, 8000, "u2").tobytes(),
        ob.OBStreamType.COLOR_STREAM: scene((640, 480), (255, 0, 0), 90, "u1").tobytes(),
    }

    class Pipeline:
        get_stream_profile_list = staticmethod(real.get_stream_profile_list)

        def __init__(self, _):
            self.plug, self.number = plug.number, 0

        def start(self, config):
            words = {
                "busy": "uvc_open failed: Device or resource busy",
                "denied": "usbEnumerator openUsbDevice failed! Access denied",
            }
            if plug.state in words:
                raise RuntimeError(words[plug.state])
            self.began, self.profiles = (
                time.perf_counter(),
                orbbec._videos(config.get_enabled_stream_profile_list()),
            )

        def stop(self):
            del self.began

        def wait_for_frames(self, milliseconds):
            if self.plug != plug.number:
                return time.sleep(milliseconds / 1000)
            self.number = max(
                self.number + 1, int((time.perf_counter() - self.began) * 30) - 9
            )  # its queue holds ten
            time.sleep(max(0, self.began + self.number / 30 - time.perf_counter()))
            frames = ob.Frame.create_frame_set()
            for profile in self.profiles:
                frame = ob.Frame.create_frame_from_stream_profile(profile)
                frame.update_data(images[profile.get_type()])
                ob.Frame.set_frame_device_timestamp_us(frame, self.number * 100_000 // 3)
                if profile.get_type() == ob.OBStreamType.DEPTH_STREAM:
                    frame.as_depth_frame().set_value_scale(0.25)
                frames.push_frame(frame)
            return frames

    listed = SimpleNamespace(
        get_count=lambda: len(SERIALS) * (plug.state != "unplugged"),
        get_device_name_by_index=lambda _: "Femto Bolt",
        get_device_serial_number_by_index=SERIALS.__getitem__,
        get_device_by_index=lambda _: device,
    )
    keep = orbbec.context()
    orbbec.context, ob.Pipeline = lambda: SimpleNamespace(query_devices=lambda: listed, real=keep), Pipeline

    def project(column, row, millimeters):
        pixel, lens, same = ob.OBPoint2f(column, row), depth.get_intrinsic(), depth.get_extrinsic_to(depth)
        plain, bend = ob.OBCameraDistortion(), depth.get_distortion()
        straight = ob.transformation2dto2d(pixel, millimeters, lens, bend, lens, plain, same)
        seen = ob.transformation2dto2d(
            pixel, millimeters, lens, bend, color.get_intrinsic(), color.get_distortion(), pose
        )
        point = ob.transformation2dto3d(straight, millimeters, lens, same)
        return -point.x, -point.y, seen.x, seen.y

    return project
