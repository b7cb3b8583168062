"""A policy as named arrays and plain fields, and back."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Literal

from pydantic import BaseModel

from poise.core.arrays import Array
from poise.core.laws import InputKind, Law, Network, Schedule
from poise.core.messages import Policy

_PREFIX = "policy."


class PolicyFields(BaseModel):
    period: float
    dt: float
    frame: str
    explores: bool
    law: Literal["network", "schedule"]
    inputs: InputKind = "errors"
    supported: bool = False
    layers: int = 0


def fields_of(policy: Policy) -> PolicyFields:
    law, names = policy.law, ("period", "dt", "frame", "explores")
    shared = {name: getattr(policy, name) for name in names}
    if isinstance(law, Schedule):
        return PolicyFields(law="schedule", **shared)
    shared |= {"inputs": law.inputs, "supported": law.supported, "layers": len(law.weights)}
    return PolicyFields(law="network", **shared)


def arrays_of(policy: Policy) -> dict[str, Array]:
    law, arrays = policy.law, {"lowest": policy.lowest, "highest": policy.highest}
    if isinstance(law, Schedule):
        arrays |= vars(law)
    else:
        arrays |= {name: getattr(law, name) for name in ("mean", "scale", "noise", "levels")}
        for i, (weights, biases) in enumerate(zip(law.weights, law.biases, strict=True)):
            arrays |= {f"weights{i}": weights, f"biases{i}": biases}
    return {_PREFIX + name: array for name, array in arrays.items()}


def policy_from(about: PolicyFields, arrays: Mapping[str, Array]) -> Policy:
    """Raises `KeyError` for a missing array. `checks.check_policy` looks at their shapes."""

    def part(name: str) -> Array:
        return arrays[_PREFIX + name]

    law: Law
    if about.law == "schedule":
        law = Schedule(*(part(field.name) for field in fields(Schedule)))
    else:
        weights, biases = (
            tuple(part(f"{name}{i}") for i in range(about.layers)) for name in ("weights", "biases")
        )
        numbers = part("mean"), part("scale"), weights, biases, part("noise"), part("levels")
        law = Network(about.inputs, *numbers, about.supported)
    seen = part("lowest"), part("highest")
    return Policy(0.0, about.period, about.dt, about.frame, law, about.explores, *seen)
