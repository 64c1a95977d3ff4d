import csv
import json

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import KinectVizError
from kinectviz.drivers.demo.truth import Truth
from kinectviz.formats import empty_room
from kinectviz.sources.opening import open_pipeline
from tests.support import assert_one_error, run_cli
from tests.tracking.blobs.rooms import ABOVE, SLANT, depth_of, person, take_of

STATUE = person(-1, 0.5)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """A take in which one person walks at 1.2 m/s past a statue."""
    return take_of(tmp_path_factory.mktemp("walk"), [STATUE + person(step * 0.04, 0, 1.6) for step in range(20)])


def heights(frames):
    return sorted(round(blob.height, 1) for blob in frames.blobs)


def test_a_frame_taken_by_its_number_has_blobs_with_their_velocity_and_the_same_surface(walk):
    with kinectviz.open(walk, blobs=True) as source:
        late, first = source[15], source[0]
    walker = min(late.blobs, key=lambda blob: blob.height)
    assert walker.floor_position == pytest.approx((0.6, 0), abs=0.04)
    assert walker.velocity == pytest.approx((1.2, 0), abs=0.15)
    assert late.surface is first.surface


def test_a_live_source_starts_to_find_blobs_once_they_are_read():
    with kinectviz.open("demo", demo_scene="crowd", demo_people=3) as source:
        assert source[0].blobs == ()
        assert source[1].blobs
        assert source[1].surface is not None


def test_asking_for_blobs_without_depth_warns_once(tmp_path, caplog):
    (tmp_path / "color").mkdir()
    for number in range(2):
        Image.new("RGB", (64, 48)).save(tmp_path / "color" / f"{number}.png")
    with kinectviz.open(tmp_path, blobs=True, skeletons="none") as source:
        assert [frames.blobs for frames in source] == [(), ()]
    assert caplog.text.count("blobs are found in depth") == 1


def test_a_stated_floor_is_used_in_place_of_the_one_in_view(walk):
    with kinectviz.open(walk, blobs=True, floor=(3.6, -90)) as source:
        assert heights(source[0]) == pytest.approx([1.7, 1.8], abs=0.11)
        assert source[0].surface.plane[3] == pytest.approx(3.6)
        assert "floor" not in source[0].provenance.assumed


def test_a_rig_follows_one_person_from_one_sensors_view_into_the_next(tmp_path):
    scenes = [person(x, 0) for x in np.linspace(0, 2, 21)]
    take_of(tmp_path / "a", scenes)
    take_of(tmp_path / "b", scenes, x=2)
    rig = tmp_path / "rig.toml"
    rig.write_text('[sensors.a]\nsource = "a"\n[sensors.b]\nsource = "b"\npose = [2, 0, 0, 0, 0, 0]\n')
    with kinectviz.open(rig, blobs=True) as source:
        sets = list(source)
    assert [[blob.id for blob in frames.blobs] for frames in sets] == [[1]] * 21
    assert sets[-1].blobs[0].floor_position == pytest.approx((2, 0), abs=0.04)
    assert sets[-1].surface.size[0] == pytest.approx(6.9, abs=0.2)


@pytest.mark.parametrize(("scene", "people"), [("crowd", 20), ("crowd", 50), ("crowd-slant", 10)])
def test_the_demos_crowd_is_found_and_keeps_its_ids(scene, people):
    options = {"demo_scene": scene, "demo_people": people}
    truth, found, pairs = Truth(**options), [], set()
    with kinectviz.open("demo", blobs=True, streams="depth", **options) as source:
        for frames in (source[number] for number in range(60)):
            for head in (head for head in truth.heads(frames.time) if head.is_in_view):
                near = [blob.id for blob in frames.blobs if np.linalg.norm(blob.top - head.top) < 0.2]
                found.append(len(near) == 1)
                pairs |= {(head.id, id) for id in near}
    assert np.mean(found) > 0.95
    assert len(pairs) == len({head for head, _ in pairs})


def test_what_the_empty_room_shows_is_never_a_blob(walk, tmp_path):
    empty_room.write_empty_room(tmp_path / "room.npz", {"": depth_of(STATUE, ABOVE, seed=99)})
    (tmp_path / "show.toml").write_text('blobs = true\nempty-room = "room.npz"\n')
    with kinectviz.open(walk, config=tmp_path / "show.toml") as source:
        assert {tuple(heights(frames)) for frames in source} == {(1.6,)}


@pytest.mark.parametrize("depth", [depth_of([], SLANT), depth_of([])[:100]], ids=["moved", "another size"])
def test_an_empty_room_from_elsewhere_is_set_aside_with_one_warning(walk, tmp_path, caplog, depth):
    empty_room.write_empty_room(tmp_path / "room.npz", {"": depth})
    with kinectviz.open(walk, blobs=True, empty_room=tmp_path / "room.npz") as source:
        assert {len(frames.blobs) for frames in source} == {2}
    assert caplog.text.count("is not what this sensor sees") == 1


def test_an_empty_room_that_cannot_be_read_gives_one_clear_error(walk, tmp_path, monkeypatch):
    def refusal():
        with pytest.raises(KinectVizError) as raised, kinectviz.open(walk, blobs=True, empty_room=path) as source:
            source[0]
        return str(raised.value)

    path = tmp_path / "room.npz"
    assert "does not exist" in refusal()
    np.savez(path, version=2)
    assert "version 2" in refusal()
    np.savez(path, version=1, sensors=[""], depth_0=np.zeros(3))
    assert "is damaged" in refusal()
    empty_room.write_empty_room(path, {"": depth_of([])})
    whole = path.read_bytes()
    for damaged in (b"", whole[:-40], whole[:900] + bytes(100) + whole[1000:]):
        path.write_bytes(damaged)
        assert "is damaged" in refusal()
    path.write_bytes(whole)
    monkeypatch.setattr(empty_room, "MAX_BYTES", 1000)
    assert "unpacks to over" in refusal()


def test_blobs_export_as_a_table_of_tracks(walk, tmp_path):
    result = run_cli("export", walk, "--blobs", "--zone=-0.5,2,-2,2,0,4", "-o", tmp_path / "tracks.csv")
    assert "20 rows of 1 track" in result.stdout, result.stderr
    assert "no effect" not in result.stderr
    with (tmp_path / "tracks.csv").open() as file:
        last = {name: float(value) for name, value in list(csv.DictReader(file))[-1].items()}
    expected = {"time_s": 19 / 30, "frame": 19, "floor_x": 0.76, "floor_z": 0, "height": 1.6, "top_z": 1.9}
    assert {name: last[name] for name in expected} == pytest.approx(expected, abs=0.04)
    assert (last["velocity_x"], last["surface_x"]) == pytest.approx((1.2, 0.35), abs=0.06)
    record = json.loads((tmp_path / "tracks.csv.json").read_text())
    assert record["floor"] == pytest.approx([0, 0, -1, 3.5], abs=0.01)
    assert "floor" in record["assumed"]


def test_flags_for_joints_are_refused_with_blobs(walk, tmp_path):
    assert_one_error(
        run_cli("export", walk, "--blobs", "--angles", "-o", tmp_path / "t.csv"), "--angles", "--blobs"
    )


def test_the_empty_room_is_read_once_on_opening(walk, tmp_path):
    empty_room.write_empty_room(path := tmp_path / "room.npz", {"": depth_of(STATUE, ABOVE, seed=99)})
    with kinectviz.open(walk, blobs=True, empty_room=path) as source:
        path.unlink()
        assert {tuple(heights(frames)) for frames in source} == {(1.6,)}


def test_a_bad_empty_room_only_warns_if_blobs_are_turned_on_later(walk, caplog):
    with open_pipeline(walk) as pipeline:
        pipeline.tracking.update({"empty_room": "mistyped.npz", "blobs": True})
        assert any(frames.blobs for frames in pipeline.sets())
    assert caplog.text.count("does not exist") == 1


def test_a_bad_empty_room_is_refused_for_a_source_that_is_open_already(walk, tmp_path):
    with kinectviz.open(walk) as source, pytest.raises(KinectVizError, match="does not exist"):
        kinectviz.export(source, tmp_path / "tracks.csv", blobs=True, empty_room="mistyped.npz")
