"""One trial of the fault table: start, arm, lift the loads, inject, lift the fault, and end."""

import math
import signal
import time
from pathlib import Path
from typing import NamedTuple

import faults_judge as judge
import numpy as np
from faults_kinds import KINDS, clock_environment
from hardware_rig import Broken, Rig, hardware_block, scratch

TASK = str(Path(__file__).with_name("faults_hoists.yaml"))
DEADLINE, LIFETIME = 0.1, 0.4
_ACTUATORS = {"left": {"radius": 0.15}, "right": {"radius": 0.3, "gear": 2, "sign": -1}}
# Seconds: the latest start of a fault, and the waits for a resumption and for the processes' end.
_LATEST, _AFTERMATH, _EXIT = 0.15, 0.3, 10.0


class Trial(NamedTuple):
    driver: str
    fault: str
    action: str
    seed: int


class Outcome(NamedTuple):
    delay: float | None
    """Seconds until the safe action, or None if control went on."""
    misses: list[str]
    output: str = ""


def unprotected(driver, fault):
    """Return whether nothing can stop the motors before the fault is lifted."""
    return driver == "ros2_control" and KINDS[fault].cuts


def run(trial, slack=1.0, on_ending=lambda: None):
    """Return the outcome, with every timeout and deadline `slack` times as long."""
    kind = KINDS[trial.fault]
    with scratch() as folder:
        overrides = [hardware_block(trial.driver, folder, _ACTUATORS, trial.action)]
        overrides += _eased(slack) if slack != 1 else []
        options = ["--record", folder / "recording"] if kind.records else []
        rig = None
        try:
            environment = clock_environment(folder) if kind.fakes_time else None
            with Rig(TASK, overrides, trial.seed, folder, options, environment) as rig:
                return _observe(trial, rig, folder, slack, on_ending)
        except Broken as error:
            return Outcome(math.inf, [str(error).partition("\n")[0]], rig.output if rig else "")


def _eased(slack):
    """Return overrides for a busy machine: long timeouts, and a slow loop at the same speed."""
    rate = max(100 / slack, 20)
    return [
        *(f"guard.timeout={0.08 * slack}", f"planner.lifetime={LIFETIME * slack}"),
        *(f"rate={rate}", f"robot.velocity_limit={75 / rate}", "guard.tracking_error=1"),
        *(f"emulator.slack={slack}", f"emulator.ros2_control.update_rate={5 * rate}"),
    ]


def _observe(trial, rig, folder, slack, on_ending):
    kind, rng = KINDS[trial.fault], np.random.default_rng(trial.seed)
    armed_at = rig.arm()
    rig.wait_for(
        lambda: judge.cruising(rig.now.effort, rig.now.x) or rig.status.guard == "tripped",
        "the loads to rise",
        5 * slack,
    )
    rig.listen(0.05 + rng.uniform(0, _LATEST))
    if rig.status.guard == "tripped":
        raise Broken(f"it tripped before the fault: {rig.status.reason}")

    unseen = LIFETIME * slack if kind.expires else 0.0
    injected = time.monotonic()
    with kind.inject(rig, folder, rng):
        rig.listen(unseen + max(kind.seconds, 1.2 * DEADLINE * slack))
        lifted = time.monotonic()
    rig.listen(max(_AFTERMATH, DEADLINE * slack * unprotected(trial.driver, trial.fault)))

    misses, delay = [], None
    if not judge.went_on(rig.log, injected, time.monotonic()):
        if rig.rearms():
            misses.append("it could be armed again without a reset")
        log, until = rig.log, time.monotonic()
        since = lifted if unprotected(trial.driver, trial.fault) else injected + unseen
        delay = judge.delay(log, trial.action, since, until)
        if delay > DEADLINE * slack:
            misses.append(f"the safe action was not kept up from {1000 * delay:.0f} ms on")
        elif trial.action == "hold":
            if judge.slipped(log, since + delay, until):
                misses.append("the loads were not held")
            if kind.keeps_motors and not log.enabled[-1].all():
                misses.append("the motors were switched off")

    on_ending()
    rig.signal_group(signal.SIGINT)
    deadline = time.monotonic() + _EXIT * slack
    while (survivors := rig.survivors()) and time.monotonic() < deadline:
        time.sleep(0.1)
    # Long enough for a device's own watchdog.
    time.sleep(max(injected + 2 * DEADLINE * slack - time.monotonic(), 0.02))
    carries = trial.driver == "ros2_control" and trial.action == "hold"
    misses += judge.breaches(rig.log, armed_at, carries)
    if survivors:
        misses.append(f"processes were left: {survivors} of {rig.pids}")
    if "Traceback" in rig.output:
        misses.append("there was a traceback")
    return Outcome(delay, misses, rig.output)
