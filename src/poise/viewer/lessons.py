"""The view of a learning run. It only reads the run's folder, so it cannot change the result."""

import csv
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from poise.core.errors import InputError
from poise.core.messages import Message
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup
from poise.tasks.task import Task
from poise.viewer.watcher import Pace, Watcher

if TYPE_CHECKING:
    from poise.viewer.page import Page

_POLL_PERIOD = 0.5


class Curve:
    """Keeps plots of the rounds in a run's `table` up to date."""

    def __init__(self, page: "Page", table: Path) -> None:
        from poise.viewer.panel import add_plot

        self._table, self.rounds = table, 0
        with page.server.gui.add_folder("Learning curve", order=page.curve_order):
            self._gaps = add_plot(page.server.gui, "Ended from the goal", "round", ["m", "rad"])
            self._costs = add_plot(page.server.gui, "Cost", "round", ["mean"])
        self._costs.visible = False
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        while True:
            with suppress(OSError), self._table.open(encoding="utf-8", newline="") as file:
                if (rows := list(csv.DictReader(file))) and len(rows) != self.rounds:
                    self._draw(rows)
            time.sleep(_POLL_PERIOD)

    def _draw(self, rows: list[dict[str, str]]) -> None:
        def columns(rows: list[dict[str, str]], *keys: str) -> tuple[np.ndarray, ...]:
            return tuple(np.nan_to_num([float(row[key]) for row in rows]) for key in keys)

        self._gaps.data, self.rounds = columns(rows, "round", "distance", "angle"), len(rows)
        if costed := [row for row in rows if row["cost"]]:
            self._costs.data, self._costs.visible = columns(costed, "round", "cost"), True


def rehearse(page: "Page", curve: Curve, newest: Callable[[], Task], seed: int) -> None:
    """While anyone looks, run episodes of the `newest` result on a simulated robot of its own."""
    while True:
        try:
            if page.watched:
                _episode(page, newest(), seed, curve.rounds)
        except InputError as error:
            page.banner.say("No result to show yet", [str(error)] if curve.rounds else [])
        time.sleep(_POLL_PERIOD)


def _episode(page: "Page", task: Task, seed: int, rounds: int) -> None:
    setup, pace = Setup(task, seed, task.controller), Pace()
    watcher = Watcher(page, setup, f"A rehearsal of what {rounds} rounds have taught.")

    def watch(message: Message) -> None:
        pace.keep(message)
        watcher.see(message)

    run_episode(setup, watch, between=watcher.pass_on)
    watcher.show()
