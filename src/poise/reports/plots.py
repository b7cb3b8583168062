"""Plots over time, as SVG. The browser sets their text, so any name shows as it is written."""

import io
import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from poise.reports.page import Picture
from poise.reports.tracks import Track

_COLORS = "#1f6fd0", "#f4b452"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "poise",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
}
_WIDTH, _ROW = 10.3, 1.55


class Panel(NamedTuple):
    title: str
    curves: dict[str, tuple[Track, int]]
    """By label, at most two tracks with their columns. The first is drawn on top."""
    limits: Sequence[float] = ()
    sight: float = 2.0
    """A limit is left out if it is this many times the curves' range away, as it flattens them."""
    scale: float = 1.0
    logarithmic: bool = False


def plot(panels: Sequence[Panel], start: float, end: float, columns: int = 2) -> Picture:
    """Return the panels row by row, up to the time `end`, with the time `start` shown as 0."""
    columns = min(columns, len(panels))
    rows = math.ceil(len(panels) / columns)
    height = 0.65 + _ROW * rows
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        figure, legend = Figure(figsize=(_WIDTH, height)), {}
        figure.subplots_adjust(0.07, 0.45 / height, 0.99, 1 - 0.5 / height, 0.17, 0.55)
        for i, panel in enumerate(panels):
            axes = figure.add_subplot(rows, columns, i + 1, title=panel.title)
            for k, (label, (track, column)) in enumerate(panel.curves.items()):
                times, values = track.line(column)
                if np.isfinite(values).any():
                    (legend[label],) = axes.plot(
                        times - start, panel.scale * values, _COLORS[k], lw=1 + k, zorder=3 - k / 2
                    )
            low, high = axes.get_ylim()
            for limit in (panel.scale * each for each in panel.limits):
                if max(low - limit, limit - high) <= panel.sight * (high - low):
                    legend["limit"] = axes.axhline(limit, color="#c62f2f", ls="--", lw=0.8)
            if panel.logarithmic:
                axes.set_yscale("log")
                axes.yaxis.set_major_formatter("{x:g}")
                axes.minorticks_off()
            axes.set_xlim(-start, max(end, 1e-3) - start)
            axes.grid(color="0.92")
            if i >= len(panels) - columns:
                axes.set_xlabel("s", labelpad=0)
        figure.legend(legend.values(), legend, loc="upper right", ncols=3, frameon=False)
        figure.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    return Picture("image/svg+xml", content.getvalue())
