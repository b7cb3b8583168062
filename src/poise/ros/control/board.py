"""What the sender and its watchdog know of each other: a page of memory, and a socket.

The page always holds the newest marks, so nothing queues up behind a frozen process. The kernel
closes the socket when either dies. Neither depends on ROS, the disk or the time of day.
"""

import ctypes
import hashlib
import math
import mmap
import os
import select
import socket
import struct
import time
from collections.abc import Sequence

import numpy as np

from poise.hardware.driver import Axis


class Marks(ctypes.Structure):
    """Times are `time.monotonic`'s. The first two are the sender's, and the rest the watchdog's."""

    _fields_ = (
        ("wrote_at", ctypes.c_double),
        # How often the sender has armed.
        ("turn", ctypes.c_int64),
        # The last turn that the watchdog has ended. The sender may publish only in a later one.
        ("taken", ctypes.c_int64),
        ("watched_at", ctypes.c_double),
        ("timeout", ctypes.c_double),
        # Whether the watchdog hears the robot, and the robot it.
        ("ready", ctypes.c_bool),
        # Whether the robot must be left with its weight, and not with zeros.
        ("carries", ctypes.c_bool),
    )


class Board:
    """One end's view. Efforts are the shafts', in the order of the driven axes."""

    def __init__(self, peer: socket.socket, memory: int, axes: Sequence[Axis]) -> None:
        """Raises `ValueError` unless `memory` has room for these axes."""
        page, n = mmap.mmap(memory, _size(axes)), len(axes)
        self.peer, self.marks = peer, Marks.from_buffer(page)
        arrays = np.frombuffer(page, offset=ctypes.sizeof(Marks))
        self.offset = arrays[:n]
        """The actuator map's, after homing."""
        self.effort, self.parting = np.split(arrays[n:], 2)
        """What was last sent, and what to leave the robot with if no one can go on."""
        self._hang_up = select.poll()
        self._hang_up.register(peer, select.POLLHUP)

    @property
    def watched(self) -> bool:
        """For the sender: whether the watchdog is alive and awake."""
        awake = time.monotonic() - self.marks.watched_at <= self.marks.timeout
        return awake and not self.deserted()

    def deserted(self, wait: float = 0.0) -> bool:
        """Return whether the other process has gone, or goes within `wait` seconds."""
        return bool(self._hang_up.poll(1000 * max(wait, 0.0)))

    def release(self) -> None:
        """Make the sender overdue at once."""
        self.marks.wrote_at = -math.inf


def offer(topic: str, axes: Sequence[Axis]) -> Board | None:
    """Return a new board that was passed to the watchdog of `topic`, if there is one."""
    peer, memory = _socket(), os.memfd_create("poise_watchdog")
    try:
        peer.connect(_address(topic))
        _check_owner(peer)
        os.ftruncate(memory, _size(axes))
        board = Board(peer, memory, axes)
        board.marks.watched_at = -math.inf
        socket.send_fds(peer, [b"\0"], [memory])
        return board
    except OSError:
        peer.close()
        return None
    finally:
        os.close(memory)


def listen(topic: str) -> socket.socket | None:
    """Return the socket on which senders to `topic` call, or None if another watchdog has it."""
    listener = _socket()
    try:
        listener.bind(_address(topic))
    except OSError:
        listener.close()
        return None
    listener.listen()
    return listener


def accept(listener: socket.socket, axes: Sequence[Axis], wait: float) -> Board | None:
    """Return the board of a sender that has called. It gets `wait` seconds to pass it."""
    try:
        peer, _ = listener.accept()
    except OSError:
        return None
    memories: list[int] = []
    try:
        _check_owner(peer)
        peer.settimeout(wait)
        _, memories, _, _ = socket.recv_fds(peer, 1, 1)
        (memory,) = memories
        return Board(peer, memory, axes)
    except (OSError, ValueError):
        peer.close()
        return None
    finally:
        for memory in memories:
            os.close(memory)


def _socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)


def _address(topic: str) -> str:
    """Return a name in Linux's abstract namespace, which lasts only as long as its process."""
    domain, digest = int(os.environ.get("ROS_DOMAIN_ID") or 0), hashlib.sha256(topic.encode())
    return f"\0poise.{os.getuid()}.{domain}.{digest.hexdigest()}"


def _check_owner(peer: socket.socket) -> None:
    """Abstract names have no permissions."""
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    if struct.unpack("iII", credentials)[1] != os.getuid():
        raise PermissionError


def _size(axes: Sequence[Axis]) -> int:
    numbers = len(axes) + 2 * sum(axis.driven for axis in axes)
    return ctypes.sizeof(Marks) + numbers * ctypes.sizeof(ctypes.c_double)
