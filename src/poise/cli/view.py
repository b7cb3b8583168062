"""`--view`: which view each command gets. Without the option, none of these does anything."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from poise.loop.wiring import Part, Setup
    from poise.viewer.frames import Access
    from poise.viewer.page import Page

ViewOption = Annotated[bool, typer.Option("--view", help="Show it live in a browser.")]
ViewAtOption = Annotated[
    str | None, typer.Option(metavar="[HOST:]PORT", help="The same, served at this address.")
]


@contextmanager
def viewing_nodes(
    view: bool, address: str | None, setup: "Setup", namespace: str, parts: Sequence["Part"]
) -> Iterator[None]:
    """Show the loop in `namespace`. Its robot counts as real unless `parts` simulate it here."""
    if not (view or address):
        yield
        return
    from poise.ros.visitor import arguments_for
    from poise.viewer.process import serving
    from poise.viewer.topics import follow_topics

    arguments_for(namespace)
    simulated = not setup.hardware and any(part.name == "plant" for part in parts)
    access: Access = "look" if setup.learning else "simulated" if simulated else "real"
    with serving(setup, address, access, partial(follow_topics, setup, namespace)):
        yield


@contextmanager
def viewing_lessons(
    view: bool,
    address: str | None,
    source: str,
    overrides: Sequence[str],
    seed: int,
    folder: Path,
    namespace: str | None,
) -> Iterator[None]:
    """Show the run in `folder`, with the robot in `namespace` if it learns over ROS 2."""
    if not (view or address):
        yield
        return
    from poise.learning.folder import TABLE
    from poise.loop.wiring import Setup
    from poise.ros.environment import prepare, ros_prefix
    from poise.tasks.task import load_task
    from poise.viewer.lessons import Curve, rehearse
    from poise.viewer.process import serving
    from poise.viewer.topics import follow_topics

    if namespace is not None:
        prepare()
        ros_prefix()
    setup = Setup(load_task(source, overrides, weighed=False), seed, learning=namespace is not None)

    def feed(page: "Page") -> None:
        curve = Curve(page, folder / TABLE)
        if namespace is None:
            rehearse(page, curve, partial(load_task, source, overrides, folder), seed)
        else:
            follow_topics(setup, namespace, page)

    with serving(setup, address, "simulated" if namespace is None else "look", feed):
        yield
