"""A policy as an ONNX model: from the state and the goal to its likeliest effort."""

import json

import casadi as ca
from onnx import TensorProto, checker, helper

from poise.compiler.graph import symbols
from poise.core.arrays import Array
from poise.core.laws import Network, Schedule
from poise.core.messages import Policy
from poise.model.robot import Robot
from poise.policies.inputs import inputs_graph
from poise.policies.onnx_graph import OnnxGraph

# Those of ONNX 1.12, which runtimes have read since 2022.
_OPSET, _IR_VERSION = 17, 8


def about(policy: Policy, robot: Robot, goal: Array) -> dict[str, object]:
    """Return what a caller must know to run the policy. `goal` is an example of that input."""
    return {
        "robot": robot.tree.name,
        "joint_names": robot.joint_names,
        "driven_names": robot.driven_names,
        "period": policy.period,
        "step": policy.dt,
        "effort_limit": robot.effort_limit.tolist(),
        "goal": goal.tolist(),
        "explores": policy.explores,
    }


def to_onnx(policy: Policy, robot: Robot, metadata: dict[str, object]) -> bytes:
    """Return the model's file. `robot` is the one that the loop controls with."""
    graph, law, tensor = OnnxGraph(), policy.law, helper.make_tensor_value_info
    names = "position", "velocity", "goal"
    inputs = [tensor(name, TensorProto.FLOAT, ["rows", robot.n]) for name in names]
    x = graph.node("Concat", "position", "velocity", axis=1)
    if isinstance(law, Network):
        effort = _network(graph, law, robot, policy.frame, x)
    else:
        inputs.append(tensor("step", TensorProto.INT64, ["rows"]))
        effort = _schedule(graph, law, robot, x)
    name = graph.node("Identity", effort, name="effort")
    outputs = [tensor(name, TensorProto.FLOAT, ["rows", robot.m])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "policy", inputs, outputs, graph.constants),
        producer_name="poise",
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())


def _network(graph: OnnxGraph, law: Network, robot: Robot, frame: str, x: str) -> str:
    node, constant, source = graph.node, graph.constant, inputs_graph(robot, frame, law.inputs)
    fitted = ca.substitute(source.outputs, source.shared, [ca.SX(robot.parameters.values)])
    inputs = graph.translated(source.inputs, (x, "goal"), fitted[0])
    units = [node("Div", node("Sub", inputs, constant(law.mean)), constant(law.scale))]
    *hidden, last = zip(map(constant, law.weights), map(constant, law.biases), strict=True)
    for layer in hidden:
        units.append(node("Tanh", node("Gemm", units[-1], *layer)))
    effort = node("Gemm", node("Concat", *units, axis=1), *last)
    if len(law.levels):
        padded = node("Pad", effort, graph.whole([0, robot.m, 0, 0]))
        logits = node("Reshape", padded, graph.whole([0, *law.levels.shape]))
        chosen = node("ArgMax", logits, axis=1, keepdims=0)
        effort = node("GatherElements", constant(law.levels), chosen, axis=0)
    if law.supported:
        return node("Add", effort, graph.translated(source.inputs, (x, "goal"), fitted[1]))
    return effort


def _schedule(graph: OnnxGraph, law: Schedule, robot: Robot, x: str) -> str:
    node, (a, b) = graph.node, (symbols(2 * robot.n) for _ in range(2))
    step = node("Clip", "step", graph.whole(0), graph.whole(len(law.us) - 1))
    xs, us, gains = (node("Gather", graph.constant(t), step) for t in (law.xs, law.us, law.gains))
    error = graph.translated((a, b), (x, xs), robot.symbolic_difference(a, b))
    feedback = node("MatMul", gains, node("Unsqueeze", error, graph.whole([2])))
    return node("Add", us, node("Squeeze", feedback, graph.whole([2])))
