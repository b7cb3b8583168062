import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def usual_signals():
    """A command that ran in this process ends by ignoring them, which a child would inherit."""
    yield
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture(scope="session")
def test_data():
    """The folder with other people's robots (data/urdf) and the reference tasks (tasks/)."""
    folder = os.environ.get("POISE_TEST_DATA")
    if not folder:
        pytest.skip("POISE_TEST_DATA does not name the folder of third-party robots and tasks")
    return Path(folder)
