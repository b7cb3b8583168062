"""Takes back the parts of a fit that hardly help.

They are mostly noise, and not harmless: a centre of mass that is a little aside moves the point at
which a pole balances, and cancelling friction that is not there makes it wander.
"""

from collections.abc import Callable

from poise.compiler.parameters import Parameters
from poise.model.inertials import ENTRIES
from poise.model.poses import point_inertia
from poise.model.robot import Robot


def pruned(fit: Robot, own: Robot, good_enough: Callable[[Robot], bool]) -> Robot:
    """Return `fit` with each centre and joint's number of `own` that leaves it `good_enough`."""
    for number in (0, 1, 2, "armature", "friction", "damping"):
        for body in range(len(own.parameters["mass"])):
            trial = fit.with_parameters()
            if isinstance(number, str):
                trial.parameters[number][body] = own.parameters[number][body]
            else:
                _move_centre(trial.parameters, own.parameters, body, number)
            if (trial.parameters.values != fit.parameters.values).any() and good_enough(trial):
                fit = trial
    return fit


def _move_centre(p: Parameters, own: Parameters, body: int, axis: int) -> None:
    """Shift the whole body along an axis, so that it stays possible."""
    mass = p["mass"][body]
    if mass > 0 and own["mass"][body] > 0:
        centre = p["moment"][body] / mass
        p["inertia"][body] -= point_inertia(mass, centre)[ENTRIES]
        centre[axis] = own["moment"][body, axis] / own["mass"][body]
        p["inertia"][body] += point_inertia(mass, centre)[ENTRIES]
        p["moment"][body] = mass * centre
