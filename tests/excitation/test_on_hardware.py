"""Exciting and learning on an emulated rig, in lockstep time."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import poise
from emulated import Emulated
from poise.calibration.folder import write_fit
from poise.cli.remote import capped
from poise.core.messages import Arm, Stop
from poise.excitation.conductor import Conductor, simulate
from poise.excitation.motion import excitation
from poise.learning.learner import Options
from poise.learning.methods import learner_for, rounds
from poise.learning.remote import Remote
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup, switchable_parts
from poise.tasks.drivers import checked_driver
from rigs import block

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def rig(tmp_path):
    return poise.load_task(shutil.copy(EXAMPLES / "cartpole_rig" / "task.yaml", tmp_path))


@pytest.mark.parametrize(("message", "cause"), [(Arm(False), "disarmed"), (Stop("so"), "tripped")])
def test_an_excitation_waits_for_arming_keeps_the_cap_and_keeps_its_log_if_stopped(
    rig, message, cause
):
    motion = excitation(rig, 20, 3.0, 0, hardware=True)
    conductor = Conductor(motion)
    with Emulated(rig, motion.setup, motion.parts, arm_at=2) as loop:
        for period in range(1000):
            conductor.hear(loop.step([message] * (period == 6 * rig.rate)))
            if conductor.ended:
                break
        seen = loop.log
    log, fault = conductor.outcome()
    assert cause in fault and log.duration == pytest.approx(4, abs=0.2)
    assert np.ptp(seen.time[seen.enabled.any(axis=1)]) < 4.2
    assert 3 < np.abs(seen.effort).max() <= 6 + 1e-6 and np.abs(seen.x[:, 0]).max() < 0.4


def test_an_arm_goes_to_its_start_before_it_sweeps():
    away = block("arm_reach", "start.position.joint1=0.5")
    motion = excitation(poise.load_task("arm_reach", [away]), 3, 0.2, 0, hardware=True)
    with Lockstep(motion.setup, motion.parts) as loop:
        for _ in range(60):
            loop.step()
        loop.send([Arm(True)])
        log, fault = simulate(motion, loop)
    assert not fault and 3.3 < log.duration < 5
    assert np.abs(log.part(log.times[-1] - 3, np.inf).positions[:, 0]).max() < 0.25


def test_a_fitted_task_finds_its_driver_and_its_port_from_its_own_folder(tmp_path):
    task = poise.load_task(
        shutil.copytree(EXAMPLES / "own_driver", tmp_path / "mine") / "task.yaml"
    )
    motion = excitation(task, 8, 0.7, 0)
    with Lockstep(motion.setup, motion.parts) as loop:
        write_fit(poise.fit(task, simulate(motion, loop).log), tmp_path / "fitted")
    before, after = (
        checked_driver(t) for t in (task, poise.load_task(tmp_path / "fitted/task.yaml"))
    )
    assert after.options.model_dump() == before.options.model_dump()
    assert after.actuators.axes == before.actuators.axes


def test_learning_waits_for_arming_keeps_the_cap_and_ends_on_disarming(rig):
    overrides = capped(str(rig.path), ["learning={duration: 1, conditions: 1, samples: 3}"])
    setup = Setup(poise.load_task(rig.path, overrides), learning=True, hardware=True)
    with Emulated(rig, setup, switchable_parts(setup, fitter=True), arm_at=3) as loop:
        arena = Remote(loop, hardware=True)
        learner = learner_for("local-lqr", rig.path, overrides, Options(arena=arena))
        going = rounds(learner, 200.0, seed=0)
        assert next(going).episodes >= 3 and not arena.halt and arena.loop.standing > 3
        loop.send(Arm(False))
        assert len(list(going)) == 1 and arena.halt == "the robot was disarmed"
        seen = loop.log
    assert seen.time[seen.enabled.any(axis=1)][0] > 3 and np.abs(seen.effort).max() <= 6 + 1e-6
    assert learner.result().policy is not None
