import pytest

from tests.markers import BY_PLACE, markers_of
from tests.support import ROOT

TESTS = ROOT / "tests"


@pytest.mark.parametrize("pattern", sorted({each for patterns in BY_PLACE.values() for each in patterns}))
def test_every_place_that_is_marked_exists(pattern):
    assert list(TESTS.glob(pattern))


def test_what_a_test_needs_decides_whether_it_is_quick_and_portable():
    path = TESTS / "model" / "test_model.py"
    assert markers_of(path, ["tmp_path"], {"parametrize"}) == {"quick", "portable"}
    assert markers_of(path, ["ctx"], set()) == {"gl", "quick"}
    assert markers_of(path, ["data"], set()) == {"data"}
    assert markers_of(path, [], {"slow"}) == {"slow", "portable"}
