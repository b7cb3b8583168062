"""Networks that learn from the planner or from demonstrations, judged on fresh episodes.

python benchmarks/learn_swing.py teacher [--task NAME] [--set KEY=VALUE] [--seeds 5]
python benchmarks/learn_swing.py importance [--demos 3] [--budget SECONDS]

The demonstrations are recordings of `poise run`, other ones for each seed.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

import poise
from poise.cli.main import app
from poise.control.goals import Goals
from poise.learning.learner import Options
from poise.learning.methods import learner_for, rounds
from poise.learning.objective import Objective
from poise.learning.trials import Sampler
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup


def judged(learned, options, overrides):
    """Return the successes in the episodes of `poise eval`, and their mean cost."""
    with tempfile.TemporaryDirectory() as folder:
        learned.write(Path(folder))
        task = poise.load_task(options.task, overrides, folder)
    dt, goals = task.policy.dt, Goals(task.running_problem)
    objective, successes, costs = Objective(task, dt), 0, []
    for seed in range(options.episodes):
        sampler = Sampler(dt, 1 / task.rate)
        successes += run_episode(Setup(task, seed, "policy"), sampler.add).verdict == "success"
        xs, us = sampler.steps(0.0, round(task.duration / dt))
        goal = goals.positions(task.draw_goal(seed), task.start)
        costs.append(objective.costs(xs[:-1], us, goal).sum())
    return successes, np.mean(costs)


def taught(options, seed):
    began = time.process_time()
    chosen = Options(teacher="planner", learned=options.learned)
    learner = learner_for("gps", options.task, options.set, chosen)
    for done in rounds(learner, 1.0, seed):
        if options.verbose:
            print(f"  cost {done.cost:.4f}: {done.note}", flush=True)
    row = {"CPU seconds": time.process_time() - began}
    row["successes"], row["cost"] = judged(learner.result(), options, options.set)
    for change in options.changed:
        row[f"with {change}"] = judged(learner.result(), options, [*options.set, change])[0]
    return row


def demonstrated(options, seed):
    with tempfile.TemporaryDirectory() as folder:
        demos = tuple(Path(folder) / str(1000 + 10 * seed + k) for k in range(options.demos))
        for demo in demos:
            words = ["run", options.task, "--seed", demo.name, "--record", str(demo)]
            words += [f"--set={each}" for each in options.set]
            CliRunner().invoke(app, words, catch_exceptions=False)
        began = time.process_time()
        learner = learner_for("gps-importance", options.task, options.set, Options(demos=demos))
    clone, spent = None, 0.0
    for done in rounds(learner, options.budget, seed):
        clone, spent = clone or learner.result(), spent + done.seconds
        if options.verbose:
            print(f"  {spent:.0f} s, cost {done.cost:.4f}: {done.note}", flush=True)
    row = {"CPU seconds": time.process_time() - began, "robot seconds": spent}
    row["clone's successes"], row["clone's cost"] = judged(clone, options, options.set)
    row["successes"], row["cost"] = judged(learner.result(), options, options.set)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["teacher", "importance"])
    parser.add_argument("--task", default="cartpole_swingup")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--changed", action="append", default=[], help="Judge with this key too.")
    parser.add_argument("--learned", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--demos", type=int, default=3)
    parser.add_argument("--budget", type=float, default=300)
    parser.add_argument("--verbose", action="store_true")
    options, rows = parser.parse_args(), []
    for seed in range(options.seed, options.seed + options.seeds):
        rows.append((taught if options.method == "teacher" else demonstrated)(options, seed))
        print(f"Seed {seed}:", ", ".join(f"{k} {v:.4g}" for k, v in rows[-1].items()), flush=True)
    medians = {key: np.median([row[key] for row in rows]) for key in rows[0]}
    print("Median:", ", ".join(f"{key} {value:.4g}" for key, value in medians.items()))


if __name__ == "__main__":
    main()
