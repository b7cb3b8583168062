import json
import shutil
import tracemalloc
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer

from poise.core.errors import InputError
from poise.core.messages import Adjustment, Command, JointGoal, PoseGoal, TrajectoryGoal
from poise.core.paths import share_dir
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup
from poise.recording import manifest
from poise.recording.cdr import STRING, serialize_text, typestore
from poise.recording.reader import Recording
from poise.recording.replay import replay
from poise.recording.writer import Bag, LockstepRecorder
from poise.tasks.task import load_task
from poise.wire.channels import CHANNELS


def test_a_lockstep_recording_replays_bit_for_bit(cart):
    folder, messages = cart
    report = replay(folder)
    assert report.identical and report.complete and report.notes == []
    assert report.commands.identical == sum(isinstance(m, Command) for m in messages) > 100


@pytest.mark.parametrize("number", [1, 2])
def test_a_recording_of_an_older_format_replays_whole(number):
    path = Path(__file__).with_name(f"format_{number}.mcap")
    report = replay(path)
    assert Recording(path).manifest.format == number and report.complete
    for found in (report.estimates, report.plans, report.commands):
        assert found.recorded == found.replayed == found.compared >= 7
        # Another processor or version may round otherwise.
        assert max(found.largest.values()) < 1e-6


def test_a_recording_holds_its_learned_model(tmp_path):
    task = load_task("cartpole_balance")
    setup = Setup(task.with_robot(task.robot.with_parameters(damping=[3.0, 0.01])))
    with Lockstep(setup) as loop, closing(LockstepRecorder(setup, tmp_path / "bag")) as recorder:
        for _ in range(10):
            for message in loop.step():
                recorder.write(message)
    assert replay(tmp_path / "bag").identical
    with pytest.raises(InputError, match="the learned model: is damaged"):
        replay(with_manifest([tmp_path / "bag"], tmp_path / "other", learned="AAAA"))


def test_goals_and_adjustments_are_replayed_bit_for_bit(tmp_path):
    setup = Setup(load_task("arm_reach"))
    extras = {
        10: [JointGoal(("joint1",), np.array([0.3]))],
        25: [Adjustment("lqr", {setup.task.running_problem.term_names[0]: 3.0})],
        40: [TrajectoryGoal(("joint1",), np.array([0.7, 1.5]), np.array([[0.1], [0.2]]))],
        55: [PoseGoal(np.array([0.4, 0.1, 0.5]), np.array([1.0, 0, 0, 0]))],
    }
    with Lockstep(setup) as loop, closing(LockstepRecorder(setup, tmp_path / "bag")) as recorder:
        for period in range(70):
            extra = extras.get(period, [])
            for message in [*(m for m in extra if isinstance(m, Adjustment)), *loop.step(extra)]:
                recorder.write(message)
    with AnyReader([tmp_path / "bag"]) as reader:
        assert reader.topics["/poise/aim"].msgcount == 3
    assert replay(tmp_path / "bag").identical
    commands = replay(tmp_path / "bag", controller="mpc").commands
    assert commands.first_difference >= 25 / setup.task.rate


def test_rosbags_alone_reads_every_message_and_the_task(cart):
    folder, messages = cart
    with AnyReader([folder]) as reader:
        read = [(c.topic, reader.deserialize(raw, c.msgtype)) for c, _, raw in reader.messages()]
    sent = Counter(f"/{CHANNELS[type(message)].name}" for message in messages)
    assert Counter(topic for topic, _ in read) == {manifest.TOPIC: 1, **sent}
    efforts = [ros.effort for topic, ros in read if topic == "/poise/command"]
    np.testing.assert_equal(efforts, [m.effort for m in messages if isinstance(m, Command)])
    stored = json.loads(dict(read)[manifest.TOPIC].data)
    assert (stored["format"], stored["seed"], stored["settings"]["rate"]) == (3, 3, 70)
    assert stored["versions"]["numpy"] == np.__version__
    assert stored["urdf"].startswith("<robot")


def test_a_changed_setting_changes_only_what_depends_on_it(cart):
    report = replay(cart[0], ["planner.horizon=7"])
    assert report.estimates.none and not report.identical
    assert report.commands.largest["effort"] > 0
    assert replay(cart[0], ["sensors.position_noise=0.1"]).estimates.largest["position"] > 0


@pytest.mark.parametrize(
    ("override", "message"),
    [("planer.dt=1", "Did you mean 'planner'"), ("robot.driven=[slider, hinge]", "joint")],
)
def test_a_setting_that_does_not_fit_is_refused(cart, override, message):
    with pytest.raises(InputError, match=message):
        replay(cart[0], [override])


def test_a_recording_needs_none_of_its_files_and_runs_its_python_only_if_asked(tmp_path, record):
    source, ran = tmp_path / "source", tmp_path / "ran"
    source.mkdir()
    shutil.copy(share_dir() / "urdf/pendulum.urdf", source / "mine.urdf")
    (source / "mine.py").write_text(
        f"open({str(ran)!r}, 'w').close()\ndef slow(robot, q, v, u):\n    return v\n"
    )
    terms = "{term: state, weight: 1}, {term: python, function: 'mine.py:slow', weight: 1}"
    overrides = ["robot.urdf=mine.urdf", f"cost=[{terms}, {{term: effort, weight: 0.1}}]"]
    shutil.copy(load_task("pendulum_swingup").path, source / "task.yaml")
    record(tmp_path / "bag", source / "task.yaml", overrides, periods=10)
    shutil.rmtree(source)
    ran.unlink()
    with pytest.raises(InputError, match=r"cost\.1 is Python code.*--run-python"):
        replay(tmp_path / "bag")
    assert not ran.exists()
    assert replay(tmp_path / "bag", run_python=True).identical


@pytest.mark.parametrize("share", [0.3, 0.6, 0.999])
def test_a_file_that_is_cut_anywhere_replays_up_to_there(cart, tmp_path, share):
    content = (cart[0] / "bag.mcap").read_bytes()
    (tmp_path / "cut.mcap").write_bytes(content[: int(share * len(content))])
    report = replay(tmp_path / "cut.mcap")
    assert report.identical and report.seconds > 2 * share - 0.6
    assert not report.complete and "cut off" in report.notes[0]


def test_memory_does_not_grow_with_the_length(tmp_path, record):
    peaks = []
    for periods in (100, 100, 1000):
        folder = tmp_path / str(len(peaks))
        record(folder, "cartpole_balance", periods=periods)
        tracemalloc.start()
        replay(folder)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # The longer recording's plans alone take over a megabyte.
    assert peaks[2] - peaks[1] < 300_000


def with_manifest(cart, folder, **changes):
    fields = Recording(cart[0]).manifest.model_dump(mode="json") | changes
    Bag(folder, [], json.dumps(fields), 0).close()
    return folder


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "is empty"),
        ({"format": 4, "settings": "anew"}, "format 4.*Upgrade"),
        ({"format": None}, "damaged"),
        ({"seed": -1}, "damaged: seed"),
        ({"urdf": '<robot name="${1 + 1}"/>'}, "xacro"),
    ],
)
def test_a_recording_that_cannot_be_replayed_is_refused(cart, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        replay(with_manifest(cart, tmp_path / "bag", **changes))


@pytest.mark.parametrize(
    ("storage", "message"),
    [(StoragePlugin.MCAP, "another program's bag"), (StoragePlugin.SQLITE3, "0 MCAP files")],
)
def test_another_programs_bag_is_refused(tmp_path, storage, message):
    with Writer(tmp_path / "bag", version=8, storage_plugin=storage) as writer:
        chatter = writer.add_connection("/chatter", STRING, typestore=typestore())
        writer.write(chatter, 0, serialize_text("hello"))
    with pytest.raises(InputError, match=message):
        replay(tmp_path / "bag")


@pytest.mark.parametrize("content", [None, b"", b"robot: arm", b"\x89MCAP0\r\n" + b"\xff" * 99])
def test_what_is_no_bag_is_refused(tmp_path, content):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=r"file: (cannot be read|is empty, or not)"):
        replay(tmp_path / "file")
