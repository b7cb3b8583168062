"""The way to a task's environment, which can be imported without Gymnasium."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poise.core.errors import require
from poise.tasks.task import Task

if TYPE_CHECKING:
    from poise.learning.environment import Environment


def make_env(
    task: str | Path | Task, overrides: Sequence[str] = (), **options: Any
) -> "Environment":
    """Return the `Environment` of a task, a task file or a bundled name, without any wrapper."""
    gymnasium = require("gymnasium", "learn")
    from poise.learning.environment import ID, Environment

    def build(**changes: Any) -> Environment:
        return Environment(task, overrides, **options | changes)

    environment = build()
    # Gymnasium copies a specification's arguments, and a task's machine code cannot be copied.
    environment.spec = replace(gymnasium.spec(ID), entry_point=build)
    return environment
