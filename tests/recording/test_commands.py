import json
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from poise.recording.replay import replay

POISE = Path(sys.executable).with_name("poise")
RUN = ("run", "cartpole_balance", "--record")


def poise(*arguments, **options):
    return subprocess.run(
        [POISE, *arguments], capture_output=True, text=True, timeout=300, **options
    )


def test_a_run_is_recorded_without_ros_and_replayed(tmp_path):
    script = "import sys; sys.modules['rclpy'] = None; from poise.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", script, *RUN, tmp_path / "new" / "bag"], check=True)
    done = poise("replay", tmp_path / "new" / "bag", "--json")
    assert done.returncode == 0 and json.loads(done.stdout)["identical"]
    done = poise("replay", tmp_path / "new" / "bag", "--set", "planner.horizon=7")
    assert done.returncode == 0 and "They differ from" in done.stdout


@pytest.mark.parametrize("place", ["", "file", "file/bag"])
def test_nothing_is_overwritten(tmp_path, place):
    (tmp_path / "file").write_text("mine")
    done = poise(*RUN, tmp_path / place)
    assert done.returncode == 2 and "--record" in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_full_disk_ends_the_recording_but_not_the_episode(tmp_path, cart):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    # The fixture has filled the compiler's cache, which the limit would hit too.
    done = poise(*RUN, tmp_path / "bag", "--set", "rate=70", preexec_fn=limit_files)
    assert done.returncode == 0 and done.stderr.count("ends here: File too large") == 1
    report = replay(tmp_path / "bag")
    assert report.identical and not report.complete


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_a_recording_that_replays(tmp_path, number):
    command, file = (
        [POISE, *RUN, tmp_path / "bag", "--set", "duration=80000"],
        tmp_path / "bag/bag.mcap",
    )
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (file.exists() and file.stat().st_size > 50_000):
            time.sleep(0.01)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    report = replay(tmp_path / "bag")
    assert report.identical and report.complete == (number != signal.SIGKILL)


def test_the_manuals_example_reads_the_commands(cart, capsys):
    page = (Path(__file__).parents[2] / "docs/recording.md").read_text()
    exec(page.partition("```python")[2].partition("```")[0].replace("runs/first", str(cart[0])), {})
    assert len(capsys.readouterr().out.splitlines()) > 100
