"""The socket on which a view is served."""

import ipaddress
import socket
from urllib.parse import urlsplit

from poise.core.errors import InputError

_LOOPBACK, _USUAL_PORT = "127.0.0.1", 8080


def listen(address: str | None) -> socket.socket:
    """Return a listening socket for "PORT" or "HOST:PORT", or without one for a free local port."""
    if address is None:
        try:
            return socket.create_server((_LOOPBACK, _USUAL_PORT))
        except OSError:
            return socket.create_server((_LOOPBACK, 0))
    try:
        parts = urlsplit(f"//{address}" if ":" in address else f"//:{address}")
        if parts.port is None:
            raise ValueError(address)
    except ValueError:
        raise InputError(f"--view-at {address}: give PORT or HOST:PORT, such as 8080.") from None
    host = parts.hostname or _LOOPBACK
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, parts.port), family=family)
    except OSError as error:
        raise InputError(f"--view-at {address}: {error.strerror}. Give another address.") from None


def is_local(host: str) -> bool:
    """Return whether `host` names this computer in a way that no name server can change."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
