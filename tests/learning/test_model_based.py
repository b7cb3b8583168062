"""Act, fit, re-plan against PyBullet. Success rates over many seeds are in benchmarks/."""

import re

import numpy as np
import pytest

import poise
from poise.core.messages import Applied, Command
from poise.core.paths import share_dir
from poise.learning import rollout
from poise.learning.methods import learner_for, rounds
from poise.loop.lockstep import Lockstep, run_episode
from poise.loop.wiring import Setup

CARTPOLE = (share_dir() / "urdf/cartpole.urdf").read_text()


def successes(task, episodes):
    return sum(run_episode(Setup(task, seed)).verdict == "success" for seed in range(episodes))


def with_urdf(folder, text):
    """Return overrides for a model that is `text`, with the simulated robot left standard."""
    (folder / "model.urdf").write_text(text)
    return [f"robot.urdf={folder / 'model.urdf'}", "simulator.urdf=cartpole"]


def learn(monkeypatch, method, task, overrides, budget):
    """Return the learner, and every message of all its episodes."""
    sent = []

    class Watched(Lockstep):
        def step(self, extra=()):
            sent.extend(messages := super().step(extra))
            return messages

    monkeypatch.setattr(rollout, "Lockstep", Watched)
    learner = learner_for(method, task, overrides)
    return learner, list(rounds(learner, budget, seed=0)), sent


def test_the_cart_pole_is_learned_from_nothing_in_six_seconds(monkeypatch, tmp_path):
    learner, done, sent = learn(monkeypatch, "mpc-no-model", "cartpole_swingup", [], 6.0)
    # Each applied effort but an episode's last moves the simulator on by one period.
    moved = (sum(isinstance(message, Applied) for message in sent) - len(done)) / 20
    assert moved == pytest.approx(sum(each.seconds for each in done)) and moved <= 6.0
    learner.result().write(tmp_path)
    assert successes(poise.load_task("cartpole_swingup", learned=tmp_path), 3) == 3

    task = poise.load_task("cartpole_swingup")
    controller, (q, v) = poise.Controller(task, learned=tmp_path), np.zeros((2, 2))
    for k in range(60):
        u = controller.step(k / 20, q, v)
        for _ in range(50):
            v = v + 0.001 * task.robot.acceleration(q, v, u)
            q = q + 0.001 * v
    assert np.cos(q[1]) < -0.99 and abs(q[0]) < 0.1


def test_scrambling_or_removing_the_inertials_changes_no_command(monkeypatch, tmp_path):
    random = np.random.default_rng(0)

    def scramble(inertial):
        return re.sub(r"-?\d[\d.e-]*", lambda _: f"{random.uniform(0.1, 9):.3f}", inertial[0])

    scrambled = re.sub(r"<inertial>.*?</inertial>|<dynamics.*?>", scramble, CARTPOLE, flags=re.S)
    removed = re.sub(r"<inertial>.*?</inertial>", "", CARTPOLE, flags=re.S)
    efforts = []
    for text in (CARTPOLE, scrambled, removed):
        # Without a rate or a duration, those must not come from the inertials either.
        overrides = [*with_urdf(tmp_path, text), "rate=null", "duration=null"]
        learner, _, sent = learn(monkeypatch, "mpc-no-model", "cartpole_swingup", overrides, 2.0)
        learner.result().write(tmp_path)
        run_episode(Setup(poise.load_task("cartpole_swingup", overrides, tmp_path)), sent.append)
        efforts.append([m.effort[0] for m in sent if isinstance(m, Command | Applied)])
    assert len(efforts[0]) > 200 and efforts[0] == efforts[1] == efforts[2]


def test_a_cart_pole_with_doubled_masses_and_no_friction_is_mended(monkeypatch, tmp_path):
    def double(number):
        return f'{number[1]}="{2 * float(number[2])}"'

    wrong = re.sub(r'(value|ixx|iyy|izz)="(.*?)"', double, CARTPOLE).replace('"0.1"/>', '"0"/>')
    overrides = [*with_urdf(tmp_path, wrong), "simulator.friction={slider: 0.3}"]
    learner, _, _ = learn(monkeypatch, "mpc", "cartpole_swingup", overrides, 3.0)
    true = poise.load_task("cartpole_swingup").robot.mass_matrix([0, 0.5])
    np.testing.assert_allclose(learner.task.robot.mass_matrix([0, 0.5]), true, rtol=0.05)
    assert successes(learner.task, 3) == 3


def test_the_probe_is_gentle_with_a_motor_that_is_far_too_strong(monkeypatch):
    overrides = ["robot.effort_limit=1000", "rate=100"]
    _, _, sent = learn(monkeypatch, "mpc-no-model", "cartpole_swingup", overrides, 0.5)
    efforts = [abs(message.effort[0]) for message in sent if isinstance(message, Applied)]
    assert 1 < max(efforts) < 20
