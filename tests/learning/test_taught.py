"""`gps` with the planner as its teacher. Success rates over many seeds are in benchmarks/."""

import json

import numpy as np
from scipy.integrate import solve_ivp
from typer.testing import CliRunner

import poise
from poise.cli.main import app
from poise.learning.imagination import Imagination
from poise.learning.teacher import Teacher
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup
from poise.tasks.learned import Learned

TASK = poise.load_task("cartpole_swingup")


def test_imagined_robots_scatter_about_the_equations_of_motion():
    def flow(_, x):
        return np.r_[x[2:], TASK.robot.acceleration(x[:2], x[2:], [3.0])]

    start, random = np.array([0.1, 0.5, 0.2, -1.0]), np.random.default_rng(0)
    end = solve_ivp(flow, (0, 0.3), start, rtol=1e-9).y[:, -1]
    model, push = Imagination(TASK, 0.01), lambda _, xs: np.full((len(xs), 1), 3.0)
    np.testing.assert_allclose(model.exactly(start[None], push, 30).xs[0, -1], end, atol=3e-3)
    ends = model.roughly(np.tile(start, (200, 1)), push, 30, random).xs[:, -1]
    assert (ends.std(axis=0) > 0.005).all()
    assert (np.abs(ends.mean(axis=0) - end) < ends.std(axis=0)).all()


def test_of_two_mirrored_swings_the_teacher_takes_the_pupil_s():
    teacher, hanging = Teacher(TASK, 0.05), np.zeros(4)
    example = teacher.afresh(hanging)
    for sign in (1, -1):
        advice = teacher.advice(hanging, example, sign * example.us)
        np.testing.assert_allclose(advice.xs, sign * example.xs, atol=0.05)


def test_a_network_taught_on_a_fitted_model_swings_up_alone(tmp_path, monkeypatch):
    # Only the fitted model knows that this robot is lighter than its URDF says.
    numbers, out = TASK.robot.with_parameters().parameters, tmp_path / "out"
    light = {name: 0.5 * numbers[name] for name in ("mass", "moment", "inertia")}
    Learned.of(TASK.robot.with_parameters(**light)).write(tmp_path)
    words = f"learn {TASK.name} --method gps --teacher planner --learned {tmp_path} --out {out}"
    with monkeypatch.context() as patch:
        patch.setattr("poise.learning.taught._ROUNDS", 3)
        patch.delattr("pybullet.stepSimulation")
        result = CliRunner().invoke(app, [*words.split(), "--json"], catch_exceptions=False)
    report = json.loads(result.stdout)
    assert report["robot_seconds"] == 0 and report["rounds"][-1]["done"] == 1

    task = poise.load_task(TASK.name, ["simulator.mass_scale=0.5", "sensors.delay=0.01"], out)
    np.testing.assert_array_equal(task.robot.parameters["mass"], light["mass"])
    assert all(run_episode(Setup(task, seed, "policy")).verdict == "success" for seed in range(5))
