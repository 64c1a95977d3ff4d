"""The table of keyboard shortcuts, from which the viewer both runs commands and lists the keys."""

from kinectviz.settings.drawing import VIEWS

KEYS = {
    # Each row holds its keys, its command and its help. A key of one character is matched against the text that
    # was typed, whatever the keyboard's layout. A longer one is the name of a key.
    "View": (
        *((str(number), f"set view {view}", f"{view} view") for number, view in enumerate(VIEWS, start=1)),
        ("0", "camera sensor", "camera: from the sensor"),
        ("9", "camera top", "camera: from the top"),
        ("8", "camera side", "camera: from the side"),
        ("7", "camera above", "camera: straight down"),
        ("6", "camera projector", "camera: from the projector"),
        ("m", "toggle mirror", "mirror"),
        ("c", "next coloring", "next coloring"),
        ("v", "next colormap", "next colormap"),
        ("n", "fit-depth", "fit near and far"),
    ),
    "Drawing": (
        ("p", "toggle cloud", "cloud"),
        ("u", "toggle mesh", "surface mesh"),
        ("l", "toggle lighting", "lighting"),
        ("s", "toggle skeleton", "skeleton"),
        ("a", "toggle avatar", "avatar"),
        ("g", "toggle grid", "grid"),
        ("e", "next effect", "next effect"),
        ("z", "next-scene", "next scene"),
    ),
    "Measure": (
        ("d", "ruler", "ruler: click two points"),
        ("j", "joint-names", "joint names"),
        ("k", "joint-angles", "clinical angles"),
        ("h", "curves", "the whole take's curves"),
        ("enter", "add-marker", "add a marker"),
        ("ctrl+enter", "add-stretch", "begin or end a stretch"),
    ),
    "Replay": (
        ("space", "pause", "pause or play"),
        ("left ,", "step-back", "step back"),
        ("right .", "step-forward", "step forward"),
        ("home", "rewind", "go to the start"),
        ("-", "slower", "slower"),
        ("+ =", "faster", "faster"),
        ("i", "loop-from-here", "loop from here"),
        ("o", "loop-to-here", "loop to here"),
        ("x", "loop-all", "loop everything"),
    ),
    "Keyframes": (
        ("y", "add-keyframe", "set a camera keyframe"),
        ("backspace delete", "remove-keyframe", "remove this keyframe"),
        ("[", "previous-keyframe", "previous keyframe"),
        ("]", "next-keyframe", "next keyframe"),
    ),
    "Files": (
        ("r", "record", "start or stop recording"),
        ("b f12", "save-picture", "screenshot"),
        ("w", "save-cloud", "save the cloud as PLY"),
        ("ctrl+s", "save-settings", "save the settings"),
        ("ctrl+o", "browse", "open a file"),
        ("ctrl+z", "undo", "undo"),
        ("ctrl+y ctrl+shift+z", "redo", "redo"),
    ),
    "Window": (
        ("tab", "panel", "hide or show the panel"),
        ("f f11", "fullscreen", "full screen"),
        ("t", "test-grid", "test grid"),
        ("f2", "all-handles", "show all drag handles"),
        ("? f1", "keys", "list the keys"),
        ("escape", "back-out", "close what is open, or quit"),
        ("q", "quit", "quit"),
    ),
}
COMMAND_OF_KEY = {
    key: command.split() for group in KEYS.values() for keys, command, _ in group for key in keys.split()
}
"""The command that each key runs, as its name followed by its arguments."""
