"""Poise's iLQR beside Crocoddyl's BoxFDDP on the Panda problem, in turns, on one thread each.

python benchmarks/solver.py [--rounds 200]
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import itertools
import json
import statistics
import tempfile
import time
from pathlib import Path

import crocoddyl
import numpy as np
import pinocchio
from robots import example_urdf

import poise

URDF = example_urdf("panda_description/urdf/panda.urdf")
FINGERS = ["panda_finger_joint1", "panda_finger_joint2"]
START = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])
FRAME, GOAL, HORIZON, DT = "panda_hand", [0.5, 0.3, 0.4], 30, 0.01
FRAME_WEIGHT, STATE_WEIGHT, EFFORT_WEIGHT = 100, 0.1, 1e-4
X0 = np.r_[START, np.zeros(7)]


def poise_solver():
    """Return a call that solves from the gravity-holding guess and gives (cost, accepted steps)."""
    task = {
        "robot": {"urdf": str(URDF), "locked": dict.fromkeys(FINGERS, 0), "damping": 0},
        "start": {"position": {f"panda_joint{i + 1}": q for i, q in enumerate(START.tolist())}},
        "goal": {"frame": FRAME, "xyz": GOAL},
        "planner": {
            "horizon": HORIZON,
            "dt": DT,
            "integrator": "semi_implicit_euler",
            "limits": ["effort"],
        },
        "cost": [
            {"term": "frame_position", "weight": FRAME_WEIGHT},
            {"term": "state", "target": "start", "weight": STATE_WEIGHT},
            {"term": "effort", "weight": EFFORT_WEIGHT},
        ],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "panda.yaml").write_text(json.dumps(task))
        task = poise.load_task(Path(folder, "panda.yaml"))
    solver, guess = poise.ILQR(task), np.tile(task.robot.gravity(START), (HORIZON, 1))

    def solve():
        plan = solver.solve(X0, guess)
        return plan.cost, plan.iterations

    return solve


def crocoddyl_solver():
    whole = pinocchio.buildModelFromUrdf(str(URDF))
    locked = [whole.getJointId(name) for name in FINGERS]
    model = pinocchio.buildReducedModel(whole, locked, pinocchio.neutral(whole))
    state = crocoddyl.StateMultibody(model)
    reach = crocoddyl.ResidualModelFrameTranslation(state, model.getFrameId(FRAME), np.array(GOAL))
    terms = [
        (reach, FRAME_WEIGHT),
        (crocoddyl.ResidualModelState(state, X0), STATE_WEIGHT),
        (crocoddyl.ResidualModelControl(state), EFFORT_WEIGHT),
    ]

    def knot(terms, dt):
        costs = crocoddyl.CostModelSum(state)
        for i, (residual, weight) in enumerate(terms):
            costs.addCost(str(i), crocoddyl.CostModelResidual(state, residual), weight)
        motors = crocoddyl.ActuationModelFull(state)
        dynamics = crocoddyl.DifferentialActionModelFreeFwdDynamics(state, motors, costs)
        action = crocoddyl.IntegratedActionModelEuler(dynamics, dt)
        action.u_lb, action.u_ub = -model.effortLimit, model.effortLimit
        return action

    problem = crocoddyl.ShootingProblem(X0, [knot(terms, DT)] * HORIZON, knot(terms[:2], 0.0))
    solver = crocoddyl.SolverBoxFDDP(problem)
    us = [pinocchio.computeGeneralizedGravity(model, model.createData(), START)] * HORIZON
    xs = [X0] * (HORIZON + 1)

    # Steps are counted once, outside the timing, so that no Python callback slows the peer.
    logger = crocoddyl.CallbackLogger()
    solver.setCallbacks([logger])
    solver.solve(xs, us, 100, True)
    costs = [problem.calc(xs, us), *logger.costs]
    accepted = sum(after != before for before, after in itertools.pairwise(costs))
    solver.setCallbacks([])

    def solve():
        solver.solve(xs, us, 100, True)
        return solver.cost, accepted

    return solve


def main(rounds):
    solvers = {"Poise": poise_solver(), "Crocoddyl BoxFDDP": crocoddyl_solver()}
    answers = {name: solve() for name, solve in solvers.items()}
    (ours, _), (theirs, _) = answers.values()
    if abs(ours / theirs - 1) > 1e-3:
        raise SystemExit(f"The solvers disagree: {answers}")
    times = {name: [] for name in solvers}
    for _ in range(rounds):
        for name, solve in solvers.items():
            began = time.perf_counter()
            solve()
            times[name].append(time.perf_counter() - began)
    whole = {name: statistics.median(values) for name, values in times.items()}
    each = {name: whole[name] / steps for name, (_, steps) in answers.items()}
    for name, (cost, steps) in answers.items():
        print(
            f"{name:18} cost {cost:.6f} in {steps:2} accepted steps: "
            f"{1e3 * whole[name]:6.2f} ms a solve, {1e6 * each[name]:5.0f} µs a step"
        )
    for label, (first, second) in (("A step", each.values()), ("A solve", whole.values())):
        print(f"{label} is {second / first:.1f} times as fast as the peer's.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    main(parser.parse_args().rounds)
