"""The learning curve, as a table and as a picture."""

import csv
import io
from collections.abc import Sequence

import numpy as np

from poise.learning.checkpoint import Checkpoint

_COLUMNS = "round", "robot_seconds", "episodes", "cost", "distance", "angle", "note"
_LABELS = {"cost": "Cost", "distance": "Metres from the goal", "angle": "Radians from the goal"}
_MOST_NAMED = 10


def table(run: Checkpoint) -> bytes:
    """Return a CSV file with a row for each round."""
    writer = csv.DictWriter(text := io.StringIO(), _COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows({"round": i, **row} for i, row in enumerate(run.curve(), 1))
    return text.getvalue().encode()


def picture(runs: Sequence[Checkpoint]) -> bytes:
    """Return a PNG with a line for each run, over robot time, or over rounds if it took none."""
    from matplotlib.figure import Figure

    curves = {run.seed: run.curve() for run in runs}
    rows = [row for curve in curves.values() for row in curve]
    keys = [key for key in _LABELS if any(row[key] for row in rows)] or ["distance"]
    timed = any(row["robot_seconds"] for row in rows)
    figure = Figure(figsize=(7, 1 + 2 * len(keys)), layout="constrained")
    axes = figure.subplots(len(keys), sharex=True, squeeze=False)[:, 0]
    for key, plot in zip(keys, axes, strict=True):
        for seed, curve in curves.items():
            times = [row["robot_seconds"] if timed else i for i, row in enumerate(curve, 1)]
            values = np.array([row[key] for row in curve], dtype=np.float64)
            plot.plot(times, values, ".-", label=f"seed {seed}")
        plot.set(ylabel=_LABELS[key], ylim=(0, None))
    axes[0].set_title(runs[0].identity["--method"])
    axes[-1].set_xlabel("Seconds of robot time" if timed else "Rounds on the model")
    if len(runs) <= _MOST_NAMED:
        axes[0].legend()
    figure.savefig(content := io.BytesIO(), format="png", dpi=100)
    return content.getvalue()
