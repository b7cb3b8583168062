"""The two kinds of model in one ROS 2 message."""

import math
from typing import Any, Literal

from poise.core.errors import InputError
from poise.core.messages import LocalModels, Model
from poise.model.inertials import RESIDUAL_TERMS
from poise.model.settings import check_names
from poise.wire.fields import choice, fill, table

# The shape of each rigid-body parameter's rows.
_ROWS: dict[str, tuple[int, ...]] = {
    "mass": (),
    "moment": (3,),
    "inertia": (6,),
    "armature": (),
    "damping": (),
    "friction": (),
    "residual": (RESIDUAL_TERMS,),
}


def fill_model(model: Model | LocalModels, ros: Any) -> None:
    if isinstance(model, Model):
        check_names("field of a model", model.parameters, _ROWS)
        ros.kind = "rigid_body"
        fill(ros, **model.parameters)
        return
    ros.kind, ros.condition = "local", model.condition
    ros.steps, ros.dt = len(model.offset), float(model.dt)
    fill(ros, state_matrix=model.state_matrix, effort_matrix=model.effort_matrix)
    fill(ros, offset=model.offset, covariance=model.covariance, mean_state=model.mean_state)


def read_model(ros: Any, stamp: float) -> Model | LocalModels:
    if choice(ros, "kind", Literal["rigid_body", "local"]) == "rigid_body":
        parameters = {
            name: table(ros, name, math.ceil(count / math.prod(row)), *row)
            for name, row in _ROWS.items()
            if (count := len(getattr(ros, name)))
        }
        return Model(stamp, parameters)
    if ros.steps == 0 or not 0 < ros.dt < math.inf:
        raise InputError(f"steps and dt must be positive, not {ros.steps} and {ros.dt}.")
    rows = ros.steps, 2 * len(ros.joint_names)
    return LocalModels(
        stamp=stamp,
        condition=ros.condition,
        dt=ros.dt,
        state_matrix=table(ros, "state_matrix", *rows, rows[1]),
        effort_matrix=table(ros, "effort_matrix", *rows, len(ros.driven_names)),
        offset=table(ros, "offset", *rows),
        covariance=table(ros, "covariance", *rows, rows[1]),
        mean_state=table(ros, "mean_state", *rows),
    )
