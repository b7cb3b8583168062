import math
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import poise
from poise.plants.client import pybullet
from poise.tasks.catalog import bundled_tasks
from urdf_text import joint, link, write_robot


def play(env, policy, seed=0):
    """Return what every step of an episode gave."""
    observation, steps = env.reset(seed=seed)[0], []
    while not steps or not any(steps[-1][2:4]):
        steps.append(env.step(policy(observation)))
        observation = steps[-1][0]
    return steps


@pytest.fixture
def slide(tmp_path):
    """A task: 2 kg on a vertical slide whose drive adds gravity."""
    limit = '<limit lower="-2" upper="2" effort="50" velocity="9"/>'
    write_robot(tmp_path, joint("z", "base", "a", "prismatic", limit, (0, 0, 1)), link("a", 2))
    (tmp_path / "task.yaml").write_text(
        "robot: {urdf: robot.urdf}\ngoal: {position: {z: 0.1}}\nsimulator: {adds_gravity: true}\n"
        "duration: 2\nsuccess: {hold: 0.2}"
    )
    return tmp_path / "task.yaml"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", bundled_tasks())
def test_gymnasium_finds_no_fault(name):
    with poise.make_env(poise.load_task(name)) as env:
        check_env(env)
    with gymnasium.make(f"poise/{name}-v0") as env:
        env.reset(seed=0)
        assert env.step(env.action_space.sample())[4]["robot_seconds"] > 0


def test_an_action_is_an_effort_on_top_of_gravity_and_acts_at_once(slide):
    with poise.make_env(slide, dt=0.1, effort_scale={"z": 4}) as env:
        env.reset(seed=0)
        observation, reward, *_, info = env.step([0.5])
    assert observation == pytest.approx([0.1**2 / 2, 0.1, 0.1], abs=5e-4)
    assert info["robot_seconds"] == pytest.approx(0.1)
    # The slide's unit is its size: twice the distance to its centre of mass.
    assert reward == pytest.approx((1 - 0.1 * 0.25) / (1 + 0.095 / 0.4), rel=1e-3)


def test_the_duration_truncates_with_the_judge_s_verdict(slide):
    with poise.make_env(slide, dt=0.03) as env:
        good = play(env, lambda seen: [4 * (seen[2] - seen[0]) - 0.8 * seen[1]])
        idle = play(env, lambda _: [0])
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step([0])
    assert {step[4]["verdict"] for step in good[:-1]} == {"running"}
    for steps, verdict, distance in ((good, "success", 0), (idle, "failure", 0.1)):
        *_, terminated, truncated, info = steps[-1]
        assert (terminated, truncated, info["verdict"]) == (False, True, verdict)
        assert (info["distance"], info["robot_seconds"]) == pytest.approx((distance, 2), abs=1e-3)


def test_a_guard_trip_terminates(slide):
    blow = "simulator.pushes=[{time: 0.5, duration: 0.001, joint: z, effort: 3e5}]"
    with poise.make_env(slide, [blow]) as env:
        *_, terminated, truncated, info = play(env, lambda _: [0])[-1]
    assert (terminated, truncated, info["verdict"]) == (True, False, "failure")
    assert info["reason"] and 0.5 < info["robot_seconds"] < 0.7


def test_a_wrapping_angle_is_a_sine_and_a_cosine_of_the_noisy_estimate():
    overrides = ["start={position: {hinge: 7}}", "sensors.position_noise=0.01"]
    with poise.make_env("pendulum_swingup", overrides) as env:
        seen = np.array([env.reset(seed=seed)[0] for seed in range(20)])
    assert seen.mean(axis=0) == pytest.approx([math.sin(7), math.cos(7), 0, 0, -1], abs=0.02)
    assert np.arctan2(*seen[:, :2].T).std() == pytest.approx(0.01, rel=0.5)


def test_the_agent_has_the_given_goal_and_the_judge_the_true_one():
    calls = []
    with poise.make_env("peg_insertion", reward=lambda *given: calls.append(given) or 7) as env:
        seen, info = env.reset(seed=4)
        assert env.step(np.full(7, 3.0))[1] == 7
    task = env.task
    tip, given = task.robot.frame_pose(task.start, "tip")[:3, 3], task.draw_goal(4).xyz
    assert seen[14:] == pytest.approx([*given, *tip - given, 0, 0, 0], abs=5e-4)
    assert seen[14:17] == pytest.approx(given, abs=1e-7)
    true = np.linalg.norm(tip - task.draw_true_goal(4).xyz)
    assert info["distance"] == pytest.approx(true, abs=1e-6)
    assert (calls[0][1].xyz == given).all() and (calls[0][2] == 1).all()


def test_a_seed_repeats_its_whole_series_of_episodes():
    def series(env, seed):
        return [
            play(env, lambda seen: seen[:1], each)[-1][0].tolist() for each in (seed, None, None)
        ]

    with poise.make_env("cartpole_swingup", ["duration=0.3"]) as env:
        first, other, again = series(env, 1), series(env, 2), series(env, 1)
    assert first == again and len({tuple(end) for end in first + other}) == 6


def test_one_simulator_is_open_however_many_resets_and_none_after_closing():
    def clients():
        return sum(pybullet.isConnected(client) for client in range(1024))

    before = clients()
    with poise.make_env("pendulum_swingup") as env:
        for _ in range(20):
            env.reset()
        assert clients() == before + 1
    assert clients() == before


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"dt": 0.07}, "no multiple of the control period, 0.05 s"),
        ({"dt": math.nan}, "dt: "),
        ({"effort_scale": {"hinge": 1}}, "effort_scale: unknown joint 'hinge'"),
        ({"effort_scale": 0}, "effort_scale: give positive"),
        ({"render_mode": "human"}, "draws nothing"),
    ],
)
def test_bad_options_are_refused(options, complaint):
    with pytest.raises(poise.InputError, match=complaint):
        poise.make_env("cartpole_balance", **options)


def test_the_documented_example_runs():
    page, names = (Path(__file__).parents[2] / "docs/gymnasium.md").read_text(), {}
    exec(re.search(r"^```python\n(.*?)^```", page, re.M | re.S)[1], names)
    assert names["info"]["robot_seconds"] == pytest.approx(1)
