"""Reads a recording from front to back, so that it needs neither an index nor an end."""

import struct
from collections.abc import Collection, Iterator
from pathlib import Path

from rosbags.serde import SerdeError

from poise.core.errors import InputError, located
from poise.core.messages import Message
from poise.core.stamps import to_seconds
from poise.recording import manifest
from poise.recording.cdr import deserialize, deserialize_text, from_format
from poise.recording.mcap_file import McapFile
from poise.wire.channels import CHANNELS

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
            topic, _, data = next(self._raw(), ("", 0, b""))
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
        return (message for _, message in self.arrivals(kinds))

    def arrivals(self, kinds: Collection[type]) -> Iterator[tuple[float, Message]]:
        """Yield those `messages`, each after its time in the bag, in seconds."""
        wanted = {self.manifest.topics.get(CHANNELS[kind].name): kind for kind in kinds}
        for topic, time_ns, data in self._raw():
            if (kind := wanted.get(topic)) is None:
                continue
            current = from_format(self.manifest.format, kind, data)
            try:
                message = deserialize(self.manifest.robot, kind, current)
            except _MALFORMED:
                self.malformed += 1
                continue
            # Both kinds of model share a topic.
            if type(message) in kinds:
                yield to_seconds(time_ns), message

    def _raw(self) -> Iterator[tuple[str, int, bytes]]:
        # A lockstep recording's chunks end with a period, and half a period would not replay.
        file = McapFile(self._file, whole_chunks=True)
        try:
            for topic, time_ns, data in file.messages():
                yield topic.name, time_ns, data
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror}).") from None
        self.complete = file.complete


def _mcap_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    files = list(path.glob("*.mcap"))
    if len(files) != 1:
        raise InputError(f"holds {len(files)} MCAP files, and a recording has one. {_MEND}")
    return files[0]
