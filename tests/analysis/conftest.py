import pytest

from tests.analysis.poses import curl, save, sets_of
from tests.support import require_module


@pytest.fixture(autouse=True)
def study_extra():
    require_module("scipy")


@pytest.fixture(scope="session")
def curls(tmp_path_factory):
    """Four seconds from 100 s on the sensor's clock, with frames 40 to 44 lost."""
    sets = sets_of(curl, [*range(40), *range(45, 121)], start=100)
    markers = [("go", 100.5), ("second curl", 102, 104)]
    return save(tmp_path_factory.mktemp("curls") / "curls.mcap", sets, {"participant": "P07"}, markers)
