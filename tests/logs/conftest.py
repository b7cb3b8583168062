from types import SimpleNamespace

import numpy as np
import pytest

from poise.core.settings import SensorSettings
from poise.logs.reading import read_logs
from poise.tasks.task import load_task


@pytest.fixture(scope="session")
def robot():
    return load_task("cartpole_swingup").robot


@pytest.fixture
def read(robot):
    def read(path, columns=None, **sensors):
        return read_logs(path, robot, SensorSettings(**sensors), columns or {})

    return read


@pytest.fixture(scope="session")
def motion():
    """Four seconds of made-up numbers for the cart-pole, in which the pole turns round twice."""
    t = np.arange(2000) / 500
    q, v = np.c_[0.5 * np.sin(3 * t), 0.1 + t**2], np.c_[1.5 * np.cos(3 * t), 2 * t]
    u = np.cos(5 * t)[:, None]

    def check(log, rows=slice(None), velocities=True, tolerance=1e-12):
        close = {"rtol": 0, "atol": tolerance}
        np.testing.assert_allclose(log.times, t[rows], **close)
        np.testing.assert_allclose(log.positions, q[rows], **close)
        np.testing.assert_allclose(log.effort_times, t[rows], **close)
        np.testing.assert_allclose(log.efforts, u[rows], **close)
        if velocities:
            np.testing.assert_allclose(log.velocities, v[rows], **close)
        else:
            assert log.velocities is None

    return SimpleNamespace(t=t, q=q, v=v, u=u, check=check)
