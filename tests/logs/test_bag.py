import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from mcap.writer import CompressionType, Writer

from bag_files import EPOCH_NS, JOINT_STATE, joint_state, write_bag
from poise.core.errors import InputError
from poise.core.settings import SensorSettings
from poise.logs import topics
from poise.logs.reading import read_logs
from poise.loop.lockstep import run_episode
from poise.loop.tape import Tape
from poise.loop.wiring import Setup
from poise.recording.writer import LockstepRecorder
from poise.tasks.task import load_task

JOINTS = np.array(["slider", "hinge", "gripper"])
STORAGES = ["MCAP", "SQLITE3"]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(topics, "_BATCH", 700)


@pytest.fixture(scope="module")
def sent(motion):
    def sent(topic="/joint_states", joints=lambda i: [0, 1], fields="qvu", stamped=True, **options):
        """Return the motion's messages, which arrive late by an uneven time if they are stamped."""
        tables = {"q": motion.q, "v": motion.v, "u": motion.u}
        tables = {key: np.c_[table, np.zeros((2000, 2))] for key, table in tables.items()}
        messages = []
        for i in range(2000):
            stamp, picked = EPOCH_NS + i * 2_000_000, joints(i)
            arrays = [tables[key][i, picked] if key in fields else () for key in "qvu"]
            data = joint_state(stamp * stamped, JOINTS[picked], *arrays, **options)
            messages.append((topic, stamp + stamped * (i % 7) * 10**5, data))
        return messages

    return sent


@pytest.fixture(scope="module")
def clean(sent):
    return sent()


def merged(*streams):
    return sorted((message for stream in streams for message in stream), key=lambda m: m[1])


@pytest.mark.parametrize(
    ("storage", "compression"),
    [(s, c) for s in STORAGES for c in ("NONE", "FILE", "MESSAGE")] + [("MCAP", "STORAGE")],
)
def test_each_storage_is_read(tmp_path, read, motion, clean, caplog, storage, compression):
    file = write_bag(tmp_path / "a bag", clean, storage, compression)
    motion.check(*read(tmp_path / "a bag"))
    motion.check(*read(file))
    assert not caplog.text and len(list(file.parent.iterdir())) == 2


@pytest.mark.parametrize("storage", STORAGES)
def test_a_split_bag_is_read_in_order_without_metadata(
    tmp_path, read, motion, clean, caplog, storage
):
    (tmp_path / "bag").mkdir()
    for number, part in ((9, clean[:900]), (10, clean[900:])):
        file = write_bag(tmp_path / str(number), part, storage)
        file.rename(tmp_path / "bag" / f"bag_{number}{file.suffix}")
    motion.check(*read(tmp_path / "bag"))
    assert "no metadata.yaml" in caplog.text


@pytest.mark.parametrize("storage", STORAGES)
def test_a_bag_is_read_up_to_where_it_is_cut(tmp_path, read, motion, clean, caplog, storage):
    file = write_bag(tmp_path / "bag", clean, storage)
    whole = file.read_bytes()
    for row in (300, 1100, 1990):
        file.write_bytes(whole[: whole.index(clean[row][2]) + 50])
        (log,) = read(file)
        # A page of SQLite's holds about 30 messages.
        assert row - (0 if storage == "MCAP" else 40) <= len(log.times) <= row
        motion.check(log, slice(len(log.times)))
    assert caplog.text.count("cut off or damaged") == 3
    file.write_bytes(whole[:40])
    with pytest.raises(InputError, match="no whole message"):
        read(file)


def test_rows_in_a_killed_recorders_write_ahead_log_are_read(tmp_path, read, motion, clean):
    file = write_bag(tmp_path / "bag", clean[:100], "SQLITE3")
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        rows = [message[1:] for message in clean[100:]]
        database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", rows)
        database.commit()
        shutil.copytree(file.parent, tmp_path / "killed")
    motion.check(*read(tmp_path / "killed"))


def test_sqlite_rows_are_found_without_the_pages_that_lead_to_them(tmp_path, read, motion, clean):
    file = write_bag(tmp_path / "bag", clean, "SQLITE3")
    with closing(sqlite3.connect(file)) as database:
        (root,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'messages'")
    content = bytearray(file.read_bytes())
    content[(root[0] - 1) * 4096 : root[0] * 4096] = bytes(4096)
    file.write_bytes(content)
    motion.check(*read(file))


@pytest.mark.parametrize("compression", list(CompressionType))
def test_another_writers_chunks_are_read_until_one_is_damaged(
    tmp_path, read, motion, clean, compression
):
    with (path := tmp_path / "log.mcap").open("wb") as file:
        writer = Writer(file, chunk_size=30_000, compression=compression)
        writer.start()
        channel = writer.register_channel("js", "cdr", writer.register_schema(JOINT_STATE, "", b""))
        for _, arrival, data in clean:
            writer.add_message(channel, arrival, data, arrival)
        writer.finish()
    motion.check(*read(path))
    whole = path.read_bytes()
    middle = len(whole) // 2
    for content in (whole[:middle], whole[:middle] + b"\x55" * 5000 + whole[middle + 5000 :]):
        path.write_bytes(content)
        (log,) = read(path)
        assert 700 < len(log.times) < 1300
        motion.check(log, slice(len(log.times)))


def test_joints_are_matched_by_name_in_every_message(tmp_path, read, motion, sent):
    orders = [[0, 1], [1, 0], [2, 1, 0], [0, 2, 1]]
    messages = sent("/lab/states", lambda i: orders[i % 4], frame="base", little=False)
    motion.check(*read(write_bag(tmp_path / "bag", messages)))


@pytest.mark.parametrize("other", ["/joint_states", "/pole/joint_states"])
def test_two_publishers_may_each_have_some_joints(tmp_path, read, motion, sent, other):
    messages = merged(sent(joints=lambda _: [0]), sent(other, lambda _: [1], "qv"))
    motion.check(*read(write_bag(tmp_path / "bag", messages)))


def test_efforts_may_come_on_a_topic_of_their_own(tmp_path, read, motion, sent):
    messages = merged(sent(fields="q"), sent("/commands", fields="u"), sent("/poise/goal_joints"))
    motion.check(*read(write_bag(tmp_path / "bag", messages)), velocities=False)


def test_messages_without_stamps_are_timed_by_arrival(tmp_path, read, motion, sent, caplog):
    motion.check(*read(write_bag(tmp_path / "bag", sent(stamped=False))))
    assert "timed by their arrival" in caplog.text


def test_a_malformed_message_is_reported(tmp_path, read, motion, clean, caplog):
    topic, arrival, data = clean[5]
    bad = [data[:-9], b"", data[:20] + b"\xff" * (len(data) - 20)]
    messages = merged([(topic, arrival - 1, each) for each in bad], clean)
    motion.check(*read(write_bag(tmp_path / "bag", messages)))
    assert "3 malformed messages" in caplog.text


def test_the_user_chooses_between_two_robots(tmp_path, read, motion, sent):
    messages = merged(sent("/a/joint_states", fields="qv"), sent("/b/joint_states")[:500])
    file = write_bag(tmp_path / "bag", messages)
    with pytest.raises(InputError, match=r"/a/joint_states.*/b/joint_states.*--column topic="):
        read(file)
    motion.check(*read(file, {"topic": "/b"}), slice(500))
    with pytest.raises(InputError, match="no column for slider/effort"):
        read(file, {"topic": "/a/joint_states"})
    with pytest.raises(InputError, match="begins with '/c'"):
        read(file, {"topic": "/c"})


def test_other_joint_names_are_refused_unless_mapped(tmp_path, motion, clean):
    file, sensors = write_bag(tmp_path / "bag", clean), SensorSettings()
    with pytest.raises(InputError, match=r"/joint_states/slider/position.*another robot"):
        read_logs(file, load_task("arm_reach").robot, sensors)
    names = {f"hinge/{w}": f"/joint_states/slider/{w}" for w in ("position", "velocity", "effort")}
    (log,) = read_logs(file, load_task("pendulum_swingup").robot, sensors, names)
    np.testing.assert_array_equal(log.positions[:, 0], motion.q[:, 0])


def test_a_recording_gives_the_efforts_that_were_applied(tmp_path):
    task = load_task("cartpole_swingup", ["sensors.delay=0.02", "sensors.effort_scale=3"])
    tape = Tape(task)
    with closing(LockstepRecorder(Setup(task), tmp_path / "bag")) as recorder:
        run_episode(Setup(task), lambda message: (recorder.write(message), tape.add(message))[0])
    (log,), seen = read_logs(tmp_path / "bag", task.robot, task.settings.sensors), tape.log()
    for field in ("times", "positions", "velocities"):
        np.testing.assert_array_equal(getattr(log, field), getattr(seen, field))
    np.testing.assert_array_equal(log.mean_efforts(log.times), seen.mean_efforts(log.times))
