"""Poise: a real-time robot controller. Each name loads its module on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from poise.calibration.fit import fit as fit
    from poise.calibration.folder import write_fit as write_fit
    from poise.control.ilqr import ILQR as ILQR
    from poise.control.lqr import finite_horizon_lqr as finite_horizon_lqr
    from poise.control.lqr import infinite_horizon_lqr as infinite_horizon_lqr
    from poise.core.errors import InputError as InputError
    from poise.core.messages import JointGoal as JointGoal
    from poise.core.messages import Plan as Plan
    from poise.core.messages import PoseGoal as PoseGoal
    from poise.core.messages import TrajectoryGoal as TrajectoryGoal
    from poise.estimation.filters import ExtendedKalmanFilter as ExtendedKalmanFilter
    from poise.estimation.filters import KalmanFilter as KalmanFilter
    from poise.estimation.filters import Sensor as Sensor
    from poise.estimation.filters import UnscentedKalmanFilter as UnscentedKalmanFilter
    from poise.estimation.process import process_of as process_of
    from poise.estimation.smoother import smooth as smooth
    from poise.fitting.gaussian_process import fit_gaussian_process as fit_gaussian_process
    from poise.fitting.local import LocalFitter as LocalFitter
    from poise.fitting.local import fit_local as fit_local
    from poise.fitting.transitions import Transitions as Transitions
    from poise.learning.make_env import make_env as make_env
    from poise.learning.network import fit_network as fit_network
    from poise.loop.controller import Controller as Controller
    from poise.loop.lqg import LQG as LQG
    from poise.model.robot import Robot as Robot
    from poise.tasks.task import Task as Task
    from poise.tasks.task import load_task as load_task

_MODULES = {
    "calibration.fit": ["fit"],
    "calibration.folder": ["write_fit"],
    "control.ilqr": ["ILQR"],
    "control.lqr": ["finite_horizon_lqr", "infinite_horizon_lqr"],
    "core.errors": ["InputError"],
    "core.messages": ["JointGoal", "Plan", "PoseGoal", "TrajectoryGoal"],
    "estimation.filters": [
        "ExtendedKalmanFilter",
        "KalmanFilter",
        "Sensor",
        "UnscentedKalmanFilter",
    ],
    "estimation.process": ["process_of"],
    "estimation.smoother": ["smooth"],
    "fitting.gaussian_process": ["fit_gaussian_process"],
    "fitting.local": ["LocalFitter", "fit_local"],
    "fitting.transitions": ["Transitions"],
    "learning.network": ["fit_network"],
    "learning.make_env": ["make_env"],
    "loop.controller": ["Controller"],
    "loop.lqg": ["LQG"],
    "model.robot": ["Robot"],
    "tasks.task": ["Task", "load_task"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'poise' has no attribute '{name}'")
    return getattr(import_module(f"poise.{_HOMES[name]}"), name)
