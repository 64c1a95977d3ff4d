from tests.outputs.osc.test_objects import tuio  # noqa: F401 - a fixture
from tests.sources.fakes import eventually
from tests.support import run_cli
from tests.tracking.blobs.rooms import person, take_of


def test_the_osc_command_sends_a_walker_in_depth_as_one_tuio_cursor(tuio, tmp_path):  # noqa: F811
    take = take_of(tmp_path, [person(step * 0.04, 0) for step in range(15)])
    result = run_cli("osc", take, "--blobs", "--osc-dialect", "tuio", "--osc", tuio.address)
    assert result.returncode == 0, result.stderr
    eventually(lambda: tuio.ids("remove_tuio_cursor"))
    assert tuio.ids("add_tuio_cursor") == tuio.ids("remove_tuio_cursor") == [1]
    assert tuio.ids("update_tuio_cursor")
