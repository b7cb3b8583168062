"""Bags of joint states, written by rosbags as another program would write them."""

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from poise.recording.cdr import typestore

JOINT_STATE = "sensor_msgs/msg/JointState"
EPOCH_NS = 1_760_000_000 * 10**9


def joint_state(stamp_ns, names, position=(), velocity=(), effort=(), frame="", little=True):
    types = typestore().types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(int(stamp_ns), 10**9))
    arrays = (np.array(values, dtype=float) for values in (position, velocity, effort))
    message = types[JOINT_STATE](types["std_msgs/msg/Header"](stamp, frame), list(names), *arrays)
    return bytes(typestore().serialize_cdr(message, JOINT_STATE, little_endian=little))


def write_bag(folder, messages, storage="MCAP", compression="NONE"):
    """Write `messages`, each a topic, nanoseconds of arrival and data, and return the file."""
    writer, topics = Writer(folder, version=8, storage_plugin=StoragePlugin[storage]), {}
    if compression != "NONE":
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        for topic, arrival, data in messages:
            if topic not in topics:
                topics[topic] = writer.add_connection(topic, JOINT_STATE, typestore=typestore())
            writer.write(topics[topic], int(arrival), data)
    return next(file for file in folder.iterdir() if file.name != "metadata.yaml")
