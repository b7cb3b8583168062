import itertools
import os

import pytest

from poise.ros.environment import prepare
from poise.ros.interfaces import load_interfaces

# Test modules import the message package, so it must exist before they are collected.
prepare()
load_interfaces()

# Two runs of the suite on one machine start far apart, as a rule.
_domains = itertools.count(os.getpid() * 37)
# The workers of one run never share a domain.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))


@pytest.fixture(autouse=True)
def domain(monkeypatch):
    """A DDS domain on loopback for this test and the processes that it starts."""
    # Up to 101, the domain's ports lie below those that Linux hands out at random.
    number = 1 + _WORKER + _WORKERS * (next(_domains) % (101 // _WORKERS))
    monkeypatch.setenv("ROS_DOMAIN_ID", str(number))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    return number
