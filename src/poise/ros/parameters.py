"""The nodes' parameters: their defaults, descriptions and ranges."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from poise.core.errors import InputError
from poise.core.messages import Adjustment
from poise.loop.planner import WEIGHT_RANGE, check_adjustment
from poise.loop.turns import NO_POLICY
from poise.loop.wiring import Part, Setup

_WEIGHT = "weights."


class Declaration(NamedTuple):
    default: Any
    descriptor: ParameterDescriptor


def declarations(part: Part, setup: Setup) -> dict[str, Declaration]:
    """Return the parameters of `part`'s node, by name."""

    def fixed(default: Any, description: str) -> Declaration:
        return Declaration(default, ParameterDescriptor(description=description, read_only=True))

    found = {"autostart": fixed(True, "Whether the node configures and activates itself.")}
    if part.clocked:
        found["publish_clock"] = fixed(False, "Whether the simulator publishes /clock.")
    if Adjustment in part.outputs:
        choice = ParameterDescriptor(
            description="mpc re-plans with iLQR, lqr only regulates, and policy is learned.",
            additional_constraints="mpc, lqr or policy",
        )
        found["controller"] = Declaration(setup.controller, choice)
        for name in setup.task.running_problem.term_names:
            factor = ParameterDescriptor(
                description=f"A factor on the task's weight for the cost term '{name}'.",
                floating_point_range=[
                    FloatingPointRange(from_value=1 / WEIGHT_RANGE, to_value=WEIGHT_RANGE)
                ],
                # So that 2 will do for 2.0.
                dynamic_typing=True,
            )
            found[_WEIGHT + name] = Declaration(1.0, factor)
    return found


def declare_parameters(
    node: Node, part: Part, setup: Setup, adjust: Callable[[Adjustment], None]
) -> None:
    """Declare the parameters. A planner's go to `adjust`, now and whenever they change."""
    declared = declarations(part, setup)
    for name, (default, descriptor) in declared.items():
        try:
            node.declare_parameter(name, default, descriptor)
        except ParameterException as error:
            raise InputError(f"{node.get_name()}: {name}: {error.args[-1]}") from None
    if Adjustment not in part.outputs:
        return

    def apply(changes: Sequence[Parameter]) -> SetParametersResult:
        values = {name: node.get_parameter(name).value for name in declared}
        values |= {change.name: change.value for change in changes}
        weights = {k.removeprefix(_WEIGHT): v for k, v in values.items() if k.startswith(_WEIGHT)}
        try:
            check_adjustment(Adjustment(values["controller"], weights), list(weights))
            adjust(Adjustment(values["controller"], {k: float(v) for k, v in weights.items()}))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    if node.get_parameter("controller").value == "policy" and setup.task.policy is None:
        raise InputError(f"{node.get_name()}: controller: {NO_POLICY}")
    if not (first := apply([])).successful:
        raise InputError(f"{node.get_name()}: {first.reason}")
    node.add_on_set_parameters_callback(apply)
