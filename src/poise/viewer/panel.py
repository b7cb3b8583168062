"""The side panel: the guard's state, and plots of the last seconds."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import cycle

import numpy as np
import viser
from markupsafe import Markup
from matplotlib.colors import TABLEAU_COLORS
from viser import uplot

from poise.core.arrays import Array
from poise.model.robot import Robot
from poise.viewer.frames import Frame

_SHOWN_SECONDS, _MOST_SAMPLES, _REDRAW = 10.0, 600, 0.15
_GUARD_COLORS = {"active": "#1f8a4c", "limiting": "#c77700", "tripped": "#c62f2f"}
_GREY = "#6b7685"
# `Markup.format` escapes its arguments.
_BANNER = Markup(
    '<div style="margin:0 .75em .5em;font-size:.85em;min-height:6.5em">'
    '<div style="background:{};color:#fff;padding:.35em .7em;border-radius:4px;font-weight:600">'
    "{}</div>{}</div>"
)


class Banner:
    def __init__(self, gui: viser.GuiApi) -> None:
        self._html = gui.add_html("")
        self.order = self._html.order
        self.say("Starting")

    def say(self, headline: str, lines: Sequence[str] = (), color: str = _GREY) -> None:
        below = Markup("<br>").join(line for line in lines if line)
        self._html.content = str(_BANNER.format(color, headline, below))

    def show(self, frame: Frame) -> None:
        if (status := frame.status) is None:
            return
        gap = f"{1e3 * status.distance:.1f} mm and {math.degrees(status.angle):.1f}° from the goal"
        lines = [f"{status.elapsed:.1f} s, {status.verdict}: {gap}", status.reason, frame.note]
        self.say(f"Guard: {status.guard}", lines, _GUARD_COLORS.get(status.guard, _GREY))


class Plots:
    def __init__(self, gui: viser.GuiApi, robot: Robot) -> None:
        self._limit, self._drawn_at = robot.effort_limit, -math.inf
        self._began = math.inf
        self._rows: deque[tuple[float, Array, Array, Array]] = deque(maxlen=_MOST_SAMPLES)
        self._plots = [
            add_plot(gui, "From the goal", "s", ["m", "rad"]),
            add_plot(gui, "Effort (% of its limit)", "s", robot.driven_names, (-105, 105)),
            add_plot(gui, "Position (rad or m)", "s", robot.joint_names),
        ]

    def show(self, frame: Frame) -> None:
        if (status := frame.status) is None:
            return
        # A robot that has not been let go has no elapsed time, but may be moved by hand.
        began = status.stamp - status.elapsed
        self._began = began if status.elapsed else min(self._began, began)
        rows, t = self._rows, frame.stamp - self._began
        if rows and t < rows[-1][0] - 2 * _REDRAW:
            rows.clear()
        if rows and t <= rows[-1][0]:
            return
        effort = 100 * frame.effort / self._limit if len(frame.effort) else 0 * self._limit
        rows.append((t, np.array([status.distance, status.angle]), effort, frame.q))
        while rows[0][0] < t - _SHOWN_SECONDS:
            rows.popleft()
        if abs(t - self._drawn_at) > _REDRAW:
            self._drawn_at = t
            times, *tables = (np.nan_to_num(column) for column in zip(*rows, strict=True))
            for plot, table in zip(self._plots, tables, strict=True):
                plot.data = (times, *table.T.copy())


def add_plot(
    gui: viser.GuiApi,
    title: str,
    across: str,
    labels: Sequence[str],
    bounds: tuple[float, float] | None = None,
) -> viser.GuiUplotHandle:
    colors = cycle(map(str, TABLEAU_COLORS.values()))
    lines = (uplot.Series(label=label, stroke=next(colors), width=1.5) for label in labels)
    return gui.add_uplot(
        tuple(np.zeros((1 + len(labels), 1))),
        (uplot.Series(label=across), *lines),
        title=title,
        scales={"x": uplot.Scale(time=False), "y": uplot.Scale(range=bounds) if bounds else {}},
        aspect=2.8,
        padding=(8, 8, 0, 4),
    )
