from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from pythonosc.osc_server import BlockingOSCUDPServer

from kinectviz import FrameSet
from kinectviz.model.blobs import MAX_BLOBS, Blob, Touch
from kinectviz.model.surface import Surface
from kinectviz.outputs.osc.packets import MAX_BUNDLE_BYTES, datagrams
from kinectviz.outputs.osc.players import on_depth_image
from kinectviz.outputs.osc.sender import OscSender
from kinectviz.outputs.osc.tuio import Tuio
from kinectviz.settings.osc import OscOptions
from tests.outputs.osc.conftest import serving
from tests.outputs.osc.test_sender import send
from tests.sources.fakes import eventually
from tests.support import require_module
from tests.tracking.acting import person, tracked

FLOOR = Surface([(2, 1, 3), (-2, 1, 3), (-2, -1, 3), (2, -1, 3)])
EMPTY = FrameSet.from_arrays(np.zeros((4, 4), np.uint16))


def floor_at(number, **places):
    """The frame set of this number, with a blob 1.7 m tall at each place. `p7=` gives the id 7."""
    blobs = tuple(
        Blob(int(name[1:]), FLOOR.point_at(place) - (0, 0, 1.7), np.zeros(2), 1.7, np.pi * 0.2**2, np.zeros(2))
        for name, place in places.items()
    )
    return replace(EMPTY, index=number, time_ns=number * 10**9 // 30, found_blobs=blobs, surface=FLOOR)


class TuioReceiver:
    """python-tuio's client on loopback, with what it has told its listener."""

    def __init__(self):
        require_module("pythontuio")
        from pythontuio.dispatcher import TuioDispatcher

        self.calls = []
        self.client = TuioDispatcher()
        self.client.add_listener(self)
        self.server = BlockingOSCUDPServer(("127.0.0.1", 0), self.client)
        self.address = f"127.0.0.1:{self.server.server_address[1]}"

    def __getattr__(self, name):
        return lambda each: name == "refresh" or self.calls.append((name, each.session_id))

    def ids(self, name):
        return [id for called, id in self.calls if called == name]


@pytest.fixture
def tuio():
    with serving(TuioReceiver()) as made:
        yield made


def test_python_tuio_reads_a_walker_as_a_cursor_and_a_blob(tuio):
    with closing(OscSender(OscOptions(osc=tuio.address, osc_dialect="tuio"))) as sender:
        for number in range(31):
            sender.on_set(floor_at(number, p7=(0.25 + number / 120, 0.75)))
        eventually(lambda: len(tuio.ids("update_tuio_blob")) == 30)
        [cursor], [blob] = tuio.client.cursors, tuio.client.blobs
        assert cursor.session_id == blob.session_id
        assert (*cursor.position, *cursor.velocity) == pytest.approx((0.5, 0.75, 0.25, 0), abs=1e-4)
        assert (*blob.position, *blob.velocity) == pytest.approx((0.5, 0.75, 0.25, 0), abs=1e-4)
        assert (*blob.dimension, blob.area) == pytest.approx((0.1, 0.2, np.pi * 0.04 / 8))
    eventually(lambda: tuio.ids("remove_tuio_cursor") == tuio.ids("remove_tuio_blob") == [cursor.session_id])


def test_a_loop_and_a_seek_give_new_ids_and_never_an_earlier_frame_number(tuio, receiver):
    sets = [floor_at(number, p1=(0.5, 0.5)) for number in (0, 1, 2, 0, 1, 300, 301)]
    send(tuio, sets, "tuio")
    eventually(lambda: tuio.ids("remove_tuio_blob") == [1, 2, 3])
    assert tuio.ids("add_tuio_cursor") == [1, 2, 3]
    send(receiver, sets, "tuio")
    numbers = [values[1] for values in receiver.values("/tuio/2Dcur") if values[0] == "fseq"]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_crowd_is_split_over_datagrams_and_nobody_is_removed(tuio):
    places = {f"p{id}": ((id + 0.5) / MAX_BLOBS, 0.5) for id in range(MAX_BLOBS)}
    sizes = list(map(len, datagrams(Tuio("blobs", on_depth_image).messages(floor_at(0, **places)), False)))
    assert len(sizes) > 2
    assert max(sizes) <= MAX_BUNDLE_BYTES
    with closing(OscSender(OscOptions(osc=tuio.address, osc_dialect="tuio"))) as sender:
        sender.on_set(floor_at(0, **places))
        eventually(lambda: len(tuio.client.blobs) == MAX_BLOBS and tuio.client.blobs[-1].position[0] > 0.9)
        for each in (tuio.client.cursors, tuio.client.blobs):
            assert np.array([one.position for one in each]) == pytest.approx(np.array([*places.values()]), abs=1e-6)
        assert not tuio.ids("remove_tuio_cursor")
        assert not tuio.ids("remove_tuio_blob")


def test_someone_on_the_edge_does_not_flicker_and_someone_outside_is_not_sent(receiver):
    edge = (1.01, 0.99, 1.01, 0.99, 1.02, 1.2)
    send(receiver, [floor_at(number, p1=(x, 0.5), p2=(0.5, -0.2)) for number, x in enumerate(edge)], "augmenta")
    assert [values[:2] for values in receiver.values("/object/enter")] == [(2, 1)]
    assert [values[4] for values in receiver.values("/object/update")] == pytest.approx([1, 0.99, 1])
    assert [values[:2] for values in receiver.values("/object/leave")] == [(6, 1)]


def test_augmenta_has_its_arguments_in_order_and_an_order_that_closes_up(receiver):
    sets = [floor_at(number, p4=(0.1, 0.1), p9=(0.5, 0.9 - number / 60)) for number in range(30)]
    send(receiver, [*sets, floor_at(30, p9=(0.5, 0.4))], "augmenta")
    assert receiver.values("/scene")[0] == (1, 2, 4, 2)
    assert receiver.values("/object/update")[-2][:3] == (30, 2, 1)
    last = receiver.values("/object/update")[-1]
    assert list(map(type, last)) == [int] * 3 + [float] * 12
    assert last == pytest.approx((31, 2, 0, 1, 0.5, 0.4, 0, -0.5, 90, 0.5, 0.4, 0.1, 0.2, 0, 1.7), abs=1e-4)
    assert receiver.values("/object/update/extra")[-1] == pytest.approx((31, 2, 0, 0.5, 0.4, 1.3153, 0), abs=1e-4)
    assert [values[1] for values in receiver.values("/object/leave")] == [1, 2]


def test_augmenta_1_gives_the_corner_of_the_box_and_an_age_in_frames(receiver):
    send(receiver, [floor_at(number, p4=(0.5, 0.5)) for number in range(3)], "augmenta-v1")
    last = receiver.values("/au/personUpdated")[-1]
    assert list(map(type, last)) == [int] * 3 + [float] * 12
    assert last == pytest.approx((1, 0, 2, 0.5, 0.5, 0, 0, 1.3, 0.45, 0.4, 0.1, 0.2, 0.5, 0.5, 1.7), abs=1e-4)
    for scene in receiver.values("/au/scene"):
        assert list(map(type, scene)) == [int, float, int, float, float, int, int, int]
    assert len(receiver.values("/au/personEntered")) == len(receiver.values("/au/personWillLeave")) == 1


def test_touches_are_cursors_alone(receiver):
    touch = Touch(3, np.array([0.25, 0.5]), FLOOR.point_at((0.25, 0.5)), 0.01)
    send(receiver, [replace(floor_at(0, p1=(0.9, 0.9)), found_touches=(touch,))], "tuio", osc_objects="touches")
    assert receiver.values("/tuio/2Dcur")[1:3] == [("alive", 1), ("set", 1, 0.25, 0.5, 0, 0, 0)]
    assert not receiver.values("/tuio/2Dblb")


def test_hands_are_placed_in_the_picture(receiver):
    [frames] = tracked([person(5, right=(0.25, 0.5, -0.5), left=(-0.3, 0.1, 0))])
    send(receiver, [frames], "tuio", osc_objects="hands")
    sent = [values[2:4] for values in receiver.values("/tuio/2Dcur") if values[0] == "set"]
    assert np.array(sent) == pytest.approx(on_depth_image(frames, np.array([(-0.3, 0.1, 2), (0.25, 0.5, 1.5)])))
