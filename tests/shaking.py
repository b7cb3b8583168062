"""Logs of a robot in PyBullet, which shares no dynamics with the fit."""

from collections import deque

import numpy as np

from poise.fitting.log import Log
from poise.plants.bullet import BulletPlant


def shake(task, seconds, seed=0, *, rate=200, delay=0.0, size=0.35, still=()):
    """Return the log of the task's simulated robot while feedback takes it along some sines.

    Its efforts are the commands, which act `delay` later. The joints in `still` are held.
    """
    robot, settings, rng = task.robot, task.settings, np.random.default_rng(seed)
    start, driven, gain = task.start, robot.driven, min(15.0, rate / 5, 0.2 / (delay + 1e-9))
    speeds, phases = rng.uniform(1, 7, (4, robot.n)), rng.uniform(0, 6, (4, robot.n))
    sizes = size / np.sqrt(speeds) * np.where(robot.prismatic, 0.3, 1)
    sizes[:, list(still)] = 0
    plant = BulletPlant(
        task.simulated_tree,
        settings.simulator,
        settings.sensors,
        start=start,
        period=1 / rate,
        seed=seed,
        tool=task.frame,
    )
    times, rows = np.arange(round(seconds * rate)) / rate, []
    waiting = deque([np.zeros(robot.m)] * round(delay * rate))
    for t in times:
        plant.advance_to(t)
        seen = plant.measure(t)
        q, v, angle, rise = seen.position, seen.velocity, speeds * t + phases, min(t, 1.0)
        error = start + rise * np.sum(sizes * np.sin(angle), axis=0) - q
        slip = rise * np.sum(sizes * speeds * np.cos(angle), axis=0) - v
        mass = robot.mass_matrix(q)[np.ix_(driven, driven)]
        u = mass @ (gain**2 * error + 2 * gain * slip)[driven]
        if not settings.simulator.adds_gravity:
            u += robot.gravity(q)[driven]
        room = 0.3 if settings.simulator.adds_gravity else 1.0
        u = np.clip(u, -room * robot.effort_limit, room * robot.effort_limit)
        waiting.append(u)
        plant.apply(waiting.popleft())
        rows.append((q, v, u))
    plant.close()
    q, v, u = map(np.array, zip(*rows, strict=True))
    return Log(times, q, v, times, u, "shaken")
