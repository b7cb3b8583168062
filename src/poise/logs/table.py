"""Reads a log from a CSV file, a block at a time."""

from array import array
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.settings import SensorSettings
from poise.logs.cells import Numbers
from poise.logs.columns import find_columns, required_keys
from poise.logs.layout import Block, Header, read_blocks, read_header
from poise.logs.traces import QUANTITIES, Traces, measured
from poise.logs.units import to_si
from poise.model.robot import Robot


def read_table(
    path: Path, robot: Robot, sensors: SensorSettings, columns: Mapping[str, str]
) -> Traces:
    """Return the file's traces. An effort acts from its row's time; a measurement may be older."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = read_header(file, ["time", *QUANTITIES, *columns.values()])
        places = find_columns(header.names, robot, columns)
        factors = {key: to_si(key, header.names[i], robot, sensors) for key, i in places.items()}
        numbers = Numbers(header.separator, factors["time"])
        grown = {key: array("d") for key in places}
        for block in read_blocks(file, header):
            if block.lines:
                for key, values in _read(block, header, places, numbers).items():
                    grown[key].frombytes(values.tobytes())
    stamps = np.frombuffer(grown.pop("time"))
    if np.isnan(stamps).all():
        raise InputError(f"has no rows below its header, line {header.line}. Give a longer log.")
    rows, instants = np.arange(len(stamps)), stamps - sensors.delay
    traces: Traces = {}
    for joint in robot.joint_names:
        for what in QUANTITIES:
            if (key := f"{joint}/{what}") not in grown:
                continue
            values = np.frombuffer(grown.pop(key))
            values *= factors[key]
            trace = measured(rows, stamps if what == "effort" else instants, values)
            if len(trace.rows):
                traces[joint, what] = trace
            elif key in required_keys(robot):
                raise InputError(
                    f"the column '{header.names[places[key]]}' is empty, and a fit needs {key}. "
                    f"Log it, or name another column with --column {key}=NAME."
                )
    return traces


def _read(
    block: Block, header: Header, places: Mapping[str, int], numbers: Numbers
) -> dict[str, Array]:
    frame = pl.read_csv(
        block.text.encode(),
        has_header=False,
        separator=header.separator,
        schema={str(i): pl.String for i in range(len(header.names))},
    )
    cells = {key: frame[str(i)].alias(header.names[i]) for key, i in places.items()}
    times = numbers.seconds(cells.pop("time"), block.lines)
    read = {key: numbers.values(column, block.lines) for key, column in cells.items()}
    timeless = np.flatnonzero(np.isnan(times))
    for values in read.values():
        if len(lost := timeless[~np.isnan(values[timeless])]):
            raise InputError(f"line {block.lines[lost[0]]} has no time. Mend or remove it.")
    return {"time": times, **read}
