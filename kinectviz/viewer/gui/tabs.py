"""The table of the panel's tabs, one for each job, and of their sections."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from kinectviz.viewer.gui.looks import LookGallery
from kinectviz.viewer.gui.plots import JointPlot
from kinectviz.viewer.gui.sections import (
    areas,
    blobs,
    connections,
    effect,
    picture,
    scenes,
    source,
    study,
    teach,
    triggers,
)
from kinectviz.viewer.handles import boxes, floor_zones, frusta, rectangles, surfaces
from kinectviz.viewer.handles.gizmo import GizmoKind
from kinectviz.viewer.state import ViewerState


@dataclass(frozen=True)
class Section:
    """A titled group of controls, which `draw` draws."""

    title: str
    draw: Callable[[ViewerState], object]
    words: str = ""
    """More words for the search to find the section by, such as those of controls that are only sometimes drawn."""
    is_folded: bool = False
    """Whether only the title shows until it is clicked."""


@dataclass(frozen=True)
class Tab:
    """The sections for one job, with the name of their icon in `icons.py`."""

    title: str
    icon: str
    sections: tuple[Section, ...]
    draggable: tuple[GizmoKind, ...] = ()
    """The kinds of things that are shown in the picture, to be dragged, while the tab is open."""


def all_tabs(looks: LookGallery, plot: JointPlot) -> tuple[Tab, ...]:
    """Returns the panel's tabs, from the top. The first is open at the start."""
    look = (Section("Looks", looks.draw),)
    layers = (
        Section("Layers", effect.draw_effect, "--effect --param --particles logo image video shader mute solo"),
    )
    view = (
        Section("Camera", picture.draw_view, "`--camera` `--view`"),
        Section("What is drawn", picture.draw_parts),
        Section("Coloring", picture.draw_coloring),
        Section("Filters", picture.draw_filters),
        Section("Camera path", picture.draw_camera_path, "`--keyframes` `--fov`"),
    )
    show = (
        Section("Scenes", scenes.draw_scenes, "--scene --fade hold then update rename"),
        Section("Triggers", triggers.draw_triggers, "actions photo clip countdown cooldown counter"),
        Section("Zones", areas.draw_zones, "floor"),
        Section("Regions", areas.draw_regions, "button dwell"),
        Section("Sound and following", connections.draw_following, "--follow music microphone"),
        Section("Script", connections.draw_script),
    )
    people = (
        Section("Tracking", source.draw_tracking),
        Section("Blobs", blobs.draw_blobs),
        Section("Teach a gesture", teach.draw_teach),
    )
    stage = (
        Section("Projection", picture.draw_projection),
        Section("Windows", picture.draw_windows),
    )
    connect = (
        Section("Picture out", connections.draw_picture_out, "NDI Spout Syphon"),
        Section("OSC out", connections.draw_osc_out),
        Section("OSC and MIDI in", connections.draw_osc_and_midi_in, "--midi learn"),
    )
    sources = (
        Section("Streams", source.draw_streams, "fps skew lag dropped"),
        Section("Playback", source.draw_playback),
        Section("Rig", source.draw_rig, "sensors calibrate"),
        Section("Options for the next source", source.draw_next_options, is_folded=True),
    )
    studying = (
        Section("Measure", partial(study.draw_measure, plot=plot)),
        Section("Notes", study.draw_study, "--meta metadata --take-name --compare"),
    )
    return (
        Tab("Look", "look", look),
        Tab("Layers", "layers", layers, (rectangles.content_layers,)),
        Tab("View", "eye", view, (boxes.clip_box,)),
        Tab("Show", "show", show, (floor_zones.floor_zones, rectangles.regions)),
        Tab("People", "person", people, (boxes.tracking_zone, surfaces.surface)),
        Tab("Stage", "screen", stage, (frusta.projector,)),
        Tab("Connect", "connect", connect),
        Tab("Source", "camera", sources, (frusta.sensors,)),
        Tab("Study", "chart", studying),
    )
