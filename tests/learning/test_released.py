"""Checkpoints of format 1, as they were written then. Each holds a stored result too."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import poise
from poise.cli.main import app
from poise.learning.folder import CHECKPOINT
from poise.learning.state import from_bytes

SHORT = "learning={duration: 0.25, conditions: 1, samples: 2, hidden: [2]}"
HARDWARE = "hardware={adds_gravity: false, safe_action: zero}"
RUNS = {
    "mpc": (["duration=0.5"], 1),
    "mpc-no-model": (["duration=0.5"], 2),
    "local-lqr": ([SHORT, HARDWARE], 1),
    "gps": ([SHORT], 1),
    "gps-importance": ([SHORT], 8),
    "reinforce": ([SHORT], 1),
    "pegasus": ([SHORT], 0),
    "planner": ([SHORT], 0),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_released_checkpoint_is_resumed_with_its_rounds_and_its_result(name, tmp_path):
    (overrides, budget), file = RUNS[name], Path(__file__).with_name("format_1") / name
    stored = from_bytes(shutil.copy(f"{file}.safetensors", tmp_path / CHECKPOINT).read_bytes())
    method = ["gps", "--teacher", name] if name == "planner" else [name]
    arguments = ["learn", "cartpole_balance", "--method", *method, "--json"]
    arguments += [f"--set={override}" for override in overrides]
    arguments += ["--budget", str(budget), "--out", str(tmp_path), "--resume"]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    rounds = json.loads(done.stdout)["rounds"]
    assert rounds[: len(stored.rounds)] == stored.curve() != []
    assert (len(rounds) > len(stored.rounds)) == (budget > stored.budget)
    task = poise.load_task("cartpole_balance", learned=tmp_path)
    assert (task.policy is None) == name.startswith("mpc")
