"""The compositor draws one picture from a frame set, by running the GPU passes in order.

The core is short. `sensor_images.py` uploads depth as R16UI, `passes/points.py` back-projects it to points, and
`skeleton_buffer.py` puts the joints in a uniform buffer. `_draw_panes` below calls the passes.
"""

import logging
import math
from dataclasses import replace

from pyglm import glm

from kinectviz.model.arrays import F32Array, U8Array, U16Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream, anchor_of
from kinectviz.model.players import Player
from kinectviz.model.projector import Projector
from kinectviz.render.avatars.drawing import AvatarPass
from kinectviz.render.camera import Camera
from kinectviz.render.dynamic_resolution import DynamicResolution
from kinectviz.render.effects.layers import Layers
from kinectviz.render.fixed_views import FixedView, view_from_above, view_from_projector
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.framing import Framing
from kinectviz.render.gl.gpu import Gpu, Size, switched_on
from kinectviz.render.gl.textures import Canvas
from kinectviz.render.panes import Pane, cells, fitted_into
from kinectviz.render.passes.cloud import Cloud, color_rows_shown
from kinectviz.render.passes.filters import DepthFilters
from kinectviz.render.passes.image_views import draw_image
from kinectviz.render.passes.points import Points
from kinectviz.render.passes.post_process import PostProcess
from kinectviz.render.passes.projector import picture_from_unpinned_screen, upright_size
from kinectviz.render.portrait import PortraitCrop
from kinectviz.render.sensor_images import SensorImages
from kinectviz.render.skeleton_buffer import PARENTS_DEFINE, SkeletonBuffer
from kinectviz.render.surface_finder import SurfaceFinder
from kinectviz.settings.drawing import RenderSettings, has_something_for
from kinectviz.settings.layers import premultiplied

log = logging.getLogger(__name__)

_NO_FLOOR = (0.0, 1.0, 0.0, 1e6)


class Compositor:
    """Owns every drawing pass, and draws frame sets with them. Use it only on the thread that has the GL context.

    `offer` is the one exception, and any thread may call it.
    """

    def __init__(self, gpu: Gpu, settings: RenderSettings, is_interactive: bool = False) -> None:
        """Creates the drawing passes, and applies the settings.

        `is_interactive` is for a live viewer. The depth legend then shows wherever it applies, and software GL
        lowers its resolution to keep up.
        """
        self.gpu = gpu
        self.settings = settings
        self._is_interactive = is_interactive
        self.camera = Camera()
        self.framing = Framing()
        self._portrait = PortraitCrop()
        self._surfaces = SurfaceFinder()
        self._warned: set[str] = set()
        self._pace = DynamicResolution()
        self._is_hurried = False
        self.layers = Layers(gpu, is_interactive)
        self.finishing = PostProcess(gpu, settings.size, is_interactive)
        self.panes: list[Pane] = []
        """The panes of the last picture, in the picture's pixels before flips, turn and corner pin."""
        self._images = SensorImages(gpu)
        self._skeleton_buffer = SkeletonBuffer(gpu)
        self._filters = DepthFilters(gpu)
        self._points = Points(gpu)
        self._cloud = Cloud(gpu, self._points)
        self._avatars = AvatarPass(gpu, is_interactive)
        self._last: FrameSet | None = None
        self._camera_setting: object = None
        self._time_ns = 0
        self._magnified = 1.0
        self.apply_settings()

    @property
    def use_compute(self) -> bool:
        """Whether compute shaders are used, and not the OpenGL 3.3 path."""
        return self.gpu.info.has_compute and self.settings.gpu_path != "raster"

    @property
    def view(self) -> str:
        """The name of the view that is drawn, such as "cloud" or "color". It is normally the `view` setting.

        If the user has not chosen a view and the source has no depth, it is "color", so that the color image
        replaces the point cloud. That does not happen while the `cloud` setting is off, unless color is the
        source's only stream.
        """
        streams = self.framing.streams
        settings = self.settings
        stands_in = streams == {Stream.COLOR} or (
            Stream.COLOR in streams and Stream.DEPTH not in streams and settings.cloud
        )
        return "color" if stands_in and not settings.is_given("view") else settings.view

    @property
    def people(self) -> list[Player]:
        """Everybody in the frame set that was last drawn, with unsmoothed joints.

        That includes bystanders, who are in view but not tracked as players.
        """
        return self._skeleton_buffer.shown

    def apply_settings(self) -> None:
        """Loads the character and effects that the settings name, and raises if they cannot work on this GPU."""
        settings = self.settings
        if settings.gpu_path == "compute" and not self.gpu.info.has_compute:
            raise KinectVizError(
                f"--gpu-path compute needs OpenGL 4.3, and this is {self.gpu.info.version}. Use auto."
            )
        self._avatars.configure(settings)
        if settings.camera != self._camera_setting:
            self._camera_setting = settings.camera
            self.camera.go_to(settings.camera)
        self.layers.configure(settings, self.use_compute)

    def offer(self, frames: FrameSet) -> None:
        """Starts uploading a frame set's images to the GPU ahead of drawing it. Any thread may call this."""
        self._images.offer(frames)
        self._points.offer(frames)

    def draw(self, frames: FrameSet, time_ns: int, size: Size, *, may_hurry: bool = True) -> None:
        """Renders a frame set at this size, with effects advanced to `time_ns`. The result is in `self.finishing`.

        With `may_hurry`, a live viewer on software GL may render at a lower resolution.
        """
        self.apply_settings()
        context = self._frame_context(frames)
        upright = upright_size(size, self.settings)
        panes = self._lay_out(context, time_ns, upright)
        # The last picture's panes have their projections worked out already.
        self.panes = panes = self.panes if panes == self.panes else panes
        is_costly = panes[0].view == "cloud" or self.layers.is_running
        may_hurry &= self._is_interactive and self.gpu.info.is_software and self.settings.resolution is None
        self._is_hurried = is_costly and may_hurry
        canvas = self.finishing.begin(context, panes, size, self._resolution(size) if is_costly else 1.0)
        self._magnified = upright[0] / canvas.size[0]
        if canvas.size != upright:
            panes = fitted_into(panes, upright, (0, 0, *canvas.size))
        self._draw_panes(context, panes, canvas, time_ns)

    def took(self, seconds: float) -> None:
        """Records how long the last draw took to reach the screen, so that software GL can adapt its resolution."""
        if self._is_hurried:
            self._pace.took(seconds)

    def picture_to_keep(self) -> U8Array:
        """Returns the last rendered picture as an array for saving: RGB, or RGBA if the background is transparent.

        If it was rendered at a lower resolution only to save time, it is first rendered again at full resolution.
        """
        if self._last is not None and self._magnified > 1 and self.settings.resolution is None:
            self.draw(self._last, self._time_ns, self.finishing.size, may_hurry=False)
        return (
            self.finishing.read()
            if premultiplied(self.settings.background)[3]
            else self.finishing.read_with_alpha()
        )

    def pick_in_cloud(self, x: float, y: float) -> F32Array | None:
        """Returns the camera-space point of the cloud that is drawn at or beside pixel (x, y) of the rendered
        picture, or None if there is none.
        """
        return self._cloud.pick(int(x / self._magnified), int(y / self._magnified))

    def cleaned_depth(self, frames: FrameSet) -> U16Array:
        """Returns a frame set's depth image in millimeters after every filter, read back from the GPU."""
        assert frames.depth is not None
        context = self._frame_context(frames)
        self._points.update(context, self._filters.clean(frames.depth, context))
        return self._points.read_depth(frames.depth.size)

    def forget_source(self) -> None:
        """Tells the compositor that the next frame set is from a new source, so that it detects the floor, the
        subject's distance and the depth range again.
        """
        self._last = None
        self.panes = []

    def _resolution(self, size: Size) -> float:
        """Returns the fraction of the output's width and height at which to render the point cloud and the effects.

        It is the `resolution` setting, or is chosen automatically while a live viewer on software GL has to keep
        up.
        """
        if self._is_hurried:
            return math.sqrt(self._pace.pixels(pixels := size[0] * size[1], self.layers.is_running) / pixels)
        return self.settings.resolution or 1.0

    def _begins_another_source(self, frames: FrameSet) -> bool:
        """Returns whether this frame set seems to come from another source than the last one did."""
        last = self._last
        if last is None or last.calibration.depth != frames.calibration.depth:
            return True
        if self._is_interactive or frames is last:  # the viewer says so itself, and its loops are not new sources
            return False
        is_first = frames.index == 0 and frames.time_ns <= last.time_ns
        return is_first or anchor_of(frames.parts) is not anchor_of(last.parts)

    def _frame_context(self, frames: FrameSet) -> FrameContext:
        """Updates the floor, calibration and skeletons from a frame set, and returns what the passes need to draw
        it.
        """
        settings, images = self.settings, self._images
        if self._begins_another_source(frames):
            self.framing = Framing()
            self._portrait = PortraitCrop()
            self._surfaces = SurfaceFinder()
            self._skeleton_buffer.forget()
            self.layers.forget_source()
            self._cloud.room.forget()
        self._last = frames
        framing = self.framing
        framing.see(frames)
        images.calibrate(frames.calibration)
        self._skeleton_buffer.see(frames)
        world_from_camera, has_floor = framing.world_from_camera(settings), framing.has_floor(settings)
        depth_range = framing.depth_range(settings)
        inputs = {
            **images.calibration_inputs,
            "Skeleton": self._skeleton_buffer.buffer,
            "colormap": images.colormap(settings.colormap),
            "depth_range": depth_range,
            "infrared_white": max(framing.infrared_white, 1.0),
            "floor_plane": tuple(glm.row(world_from_camera, 1)) if has_floor else _NO_FLOOR,
            "background": premultiplied(settings.background)[:3],
            "background_alpha": premultiplied(settings.background)[3],
            "dim_gain": 1 - settings.dim,
        }
        defines = (*images.calibration_defines, PARENTS_DEFINE, *switched_on(SEVERAL_SENSORS=frames.views))
        return FrameContext(
            frames,
            settings,
            images,
            inputs,
            defines,
            world_from_camera,
            has_floor,
            bool(self.people),
            depth_range,
            self.use_compute,
        )

    def _lay_out(self, context: FrameContext, time_ns: int, size: Size) -> list[Pane]:
        """Advances the virtual camera to `time_ns`, and divides an output of this size among the views that are
        shown.

        It returns a `Pane` for each view, with the view's rectangle and projection.
        """
        settings = self.settings
        calibration = context.frames.calibration
        color = context.frames.color
        self._time_ns = time_ns
        handedness = calibration.depth.column_sign * (-1 if settings.mirror else 1)
        eye_from_camera, fov = self.camera.view_from(
            context.world_from_camera,
            self.framing,
            handedness,
            settings,
            time_ns - self.framing.start_ns,
        )
        color_size = (color.width, color.height) if color else (calibration.color.width, calibration.color.height)
        depth_size = calibration.depth.width, calibration.depth.height
        panes = [
            Pane(
                view,
                cell,
                color_size if view == "color" else depth_size,
                calibration,
                eye_from_camera,
                settings.mirror,
                fov,
            )
            for view, cell in cells(self.view, self.framing.streams, size).items()
        ]
        if self.view != "cloud" and (preset := self.camera.fixed_preset):
            self._warn_once(f"The camera '{preset}' lines the picture up with the room only with --view cloud.")
        if panes[0].view == "cloud" and (fixed := self._fixed_pane(context, panes[0])):
            panes[0] = fixed
        elif size[0] < size[1]:
            panes[0] = self._cropped(panes[0], context.frames)
        return panes

    def _fixed_pane(self, context: FrameContext, pane: Pane) -> Pane | None:
        """Returns the cloud's pane as seen from above or from the projector, or None if the camera is elsewhere."""
        settings = self.settings
        preset = self.camera.fixed_preset
        view: FixedView
        mirror = False
        if preset == "above" and (surface := self._surfaces.surface(context.frames)):
            mirror = settings.mirror and surface.is_found
            view = view_from_above(surface, mirror)
        elif preset == "projector" and settings.projector:
            turned = tuple(picture_from_unpinned_screen(settings).ravel().tolist())
            view = view_from_projector(Projector.from_setting(settings.projector), turned)
        else:
            if preset == "projector":
                self._warn_once("No projector is set, so the cloud is seen from the sensor. Give --projector.")
            elif preset:
                self._warn_once("No floor or table is in view yet, so the camera 'above' has perspective.")
            return None
        unused = {"--mirror": settings.mirror and not mirror, "--orbit": settings.orbit, "--fov": settings.fov}
        for flag in filter(unused.get, unused):
            self._warn_once(f"{flag} has no effect with the camera '{preset}', which stays lined up with the room.")
        return replace(pane, eye_from_camera=view.eye_from_camera, mirror=mirror, fov=None, fixed=view)

    def _cropped(self, pane: Pane, frames: FrameSet) -> Pane:
        """Returns the main pane of a portrait picture, with the sensor's image filling its height if it is wider.

        The pane follows the people sideways, unless the settings aim the camera.
        """
        settings = self.settings
        width, height = pane.cell[2:]
        is_narrower = width * pane.image_size[1] < height * pane.image_size[0]
        if not (settings.crop and is_narrower):
            return pane
        if pane.view == "cloud" and (settings.camera != "sensor" or settings.keyframes or settings.fov):
            return replace(pane, shift=0.0)
        return self._portrait.follow(pane, self.people, frames.time_ns)

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)

    def _draw_panes(self, context: FrameContext, panes: list[Pane], canvas: Canvas, time_ns: int) -> None:
        """Runs the passes: depth filters, back-projection, the cloud or images, avatars and effects."""
        has_cloud = panes[0].view == "cloud"
        self.layers.follow(context.frames, time_ns, self._skeleton_buffer)
        depth = None if context.frames.depth is None else self._filters.clean(context.frames.depth, context)
        if has_cloud or self.layers.is_running:
            is_coarse = self._is_hurried and self._magnified > 1
            least_step = 1 / panes[0].depth_scale if is_coarse else 1
            self._points.update(context, depth, least_step, color_rows_shown(self.settings, panes[0]))
        is_covered = panes[0].rect[2:] == canvas.size and has_something_for(panes[0].view, context.frames.parts)
        if not is_covered:
            canvas.clear(premultiplied(self.settings.background))
        for pane in panes:
            if pane.view == "cloud":
                self._cloud.draw(context, pane, canvas, self._magnified)
            else:
                draw_image(self.gpu, context, pane, canvas, depth)
        cloud = self._cloud.inputs if has_cloud else {}
        in_front = self._avatars.draw(context, panes, canvas, depth, self._points.inputs, cloud)
        self.layers.draw(context, panes, canvas, self._points, in_front, self.framing, self.finishing.enlarge)
