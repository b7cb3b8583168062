"""Gathers the messages of one topic into columns named `<topic>/<joint>/<quantity>`."""

from array import array
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from poise.core.arrays import Array
from poise.logs.batches import APPLIED, decoded
from poise.recording.mcap_file import Topic

_BATCH = 8192


class Gathered:
    """Keeps the `wanted` columns, with NaN where a message has no finite value."""

    def __init__(self, topic: Topic, wanted: Callable[[str], bool]) -> None:
        self.topic, self._wanted = topic, cache(wanted)
        self.names: dict[str, None] = {}
        """Of all columns that hold a number, in the order in which they came."""
        self.columns: dict[str, array[float]] = {}
        self.rows, self._stamps, self._arrivals = array("q"), array("q"), array("q")
        self.malformed = self.infinite = 0
        self._waiting: list[tuple[int, int, bytes]] = []

    def add(self, row: int, arrival_ns: int, data: bytes) -> None:
        self._waiting.append((row, arrival_ns, data))
        if len(self._waiting) == _BATCH:
            self.flush()

    def flush(self) -> None:
        """Decode the messages that wait."""
        if not self._waiting:
            return
        (rows, arrivals, datas), self._waiting = zip(*self._waiting, strict=True), []
        stamps, table = np.zeros(len(rows), np.int64), dict[str, Array]()
        kept = np.zeros(len(rows), bool)
        self.malformed += len(rows)
        for places, stamps_ns, columns in decoded(self.topic.type_name, datas):
            stamps[places] = stamps_ns
            self.malformed -= len(places)
            # An applied effort that is empty says that the motors are off.
            kept[places] = self.topic.type_name == APPLIED and not columns
            for key, values in columns.items():
                name = f"{self.topic.name}/{key}"
                if name not in self.names and np.isfinite(values).any():
                    self.names[name] = None
                if name in self.names and self._wanted(name):
                    if name not in table:
                        table[name] = np.full(len(rows), np.nan)
                    table[name][places], kept[places] = values, True
        for name in table.keys() - self.columns.keys():
            self.columns[name] = array("d", [np.nan]) * len(self.rows)
        for name, column in self.columns.items():
            values = table[name][kept] if name in table else np.full(kept.sum(), np.nan)
            self.infinite += int((infinite := np.isinf(values)).sum())
            column.frombytes(np.where(infinite, np.nan, values).tobytes())
        self.rows.frombytes(np.array(rows, np.int64)[kept].tobytes())
        self._stamps.frombytes(stamps[kept].tobytes())
        self._arrivals.frombytes(np.array([ns % 2**63 for ns in arrivals])[kept].tobytes())

    @property
    def stamps_ns(self) -> NDArray[np.int64]:
        return np.frombuffer(self._stamps, np.int64)

    def times_ns(self) -> tuple[NDArray[np.int64], int]:
        """Return each message's stamp or, without one, its arrival; and how many have none."""
        stamps, arrivals = self.stamps_ns, np.frombuffer(self._arrivals, np.int64)
        if (stamps == stamps[0]).all():
            return arrivals, len(stamps)
        stamped = stamps != 0
        # A simulated clock begins at 0.
        stamped[: int(stamped.argmax())] = abs(stamps[stamped.argmax()]) < 10**9
        if stamped.all():
            return stamps, 0
        lateness = np.sort((arrivals - stamps)[stamped])[stamped.sum() // 2]
        return np.where(stamped, stamps, arrivals - lateness), int((~stamped).sum())
