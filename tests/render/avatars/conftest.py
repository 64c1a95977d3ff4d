import copy
import itertools

import pytest

from tests.render.avatars.astronaut import astronaut


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Saves the astronaut, after `change(document, builder)`."""
    folder, original, numbers = tmp_path_factory.mktemp("characters"), astronaut(), itertools.count()

    def save(change=None):
        document, builder = copy.deepcopy(original)
        if change is not None:
            change(document, builder)
        path = folder / f"{next(numbers)}.glb"
        path.write_bytes(builder.pack(document))
        return path

    return save
