"""Reads an MCAP file from front to back, so that it needs neither an index nor an end."""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

MAGIC = b"\x89MCAP0\r\n"
# A damaged length must not be allocated. Chunks hold about a megabyte, or one larger message.
_LARGEST_RECORD = 2**28
_RECORD, _MESSAGE = struct.Struct("<BQ"), struct.Struct("<HIQQ")
_DAMAGED = (
    McapError,
    struct.error,
    zstandard.ZstdError,
    KeyError,
    ValueError,
    RuntimeError,
    OverflowError,
)


class Topic(NamedTuple):
    name: str
    type_name: str


class McapFile:
    """Reads even into a chunk that is cut, unless told not to: a short file has no other."""

    def __init__(self, path: Path, *, whole_chunks: bool = False) -> None:
        self._path, self._whole_chunks = path, whole_chunks
        self._types: dict[int, str] = {}
        self._topics: dict[int, Topic] = {}
        self.complete = False
        """Whether `messages` has reached the file's proper end."""

    def messages(self) -> Iterator[tuple[Topic, int, bytes]]:
        """Yield each message's topic, nanoseconds of arrival and data, as far as they are whole."""
        with self._path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                return
            try:
                while not self.complete:
                    opcode, length = _RECORD.unpack(head := file.read(_RECORD.size))
                    if length > _LARGEST_RECORD or not opcode:
                        return
                    body = file.read(length)
                    whole = len(body) == length
                    if self._whole_chunks and not whole:
                        return
                    yield from self._read(
                        _unpacked(body, whole) if opcode == Opcode.CHUNK else head + body
                    )
                    self.complete = whole and opcode == Opcode.FOOTER
            except _DAMAGED:
                self.complete = False

    def _read(self, data: bytes) -> Iterator[tuple[Topic, int, bytes]]:
        end, size, message, topics = 0, len(data), int(Opcode.MESSAGE), self._topics
        while end < size:
            opcode, length = _RECORD.unpack_from(data, end)
            start = end + _RECORD.size
            if (end := start + length) > size:
                raise ValueError("A record is cut off.")
            if opcode == message:
                channel, _, arrival, _ = _MESSAGE.unpack_from(data, start)
                yield topics[channel], arrival, data[start + _MESSAGE.size : end]
            elif opcode == Opcode.SCHEMA:
                schema = records.Schema.read(_stream(data[start:end]))
                self._types[schema.id] = schema.name
            elif opcode == Opcode.CHANNEL:
                found = records.Channel.read(_stream(data[start:end]))
                topics[found.id] = Topic(found.topic, self._types.get(found.schema_id, ""))


def _stream(data: bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(data))


def _unpacked(body: bytes, whole: bool) -> bytes:
    """Return the records in a chunk, or as many as its beginning holds."""
    chunk = records.Chunk.read(_stream(body))
    data, most = chunk.data, min(chunk.uncompressed_size, _LARGEST_RECORD)
    if chunk.compression == "zstd":
        data = zstandard.ZstdDecompressor().stream_reader(data).read(most)
    elif chunk.compression == "lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, most)
    if whole and chunk.uncompressed_crc not in (0, zlib.crc32(data)):
        raise ValueError("A chunk is damaged.")
    return data
