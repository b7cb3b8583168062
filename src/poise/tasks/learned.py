"""A learned model and policy as they are stored: arrays, and versioned metadata about them."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, TypeAdapter, ValidationError
from safetensors import SafetensorError

from poise.compiler.parameters import Parameters
from poise.core.arrays import Array
from poise.core.errors import InputError, located, unknown_name
from poise.core.files import read_bytes
from poise.core.messages import Policy
from poise.model.dynamics import Form
from poise.model.forms import FORMS
from poise.model.robot import Robot
from poise.model.tree import Tree
from poise.policies.stored import PolicyFields, arrays_of, fields_of, policy_from

FORMAT = 1
FILE = "model.safetensors"

_ABOUT = "about"
_LARGEST = 2**26
_MEND = "Give a folder that `poise learn` wrote."


class _Joint(BaseModel):
    name: str
    kind: str
    role: str
    placement: list[float]
    """The top three rows of its origin, its axis, and where it is locked."""


class _About(BaseModel):
    format: int
    robot: str
    joints: list[_Joint]
    weighed: bool
    """Whether the description's inertials were in use while it was learned."""
    form: str
    fields: dict[str, Any]
    parameters: list[str]
    policy: PolicyFields | None = None


@dataclass(frozen=True)
class Learned:
    """A form and its parameters, apart from any description, and perhaps a policy."""

    about: _About
    arrays: dict[str, Array]
    policy: Policy | None = None

    @classmethod
    def of(cls, robot: Robot, policy: Policy | None = None) -> "Learned":
        if robot.steps is not None:
            raise InputError(
                "A model for each step holds for one episode only, and cannot be stored or "
                "recorded. Use a model of the whole robot, such as a Gaussian process."
            )
        robot = robot.with_parameters()
        form: Any = robot.form
        about = _About(
            format=FORMAT,
            robot=robot.tree.name,
            joints=_joints(robot.tree),
            weighed=any(link.mass for link in robot.tree.links.values()),
            form=next(name for name, kind in FORMS.items() if type(form) is kind),
            fields=asdict(form),
            parameters=list(robot.parameters.layout),
            policy=fields_of(policy) if policy else None,
        )
        return cls(about, robot.parameters.arrays(), policy)

    @classmethod
    def read(cls, folder: Path) -> "Learned":
        """Return the model in `folder`. Anything else raises `InputError`."""
        path = folder / FILE
        if not os.path.lexists(path):
            fitted = folder / "task.yaml"
            mend = f"Run {fitted} itself." if os.path.lexists(fitted) else _MEND
            raise InputError(f"{folder} holds no {FILE}. {mend}")
        with located(path):
            return cls.from_bytes(read_bytes(path, _LARGEST))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Learned":
        try:
            arrays = safetensors.numpy.load(data)
            fields = json.loads(arrays.pop(_ABOUT).tobytes())
            if fields["format"] > FORMAT:
                raise InputError(
                    f"has format {fields['format']}, and this version of Poise reads up to "
                    f"{FORMAT}. Upgrade Poise."
                )
            about = _About.model_validate(fields)
            policy = policy_from(about.policy, arrays) if about.policy else None
            learned = cls(about, {name: arrays[name] for name in about.parameters}, policy)
        except InputError:
            raise
        except (SafetensorError, ValueError, KeyError, TypeError):
            raise InputError(f"is damaged, or not a model. {_MEND}") from None
        if not all(np.isfinite(array).all() for array in learned.arrays.values()):
            raise InputError("holds numbers that are not finite.")
        return learned

    def to_bytes(self) -> bytes:
        about = np.frombuffer(self.about.model_dump_json().encode(), np.uint8)
        arrays = self.arrays | (arrays_of(self.policy) if self.policy else {})
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        return safetensors.numpy.save({**contiguous, _ABOUT: about})

    def write(self, folder: Path) -> None:
        """Store the model in `folder`, all at once."""
        draft = folder / f"{FILE}.draft"
        draft.write_bytes(self.to_bytes())
        draft.replace(folder / FILE)

    def robot_on(self, tree: Tree) -> Robot:
        """Return the robot of `tree` that moves as was learned, or name how the two differ."""
        about, ours = self.about, _joints(tree)
        if about.robot != tree.name:
            raise InputError(f"it is for the robot '{about.robot}', not for '{tree.name}'.")
        theirs, wanted = ([(j.name, j.kind, j.role) for j in each] for each in (about.joints, ours))
        if theirs != wanted:
            raise InputError(f"its joints are {theirs}, and the task's are {wanted}.")
        for stored, joint in zip(about.joints, ours, strict=True):
            if not np.allclose(np.resize(stored.placement, 16), joint.placement, atol=1e-4):
                raise InputError(f"it is for a robot whose joint '{joint.name}' lies elsewhere.")
        if about.form not in FORMS:
            raise InputError(f"{unknown_name('form of model', about.form, FORMS)} Upgrade Poise.")
        try:
            form: Form = TypeAdapter(FORMS[about.form]).validate_python(about.fields)
        except ValidationError:
            raise InputError(f"its form is damaged. {_MEND}") from None
        parameters = Parameters(**self.arrays)
        if list(parameters.layout.items()) != list(form.blank(tree).layout.items()):
            raise InputError(f"its arrays do not suit its form. {_MEND}")
        return Robot(tree, form, parameters)


def _joints(tree: Tree) -> list[_Joint]:
    return [
        _Joint(
            name=joint.name,
            # Limits may be set otherwise, and make a continuous joint a revolute one.
            kind="prismatic" if joint.kind == "prismatic" else "rotary",
            role=joint.role,
            placement=np.r_[joint.origin[:3].ravel(), joint.axis, joint.locked_at].tolist(),
        )
        for joint in tree.joints
        if joint.kind != "fixed"
    ]
