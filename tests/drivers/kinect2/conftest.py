import shutil

import pytest

from tests.drivers.kinect2.wine_runner import Windows, install_dependencies
from tests.support import require


@pytest.fixture(scope="session")
def wine():
    require(shutil.which("wine"), "Wine is not installed; `tests/standin/wine-python -V` sets it up")
    install_dependencies()


@pytest.fixture
def windows(wine, tmp_path):
    return Windows(tmp_path)
