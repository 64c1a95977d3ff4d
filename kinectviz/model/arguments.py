"""Gives the keyword arguments of the Python API their types, so that editors and type checkers know them.

The settings themselves are declared in `kinectviz.settings`, and tests/project/test_typed_options.py holds these
classes equal to those declarations. Nothing here is used at run time, so the options of a plug-in are accepted too.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from numpy.typing import NDArray

FilePath = str | os.PathLike[str]
Numbers = Sequence[float] | NDArray[Any] | str
"""A list of numbers, or the text that its flag takes, such as "1.2,-10"."""
Size = Sequence[int] | str
"""A width and a height, or text such as "1280x720"."""


class RenderArguments(TypedDict, total=False):
    """The drawing settings."""

    view: Literal["cloud", "depth", "color", "infrared", "split"]
    size: Size
    mirror: bool
    crop: bool
    camera: Numbers
    fov: float | None
    keyframes: Sequence[Mapping[str, object]]
    orbit: float
    point_size: float
    coloring: Literal["auto", "depth", "color", "person", "infrared"]
    colormap: Literal["turbo", "viridis", "gray"]
    near: float
    far: float
    dim: float
    dim_room: float
    brightness: float
    contrast: float
    saturation: float
    hue: float
    cloud: bool
    mesh: bool
    lighting: bool
    antialias: bool
    skeleton: bool
    avatar: bool
    character: FilePath | None
    bones: str | Mapping[str, str]
    grid: bool
    legend: bool
    remove_flying: bool
    smooth_time: float
    smooth_surface: bool
    fill_holes: bool
    people_only: bool
    remember_room: bool
    remove_bleed: bool
    clip_box: Numbers | None
    look: Literal[
        "spotlight",
        "light-on-black",
        "ink-on-paper",
        "liquid-light",
        "winter",
        "chorus",
        "hologram",
        "constellation",
        "toy-box",
        "taffy",
        "air-ink",
        "plasma",
        "pond",
        "autumn",
        "sandbox",
        "none",
    ]
    effect: FilePath | Sequence[FilePath] | None
    particles: int | None
    param: Mapping[str, object] | str | Sequence[str]
    background: Numbers
    flip_x: bool
    flip_y: bool
    turn: Literal["none", "right", "half", "left"]
    corner_pin: Numbers | None
    projector: Mapping[str, object] | str | None
    sensor_pose: Numbers | None
    resolution: float | None
    gpu_path: Literal["auto", "compute", "raster"]


class SourceArguments(TypedDict, total=False):
    """The options that say how a source is read."""

    streams: str | Sequence[str] | None
    intrinsics: Numbers | None
    depth_scale: float | None
    fps: float | None
    mirrored: bool | None
    floor: Numbers | None
    floor_from: FilePath | None
    frame_size: Size | None
    pixel_format: (
        Literal[
            "yuy2",
            "uyvy",
            "i420",
            "yv12",
            "nv12",
            "i422",
            "i444",
            "gray",
            "rgb24",
            "bgr24",
            "rgba",
            "bgra",
            "rgb565",
            "rgb555",
            "z16",
        ]
        | None
    )
    color_matrix: Literal["bt601", "bt709"] | None
    color_range: Literal["limited", "full"] | None
    columns: str | None
    layout: str | None
    topics: str | None
    wait: float
    sync: Literal["paired", "newest"]
    key: FilePath | None
    skeletons: Literal["auto", "sensor", "model", "none"]
    pose_model: FilePath | None
    driver_library: FilePath | None
    depth_size: Size | None
    color_size: Size | None
    tilt: int | None
    near_mode: bool
    seated: bool
    depth_decoder: Literal["cpu", "gl", "cl", "cuda"] | None
    body_processor: Literal["gpu", "cpu", "cuda", "tensorrt", "directml"]
    seed: int
    demo_scene: Literal[
        "room",
        "empty-room",
        "hands",
        "wall",
        "crowd",
        "crowd-slant",
        "floor-marks",
        "table",
        "table-idle",
        "table-marks",
        "sand",
    ]
    demo_ambient: float
    demo_people: int
    demo_pose: Numbers


class TrackingArguments(TypedDict, total=False):
    """The options of tracking, which `Tracker` takes."""

    smoothing: bool
    smoothing_cutoff: float
    smoothing_beta: float
    predict: float
    max_players: int
    zone: Numbers | None
    gestures: FilePath | None
    surface: Numbers | None
    fingers: bool | None
    blobs: bool | None
    empty_room: FilePath | None
    touches: bool | None


class WindowArguments(TypedDict, total=False):
    """The options of the viewer's window and playback."""

    fullscreen: bool
    screen: int
    panel: bool
    panel_window: bool
    vsync: bool
    speed: float
    idle_take: FilePath | None
    idle_after: float
    meta: Mapping[str, str] | str | Sequence[str]
    take_name: str | None
    compare: FilePath | None


class OscArguments(TypedDict, total=False):
    """The options for sending bodies over OSC."""

    osc: str | None
    osc_dialect: Literal["kinectv2", "touchdesigner", "players", "vmc", "tuio", "augmenta", "augmenta-v1"]
    osc_objects: Literal["blobs", "touches", "hands"] | None
    osc_bundles: bool
    osc_joints: str | Sequence[str] | None
    osc_extras: str | Sequence[str] | None


class CueArguments(TypedDict, total=False):
    """The options for scenes, for sound, and for settings whose values are driven by a live signal."""

    audio: FilePath | None
    audio_gain: float
    audio_offset: float
    animate: Mapping[str, object] | str | Sequence[str]
    follow: Mapping[str, object] | str | Sequence[str]
    scene: str | None
    fade: float
    script: FilePath | None


class ShowArguments(TypedDict, total=False):
    """The options for a show's inputs and outputs."""

    window: bool
    kiosk: bool
    record: bool
    send: str | Sequence[str]
    send_size: Size | None
    send_fps: int
    send_mbps: float
    mute: bool
    osc_in: int | str | None
    midi_in: str | None
    midi: Mapping[str, str] | str | Sequence[str]


class OpenArguments(SourceArguments, TrackingArguments, total=False):
    """The options that `kinectviz.open` takes."""


class RendererArguments(RenderArguments, CueArguments, total=False):
    """The settings that `kinectviz.Renderer` takes."""


class ViewArguments(OpenArguments, RendererArguments, WindowArguments, OscArguments, ShowArguments, total=False):
    """The settings that `kinectviz.view` takes, which are all of them."""
