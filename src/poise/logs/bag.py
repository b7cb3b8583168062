"""Reads a log from the joint states in a ROS 2 bag, and from the efforts that Poise applied."""

import logging
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.messages import Applied, JointGoal
from poise.core.settings import SensorSettings
from poise.core.stamps import NANOSECONDS
from poise.logs.batches import APPLIED, JOINT_STATE
from poise.logs.columns import find_columns, keys_of
from poise.logs.storage import messages
from poise.logs.topics import Gathered
from poise.logs.traces import DATE_SECONDS, MOST_ROWS, QUANTITIES, Traces, check_size, measured
from poise.model.robot import Robot
from poise.recording.mcap_file import Topic
from poise.wire.channels import CHANNELS

_log = logging.getLogger(__name__)


def read_bag(
    path: Path,
    files: Sequence[Path],
    robot: Robot,
    sensors: SensorSettings,
    columns: Mapping[str, str],
) -> Traces:
    """Return the bag's traces. All of a joint state, its effort too, is older than its stamp."""
    topics = _gather(path, files, robot, columns)
    sources = _sources(topics, robot, columns)
    names = ["time", *sources]
    places = find_columns(names, robot, {**columns, "time": "time"})
    chosen = {key: sources[names[i]] for key, i in places.items() if key != "time"}
    clocks = {topic: _clock(topic, path) for topic in dict.fromkeys(t for t, _ in chosen.values())}
    first = int(next(iter(clocks.values()))[0]) // NANOSECONDS
    times = {}
    for topic, stamps in clocks.items():
        whole, rest = np.divmod(stamps, NANOSECONDS)
        times[topic] = whole - (first if first > DATE_SECONDS else 0) + rest / NANOSECONDS
        times[topic] -= sensors.delay if topic.topic.type_name == JOINT_STATE else 0.0
    off = _while_off(chosen, times)
    traces: Traces = {}
    for joint in robot.joint_names:
        for what in QUANTITIES:
            if f"{joint}/{what}" in chosen:
                topic, name = chosen[f"{joint}/{what}"]
                values = np.frombuffer(topic.columns.pop(name))
                if what == "effort" and topic.topic.type_name == JOINT_STATE:
                    values *= sensors.effort_scale or 1.0
                values[off.get(topic, slice(0))] = np.nan
                rows = np.frombuffer(topic.rows, np.int64)
                traces[joint, what] = measured(rows, times[topic], values)
    return traces


def _while_off(
    chosen: Mapping[str, tuple[Gathered, str]], times: Mapping[Gathered, Array]
) -> dict[Gathered, NDArray[np.bool_]]:
    """Return which joint states are from while the motors were off, and hands may have acted."""
    for applied, name in chosen.values():
        if applied.topic.type_name == APPLIED:
            off, stamps = np.isnan(np.frombuffer(applied.columns[name])), times[applied]
            return {
                topic: off[np.maximum(np.searchsorted(stamps, own, side="right") - 1, 0)]
                for topic, own in times.items()
                if topic.topic.type_name == JOINT_STATE and off.any()
            }
    return {}


def _gather(
    path: Path, files: Sequence[Path], robot: Robot, columns: Mapping[str, str]
) -> list[Gathered]:
    endings = tuple(name.strip().lower() for name in (*keys_of(robot), *columns.values()))
    topics: dict[Topic, Gathered] = {}
    for row, (topic, arrival, data) in enumerate(messages(path, files, (JOINT_STATE, APPLIED))):
        if topic not in topics:
            topics[topic] = Gathered(topic, lambda name: name.lower().endswith(endings))
        topics[topic].add(row, arrival, data)
        if row >= MOST_ROWS:
            check_size(row + 1, MOST_ROWS, "joint messages")
    found = [each for each in topics.values() if not _is(each, JointGoal)]
    for each in found:
        each.flush()
        if each.malformed or each.infinite:
            _log.warning(
                f"{path}: {each.malformed:,} malformed messages and {each.infinite:,} infinite "
                f"values on {each.topic.name} are left out."
            )
    if not any(each.names for each in found):
        raise InputError(
            f"has no whole message of the type {JOINT_STATE} with a number in it. "
            "Record the robot's joint_states too."
        )
    return found


def _is(gathered: Gathered, kind: type) -> bool:
    return gathered.topic.name.endswith(CHANNELS[kind].name)


def _sources(
    topics: Sequence[Gathered], robot: Robot, columns: Mapping[str, str]
) -> dict[str, tuple[Gathered, str]]:
    """Return where each column is kept. Applied efforts take the place of reported ones."""
    applied = [topic for topic in topics if topic.topic.type_name == APPLIED]
    sources = {
        name: (topic, name)
        for topic in topics
        for name in topic.names
        if topic not in applied or name in columns.values()
    }
    for joint in [joint for joint in robot.driven_names if f"{joint}/effort" not in columns]:
        owners = [t.topic.name for t in topics if f"{t.topic.name}/{joint}/position" in t.names]
        efforts = [t for t in applied if f"{t.topic.name}/{joint}/effort" in t.names]
        for owner in owners:
            beside = posixpath.join(posixpath.dirname(owner), CHANNELS[Applied].name)
            for topic in efforts:
                if topic.topic.name == beside or len(owners) == len(efforts) == 1:
                    name = f"{topic.topic.name}/{joint}/effort"
                    sources[f"{owner}/{joint}/effort"] = topic, name
    return sources


def _clock(topic: Gathered, path: Path) -> NDArray[np.int64]:
    if topic.topic.type_name == APPLIED:
        return topic.stamps_ns
    times, unstamped = topic.times_ns()
    if unstamped:
        _log.warning(
            f"{path}: {unstamped:,} messages on {topic.topic.name} have no stamp of their own. "
            "They are timed by their arrival, which is less exact."
        )
    return times
