"""Feeds a recording through the estimator, the planner, the tracker and the policy again."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from poise.core.component import Component
from poise.core.errors import InputError, located
from poise.core.messages import (
    Adjustment,
    Aim,
    Applied,
    Command,
    ControllerKind,
    Estimate,
    Measurement,
    Message,
    Model,
    ModelInUse,
    Plan,
    Policy,
    Status,
    Tryout,
    Turn,
)
from poise.loop.lockstep import Exchange
from poise.loop.wiring import KNOWN_PARTS, Setup, parts_for
from poise.recording.arrival import in_order_of_arrival
from poise.recording.differences import Comparison, Differences, Output
from poise.recording.manifest import Manifest, Runner, restored_task, versions
from poise.recording.reader import Recording

_PARTS = ("estimator", "planner", "tracker", "policy")
_INPUTS = (Measurement, Applied, Aim, Adjustment, Model, ModelInUse, Policy, Tryout)


@dataclass(frozen=True)
class Report:
    """What a replay found."""

    task: str
    runner: Runner
    start: float
    """The stamp of the first measurement."""
    seconds: float
    complete: bool
    """False if the recorder was killed, or the file is cut off or damaged."""
    estimates: Differences
    plans: Differences
    commands: Differences
    notes: list[str]
    """What may explain a difference."""

    @property
    def identical(self) -> bool:
        return self.estimates.none and self.plans.none and self.commands.none


def replay(
    path: Path,
    overrides: Sequence[str] = (),
    controller: ControllerKind | None = None,
    run_python: bool = False,
    watcher: Callable[[Setup], Callable[[Message], None]] | None = None,
) -> Report:
    """Return how the components' answers to the recording at `path` differ from the recorded ones.

    The robot does not react: measurements, efforts, aims and models stay as they were recorded.
    `controller` holds throughout. Python code in the recording runs only with `run_python`.
    `watcher` returns what sees the recorded inputs and statuses, and the components' new answers.
    """
    recording = Recording(path)
    manifest = recording.manifest
    messages = recording.messages([*_INPUTS, *get_args(Output), *[Status] * bool(watcher)])
    if manifest.runner == "ros":
        messages = in_order_of_arrival(messages)
    with located(path), restored_task(manifest, overrides, run_python) as task:
        kind = controller or manifest.controller
        setup = Setup(task, manifest.seed, kind, learning=manifest.learning)
        run = _Run(setup, manifest, controller)
        run.feed(messages, watcher(setup) if watcher else lambda _: None)
        if run.start is None:
            raise InputError("is empty: it holds no measurement that the estimator answered.")
    estimates, plans, commands = (run.comparisons[kind].differences for kind in get_args(Output))
    return Report(
        task=manifest.task,
        runner=manifest.runner,
        start=run.start,
        seconds=run.now - run.start,
        complete=recording.complete,
        estimates=estimates,
        plans=plans,
        commands=commands,
        notes=[*_notes(recording, run), *_changed_versions(manifest)],
    )


class _Run:
    """The components, with the lockstep runner's timing."""

    def __init__(self, setup: Setup, manifest: Manifest, controller: ControllerKind | None) -> None:
        names = [part.name for part in parts_for(setup)] if controller else manifest.parts
        parts = [part for part in KNOWN_PARTS if part.name in _PARTS and part.name in names]
        components = {part.name: part.build(setup) for part in parts}
        self._estimator = components.get("estimator", Component())
        if manifest.runner == "ros":
            # When a turn began there was a matter of timing, which only the estimates tell.
            parts[0] = replace(parts[0], inputs=(Measurement, Applied, Model))
        self._exchange, self._controller = Exchange(components, parts), controller
        self.comparisons = {kind: Comparison() for kind in (Estimate, Plan, Command)}
        self.start: float | None = None
        self.now, self.refused, self.saw_release = 0.0, 0, False

    def feed(self, messages: Iterable[Message], watch: Callable[[Message], None]) -> None:
        for message in messages:
            if isinstance(message, Output):
                # A recorder may hear answers for a while before it hears any measurement.
                if self.start is not None:
                    self.comparisons[type(message)].add_recorded(message)
                    self.saw_release |= isinstance(message, Estimate) and message.held
                continue
            watch(message)
            if isinstance(message, Status):
                continue
            if isinstance(message, Turn):
                if self._controller is None:
                    self._estimator.receive(self.now, message)
                continue
            if isinstance(message, Measurement):
                self.now = message.stamp
                self.start = self.now if self.start is None else self.start
            elif isinstance(message, Adjustment) and self._controller is not None:
                message = replace(message, controller=self._controller)
            try:
                answers = self._exchange.deliver(self.now, [message])
            except InputError:
                self.refused += 1
                continue
            for answer in answers:
                watch(answer)
                if isinstance(answer, Output):
                    self.comparisons[type(answer)].add_replayed(answer)


def _notes(recording: Recording, run: _Run) -> list[str]:
    skipped = recording.malformed + run.refused
    possible = {
        "The recording was cut off, and is replayed up to there.": not recording.complete,
        f"{skipped} messages were malformed or refused, and are left out.": skipped,
        "The recording began after the robot was let go, so the filter starts from another "
        "state.": not run.saw_release,
        "Over ROS 2, plans and commands depend on timing, which a replay does not repeat.": (
            recording.manifest.runner == "ros"
        ),
    }
    return [note for note, applies in possible.items() if applies]


def _changed_versions(manifest: Manifest) -> list[str]:
    return [
        f"It was recorded with {name} {manifest.versions[name]}, and this is {ours}."
        for name, ours in versions().items()
        if manifest.versions.get(name, ours) != ours
    ]
