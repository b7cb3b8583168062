"""The files of a ROS 2 bag, and the messages in them. Neither needs metadata.yaml."""

import logging
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import zstandard

from poise.core.errors import InputError
from poise.logs import sqlite_file
from poise.logs.traces import MOST_BYTES, check_size
from poise.recording import mcap_file

_ZSTD, _ROS_1 = b"\x28\xb5\x2f\xfd", b"#ROSBAG"
_ENDINGS = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_LARGEST_MESSAGE = 2**20

_log = logging.getLogger(__name__)


def bag_files(path: Path) -> list[Path]:
    """Return the files of the bag at `path` in order, or none if it is some other file."""
    if path.is_dir() or path.name == "metadata.yaml":
        folder = path if path.is_dir() else path.parent
        files = {file for file in folder.iterdir() if file.name.endswith(_ENDINGS)}
        # A recorder removes a file only once it has compressed all of it.
        files -= {file.with_name(f"{file.name}.zstd") for file in files}
        if not files:
            raise InputError("holds no .mcap or .db3 file. Give a bag's folder, or a CSV file.")
        return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))
    if path.exists() and not path.is_file():
        raise InputError("is not a regular file. Save the log to a file, and give that.")
    start = _start(path)
    if start.startswith(_ROS_1):
        raise InputError(
            "is a ROS 1 bag. Convert it with `rosbags-convert --src FILE --dst FOLDER`."
        )
    return [path] if start.startswith((mcap_file.MAGIC, sqlite_file.MAGIC, _ZSTD)) else []


def messages(
    path: Path, files: Sequence[Path], types: Collection[str]
) -> Iterator[tuple[mcap_file.Topic, int, bytes]]:
    """Yield the topic, nanoseconds of arrival and data of each message of these types."""
    damaged, decompressor = [], zstandard.ZstdDecompressor()
    for name in files:
        with ExitStack() as stack:
            file = name
            if _start(file).startswith(_ZSTD):
                file = _decompressed(name, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            is_sqlite = _start(file) == sqlite_file.MAGIC
            source = sqlite_file.SqliteFile(file, types) if is_sqlite else mcap_file.McapFile(file)
            for topic, arrival, data in source.messages():
                if topic.type_name in types:
                    if data[:4] == _ZSTD:
                        with suppress(zstandard.ZstdError):
                            data = decompressor.stream_reader(data).read(_LARGEST_MESSAGE)
                    yield topic, arrival, data
        if not source.complete:
            damaged.append(name.name)
    if damaged:
        _log.warning(
            f"{path}: cut off or damaged, and read as far as it goes: {', '.join(damaged)}."
        )
    elif path.is_dir() and not (path / "metadata.yaml").exists():
        _log.warning(f"{path}: has no metadata.yaml, so it may be cut off. All of it was read.")


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(sqlite_file.MAGIC))


def _decompressed(path: Path, folder: Path) -> Path:
    with zstandard.open(path) as source, (folder / "bag").open("wb") as copy:  # noqa: SIM117
        with suppress(zstandard.ZstdError):
            while data := source.read(2**17):
                copy.write(data)
                check_size(copy.tell(), MOST_BYTES, "bytes")
    return folder / "bag"
