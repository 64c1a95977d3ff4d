"""Declares the settings that say how frames are drawn."""

from collections.abc import Collection, Mapping
from typing import Any

from kinectviz.model.frames import Stream
from kinectviz.settings.bones import BoneTable
from kinectviz.settings.declared import SettingsGroup, setting
from kinectviz.settings.keyframes import CAMERA, FIELD_OF_VIEW, Keyframe, Keyframes
from kinectviz.settings.kinds import BOX, POSE, Choice, Number, Numbers, Size, Switch, Text
from kinectviz.settings.layers import Background, Effects, Parameters, Value
from kinectviz.settings.looks import LOOK, LOOKS
from kinectviz.settings.projector import ProjectorTable

IMAGE_VIEWS = {"depth": Stream.DEPTH, "color": Stream.COLOR, "infrared": Stream.INFRARED}
VIEWS = ("cloud", *IMAGE_VIEWS, "split")
COLORINGS = ("auto", "depth", "color", "person", "infrared")
TURNS = ("none", "right", "half", "left")
"""The turns of the finished picture, in the order of their clockwise quarters."""
COLORMAPS = ("turbo", "viridis", "gray")
DEMO_LOOK = {"effect": "sparks", "dim": 0.35}
"""The settings that the demo is shown with when no effect or look is named."""

_SWITCH = Switch()
_TURN = Choice(TURNS, {"0": "none", "90": "right", "180": "half", "270": "left", "-90": "left"})
_METERS = Number(0, 65, "METERS")
_EFFECTS = Effects("NAME|FILE|none", is_path=True)
_CORNERS = Numbers(("X0", "Y0", "X1", "Y1", "X2", "Y2", "X3", "Y3"), -1, 2)


def has_something_for(view: str, streams: Collection[Stream]) -> bool:
    """Returns whether a source with these streams has anything to show in this view."""
    if view == "cloud":
        return Stream.DEPTH in streams or Stream.BODIES in streams
    return view == "split" or IMAGE_VIEWS[view] in streams


class RenderSettings(SettingsGroup):
    """The drawing settings, which are the same for the viewer, `render` and `Renderer`."""

    view: str = setting("cloud", Choice(VIEWS), "what to show; video alone shows as color", "View")
    size: tuple[int, int] = setting((1280, 720), Size(16), "the picture's size in pixels (default: 1280x720)")
    mirror: bool = setting(False, _SWITCH, "swap left and right in every layer", "View")
    crop: bool = setting(True, _SWITCH, "fill a portrait picture's height, and keep the people in it", "View")
    camera: str | tuple[float, ...] = setting("sensor", CAMERA, "where the cloud is seen from")
    fov: float | None = setting(None, FIELD_OF_VIEW, "the camera's view from top to bottom (default: the sensor's)")
    keyframes: tuple[Keyframe, ...] = setting((), Keyframes(), "moves the camera through these places")
    orbit: float = setting(0.0, Number(-90, 90, "DEGREES"), "circle the scene by this much a second", "View")
    point_size: float = setting(0.0, Number(0, 16, "PIXELS"), "draw points this wide; 0 draws surfaces", "View")

    coloring: str = setting("auto", Choice(COLORINGS), "what tints the cloud; auto: color, else depth", "Coloring")
    colormap: str = setting("turbo", Choice(COLORMAPS, {"grey": "gray"}), "the colors of depth", "Coloring")
    near: float = setting(0.5, _METERS, "the depth at the colormap's start", "Coloring")
    far: float = setting(4.5, _METERS, "the depth at the colormap's end", "Coloring")
    dim: float = setting(0.0, Number(0, 1), "darken the scene, so that particles stand out", "Coloring")
    dim_room: float = setting(0.0, Number(0, 1), "darken the cloud around the people in view", "Coloring")
    brightness: float = setting(0.0, Number(-1, 1), "added to the color image", "Coloring")
    contrast: float = setting(1.0, Number(0, 4), "of the color image", "Coloring")
    saturation: float = setting(1.0, Number(0, 4), "of the color image", "Coloring")
    hue: float = setting(0.0, Number(-180, 180, "DEGREES"), "turns the color image's hues", "Coloring")

    cloud: bool = setting(True, _SWITCH, "draw the points", "Layers")
    mesh: bool = setting(False, _SWITCH, "light the cloud as a surface, from above", "Layers")
    lighting: bool = setting(True, _SWITCH, "shade the cloud so that its shape can be read", "Layers")
    antialias: bool = setting(False, _SWITCH, "smooth the stairs of the cloud's outlines", "Layers")
    skeleton: bool = setting(True, _SWITCH, "draw bones, joints and hand states", "Layers")
    avatar: bool = setting(False, _SWITCH, "draw a figure on each skeleton", "Layers")
    character: str | None = setting(
        None, Text("FILE.glb|.gltf|.vrm", is_path=True), "the avatar's figure; turns --avatar on", "Layers"
    )
    bones: dict[str, str] = setting({}, BoneTable(), "names the character's bones, where they are not found")
    grid: bool = setting(True, _SWITCH, "draw a grid on the floor, where one is known", "Layers")
    legend: bool = setting(True, _SWITCH, "label the colors of depth in meters", "Layers")

    remove_flying: bool = setting(False, _SWITCH, "drop the stray points behind edges", "Filters")
    smooth_time: float = setting(0.0, Number(0, 0.95), "how much of the past steadies still surfaces", "Filters")
    smooth_surface: bool = setting(False, _SWITCH, "smooth depth without blurring its edges", "Filters")
    fill_holes: bool = setting(False, _SWITCH, "close holes of up to four pixels across", "Filters")
    people_only: bool = setting(False, _SWITCH, "drop all but the people's points", "Filters")
    remember_room: bool = setting(False, _SWITCH, "draw the room that people hide, from memory", "Filters")
    remove_bleed: bool = setting(True, _SWITCH, "keep ghost colors off what people hide", "Filters")
    clip_box: tuple[float, ...] | None = setting(
        None, BOX, "keep the points inside (camera space, meters)", "Filters"
    )

    look: str = setting("none", LOOK, f"a finished look: {', '.join(LOOKS)}")
    effect: str | tuple[str, ...] | None = setting(
        None, _EFFECTS, "as in sparks, text, logo.png, clip.mp4 or mine.glsl; more make layers"
    )
    particles: int | None = setting(None, Number(1, 2**26, whole=True), "how many (default: to suit the GPU)")
    param: dict[str, Value] = setting({}, Parameters(), "sets a parameter of one layer, or of all that have it")

    background: tuple[float, ...] | str = setting(
        (0.0, 0.0, 0.0), Background(), "the color behind everything", "Stage"
    )
    flip_x: bool = setting(False, _SWITCH, "flip the finished picture left to right", "Stage")
    flip_y: bool = setting(False, _SWITCH, "flip the finished picture top to bottom", "Stage")
    turn: str = setting("none", _TURN, "turn the finished picture, for a screen on its side", "Stage")
    corner_pin: tuple[float, ...] | None = setting(
        None, _CORNERS, "where the picture's corners land, clockwise from the top left, from 0 to 1", "Stage"
    )
    projector: dict[str, Any] | None = setting(
        None, ProjectorTable(), "a projector's pose and lens; the cloud is then seen from there", "Stage"
    )
    sensor_pose: tuple[float, ...] | None = setting(
        None, POSE, "places the sensor in the room (meters, degrees; default: by the floor)", "Stage"
    )
    resolution: float | None = setting(
        None, Number(0.25, 1, "FRACTION"), "draw the cloud and particles coarser, for speed", "Stage"
    )
    gpu_path: str = setting("auto", Choice(("auto", "compute", "raster")), "compute needs OpenGL 4.3")

    def _implied(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Returns the settings of the chosen look (a named preset). A character also turns the avatar on, and a
        projector becomes the camera.
        """
        look = LOOKS.get(given.get("look", "none"), {})
        implied = {name: value for name, value in look.items() if name != "param"}
        if "projector" in given:
            implied["camera"] = "projector"
        return implied | {"avatar": True} if "character" in given else implied


def shows_infrared(settings: RenderSettings) -> bool:
    """Returns whether the view or the coloring needs the infrared stream."""
    return "infrared" in (settings.view, settings.coloring)
