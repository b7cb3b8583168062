import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from poise.excitation.conductor import simulate
from poise.excitation.motion import excitation
from poise.excitation.shaker import resting_pose
from poise.excitation.sweep import sweep
from poise.logs.reading import read_logs
from poise.logs.writing import write_log
from poise.loop.lockstep import Lockstep
from poise.tasks.task import load_task

POISE = Path(sys.executable).with_name("poise")


def poise(*arguments):
    return subprocess.run([POISE, *arguments], capture_output=True, text=True, timeout=300)


def excite(task, duration, seed=0):
    """Return the log, and the simulator's own extremes and last velocities."""
    motion = excitation(task, duration, 0.7, seed)
    with Lockstep(motion.setup, motion.parts) as loop:
        log, fault = simulate(motion, loop)
        plant = loop.components["plant"].plant
        assert not fault
        return log, plant.extremes(), plant.true_state()[task.robot.n :]


@pytest.mark.parametrize("mass", [0.5, 2])
@pytest.mark.parametrize(
    ("name", "duration"), [("cartpole_swingup", 12), ("pendulum_swingup", 15), ("arm_reach", 7)]
)
def test_a_robot_of_the_wrong_mass_moves_both_ways_inside_its_limits(name, duration, mass):
    task = load_task(name, [f"simulator.mass_scale={mass}"])
    robot, (log, (lowest, highest, fastest), last) = task.robot, excite(task, duration)
    assert (robot.lower < lowest).all() and (highest < robot.upper).all()
    assert (fastest < 0.9 * robot.velocity_limit).all()
    assert (highest - lowest > 0.2).all() and (highest - lowest < 3).all()
    assert (log.velocities.min(axis=0) < -0.2).all() and (log.velocities.max(axis=0) > 0.2).all()
    assert (np.abs(last) < 0.1 * fastest).all()


def test_a_light_wrist_keeps_its_velocity_limit_under_noise_in_the_effort():
    wrong = ["simulator={mass_error: 0.3, friction: 0.5, effort_noise: 0.05}"]
    task = load_task("arm_reach", wrong)
    assert (excite(task, 10, seed=1)[1][2] < 0.9 * task.robot.velocity_limit).all()


def test_shaking_goes_on_after_a_swing_that_was_too_wide():
    log = excite(load_task("cartpole_swingup", ["simulator.mass_scale=2"]), 10)[0]
    assert all(np.abs(log.part(t, t + 1).velocities).max() > 1.5 for t in range(1, 8))


def test_a_sweep_differs_on_each_joint_and_spares_effort_and_the_floor():
    task = load_task("arm_reach")
    robot, goal = task.robot, sweep(task, 30, 3.0, 1)
    q, v = goal.positions, goal.velocities
    np.testing.assert_allclose(q[[0, -1]], [task.start] * 2, atol=1e-12)
    assert np.linalg.cond(np.corrcoef(v.T)) < 10
    assert (robot.lower < q).all() and (q < robot.upper).all()
    heights = np.array([robot.frame_pose(row, "tool")[2, 3] for row in q])
    assert heights.min() >= heights[0] / 2
    a = np.gradient(v, goal.times, axis=0)
    efforts = np.array([robot.inverse_dynamics(*row) for row in zip(q, v, a, strict=True)])
    assert (2 * np.abs(efforts) < robot.effort_limit).all()


def test_a_joint_that_starts_on_its_limit_moves_away_from_it():
    task = load_task("arm_reach", ["start.position.joint7=3.05"])
    q = sweep(task, 10, 0.7, 0).positions[:, 6]
    assert q.max() <= 3.05 and q.min() < 2.6


def test_a_weak_pendulum_swings_far_although_its_goal_is_near():
    log = excite(load_task("pendulum_swingup", ["goal.position.hinge=0.1"]), 15)[0]
    assert np.ptp(log.positions) > 1


def test_a_pole_that_starts_tilted_is_shaken_where_it_can_rest():
    task = load_task("cartpole_swingup", ["start.position={slider: 0.2, hinge: 0.8}"])
    np.testing.assert_allclose(resting_pose(task), [0.2, 0], atol=1e-9)


@pytest.mark.parametrize("sensors", ["delay=0", "delay=0.03", "velocity=false", "effort_scale=3"])
def test_the_file_reads_back_exactly(tmp_path, sensors):
    task = load_task("cartpole_swingup", [f"sensors.{sensors}"])
    log = excite(task, 3)[0]
    write_log(tmp_path / "log.csv", log, task.robot, task.settings.sensors)
    (back,) = read_logs(tmp_path / "log.csv", task.robot, task.settings.sensors)
    for field in ("times", "positions", "velocities"):
        np.testing.assert_array_equal(getattr(back, field), getattr(log, field))
    np.testing.assert_array_equal(back.mean_efforts(log.times), log.mean_efforts(log.times))


def test_a_file_is_replaced_only_on_request_and_a_trip_keeps_the_log(tmp_path):
    (path := tmp_path / "log.csv").write_text("mine")
    done = poise("excite", "cartpole_swingup", "--out", path)
    assert done.returncode == 2 and "--overwrite" in done.stderr and path.read_text() == "mine"
    push = "simulator.pushes=[{time: 1, duration: 0.1, joint: hinge, effort: 300}]"
    done = poise(
        "excite", "cartpole_swingup", "--out", path, "--overwrite", "--json", "--set", push
    )
    report = json.loads(done.stdout)
    assert done.returncode == 1 and "the guard tripped" in report["reason"]
    times = np.loadtxt(path, delimiter=",", skiprows=1)[:, 0]
    assert 0.9 < times[-1] - times[0] == report["robot_seconds"] < 3


def test_a_fit_of_the_log_finds_the_simulated_robot(tmp_path):
    wrong = ["--set", "simulator.mass_scale=2", "--set", "simulator.friction={slider: 0.5}"]
    log, out = tmp_path / "log.csv", tmp_path / "fitted"
    assert poise("excite", "cartpole_swingup", "--out", log, *wrong).returncode == 0
    assert poise("fit", "cartpole_swingup", log, "--out", out).returncode == 0
    fitted, written = load_task(out / "task.yaml").robot, load_task("cartpole_swingup").robot
    q, still = [0.0, 0.5], [0.0, 0.0]
    np.testing.assert_allclose(fitted.mass_matrix(q), 2 * written.mass_matrix(q), rtol=0.05)
    sliding = [r.inverse_dynamics(still, [1.0, 0.0], still)[0] for r in (fitted, written)]
    assert sliding[0] - sliding[1] == pytest.approx(0.5, abs=0.1)
