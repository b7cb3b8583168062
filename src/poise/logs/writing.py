"""Writes a log as a CSV file that reads back the same."""

from pathlib import Path

import numpy as np
import polars as pl

from poise.core.arrays import Array
from poise.core.settings import SensorSettings
from poise.fitting.log import Log
from poise.model.robot import Robot


def write_log(path: Path, log: Log, robot: Robot, sensors: SensorSettings) -> None:
    """Write a row for each stamp of a measurement or of an effort."""

    def frame(times: Array, columns: dict[str, Array]) -> pl.DataFrame:
        return pl.DataFrame({"time": np.round(times, 9), **columns})

    measured = {
        f"{joint}/{what}": table[:, i]
        for what, table in (("position", log.positions), ("velocity", log.velocities))
        if table is not None
        for i, joint in enumerate(robot.joint_names)
    }
    # Without its unit, an effort would be scaled as the drive's reports are.
    units = np.where(robot.prismatic, " [N]", " [Nm]") if sensors.effort_scale else [""] * robot.n
    efforts = {
        f"{robot.joint_names[i]}/effort{units[i]}": column
        for i, column in zip(robot.driven, log.efforts.T, strict=True)
    }
    rows = frame(log.times + sensors.delay, measured).join(
        frame(log.effort_times, efforts), on="time", how="full", coalesce=True
    )
    with path.open("wb") as file:
        rows.sort("time").write_csv(file)
