"""Viser's server, closed to other web pages and to other hosts.

A browser lets any page open a WebSocket to this computer, and viser answers them all. It has no
hook for a check, so its call of `serve` is wrapped while it starts.
"""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import viser
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from poise.viewer.address import is_local

# The page loads from nowhere else, and no other page can frame it to steal a drag.
_POLICY = (
    "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "frame-ancestors 'none'; form-action 'none'"
)


class Server(viser.ViserServer):
    def __init__(self, listener: socket.socket, title: str) -> None:
        (host, port), built = listener.getsockname()[:2], threading.Event()

        def guarded(handler: Any, *_: object, process_request: Any, **options: Any) -> serve:
            check = _checking(process_request, is_local(host), built)
            return serve(handler, sock=listener, process_request=check, **options)

        with patch("websockets.asyncio.server.serve", guarded):
            super().__init__("127.0.0.1", 0, label=title, verbose=False)
        if self.get_port() != port:
            self.stop()
            raise RuntimeError(f"viser {viser.__version__} cannot be closed to other web pages.")
        self.gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
        self.gui.main_panel.dock_right()
        built.set()

    def request_share_url(self, verbose: bool = True) -> None:
        """Do nothing. Viser would open a tunnel to a public host for any client that asks."""


def _checking(
    files: Callable[[ServerConnection, Request], Response | None],
    local: bool,
    built: threading.Event,
) -> Callable[[ServerConnection, Request], Awaitable[Response | None]]:
    async def answer(connection: ServerConnection, request: Request) -> Response | None:
        # A browser may be waiting already, and viser listens before it can take a client.
        while not built.is_set():
            await asyncio.sleep(0.01)
        host, origins = request.headers.get("Host", ""), request.headers.get_all("Origin")
        # Another site can point its own name at this computer, and is then of the same origin.
        renamed = local and not is_local(urlsplit(f"//{host}").hostname or "")
        if renamed or origins not in ([], [f"http://{host}"]):
            return connection.respond(
                HTTPStatus.FORBIDDEN, "Open the address that Poise printed.\n"
            )
        if "?" in request.path:
            # A query can make viser's page run what another server sends it.
            redirect = connection.respond(HTTPStatus.SEE_OTHER, "")
            redirect.headers["Location"] = "/"
            return redirect
        if response := files(connection, request):
            response.headers["Content-Security-Policy"] = _POLICY
        return response

    return answer
