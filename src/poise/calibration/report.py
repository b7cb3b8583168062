"""A fit, for people and for programs."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from poise.calibration.fit import Fit
from poise.fitting.possible import NUMBERS
from poise.model.inertials import ENTRIES
from poise.model.tree import Link

_SHOWN = 0.02
"""The text leaves out changes that are a smaller share of what they change."""


def as_fields(fit: Fit) -> dict[str, Any]:
    unseen, identified = fit.unseen, fit.identified
    joints = zip(fit.robot.joint_names, unseen.by_joint.tolist(), strict=True)
    return {
        "task": fit.task.name,
        "success": unseen.success,
        "changed": unseen.better,
        "error_before": unseen.before,
        "error_after": unseen.after,
        "joints": {name: {"error_before": old, "error_after": new} for name, (old, new) in joints},
        "fitted_seconds": round(fit.fitted_seconds, 6),
        "unseen_seconds": round(fit.unseen_seconds, 6),
        "window": round(fit.window, 6),
        "delay": fit.delay,
        "changes": {name: [old, new] for name, old, new, _ in _changes(fit)},
        "unidentified": identified.unidentified,
        "forced": identified.forced,
        "combined": identified.combined,
        "notes": fit.notes,
    }


def as_text(fit: Fit) -> str:
    unseen, robot, identified = fit.unseen, fit.robot, fit.identified
    changes = [(name, old, new) for name, old, new, size in _changes(fit) if size >= _SHOWN]
    errors = [*zip(robot.joint_names, *unseen.by_joint.T, strict=True)]
    lines = [
        f"Fitted {fit.fitted_seconds:.1f} s. Effort error (N·m or N, RMS after {fit.window:.2g} s "
        f"of smoothing) on {fit.unseen_seconds:.1f} s that the fit did not use:",
        *_table([*errors, ("all joints", unseen.before, unseen.after)]),
    ]
    if unseen.better:
        lines += [f"Changes of {_SHOWN:.0%} or more:", *_table(changes)]
    else:
        lines.append("The fit is no better than the URDF on unseen data, so no number is changed.")
        lines.append(
            "The URDF explains this log."
            if unseen.success
            else "Neither explains the log. Try a longer and livelier one, with less noise."
        )
    groups = {
        "Not identified, and left as in the URDF": identified.unidentified,
        "Not identified, but changed to keep the body possible": identified.forced,
        "Identified only roughly, or only in sums with other numbers": identified.combined,
    }
    for title, names in groups.items():
        if names:
            lines += [f"{title}:", *_grouped(names)]
    return "\n".join([*lines, *(f"Note: {note}" for note in fit.notes)])


def _changes(fit: Fit) -> Iterator[tuple[str, float, float, float]]:
    """Yield each changed number's name, its values before and after, and the change as a share."""
    described = fit.task.robot.tree
    for name, link in fit.tree.links.items():
        old, new = _numbers(described.links[name]), _numbers(link)
        larger = np.maximum(np.abs(old), np.abs(new))
        inertia = larger[4:7].max()
        length = np.linalg.norm(larger[1:4]) + np.sqrt(inertia / (larger[0] or 1))
        shares = np.abs(new - old) / (np.repeat([larger[0], length, inertia], [1, 3, 6]) + 1e-300)
        for k in np.flatnonzero(shares > 1e-9):
            yield f"{name} {NUMBERS[k]}", float(old[k]), float(new[k]), shares[k]
    pairs = [
        (f"{joint.name} {key}", getattr(before, key), getattr(joint, key))
        for before, joint in zip(described.joints, fit.tree.joints, strict=True)
        for key in NUMBERS[10:]
    ]
    for name, a, b in [*pairs, ("sensors.delay", fit.task.settings.sensors.delay, fit.delay)]:
        if a != b:
            yield name, a, b, abs(b - a) / max(a, b)


def _numbers(link: Link) -> np.ndarray:
    return np.r_[link.mass, link.center, link.inertia[ENTRIES]]


def _table(rows: Sequence[tuple[str, float, float]]) -> list[str]:
    width = max((len(row[0]) for row in rows), default=0)
    lines = (f"  {name:{width}}  {old:10.4g}  {new:10.4g}" for name, old, new in rows)
    return [f"  {'':{width}}  {'before':>10}  {'after':>10}", *lines]


def _grouped(names: Sequence[str]) -> Iterator[str]:
    def split(name: str) -> tuple[str, str]:
        number = next(number for number in NUMBERS if name.endswith(f" {number}"))
        return name.removesuffix(f" {number}"), number

    for owner, group in groupby(map(split, names), key=lambda pair: pair[0]):
        line = f"  {owner}: {', '.join(number for _, number in group)}"
        yield textwrap.fill(line, 100, subsequent_indent="    ")
