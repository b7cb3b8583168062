"""What `poise learn` shows while it runs."""

from contextlib import closing

from rich.console import Console
from rich.progress import Progress, TaskID

from poise.learning.checkpoint import Checkpoint
from poise.learning.runs import Runs
from poise.learning.workers import Workers

_MOST_BARS = 12


def follow(runs: Runs, workers: Workers | None, stops: list[int]) -> None:
    """Advance `runs` to their end, with a line for each round and a bar for each run."""
    console, several = Console(stderr=True, markup=False, highlight=False), workers is not None
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bars: dict[int, TaskID] = {}
        for seed, run in runs.latest.items():
            name, shown = f"Seed {seed}" if several else "Learning", len(bars) < _MOST_BARS
            bars[seed] = progress.add_task(name, total=1000, completed=_done(run), visible=shown)
            if run.rounds:
                console.print(f"{several * f'{name}: '}Resuming after round {len(run.rounds)}.")
        with closing(runs.advance(workers)) as advancing:
            for run in advancing:
                console.print(several * f"Seed {run.seed}: " + _line(run), soft_wrap=True)
                progress.update(bars[run.seed], completed=_done(run))
                if stops:
                    raise KeyboardInterrupt


def _line(run: Checkpoint) -> str:
    last = run.rounds[-1]
    when = f"{run.robot_seconds:7.2f} s" if last.done is None else f"Round {len(run.rounds)}"
    cost = "" if last.cost is None else f"cost {last.cost:.4g}, "
    gap = f"{last.distance:.3f} m and {last.angle:.3f} rad from the goal"
    return f"{when}: {cost}ended {gap}{last.note and '; '}{last.note}"


def _done(run: Checkpoint) -> int:
    """Return the thousandths of the run that are done."""
    share = run.rounds[-1].done if run.rounds else 0.0
    return round(1000 * (run.robot_seconds / run.budget if share is None else share))
