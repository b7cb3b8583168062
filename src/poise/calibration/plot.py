"""The picture of a fit: what was measured and what each model needs, on the unseen data."""

import io
import warnings

from matplotlib.figure import Figure

from poise.calibration.fit import Fit

_LONGEST = 30.0
"""Seconds. More would be a blur."""


def plot(fit: Fit) -> bytes:
    """Return a PNG with each joint's efforts beside its errors."""
    unseen, robot = fit.unseen, fit.robot
    shown = unseen.times <= _LONGEST
    times, height = unseen.times[shown], 1.2 + 1.5 * robot.n
    figure = Figure(figsize=(12, height))
    figure.subplots_adjust(0.08, 0.5 / height, 0.98, 1 - 0.7 / height, 0.15, 0.15)
    axes = figure.subplots(robot.n, 2, sharex=True, squeeze=False)
    models = {"URDF": (unseen.errors_before, "tab:orange"), "fitted": (unseen.errors_after, "C0")}
    for j, (efforts, errors) in enumerate(axes):
        measured = unseen.efforts[shown, j]
        efforts.plot(times, measured, color="0.7", linewidth=4, label="logged")
        for label, (error, color) in models.items():
            efforts.plot(times, measured - error[shown, j], color=color, linewidth=1, label=label)
            errors.plot(times, error[shown, j], color=color, linewidth=1)
        unit = "N" if robot.prismatic[j] else "N·m"
        efforts.set_ylabel(f"{robot.joint_names[j]}\n{unit}", parse_math=False, fontsize=8)
    axes[0, 0].set_title("Smoothed effort")
    axes[0, 1].set_title(f"Error: {unseen.before:.3g} before, {unseen.after:.3g} after")
    for bottom in axes[-1]:
        bottom.set_xlabel("Seconds that the fit did not use")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="upper center", ncols=3)
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
