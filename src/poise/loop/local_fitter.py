"""How per-step models are fitted for a task, in the fitter's node and in lockstep alike."""

from poise.control.reach import Reach
from poise.fitting.local import LocalFitter
from poise.tasks.task import Task


def local_fitter_for(task: Task, samples: int) -> LocalFitter:
    """Return a fitter that keeps `samples` rollouts of each condition."""
    # A swing is all about how gravity changes with position. A reach hardly feels that.
    slack, worth = isinstance(task.derived.strategy, Reach), task.settings.learning.prior_worth
    return LocalFitter(task.robot, samples=samples, worth=worth, slack=slack)
