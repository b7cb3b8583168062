"""Reads the logs in a CSV file or a bag."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

import numpy as np

from poise.core.errors import InputError, located
from poise.core.settings import SensorSettings
from poise.fitting.log import Log
from poise.logs.bag import read_bag
from poise.logs.columns import check_keys
from poise.logs.storage import bag_files
from poise.logs.stretches import stretches
from poise.logs.table import read_table
from poise.logs.traces import MOST_BYTES, Traces, check_size
from poise.model.robot import Robot

# Of the strongest driven joint's effort. A passive joint's sensor reports less, as noise.
_NEGLIGIBLE = 0.1

_log = logging.getLogger(__name__)


def read_logs(
    path: Path,
    robot: Robot,
    sensors: SensorSettings,
    columns: Mapping[str, str] = MappingProxyType({}),
) -> list[Log]:
    """Return the unbroken stretches of the log at `path`, of which there is at least one.

    `columns` gives the name of the column for `time` or for `<joint>/position`, `/velocity` or
    `/effort`, and the `topic` to read. What is left out is reported through `logging`.
    """
    check_keys(robot, columns)
    with located(path):
        try:
            files = bag_files(path)
            check_size(sum(file.stat().st_size for file in files or [path]), MOST_BYTES, "bytes")
            if files:
                traces = read_bag(path, files, robot, sensors, columns)
            else:
                traces = read_table(path, robot, sensors, columns)
        except OSError as error:
            raise InputError(
                f"cannot be read ({error.strerror}). Give the path of a CSV file or a bag."
            ) from None
        _drop_passive_efforts(traces, robot, columns, path)
        _drop_unmeasured_velocities(traces, robot, sensors, columns, path)
        logs = stretches(traces, robot, str(path))
    name = path.absolute().name
    if len(logs) == 1:
        return [replace(logs[0], name=name)]
    return [replace(log, name=f"{name}, part {i}") for i, log in enumerate(logs, 1)]


def _drop_passive_efforts(
    traces: Traces, robot: Robot, columns: Mapping[str, str], path: Path
) -> None:
    sizes = {key[0]: np.abs(t.values).mean() for key, t in traces.items() if key[1] == "effort"}
    driven = max(sizes[joint] for joint in robot.driven_names)
    for joint in [joint for joint in sizes if joint not in robot.driven_names]:
        del traces[joint, "effort"]
        if sizes[joint] > _NEGLIGIBLE * driven:
            found = f"has efforts on '{joint}', which the task says is passive."
            mend = "If it has a motor, add it to robot.driven"
            if f"{joint}/effort" in columns:
                raise InputError(f"{found} {mend}; if not, leave out --column {joint}/effort.")
            _log.warning(f"{path}: {found} They are unused. {mend}.")


def _drop_unmeasured_velocities(
    traces: Traces, robot: Robot, sensors: SensorSettings, columns: Mapping[str, str], path: Path
) -> None:
    for joint in [joint for joint in robot.joint_names if (joint, "velocity") in traces]:
        if not sensors.velocity and f"{joint}/velocity" not in columns:
            del traces[joint, "velocity"]
        # Some drivers send zeros for what they do not measure.
        elif not traces[joint, "velocity"].values.any() and np.ptp(
            traces[joint, "position"].values
        ):
            _log.warning(f"{path}: '{joint}' moves, but its velocity is always 0, and is unused.")
            del traces[joint, "velocity"]
