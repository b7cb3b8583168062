"""A serial port that one process has to itself, and that never blocks or raises once open."""

import errno
import os
import termios
import time
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo

from poise.core.errors import InputError, require
from poise.hardware.settings import beside_task

_DRAIN = 0.05
_MENDS = {
    errno.ENOENT: "does not exist. Plug the adapter in and give its path, or run `poise emulate`.",
    errno.EACCES: "may not be opened. Join its group, often dialout, and log in again.",
    errno.EAGAIN: "is in use by another Poise. Stop that one first.",
    errno.EBUSY: "is in use by another program. Stop that one first.",
}


def _resolved(port: str, info: ValidationInfo) -> str:
    return str(beside_task(port, info).absolute()) if "/" in port else port


PortName = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=4000), AfterValidator(_resolved)]
"""A path, which may start from the task's folder, or a name with no slash."""


def refusal(port: str, error: Exception) -> InputError:
    """Return the error for a port that could not be opened and locked."""
    other = f"cannot serve ({error}). Give the adapter's port, such as /dev/ttyUSB0."
    return InputError(f"hardware.port: {port} {_MENDS.get(getattr(error, 'errno', 0), other)}")


class SerialPort:
    def __init__(self, path: str, baud: int) -> None:
        serial = require("serial", "hardware")
        try:
            # The lock is taken before anything about the port changes.
            self._serial = serial.Serial(path, baud, exclusive=True)
        except (OSError, ValueError, termios.error) as error:
            raise refusal(path, error) from None
        # USB adapters otherwise keep a reply for 16 ms. Not every port has the setting.
        with suppress(ValueError, NotImplementedError):
            self._serial.set_low_latency_mode(True)
        self.path = path
        self.gone = False
        """Whether the adapter has been unplugged."""

    def fileno(self) -> int:
        return int(self._serial.fd if self._serial.is_open else -1)

    def set_baud(self, baud: int) -> None:
        with suppress(OSError, ValueError, termios.error):
            self._serial.baudrate = baud

    def read(self) -> bytes:
        """Return all that has arrived."""
        chunks = []
        with suppress(OSError):
            while chunk := os.read(self.fileno(), 4096):
                chunks.append(chunk)
        return b"".join(chunks)

    def write(self, data: bytes) -> None:
        """Send `data`, or lose it if the port is full. pyserial's own write would spin."""
        try:
            os.write(self.fileno(), data)
        except BlockingIOError:
            pass
        except OSError:
            self.gone = True

    def close(self) -> None:
        # The kernel would wait for half a minute to send what is left.
        with suppress(OSError, termios.error):
            if self._serial.is_open and self._serial.out_waiting:
                time.sleep(_DRAIN)
                self._serial.reset_output_buffer()
        self._serial.close()
