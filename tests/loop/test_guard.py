"""The guard, observed at the simulated robot while a reckless sender commands it."""

import numpy as np
import pytest

from poise import load_task
from poise.core.messages import Applied, Command, Status
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup


class Bench:
    """A plant with its guard, and no controller unless a test leaves one in."""

    def __init__(self, name, *overrides, seed=0):
        self.task = load_task(name, overrides)
        self.robot, self.period = self.task.robot, 1 / self.task.rate
        self.loop = Lockstep(Setup(self.task, seed))
        self.plant = self.loop.components["plant"].plant
        self.ticks, self.efforts, self.status = 0, [], None

    def drop(self, *parts):
        for part in parts:
            del self.loop.components[part]

    def run(self, seconds, effort=None):
        for _ in range(round(seconds / self.period)):
            extra = [] if effort is None else [Command(self.ticks * self.period, np.array(effort))]
            for message in self.loop.step(extra):
                if isinstance(message, Applied):
                    self.efforts.append(message)
                elif isinstance(message, Status):
                    self.status = message
            self.ticks += 1

    def state(self):
        return np.split(self.plant.true_state(), 2)


@pytest.fixture
def bench():
    benches = []

    def make(*arguments, **options):
        benches.append(Bench(*arguments, **options))
        return benches[-1]

    yield make
    for each in benches:
        each.plant.close()


@pytest.mark.parametrize("signs", [[1] * 7, [-1] * 7, [1, -1, -1, 1, 1, -1, 1]])
def test_full_effort_keeps_the_arm_inside_every_limit(bench, signs):
    arm = bench("arm_reach")
    arm.drop("planner", "tracker")
    limit = arm.robot.effort_limit
    arm.run(5.0, 10 * limit * signs)

    lowest, highest, fastest = arm.plant.extremes()
    assert (lowest >= arm.robot.lower).all() and (highest <= arm.robot.upper).all()
    assert (fastest <= arm.robot.velocity_limit).all()
    # The guard is not simply refusing: the heavy joints went fast, and all the way.
    assert fastest[:2] == pytest.approx(0.95 * arm.robot.velocity_limit[:2], rel=0.03)
    ends = np.where(np.array(signs) > 0, arm.robot.upper, arm.robot.lower)
    assert arm.state()[0][:2] == pytest.approx(ends[:2], abs=0.01)
    efforts = np.array([applied.effort for applied in arm.efforts])
    assert (np.abs(efforts) <= limit).all()
    assert (np.abs(np.diff(efforts, axis=0)) <= limit * arm.period / 0.05 + 1e-9).all()
    assert arm.status.guard == "limiting"


def test_full_force_stops_the_cart_before_the_end_of_its_rail(bench):
    cart = bench("cartpole_swingup")
    cart.drop("planner", "tracker")
    cart.run(5.0, [50.0])
    assert 0.9 < cart.plant.extremes()[1][0] <= 1.0


def test_a_command_inside_the_limits_passes_unchanged(bench):
    cart = bench("cartpole_swingup")
    cart.drop("planner", "tracker")
    cart.run(0.3, [1.25])
    assert [applied.effort[0] for applied in cart.efforts] == pytest.approx([1.25] * 6)
    assert cart.status.guard == "active"


def test_support_against_gravity_applies_at_once_and_the_rest_ramps_in(bench):
    arm = bench("arm_reach", "guard.ramp=0.1", "sensors={}")
    arm.drop("planner", "tracker")
    weight = arm.robot.gravity(arm.task.start)
    push = arm.robot.mass_matrix(arm.task.start)[0] * 17
    arm.run(0.01, weight + push)
    # A period is a twentieth of the ramp. All joints keep in step with the one that it slows most.
    share = 1 / (20 * np.abs(push) / arm.robot.effort_limit).max()
    assert 2 * share < 1
    for k, applied in enumerate(arm.efforts, start=1):
        assert applied.effort == pytest.approx(weight + k * share * push, abs=0.01)


@pytest.mark.parametrize("adds_gravity", ["false", "true"])
def test_a_dead_tracker_latches_hold_and_the_arm_stops_where_it_is(bench, adds_gravity):
    arm = bench("arm_reach", "goal.xyz=[-0.4, 0.3, 0.4]", f"simulator.adds_gravity={adds_gravity}")
    arm.run(0.4)
    assert np.abs(arm.state()[1]).max() > 1.0
    tracker = arm.loop.components.pop("tracker")
    arm.run(0.2)
    assert arm.status.guard == "tripped" and "command" in arm.status.reason
    arm.run(1.0)
    stopped = arm.state()[0]
    assert arm.status.distance > 0.1

    arm.loop.components["tracker"] = tracker
    arm.run(2.0)
    assert arm.status.guard == "tripped"
    assert arm.state()[0] == pytest.approx(stopped, abs=2e-3)


def test_the_safe_action_starts_within_the_timeout_and_one_period(bench):
    cart = bench("cartpole_swingup", "rate=200", "guard.safe_action=zero")
    cart.drop("planner", "tracker")
    cart.run(0.1, [2.0])
    last_command = cart.efforts[-1].stamp
    cart.run(0.2)
    off = next(applied.stamp for applied in cart.efforts if applied.effort[0] == 0)
    assert 0.08 <= off - last_command <= 0.08 + 2 * cart.period + 1e-9
    assert cart.efforts[-1].effort[0] == 0


@pytest.mark.parametrize("bad", [[np.nan], [np.inf], [1.0, 2.0]])
def test_a_bad_command_latches_damp_on_a_robot_with_a_passive_joint(bench, bad):
    cart = bench("cartpole_swingup")
    cart.drop("planner", "tracker")
    cart.run(0.15, [5.0])
    speed = cart.state()[1][0]
    cart.run(0.05, bad)
    assert cart.efforts[-1].effort[0] < 0 < speed

    cart.run(6.0, [5.0])
    assert cart.status.guard == "tripped" and "not finite" in cart.status.reason
    assert np.abs(cart.state()[1]).max() < 0.05
    assert np.isfinite([applied.effort for applied in cart.efforts]).all()


@pytest.mark.parametrize(("adds_gravity", "falls"), [("true", False), ("false", True)])
def test_zero_sends_nothing_so_only_a_drive_that_adds_gravity_holds_up(bench, adds_gravity, falls):
    arm = bench("arm_reach", "guard.safe_action=zero", f"simulator.adds_gravity={adds_gravity}")
    arm.drop("planner", "tracker")
    arm.run(0.5, [np.nan] * 7)
    assert (np.abs(arm.state()[0] - arm.task.start).max() > 0.1) == falls


def test_a_dead_planner_leaves_its_plan_running_until_it_expires(bench):
    arm = bench("arm_reach")
    arm.run(0.2)
    tracker = arm.loop.components["tracker"]
    assert tracker.missed == 0
    arm.drop("planner")
    arm.run(0.45)
    assert arm.status.guard != "tripped" and tracker.missed == 1
    arm.run(0.3)
    assert arm.status.guard == "tripped"


def test_a_planner_that_pauses_is_counted_and_does_no_harm(bench):
    cart = bench("cartpole_balance")
    cart.run(2.0)
    planner = cart.loop.components.pop("planner")
    cart.run(0.2)
    cart.loop.components["planner"] = planner
    cart.run(8.0)
    assert cart.status.verdict == "success"
    assert cart.loop.components["tracker"].missed == 1
