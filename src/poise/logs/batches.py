"""Decodes many joint messages at once. One at a time, decoding would take most of a fit's time.

In CDR, ROS 2's encoding, messages with the same names have their numbers in the same places.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from poise.core.arrays import Array
from poise.core.messages import Applied, Measurement
from poise.core.stamps import NANOSECONDS
from poise.logs.traces import QUANTITIES
from poise.wire.channels import CHANNELS

JOINT_STATE, APPLIED = CHANNELS[Measurement].type_name, CHANNELS[Applied].type_name
# For each type, how many strings lie between its stamp and its names, and its arrays after them.
_FIELDS = {JOINT_STATE: (1, QUANTITIES), APPLIED: (2, ("effort",))}
_ORDERS = {b"\0\0": ">", b"\0\1": "<"}
_START = 4


class Alike(NamedTuple):
    """Messages with the same names and arrays."""

    places: NDArray[np.intp]
    stamps_ns: NDArray[np.int64]
    columns: dict[str, Array]
    """By `<joint>/<quantity>`."""


class _Layout(NamedTuple):
    order: str
    fixed: list[int]
    """The bytes that decide the layout. The padding between them may hold anything."""
    offsets: dict[str, int]


def decoded(type_name: str, datas: Sequence[bytes]) -> Iterator[Alike]:
    """Yield the messages by their places in `datas`. A malformed one is left out."""
    by_length = defaultdict(list)
    for place, data in enumerate(datas):
        by_length[len(data)].append(place)
    waiting = [np.array(places) for places in by_length.values()]
    while waiting:
        places = waiting.pop()
        try:
            order, fixed, offsets = _layout(type_name, datas[places[0]])
        except (struct.error, KeyError, ValueError):
            waiting += [*places[1:, None]]
            continue
        joined = b"".join([datas[place] for place in places.tolist()])
        table = np.frombuffer(joined, np.uint8).reshape(len(places), -1)
        marks = table[:, fixed]
        if (marks != marks[0]).any():
            kinds = defaultdict(list)
            for place, mark in zip(places, marks, strict=True):
                kinds[mark.tobytes()].append(place)
            waiting += map(np.array, kinds.values())
            continue

        seconds, rest = (_field(table, f"{order}i4", _START + at) for at in (0, 4))
        columns = {name: _field(table, f"{order}f8", at) for name, at in offsets.items()}
        yield Alike(places, seconds.astype(np.int64) * NANOSECONDS + rest, columns)


def _field(table: NDArray[np.uint8], kind: str, offset: int) -> NDArray[Any]:
    return np.ndarray(len(table), kind, table, offset, table.strides[:1])


def _layout(type_name: str, data: bytes) -> _Layout:
    (strings, arrays), order, fixed, at = _FIELDS[type_name], _ORDERS[data[:2]], [0, 1], _START + 8

    def count() -> int:
        nonlocal at
        at += -at % 4 + 4
        fixed.extend(range(at - 4, at))
        return int(struct.unpack_from(f"{order}I", data, at - 4)[0])

    def skip(length: int) -> range:
        nonlocal at
        if (at := at + length) > len(data):
            raise ValueError("The message is cut off.")
        return range(at - length, at)

    for _ in range(strings):
        skip(count())
    names, offsets = [], {}
    for _ in range(count()):
        fixed.extend(letters := skip(count()))
        names.append(data[letters.start : letters.stop - 1].decode())
    for what in arrays:
        if length := count():
            skip((_START - at) % 8)
            for name, offset in zip(names, skip(8 * length)[::8], strict=True):
                offsets[f"{name}/{what}"] = offset
    return _Layout(order, fixed, offsets)
