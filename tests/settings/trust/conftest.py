import socket
from contextlib import suppress
from pathlib import Path

import av
import pytest

from kinectviz.settings.trust import FOLDER_VARIABLE
from tests.show.conftest import start_stage  # noqa: F401 - a fixture
from tests.support import require


@pytest.fixture(autouse=True)
def records(tmp_path, tmp_path_factory, monkeypatch):
    """Each test runs in a folder of its own, as a user who has trusted nothing."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(FOLDER_VARIABLE, str(folder := tmp_path_factory.mktemp("user") / "trusted"))
    return folder


@pytest.fixture(autouse=True)
def no_other_machine(monkeypatch):
    """Should trust ever fail to hold, the made-up hosts of these tests are still not looked up."""

    def guarded(real):
        def call(address, *arguments, **more):
            assert ".invalid" not in str(address)
            return real(address, *arguments, **more)

        return call

    monkeypatch.setattr(socket, "getaddrinfo", guarded(socket.getaddrinfo))
    monkeypatch.setattr(av, "open", guarded(av.open))


def write(text, name="show.toml"):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def link(name, target):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # on Windows it takes a privilege, and Wine only pretends
        Path(name).symlink_to(target)
    require(Path(name).is_symlink(), "this user cannot make symbolic links")
