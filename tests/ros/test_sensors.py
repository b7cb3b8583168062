"""Untidy `joint_states`, from best-effort publishers in plain rclpy, to an estimator on its own."""

import math

import pytest
from builtin_interfaces.msg import Time
from poise_interfaces.msg import Applied, Estimate
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from ros.operating import operating
from ros.running import PATIENCE

NAN = math.nan


def at(tick):
    return Header(stamp=Time(sec=100 + tick // 20, nanosec=tick % 20 * 50_000_000))


def test_the_estimator_copes_with_what_real_drivers_send():
    """The cart glides at 0.2 m/s, with the pole upright and just enough force against friction."""
    with operating("cartpole_swingup", "--parts", "estimator") as rig:
        node, estimates = rig.node, []
        node.create_subscription(Estimate, "poise/estimate", estimates.append, 100)
        cart, pole = (
            node.create_publisher(JointState, "joint_states", qos_profile_sensor_data)
            for _ in range(2)
        )
        efforts = node.create_publisher(Applied, "poise/applied", 10)

        def answer(publisher, header, **fields):
            count = len(estimates)
            publisher.publish(JointState(header=header, **fields))
            rig.until(lambda: len(estimates) > count)
            return estimates[-1]

        def both_heard():
            # Unstamped, so each counts as taken on arrival.
            cart.publish(JointState(name=["slider"], position=[0.0]))
            pole.publish(JointState(name=["hinge"], position=[3.1414]))
            return estimates and efforts.get_subscription_count()

        rig.until(both_heard, PATIENCE)
        # Those may have piled up while the nodes found each other.
        answered = 0
        while answered < len(estimates):
            answered = len(estimates)
            rig.linger(0.5)
        assert estimates[-1].header.stamp.sec > 1e9

        # The clock jumps back, as when a bag loops. The joints come in another order, with more.
        names, speeds = ["wheel", "hinge", "slider"], [9.0, 0.0, 0.2]
        first = answer(cart, at(0), name=names, position=[9.0, 3.1421, 0.0], velocity=speeds)
        assert first.header.stamp.sec == 100
        assert [*first.position, *first.velocity] == pytest.approx([0, 3.1421, 0.2, 0])
        efforts.publish(
            Applied(header=at(0), driven_names=["slider"], robot="cartpole", effort=[0.02])
        )
        rig.linger(0.5)

        for tick in range(1, 21):
            # The pole's encoder wraps, and once reports a wild speed. The cart's gives no speed.
            spin = 30.0 if tick == 10 else 0.0
            angle = -3.1414 if tick % 2 else 3.1414
            answer(pole, at(tick), name=["hinge"], position=[angle], velocity=[spin])
            speed = [NAN] if tick % 2 else []
            last = answer(cart, at(tick), name=["slider"], position=[0.01 * tick], velocity=speed)
            assert [*last.velocity] == pytest.approx([0.2, 0.0], abs=0.03)
            assert last.position[1] == pytest.approx(math.pi, abs=0.01)

        cart.publish(JointState(header=at(20), name=["slider"], position=[0.9]))
        for tick in range(21, 26):
            last = answer(cart, at(tick), name=["slider"], position=[0.01 * tick])
        assert last.position[0] == pytest.approx(0.25, abs=0.01)
        assert last.measured_at == at(20).stamp
        rig.until(lambda: rig.report("estimator").get("dropped messages") == "1")
        assert rig.report("estimator")["outliers"] == "1"

        for tick in range(26, 56):
            answer(cart, at(tick), name=["slider"], position=[0.01 * tick])
        rig.until(lambda: "Not measured: hinge" in rig.report("estimator")["message"], timeout=15)
