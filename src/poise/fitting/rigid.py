"""The description's own parameters, and a residual effort on each joint, as a fitted model."""

from collections.abc import Sequence

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.fitting.identify import identify
from poise.fitting.log import Log
from poise.fitting.model import FittedModel, advance
from poise.fitting.transitions import transitions_of
from poise.model.regressor import linear_parameters, regressor
from poise.model.robot import Robot


class RigidModel(FittedModel):
    """Rigid bodies with the weights of `equations.residual_terms`, fitted to `logs`.

    It extrapolates as physics does, and its doubt is that of its parameters.
    """

    def __init__(self, robot: Robot, logs: Sequence[Log], dt: float) -> None:
        self.identified = identify(robot, logs, residual=True)
        steps = transitions_of(logs, dt)
        if not len(steps):
            raise InputError(f"No log lasts for one step of {dt:g} s. Give longer ones.")
        errors = steps.next_xs - advance(self.identified.robot, steps.xs, steps.us, dt)[0]
        super().__init__(self.identified.robot, dt, errors.T @ errors / len(errors))

    def doubt(self, xs: Array, us: Array) -> Array:
        """A change δθ of the parameters changes the acceleration by −M⁻¹·Y·δθ."""
        robot, (qs, vs) = self.robot, np.hsplit(xs, 2)
        mass = robot.statics(qs)[0]
        spare = -regressor(robot, qs, vs, 0 * vs) @ linear_parameters(robot)
        spare[:, robot.driven] += us
        accelerations = np.linalg.solve(mass, spare[..., None])[..., 0].astype(np.float64)
        slopes = np.linalg.inv(mass) @ regressor(robot, qs, vs, accelerations)
        return slopes @ self.identified.covariance @ slopes.transpose(0, 2, 1)
