"""The manual's examples run as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import poise

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def test_the_python_page_runs_from_top_to_bottom():
    names = {}
    exec("\n".join(blocks("docs/python.md", "python")), names)
    assert "smoothed" in names


def test_the_readme_s_commands_succeed_on_its_task(tmp_path):
    (tmp_path / "reach.yaml").write_text(blocks("README.md", "yaml")[0])
    # `poise up` runs until it is interrupted, and has tests of its own.
    lines = re.findall(r"^poise (?!up)(.*)", "".join(blocks("README.md", "sh")), re.M)
    assert len(lines) == 7
    for line in lines:
        command = [Path(sys.executable).with_name("poise"), *shlex.split(line, comments=True)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_commands_for_your_own_robot_succeed(tmp_path):
    for line in blocks("docs/own_robot.md", "sh")[0].splitlines():
        program, *arguments = shlex.split(line, comments=True)
        command = [Path(sys.executable).with_name(program), *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_documented_residual_levels_the_tool(tmp_path):
    (tmp_path / "mine.py").write_text(blocks("docs/tasks.md", "python")[0])
    level = f"{{term: python, function: '{tmp_path}/mine.py:keep_level', weight: 100}}"
    calm = "{term: state, target: start, weight: 0.01}, {term: effort, weight: 1e-6}"
    task = poise.load_task("arm_reach", [f"cost=[{level}, {calm}]"])
    plan = poise.ILQR(task).solve([*task.start, *[0] * 7])
    tool = task.robot.frame_pose(plan.xs[-1, :7], "tool")
    assert tool[2, 2] == pytest.approx(-1, abs=1e-3)


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=str)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_models_page_runs_from_top_to_bottom():
    names = {}
    exec("\n".join(blocks("docs/models.md", "python")), names)
    assert len(names["local"].steps) == 40
