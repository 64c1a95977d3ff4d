"""Marks each test by what it needs, from its fixtures and its place. CONTRIBUTING.md lists the markers."""

from fnmatch import fnmatch
from pathlib import Path

MEANINGS = {
    "data": "needs the real sensor data in ../shared/data",
    "gl": "needs OpenGL 3.3",
    "window": "needs Xvfb and xdotool",
    "wine": "needs Wine",
    "native": "needs Linux with a compiler, a maker's library, or root",
    "model": "needs the fetched pose model",
    "network": "opens sockets on loopback or in network namespaces",
    "slow": "waits on a clock, starts many processes or makes large files",
    "quick": "has no other marker but gl",
    "portable": "runs on any system, with or without OpenGL",
}
BY_FIXTURE = {
    "data": "data",
    "ctx": "gl",
    "has_compute": "gl",
    "display": "window",
    "wine": "wine",
    "model": "model",
    "estimated": "model",
}
BY_PLACE = {
    "gl": ["render/*", "show/*", "viewer/*"],
    "wine": ["drivers/test_windows.py"],
    "native": [
        "drivers/test_contract.py",
        "drivers/test_finding.py",
        "drivers/test_makes.py",
        "drivers/test_playback.py",
        "drivers/test_webcam_linux.py",
    ],
    "network": [
        "network/*",
        "outputs/osc/*",
        "formats/test_streams.py",
        "show/test_osc_in.py",
        "show/test_picture_out.py",
    ],
    "slow": [
        "analysis/test_counting.py",
        "analysis/test_files.py",
        "analysis/test_margins.py",
        "analysis/test_marking.py",
        "analysis/test_report.py",
        "drivers/demo/test_people.py",
        "drivers/demo/test_scenes.py",
        "drivers/test_declarations.py",
        "drivers/test_plugins.py",
        "export/test_api.py",
        "export/test_bvh.py",
        "formats/test_checks.py",
        "formats/test_forks.py",
        "formats/test_never_misread.py",
        "formats/test_skeleton_limits.py",
        "formats/test_table_times.py",
        "formats/test_video.py",
        "fuzz/*",
        "project/test_docs.py",
        "project/test_examples.py",
        "project/test_install.py",
        "project/test_public_members.py",
        "recording/test_exporting.py",
        "recording/test_lost_takes.py",
        "recording/test_record_command.py",
        "recording/test_shared_notes.py",
        "render/avatars/*",
        "render/content/*",
        "render/test_*effects.py",
        "render/test_*looks.py",
        "render/test_alpha.py",
        "render/test_births.py",
        "render/test_commands.py",
        "render/test_fixed_views.py",
        "render/test_found.py",
        "render/test_layers.py",
        "render/test_notebooks.py",
        "render/test_occlusion.py",
        "render/test_portrait_and_turns.py",
        "render/test_renderer.py",
        "render/test_room.py",
        "render/test_shadertoy.py",
        "render/test_sprites.py",
        "render/test_surfaces.py",
        "render/test_views.py",
        "settings/trust/test_doors.py",
        "show/projector/*",
        "show/test_editing.py",
        "show/test_kiosk*.py",
        "show/test_long_runs.py",
        "show/test_playhead.py",
        "show/test_saving_edits.py",
        "show/test_scenes.py",
        "show/test_script.py",
        "show/test_show.py",
        "show/test_sound_and_midi.py",
        "show/test_take_speaker.py",
        "show/test_timeline.py",
        "show/test_triggers.py",
        "sources/rigs/*",
        "sources/test_pickling.py",
        "sources/test_playback.py",
        "tracking/blobs/*",
        "tracking/pose/test_files.py",
        "tracking/test_taught_gestures.py",
        "tracking/touches/*",
        "viewer/handles/*",
    ],
}
"""For each marker, patterns of paths within tests/."""

_NOT_PORTABLE = {"data", "gl", "window", "wine", "native", "model"}


def markers_of(path, fixtures, own):
    """Returns the markers of a test in this file, with these fixtures and the markers that it has itself."""
    place = path.relative_to(Path(__file__).parent).as_posix()
    markers = {marker for marker, patterns in BY_PLACE.items() if any(fnmatch(place, each) for each in patterns)}
    markers |= {BY_FIXTURE[name] for name in fixtures if name in BY_FIXTURE} | (own & MEANINGS.keys())
    summaries = {"quick": markers <= {"gl"}, "portable": not markers & _NOT_PORTABLE}
    return markers | {name for name, applies in summaries.items() if applies}
