"""Optimal-control problems, each as Poise and as Crocoddyl take it."""

import itertools
import json
import tempfile
from pathlib import Path

import crocoddyl
import numpy as np
import pinocchio
from robots import example_urdf

import poise

FRAME_WEIGHT, STATE_WEIGHT, GOAL_WEIGHT, EFFORT_WEIGHT = 100, 0.1, 10, 1e-4
ROBOTS = {
    "Panda": {
        "urdf": str(example_urdf("panda_description/urdf/panda.urdf")),
        "locked": {"panda_finger_joint1": 0, "panda_finger_joint2": 0},
    },
    "Cart-pole": {"urdf": str(Path(__file__).parents[1] / "urdf" / "cartpole.urdf")},
    "UR5": {"urdf": str(example_urdf("ur_description/urdf/ur5_robot.urdf"))},
    "Baxter": {
        "urdf": str(example_urdf("baxter_description/urdf/baxter.urdf")),
        "locked": {"head_pan": 0}
        | {f"{a}_gripper_{b}_finger_joint": 0 for a, b in itertools.product("lr", "lr")},
    },
}


def task_of(robot, start, goal, horizon, dt=0.01, more=()):
    """Return the task of moving a frame to a point, or all joints to positions."""
    if "frame" in goal:
        terms = [
            {"term": "frame_position", "weight": FRAME_WEIGHT},
            {"term": "state", "target": "start", "weight": STATE_WEIGHT},
        ]
    else:
        terms = [{"term": "state", "weight": GOAL_WEIGHT, "velocity": STATE_WEIGHT / GOAL_WEIGHT}]
    planner = {"integrator": "semi_implicit_euler", "limits": ["effort"]}
    task = {
        "robot": ROBOTS[robot] | {"damping": 0, "friction": 0},
        "start": {"position": start},
        "goal": goal,
        "planner": planner | {"horizon": horizon, "dt": dt},
        "cost": [*terms, {"term": "effort", "weight": EFFORT_WEIGHT}],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "task.yaml").write_text(json.dumps(task))
        return poise.load_task(Path(folder, "task.yaml"), more)


def panda(*more):
    start = {f"panda_joint{i}": q for i, q in ((2, -0.785), (4, -2.356), (6, 1.571), (7, 0.785))}
    return task_of("Panda", start, {"frame": "panda_hand", "xyz": [0.5, 0.3, 0.4]}, 30, more=more)


def random_task(robot, horizon, random):
    """The cart-pole swings up, the UR5 moves its tool, and Baxter both its arms."""
    if robot == "Cart-pole":
        start = {"hinge": random.uniform(-0.3, 0.3)}
        goal = {"position": {"slider": random.uniform(-0.8, 0.8), "hinge": np.pi}}
        return task_of(robot, start, goal, horizon)
    if robot == "UR5":
        xyz = random.uniform([0.2, -0.4, 0.1], [0.6, 0.4, 0.6]).tolist()
        start = {"shoulder_lift_joint": -1.2, "elbow_joint": 1.4}
        return task_of(robot, start, {"frame": "tool0", "xyz": xyz}, horizon)
    middles = {"s0": 0, "s1": -0.5, "e0": 0, "e1": 1.2, "w0": 0, "w1": 0.3, "w2": 0}
    start = {f"{side}_{name}": q for side in ("left", "right") for name, q in middles.items()}
    goal = {name: q + random.uniform(-1, 1) for name, q in start.items()}
    return task_of(robot, start, {"position": goal}, horizon)


def pinocchio_model(task):
    whole = pinocchio.buildModelFromUrdf(str(task.robot.tree.path))
    locked = [whole.getJointId(name) for name in task.settings.robot.locked]
    return pinocchio.buildReducedModel(whole, locked, pinocchio.neutral(whole))


class Ours:
    """Solves from the effort that holds the robot against gravity."""

    def __init__(self, task):
        robot, self._solver = task.robot, poise.ILQR(task)
        self.x0 = np.r_[task.start, np.zeros(robot.n)]
        self.guess = np.tile(robot.gravity(task.start)[robot.driven], (task.problem.horizon, 1))

    def solve(self, most=100):
        return self._solver.solve(self.x0, self.guess, most).cost

    def accepted_steps(self):
        return self._solver.solve(self.x0, self.guess).iterations


class BoxFDDP:
    """The same problem and guess. Until a guess counts as `feasible`, it ignores the bounds."""

    def __init__(self, task, feasible):
        model, robot, problem = pinocchio_model(task), task.robot, task.problem
        order, n = [robot.joint_names.index(name) for name in model.names[1:]], robot.n
        state = crocoddyl.StateMultibody(model)

        def at_rest(q):
            return np.r_[pinocchio.integrate(model, pinocchio.neutral(model), q[order]), [0.0] * n]

        def cost(residual, weights):
            activation = crocoddyl.ActivationModelWeightedQuad(np.ones(residual.nr) * weights)
            return crocoddyl.CostModelResidual(state, activation, residual)

        x0, xyz = at_rest(task.start), task.settings.goal.xyz
        if xyz is None:
            away = crocoddyl.ResidualModelState(state, at_rest(task.target.position))
            terms = [cost(away, np.repeat([GOAL_WEIGHT, STATE_WEIGHT], n))]
        else:
            frame = model.getFrameId(task.frame)
            reach = crocoddyl.ResidualModelFrameTranslation(state, frame, np.array(xyz))
            posture = crocoddyl.ResidualModelState(state, x0)
            terms = [cost(reach, FRAME_WEIGHT), cost(posture, STATE_WEIGHT)]
        # A passive joint is a motor with no strength: a model of actuation in Python would be slow.
        limit, holding = np.full(n, 1e-12), np.zeros(n)
        limit[robot.driven] = robot.effort_limit
        holding[robot.driven] = robot.gravity(task.start)[robot.driven]

        def knot(terms, dt):
            costs, motors = crocoddyl.CostModelSum(state), crocoddyl.ActuationModelFull(state)
            for i, term in enumerate(terms):
                costs.addCost(str(i), term, 1.0)
            dynamics = crocoddyl.DifferentialActionModelFreeFwdDynamics(state, motors, costs)
            action = crocoddyl.IntegratedActionModelEuler(dynamics, dt)
            action.u_lb, action.u_ub = -limit[order], limit[order]
            return action

        effort = cost(crocoddyl.ResidualModelControl(state), EFFORT_WEIGHT)
        running = [knot([*terms, effort], problem.dt)] * problem.horizon
        self._problem = crocoddyl.ShootingProblem(x0, running, knot(terms, 0.0))
        self._problem.nthreads = 1  # It does not heed OMP_NUM_THREADS.
        self._solver, self._feasible = crocoddyl.SolverBoxFDDP(self._problem), feasible
        self._us = [holding[order]] * problem.horizon
        self._xs = self._problem.rollout(self._us)

    def solve(self, most=100):
        self._solver.solve(self._xs, self._us, most, self._feasible)
        return self._solver.cost

    def reached(self):
        """Return the cost, or infinity if the states that it ends with break the dynamics."""
        cost = self.solve()
        return cost if self._solver.isFeasible else np.inf

    def accepted_steps(self):
        """They are counted outside the timing, so that no callback slows the solver."""
        logger = crocoddyl.CallbackLogger()
        self._solver.setCallbacks([logger])
        self.solve()
        self._solver.setCallbacks([])
        costs = [self._problem.calc(self._xs, self._us), *logger.costs]
        return sum(after != before for before, after in itertools.pairwise(costs))
