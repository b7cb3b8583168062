"""Reads a bag's sqlite3 file, also one that was cut off."""

import sqlite3
import struct
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from poise.recording.mcap_file import Topic

MAGIC = b"SQLite format 3\0"
_LEAF = b"\r"
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}


class SqliteFile:
    def __init__(self, path: Path, types: Collection[str]) -> None:
        self._path, self._types = path, types
        self.complete = False
        """Whether `messages` has reached the file's proper end."""

    def messages(self) -> Iterator[tuple[Topic, int, bytes]]:
        """Yield the topic, nanoseconds of arrival and data of each whole message of these types."""
        path, topics, last = self._path, dict[int, Topic](), 0
        with path.open("rb") as file:
            size, pages = struct.unpack(">16xH10xI", file.read(32).ljust(32, b"\0"))
        size = 2**16 if size == 1 else max(size, 512)
        # A recorder that was killed may have left its newest rows in a log beside the file.
        logged = path.with_name(f"{path.name}-wal").exists()
        uri = f"{path.absolute().as_uri()}?{'mode=ro' if logged else 'immutable=1'}"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as database:
            # Without this, SQLite refuses a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            for key, name, kind in database.execute("SELECT id, name, type FROM topics"):
                if kind in self._types:
                    topics[key] = Topic(name, kind)
            if logged or path.stat().st_size == size * pages:
                rows = database.execute(
                    "SELECT id, topic_id, timestamp, data FROM messages WHERE typeof(data) = 'blob'"
                    f" AND topic_id IN ({', '.join('?' * len(topics))}) ORDER BY id",
                    list(topics),
                )
                for last, topic, arrival, data in rows:  # noqa: B007
                    yield topics[topic], arrival, data
                self.complete = True
        if not self.complete:
            for row, topic, arrival, data in _salvaged(path, size):
                if row > last and topic in topics:
                    last = row
                    yield topics[topic], arrival, data


def _salvaged(path: Path, size: int) -> Iterator[tuple[int, int, int, bytes]]:
    """Yield the rows of messages on the pages that are left, by their ids.

    SQLite finds rows through pages that are written after them, and so may find none. The layout
    is that of sqlite.org/fileformat2.html.
    """
    with path.open("rb") as file:
        firsts = []
        for number in range(path.stat().st_size // size):
            if first := next(_rows(file.read(size)), None):
                firsts.append((first[0], number))
        for _, number in sorted(firsts):
            file.seek(number * size)
            yield from _rows(file.read(size))


def _rows(page: bytes) -> Iterator[tuple[int, int, int, bytes]]:
    """Yield the rows of a table's leaf that have a message's columns, and lie wholly on it."""
    if page[:1] != _LEAF:
        return
    with suppress(IndexError, KeyError, struct.error):
        for start in struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 8):
            (length, row, _, own_id, *kinds, blob), at = _varints(page, start, 7)
            integers = []
            for kind in kinds:
                digits, at = page[at : at + _INTEGER_BYTES[kind]], at + _INTEGER_BYTES[kind]
                integers.append(int.from_bytes(digits, "big", signed=True) + (kind == 9))
            if not own_id and blob >= 12 and blob % 2 == 0 and length <= len(page) - 35:
                yield row, integers[0], integers[1], page[at : at + (blob - 12) // 2]


def _varints(page: bytes, at: int, count: int) -> tuple[list[int], int]:
    """Return `count` numbers of seven bits a byte, and where they end."""
    numbers = [0]
    while len(numbers) <= count:
        numbers[-1] = numbers[-1] << 7 | page[at] & 127
        if page[at] < 128:
            numbers.append(0)
        at += 1
    return numbers[:-1], at
