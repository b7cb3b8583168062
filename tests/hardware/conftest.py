from contextlib import ExitStack

import pytest

from buses import Rig


@pytest.fixture
def rig_of(tmp_path):
    with ExitStack() as closing:
        yield lambda driver, *more, **keys: closing.enter_context(
            Rig(driver, tmp_path, *more, **keys)
        )


@pytest.fixture(params=["odrive", "dynamixel"])
def build(request, rig_of):
    """Makes a rig for each bundled driver in turn."""
    return lambda *more, **keys: rig_of(request.param, *more, **keys)
