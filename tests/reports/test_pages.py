"""The pages: what they hold, their size, and the command."""

import base64
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from poise.calibration.fit import fit
from poise.calibration.folder import write_fit
from poise.core.errors import InputError
from poise.core.messages import Command, Estimate, Measurement
from poise.core.paths import share_dir
from poise.core.stamps import to_nanoseconds
from poise.learning.checkpoint import Checkpoint
from poise.learning.folder import RunFolder
from poise.learning.learner import Options, Round
from poise.learning.runs import Runs
from poise.loop.wiring import Setup
from poise.recording import manifest
from poise.recording.cdr import serialize
from poise.recording.reader import Recording
from poise.recording.writer import Bag, Stream
from poise.reports.making import page_for, write_report
from poise.reports.tracks import Track
from poise.tasks.task import load_task
from poise.wire.channels import CHANNELS

MARKUP = "<img src=x onerror=alert(1)> $\\frac$ & ü関節"


class Parsed(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    @property
    def pictures(self):
        return [base64.b64decode(address.partition(",")[2]) for address in self.addresses]


def kinds(folder):
    return [finding.kind for finding in page_for(folder).findings]


@pytest.fixture(scope="module")
def swing(record):
    return record("cartpole_swingup")


def test_the_command_writes_one_page_that_needs_nothing_else(swing):
    command = [Path(sys.executable).with_name("poise"), "report", swing, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    fields = json.loads(done.stdout)
    assert (fields["success"], fields["findings"]) == (True, [])
    page = Parsed(Path(fields["out"]).read_bytes())
    assert len(page.addresses) == 6 and all(a.startswith("data:image/") for a in page.addresses)
    assert not page.tags & {"script", "link", "iframe"}
    for heading in ("Success", "States", "Efforts", "innovations", "Latency", "Model error"):
        assert heading in page.text


def test_names_with_markup_stay_text(record, tmp_path):
    urdf = ElementTree.parse(share_dir() / "urdf/pendulum.urdf")
    urdf.getroot().set("name", MARKUP)
    urdf.find("joint").set("name", MARKUP)
    urdf.write(tmp_path / "robot.urdf")
    settings = {"robot": {"urdf": "robot.urdf"}, "goal": {"position": {MARKUP: 3.14}}}
    (task := tmp_path / "<b>task.yaml").write_text(json.dumps(settings))
    page = Parsed(page_for(record(task, "duration=1.5")).html())
    assert page.text.count(MARKUP) >= 3 and "<b>task" in page.text and "b" not in page.tags
    assert all(address.startswith("data:") for address in page.addresses)
    assert f"{MARKUP} (rad)" in ElementTree.fromstring(page.pictures[1]).itertext()


def rewritten(source, folder, delay, overrides=()):
    """Return the recording as a recorder on ROS 2 would hear it, each message `delay`ed."""
    recording, heard, now = Recording(source), [], 0.0
    channels = {each.name: each for each in CHANNELS.values() if each.fill}
    for message in recording.messages([kind for kind, each in CHANNELS.items() if each.fill]):
        now = message.stamp if isinstance(message, Measurement) else now
        if (seconds := delay(message)) is not None:
            heard.append((to_nanoseconds(1000 + now + seconds), message))
    setup = Setup(load_task(recording.manifest.task, overrides), recording.manifest.seed)
    text = manifest.describe(setup, "ros", {name: name for name in channels})
    bag = Bag(folder, [Stream(name, each.type_name) for name, each in channels.items()], text, 0)
    for time_ns, message in sorted(heard, key=lambda pair: pair[0]):
        data = serialize(recording.manifest.robot, message)
        bag.write(CHANNELS[type(message)].name, time_ns, data)
    bag.close()
    return folder


@pytest.mark.parametrize(("seconds", "expected"), [(0.002, []), (0.07, ["late_commands"])])
def test_latency_is_the_time_from_a_measurement_to_its_command(swing, tmp_path, seconds, expected):
    page = page_for(rewritten(swing, tmp_path / "bag", lambda m: seconds * isinstance(m, Command)))
    (latency,) = (section for section in page.sections if section.title == "Latency")
    assert latency.table[1][1:3] == pytest.approx((1e3 * seconds,) * 2)
    assert [finding.kind for finding in page.findings] == expected


def test_a_pause_of_the_sensors_is_told(swing, tmp_path):
    def pause(message):
        return (
            None if isinstance(message, Measurement | Estimate) and 2 < message.stamp < 2.4 else 0
        )

    assert "silent_sensors" in kinds(rewritten(swing, tmp_path / "bag", pause))


def test_a_stored_python_term_is_not_run(swing, tmp_path):
    marker = tmp_path / "ran"
    code = f"open({str(marker)!r}, 'w').close()\ndef calm(robot, q, v, u):\n    return v\n"
    (tmp_path / "mine.py").write_text(code)
    cost = f"cost=[{{term: python, function: '{tmp_path}/mine.py:calm', weight: 1}}]"
    folder = rewritten(swing, tmp_path / "bag", lambda _: 0, [cost])
    marker.unlink()
    assert page_for(folder).success and not marker.exists()


def test_a_cut_recording_is_shown_as_far_as_it_goes(swing, tmp_path):
    content = next(swing.glob("*.mcap")).read_bytes()
    (cut := tmp_path / "cut.mcap").write_bytes(content[: len(content) // 2])
    page = page_for(cut)
    assert page.success is None and kinds(cut) == ["damaged_recording"]


def test_a_long_track_is_small_and_keeps_its_peaks():
    track, values = Track(1, 0.005), np.random.default_rng(0).uniform(-1, 1, 100_000)
    values[[3, 77_777]] = -9, 5
    for i, value in enumerate(values):
        track.add(0.005 * i, value)
    times, line = track.line(0)
    assert len(line) <= 1600 and (line.min(), line.max()) == (-9, 5)
    assert times[line.argmax()] == pytest.approx(77_777 * 0.005, abs=500 / 400)
    assert (track.peak[0], track.usual[0]) == (9, pytest.approx(np.abs(values).mean()))


def test_only_an_earlier_report_is_replaced_unasked(swing, tmp_path):
    out = tmp_path / "page.html"
    out.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        write_report(swing, out, overwrite=False)
    assert out.read_text() == "mine"
    write_report(swing, out, overwrite=True)
    first = out.read_bytes()
    write_report(swing, out, overwrite=False)
    assert out.read_bytes() == first and list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (None, "no such folder"),
        ("notes.txt", "holds no recording"),
        ("bag.mcap", "not an MCAP file"),
        ("report.json", "damaged"),
        ("checkpoint.safetensors", "damaged"),
    ],
)
def test_anything_else_is_refused(tmp_path, name, words):
    folder = tmp_path / "run"
    if name:
        folder.mkdir()
        (folder / name).write_text("{}")
    with pytest.raises(InputError, match=words):
        write_report(folder, None, overwrite=False)
    assert not (folder / "report.html").exists()


@pytest.mark.parametrize(("scale", "expected"), [(1, False), (1.4, True)])
def test_a_fit_s_page_says_whether_the_urdf_was_wrong(record, tmp_path, scale, expected):
    log = record("pendulum_swingup", f"simulator.mass_scale={scale}")
    result = fit(load_task("pendulum_swingup"), [log])
    write_fit(result, tmp_path)
    page = Parsed(page_for(tmp_path).html())
    assert ("wrong_model" in kinds(tmp_path)) == expected
    assert page.pictures == [(tmp_path / "fit.png").read_bytes()]
    assert f"{result.unseen.before:.4g}" in page.text


def test_a_learning_run_s_page_has_its_curve_and_rounds(tmp_path):
    folder = RunFolder(tmp_path, several=False, overwrite=False, resume=False)
    runs = Runs("mpc", "cartpole_swingup", (), Options(), 3.0, [0], folder)
    *_, last = runs.advance()
    page = Parsed(page_for(tmp_path).html())
    assert page.pictures == [(tmp_path / "curve.png").read_bytes()]
    assert f"Learned from {last.robot_seconds:g} s" in page.text and kinds(tmp_path) == []


def test_learning_that_stalls_trips_or_has_no_result_is_told(tmp_path):
    first = Round(3.0, 1, 0.5, 2.0, cost=100.0)
    good = (first, replace(first, cost=50.0), Round(3.0, 1, 0.1, 0.1, cost=5.0))
    runs = {
        "no_progress": ((first,) * 3, b"policy"),
        "trip": ((replace(first, note="the guard tripped: too fast"), *good), b"policy"),
        "no_result": (good[:1], None),
        None: (good, b"policy"),
    }
    for kind, (rounds, result) in runs.items():
        folder = RunFolder(tmp_path / "run", several=True, overwrite=False, resume=False)
        folder.path.mkdir()
        folder.store(Checkpoint({"--method": "gps"}, 4, 30.0, rounds, None, result))
        assert kinds(folder.path) == [kind] * bool(kind)
        shutil.rmtree(folder.path)
