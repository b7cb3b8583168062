"""Writes a recording: a rosbag2 folder with one MCAP file."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import interfaces as bag
from rosbags.rosbag2 import StoragePlugin, Writer, WriterError

from poise.core.errors import InputError
from poise.core.messages import Measurement, Message
from poise.core.stamps import to_nanoseconds
from poise.loop.wiring import Part, Setup
from poise.recording import manifest
from poise.recording.cdr import STRING, serialize, serialize_text, typestore
from poise.wire.channels import CHANNELS
from poise.wire.convert import Converter

_FLUSH_PERIOD_NS = 250_000_000
_NEVER = bag.QosTime(0, 0)
_LATCHED = bag.Qos(
    history=bag.QosHistory.KEEP_LAST,
    depth=1,
    reliability=bag.QosReliability.RELIABLE,
    durability=bag.QosDurability.TRANSIENT_LOCAL,
    deadline=_NEVER,
    lifespan=_NEVER,
    liveliness=bag.QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_NEVER,
    avoid_ros_namespace_conventions=False,
)

_log = logging.getLogger(__name__)


class Stream(NamedTuple):
    """A topic in a bag. A player offers a `latched` one to subscribers that come late."""

    topic: str
    type_name: str
    latched: bool = False


class Bag:
    """A new bag that begins with a manifest. If the disk fails, it says so once and stops."""

    def __init__(self, folder: Path, streams: Sequence[Stream], text: str, time_ns: int) -> None:
        self._folder, self._failed = folder, False
        self._flushed_ns, self._unflushed = time_ns, False
        self._connections: dict[str, bag.Connection] = {}
        try:
            self._writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
            with self._ending_on_failure():
                self._writer.open()
                for topic, type_name, latched in (Stream(manifest.TOPIC, STRING, True), *streams):
                    self._connections[topic] = self._writer.add_connection(
                        topic,
                        type_name,
                        typestore=typestore(),
                        offered_qos_profiles=[_LATCHED] if latched else [],
                    )
        except WriterError as error:
            raise InputError(f"--record: {error}") from None
        self.write(manifest.TOPIC, time_ns, serialize_text(text))
        self._flush()

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        self.keep_up(time_ns)
        if not self._failed:
            with self._ending_on_failure():
                self._writer.write(self._connections[topic], time_ns, data)
                self._unflushed = True

    def keep_up(self, time_ns: int) -> None:
        """Hand the kernel what has waited for a quarter of a second, so that it survives a kill."""
        if abs(time_ns - self._flushed_ns) >= _FLUSH_PERIOD_NS:
            self._flushed_ns = time_ns
            self._flush()

    def close(self) -> None:
        """Write the index and metadata.yaml."""
        if not self._failed:
            with self._ending_on_failure():
                self._writer.close()

    def _flush(self) -> None:
        if self._unflushed and not self._failed:
            self._unflushed = False
            # rosbags would hold a megabyte back, and has no flush of its own.
            storage: Any = self._writer.storage
            with self._ending_on_failure():
                storage.close_chunk()
                storage.bio.flush()

    @contextmanager
    def _ending_on_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failed = True
            _log.warning(f"The recording {self._folder} ends here: {error.strerror}.")
            with suppress(OSError):
                self._writer.abort()


class LockstepRecorder:
    """Records the messages of a lockstep loop, each at the simulated time at which it was sent."""

    def __init__(self, setup: Setup, folder: Path, parts: Sequence[Part] = ()) -> None:
        """`parts` are the loop's, unless it has only those that its controller needs."""
        self._converter, self._time_ns = Converter.of(setup.task.robot.tree), 0
        channels = [channel for channel in dict.fromkeys(CHANNELS.values()) if channel.fill]
        self._topics = {channel.name: f"/{channel.name}" for channel in channels}
        streams = [Stream(self._topics[channel.name], channel.type_name) for channel in channels]
        text = manifest.describe(setup, "lockstep", self._topics, parts)
        self._bag = Bag(folder, streams, text, 0)

    def write(self, message: Message) -> None:
        # Each period begins with a measurement.
        if isinstance(message, Measurement):
            self._time_ns = to_nanoseconds(message.stamp)
        topic = self._topics[CHANNELS[type(message)].name]
        self._bag.write(topic, self._time_ns, serialize(self._converter, message))

    def close(self) -> None:
        self._bag.close()
