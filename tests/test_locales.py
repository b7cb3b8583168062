"""Results do not depend on the user's locale, or on how a file was saved."""

import locale
import os
import shutil
import subprocess
import sys

import pytest

from poise import InputError, load_task
from poise.core.paths import share_dir
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup

COMMAS = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'


def outcome(task):
    status = run_episode(Setup(load_task(task), 0))
    return status.verdict, status.distance, status.angle


@pytest.mark.skipif(not shutil.which("localedef"), reason="no localedef to make a locale with")
def test_a_program_with_a_decimal_comma_simulates_the_same_robot(tmp_path, monkeypatch):
    (tmp_path / "source").write_text(COMMAS)
    command = ["localedef", "--force", "-i", tmp_path / "source", tmp_path / "commas"]
    subprocess.run(command, capture_output=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    expected, before = outcome("cartpole_swingup"), locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "commas")
    try:
        assert outcome("cartpole_swingup") == expected
        assert locale.str(0.5) == "0,5"
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


@pytest.mark.parametrize("override", ["rate=2,5", "goal.position={slider: 0,5}"])
def test_a_decimal_comma_in_a_task_is_refused_as_such(override):
    with pytest.raises(InputError, match="decimals with a point"):
        load_task("cartpole_swingup", [override])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_give_the_same_episode(tmp_path, encoding):
    task = load_task("cartpole_swingup").path.read_text().replace("cartpole}", "châriot 1.urdf}")
    urdf = (share_dir() / "urdf" / "cartpole.urdf").read_text()
    for name, text in {"ma tâche.yaml": task, "châriot 1.urdf": urdf}.items():
        (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert outcome(tmp_path / "ma tâche.yaml") == outcome("cartpole_swingup")


def test_a_terminal_without_accents_still_gets_the_report():
    command = [sys.executable, "-m", "poise.cli", "check", "pendulum_swingup"]
    command += ["--set", "goal.position.hinge=1.57"]
    plain = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, capture_output=True, text=True, env=plain)
    assert done.returncode == 1 and r"N\xb7m" in done.stdout
