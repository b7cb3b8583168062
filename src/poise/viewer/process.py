"""Runs a page in a process of its own, which gives way to the loop and cannot hold it up."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING

from poise.core.errors import require
from poise.loop.wiring import Setup
from poise.ros.signals import end_with_parent
from poise.viewer.address import is_local, listen, url_of
from poise.viewer.frames import Access

if TYPE_CHECKING:
    from poise.viewer.page import Page

_NICENESS, _GRACE = 10, 0.7

_log = logging.getLogger(__name__)


@contextmanager
def serving(
    setup: Setup, address: str | None, access: Access, feed: Callable[["Page"], None]
) -> Iterator[BaseProcess]:
    """Yield the process in which `feed` runs with a page. It is forked: start no thread before.

    A page that other computers can reach is only for looking.
    """
    if find_spec("viser") is None:
        require("viser", "view")
    with listen(address) as listener:
        local = is_local(listener.getsockname()[0])
        arguments = listener, setup, access if local else "look", feed, os.getpid()
        process = multiprocessing.get_context("fork").Process(target=_serve, args=arguments)
        process.start()
        _log.info("View: %s%s", url_of(listener), "" if local else " (for looking only)")
    try:
        yield process
    finally:
        process.terminate()
        process.join(_GRACE)
        process.kill()
        process.join()


def _serve(
    listener: socket.socket,
    setup: Setup,
    access: Access,
    feed: Callable[["Page"], None],
    parent: int,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    end_with_parent(parent)
    os.nice(_NICENESS)
    # Viser prints a banner, where the command may print JSON.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    logging.getLogger("poise").setLevel(logging.WARNING)
    from poise.viewer.page import Page

    with closing(Page(listener, setup, access)) as page, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            feed(page)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # A node that is not collected stays in other programs' graphs for twenty seconds.
    gc.collect()
