import gc
import os
import shutil
import signal
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from kinectviz.model.wording import Interface, speaking_to
from kinectviz.settings.trust import FOLDER_VARIABLE
from tests.markers import MEANINGS, markers_of
from tests.support import SHARED_DATA, require

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A run in the background, or under nohup, ignores these. So would the programs that tests send them to.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_configure(config):
    for name, meaning in MEANINGS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


@pytest.hookimpl(tryfirst=True)  # before -m chooses among them
def pytest_collection_modifyitems(items):
    for item in items:
        for name in markers_of(item.path, item.fixturenames, {each.name for each in item.iter_markers()}):
            item.add_marker(name)


@pytest.fixture(scope="session", autouse=True)
def trust_records(tmp_path_factory):
    """Keeps the tests, and the programs that they start, out of the user's own trust and recent files."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(FOLDER_VARIABLE, str(tmp_path_factory.mktemp("trusted")))
        patch.setenv("KINECTVIZ_RECENT", str(tmp_path_factory.mktemp("recent") / "recent.json"))
        yield


@pytest.fixture(scope="session", autouse=True)
def flags_in_messages():
    """Shows messages as they are written, with flags. tests/model/test_wording.py tests Python's wording."""
    with speaking_to(Interface.COMMAND_LINE):
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real sensor data."""
    require(SHARED_DATA.is_dir(), f"the real sensor data is not at {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(scope="session")
def display():
    """The DISPLAY of a virtual screen."""
    require(shutil.which("Xvfb"), "Xvfb is not installed")
    read_end, write_end = os.pipe()
    command = ["Xvfb", "-displayfd", str(write_end), "-screen", "0", "2560x1440x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, pass_fds=[write_end], stderr=subprocess.DEVNULL) as server:
        os.close(write_end)
        with os.fdopen(read_end) as announcement:
            number = announcement.readline().strip()
        assert number, "Xvfb did not start"
        yield f":{number}"
        server.terminate()


@pytest.fixture
def no_collection():
    """Turns the garbage collector off, so that only reference counts free anything."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()
