"""The report of a recording."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from poise.core.errors import InputError, located
from poise.loop.wiring import Setup
from poise.recording.manifest import restored_task
from poise.recording.reader import Recording
from poise.reports.findings import findings_of
from poise.reports.history import History
from poise.reports.page import Finding, Page, Section
from poise.reports.plots import Panel, plot

_STATES = "As the filter estimated them. An endless joint's goal is drawn at its nearest turn."
_NEVER_LATE = "This run was on a simulated clock, where computing takes no time."


def recording_page(path: Path) -> Page:
    recording = Recording(path)
    manifest = recording.manifest
    # Nothing is planned here, so no Python cost term that the recording holds is ever run.
    settings = manifest.settings.model_copy(update={"cost": None})
    costless = manifest.model_copy(update={"settings": settings})
    with located(path), restored_task(costless, (), run_python=False) as task:
        history = History(recording, Setup(task, manifest.seed, learning=manifest.learning))
        if np.isnan(history.states.peak).all():
            raise InputError("is empty: it holds no estimate of the robot's state.")
    findings, status = findings_of(history), history.verdict
    if not recording.complete or recording.malformed:
        findings.append(_damage(recording))
    facts: dict[str, object] = {
        "Robot": manifest.robot.robot,
        "Controller": manifest.controller,
        "Runner": {"ros": "ROS 2", "lockstep": "lockstep"}[manifest.runner],
        "Seed": manifest.seed,
        "Rate": f"{task.rate:g} Hz",
        "Length": f"{history.since_release(history.end):.2f} s",
        "Guard at the end": history.status and history.status.guard,
    }
    success = None if status is None else status.verdict == "success"
    verdict = "No verdict: the recording ends before one."
    if status is not None:
        held = f"Success: the goal was held until {status.elapsed:.1f} s, within all limits."
        verdict = held if success else f"Failure: {status.reason}."
    sections = list(_sections(history))
    return Page("recording", manifest.task, success, verdict, facts, findings, sections)


def _damage(recording: Recording) -> Finding:
    faults = {
        "It was cut off, and is shown up to there.": not recording.complete,
        f"{recording.malformed} malformed messages are left out.": recording.malformed,
    }
    text = " ".join(fault for fault, applies in faults.items() if applies)
    return Finding("damaged_recording", "The recording is not whole", text)


def _sections(history: History) -> Iterator[Section]:
    def section(
        title: str, text: str, panels: list[Panel], table: Sequence[Sequence[object]] = ()
    ) -> Section:
        draw = partial(plot, panels, history.released or 0.0, history.end)
        return Section(title, text, draw if panels else None, table)

    robot = history.task.robot
    yield section("Distance from the goal", *_distance(history))
    yield section("States against goals", _STATES, _states(history))
    titles = [f"{name} ({history.effort_unit(j)})" for j, name in enumerate(robot.driven_names)]
    panels = []
    for j, limit in enumerate(history.effort_limit):
        curves = {"applied": (history.efforts, j), "commanded": (history.commands, j)}
        panels.append(Panel(titles[j], curves, (-limit, limit), sight=20.0))
    shares = [f"{share:.1%}" for share in history.saturated.share]
    columns = (
        history.effort_limit,
        np.nan_to_num(history.efforts.peak),
        history.efforts.usual,
        shares,
    )
    table = [("Joint", "Limit", "Peak", "Mean", "Time at the limit")]
    text = "What the controller asked for, and what the guard let through."
    rows = [*table, *zip(titles, *columns, strict=True)]
    yield section("Efforts against limits", text, panels, rows)

    text = (
        "The squared gap between each measurement and its prediction, over the variance that the "
        f"filter expects. It averages 1 or less if model and sensors are as declared. Here it "
        f"averages {history.innovation.usual[0]:.3g}."
    )
    curves = {"innovation": (history.innovation, 0)}
    panels = [Panel("Normalised innovation", curves, logarithmic=True)]
    yield section("Filter innovations", text, panels if history.innovation.usual[0] else [])
    yield section("Latency", *_latency(history))

    text = "The effort that the model in use did not explain, as the filter estimated it."
    text += f" The fitter sent {history.models} new models." * bool(history.models)
    panels = [Panel(t, {"unexplained": (history.unexplained, j)}) for j, t in enumerate(titles)]
    yield section("Model error", text, panels)


def _distance(history: History) -> tuple[str, list[Panel]]:
    gaps, frame = history.gaps, history.frame
    names = [("Distance (m)", 0), ("Angle (rad)", 1)]
    panels = [Panel(title, {"robot": (gaps, k)}) for title, k in names if gaps.peak[k] > 0]
    if np.isfinite(frame.peak).all():
        panels += [
            Panel(
                f"{history.task.frame}: {axis} (m)", {"robot": (frame, k), "goal": (frame, 3 + k)}
            )
            for k, axis in enumerate("xyz")
        ]
    return "Of the goal's frame, or else of the joint that is furthest off.", panels


def _states(history: History) -> list[Panel]:
    robot, states, panels = history.task.robot, history.states, []
    for j, name in enumerate(robot.joint_names):
        unit, fastest = "m" if robot.prismatic[j] else "rad", robot.velocity_limit[j]
        curves = {"robot": (states, j), "goal": (history.goals, j)}
        panels.append(Panel(f"{name} ({unit})", curves, (robot.lower[j], robot.upper[j])))
        speeds = {"robot": (states, robot.n + j)}
        panels.append(Panel(f"{name} ({unit}/s)", speeds, (-fastest, fastest)))
    return panels


def _latency(history: History) -> tuple[str, list[Panel], list[Sequence[object]]]:
    tracks = {
        "From a measurement to its command (ms)": (history.latency, history.period),
        "Age of the newest plan (ms)": (history.plan_age, history.plan_due),
    }
    panels: list[Panel] = []
    table: list[Sequence[object]] = [("", "Mean", "Worst", "Due")]
    for title, (track, due) in tracks.items():
        if np.isfinite(track.peak[0]):
            table.append((title, 1e3 * track.usual[0], 1e3 * track.peak[0], 1e3 * due))
        if track.peak[0] > 0:
            panels.append(Panel(title, {"recorded": (track, 0)}, (due,), scale=1e3))
    text = "As the recorder heard the messages." if history.runner == "ros" else _NEVER_LATE
    return text, panels, table
