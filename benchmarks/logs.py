"""Time and memory to read a seven-joint arm's log at 1 kHz, beside NumPy and plain rosbags.

    python benchmarks/logs.py [MINUTES ...]

Each reading runs in a process of its own. The peers only fill an array, and check nothing.
"""

import multiprocessing
import resource
import struct
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Reader, StoragePlugin, Writer

from poise.core.messages import Measurement
from poise.fitting.log import Log
from poise.logs.reading import read_logs
from poise.logs.writing import write_log
from poise.recording.cdr import serialize, typestore
from poise.tasks.task import load_task
from poise.wire.channels import CHANNELS
from poise.wire.convert import Converter

JOINT_STATE = CHANNELS[Measurement].type_name
TASK = load_task("arm_reach")


def write(path, rows):
    robot, times = TASK.robot, np.arange(rows) / 1000
    table = np.sin(times[:, None] * np.linspace(1, 2, 21))
    q, v, u = np.split(table, 3, axis=1)
    if path.suffix:
        write_log(path, Log(times, q, v, times, u), robot, TASK.settings.sensors)
        return
    # Only the stamp and the numbers change, so they are put into one message's bytes.
    first = Measurement(1.0, tuple(robot.joint_names), *np.split(np.arange(1.0, 22), 3))
    data = bytearray(serialize(Converter.of(robot.tree), first))
    places = [data.index(part.tobytes()) for part in (first.position, first.velocity, first.effort)]
    with Writer(path, version=8, storage_plugin=StoragePlugin[path.name.upper()]) as writer:
        topic = writer.add_connection("/joint_states", JOINT_STATE, typestore=typestore())
        for row in range(rows):
            stamp = 1_760_000_000 * 10**9 + row * 10**6
            struct.pack_into("<iI", data, 4, *divmod(stamp, 10**9))
            for place, values in zip(places, (q, v, u), strict=True):
                data[place : place + 56] = values[row].tobytes()
            writer.write(topic, stamp, bytes(data))


def poise(path):
    (log,) = read_logs(path, TASK.robot, TASK.settings.sensors)
    return len(log.times)


def peer(path):
    if path.suffix:
        return len(np.loadtxt(path, delimiter=",", skiprows=1))
    with Reader(path) as reader:
        table, store = np.empty((reader.message_count, 3, 7)), typestore()
        for row, (_, _, data) in zip(table, reader.messages(), strict=True):
            message = store.deserialize_cdr(data, JOINT_STATE)
            row[:] = message.position, message.velocity, message.effort
    return len(table)


def timed(function, *arguments):
    began = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - began, resource.getrusage(0).ru_maxrss / 1000


def apart(*call):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(timed, *call).result()


def main():
    print("minutes  format   CPU s  peak MB  peer's CPU s  ratio")
    for minutes in map(float, sys.argv[1:] or [1, 10]):
        for name in ("log.csv", "mcap", "sqlite3"):
            with tempfile.TemporaryDirectory() as folder:
                path, rows = Path(folder, name), round(minutes * 60_000)
                apart(write, path, rows)
                (count, ours, memory), (_, theirs, _) = apart(poise, path), apart(peer, path)
            assert count == rows
            figures = f"{ours:6.2f}  {memory:7.0f}  {theirs:12.2f}  {ours / theirs:5.2f}"
            print(f"{minutes:7g}  {name:7} {figures}", flush=True)


if __name__ == "__main__":
    main()
