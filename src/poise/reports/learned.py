"""The report of a folder that `poise learn` wrote, while it runs or afterwards."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from poise.core.errors import InputError, located
from poise.core.files import read_bytes
from poise.learning.checkpoint import Checkpoint
from poise.learning.curve import picture
from poise.learning.state import DAMAGED, from_bytes
from poise.reports.page import Finding, Page, Picture, Section

_LARGEST, _MOST_ROWS = 2**31, 200
# Rounds that have progressed end with less than this share of the first one's cost or distance.
_PROGRESS = 0.9
# In metres and radians. Whoever ends this near to the goal has nothing left to learn.
_NEAR = 0.005, 0.05


def learning_page(checkpoints: Sequence[Path]) -> Page:
    runs = sorted(map(_rounds_in, checkpoints), key=lambda run: run.seed)
    method, spent = str(runs[0].identity["--method"]), sum(run.robot_seconds for run in runs)
    learned = sum(run.result is not None for run in runs)
    if learned < len(runs):
        verdict = f"Failure: {len(runs) - learned} of {len(runs)} runs have no result."
    else:
        last = [run.rounds[-1] for run in runs]
        verdict = (
            f"Learned from {spent:g} s of robot time. The last round ended "
            f"{'at most ' * (len(runs) > 1)}{max(each.distance for each in last):.3f} m and "
            f"{max(each.angle for each in last):.3f} rad from the goal. `poise eval` tells how "
            "often the result succeeds."
        )
    facts: dict[str, object] = {
        "Method": method,
        "Runs": len(runs),
        "Rounds": sum(len(run.rounds) for run in runs),
        "Budget of a run": f"{runs[0].budget:g} s",
    }
    findings, title = list(_findings(runs)), f"Learning with {method}"
    return Page("learning", title, learned == len(runs), verdict, facts, findings, _sections(runs))


def _rounds_in(file: Path) -> Checkpoint:
    """Return the run with an empty result and no state: a thousand would fill the memory."""
    with located(file):
        if not isinstance(run := from_bytes(read_bytes(file, _LARGEST)), Checkpoint):
            raise InputError(DAMAGED)
    return replace(run, state=None, result=None if run.result is None else b"")


def _findings(runs: Sequence[Checkpoint]) -> Iterator[Finding]:
    def which(some: Sequence[Checkpoint]) -> str:
        return f" (seeds {', '.join(str(run.seed) for run in some)})" * (len(runs) > 1)

    if empty := [run for run in runs if run.result is None]:
        yield Finding(
            "no_result",
            "Nothing was learned",
            f"The run{which(empty)} ended before its first result. Raise --budget, and add "
            "--resume.",
        )
    if stuck := [run for run in runs if _is_stuck(run)]:
        first, last = stuck[0].rounds[0], stuck[0].rounds[-1]
        yield Finding(
            "no_progress",
            "Learning made no progress",
            f"The last round{which(stuck)} was hardly better than the first: it ended "
            f"{last.distance:.3f} m and {last.angle:.3f} rad from the goal, and the first "
            f"{first.distance:.3f} m and {first.angle:.3f} rad. Raise --budget, try another "
            "method, or see with `poise check` whether the goal can be reached.",
        )
    notes = [each.note for run in runs for each in run.rounds]
    if trips := [note for note in notes if "the guard tripped" in note]:
        text = f"It did so in {len(trips)} of {len(notes)} rounds. The first says: {trips[0]}."
        yield Finding("trip", "The guard tripped", text)


def _is_stuck(run: Checkpoint) -> bool:
    if len(run.rounds) < 3:
        return False
    first, last = run.rounds[0], run.rounds[-1]
    if last.distance < _NEAR[0] and last.angle < _NEAR[1]:
        return False
    if first.cost is not None and last.cost is not None:
        return not last.cost < _PROGRESS * first.cost
    return not last.distance + last.angle < _PROGRESS * (first.distance + first.angle)


def _sections(runs: Sequence[Checkpoint]) -> list[Section]:
    if not any(run.rounds for run in runs):
        return []
    keys = "robot_seconds", "episodes", "cost", "distance", "angle", "note"
    rows = [
        (run.seed, number, *(row[key] for key in keys))
        for run in runs
        for number, row in enumerate(run.curve(), 1)
        if number > len(run.rounds) - max(_MOST_ROWS // len(runs), 1)
    ]
    headings = "Seed", "Round", "Robot time (s)", "Episodes", "Cost", "m", "rad", "Note"
    text = "Each round's mean cost, and how far from the goal its episodes ended."
    return [
        Section("Learning curve", text, lambda: Picture("image/png", picture(runs))),
        Section("Rounds", "The latest of each run.", None, [headings, *rows]),
    ]
