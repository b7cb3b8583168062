"""Poise's messages as the bytes that ROS 2 sends, made and read without ROS 2."""

from array import array
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from poise.core.messages import Command, Estimate, Message, Plan
from poise.core.paths import share_dir
from poise.wire.channels import CHANNELS
from poise.wire.convert import Converter

STRING = "std_msgs/msg/String"
# For each format, the last fields that the next gave to its messages: stamps of zero, who is in
# charge, and an empty array.
_NEWER: dict[int, dict[type, bytes]] = {
    1: {Plan: bytes(8), Estimate: bytes(16) + b"\x08\0\0\0planner\0"},
    2: {Command: bytes(4)},
}


@cache
def typestore() -> Typestore:
    """Return ROS 2's standard types, and Poise's from their .msg files."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for file in (share_dir() / "ros2_ws/src/poise_interfaces/msg").glob("*.msg"):
        store.register(get_types_from_msg(file.read_text(), f"poise_interfaces/msg/{file.stem}"))
    return store


def serialize(converter: Converter, message: Message) -> bytes:
    channel = CHANNELS[type(message)]
    assert channel.fill is not None
    ros = _blank(channel.type_name)
    channel.fill(converter, message, ros)
    return bytes(typestore().serialize_cdr(ros, channel.type_name))


def deserialize(converter: Converter, kind: type, data: bytes) -> Message:
    """Return the message of type `kind` in `data`. A measurement with no stamp gets 0."""
    channel = CHANNELS[kind]
    return channel.decode(converter, typestore().deserialize_cdr(data, channel.type_name), 0.0)


def from_format(number: int, kind: type, data: bytes) -> bytes:
    """Return a message of that format as it is written today."""
    for older, newer in _NEWER.items():
        if number <= older and kind in newer:
            data += bytes(-len(data) % 4) + newer[kind]
    return data


def serialize_text(text: str) -> bytes:
    return bytes(typestore().serialize_cdr(SimpleNamespace(data=text), STRING))


def deserialize_text(data: bytes) -> str:
    ros: Any = typestore().deserialize_cdr(data, STRING)
    return str(ros.data)


class _Fields(SimpleNamespace):
    """Takes numbers in the form that rclpy wants, and keeps them in the form that rosbags wants."""

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, np.asarray(value) if isinstance(value, array) else value)


def _blank(type_name: str) -> _Fields:
    _, fields = typestore().fielddefs[type_name]
    return _Fields(**{name: _default(*description) for name, description in fields})


def _default(node: Nodetype, details: Any) -> object:
    if node == Nodetype.NAME:
        return _blank(details)
    if node == Nodetype.BASE:
        return "" if details[0] == "string" else 0
    return np.zeros(0)
