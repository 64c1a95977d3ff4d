"""OSC in. The packets here are made and read by the OSC 1.0 specification, not by the library."""

import re
import struct
from contextlib import closing

import pytest

from kinectviz import KinectVizError
from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.kinds import Number
from kinectviz.show.inputs.osc import OscInput
from kinectviz.show.remote import SETTABLE, Remote
from tests.fuzz.dice import INFINITY, NAN, fuzzed
from tests.show.conftest import free_port, start_stage  # noqa: F401 - a fixture

PATHS = ["dim", "zone", "orbit", "mirror", "param/sparks.speed", "scene/é"]
LAYOUTS, CONSTANTS = {"i": ">i", "h": ">q", "f": ">f", "d": ">d", "r": ">I"}, {"T": True, "F": False, "N": None}


class Ear:
    """In place of a show."""

    def paths(self):
        return PATHS

    def is_costly(self, path):
        return False

    def handle_message(self, path, values):
        self.heard[path] = values


@pytest.fixture
def hear(monkeypatch):
    """What a packet sets, and how many messages it counts as wrong. It skips the socket, which is our own."""
    monkeypatch.setattr("kinectviz.show.inputs.inbox._SHARE_OF_TIME", 1e9)
    monkeypatch.setattr("kinectviz.show.inputs.inbox._MOST_AT_ONCE", 1e9)
    with closing(OscInput(str(free_port()), ear := Ear())) as osc:

        def heard(packet):
            ear.heard = {}
            osc.inbox.counts.clear()
            osc._sort([packet])
            osc.update()
            osc.update()
            return ear.heard, osc.inbox.counts["bad"] + osc.inbox.counts["unknown"]

        yield heard


def padded(text):
    return (data := text.encode()) + bytes(4 - len(data) % 4)


def color(rgba):
    return [float(f"{level / 255:.7g}") for level in rgba[:3]]


def message(dice, path):
    head = padded(f"/kinectviz/{path}")
    if dice.maybe(0.1):
        levels = dice.randbytes(4)
        return head + padded(",r") + levels, color(levels)
    tags, data, values = "".join(dice.choices("ihffdsTFN", k=dice.randrange(7))), b"", []
    for tag in tags:
        text = "".join(dice.choices("ab ,#/é😀", k=dice.randrange(9)))
        own = {"i": dice.randint(-(2**31), 2**31 - 1), "h": dice.randint(-(2**63), 2**63 - 1), "s": text}
        values.append((own | CONSTANTS).get(tag, dice.randint(-99_999, 99_999) / 1000))
        data += padded(text) if tag == "s" else struct.pack(LAYOUTS[tag], values[-1]) if tag in LAYOUTS else b""
    return head + (padded(f",{tags}") if tags or dice.maybe() else b"") + data, values


def bundled(dice, packets):
    if len(packets) == 1 and dice.maybe(0.7):
        return packets[0]
    cut = dice.randint(0, len(packets))
    elements = [bundled(dice, packets[:cut]), *packets[cut:]] if dice.maybe(0.4) else packets
    return b"#bundle\0" + dice.randbytes(8) + b"".join(len(each).to_bytes(4) + each for each in elements)


def any_packet(dice):
    messages = [(path, *message(dice, path)) for path in dice.choices(PATHS, k=dice.one(1, 1, 2, 5))]
    return bundled(dice, [data for _, data, _ in messages]), {path: values for path, _, values in messages}


def readings(packet):
    """The address and values of each message that is sound, but that a last float may lack its final zeros."""
    if packet.startswith(b"#bundle\0"):
        at = 16
        while at < len(packet):
            start, at = at + 4, at + 4 + int.from_bytes(packet[at : at + 4])
            yield from readings(packet[start:at])
        return
    rest = [packet]

    def taken(count, least=None):
        data, rest[0] = rest[0][:count], rest[0][count:]
        if len(data) < (least or count):
            raise ValueError
        return data.ljust(count, b"\0")

    def text():
        return taken(rest[0].index(0) // 4 * 4 + 4).partition(b"\0")[0].decode()

    def value(tag):
        if tag not in LAYOUTS:
            return text() if tag == "s" else CONSTANTS[tag]
        (number,) = struct.unpack(LAYOUTS[tag], taken(struct.calcsize(LAYOUTS[tag]), tag == "f"))
        return float(f"{number:.7g}") if tag in "fd" else number

    try:
        address, tags = text(), text() if rest[0] else ","
        if tags == ",r":
            yield address, color(taken(4))
        elif re.fullmatch(",[^r]*", tags):
            yield address, list(map(value, tags[1:]))
    except (ValueError, KeyError):
        return


@fuzzed(400)
def test_messages_arrive_with_their_values_however_they_are_bundled(dice, hear):
    packet, sent = any_packet(dice)
    heard, wrong = hear(packet)
    assert (heard.keys(), wrong) == (sent.keys(), 0)
    for path, values in sent.items():
        assert str(heard[path]) == str(values)


@fuzzed(2000)
def test_a_damaged_packet_sets_only_what_it_still_says(dice, hear):
    packet = bytearray(any_packet(dice)[0])
    if dice.maybe():
        packet[dice.randrange(len(packet))] = dice.choice(b"\0,sifhdrbTN[\xff")
    packet = dice.one(bytes(packet), bytes(packet[: -dice.one(4, 8)]), dice.damaged(bytes(packet)))
    heard, wrong = hear(packet)
    sound = [(address, str(values)) for address, values in readings(packet)]
    for path, values in heard.items():
        assert (f"/kinectviz/{path}", str(values)) in sound, f"believed: {packet}"
    assert heard or wrong or packet.startswith(b"#bundle\0")


def test_bundles_within_bundles_end(hear):
    packet = padded("/kinectviz/dim")
    while len(packet) < 65_000:
        packet = b"#bundle\0" + bytes(8) + len(packet).to_bytes(4) + packet
    assert hear(packet) == ({}, 0)


@pytest.fixture
def show(start_stage):  # noqa: F811
    stage = start_stage("[scenes.a]\nmirror = true", particles=1000, effect="sparks")
    return stage.show, Remote(stage.show, stage.loop.commands)


@fuzzed(700)
@pytest.mark.gl
def test_whatever_a_message_holds_it_sets_just_that_or_changes_nothing(dice, show):
    show, remote = show
    odd = [
        0,
        1,
        -1,
        2,
        0.5,
        1e-40,
        3e38,
        1e308,
        2**63 - 1,
        NAN,
        INFINITY,
        True,
        None,
        "",
        "x",
        "1",
        "default",
        "é,",
    ]
    path, values = dice.choice(list(remote.paths())), dice.choices(odd, k=dice.one(0, 1, 1, 1, 1, 2, 3, 6, 8))
    name = path.replace("-", "_")
    kind = PLAYABLE[name].kind if name in SETTABLE else None
    is_sound = isinstance(kind, Number) and name not in ("near", "far", "particles") and dice.maybe()
    if is_sound:
        values = [(round if kind.whole else float)(dice.uniform(kind.low, kind.high))]
    before = show.values()
    try:
        remote.handle_message(path, values)
    except KinectVizError:
        assert not is_sound
        assert show.values() == before
        return
    after = show.values()
    assert NAN not in values or path.startswith(("scene", "command"))
    assert not re.search(r"\b(nan|inf)\b", str(after))
    if kind is not None and name not in ("effect", "look"):
        assert after | {name: None} == before | {name: None}
    if isinstance(kind, Number) and values != ["default"]:
        assert kind.low <= after[name] == float(*values) <= kind.high
