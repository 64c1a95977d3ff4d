"""The plain words by which the panel calls settings, parameters, what they can follow, and MIDI controls."""

from functools import cache

from kinectviz.settings.cues import PARAM

_TITLES = {
    "fov": "Field of view",
    "fps": "Frame rate",
    "send": "Send to",
    "send_size": "Own size",
    "send_fps": "Frame rate",
    "send_mbps": "Bit rate",
    "smoothing_cutoff": "Cutoff",
    "smoothing_beta": "Beta",
    "flip_x": "Flip sideways",
    "flip_y": "Flip upside down",
    "vsync": "Vertical sync",
    "fullscreen": "Full screen",
    "record": "Record at start",
}
_FOLLOWED = {
    "level": "Loudness",
    "mid": "Middle tones",
    "people": "Number of people",
    "spine_base": "Hips",
    "index_tip": "Index finger",
}
_MEASURES_IN_SPACE = {"x": "sideways", "y": "height", "z": "distance"}
_MEASURES_ON_A_SURFACE = {"x": "across", "y": "along"}
_MIDI_KINDS = {"cc": "Knob", "note": "Note", "program": "Program"}


@cache
def title_of(name: str) -> str:
    """Returns the panel's name for a setting or for `param.LAYER.NAME`, such as "OSC in" or "Sparks: size"."""
    if name.startswith(PARAM):
        return name.removeprefix(PARAM).replace(".", ": ").replace("_", " ").capitalize()
    name = name.replace("-", "_")
    title = _TITLES.get(name) or name.replace("_", " ").capitalize()
    return " ".join(word.upper() if word.lower() in ("osc", "midi", "gpu") else word for word in title.split())


def signal_title(signal: str) -> str:
    """Returns the panel's name for the input of a `follow` rule, such as "Left hand: height" for `hand_left.y`."""
    thing, _, measure = signal.partition(".")
    part, _, side = thing.rpartition("_")
    words = f"{side} {part}" if side in ("left", "right") else thing.replace("band", "band ")
    title = _FOLLOWED.get(thing) or words.replace("_", " ").capitalize()
    measures = _MEASURES_ON_A_SURFACE if thing in ("blob", "touch") else _MEASURES_IN_SPACE
    return f"{title}: {measures.get(measure, measure)}" if measure else title


def midi_control_title(control: str) -> str:
    """Returns the panel's name for a key of the `midi` table, such as "Knob 21" for "cc 21"."""
    kind, _, rest = control.partition(" ")
    return f"{_MIDI_KINDS[kind]} {rest.replace(' channel', ', channel')}"


def midi_job_title(job: str) -> str:
    """Returns the panel's name for what a MIDI control works, such as "Go to calm" for "scene/calm"."""
    word, _, rest = job.partition("/")
    if word == "param":
        return title_of(PARAM + rest.replace("/", "."))
    if word == "scene":
        return f"Go to {rest}"
    words = rest.replace("/", " ").replace("-", " ")
    if word == "command":
        return words.capitalize()
    return f"{title_of(word)}: {words}" if rest else title_of(word)
