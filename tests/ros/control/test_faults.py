"""A few trials of benchmarks/faults.py with ten times its timeouts, and its judge."""

import importlib
import math
from pathlib import Path

import numpy as np
import pytest

from poise.emulators.log import Log

TIME = np.arange(0, 1, 0.01)


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return importlib.import_module


@pytest.mark.parametrize(
    ("driver", "fault", "action"),
    [
        ("ros2_control", "SIGKILL group", "hold"),
        ("ros2_control", "cut cable", "zero"),
        ("odrive", "SIGSTOP plant", "hold"),
        ("dynamixel", "device fault", "zero"),
    ],
)
def test_a_fault_ends_in_the_safe_action_at_the_motor(benchmark, driver, fault, action):
    trials = benchmark("faults_trial")
    outcome = trials.run(trials.Trial(driver, fault, action, seed=0), slack=10)
    assert not outcome.misses, "\n".join([*outcome.misses, outcome.output])
    assert outcome.delay is not None


def rising(judge, stopped):
    """Return the log of loads that rise, but for the times at which the motors are `stopped`."""
    effort = np.outer(~stopped, judge.WEIGHT + judge.PUSH)
    x = np.c_[np.outer(TIME, [judge.CRUISE] * 2), np.full((len(TIME), 2), judge.CRUISE)]
    return Log(TIME, effort, np.ones_like(effort, bool), x, TIME > 0.2)


@pytest.mark.parametrize("action", ["zero", "damp", "hold"])
def test_the_judge_times_a_stop_and_sees_a_motor_that_goes_on_or_resumes(benchmark, action):
    judge = benchmark("faults_judge")
    late = rising(judge, TIME > 0.345)
    assert judge.delay(late, action, 0.2, 1.0) == pytest.approx(0.15)
    for stopped in (TIME < 0, (TIME > 0.2) & (TIME < 0.6)):
        assert judge.delay(rising(judge, stopped), action, 0.2, 1.0) == math.inf
    assert len(list(judge.breaches(rising(judge, TIME < 0), 0.1, action == "hold"))) == 2
