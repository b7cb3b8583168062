"""The solver's rows of `bench.py`."""

import itertools
import json
import os
import subprocess
import tracemalloc
from functools import partial
from pathlib import Path

import casadi as ca
import numpy as np
import problems
from problems import BoxFDDP, Ours, panda, random_task
from timing import Row, agree, in_turns, shown, speedup, timed

from poise.model.integrators import step

NEAR = 1e-3
HORIZONS = 30, 100, 300


def iteration_times(rounds):
    """Return the time of a whole solve over its accepted steps, for Poise and for BoxFDDP."""
    task = panda()
    solvers = Ours(task), BoxFDDP(task, True), BoxFDDP(task, False)
    agree("The Panda's optimum", solvers[0].solve(), [each.solve() for each in solvers[1:]], NEAR)
    times = in_turns([each.solve for each in solvers], rounds)
    ours, *theirs = times / [each.accepted_steps() for each in solvers]
    return ours, min(theirs)


def iteration(quick):
    yield speedup("Panda: one iteration", *iteration_times(20 if quick else 200), "BoxFDDP", 10)


def until_near(solver, optimum):
    """Return the shortest solve that ends within 0.1% of `optimum`."""
    most = next(k for k in range(1, 100) if abs(solver.solve(k) / optimum - 1) <= NEAR)
    return partial(solver.solve, most)


def optimum(quick):
    task, rounds = panda(), 20 if quick else 200
    solvers = Ours(task), BoxFDDP(task, True), BoxFDDP(task, False)
    best = solvers[1].solve()
    ours, *theirs = in_turns([until_near(solver, best) for solver in solvers], rounds)
    yield speedup("Panda: to within 0.1% of the optimum", ours, min(theirs), "BoxFDDP", 10)


def acados(quick):
    """acados runs in a process of its own, on Poise's equations."""
    what, python = "The same, beside acados", os.environ.get("ACADOS_PYTHON", "")
    if not Path(python).is_file():
        yield Row(what, "ACADOS_PYTHON names no environment with acados", target=5)
        return
    task, ours = panda(), Ours(panda())
    best, command = ours.solve(), [python, Path(__file__).with_name("acados_peer.py")]
    libraries = os.pathsep.join(map(str, Path(python).parents[1].glob("lib/*/*/acados/*/lib")))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        command, env=os.environ | {"LD_LIBRARY_PATH": libraries}, **pipes
    ) as peer:

        def ask(question):
            peer.stdin.write(json.dumps(question).encode() + b"\n")
            peer.stdin.flush()
            return json.loads(peer.stdout.readline() or "null")

        cost = ask(description(task, ours) | {"optimum": best, "near": NEAR})
        if cost is None:
            yield Row(what, "acados failed to build", target=5)
            return
        agree("The Panda's optimum", best, cost, NEAR)
        solve = until_near(ours, best)
        times = [(timed(solve), ask("solve")) for _ in range(20 if quick else 200)]
    yield speedup(what, *np.median(times, axis=0), "acados", 5)


def description(task, ours):
    """Return the problem as plain data, as the two environments have different CasADis."""
    robot, problem, x0 = task.robot, task.problem, ours.x0
    x, u = ca.SX.sym("x", 2 * robot.n), ca.SX.sym("u", robot.m)
    x_next = step(robot.dynamics, problem.integrator, x, u, problem.dt)[0]
    miss = robot.equations.frame_pose(x[: robot.n], task.frame)[0] - task.target.xyz
    f = ca.Function("f", [x, u], [ca.densify(x_next), ca.vertcat(miss, x - x0)], {"cse": True})
    parts = f.instruction_id, f.instruction_input, f.instruction_output, f.instruction_constant
    weights = problems.FRAME_WEIGHT, problems.STATE_WEIGHT, problems.EFFORT_WEIGHT
    return {
        "program": [[part(k) for part in parts] for k in range(f.n_instructions())],
        "weights": np.repeat(weights, [3, len(x0), robot.m]).tolist(),
        "limit": robot.effort_limit.tolist(),
        "x0": x0.tolist(),
        "guess": ours.guess.tolist(),
        "dt": problem.dt,
    }


def robots(quick):
    """Sums over random goals. BoxFDDP counts with the quicker of its two ways to start."""
    for robot, horizon in itertools.product(("Cart-pole", "UR5", "Baxter"), HORIZONS):
        times, costs = np.zeros(3), []
        for seed in range(2 if quick else 10):
            task = random_task(robot, horizon, np.random.default_rng(seed))
            solvers = Ours(task), BoxFDDP(task, True), BoxFDDP(task, False)
            costs.append([solvers[0].solve(), *(each.reached() for each in solvers[1:])])
            times += in_turns([each.solve for each in solvers], 1 if quick else 2)
        quicker, costs = 1 + times[1:].argmin(), np.array(costs)
        excess = costs[:, 0] / costs[:, quicker] - 1
        counts = f"higher for {(excess > NEAR).sum()} and lower for {(excess < -NEAR).sum()}"
        what = f"{robot}, {horizon} knots: whole solves; the cost is {counts} of {len(costs)} goals"
        yield speedup(what, *times[[0, quicker]] / len(costs), "BoxFDDP", 5)


def horizon(quick):
    """Three iterations, and the solver's buffers, for each knot."""
    calls, sizes, horizons = [], [], np.array([300, 3000])
    for knots in horizons.tolist():
        task = panda(f"planner.horizon={knots}", f"planner.dt={0.3 / knots}")
        Ours(task)
        tracemalloc.start()
        calls.append(partial(Ours(task).solve, 3))
        sizes.append(tracemalloc.get_traced_memory()[1] / knots)
        tracemalloc.stop()
    short, long = in_turns(calls, 3 if quick else 20) / horizons
    what = "a knot among 3,000, beside one among 300"
    yield Row(f"Panda: time of {what}", shown(long), shown(short), long / short, 1.5, at_most=True)
    short, long = (f"{size / 1e3:.1f} kB" for size in sizes)
    yield Row(f"Panda: memory of {what}", long, short, sizes[1] / sizes[0], 1.5, at_most=True)
