"""A real robot is later than the task says, and may be slower than its rate."""

from collections import deque
from dataclasses import replace
from itertools import count

import numpy as np

from poise.core.messages import Applied, Command
from rigs import Rigged


def test_an_arm_settles_under_a_delay_that_was_not_declared():
    with Rigged("arm_reach") as rig:
        line = deque(maxlen=1 + round(0.015 * rig.task.rate))

        def delay(q, v):
            line.append((q.copy(), v.copy()))
            q[:], v[:] = line[0]

        rig.bench.tamper = delay
        status = rig.arm().run(2.5)
        assert status.guard == "active" and status.distance < 0.001
        assert np.abs(rig.state()[1]).max() < 0.03


def test_a_command_for_a_robot_at_half_the_rate_acts_at_once():
    with Rigged("arm_reach") as rig:
        read, calls, kept = rig.bench.read, count(), []

        def read_every_other():
            reading = read()
            if next(calls) % 2:
                return replace(kept[-1], age=reading.age + rig.bench.period)
            kept.append(reading)
            return reading

        rig.bench.read = read_every_other
        # By now the effort has eased in, and the arm is on its way.
        rig.arm().run(0.3)
        rig.sent.clear()
        rig.run(0.3)
        wanted = {m.stamp: m.effort for m in rig.sent if isinstance(m, Command)}
        given = {m.stamp: m.effort for m in rig.sent if isinstance(m, Applied)}
        assert len(wanted) == 30 and np.ptp(list(wanted.values()), axis=0).max() > 1
        assert np.allclose(list(wanted.values()), [given[stamp] for stamp in wanted], atol=1e-3)
