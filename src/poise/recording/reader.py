"""Reads a recording from front to back, so that it needs neither an index nor an end."""

import struct
from collections.abc import Collection, Iterator
from pathlib import Path

from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader
from rosbags.serde import SerdeError

from poise.core.errors import InputError, located
from poise.core.messages import Message
from poise.recording import manifest
from poise.recording.cdr import deserialize, deserialize_text, from_format_1
from poise.wire.channels import CHANNELS

# A damaged length must not be allocated. Chunks hold about a megabyte, or one larger message.
_LARGEST_RECORD = 2**28
_MALFORMED = (SerdeError, struct.error, ValueError, AssertionError, IndexError)
_MEND = "Give a folder that --record made."


class Recording:
    """The recording in a folder, or in its MCAP file. Anything else raises `InputError`."""

    def __init__(self, path: Path) -> None:
        self.complete = False
        """Whether `messages` has reached the file's proper end."""
        self.malformed = 0
        """How many messages it has left out, as a node would refuse them."""
        with located(path):
            self._file = _mcap_file(path)
            topic, data = next(self._raw(), ("", b""))
            if not topic:
                raise InputError(f"is empty, or not an MCAP file. {_MEND}")
            if topic != manifest.TOPIC:
                raise InputError(
                    f"is another program's bag: it does not begin with {manifest.TOPIC}. {_MEND}"
                )
            try:
                text = deserialize_text(data)
            except _MALFORMED:
                text = ""
            self.manifest = manifest.parse(text)

    def messages(self, kinds: Collection[type]) -> Iterator[Message]:
        """Yield the messages of these types in the order of the file, as far as it is intact."""
        wanted = {self.manifest.topics.get(CHANNELS[kind].name): kind for kind in kinds}
        for topic, data in self._raw():
            if (kind := wanted.get(topic)) is None:
                continue
            current = from_format_1(kind, data) if self.manifest.format == 1 else data
            try:
                message = deserialize(self.manifest.robot, kind, current)
            except _MALFORMED:
                self.malformed += 1
                continue
            # Both kinds of model share a topic.
            if type(message) in kinds:
                yield message

    def _raw(self) -> Iterator[tuple[str, bytes]]:
        topics: dict[int, str] = {}
        try:
            with self._file.open("rb") as file:
                for record in StreamReader(file, record_size_limit=_LARGEST_RECORD).records:
                    if isinstance(record, records.Message):
                        yield topics[record.channel_id], record.data
                    elif isinstance(record, records.Channel):
                        topics[record.id] = record.topic
                    elif isinstance(record, records.Footer):
                        self.complete = True
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror}).") from None
        except (McapError, KeyError, MemoryError, OverflowError, *_MALFORMED):
            return


def _mcap_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    files = list(path.glob("*.mcap"))
    if len(files) != 1:
        raise InputError(f"holds {len(files)} MCAP files, and a recording has one. {_MEND}")
    return files[0]
